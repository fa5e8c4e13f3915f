"""Reading a table as people save it.

    file -> sources.py (cells) -> column_types.py (each column alone) -> here (the columns together)

What a file leaves open is settled by an option, by the file's other columns, or by how the model's
training file was written, in that order. What is still open then is an error, never a guess.
"""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tansig.data.names import find_columns, match_columns, tidy
from tansig.errors import DataWarning, InputError, Message, Remedy
from tansig.io.cells import (
    AS_TEXT,
    EITHER_WAY,
    TEXT,
    Cells,
    ReadOptions,
    first,
    in_threads,
    matches,
    naming,
    sample,
)
from tansig.io.column_types import Format, Hints, interpret, labelled
from tansig.io.conventions import Conventions, Trained
from tansig.io.database import local_path
from tansig.io.header import is_word
from tansig.io.numbers import Ambiguous
from tansig.io.plausibility import check_dates, check_numbers, check_percent
from tansig.io.sources import LARGE, check_options, from_arrow, read_cells, read_targets, side_by_side
from tansig.io.summary_rows import find_summary_rows

Codes = str | float | Iterable[str | float] | Mapping[str, "Codes"]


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
    like: Trained | None = None,
    query: str | None = None,
    range: str | None = None,
    number: str | Sequence[str] = (),
    targets_from: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, SPSS, ARFF or a MAT-file, with a row for each sample.

    path: a file, a folder of Parquet files, or a SQLAlchemy address, which needs a `query`.
    sheet: a sheet's name or number (from 1), or a MAT-file's variable. Several ("x,t") are joined.
    range: the table's cells, such as "B3:H40". Default: the evident table.
    targets_from: a second file, whose columns are added row for row.
    missing: codes that mark a gap, for all columns (`[-200, "unknown"]`) or for some (`{"age": 999}`).
    not_missing: values that look like such codes but are real, in the same forms.
    text, number: columns to read as such, whatever they look like. drop: columns to leave out.
    decimal: "." or ",". dates: "dmy", "mdy" or "ymd". Needed only where the file is ambiguous.
    header_row: the row with the names, counted from 1, or 0 for none.
    separator, encoding: of delimited text.
    samples: "rows" or "columns". Default: rows, unless the shapes of a MAT-file's matrices say otherwise.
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
        range=range,
        number=[number] if isinstance(number, str) else number,
        targets_from=targets_from,
    )
    with local_path(path, query) as local:
        conventions = None if like is None else Conventions.of(like)
        reading = open_table(local, options, drop=drop, like=conventions)
    if reading.summaries:
        warnings.warn(reading.summaries, DataWarning, stacklevel=2)
    return reading.frame()


