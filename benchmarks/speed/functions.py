"""Standard noise-free test functions, on inputs from 0 to 1. Most are in Surjanovic and Bingham's list."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt


def _within(X: np.ndarray, *ranges: tuple[float, float]) -> np.ndarray:
    low, high = np.array(ranges).T
    return (low + X * (high - low)).T


def humps(X: np.ndarray) -> np.ndarray:
    return 1 / ((X[:, 0] - 0.3) ** 2 + 0.01) + 1 / ((X[:, 0] - 0.9) ** 2 + 0.04) - 6


def gramacy_lee(X: np.ndarray) -> np.ndarray:
    (x,) = _within(X, (0.5, 2.5))
    return sin(10 * pi * x) / (2 * x) + (x - 1) ** 4


def peaks(X: np.ndarray) -> np.ndarray:
    x, y = _within(X, (-3, 3), (-3, 3))
    middle = 10 * (x / 5 - x**3 - y**5) * exp(-(x**2) - y**2)
    return 3 * (1 - x) ** 2 * exp(-(x**2) - (y + 1) ** 2) - middle - exp(-((x + 1) ** 2) - y**2) / 3


def branin(X: np.ndarray) -> np.ndarray:
    x, y = _within(X, (-5, 10), (0, 15))
    return (y - 5.1 / (4 * pi**2) * x**2 + 5 / pi * x - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(x) + 10


def ishigami(X: np.ndarray) -> np.ndarray:
    x, y, z = _within(X, *[(-pi, pi)] * 3)
    return sin(x) + 7 * sin(y) ** 2 + 0.1 * z**4 * sin(x)


def friedman(X: np.ndarray) -> np.ndarray:
    return 10 * sin(pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


def otl_circuit(X: np.ndarray) -> np.ndarray:
    b1, b2, f, c1, c2, gain = _within(X, (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300))
    load = gain * (c2 + 9)
    return ((12 * b2 / (b1 + b2) + 0.74) * load + 11.35 * f + 0.74 * f * load / c1) / (load + f)


def piston(X: np.ndarray) -> np.ndarray:
    mass, area, start, spring, pressure, ambient, gas = _within(
        X, (30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 11e4), (290, 296), (340, 360)
    )
    force, energy = pressure * area + 19.62 * mass - spring * start / area, pressure * start * ambient / gas
    volume = area / (2 * spring) * (sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * pi * sqrt(mass / (spring + area**2 * energy / volume**2))


def borehole(X: np.ndarray) -> np.ndarray:
    radii, upper, lower = (
        [(0.05, 0.15), (100, 5e4)],
        [(63070, 115600), (990, 1110)],
        [(63.1, 116), (700, 820)],
    )
    rw, r, tu, hu, tl, hl, length, kw = _within(X, *radii, *upper, *lower, (1120, 1680), (9855, 12045))
    return 2 * pi * tu * (hu - hl) / (log(r / rw) * (1 + tu / tl) + 2 * length * tu / (rw**2 * kw))


def wing_weight(X: np.ndarray) -> np.ndarray:
    shape = [(150, 200), (220, 300), (6, 10), (-pi / 18, pi / 18), (16, 45), (0.5, 1), (0.08, 0.18)]
    area, fuel, aspect, sweep, q, taper, thick, nz, gross, paint = _within(
        X, *shape, (2.5, 6), (1700, 2500), (0.025, 0.08)
    )
    wing = 0.036 * area**0.758 * fuel**0.0035 * (aspect / cos(sweep) ** 2) ** 0.6 * q**0.006 * taper**0.04
    return wing * (100 * thick / cos(sweep)) ** -0.3 * (nz * gross) ** 0.49 + area * paint


def bowl(X: np.ndarray) -> np.ndarray:
    return ((X - 0.5) ** 2).sum(axis=1)


class Function(NamedTuple):
    formula: Callable[[np.ndarray], np.ndarray]
    inputs: int
    rows: int

    def error(self, model: object, seed: int) -> float:
        """RMSE on 2,000 new points, over the function's spread."""
        X = np.random.default_rng(seed).random((self.rows + 2000, self.inputs))
        y = self.formula(X)
        predicted = model.fit(X[: self.rows], y[: self.rows]).predict(X[self.rows :])
        return float(sqrt(np.mean((predicted - y[self.rows :]) ** 2)) / y.std())


STANDARD = [
    Function(humps, 1, 100),
    Function(gramacy_lee, 1, 200),
    Function(peaks, 2, 400),
    Function(branin, 2, 200),
    Function(ishigami, 3, 400),
    Function(friedman, 5, 300),
    Function(otl_circuit, 6, 200),
    Function(piston, 7, 400),
    Function(borehole, 8, 300),
    Function(wing_weight, 10, 400),
]
BOWL = Function(bowl, 10, 400)
