"""A data frame as the rows of text that a reader sees."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tansig.errors import check_choice

# For a column by its name: a format string, or a function from a value to its text.
Formats = Mapping[str, str | Callable[[Any], str]]

_CONTROLS = dict.fromkeys([*range(32), *range(127, 160), 0x2028, 0x2029], " ")
_MISSING = "\N{EN DASH}"


class Cells(NamedTuple):
    header: list[str]
    rows: list[tuple[str, ...]]
    numeric: list[bool]  # which columns to align right: those mostly of numbers, bounds and intervals


def flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """With one row of headings, and with its index among the columns unless that only numbers the rows."""
    frame = pd.DataFrame(table)
    frame = frame.set_axis([_heading(name) for name in frame.columns], axis=1)
    if frame.index.names == [None] and frame.index.dtype.kind in "iu":
        return frame
    names = [_heading(name) for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def cells_of(frame: pd.DataFrame, formats: Formats | None = None) -> Cells:
    for name in formats or {}:
        check_choice("column", name, frame.columns)
    columns = [
        [_cell(value, (formats or {}).get(name)) for value in values] for name, values in frame.items()
    ]
    numeric = [2 * sum(map(_reads_as_number, column)) > len(column) for column in columns]
    return Cells(list(map(one_line, frame.columns)), list(zip(*columns, strict=True)), numeric)


def one_line(text: object) -> str:
    """With a space for each line break or control character, which no format could show."""
    return str(text).translate(_CONTROLS).strip()


def _heading(name: object) -> str:
    parts = name if isinstance(name, tuple) else [name]
    return " ".join(str(part) for part in parts if part is not None)


def _cell(value: Any, form: str | Callable[[Any], str] | None) -> str:
    if pd.isna(value) is True:
        return _MISSING
    if callable(form):
        return one_line(form(value))
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return one_line(value)
    if math.isinf(value):
        return "∞" if float(value) > 0 else "-∞"
    whole = isinstance(value, Integral) or 1000 <= abs(float(value)) < 1e12
    usual = "{:,}" if isinstance(value, Integral) else "{:,.0f}" if whole else "{:.4g}"
    return (form or usual).format(value)


def _reads_as_number(cell: str) -> bool:
    start = cell.lstrip("<>≤≥≈+-\N{MINUS SIGN}([ .")[:1]
    return cell == _MISSING or ((start.isdigit() or start == "∞") and sum(map(str.isalpha, cell)) <= 3)
