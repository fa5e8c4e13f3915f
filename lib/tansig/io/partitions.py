"""A Parquet file, or a folder of them, as one table that can be read a piece at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from tansig.errors import InputError
from tansig.io.cells import naming, parsing

SUFFIXES = (".parquet", ".pq", ".parq")
LARGE_CELLS = 12_000_000  # Above this, `train`, `predict` and `inspect` never hold the whole table.
WHOLE_BYTES_PER_CELL = 100  # about what a fit on the whole table takes
SAMPLE_CELLS = 1_000_000
PIECE_ROWS, PIECE_CELLS = 250_000, 2_500_000
_MOST_SLICES = 16  # of one row group, each of which decodes those before it again
_CLUSTER_PIECES = 500
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


class Stretch(NamedTuple):
    """Consecutive rows of one row group."""

    path: Path
    keys: dict[str, str | None]  # columns that the folders' names give, as in year=2024/
    group: int
    start: int
    stop: int


@dataclass(frozen=True)
class Piece:
    stretches: list[Stretch]
    schema: pa.Schema

    @property
    def n_rows(self) -> int:
        return sum(stretch.stop - stretch.start for stretch in self.stretches)

    def read(self) -> pa.Table:
        tables = []
        for path, stretches in groupby(self.stretches, lambda stretch: stretch.path):
            with parsing(f"Parquet ({path.name})"), parquet.ParquetFile(path, buffer_size=2**20) as file:
                tables += [self._typed(_rows(file, stretch), stretch) for stretch in stretches]
        return pa.concat_tables(tables)

    def _typed(self, table: pa.Table, stretch: Stretch) -> pa.Table:
        named = {
            name: pa.repeat(pa.scalar(key, pa.string()), len(table)) for name, key in stretch.keys.items()
        }
        columns = named | dict(zip(table.column_names, table.columns, strict=True))
        return pa.table([columns[field.name].cast(field.type) for field in self.schema], self.schema.names)


@dataclass(frozen=True)
class Pieces:
    pieces: list[Piece]

    @classmethod
    def open(cls, path: Path, for_cluster: bool = False) -> "Pieces":
        """Like `of`, but a refusal names the path."""
        with naming(path):
            return cls.of(path, for_cluster)

    @classmethod
    def of(cls, path: Path, for_cluster: bool = False) -> "Pieces":
        """Reads only the files' footers."""
        schemas, groups = {}, []
        for file in _files(path) if path.is_dir() else [path]:
            name = file.relative_to(path) if file != path else Path(file.name)
            with parsing(f"Parquet ({name.as_posix()})"), parquet.ParquetFile(file) as opened:
                footer, keys = opened.metadata, _keys(name)
                fields = [
                    field for field in opened.schema_arrow if not field.name.startswith("__index_level_")
                ]
            if len({field.name for field in fields}) < len(fields):
                raise InputError("Two of its columns have the same name.")
            schemas[name] = dict.fromkeys(keys, pa.string()) | {field.name: field.type for field in fields}
            sizes = (footer.row_group(group).num_rows for group in range(footer.num_row_groups))
            groups += [Stretch(file.absolute(), keys, k, 0, size) for k, size in enumerate(sizes) if size]
        if not groups:
            raise InputError("It has no rows of data.")
        schema = _common_schema(schemas)
        n_rows = sum(group.stop for group in groups)
        limit = piece_rows(n_rows, len(schema))
        if for_cluster:  # Thousands of tasks a pass would leave the workers waiting for the scheduler.
            limit = min(max(limit, n_rows // _CLUSTER_PIECES), 8 * limit)
        return cls([Piece(stretches, schema) for stretches in _batched(groups, limit)])

    @property
    def n_rows(self) -> int:
        return sum(piece.n_rows for piece in self.pieces)

    @property
    def n_cells(self) -> int:
        return self.n_rows * len(self.pieces[0].schema)

    @property
    def sampled_share(self) -> float:
        """Of the rows: enough to tell what each column holds."""
        return max(SAMPLE_CELLS / self.n_cells, 5000 / self.n_rows)

    def read(self) -> pa.Table:
        return pa.concat_tables(piece.read() for piece in self.pieces)

    def sample(self) -> pa.Table:
        share = self.sampled_share
        return pa.concat_tables(sample_of(piece.read(), share, k) for k, piece in enumerate(self.pieces))


def large_pieces(path: Path) -> Pieces | None:
    """The pieces of a table that is too large to hold whole without need."""
    pieces = Pieces.open(path) if is_parquet(path) and path.exists() else None
    return pieces if pieces and pieces.n_cells > LARGE_CELLS else None


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in SUFFIXES


def piece_rows(n_rows: int, n_columns: int) -> int:
    """Few enough to fit in memory and to give several workers some, yet enough to repay a task."""
    return max(min(max(n_rows // 8, PIECE_ROWS // 10), PIECE_ROWS, PIECE_CELLS // max(n_columns, 1)), 1)


def some_rows(n_rows: int, share: float, seed: int) -> np.ndarray:
    """At random, since every k-th row could miss all of a pattern that repeats."""
    return np.flatnonzero(np.random.default_rng(seed).random(n_rows) < share)


def sample_of(table: pa.Table, share: float, seed: int) -> pa.Table:
    return table.take(some_rows(len(table), share, seed))


def _files(folder: Path) -> list[Path]:
    """In the order of their numbers, so that part.2 comes before part.10. Hive's files have no suffix."""
    if (folder / "_delta_log").is_dir() or any(folder.glob("metadata/*.metadata.json")):
        raise InputError("A Delta or Iceberg table also keeps files of deleted rows. Export it to Parquet.")
    files = [
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(part[0] in "._" for part in file.relative_to(folder).parts)
        if file.suffix.lower() in SUFFIXES or _starts_as_parquet(file)
    ]
    if not files:
        raise InputError("The folder holds no Parquet files.")
    return sorted(files, key=lambda file: (re.sub(r"\d+", lambda n: n[0].zfill(30), file.as_posix()), file))


def _starts_as_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _keys(name: Path) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in name.parent.parts if "=" in part)
    return {column: None if key == _NULL_KEY else key for column, key in pairs}


def _common_schema(schemas: dict[Path, dict[str, pa.DataType]]) -> pa.Schema:
    (first, columns), *_ = schemas.items()
    for name, schema in schemas.items():
        if odd := sorted(schema.keys() ^ columns.keys()):
            raise InputError(
                f"Only one of {first.as_posix()} and {name.as_posix()} has the column {odd[0]!r}."
            )
    return pa.schema(
        [(name, _common_type({schema[name] for schema in schemas.values()})) for name in columns]
    )


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    """Whole numbers give way to fractions, and either to text."""
    plain = sorted({kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds}, key=str)
    schemas = [pa.schema([("", kind)]) for kind in plain]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return pa.large_string()


def _batched(groups: list[Stretch], limit: int) -> Iterator[list[Stretch]]:
    batch: list[Stretch] = []
    rows = 0
    for group in groups:
        slices = min(-(-group.stop // limit), _MOST_SLICES)
        for start, stop in pairwise(group.stop * k // slices for k in range(slices + 1)):
            if batch and rows + stop - start > limit:
                yield batch
                batch, rows = [], 0
            batch.append(group._replace(start=start, stop=stop))
            rows += stop - start
    yield batch


def _rows(file: parquet.ParquetFile, stretch: Stretch) -> pa.Table:
    batches, first = [], 0
    for batch in file.iter_batches(row_groups=[stretch.group]):
        if first + len(batch) > stretch.start:
            batches.append(batch[max(stretch.start - first, 0) : stretch.stop - first])
        if (first := first + len(batch)) >= stretch.stop:
            break
    return pa.Table.from_batches(batches)
