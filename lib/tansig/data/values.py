"""What one cell means as a category, a number or a date, and which column a name means.

Exported models carry a copy of this file, so it uses the standard library alone.
"""

import datetime
import math
import re
import unicodedata
from collections.abc import Sequence

SPREADSHEET_ERRORS = frozenset({"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"})
# Gaps among numbers and dates. In a text column they are categories like any other.
GAP_WORDS = SPREADSHEET_ERRORS.union(
    {"na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "\\n", "missing"},
    {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "?"},
)
_TRUTH = {"true": "1", "false": "0"}
_ANSWERS = {"yes": 1.0, "no": 0.0}
_DECIMAL = re.compile(r"(?:\+|(-))?0*([0-9]+)(?:\.([0-9]*[1-9])?0*)?")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|[+-]?inf(inity)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def plain(text: object) -> str:
    """The text without letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", str(text)).casefold().split())


def column_places(wanted: Sequence[str], names: Sequence[str]) -> list[list[int]]:
    """Where each wanted name is: as it is spelt or, failing that, without letter case and stray spaces."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        exact.setdefault(name, []).append(place)
    if not exact.keys() >= (taken := set(wanted)):
        for place, name in enumerate(names):
            if name not in taken:
                loose.setdefault(plain(name), []).append(place)
    return [exact.get(name) or loose.get(plain(name), []) for name in wanted]


def level_key(value: object) -> str:
    """One spelling for all the ways to write a category: 7, 7.0 and " 007" agree. A gap is ""."""
    text = str(value)
    if not isinstance(value, str) and text in ("None", "nan", "NaN", "NaT", "<NA>"):
        return ""
    text = text.lower() if text.isalnum() and text.isascii() else plain(text)
    if len(text) < 40 and (decimal := _DECIMAL.fullmatch(text)):
        sign, whole, fraction = decimal.groups()
        return (sign or "") + whole + (f".{fraction}" if fraction else "")
    return _TRUTH.get(text, text)


def is_number(key: str) -> bool:
    return len(key) < 400 and _NUMBER.fullmatch(key) is not None


def key_number(key: str) -> float | None:
    """The number that a key spells: NaN for a gap, None for other text."""
    if is_number(key):
        return float(key)
    return math.nan if key in GAP_WORDS else _ANSWERS.get(key)


def key_days(key: str) -> float | None:
    """Days since 1970 in UTC for a key that is an ISO date: NaN for a gap, None for other text."""
    if not _DATE.match(key):
        return math.nan if key in GAP_WORDS else None
    try:
        moment = datetime.datetime.fromisoformat(key.upper())
    except ValueError:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH) / datetime.timedelta(days=1)
