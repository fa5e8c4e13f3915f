"""Results on disk, one file each, named by a key that covers everything the result depends on."""

import gzip
import json
import os
import platform
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from tansig.files import write_file

# Given the seeds whose results are missing, it yields each seed with its result, in any order.
Maker = Callable[[list[int]], Iterator[tuple[int, Any]]]


class Store:
    """Several processes may share the folder. `TANSIG_STORE` takes the place of the one given."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.environ.get("TANSIG_STORE") or folder).expanduser().absolute()

    def read(self, key: str) -> Any:
        """The plain data under the key, or None if it is absent or damaged."""
        try:
            return json.loads(gzip.decompress(self._path(key).read_bytes()))
        except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, json.JSONDecodeError):
            return None

    def results(self, keys: list[str], make: Maker) -> list[Any]:
        """The result for each seed's key. Missing ones are made, and each is stored as soon as it is."""
        found = {seed: self.read(key) for seed, key in enumerate(keys)}
        if missing := [seed for seed in found if found[seed] is None]:
            # Another notebook may be making the same runs. Wait for it, and then look again.
            (self.folder / "locks").mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "locks" / keys[0]):
                found |= {seed: self.read(keys[seed]) for seed in missing}
                for seed, result in make([seed for seed in missing if found[seed] is None]):
                    text = json.dumps(result)
                    write_file(self._path(keys[seed]), gzip.compress(text.encode(), compresslevel=1))
                    found[seed] = json.loads(text)
        return list(found.values())

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.json.gz"


@cache
def machine() -> str:
    """The processor, its cores and the system, but not the machine's name."""
    processor = platform.processor() or platform.machine()
    if (listing := Path("/proc/cpuinfo")).is_file():
        names = (line.partition(":")[2] for line in listing.read_text().splitlines() if "model name" in line)
        processor = next(names, processor).strip()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}"
