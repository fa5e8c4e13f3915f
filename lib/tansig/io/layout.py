"""Finding the table on a page: below titles, beside empty columns, above a totals row."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, reduce

import pyarrow as pa
import pyarrow.compute as pc

from tansig.data.names import tidy
from tansig.data.values import GAP_WORDS
from tansig.errors import InputError, Message, Remedy
from tansig.io.cells import TEXT, Cells, check_width
from tansig.io.column_types import Hints, interpret

HEAD_ROWS = 60
HEADER_ROW = Remedy("Name the header's row with {}.", "header_row")
SEPARATOR = Remedy("Name the separator with {}.", "separator")
_FIGURE = re.compile(r"[\W_]*\d[\d\W]*([eT][-+]?\d[\d\W]*Z?)?")
_TOTAL = re.compile(r"((grand|overall) )?(totals?|totale?|totaal|sum|summe|gesamt)\b.*", re.IGNORECASE)
# Such as "Source: sales", "* provisional", "End of report" or "(800 rows)".
FOOTNOTE = re.compile(r"[#*†].*|[^\W\d][\w ]*: .*|(?i:end of|exported|generated|printed) .*|\(?\d+ rows?\b.*")


def find_header(head: Sequence[Sequence[str]], header_row: int | None) -> tuple[list[str], int]:
    """From the first rows of a page, the column names (none if it has none) and where the data starts."""
    rows = [[cell.strip() for cell in row] for row in head]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise InputError("It is empty.")
    check_width(max(filled))
    if header_row is not None:
        if not 0 <= header_row <= len(rows):
            raise InputError(f"It has no row {header_row} to take as the header.")
        return (rows[header_row - 1] if header_row else []), header_row

    wide = [index for index, count in enumerate(filled) if 2 * count > max(filled)]
    has_figures = [any(map(_FIGURE.fullmatch, row)) for row in rows] + [False]
    words = cache(lambda index: {cell for cell in rows[index] if _is_word(cell)})
    if max(filled) == 2:  # Details such as "Author,Ann" are then as wide as the table, but set apart from it.
        for index in wide[1:6]:
            if not filled[index - 1] and len(words(index)) == 2 and has_figures[index + 1]:
                return rows[index], index + 1

    # Names are words that differ from each other and do not come again. Row labels often have no name.
    repeats = Counter(cell for row in {tuple(rows[index]) for index in wide} for cell in enumerate(row))
    best, most = None, 0
    for index in wide:
        row = rows[index]
        names = {cell for at, cell in enumerate(row) if cell in words(index) and repeats[at, cell] == 1}
        if (names and len(names) + (not row[0]) > most) or (best is None and _counts_up(row)):
            best, most = index, len(words(index)) + (not row[0])
        if filled[index] == max(filled) and has_figures[index]:
            break
    if best is not None:
        return rows[best], best + 1
    if wide[0] and words(wide[0] - 1) and not rows[wide[0] - 1][0].startswith("#"):
        raise InputError(f"Row {wide[0]} has too few names for the rows below it.", SEPARATOR, HEADER_ROW)
    return [], wide[0]


def arrange(names: Sequence[str], columns: Sequence[pa.Array], skipped: int = 0) -> Cells:
    """Name the columns, and leave out the rows and columns that are not data."""
    check_width(len(columns))
    cells = Cells({}, notes=[f"Lines skipped above the table: {skipped}."] if skipped else [])
    if not names:
        cells.notes.append(
            Message("Found no header, so the columns are called x1, x2 and so on.", HEADER_ROW)
        )
    for at, column in enumerate(columns):
        name = tidy(re.sub(r"^'(?=[-=+@])", "", names[at])) if at < len(names) else ""
        if name or _filled(column).true_count:
            name = stem = name or f"x{len(cells.columns) + 1}"
            copies = 1
            while name in cells.columns:
                copies += 1
                name = f"{stem} ({copies})"
            if copies > 1:
                cells.notes.append(f"A further column called {stem!r} is now {name!r}.")
            cells.columns[name] = column

    if cells.columns and all(_filled(column).false_count for column in cells.columns.values()):
        keep = reduce(pc.or_, map(_filled, cells.columns.values()))
        if keep.false_count:
            cells.columns = {name: column.filter(keep) for name, column in cells.columns.items()}
    if _starts_with_units(cells):
        cells.keep(slice(1, None))
        cells.notes.append("Skipped a row of units below the header.")
    if footnotes := _count_footnotes(cells):
        cells.keep(slice(-footnotes))
        cells.notes.append(f"Lines skipped below the table: {footnotes}.")
    if _ends_with_totals(cells):
        cells.keep(slice(-1))
        cells.notes.append("Skipped a row of totals at the end.")
    return cells


def _is_word(cell: str) -> bool:
    return cell.lower() not in GAP_WORDS and not _FIGURE.fullmatch(cell)


def _counts_up(row: Sequence[str]) -> bool:
    """Whether a row is 0, 1, 2, ..., which is how pandas names the columns of an array."""
    cells = [cell for cell in row if cell]
    return len(cells) > 2 and cells == [str(number) for number in range(len(cells))]


def _filled(column: pa.Array) -> pa.Array:
    if column.type != TEXT:
        return column.is_valid()
    return pc.invert(pc.utf8_is_space(column)).fill_null(False)


def _row(cells: Cells, index: int) -> list[str]:
    values = (column[index].as_py() for column in cells.columns.values())
    return ["" if value is None else str(value).strip() for value in values]


def _starts_with_units(cells: Cells) -> bool:
    """Whether the first row has no figures, and words only above figures or in brackets."""
    if len(cells) < 2:
        return False
    top = _row(cells, 0)
    if not any(_is_word(cell) or cell == "-" for cell in top):
        return False
    below = zip(*(_row(cells, index) for index in range(1, min(len(cells), 6))), strict=True)
    figures = [any(map(_FIGURE.fullmatch, column)) and not any(map(_is_word, column)) for column in below]
    units = [cell for cell, numeric in zip(top, figures, strict=True) if numeric]
    others = [cell for cell, numeric in zip(top, figures, strict=True) if not numeric]
    return (
        any(_is_word(cell) or cell == "-" for cell in units)
        and not any(map(_FIGURE.fullmatch, units))
        and all(re.fullmatch(r"-?|\(.*\)|\[.*\]", cell) for cell in others)
    )


def _count_footnotes(cells: Cells) -> int:
    """The last rows that hold nothing but a remark in their first cell."""
    count = 0
    while len(cells.columns) > 1 and count < min(len(cells) - 1, HEAD_ROWS):
        first, *others = _row(cells, -1 - count)
        if any(others) or not FOOTNOTE.fullmatch(first):
            break
        count += 1
    return count


def _ends_with_totals(cells: Cells) -> bool:
    """Whether the last row says Total and holds a column's sum: "Total" alone may be a category."""
    if len(cells) < 3 or not any(map(_TOTAL.fullmatch, _row(cells, -1))):
        return False
    for column in cells.columns.values():
        for mark in ".,":
            with suppress(InputError):
                values, _ = interpret(column, Hints(kind="number", decimal_fallback=mark))
                total, rest = values[-1].as_py(), pc.sum(values[:-1]).as_py()
                if total and rest and abs(total - rest) <= 1e-4 * abs(total):
                    return True
    return False
