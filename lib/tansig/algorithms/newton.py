"""Newton's method, and those that learn the curvature from each step s and its change of gradient y."""

from collections import deque

import numpy as np
from scipy.linalg import blas

from tansig.algorithms.line_search import BACKTRACKING, FULL_STEP, Search, Walk
from tansig.algorithms.linear import cholesky, solve_damped
from tansig.algorithms.options import Count
from tansig.algorithms.protocols import Differentiable, HessianProducts, Hessians, Matrix, Steps, Stop, Vector

# Of the Hessian's largest entry. Collinear inputs make it singular, and rounding then picks the sign.
LEAST_SHIFT = 1e-12


def newton(objective: Hessians | HessianProducts, weights: Vector, *, search: Search = FULL_STEP) -> Steps:
    """Solve (H + mu I) p = -g with the exact Hessian, where the shift mu makes it positive definite."""
    walk = Walk(objective, weights, search)
    shift = 0.0
    while True:
        yield walk.here
        weights, gradient = walk.here.weights, walk.here.gradient
        if hasattr(objective, "hessian"):
            hessian = objective.hessian(weights)
        else:
            hessian = np.array([objective.hessian_product(weights, axis) for axis in np.eye(weights.size)])
        least = LEAST_SHIFT * np.abs(hessian).max()
        direction = solve_damped(hessian, least, -gradient)
        if direction is None and 0 < least < np.inf:
            # The last epoch's shift is a close guess, which saves most of the factorisations.
            shift = max(shift / 4, least) if shift else 1e-3 * least / LEAST_SHIFT
            while shift < np.inf and cholesky(hessian, shift) is None:
                shift *= 2
            # A shift that only just suffices leaves the matrix nearly singular, and the step wild.
            direction = solve_damped(hessian, 2 * shift, -gradient)
        if not ((direction is not None and walk.advance(direction, 1.0)) or walk.advance(-gradient)):
            return Stop.MIN_STEP


def bfgs_update(inverse: Matrix, s: Vector, y: Vector) -> Matrix:
    """The rank-two change that makes the inverse Hessian map y to s, in place on its upper triangle."""
    curvature = s @ y
    if not curvature > 0:
        return inverse
    mapped = blas.dsymv(1.0, inverse, y)
    partner = (1 + y @ mapped / curvature) / 2 * s - mapped
    return blas.dsyr2(1 / curvature, s, partner, a=inverse, overwrite_a=True)


def bfgs(objective: Differentiable, weights: Vector, *, search: Search = BACKTRACKING) -> Steps:
    """p = -B g, where B estimates the inverse Hessian. It starts as I, and again when p leads nowhere."""
    walk = Walk(objective, weights, search)
    yield walk.here
    while walk.advance(-walk.here.gradient):
        inverse = np.eye(weights.size, order="F")
        while True:
            yield walk.here
            inverse = bfgs_update(inverse, *_secant_pair(walk))
            if not walk.advance(blas.dsymv(-1.0, inverse, walk.here.gradient)):
                break
    return Stop.MIN_STEP


def limited_memory_bfgs(
    objective: Differentiable, weights: Vector, *, memory: Count = 10, search: Search = FULL_STEP
) -> Steps:
    """BFGS from the last `memory` steps alone, by the two-loop recursion (Liu and Nocedal, 1989)."""
    walk = Walk(objective, weights, search)
    yield walk.here
    while walk.advance(-walk.here.gradient):
        pairs: deque[tuple[Vector, Vector]] = deque(maxlen=memory)
        while True:
            yield walk.here
            s, y = _secant_pair(walk)
            if s @ y > 0:
                pairs.append((s, y))
            if not (pairs and walk.advance(-_two_loops(pairs, walk.here.gradient), 1.0)):
                break
    return Stop.MIN_STEP


def _two_loops(pairs: deque[tuple[Vector, Vector]], gradient: Vector) -> Vector:
    """The gradient times the inverse Hessian that the pairs give, from the identity scaled to the last."""
    product, shares = gradient.copy(), []
    for s, y in reversed(pairs):
        shares.append(s @ product / (s @ y))
        product -= shares[-1] * y
    s, y = pairs[-1]
    product *= (s @ y) / (y @ y)
    for s, y in pairs:
        product += (shares.pop() - y @ product / (s @ y)) * s
    return product


def one_step_secant(objective: Differentiable, weights: Vector, *, search: Search = BACKTRACKING) -> Steps:
    """BFGS that starts from the identity at every step, and so stores no matrix (Battiti, 1992)."""
    walk = Walk(objective, weights, search)
    yield walk.here
    while walk.advance(-walk.here.gradient):
        while True:
            yield walk.here
            g, (s, y) = walk.here.gradient, _secant_pair(walk)
            b = (s @ g) / (s @ y)
            a = (y @ g) / (s @ y) - (1 + (y @ y) / (s @ y)) * b
            if not walk.advance(-g + a * s + b * y):
                break
    return Stop.MIN_STEP


def _secant_pair(walk: Walk) -> tuple[Vector, Vector]:
    return walk.here.weights - walk.before.weights, walk.here.gradient - walk.before.gradient
