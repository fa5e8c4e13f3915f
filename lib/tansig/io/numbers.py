"""Numbers as people write them: 1,234.5 or 1.234,5 or (€1 234,50) or 12%."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from tansig.data.values import GAP_WORDS
from tansig.errors import InputError, Remedy
from tansig.io.cells import AS_TEXT, EXACT_DIGITS, TEXT, blank, first, matches, raw_bytes, sample

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUPERS = _SPACES + "'\N{RIGHT SINGLE QUOTATION MARK}"
_MINUS = "-\N{MINUS SIGN}\N{EN DASH}"
_SYMBOLS = "$€£¥₹₩₽₺₪₫₦₱฿"
_CURRENCIES = ("US$", "R$", "A$", "C$", "USD", "EUR", "GBP", "CHF", "CAD", "AUD", "JPY", "kr", "zł", "Kč")
_CURRENCY = f"(?:[{_SYMBOLS}]|{'|'.join(map(re.escape, _CURRENCIES))})"
_AFFIXES = "".join(sorted(set(f"{_SPACES}{_MINUS}{_SYMBOLS}{''.join(_CURRENCIES)}+()%")))
OTHER_MARK = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    group, space, sign = f"[{OTHER_MARK[mark]}{_GROUPERS}]", f"[{_SPACES}]*", f"[{_MINUS}+]"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d\d\d" if mark == "." else ""  # Indian grouping: 12,34,567.
    whole = rf"(?:\d+|[1-9]\d?\d?(?:{group}\d\d\d)+{lakhs})"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    before, after = f"(?:{_CURRENCY}{space})?", f"(?:{space}(?:{_CURRENCY}|%))?"
    signed = rf"(?:{sign}?{before}|{before}{sign}){digits}|{before}{digits}[{_MINUS}]"
    return rf"(?:{signed}|{before}\({before}{digits}{after}\)){after}"


_PATTERNS = {mark: _pattern(mark) for mark in OTHER_MARK}
_INFINITY = "(?i:[-+]?inf(?:inity)?)"
NUMBER = f"{_PATTERNS['.']}|{_PATTERNS[',']}|{_INFINITY}"
_PLAIN = re.compile(r"-?\d*[.,]?\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?(?:\d*|[1-9]\d?\d?[.,]\d\d\d)(?:[eE].*)?")
_GAPS = pa.array(
    {"NaN", *(spelt for word in GAP_WORDS for spelt in (word, word.upper(), word.title()))}, TEXT
)


class Ambiguous(InputError):
    """The column can be read in two ways. The rest of the file may settle it."""


@dataclass(frozen=True)
class Numbers:
    values: pa.Array
    decimal: str | None = None  # None where no value shows the mark.
    percent: bool = False


def are_codes(text: pa.Array) -> bool:
    """Leading zeros, a phone's plus, or more digits than a float holds mark codes that arithmetic damages."""
    characters = raw_bytes(text)
    if characters.translate(
        None, b"0123456789+"
    ):  # Amounts are not all negative and whole: 1935- is a period.
        return characters.endswith(b"-") and not matches(text, r"\d+-").false_count
    lengths = pc.binary_length(text)
    if b"+" in characters:
        return bool(matches(text, r"\+\d{7,}").true_count)
    padded = pc.and_(pc.starts_with(text, "0"), pc.greater(lengths, 1)).true_count
    return bool(padded) or (pc.max(lengths).as_py() or 0) > EXACT_DIGITS


def parse_plain(text: pa.Array, decimal: str | None) -> Numbers | None:
    """The quick way, for a column of nothing but digits, a sign, one kind of decimal mark, and gaps."""
    some = [cell.strip() for cell in text[:10].to_pylist() if cell and cell.strip().lower() not in GAP_WORDS]
    if not all(map(_PLAIN.fullmatch, some)):
        return None
    characters = raw_bytes(text)
    if characters.translate(None, b"0123456789.,-+eE"):
        text = pc.ascii_trim_whitespace(text) if b" " in characters else text
        text = blank(text, pc.is_in(text, _GAPS))
        characters = raw_bytes(text)
    marks = [mark for mark in OTHER_MARK if mark.encode() in characters]
    mark = marks[0] if marks else None
    if len(marks) > 1 or text.null_count == len(text) or (not mark and are_codes(text)):
        return None
    if mark and mark != decimal:
        shown = not all(map(_MAYBE_THOUSANDS.fullmatch, some))
        if decimal or not (shown or matches(sample(text), _MAYBE_THOUSANDS.pattern).false_count):
            return None
    try:
        return Numbers(_to_floats(text, mark), mark)
    except pa.ArrowInvalid:
        return None


