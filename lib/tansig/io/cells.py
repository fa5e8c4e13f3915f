"""A table as its file holds it, and the choices that steer how it is read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tansig.data.names import tidy
from tansig.errors import InputError, Remedy, check_choice

MAX_COLUMNS = 10_000
TEXT = pa.large_string()
SAMPLE_ROWS = 4096
AS_TEXT = Remedy("To keep the column as text, name it with {}.", "text")


@dataclass(frozen=True)
class ReadOptions:
    """See `read_table`."""

    sheet: str | int | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    text: Sequence[str] = ()
    decimal: str | None = None
    dates: str | None = None
    header_row: int | None = None
    separator: str | None = None
    encoding: str | None = None
    samples: str | None = None

    def __post_init__(self) -> None:
        for kind, value, valid in (
            ("decimal mark", self.decimal, (".", ",")),
            ("date order", self.dates, ("dmy", "mdy", "ymd")),
            ("direction of samples", self.samples, ("rows", "columns")),
        ):
            if value is not None:
                check_choice(kind, value, valid)


@dataclass
class Cells:
    """Named columns of text, or of the numbers and dates that a format stores as such."""

    columns: dict[str, pa.Array]
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    encoding: str | None = None
    labels: dict[str, dict[str, str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def keep(self, rows: slice) -> None:
        self.columns = {name: column[rows] for name, column in self.columns.items()}


def if_gap(code: object) -> Remedy:
    return Remedy("If that marks a gap, add {}.", "missing", code)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of any refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error.cause}", *error.remedies) from error


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"It has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Each library has errors of its own for a broken file, and none documents them all."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"It is empty, damaged or not {kind}: {tidy(str(error))}") from error


def in_threads(task: Callable[[Any], Any], columns: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(task, columns))


def sample(values: pa.Array) -> pa.Array:
    """A few thousand values from all along a column."""
    return values.take(np.arange(0, len(values), len(values) // SAMPLE_ROWS + 1)).drop_null()


def raw_bytes(text: pa.Array) -> bytes:
    """All characters of a column in one run, in which a search is far quicker than cell by cell."""
    text = text.drop_null()  # A cell that was blanked keeps its characters in the buffer.
    _, ends, characters = text.buffers()
    start, end = np.frombuffer(ends, np.int64)[[text.offset, text.offset + len(text)]] if ends else (0, 0)
    return characters[start:end].to_pybytes() if characters else b""


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def blank(values: pa.Array, where: pa.Array) -> pa.Array:
    return pc.if_else(where, None, values) if where.true_count else values


def first(values: pa.Array, where: pa.Array) -> str:
    """An example for a message."""
    return repr(str(values.filter(where)[0].as_py())[:40])
