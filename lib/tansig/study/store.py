"""Results on disk, one file each, named by a key that covers everything the result depends on."""

import gzip
import json
import os
import platform
import zlib
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, cached_property
from importlib.metadata import version
from inspect import getclosurevars, unwrap
from pathlib import Path
from typing import Any

import pandas as pd

from tansig.algorithms import ALGORITHMS
from tansig.data.catalogue import load_dataset
from tansig.files import write_file
from tansig.record import Record
from tansig.study.experiment import PapersSetup, Run, perform
from tansig.study.fingerprint import code_digest, dependencies, digest, table_digest

# The registry imports every algorithm, and neither a refusal nor a display changes a result.
NOT_FOLLOWED = ("tansig.algorithms.registry", "tansig.errors", "tansig.interactive.cards")


class Source:
    """A data set with its setup for each seed. The last setup is kept for the runs that share it."""

    def __init__(self, data: Any, prepare: Callable[[Any, int], Any] = PapersSetup) -> None:
        self.data, self.prepare = data, prepare
        self._last: Any = None

    def setup(self, seed: int) -> Any:
        if self._last is None or self._last.seed != seed:
            self._last = self.prepare(self.data, seed)
        return self._last

    @cached_property
    def key(self) -> str:
        """Covers the rows as they are used, and the code that splits, encodes and trains on them."""
        parts = self.data.inputs, self.data.target, self.data.groups, getattr(self.data, "weights", None)
        tables = [pd.DataFrame(part) for part in parts]
        return digest(
            [table_digest(table) for table in tables if table.size],
            [[f"{name} {kind.kind}" for name, kind in table.dtypes.items()] for table in tables],
            self.data.task,
            code_digest(dependencies([perform.__module__, self.prepare.__module__], NOT_FOLLOWED)),
            [version(library) for library in ("numpy", "scipy", "numba")],
        )


class Store:
    """Makes a result the first time that it is asked for. Several processes may share the folder."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.sources: dict[str, Source] = {}

    def source(self, dataset: str) -> Source:
        if dataset not in self.sources:
            self.sources[dataset] = Source(load_dataset(dataset))
        return self.sources[dataset]

    def key(self, run: Run) -> str:
        settings = asdict(run) | {"dataset": self.source(run.dataset).key}
        return digest(settings, _algorithm_key(run.setting.algorithm))

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.json.gz"

    def has(self, run: Run) -> bool:
        return self.path(self.key(run)).is_file()

    def record(self, run: Run) -> Record:
        return Record.from_dict(self.entry(run)["record"])

    def entry(self, run: Run) -> dict[str, Any]:
        """The run's record as plain data, and the machine that timed it."""

        def make() -> dict[str, Any]:
            record = perform(run, self.source(run.dataset).setup(run.seed))
            return {"run": asdict(run), "machine": machine(), "record": record.to_dict()}

        return self.remember(self.key(run), make)

    def remember(self, key: str, make: Callable[[], Any]) -> Any:
        """The plain data stored under the key. If it is absent or damaged, it is made and stored."""
        try:
            return json.loads(gzip.decompress(self.path(key).read_bytes()))
        except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, json.JSONDecodeError):
            text = json.dumps(make())
        write_file(self.path(key), gzip.compress(text.encode(), compresslevel=1))
        return json.loads(text)


def store_folder(default: Path) -> Path:
    return Path(os.environ.get("TANSIG_STORE") or default).expanduser()


@cache
def _algorithm_key(algorithm: str) -> str:
    """Which function the name stands for, and the code of that function's own modules."""
    rule = ALGORITHMS[algorithm].rule
    functions = [rule, *filter(callable, getclosurevars(unwrap(rule)).nonlocals.values())]
    modules = dependencies([function.__module__ for function in functions], NOT_FOLLOWED)
    return digest([function.__qualname__ for function in functions], code_digest(modules))


@cache
def machine() -> str:
    """The processor, its cores and the system, but not the machine's name."""
    processor = platform.processor() or platform.machine()
    if (listing := Path("/proc/cpuinfo")).is_file():
        names = (line.partition(":")[2] for line in listing.read_text().splitlines() if "model name" in line)
        processor = next(names, processor).strip()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}"
