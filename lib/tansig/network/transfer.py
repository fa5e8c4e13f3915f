"""Transfer functions and their slopes, in place on (units, rows) arrays."""

import math

import numpy as np

from tansig.network.compiling import Array, by_precision, loop

TRANSFERS = ("purelin", "tansig", "logsig", "softmax", "poslin", "satlin", "satlins", "elliotsig", "exp")
PURELIN, TANSIG, LOGSIG, SOFTMAX, POSLIN, SATLIN, SATLINS, ELLIOTSIG, EXP = range(len(TRANSFERS))

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding it leaves round(x), as a biased exponent, in the low bits.
_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))


@loop
def _clip(x: float, low: float, high: float) -> float:
    """Unlike min and max, this lets NaN through."""
    x = low if x < low else x
    return high if x > high else x


@loop
def _exp_parts(x: float) -> tuple[float, float, float]:
    """exp(x) = scale (even + odd) / (even - odd), to rounding error: a power of two and a Pade approximant.

    Unlike the C library's exp this vectorises, and tansig and logsig can share its one division.
    """
    x = _clip(x, -708.0, 708.0)
    rounded = x * (1 / math.log(2)) + _ROUNDER
    doublings = rounded - _ROUNDER
    rest = x - doublings * _LN2_HIGH - doublings * _LN2_LOW
    square = rest * rest
    even = 1 + square * (5 / 44 + square * (1 / 792 + square * (1 / 665280)))
    odd = rest * (1 / 2 + square * (1 / 66 + square * (1 / 15840)))
    scale = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return scale, even, odd


@loop
def exp(x: float) -> float:
    scale, even, odd = _exp_parts(x)
    return scale * (even + odd) / (even - odd)


@loop
def log(x: float) -> float:
    """For x from 1 up: a power of two, and the series of 2 atanh. Unlike the C library's, it vectorises."""
    bits = np.float64(x).view(np.int64)
    doublings = (bits - _ROOT_HALF_BITS) >> 52
    rest = np.int64(bits - (doublings << 52)).view(np.float64)
    ratio = (rest - 1) / (rest + 1)
    series = 0.0
    for power in range(21, 0, -2):
        series = series * (ratio * ratio) + 2 / power
    return np.int32(doublings) * math.log(2) + ratio * series + (x - x)  # The last term keeps a NaN.


def _tansig64(x: float) -> float:
    scale, even, odd = _exp_parts(2 * x)
    below, above = scale - 1, scale + 1
    return (below * even + above * odd) / (above * even + below * odd)


def _tansig32(x: float) -> float:
    """Lambert's continued fraction, cut off where it is within 1e-5 of tanh. It stays in float32."""
    x = _clip(x, np.float32(-6.3), np.float32(6.3))
    s = x * x
    above = (((s + np.float32(990)) * s + np.float32(135135)) * s + np.float32(4729725)) * s + np.float32(
        34459425
    )
    below = (
        ((np.float32(45) * s + np.float32(13860)) * s + np.float32(945945)) * s + np.float32(16216200)
    ) * s
    return x * above / (below + np.float32(34459425))


_tansig = by_precision(_tansig64, _tansig32)


@loop
def softmax(z: Array) -> Array:
    """Turn z into probabilities, and return log(sum(exp(z))) for each row."""
    units, rows = z.shape
    top, total = np.empty(rows), np.empty(rows)
    for r in range(rows):
        top[r], total[r] = z[0, r], 0.0
    for u in range(1, units):
        for r in range(rows):
            top[r] = z[u, r] if z[u, r] > top[r] else top[r]
    for u in range(units):
        for r in range(rows):
            z[u, r] = exp(z[u, r] - top[r])
            total[r] += z[u, r]
    for r in range(rows):
        top[r], total[r] = top[r] + log(total[r]), 1 / total[r]
    for u in range(units):
        for r in range(rows):
            z[u, r] *= total[r]
    return top


@loop
def activate(transfer: int, z: Array) -> None:
    """z <- f(z)."""
    x = z.reshape(z.size)
    if transfer == TANSIG:
        for i in range(x.size):
            x[i] = _tansig(x[i])
    elif transfer == LOGSIG:
        for i in range(x.size):
            scale, even, odd = _exp_parts(-x[i])
            x[i] = (even - odd) / (even - odd + scale * (even + odd))
    elif transfer == SOFTMAX:
        softmax(z)
    elif transfer == ELLIOTSIG:
        for i in range(x.size):
            x[i] /= 1 + abs(x[i])
    elif transfer == EXP:
        for i in range(x.size):
            x[i] = exp(x[i])
    elif transfer != PURELIN:
        low, high = _linear_range(transfer)
        for i in range(x.size):
            x[i] = _clip(x[i], low, high)


@loop
def _linear_range(transfer: int) -> tuple[float, float]:
    return -1.0 if transfer == SATLINS else 0.0, math.inf if transfer == POSLIN else 1.0


@loop
def chain(transfer: int, outputs: Array, derivative: Array) -> None:
    """Carry a derivative by a layer's outputs back to its net inputs: d <- f'(z) d."""
    a, d = outputs.reshape(outputs.size), derivative.reshape(derivative.size)
    if transfer == TANSIG:
        for i in range(a.size):
            d[i] *= a.dtype.type(1) - a[i] * a[i]
    elif transfer == LOGSIG:
        for i in range(a.size):
            d[i] *= a[i] * (1 - a[i])
    elif transfer == SOFTMAX:
        units, rows = outputs.shape
        mean = np.zeros(rows)
        for u in range(units):
            for r in range(rows):
                mean[r] += outputs[u, r] * derivative[u, r]
        for u in range(units):
            for r in range(rows):
                derivative[u, r] = outputs[u, r] * (derivative[u, r] - mean[r])
    elif transfer == ELLIOTSIG:
        for i in range(a.size):
            d[i] *= (1 - abs(a[i])) * (1 - abs(a[i]))
    elif transfer == EXP:
        for i in range(a.size):
            d[i] *= a[i]
    elif transfer != PURELIN:
        low, high = _linear_range(transfer)
        for i in range(a.size):
            d[i] *= (low < a[i]) & (a[i] < high)


@loop
def add_bend(transfer: int, a: Array, delta: Array, second: Array) -> None:
    """Add what f'' brings to the loss's second derivative by net inputs, given the first."""
    units, rows = a.shape
    for u in range(units):
        for r in range(rows):
            if transfer == TANSIG:
                second[u, u, r] -= delta[u, r] * 2 * a[u, r]
            elif transfer == LOGSIG:
                second[u, u, r] += delta[u, r] * (1 - 2 * a[u, r])
            elif transfer == ELLIOTSIG:
                second[u, u, r] += delta[u, r] * 2 * (a[u, r] - np.sign(a[u, r]))
            elif transfer == EXP:
                second[u, u, r] += delta[u, r]
            elif transfer == SOFTMAX:
                second[u, u, r] += delta[u, r]
                for v in range(units):
                    second[u, v, r] -= delta[u, r] * a[v, r] + a[u, r] * delta[v, r]
