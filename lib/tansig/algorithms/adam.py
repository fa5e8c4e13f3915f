"""Adam, on batches of shuffled rows."""

from math import ceil
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tansig.algorithms.options import Count, Momentum, NonNegative, Positive, Whole
from tansig.algorithms.protocols import Differentiable, Step, Steps, Vector

_FIRST_BATCHES = 8


class Batched(Differentiable, Protocol):
    """The step loop lives with the objective, since it must be compiled together with the gradient."""

    @property
    def n_rows(self) -> int: ...

    @property
    def dtype(self) -> np.dtype: ...

    def sample(self, rows: NDArray[np.intp], /) -> "Batched": ...

    def batches(self, size: int, /) -> NDArray[np.int64]: ...

    def rows_in(self, batches: NDArray[np.int64], /) -> int: ...

    def adam_steps(
        self, state: np.ndarray, batches: np.ndarray, rates: Vector, averaging: Vector, *constants: float
    ) -> tuple[float, Vector]: ...


def adam(
    objective: Batched,
    weights: Vector,
    *,
    lr: Positive = 0.01,
    beta1: Momentum = 0.9,
    beta2: Momentum = 0.99,
    epsilon: Positive = 1e-8,
    decay: NonNegative = 0.0,
    batch_size: Count = 128,
    average: bool = True,
    quick: bool = False,
    seed: Whole = 0,
) -> Steps:
    """For each batch's gradient g (Kingma and Ba, 2015; the decay is Loshchilov and Hutter's, 2019):

        m <- beta1 m + (1 - beta1) g,   v <- beta2 v + (1 - beta2) g^2,
        w <- w - lr sqrt(1 - beta2^t) / (1 - beta1^t) (m / (sqrt(v) + epsilon) + decay w)

    The rows are shuffled once, and an epoch is a pass over their batches in a new order. With `average`,
    the weights yielded are a running mean that gives step t the share 9 / (t + 8) (Shamir and Zhang, 2013).

    A `quick` run trusts that the rows come shuffled. Its epochs grow with the run, whatever the number
    of rows, and its record holds the mean error and gradient of an epoch's batches, which cost no pass.
    """
    rng = np.random.default_rng(seed)
    shuffled = objective if quick else objective.sample(rng.permutation(objective.n_rows))
    batches = rng.permutation(shuffled.batches(batch_size))
    state = np.zeros((6, weights.size), shuffled.dtype)
    state[0], constants, done = weights, (1 - beta1, 1 - beta2, epsilon, decay), 0
    if quick:  # Steps at a rate of 0 measure the start.
        still = np.zeros(min(len(batches), _FIRST_BATCHES))
        perf, gradient = shuffled.adam_steps(state.copy(), batches[: len(still)], still, still, *constants)
    while True:
        if not quick:
            perf, gradient = objective.value_and_gradient(weights)
            batches = rng.permutation(batches)
        yield Step(weights, perf, gradient, {"steps": done})
        count = _quick_epoch(done, len(batches)) if quick else len(batches)
        t = np.arange(done + 1, done + count + 1)
        rates = lr * np.sqrt(1 - beta2**t) / (1 - beta1**t)
        averaging = 9 / (t + 8) if average else np.ones(count)
        perf, gradient = shuffled.adam_steps(
            state, batches[(t - 1) % len(batches)], rates, averaging, *constants
        )
        weights, done = state[3].astype(float), done + count


def _quick_epoch(done: int, batches: int) -> int:
    """Its steps: a fifth of those so far, and at first an eighth of a pass, from 24 to 200."""
    return max(ceil(done / 5), min(max(batches // 8, 24), 200))