def _to_floats(digits: pa.Array, mark: str | None) -> pa.Array:
    if mark == ",":
        valid, ends, characters = digits.buffers()
        pointed = pa.py_buffer(characters.to_pybytes().replace(b",", b"."))  # In place of a pass over cells.
        digits = pa.Array.from_buffers(digits.type, len(digits), [valid, ends, pointed], offset=digits.offset)
    return pc.cast(digits, "float64")


def parse_numbers(text: pa.Array, decimal: str | None, fallback: str | None) -> Numbers:
    """`fallback` is the decimal mark to assume if the values fit both."""
    others = raw_bytes(text).translate(None, b"0123456789")
    only_ascii = others.isascii()

    def occur(symbols: str) -> list[str]:
        return [s for s in symbols if (s.isascii() or not only_ascii) and s.encode() in others]

    marked = bool(occur(".,"))
    if not marked or (occur("$£") and not fallback):
        fallback = "."
    mark = _decimal_mark(text, decimal, fallback)
    if len(symbols := occur(_SYMBOLS)) > 1:
        raise InputError(f"mixes amounts in {' and '.join(symbols)}. Convert them to one.", AS_TEXT)
    digits = pc.utf8_trim(text, _AFFIXES)
    for grouper in occur(_GROUPERS + OTHER_MARK[mark]):
        digits = pc.replace_substring(digits, grouper, "")
    if occur("nN"):
        digits = pc.if_else(pc.match_substring(text, "inf", ignore_case=True), "inf", digits)
    values = _to_floats(digits, mark)
    if occur(_MINUS + "("):
        negative = pc.match_substring_regex(text, f"(?:^|[^eE])[{_MINUS}(]")
        values = pc.if_else(negative, pc.negate(values), values)
    percent = bool(occur("%")) and pc.match_substring(text, "%").true_count > 0
    if percent:
        bare = pc.and_not(pc.not_equal(values, 0), pc.match_substring(text, "%"))
        if bare.true_count:
            raise InputError(
                f"holds percentages and also {first(text, bare)}. Write all with the sign, or none."
            )
        fractions = values.to_numpy(zero_copy_only=False) / 100
        values = pa.array(fractions.round(13), from_pandas=True)  # So that 0.7% is the same float as 0.007.
    return Numbers(values, mark if marked else None, percent)


def _decimal_mark(text: pa.Array, decimal: str | None, fallback: str | None) -> str:
    def misfits(mark: str, values: pa.Array = text) -> pa.Array:
        return pc.invert(matches(values, f"{_PATTERNS[mark]}|{_INFINITY}"))

    if decimal:
        if (wrong := misfits(decimal)).true_count:
            raise InputError(f"holds {first(text, wrong)}, but the decimal mark is '{decimal}'.")
        return decimal
    possible = [
        m for m in OTHER_MARK if not misfits(m, sample(text)).true_count and not misfits(m).true_count
    ]
    if not possible:
        raise InputError(
            f"mixes decimal marks, as in {first(text, misfits(','))} and {first(text, misfits('.'))}.",
            AS_TEXT,
        )
    if len(possible) == 1:
        return possible[0]
    if fallback:
        return fallback
    example = first(text, matches(text, ".*[.,].*"))
    mark = "," if "," in example else "."
    raise Ambiguous(
        f"holds {example}, where '{mark}' may mark decimals or thousands.",
        Remedy("For decimals, add {}.", "decimal", mark),
        Remedy("For thousands, add {}.", "decimal", OTHER_MARK[mark]),
    )
