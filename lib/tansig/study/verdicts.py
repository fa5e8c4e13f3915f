"""The rules that turn paired seeds into a verdict."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from tansig.study.statistics import FEWEST_SEEDS, Contrast, Interval


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not reproduced"
    INCONCLUSIVE = "inconclusive"


def share(holds: int, fails: int, seeds: int) -> Verdict:
    """Four seeds in five decide. Those that neither hold nor fail count for neither verdict."""
    if seeds >= FEWEST_SEEDS and 5 * holds >= 4 * seeds:
        return Verdict.REPRODUCED
    if seeds >= FEWEST_SEEDS and 5 * fails >= 4 * seeds:
        return Verdict.NOT_REPRODUCED
    return Verdict.INCONCLUSIVE


def contrast(tests: Sequence[Contrast]) -> Verdict:
    """Each test, already corrected, is of a claim that its first side is the lower."""
    by_direction = {-1: Verdict.REPRODUCED, 1: Verdict.NOT_REPRODUCED, 0: Verdict.INCONCLUSIVE}
    return all_of(by_direction[test.direction] for test in tests)


def below(interval: Interval, limit: float) -> Verdict:
    if interval.high < limit:
        return Verdict.REPRODUCED
    return Verdict.NOT_REPRODUCED if interval.low > limit else Verdict.INCONCLUSIVE


def all_of(parts: Iterable[Verdict]) -> Verdict:
    """A claim needs every part, and falls with one."""
    found = set(parts)
    if Verdict.NOT_REPRODUCED in found:
        return Verdict.NOT_REPRODUCED
    return Verdict.REPRODUCED if found == {Verdict.REPRODUCED} else Verdict.INCONCLUSIVE
