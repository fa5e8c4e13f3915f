"""The one training loop. It owns stopping, the clock, the record and the choice of weights."""

from collections.abc import Callable, Mapping
from math import inf, isfinite, nan, sqrt
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from tansig.algorithms import Step, Stop, check_algorithm
from tansig.algorithms.algorithm import Rule
from tansig.algorithms.counting import Counted
from tansig.algorithms.options import Momentum, NonNegative, Range, checked
from tansig.algorithms.protocols import Differentiable, Evaluable, Vector
from tansig.clock import working_seconds
from tansig.errors import InputError
from tansig.record import Record
from tansig.threads import serial_blas

Row = dict[str, float]
Callback = Callable[[Row], object]
Goal = Annotated[float, Range("a number", lambda x: x < inf)]
Budget = Annotated[float, Range("a whole number, 0 or more", lambda x: x == inf or (x >= 0 and x % 1 == 0))]

# A run has diverged once its error is BLOWN_UP times its start, or if it ends at ENDED_WORSE times that.
BLOWN_UP = 1e12
ENDED_WORSE = 10.0


def train(
    objective: Differentiable,
    w0: ArrayLike,
    algorithm: str | Rule,
    *,
    epochs: float = 1000,
    goal: float = 0.0,
    min_grad: float | None = None,
    max_fail: float = 6,
    min_gain: float = 0.0,
    time: float = inf,
    validation: Evaluable | None = None,
    test: Evaluable | None = None,
    obey_validation: bool = True,
    callback: Callback | None = None,
    options: Mapping[str, Any] | None = None,
    clock: Callable[[], float] = working_seconds,
) -> Record:
    """Minimise the objective from w0 with a named algorithm, or with a generator function of your own.

    Training stops when the error reaches `goal`, the `epochs` or the `time` in seconds run out, the
    gradient's norm reaches `min_grad` (None: the algorithm's default), or the validation error has been
    above its best `max_fail` times since that best (0: validation is only recorded). A new best
    resets that count only once the error has fallen by the share `min_gain` since the last reset.

    The weights returned are those of the best validation epoch, or else the last. With
    `obey_validation=False` training goes on, but returns the weights that obeying would have.
    `callback` gets each epoch's row of the record. It, `validation` and `test` are off the clock,
    and so is compilation.
    """
    chosen = check_algorithm(algorithm, options)
    epochs, max_fail = checked("epochs", epochs, Budget), checked("max_fail", max_fail, Budget)
    goal, time = checked("goal", goal, Goal), checked("time", time, NonNegative)
    min_gain = checked("min_gain", min_gain, Momentum)
    least_gradient = checked("min_grad", chosen.min_grad if min_grad is None else min_grad, NonNegative)
    start = _starting_weights(w0)
    chosen.check_objective(objective)
    chosen.check_memory(start.size)

    def reason_to_stop(row: Row) -> Stop | None:
        # The floor of 1 spares a run that starts from a nearly exact fit and has to leave it.
        if row["perf"] > BLOWN_UP * max(abs(log.rows[0]["perf"]), 1.0):
            return Stop.DIVERGED
        if row["perf"] <= goal:
            return Stop.GOAL
        if row["epoch"] >= epochs:
            return Stop.EPOCHS
        if row["seconds"] >= time:
            return Stop.TIME
        if row["gradient"] <= least_gradient:
            return Stop.MIN_GRAD
        return Stop.VALIDATION if obey_validation and log.overfitted else None

    counted, log = Counted(objective), _Log(start, validation, test, max_fail, min_gain)
    seconds, stop = 0.0, None
    with serial_blas, np.errstate(all="ignore"):
        steps = iter(chosen(counted, start.copy(), **(options or {})))
        try:
            while stop is None:
                started = clock()
                step = next(steps)
                seconds += clock() - started
                row = log.add(step, seconds, counted.passes)
                if callback is not None:
                    callback(row.copy())
                stop = reason_to_stop(row)
        except StopIteration as ending:
            stop = Stop(ending.value or Stop.FINISHED)
        except (OverflowError, FloatingPointError):
            stop = Stop.DIVERGED
        except KeyboardInterrupt:
            if not log.rows:
                raise
            stop = Stop.INTERRUPTED
    if not log.rows:
        cause = "the error or its gradient is not finite" if stop is Stop.DIVERGED else "it yields no Step"
        raise InputError(f"{chosen.name} cannot start: at the starting weights {cause}.")
    return log.record(chosen.name, stop)


