"""What an algorithm asks of an objective, and what it hands to the loop."""

from collections.abc import Generator, Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tansig.errors import Message, Remedy

Vector = np.ndarray
Matrix = np.ndarray


class Step(NamedTuple):
    """Where an epoch ended. `state` holds the algorithm's own columns of the record, such as mu or lr."""

    weights: Vector
    perf: float
    gradient: Vector
    state: Mapping[str, float] = MappingProxyType({})


class Stop(StrEnum):
    """Why a run ended."""

    GOAL = "goal"
    EPOCHS = "epochs"
    TIME = "time"
    MIN_GRAD = "min_grad"
    VALIDATION = "validation"
    MU_MAX = "mu_max"
    MIN_STEP = "min_step"
    CONVERGED = "converged"
    FINISHED = "finished"
    DIVERGED = "diverged"
    INTERRUPTED = "interrupted"

    @property
    def message(self) -> Message:
        """What happened, and what to try."""
        return _MESSAGES[self]

    def after(self, sentence: str) -> Message:
        """The same message and remedies, with a sentence before them."""
        return Message(f"{sentence} {self.message.cause}", *self.message.remedies)


_ANOTHER_START = "If the error is still high, another start may do better."
_MESSAGES = {
    Stop.GOAL: Message("The training error reached the goal."),
    Stop.EPOCHS: Message(
        "The epochs ran out.", Remedy("If the error was still falling, raise {}.", "epochs")
    ),
    Stop.TIME: Message("The time ran out.", Remedy("If the error was still falling, raise {}.", "time")),
    Stop.MIN_GRAD: Message(f"The gradient fell to its limit. {_ANOTHER_START}"),
    Stop.VALIDATION: Message(
        "The validation error stopped improving.", Remedy("Raise {} to wait longer.", "max_fail")
    ),
    Stop.MU_MAX: Message(f"No amount of damping lowered the error. {_ANOTHER_START}"),
    Stop.MIN_STEP: Message(f"The step became too small to lower the error. {_ANOTHER_START}"),
    Stop.CONVERGED: Message("The fit stopped improving."),
    Stop.FINISHED: Message("The algorithm ended by itself, and gave no reason."),
    Stop.DIVERGED: Message(
        "The error grew far above its start.",
        Remedy("Set a lower rate in {}.", "options"),
        Remedy("With {} there is no rate to set.", "algorithm", "trainscg"),
    ),
    Stop.INTERRUPTED: Message("Training was interrupted. The best weights so far are kept."),
}

# An algorithm yields its start and then each epoch, and returns a Stop if it can go no further.
Steps = Generator[Step, None, Stop]


class Evaluable(Protocol):
    """Enough for a validation or a test set."""

    def value(self, weights: Vector, /) -> float: ...


class Differentiable(Protocol):
    def value_and_gradient(self, weights: Vector, /) -> tuple[float, Vector]: ...


class LeastSquares(Differentiable, Protocol):
    def gauss_newton(self, weights: Vector, /) -> Matrix:
        """Half the Gauss-Newton Hessian of the value: J'J / N for a mean of N squared errors."""


class CountedLeastSquares(LeastSquares, Protocol):
    @property
    def n_errors(self) -> int:
        """N, the number of errors that the value is a mean of."""


class Hessians(Differentiable, Protocol):
    def hessian(self, weights: Vector, /) -> Matrix: ...


class HessianProducts(Differentiable, Protocol):
    def hessian_product(self, weights: Vector, direction: Vector, /) -> Vector: ...


class Sampleable(Differentiable, Protocol):
    @property
    def n_rows(self) -> int: ...

    def sample(self, rows: NDArray[np.intp], /) -> Differentiable:
        """The objective on these rows alone, as a mean over them."""


def evaluate(objective: Differentiable, weights: Vector, **state: float) -> Step:
    """The Step at these weights. Where anything is not finite the error is infinite, so it never wins."""
    perf, gradient = objective.value_and_gradient(weights)
    return Step(weights, perf if np.isfinite(perf + gradient @ gradient) else np.inf, gradient, state)
