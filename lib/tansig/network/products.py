"""The two matrix products of back-propagation, on (units, rows) blocks.

For layers of a few dozen units BLAS spends half of its time on repacking, so those are plain loops that
keep a tile of the result in registers. Wider layers go to BLAS.
"""

import numpy as np

from tansig.network.compiling import Array, loop, summing_loop
from tansig.network.simd import VECTOR_BYTES, add_product, load, store, vector_length, zeros

WIDE = 64
ROW_STEP_BYTES = 4 * VECTOR_BYTES  # A line of a block must be a multiple of this.

Three = tuple[float, float, float]


@loop
def combine(weights: Array, inputs: Array, out: Array) -> None:
    """out <- weights' inputs, for weights of shape (inputs, units)."""
    count, units = weights.shape
    rows, length = inputs.shape[1], vector_length(inputs)
    if min(count, units) > WIDE:
        np.dot(weights.T, inputs, out)
        return
    for r in range(0, rows, length):
        for u in range(0, units - 3, 4):
            a = b = c = d = zeros(inputs)
            for i in range(count):
                x = load(inputs, i, r)
                a, b = add_product(a, weights[i, u], x), add_product(b, weights[i, u + 1], x)
                c, d = add_product(c, weights[i, u + 2], x), add_product(d, weights[i, u + 3], x)
            for k, total in enumerate((a, b, c, d)):
                store(out, u + k, r, total)
    for r in range(0, rows, 4 * length):
        for u in range(units - units % 4, units):
            a = b = c = d = zeros(inputs)
            for i in range(count):
                w = weights[i, u]
                a = add_product(a, w, load(inputs, i, r))
                b = add_product(b, w, load(inputs, i, r + length))
                c = add_product(c, w, load(inputs, i, r + 2 * length))
                d = add_product(d, w, load(inputs, i, r + 3 * length))
            for k, total in enumerate((a, b, c, d)):
                store(out, u, r + k * length, total)


@summing_loop
def _add_scaled(sums: Three, scale: float, x: Three) -> Three:
    return sums[0] + scale * x[0], sums[1] + scale * x[1], sums[2] + scale * x[2]


@summing_loop
def correlate(inputs: Array, deltas: Array, out: Array) -> None:
    """out += inputs deltas', a sum over rows of shape (inputs, units)."""
    count, rows = inputs.shape
    units, zero = len(deltas), out.dtype.type(0)
    if min(count, units) > WIDE:
        product = np.dot(inputs, deltas.T)
        for i in range(count):
            for u in range(units):
                out[i, u] += product[i, u]
        return
    for i in range(0, count - 3, 4):
        for u in range(0, units - 2, 3):
            a = b = c = d = (zero, zero, zero)
            for r in range(rows):
                x = deltas[u, r], deltas[u + 1, r], deltas[u + 2, r]
                a = _add_scaled(a, inputs[i, r], x)
                b = _add_scaled(b, inputs[i + 1, r], x)
                c = _add_scaled(c, inputs[i + 2, r], x)
                d = _add_scaled(d, inputs[i + 3, r], x)
            for k in range(3):
                out[i, u + k] += a[k]
                out[i + 1, u + k] += b[k]
                out[i + 2, u + k] += c[k]
                out[i + 3, u + k] += d[k]
    for i in range(count):
        for u in range(units - units % 3 if i < count - count % 4 else 0, units):
            total = zero
            for r in range(rows):
                total += inputs[i, r] * deltas[u, r]
            out[i, u] += total
