"""Numbers that parse but cannot be trusted: infinities, missing-value codes, a change of scale."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tansig.errors import InputError, Remedy
from tansig.io.cells import if_gap
from tansig.io.column_types import Format, code_values
from tansig.io.dates import TIMESTAMP

# What people and programs write for a gap: nines such as 999, 998 or -99.9, or 888, -200 and the like.
_CODE = re.compile(r"-?9+[789](\.9+)?|-9|-?888+|-(88|666|777|100|200|1000)")
_ABSURD = 1e6  # times the range of the other values
_DATE_CODES = ("0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "2999-12-31", "9999-12-31")


def check_numbers(values: pa.Array, accepted: Sequence[str], trained: Format | None) -> None:
    """Refuse infinities, and a repeated value far from the rest that looks like a missing-value code."""
    numbers = (values.drop_null() if values.null_count else values).to_numpy()
    for end in {numbers.min(), numbers.max()} - {*code_values(accepted)} if len(numbers) else ():
        code = f"{end:.12g}"
        if np.isinf(end):
            raise InputError("holds an infinite value.", if_gap(code))
        if not (usual := _CODE.fullmatch(code)) and abs(end) < 1e9:
            continue
        count = np.count_nonzero(numbers == end)
        rest = numbers[~np.isin(np.abs(numbers), abs(end) + np.arange(-2, 3) * (abs(end) > 50))]
        if trained and trained.low is not None and trained.high is not None:
            low, high = trained.low, trained.high  # In a small file one such value is all there is to go by.
        elif (count > 1 or not usual) and len(np.unique(rest)) > (1 if usual else 10):
            low, high = rest.min(), rest.max()
        else:
            continue
        if max(low - end, end - high) > (high - low) * (1 if usual else _ABSURD) or (
            usual and end <= -99 < 0 <= low
        ):
            raise InputError(
                f"holds {code} in {count:,} of its rows, far outside its usual {low:g} to {high:g}.",
                *_gap_or_real(code if usual else str(end).removesuffix(".0")),
            )


def check_dates(values: pa.Array, accepted: Sequence[str]) -> None:
    """Refuse the dates that databases write for "never" and "unknown", unless others lie near them."""
    values = values.cast(TIMESTAMP)
    for end in pc.min_max(values).as_py().values():
        if end and (code := end.date().isoformat()) in _DATE_CODES and code not in accepted:
            rest = values.filter(pc.not_equal(values, end))
            if not pc.any(pc.less(pc.abs(pc.subtract(pc.year(rest), end.year)), 10)).as_py():
                raise InputError(f"holds {code}, far from any other date.", *_gap_or_real(code))


def _gap_or_real(code: str) -> tuple[Remedy, Remedy]:
    return if_gap(code), Remedy("If it is real, add {}.", "not_missing", code)


def check_percent(values: pa.Array, now: Format, trained: Format, typed: bool) -> None:
    """12% is read as 0.12. If only one of two files has the sign, their sizes must show that they agree."""
    numbers = np.abs(values.drop_null().to_numpy())
    if now.percent == trained.percent or not numbers.any() or trained.low is None or trained.high is None:
        return
    largest = max(abs(trained.low), abs(trained.high))
    if (typed or len(numbers) >= 10) and largest / 10 <= numbers.max() <= largest * 2:
        return
    had, has = ("", "none") if trained.percent else ("no ", "them")
    raise InputError(
        f"had {had}percent signs when the model was trained, but here it has {has}, "
        "so its values may be out by a factor of 100. Write them as they were then."
    )