def _starting_weights(w0: ArrayLike) -> Vector:
    weights = np.array(w0, dtype=np.float64)
    if weights.ndim != 1 or weights.size == 0:
        raise InputError(f"The starting weights must be one flat vector, not of shape {weights.shape}.")
    if not np.isfinite(weights).all():
        raise InputError("The starting weights hold NaN or infinity.")
    return weights


class _Log:
    """The rows so far, and each epoch whose weights might be returned, as (epoch, weights)."""

    def __init__(
        self,
        start: Vector,
        validation: Evaluable | None,
        test: Evaluable | None,
        max_fail: float,
        min_gain: float,
    ) -> None:
        for name, watched in (("validation", validation), ("test", test)):
            if watched is not None and not hasattr(watched, "value"):
                raise InputError(f"{name} must be an objective with value(), not a {type(watched).__name__}.")
        self.validation, self.test, self.max_fail = validation, test, max_fail
        self.min_gain, self.to_beat = min_gain, inf
        self.validating = validation is not None and max_fail > 0
        self.rows: list[Row] = []
        self.last = self.lowest = self.validated = (0, start)
        self.best_vperf, self.val_fail, self.overfitted = inf, 0, False

    def add(self, step: Step, seconds: float, evaluations: float) -> Row:
        """Record an epoch. One that is not finite raises FloatingPointError, and leaves no row."""
        # A copy, since a user's algorithm may change its weights in place.
        weights, perf = np.array(step.weights, dtype=np.float64), float(step.perf)
        gradient = sqrt(np.dot(step.gradient, step.gradient))
        if not isfinite(perf + gradient + weights.dot(weights)):
            raise FloatingPointError
        epoch = len(self.rows)
        if epoch and perf == self.rows[-1]["perf"] and np.array_equal(weights, self.last[1]):
            vperf, tperf = self.rows[-1]["vperf"], self.rows[-1]["tperf"]
        else:
            vperf = nan if self.validation is None else float(self.validation.value(weights))
            tperf = nan if self.test is None else float(self.test.value(weights))
        improved = vperf < self.best_vperf
        if vperf < self.to_beat:
            self.to_beat, self.val_fail = vperf - self.min_gain * abs(vperf), 0
        elif self.validating and vperf != self.best_vperf:
            self.val_fail += 1
        if improved:
            self.best_vperf = vperf
        row = {
            "epoch": epoch,
            "seconds": seconds,
            "evaluations": evaluations,
            "perf": perf,
            "vperf": vperf,
            "tperf": tperf,
            "gradient": gradient,
            "val_fail": self.val_fail,
        }
        for name, value in step.state.items():
            row.setdefault(name, float(value))
        self.rows.append(row)
        self.last = epoch, weights
        if perf <= self.rows[self.lowest[0]]["perf"]:
            self.lowest = self.last
        if improved and not self.overfitted:
            self.validated = self.last
        self.overfitted |= self.validating and self.val_fail >= self.max_fail
        return row

    def record(self, algorithm: str, stop: Stop) -> Record:
        # Ctrl-C may have come between adding a row and keeping its weights.
        rows = self.rows[: self.last[0] + 1]
        first, final = rows[0]["perf"], rows[-1]["perf"]
        if stop is not Stop.INTERRUPTED and final > ENDED_WORSE * abs(first):
            stop = Stop.DIVERGED
        cut_short = stop in (Stop.DIVERGED, Stop.INTERRUPTED)
        best_epoch, weights = self.validated if self.validating else self.lowest if cut_short else self.last
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: [row.get(name, nan) for row in rows] for name in names}
        return Record(algorithm, stop, best_epoch, weights.copy(), self.last[1], columns)
