"""Methods on G = J'J / N. That is half a Hessian, so it pairs with half the gradient, J'e / N."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from tansig.algorithms.line_search import FULL_STEP, Search, Walk
from tansig.algorithms.linear import effective_parameters, solve_damped, solve_least_squares
from tansig.algorithms.options import Fraction, Growth, Momentum, Positive, check_order
from tansig.algorithms.protocols import (
    CountedLeastSquares,
    LeastSquares,
    Matrix,
    Step,
    Steps,
    Stop,
    Vector,
    evaluate,
)
from tansig.errors import InputError, Remedy

MU_MIN = 1e-20
_SETTLING_EPOCHS, _LEAST_GAIN = 6, 0.005
PRIOR_STRENGTH = 2.0  # A prior on a precision counts as this many weights.


def gauss_newton(objective: LeastSquares, weights: Vector, *, search: Search = FULL_STEP) -> Steps:
    """Search along the shortest p that solves J'J p = -J'e, with no damping."""
    walk = Walk(objective, weights, search)
    while True:
        yield walk.here
        gradient = walk.here.gradient
        direction = solve_least_squares(objective.gauss_newton(walk.here.weights), -gradient / 2)
        if not (walk.advance(direction, 1.0) or walk.advance(-gradient)):
            return Stop.MIN_STEP


def levenberg_marquardt(
    objective: LeastSquares,
    weights: Vector,
    *,
    mu: Positive = 1e-3,
    mu_dec: Fraction = 0.1,
    mu_inc: Growth = 10.0,
    mu_max: Positive = 1e10,
) -> Steps:
    """Solve (J'J / N + mu I) d = -J'e / N, raising mu until the error falls (Hagan and Menhaj, 1994)."""
    check_order(mu=mu, mu_max=mu_max)
    here = evaluate(objective, weights, mu=mu)
    yield here
    while mu <= mu_max:
        matrix = objective.gauss_newton(here.weights)
        trials = _damped_trials(objective, here, matrix, -here.gradient / 2, mu, mu_inc, mu_max)
        for mu, trial in trials:
            if trial.perf < here.perf:
                here, mu = trial, max(mu * mu_dec, MU_MIN)
                break
        yield here._replace(state={"mu": mu})
    return Stop.MU_MAX


def bayesian_regularization(
    objective: CountedLeastSquares,
    weights: Vector,
    *,
    mu: Positive = 0.005,
    mu_dec: Fraction = 0.1,
    mu_inc: Growth = 10.0,
    mu_max: Positive = 1e10,
    noise: Momentum = 0.0,
    most_fitted: Positive = 1.0,
) -> Steps:
    """Levenberg-Marquardt on F = beta SSE + alpha SSW, with alpha and beta estimated anew each epoch.

    gamma is the number of weights that the data determine (MacKay, 1992; Foresee and Hagan, 1997).
    Cross-entropy is a log-likelihood already and has no noise level to estimate, so there beta is 1.

    With more weights than errors, MATLAB's first estimates can shrink every weight to 0. A `noise` above 0
    prevents that: the first epochs take the noise to be that share of the first error, and a prior keeps
    alpha finite. The run then also ends before it learns noise: once F hardly falls, or once gamma is over
    the share `most_fitted` of the errors.
    """
    check_order(mu=mu, mu_max=mu_max)
    if getattr(objective, "regularization", 0):
        raise InputError(
            "trainbr chooses its own weight penalty, and takes no other.",
            Remedy("Set {}.", "regularization", 0),
            Remedy("To keep your penalty, use {}.", "algorithm", "trainlm"),
        )
    n_errors, has_noise = objective.n_errors, getattr(objective, "loss", "mse") == "mse"
    here, gamma, matrix = evaluate(objective, weights), float(weights.size), None
    first_error = here.perf
    gains: list[float] = []
    for epoch in count():
        yield here._replace(state={"mu": mu, "gamma": gamma})
        if mu > mu_max:
            break
        settled = noise and epoch > _SETTLING_EPOCHS
        if settled and (sum(gains[-4:]) < _LEAST_GAIN * n_errors or gamma > most_fitted * n_errors):
            return Stop.CONVERGED
        weights = here.weights
        ssw = weights @ weights
        alpha = gamma / (2 * ssw) if ssw > 0 else 1.0
        # beta N, which turns the objective's means into beta times their sums.
        scale = float(n_errors)
        if has_noise:
            scale = (n_errors - gamma) / (2 * here.perf) if n_errors > gamma and here.perf > 0 else 1.0
        if noise:
            alpha = (min(gamma, n_errors) + PRIOR_STRENGTH) / (2 * (ssw + PRIOR_STRENGTH))
            if has_noise and here.perf > 0:
                scale = max(n_errors - gamma, 1) / (2 * here.perf)
                if epoch < _SETTLING_EPOCHS:
                    scale = n_errors / (2 * noise * first_error)
        if matrix is None:
            matrix = objective.gauss_newton(weights)
        right = -(scale * here.gradient / 2 + alpha * weights)
        trials = _damped_trials(objective, here, scale * matrix, right, mu, mu_inc, mu_max, alpha)
        for mu, trial in trials:
            before = scale * here.perf + alpha * ssw
            if (after := scale * trial.perf + alpha * (trial.weights @ trial.weights)) < before:
                gains.append(before - after)
                here, mu = trial, max(mu * mu_dec, MU_MIN)
                matrix = objective.gauss_newton(here.weights)
                gamma = effective_parameters(matrix, alpha / scale)
                break
    return Stop.MU_MAX


def _damped_trials(
    objective: LeastSquares,
    here: Step,
    matrix: Matrix,
    right: Vector,
    mu: float,
    mu_inc: float,
    mu_max: float,
    alpha: float = 0.0,
) -> Iterator[tuple[float, Step]]:
    """Each mu in turn with the point it leads to, and last the mu beyond mu_max with the start.

    A singular system is passed over, like a step that changes nothing.
    """
    trial = here
    while mu <= mu_max:
        change = solve_damped(matrix, mu + alpha, right)
        if change is not None:
            weights = here.weights + change
            if not (np.array_equal(weights, trial.weights) or np.array_equal(weights, here.weights)):
                trial = evaluate(objective, weights)
                yield mu, trial
        mu *= mu_inc
    yield mu, here
