"""A Parquet file, or a folder of them, as one table that can be read a partition at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import dataset

from tansig.errors import InputError
from tansig.io.cells import ReadOptions, naming, parsing

SUFFIXES = (".parquet", ".pq", ".parq")
LARGE_CELLS = 12_000_000  # Above this, `train`, `predict` and `inspect` never hold the whole table.
WHOLE_BYTES_PER_CELL = 100  # about what a fit on the whole table takes
SAMPLE_CELLS = 1_000_000
PARTITION_ROWS, PARTITION_CELLS = 250_000, 2_500_000
_MOST_SLICES = 16  # of one row group, each of which decodes those before it again
_CLUSTER_PARTITIONS = 500
PANDAS_INDEX = "__index_level_"
_BUFFERED = dataset.ParquetFragmentScanOptions(use_buffered_stream=True, buffer_size=2**20, pre_buffer=False)


class Stretch(NamedTuple):
    """Consecutive rows of one row group."""

    group: dataset.ParquetFileFragment
    start: int
    stop: int

    @property
    def path(self) -> Path:
        return Path(self.group.path)

    def read(self, schema: pa.Schema) -> pa.Table:
        batches, first = [], 0
        with parsing(f"Parquet ({self.path.name})"):
            for batch in self.group.to_batches(schema, batch_readahead=1, fragment_scan_options=_BUFFERED):
                if first + len(batch) > self.start:
                    batches.append(batch[max(self.start - first, 0) : self.stop - first])
                if (first := first + len(batch)) >= self.stop:
                    break
        return pa.Table.from_batches(batches)


@dataclass(frozen=True)
class Partition:
    stretches: list[Stretch]
    schema: pa.Schema

    @property
    def n_rows(self) -> int:
        return sum(stretch.stop - stretch.start for stretch in self.stretches)

    def read(self) -> pa.Table:
        return pa.concat_tables(stretch.read(self.schema) for stretch in self.stretches)


@dataclass(frozen=True)
class ParquetTable:
    partitions: list[Partition]

    @classmethod
    def open(cls, path: Path, for_cluster: bool = False) -> "ParquetTable":
        """Like `of`, but a refusal names the path."""
        with naming(path):
            return cls.of(path, for_cluster)

    @classmethod
    def of(cls, path: Path, for_cluster: bool = False) -> "ParquetTable":
        """Reads only the files' footers. A folder such as year=2024 gives a column, as text."""
        files = [file.absolute().as_posix() for file in (_files(path) if path.is_dir() else [path])]
        opened = partial(dataset.dataset, files, partition_base_dir=path.absolute().as_posix())
        with parsing("Parquet"):
            found = (
                opened(partitioning="hive").partitioning.schema.names
                if any("=" in f for f in files) and path.is_dir()
                else []
            )
            keys = pa.schema(dict.fromkeys(found, pa.string()))
            fragments = opened(partitioning=dataset.HivePartitioning(keys)).get_fragments()
        schemas, groups = {}, []
        for file in fragments:
            with parsing(f"Parquet ({Path(file.path).name})"):
                schemas[file.path] = file.physical_schema
                groups += [
                    Stretch(group, 0, group.row_groups[0].num_rows) for group in file.split_by_row_group()
                ]
        if not (n_rows := sum(group.stop for group in groups)):
            raise InputError("It has no rows of data.")
        schema = _common_schema(keys, schemas)
        limit = partition_rows(n_rows, len(schema))
        if for_cluster:  # Thousands of tasks a pass would leave the workers waiting for the scheduler.
            limit = min(max(limit, n_rows // _CLUSTER_PARTITIONS), 8 * limit)
        return cls([Partition(stretches, schema) for stretches in _batched(groups, limit)])

    @property
    def n_rows(self) -> int:
        return sum(partition.n_rows for partition in self.partitions)

    @property
    def n_cells(self) -> int:
        return self.n_rows * len(self.partitions[0].schema)

    @property
    def sampled_share(self) -> float:
        """Of the rows: enough to tell what each column holds."""
        return max(SAMPLE_CELLS / self.n_cells, 5000 / self.n_rows)

    def read(self) -> pa.Table:
        return pa.concat_tables(partition.read() for partition in self.partitions)

    def sample(self) -> pa.Table:
        share = self.sampled_share
        return pa.concat_tables(
            sample_of(partition.read(), share, k) for k, partition in enumerate(self.partitions)
        )


def large_table(path: Path, options: ReadOptions) -> ParquetTable | None:
    """The table, if it is too large to hold whole without need, and its options allow reading it in parts."""
    if not (is_parquet(path) and path.exists()) or options.targets_from or options.samples == "columns":
        return None
    table = ParquetTable.open(path)
    return table if table.n_cells > LARGE_CELLS else None


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in SUFFIXES


def partition_rows(n_rows: int, n_columns: int) -> int:
    """Few enough to fit in memory and to give several workers some, yet enough to repay a task."""
    return max(
        min(max(n_rows // 8, PARTITION_ROWS // 10), PARTITION_ROWS, PARTITION_CELLS // max(n_columns, 1)), 1
    )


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


def _common_schema(keys: pa.Schema, schemas: dict[str, pa.Schema]) -> pa.Schema:
    """pandas' unnamed index is kept only if every file has it."""
    (first, columns), *_ = schemas.items()
    if len(set(columns.names)) < len(columns):
        raise InputError("Two of its columns have the same name.")
    names = columns.names
    for file, schema in schemas.items():
        for odd in sorted({*schema.names} ^ {*columns.names}):
            if not odd.startswith(PANDAS_INDEX):
                raise InputError(
                    f"Only one of {Path(first).name} and {Path(file).name} has the column {odd!r}."
                )
            names = [name for name in names if name != odd]
    kinds = {name: _common_type({schema.field(name).type for schema in schemas.values()}) for name in names}
    return pa.schema(dict.fromkeys(keys.names, pa.string()) | kinds)


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    """Whole numbers give way to fractions, and either to text."""
    if len(kinds) == 1:
        return kinds.pop()
    plain = sorted({kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds}, key=str)
    schemas = [pa.schema([("", kind)]) for kind in plain]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return pa.large_string()


def _batched(groups: list[Stretch], limit: int) -> Iterator[list[Stretch]]:
    batch: list[Stretch] = []
    rows = 0
    for group in (group for group in groups if group.stop):
        slices = min(-(-group.stop // limit), _MOST_SLICES)
        for start, stop in pairwise(group.stop * k // slices for k in range(slices + 1)):
            if batch and rows + stop - start > limit:
                yield batch
                batch, rows = [], 0
            batch.append(group._replace(start=start, stop=stop))
            rows += stop - start
    yield batch
