"""Values so far beyond all others that they are more likely a slip, or a code for a gap, than real."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tansig.errors import InputError, Remedy

TIMES = 100  # the range of all other values, by which an extreme one lies beyond them
_MOST_EXTREMES = 3  # distinct values at one end
_FEWEST_OTHERS = 8  # distinct values; fewer say too little about their range
_KEPT = _MOST_EXTREMES + _FEWEST_OTHERS


class Ends(NamedTuple):
    """The lowest and highest distinct values of some rows, and the first row of each."""

    values: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, first_row: int = 0) -> "Ends":
        """`values` may have NaN for a gap."""
        distinct = np.unique(values[np.isfinite(values)])
        ends = np.union1d(distinct[:_KEPT], distinct[-_KEPT:])
        outermost = np.union1d(distinct[:_MOST_EXTREMES], distinct[-_MOST_EXTREMES:])
        rows = [np.argmax(values == value) if value in outermost else 0 for value in ends]
        return cls(ends, first_row + np.array(rows, dtype=np.int64))


def check_extremes(name: str, values: np.ndarray) -> None:
    """Refuse a target with a value orders of magnitude beyond the others. `values` may have NaN for a gap."""
    check_ends(name, [Ends.of(np.asarray(values, dtype=float))])


def check_ends(name: str, partitions: Sequence[Ends]) -> None:
    """`check_extremes` for a table in partitions."""
    values, first = np.unique(np.concatenate([ends.values for ends in partitions]), return_index=True)
    rows = np.concatenate([ends.rows for ends in partitions])[first]
    if usual := usual_range(values, TIMES):
        furthest = np.maximum(usual[0] - values, values - usual[1]).argmax()
        raise _refusal(name, values[furthest], rows[furthest], *usual)


def usual_range(distinct: np.ndarray, times: float) -> tuple[float, float] | None:
    """If a few of these sorted values lie `times` the range of the others beyond them: that range."""
    values = distinct if len(distinct) <= 2 * _KEPT else np.r_[distinct[:_KEPT], distinct[-_KEPT:]]
    for count in range(1, _MOST_EXTREMES + 1):
        for below in range(count + 1):
            others = values[below : len(values) - count + below]
            if len(others) < _FEWEST_OTHERS:
                return None
            low, high = others[0], others[-1]
            if np.count_nonzero(np.maximum(low - values, values - high) > times * (high - low)) == count:
                return low, high
    return None


def _refusal(name: str, value: float, row: int, low: float, high: float) -> InputError:
    code = int(value) if value.is_integer() and abs(value) < 1e15 else float(value)
    return InputError(
        f"The target {name!r} is {code} in row {row + 1:,}, far beyond its other values, which lie "
        f"between {low:g} and {high:g}. If that is a mistake, correct or empty the cell.",
        Remedy("If it marks a gap, read the table with {}.", "missing", {name: code}),
        Remedy("If it is real, add {}.", "keep_extremes", True),
    )
