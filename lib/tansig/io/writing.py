"""Writing a table for people and spreadsheets. Text stays text, and numbers stay numbers."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tansig.errors import InputError, Remedy, check_choice
from tansig.files import replacing
from tansig.io.cells import TEXT, matches, raw_bytes
from tansig.io.column_types import as_text
from tansig.io.dates import TIMESTAMP
from tansig.io.numbers import NUMBER
from tansig.io.partitions import is_parquet

SEPARATORS = {".csv": ",", ".tsv": "\t"}
SUFFIXES = (*SEPARATORS, ".xlsx", ".parquet")
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_575, 32_767
_ANOTHER = Remedy("Name another file with {}.", "out")
_BATCH_ROWS = 65_536


def check_not_input(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse to write over a file that is being read, under whatever name or link."""
    if out.is_dir():
        raise InputError(f"{out} is a folder.", _ANOTHER)
    for source in inputs:
        if source.is_dir() and source.resolve() in out.resolve().parents and is_parquet(out):
            raise InputError(f"{out} would become part of the input {source}.", _ANOTHER)
        if out.exists() and source.exists() and out.samefile(source):
            raise InputError(f"Writing {out} would overwrite the input {source}.", _ANOTHER)


def check_suffix(path: Path) -> str:
    check_choice("kind of output file", path.suffix.lower(), SUFFIXES)
    return path.suffix.lower()


def write_table(table: pa.Table | pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV, TSV, xlsx or Parquet, as the suffix says."""
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)
    write_tables(iter([table]), table.num_rows, Path(path))


def write_tables(tables: Iterator[pa.Table], n_rows: int, path: Path) -> None:
    """Write the parts of one table as they come."""
    suffix = check_suffix(path)
    if suffix == ".xlsx" and n_rows > _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows, not {n_rows:,}. Write CSV or Parquet.")
    with replacing(path) as scratch:
        if suffix in SEPARATORS:
            _write_delimited(tables, scratch, SEPARATORS[suffix])
        elif suffix == ".xlsx":
            _write_workbook(pa.concat_tables(tables), scratch)
        else:
            from pyarrow import parquet

            first = next(tables)
            with parquet.ParquetWriter(scratch, first.schema) as writer:
                for table in chain([first], tables):
                    writer.write_table(table)


def _write_delimited(tables: Iterator[pa.Table], path: Path, separator: str) -> None:
    # Arrow's own writer would put every text in quotes, and so every number that is kept as it was typed.
    table = next(tables)
    header = _fields(pa.array(table.column_names, TEXT), separator)
    with path.open("wb") as file:
        texts = [
            header,
            *(chunk for column in table.columns for chunk in column.chunks if chunk.type == TEXT),
        ]
        if not all(raw_bytes(text).isascii() for text in texts):
            file.write("\ufeff".encode())  # Without the mark, Excel garbles accents.
        file.write((separator.join(header.to_pylist()) + "\n").encode())
        for batch in (batch for part in chain([table], tables) for batch in part.to_batches(_BATCH_ROWS)):
            fields = [_fields(column, separator) for column in batch.columns]
            lines = pc.binary_join_element_wise(*fields, pa.scalar(separator, TEXT))
            file.write(("\n".join(lines.to_pylist()) + "\n").encode())


def _fields(column: pa.Array, separator: str) -> pa.Array:
    text = as_text(column).fill_null("")
    if pa.types.is_floating(column.type) or column.type == TIMESTAMP:
        return text
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    risky = pc.match_substring_regex(text, r"^\s*[-=+@].|^[\t\r]")
    for harmless in (r"-\d+(?:[.,]\d+)?", f" *(?:{NUMBER}) *"):  # The second is slow to compile.
        risky = pc.and_not(risky, matches(text, harmless)) if risky.true_count else risky
    if risky.true_count:
        text = pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)
    special = pc.match_substring_regex(text, f'[{separator};"\r\n]')
    if special.true_count:
        quote, nothing = pa.scalar('"', TEXT), pa.scalar("", TEXT)
        quoted = pc.binary_join_element_wise(quote, pc.replace_substring(text, '"', '""'), quote, nothing)
        text = pc.if_else(special, quoted, text)
    return text


def _write_workbook(table: pa.Table, path: Path) -> None:
    import xlsxwriter

    settings = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, settings) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        styles = {}
        for at, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
            sheet.write_string(0, at, name)
            if pa.types.is_timestamp(column.type):
                timed = pc.any(pc.not_equal(column, pc.floor_temporal(column, unit="day"))).as_py()
                styles[at] = book.add_format({"num_format": "yyyy-mm-dd" + " hh:mm:ss" * bool(timed)})
            sheet.set_column(at, at, min(max(len(name) + 2, 19 if at in styles else 10), 40))
        batches = table.to_batches(_BATCH_ROWS)
        rows = (row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True))
        for number, row in enumerate(rows, 1):
            for at, value in enumerate(row):
                if isinstance(value, str):
                    if len(value) > _CELL_CHARACTERS:
                        raise InputError(
                            f"Row {number} has a text too long for a sheet. Write CSV or Parquet."
                        )
                    sheet.write_string(number, at, value)
                elif value is not None:
                    sheet.write(number, at, value, styles.get(at))
