"""Levenberg-Marquardt whose curvature comes from a sample of the rows."""

from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tansig.algorithms.gauss_newton import MU_MIN
from tansig.algorithms.linear import solve_damped
from tansig.algorithms.options import Count, Positive, Whole, check_order
from tansig.algorithms.protocols import Differentiable, Matrix, Steps, Stop, Vector, evaluate

_FLOAT32_FLOOR = 1e-7  # A solve that fails below this mu calls for exact sums.


class SampledLeastSquares(Differentiable, Protocol):
    @property
    def n_rows(self) -> int: ...

    @property
    def n_errors(self) -> int: ...

    def sample(self, rows: NDArray[np.intp], /) -> "SampledLeastSquares": ...

    def gauss_newton(self, weights: Vector, dtype: DTypeLike = np.float64, /) -> Matrix: ...


def sampled_lm(
    objective: SampledLeastSquares,
    weights: Vector,
    *,
    sample_size: Count = 1024,
    mu: Positive = 0.01,
    mu_max: Positive = 1e10,
    seed: Whole = 0,
) -> Steps:
    """Solve (G + mu I) d = -g / 2, with the exact gradient but with G = J'J / N from a fresh sample of rows.

    A step must lower the exact error. mu follows the gain ratio, the fall in error over the fall that G
    promised (Nielsen, 1999). The sample grows when it has misled a step, and once it would hold all rows,
    G is exact. Subsampled curvature is a known idea (Byrd, Chin, Neveitt and Nocedal, 2011).
    """
    check_order(mu=mu, mu_max=mu_max)
    rng = np.random.default_rng(seed)
    all_rows = getattr(objective, "n_stored_rows", objective.n_rows)
    # Under mse, mu is added to a float32 matrix unrounded. Stored runs depend on that to the bit.
    squared = getattr(objective, "loss", "mse") == "mse"
    here = evaluate(objective, weights)
    poor_step, explained = None, 0.0
    while True:
        yield here._replace(state={"mu": mu, "sample": min(sample_size, all_rows)})

        # A sample is too rough to deserve float64.
        part, precision = objective, "float64"
        if sample_size < all_rows:
            part, precision = draw_rows(objective, sample_size, rng), "float32"
        weights = here.weights
        matrix = part.gauss_newton(weights, precision)
        right = -here.gradient / 2
        # A poor step was its sample's fault if the next sample finds far more curvature along it.
        misled = poor_step is not None and poor_step @ matrix @ poor_step > explained

        growth, poor_step = 2.0, None
        while True:
            change = solve_damped(matrix, np.float64(mu) if squared else mu, right, precision)
            misled |= change is None and mu < _FLOAT32_FLOOR
            if change is not None:
                trial = evaluate(objective, weights + change)
                fall = here.perf - trial.perf
                gain = fall / (change @ (mu * change + right))
                if poor_step is None and not gain > 0.25:
                    poor_step = change.astype(precision)
                    explained = 2 * (poor_step @ matrix @ poor_step) + mu * (change @ change) / 2
                if fall > 0:
                    break
            mu, growth = mu * growth, 2 * growth
            if mu > mu_max:
                return Stop.MU_MAX

        here, mu = trial, max(mu * max(1 / 3, 1 - (2 * gain - 1) ** 3), MU_MIN)
        if misled:
            sample_size = min(sample_size * 3 // 2 + 1, all_rows)


def draw_rows(objective: SampledLeastSquares, size: int, rng: np.random.Generator) -> SampledLeastSquares:
    return objective.sample(np.sort(rng.integers(objective.n_rows, size=size)))
