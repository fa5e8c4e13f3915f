"""Reading a table as people save it.

    file -> sources (cells) -> meaning (each column alone) -> here (columns in the light of each other)

What a file leaves open is settled by an option, by the file's other columns, or by how the model's
training file was written, in that order. What is still open then is an error, never a guess.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tansig.data.names import find_columns, match_columns, tidy
from tansig.errors import InputError, Message
from tansig.io.cells import TEXT, Cells, ReadOptions, in_threads, matches, naming
from tansig.io.column_types import Format, Hints, interpret, labelled
from tansig.io.conventions import Conventions
from tansig.io.database import local_path
from tansig.io.numbers import Ambiguous
from tansig.io.plausibility import check_dates, check_numbers, check_percent
from tansig.io.sources import from_arrow, read_cells

Codes = str | float | Iterable[str | float] | Mapping[str, Any]


def read_table(
    path: str | os.PathLike[str],
    sheet: str | int | None = None,
    missing: Codes = (),
    *,
    not_missing: Codes = (),
    text: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    decimal: str | None = None,
    dates: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    samples: str | None = None,
    like: Any = None,
    query: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, SPSS or MAT matrices into numbers, dates and text.

    path: a file, a folder of Parquet files, or a SQLAlchemy address, which needs a `query`.
    sheet: a sheet's name or number (from 1), or the matrices of a MAT-file ("x,t").
    missing: codes that mark a gap, for all columns (`[-200, "unknown"]`) or for some (`{"age": 999}`).
    not_missing: values that look like such codes but are real, in the same forms.
    text, drop: columns to keep as text whatever they look like, and columns to leave out.
    decimal: "." or ",". dates: "dmy", "mdy" or "ymd". Needed only where the file is ambiguous.
    header_row: the row with the names, counted from 1, or 0 for none.
    separator, encoding: of delimited text.
    samples: whether a MAT-file's samples are "rows" or "columns".
    like: a fitted model. The file is then read as its training file was, and needs only its columns.

    An ambiguous file raises `InputError`. The message names the argument that settles it.
    """
    options = ReadOptions(
        sheet=sheet,
        missing=_codes(missing),
        not_missing=_codes(not_missing),
        text=[text] if isinstance(text, str) else text,
        decimal=decimal,
        dates=dates,
        header_row=header_row,
        separator=separator,
        encoding=encoding,
        samples=samples,
    )
    with local_path(path, query) as local:
        conventions = None if like is None else Conventions.of(like)
        return open_table(local, options, drop=drop, like=conventions).frame()


@dataclass
class Reading:
    """A file's cells, and what its columns were understood to hold."""

    path: Path
    options: ReadOptions
    cells: Cells
    values: dict[str, pa.Array] = field(default_factory=dict)
    formats: dict[str, Format] = field(default_factory=dict)
    doubts: dict[str, Message] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """The table, unless a column is in doubt."""
        self.check()
        return self.settled()

    def check(self) -> None:
        for doubt in self.doubts.values():
            others = len(self.doubts) - 1
            more = f" (Other columns in doubt: {others}.)" if others else ""
            raise InputError(f"{self.path.name}: {doubt.cause}{more}", *doubt.remedies)

    def settled(self) -> pd.DataFrame:
        """The columns that are not in doubt."""
        columns = in_threads(to_series, self.values.values())
        table = pd.DataFrame(dict(zip(self.values, columns, strict=True)), copy=False)
        # As plain text, a column of digits would be taken for numbers after all.
        forced = match_columns(find_columns(self.options.text, self.cells.columns), table.columns)
        return table.astype(dict.fromkeys(forced.values(), "category")) if forced else table

    def metadata(self, table: pd.DataFrame, targets: list[str]) -> dict[str, Any]:
        """What a model that was trained on these rows and columns needs, to read and score a later file."""
        formats = {name: self.formats[name] for name in table.columns}
        for name, format in formats.items():
            if format.kind == "number" and not np.isnan(values := table[name].to_numpy(float)).all():
                formats[name] = replace(format, low=float(np.nanmin(values)), high=float(np.nanmax(values)))
        conventions = Conventions(
            formats,
            missing={name: _codes_for(name, self.options.missing, self.cells) for name in formats},
            not_missing={name: _codes_for(name, self.options.not_missing, self.cells) for name in formats},
            decimal=self.options.decimal or _agreed(format.decimal for format in self.formats.values()),
            order=self.options.dates or _agreed(format.order for format in self.formats.values()),
            separator=self.cells.separator,
            encoding=self.cells.encoding,
            samples=self.options.samples,
        )
        return {"targets": targets, "reading": asdict(conventions)}