@dataclass
class Reading:
    """A file's cells, and what its columns were understood to hold."""

    path: Path
    options: ReadOptions
    cells: Cells
    values: dict[str, pa.Array] = field(default_factory=dict)
    formats: dict[str, Format] = field(default_factory=dict)
    doubts: dict[str, Message] = field(default_factory=dict)
    summaries: Message | None = None  # the note on rows of totals, if there were any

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
        columns = in_threads(_for_pandas, self.values.values(), len(self.cells))
        table = pd.DataFrame(dict(zip(self.values, columns, strict=True)), copy=False)
        # As plain text, a column of digits would be taken for numbers after all.
        forced = match_columns(
            [*find_columns(self.options.text, self.cells.columns), *self.cells.categories], table.columns
        )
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
            width=len(self.cells.columns),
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

    The columns that are `needed`, or those of `like`, choose among sheets, header rows and targets.
    """
    path = Path(path)
    targets = read_targets(options) if options.targets_from else None
    with naming(path):
        if rows is not None:
            check_options(options, LARGE)
            cells = from_arrow(rows)
        else:
            cells = (
                _read_like(path, options, like)
                if like
                else read_cells(path, options, None, () if targets else needed)
            )
        if not len(cells):
            raise InputError("It has no rows of data.")
        if targets is not None:  # Targets that are not picked must not become inputs.
            picked = {
                *find_columns(needed or list(targets.columns), targets.columns, "target"),
                *cells.columns,
            }
            targets.columns = {name: column for name, column in targets.columns.items() if name in picked}
            cells = side_by_side(cells, targets, Path(str(options.targets_from)).name)
        reading = Reading(path, options, cells)
        dropped = set(find_columns(drop, cells.columns))
        chosen = [name for name in find_columns(only, cells.columns) or cells.columns if name not in dropped]
        sources = like.find(chosen) if like else dict(zip(chosen, chosen, strict=True))
        understand(reading, sources, like)
        if cells.laid_out and _set_summaries_aside(reading):
            understand(reading, sources, like)
    if cells.laid_out and not (options.samples or like) and len(cells.columns) > 2 * len(cells):
        cells.notes.append(Message("It has far more columns than rows.", EITHER_WAY[1]))
    for name, values in reading.values.items() if not like else ():
        if values.type == TEXT and name not in options.text and _look_like_amounts(values):
            cause = f"Column {name!r} is read as codes, since some of its values start with 0."
            cells.notes.append(Message(cause, Remedy("If they are amounts, add {}.", "number", name)))
    return reading


def _look_like_amounts(text: pa.Array) -> bool:
    some = [cell for cell in text[:200].to_pylist() if cell]
    return (
        all(map(str.isdecimal, some))
        and any(cell[0] == "0" for cell in some)
        and len(set(some)) > 10
        and some != sorted(some)
    )


def _read_like(path: Path, options: ReadOptions, like: Conventions) -> Cells:
    """Samples lie as they did in training, unless a header shows that they do not."""
    read = partial(read_cells, path, usual_encoding=like.encoding, needed=list(like.formats))
    if not options.samples and path.suffix.lower() == ".mat":
        return read(replace(options, samples=like.samples))
    if options.samples or like.samples != "columns" or not like.width:
        return read(options)
    with suppress(InputError):
        if (cells := read(options)).named and like.find(list(cells.columns)):
            return cells
    cells = read(replace(options, samples="columns"))
    if not cells.named and len(cells.columns) > like.width:
        raise InputError("Samples were columns in training, but here they may be rows.", *EITHER_WAY)
    return cells


def _set_summaries_aside(reading: Reading) -> bool:
    """Whether there were any. Within a range that the user has named, they are only pointed out."""
    cells = reading.cells

    def rarity(row: int) -> float:
        """One in how many rows has such a gap, or such a label among numbers or categories."""
        like_it = len(cells)
        for name, column in cells.columns.items():
            if not column[row].is_valid:
                like_it = min(like_it, column.null_count)
            elif name in reading.doubts or (
                column.type == TEXT and _repeats(column) and is_word(str(column[row]))
            ):
                like_it = min(like_it, pc.equal(column, column[row]).true_count)
        return len(cells) / like_it

    numbers = [values for values in reading.values.values() if values.type == pa.float64()]
    if not (found := find_summary_rows(numbers, rarity)):
        return False
    counted = f"Rows that hold the sums or means of others: {len(found):,}, such as {cells.quoted(found[0])}."
    if reading.options.range:
        cells.notes.append(f"{counted} They are in the range, and so count as data.")
        return False
    reading.summaries = Message(
        f"{counted} They are not data.", Remedy("If they are, name all cells, as in {}.", "range", "A:ZZZ")
    )
    cells.notes.append(reading.summaries)
    cells.set_aside(found)
    return True


def _repeats(column: pa.Array) -> bool:
    some = sample(column)
    return 3 * len(some.unique()) < len(some)


def understand(reading: Reading, sources: dict[str, str], like: Conventions | None = None) -> None:
    """Fill in the values or the doubt for each name in `sources`, from the column that it maps to."""
    cells, options = reading.cells, reading.options
    reading.values, reading.formats, reading.doubts = {}, {}, {}
    like = like or Conventions({})
    kinds = dict.fromkeys([*find_columns(options.text, cells.columns), *cells.categories], "text")
    kinds |= dict.fromkeys(find_columns(options.number, cells.columns), "number")

    def read(
        name: str, decimal: str | None = None, order: str | None = None
    ) -> tuple[pa.Array, Format] | InputError:
        source, trained = sources[name], like.formats.get(name)
        missing = [*_codes_for(source, options.missing, cells), *like.missing.get(name, ())]
        accepted = [*_codes_for(source, options.not_missing, cells), *like.not_missing.get(name, ())]
        kind = trained.kind if trained else kinds.get(source)
        if trained and kinds.get(source, kind) != kind:
            return InputError(
                f"was not read as {kinds[source]} in training.", Remedy("Leave out {}.", kinds[source])
            )
        hints = Hints(kind, missing, options.decimal, options.dates, decimal, order)
        column = cells.columns[source]
        if pa.types.is_duration(column.type) and kind != "text":
            column = pc.divide(column.cast("int64").cast("float64", safe=False), 1e6 * like.duration_seconds)
        try:
            return _read_column(column, hints, cells.labels.get(source), accepted, trained)
        except InputError as error:
            return error

    # So that the threads end together.
    largest_first = sorted(sources, key=lambda name: -cells.columns[sources[name]].get_total_buffer_size())
    results = dict(zip(largest_first, in_threads(read, largest_first, len(cells)), strict=True))
    settled = [result[1] for result in results.values() if isinstance(result, tuple)]
    marks, orders = {f.decimal for f in settled} - {None}, {f.order for f in settled} - {None}
    commas = [
        name for name, result in results.items() if isinstance(result, tuple) and result[1].decimal == ","
    ]
    for name in sources:
        result = results[name]
        if isinstance(result, Ambiguous):
            decimal, order = like.fallbacks(name, cells.separator)
            if cells.separator in (",", " ") and decimal != ",":
                decimal = _decimal_among_commas(cells.columns[sources[name]], marks, decimal)
            elif marks:
                decimal = _agreed(marks)
            result = read(name, decimal, _agreed([*orders, order]))
        elif commas == [name] and not (options.decimal or name in like.formats or sources[name] in kinds):
            result = _lone_commas(cells.columns[sources[name]], cells.separator) or result
        if isinstance(result, InputError):
            reading.doubts[name] = Message(f"Column {name!r} {result.cause}", *result.remedies)
        else:
            reading.values[name], reading.formats[name] = result


def whole_if_possible(values: pa.Array) -> pa.Array:
    """Whole numbers without gaps become integers, however they were written."""
    if values.type == pa.float64() and not values.null_count and values[0].as_py() % 1 == 0:
        with suppress(pa.ArrowInvalid):
            return values.cast("int64")
    return values


def _for_pandas(values: pa.Array) -> np.ndarray | pd.Series:
    if values.type != pa.float64():
        return values.to_pandas()
    return whole_if_possible(values).to_numpy(zero_copy_only=False, writable=True)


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


def _lone_commas(cells: pa.Array, separator: str | None) -> InputError | None:
    """A few values such as 4,6 among whole numbers may be lists, if nothing else speaks of decimal commas."""
    commas = pc.match_substring(cells, ",")
    if separator not in (",", None) or commas.true_count > commas.false_count:
        return None
    amounts = Remedy("If it is an amount, name the column with {}.", "number")
    return InputError(f"holds {first(cells, commas)}, which may be a list.", amounts, AS_TEXT)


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
