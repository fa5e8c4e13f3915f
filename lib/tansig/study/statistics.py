"""Statistics over seeds.

Training errors and costs are judged by order alone, so a miss can count as infinity. Test errors need
another test, since the seeds' splits share their rows.
"""

from collections.abc import Sequence
from functools import cache
from math import comb, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from tansig.study.experiment import HELD_OUT

ALPHA = 0.05
FEWEST_SEEDS = 6  # below this, even a unanimous sign test is not significant
# The test rows, over the training and validation rows that a model is made from.
TEST_RATIO = HELD_OUT / (1 - HELD_OUT)


class Interval(NamedTuple):
    middle: float
    low: float
    high: float


def median_interval(values: ArrayLike) -> Interval:
    """The median, between the order statistics that hold it with at least 95% confidence.

    The ends are NaN for fewer than six values. A value that is undefined makes all three undefined.
    """
    ordered = np.sort(np.asarray(values, dtype=float))
    n = len(ordered)
    if not n or np.isnan(ordered).any():
        return Interval(np.nan, np.nan, np.nan)
    beyond = sum(_two_sided(k, n) <= ALPHA for k in range(n // 2))
    low, high = (ordered[beyond - 1], ordered[n - beyond]) if beyond else (np.nan, np.nan)
    return Interval(float(np.median(ordered)), float(low), float(high))


class Contrast(NamedTuple):
    lower: int  # seeds on which the first is lower
    higher: int
    ties: int
    p: float
    side: int  # -1 if the first is the lower on the whole, and 1 if it is the higher

    @property
    def direction(self) -> int:
        """-1 if the first is significantly lower, 1 if it is significantly higher, and otherwise 0."""
        return self.side if self.p <= ALPHA else 0


def sign_test(first: ArrayLike, second: ArrayLike) -> Contrast:
    """Paired and two-sided. Ties, such as two misses, are left out."""
    lower, higher = int(np.less(first, second).sum()), int(np.greater(first, second).sum())
    ties = np.size(first) - lower - higher
    p = _two_sided(min(lower, higher), lower + higher)
    return Contrast(lower, higher, ties, p, int(np.sign(higher - lower)))


def corrected_t_test(differences: ArrayLike, test_ratio: float = TEST_RATIO) -> Contrast:
    """Nadeau and Bengio's (2003) two-sided test that paired differences on test rows have a mean of 0."""
    mean, spread = _mean_and_spread(differences, test_ratio)
    counts = sign_test(differences, 0)
    if np.isnan(spread) or mean == 0:
        return counts._replace(p=1.0, side=0)
    p = 2 * stdtr(np.size(differences) - 1, -abs(mean) / spread) if spread else 0.0
    return counts._replace(p=float(p), side=int(np.sign(mean)))


def corrected_interval(differences: ArrayLike, test_ratio: float = TEST_RATIO) -> Interval:
    """The mean, in the 95% interval of the corrected t-test. The ends are NaN for fewer than six values."""
    mean, spread = _mean_and_spread(differences, test_ratio)
    half = float(stdtrit(np.size(differences) - 1, 1 - ALPHA / 2)) * spread
    return Interval(mean, mean - half, mean + half)


def holm(tests: Sequence[Contrast]) -> list[Contrast]:
    """The tests with their p-values corrected for being one family."""
    corrected, floor = list(tests), 0.0
    for rank, place in enumerate(sorted(range(len(tests)), key=lambda place: tests[place].p)):
        floor = max(floor, min(1.0, (len(tests) - rank) * tests[place].p))
        corrected[place] = tests[place]._replace(p=floor)
    return corrected


def relative_gain(reference: ArrayLike, other: ArrayLike) -> np.ndarray:
    """By what share of the reference's error the other's is lower. Equal errors, infinite or not, give 0."""
    with np.errstate(all="ignore"):
        return np.where(np.equal(reference, other), 0.0, 1 - np.divide(other, reference))


def _mean_and_spread(differences: ArrayLike, test_ratio: float) -> tuple[float, float]:
    """The mean and its standard error, which more seeds cannot bring to 0: they are not new rows."""
    values = np.asarray(differences, dtype=float)
    with np.errstate(invalid="ignore"):
        variance = values.var(ddof=1) if len(values) >= FEWEST_SEEDS else np.nan
        return float(values.mean()), sqrt((1 / len(values) + test_ratio) * variance)


@cache
def _two_sided(k: int, n: int) -> float:
    """Twice the chance of at most k heads in n tosses."""
    return min(1.0, 2 * sum(comb(n, heads) for heads in range(k + 1)) / 2**n)