def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    drop: str | Sequence[str] = (),
    only: Sequence[str] = (),
    needed: Sequence[str] = (),
    like: Conventions | None = None,
    rows: pa.Table | None = None,
) -> Reading:
    """Read a file, or take these `rows` of it, and collect the doubts about its columns, unraised.

    The columns that are `needed`, or those of `like`, choose among a workbook's sheets.
    """
    path = Path(path)
    with naming(path):
        samples = options.samples or (like and like.samples) or None
        if rows is None:
            encoding, needed = (like.encoding, list(like.formats)) if like else (None, needed)
            cells = read_cells(path, replace(options, samples=samples), encoding, needed)
        else:
            cells = from_arrow(rows)
        if not len(cells):
            raise InputError("It has no rows of data.")
        reading = Reading(path, options, cells)
        dropped = set(find_columns(drop, cells.columns))
        chosen = [name for name in find_columns(only, cells.columns) or cells.columns if name not in dropped]
        understand(reading, like.find(chosen) if like else dict(zip(chosen, chosen, strict=True)), like)
    return reading


def understand(reading: Reading, sources: dict[str, str], like: Conventions | None = None) -> None:
    """Fill in the values or the doubt for each name in `sources`, from the column that it maps to."""
    cells, options = reading.cells, reading.options
    like = like or Conventions({})
    as_is = find_columns(options.text, cells.columns)

    def read(name: str, decimal: str | None = None, order: str | None = None) -> Any:
        source, trained = sources[name], like.formats.get(name)
        missing = [*_codes_for(source, options.missing, cells), *like.missing.get(name, ())]
        accepted = [*_codes_for(source, options.not_missing, cells), *like.not_missing.get(name, ())]
        kind = trained.kind if trained else "text" if source in as_is else None
        hints = Hints(kind, missing, options.decimal, options.dates, decimal, order)
        try:
            return _read_column(cells.columns[source], hints, cells.labels.get(source), accepted, trained)
        except InputError as error:
            return error

    # So that the threads end together.
    largest_first = sorted(sources, key=lambda name: -cells.columns[sources[name]].nbytes)
    results = dict(zip(largest_first, in_threads(read, largest_first), strict=True))
    settled = [result[1] for result in results.values() if isinstance(result, tuple)]
    marks, orders = {f.decimal for f in settled} - {None}, {f.order for f in settled} - {None}
    for name in sources:
        result = results[name]
        if isinstance(result, Ambiguous):
            decimal, order = like.fallbacks(name, cells.separator)
            if cells.separator in (",", " ") and decimal != ",":
                decimal = _decimal_among_commas(cells.columns[sources[name]], marks, decimal)
            elif marks:
                decimal = _agreed(marks)
            result = read(name, decimal, _agreed([*orders, order]))
        if isinstance(result, InputError):
            reading.doubts[name] = Message(f"Column {name!r} {result.cause}", *result.remedies)
        else:
            reading.values[name], reading.formats[name] = result


def to_series(values: pa.Array) -> pd.Series:
    """Whole numbers without gaps become integers, however they were written."""
    if values.type != pa.float64():
        return values.to_pandas()
    if not values.null_count:
        with suppress(pa.ArrowInvalid):
            values = values.cast("int64")
    return pd.Series(values.to_numpy(zero_copy_only=False, writable=True), copy=False)


def _read_column(
    cells: pa.Array, hints: Hints, labels: dict[str, str] | None, accepted: list[str], trained: Format | None
) -> tuple[pa.Array, Format]:
    labels = trained.labels if trained else labels
    if labels and hints.kind in (None, "text") and (text := labelled(cells, labels, hints)) is not None:
        return text, Format("text", labels=labels)
    values, format = interpret(cells, hints)
    if format.kind == "date":
        check_dates(values, accepted)
    if format.kind == "number":
        check_numbers(values, accepted, trained)
        if trained:
            check_percent(values, format, trained, typed=cells.type != TEXT)
    return values, format


def _decimal_among_commas(cells: pa.Array, marks: set[str | None], trained: str | None) -> str | None:
    """Files with commas between fields have decimal points, unless quoted values show otherwise."""
    has_comma = pc.match_substring(cells, ",").true_count
    if "," in marks:
        return "," if has_comma and marks == {","} else None
    # Beside a plain 950, the last zero of 1,250 would not be there if it were a decimal.
    grouped = matches(cells, r"[^,]*\d[^,]*").true_count and matches(cells, r".*,\d\d0\D*").true_count
    return "." if marks or trained or grouped or not has_comma else None


def _agreed(choices: Iterable[str | None]) -> str | None:
    distinct = set(choices) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def _codes(codes: Codes) -> list[str]:
    if isinstance(codes, Mapping):
        return [f"{name}={code}" for name, some in codes.items() for code in _codes(some)]
    return [*map(str, codes)] if isinstance(codes, Iterable) and not isinstance(codes, str) else [str(codes)]


def _codes_for(name: str, codes: Sequence[str], cells: Cells) -> list[str]:
    """Of codes written CODE or COLUMN=CODE, those that apply to this column."""
    applying = []
    for entry in codes:
        column, _, code = entry.rpartition("=")
        if not column:
            applying.append(tidy(entry))
        elif find_columns(column, cells.columns).count(name):
            applying.append(tidy(code))
    return applying
