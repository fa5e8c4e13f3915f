"""Finding a column by a name that someone typed."""

import unicodedata
from collections.abc import Iterable, Sequence

from tansig.data.values import column_places
from tansig.errors import check_choice


def tidy(text: str) -> str:
    """One spelling for accents, and single spaces between words only."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def match_columns(wanted: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """The column for each wanted name that has one. An exact spelling wins over another letter case."""
    wanted, columns = list(wanted), list(columns)
    found = zip(wanted, column_places(wanted, columns), strict=True)
    return {name: columns[places[0]] for name, places in found if places}


def find_column(name: str, columns: Iterable[str], kind: str = "column") -> str:
    columns = list(columns)
    column = match_columns([name], columns).get(name, name)
    check_choice(kind, column, columns)
    return column


def mentions(columns: Iterable[str], names: Sequence[str]) -> int:
    """How many of the typed names are among the columns."""
    parts = {part for name in names for part in (name, *name.split(","))}
    return len(match_columns(parts, columns)) if parts else 0


def numbered(stem: str, count: int) -> list[str]:
    """Names for the columns of a matrix: x alone, or x1, x2 and so on."""
    return [stem] if count == 1 else [f"{stem}{'_' * stem[-1].isdigit()}{k + 1}" for k in range(count)]


def find_columns(names: str | Sequence[str], columns: Iterable[str], kind: str = "column") -> list[str]:
    """Each name is one column or, if no column is called that, several with commas between."""
    columns = list(columns)
    found = []
    for name in [names] if isinstance(names, str) else names:
        parts = [name] if match_columns([name], columns) else name.split(",")
        found += [find_column(part, columns, kind) for part in parts]
    return list(dict.fromkeys(found))


def some_names(names: Sequence[object], limit: int = 30) -> str:
    return ", ".join(map(str, names[:limit])) + f" and {len(names) - limit:,} more" * (len(names) > limit)
