"""Watching a run's validation and test errors, which is off the clock but still takes the study's time."""

from math import inf, nan

from tansig.algorithms.protocols import Vector
from tansig.network import Objective

# The test error only draws a curve. It is taken this many times in a row, and from then on every so often.
_EVERY_AT_FIRST, _THEN_EVERY = 100, 10


class LowestKept:
    """Stands in for the validation objective, and keeps the weights at which it is lowest."""

    def __init__(self, objective: Objective, start: Vector) -> None:
        self.objective, self.lowest, self.weights = objective, inf, start

    def value(self, weights: Vector) -> float:
        error = self.objective.value(weights)
        if error < self.lowest:
            self.lowest, self.weights = error, weights
        return error


class Sampled:
    """Stands in for the test objective, and gives NaN when it skips an epoch."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self.calls = objective, 0

    def value(self, weights: Vector) -> float:
        self.calls += 1
        due = self.calls <= _EVERY_AT_FIRST or self.calls % _THEN_EVERY == 1
        return self.objective.value(weights) if due else nan
