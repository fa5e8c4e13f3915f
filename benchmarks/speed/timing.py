"""Clocks, and the shape of a result."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import geometric_mean, median
from typing import NamedTuple


class Result(NamedTuple):
    work: str
    case: str
    ours: float
    peer: str
    theirs: float
    target: float | None  # the ratio theirs / ours that we aim at
    capped: bool = False  # the peer was cut off, so its figure is a lower bound


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def typical(measure: Callable[[], float], budget: float = 0.6) -> float:
    """The median of three or more measurements, after one that compiles."""
    time.sleep(0.15)  # lets the last contestant's threads stop spinning
    measure()
    times: list[float] = []
    end = time.perf_counter() + budget
    while len(times) < 3 or time.perf_counter() < end:
        times.append(measure())
    return median(times)


def typical_seconds(call: Callable[[], object], budget: float = 0.6) -> float:
    return typical(lambda: seconds(call), budget)


class Stopwatch:
    def __init__(self) -> None:
        self._start = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = self.seconds
        yield
        self._start = time.perf_counter() - before


def with_mean(results: list[Result], peer: str, target: float) -> list[Result]:
    """The results, and then their geometric mean with its target."""
    ours, theirs = (geometric_mean(getattr(one, side) for one in results) for side in ("ours", "theirs"))
    capped = any(one.capped for one in results)
    return [*results, Result(results[0].work, "geometric mean", ours, peer, theirs, target, capped)]
