"""Numbers that parse but cannot be trusted: infinities, missing-value codes, a change of scale."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tansig.errors import InputError, Remedy
from tansig.io.cells import if_gap
from tansig.io.column_types import Format, code_values

_NINES = [10.0**digits - less for digits in range(2, 11) for less in (1, 2, 3, 0.1, 0.01)]
_CODES = np.array(
    [*_NINES, *(-code for code in [*_NINES, 9, 88, 100, 200, 666, 777, 888, 1000, 8888]), 888, 8888]
)
_DATE_CODES = ("0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "2999-12-31", "9999-12-31")


def check_numbers(values: pa.Array, accepted: Sequence[str], trained: Format | None) -> None:
    """Refuse infinities, and a repeated value far from the rest that looks like a missing-value code."""
    numbers = values.drop_null().to_numpy()
    if not len(numbers):
        return
    ends = np.array([numbers.min(), numbers.max()])
    for end in ends[np.isinf(ends)]:
        raise InputError("holds an infinite value.", if_gap(str(end)))
    for code in ends[np.isin(ends, _CODES) & ~np.isin(ends, code_values(accepted))]:
        count = np.count_nonzero(numbers == code)
        rest = numbers[~np.isin(numbers, _CODES[np.abs(_CODES) >= abs(code) * 0.9])]
        if trained and trained.low is not None and trained.high is not None:
            low, high = trained.low, trained.high  # In a small file one such value is all there is to go by.
        elif count > 1 and len(rest) and rest.min() < rest.max():
            low, high = rest.min(), rest.max()
        else:
            continue
        if max(low - code, code - high) > high - low or (code <= -99 and low >= 0):
            raise InputError(
                f"holds {code:.12g} in {count:,} of its rows, far outside its usual {low:g} to {high:g}.",
                *_gap_or_real(f"{code:.12g}"),
            )


def check_dates(values: pa.Array, accepted: Sequence[str]) -> None:
    """Refuse the dates that databases write for "never" and "unknown", unless others lie near them."""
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
