"""The forward and backward passes, one block of rows at a time.

A block's signals are one (lines, rows) array: for each layer a line of ones, the next layer's bias input,
and then a line for each unit. Its deltas, the loss's derivatives by the net inputs, have the same shape.
"""

import numpy as np

from tansig.network.blocks import Blocks, row_weights
from tansig.network.compiling import Array, kernel, loop, summing_loop
from tansig.network.products import combine, correlate
from tansig.network.transfer import SOFTMAX, activate, chain, exp, log, softmax

# A network's plan has a row for each layer, with these columns.
FIRST_WEIGHT, INPUTS, UNITS, FIRST_LINE, TRANSFER = range(5)


@loop
def layer_matrix(plan: Array, layer: int, flat: Array) -> Array:
    start, inputs, units = plan[layer, FIRST_WEIGHT], plan[layer, INPUTS], plan[layer, UNITS]
    return flat[start : start + inputs * units].reshape(inputs, units)


@loop
def layer_lines(plan: Array, layer: int, signals: Array) -> Array:
    """A layer's line of ones and its units."""
    return signals[plan[layer, FIRST_LINE] - 1 : plan[layer, FIRST_LINE] + plan[layer, UNITS]]


@loop
def backward_matrices(plan: Array, w: Array) -> list[Array]:
    """For each layer but the last, the weights that carry deltas down to it."""
    return [layer_matrix(plan, layer, w)[1:].T.copy() for layer in range(1, len(plan))]


@loop
def _forward(plan: Array, w: Array, signals: Array) -> Array:
    """From the first layer's net inputs to the last layer's, which it returns."""
    for layer in range(1, len(plan)):
        below = layer_lines(plan, layer - 1, signals)
        activate(plan[layer - 1, TRANSFER], below[1:])
        combine(layer_matrix(plan, layer, w), below, layer_lines(plan, layer, signals)[1:])
    return signals[plan[-1, FIRST_LINE] :]


@kernel
def predict(plan: Array, w: Array, X: Array, ones: Array, size: int, out: Array) -> None:
    """Write the outputs for the rows of X, in blocks of `size`. For `ones`, see `OneHotRows`."""
    inputs, signals = np.ones((X.shape[1] + 1, size)), np.ones((plan[-1, FIRST_LINE] + plan[-1, UNITS], size))
    first = layer_matrix(plan, np.int64(0), w)
    for start in range(0, len(X), size):
        rows, results = X[start : start + size], out[start : start + size]
        for i in range(X.shape[1]):
            for r in range(len(rows)):
                inputs[i + 1, r] = rows[r, i]
        net = signals[1 : 1 + plan[0, UNITS]]
        combine(first[: len(inputs)], inputs, net)
        for i in range(ones.shape[1]):
            for r in range(len(rows)):
                column = 1 + ones[start + r, i]
                for u in range(len(net) if column else 0):
                    net[u, r] += first[column, u]
        outputs = _forward(plan, w, signals)
        activate(plan[-1, TRANSFER], outputs)
        for o in range(len(outputs)):
            for r in range(len(rows)):
                results[r, o] = outputs[o, r]


@summing_loop
def _squared_error(transfer: int, y: Array, t: Array, by_row: Array, by_output: Array, delta: Array) -> float:
    activate(transfer, y)
    total = 0.0
    for o in range(len(y)):
        for r in range(len(by_row)):
            error = y[o, r] - t[o, r]
            weighted = by_output[o] * by_row[r] * error
            total += weighted * error
            delta[o, r] = 2 * weighted
    chain(transfer, y, delta)
    return total


@summing_loop
def _cross_entropy(transfer: int, y: Array, t: Array, by_row: Array, by_output: Array, delta: Array) -> float:
    """Taken from the net inputs, so that a confident miss costs a large number and not infinity."""
    total, (outputs, rows) = 0.0, y.shape
    if transfer == SOFTMAX:
        mass, hit = np.zeros(rows), np.zeros(rows)
        for o in range(outputs):
            for r in range(rows):
                delta[o, r] = by_output[o] * by_row[r] * t[o, r]
                mass[r] += delta[o, r]
                hit[r] += delta[o, r] * y[o, r]
        log_sums = softmax(y)
        for r in range(rows):
            total += mass[r] * log_sums[r] - hit[r]
        for o in range(outputs):
            for r in range(rows):
                delta[o, r] = mass[r] * y[o, r] - delta[o, r]
        return total
    for o in range(outputs):  # Each logsig unit is a choice between two classes.
        for r in range(rows):
            z, weight = y[o, r], by_output[o] * by_row[r]
            small = exp(-abs(z))
            total += weight * (log(1 + small) + z * ((z > 0) - t[o, r]))
            y[o, r] = (1 if z > 0 else small) / (1 + small)
            delta[o, r] = weight * (y[o, r] - t[o, r])
    return total


@kernel
def sweep(
    plan: Array,
    w: Array,
    blocks: Blocks,
    span: tuple[int, int],
    cross_entropy: bool,
    by_output: Array,
    gradient: Array,
    keep: bool,
) -> tuple[float, Array]:
    """The summed loss over a span of blocks and, if asked to keep them, each block's signals and deltas.

    It adds the gradient to `gradient`, unless that is empty.
    """
    n_dense, size = blocks.dense.shape[1:]
    kept = np.ones(
        (span[1] - span[0] if keep else 1, 2, plan[-1, FIRST_LINE] + plan[-1, UNITS], size), w.dtype
    )
    starts, columns, values = blocks.starts, blocks.columns, blocks.values
    first, backward = layer_matrix(plan, np.int64(0), w), backward_matrices(plan, w)
    total = 0.0
    for b in range(*span):
        signals, deltas = kept[(b - span[0]) % len(kept), 0], kept[(b - span[0]) % len(kept), 1]
        net, first_delta = signals[1 : 1 + plan[0, UNITS]], deltas[1 : 1 + plan[0, UNITS]]
        sparse_rows = size if starts[b * size] < starts[(b + 1) * size] else 0
        combine(first[:n_dense], blocks.dense[b], net)
        for r in range(sparse_rows):
            for e in range(starts[b * size + r], starts[b * size + r + 1]):
                column, value = np.uint64(columns[e]), values[e]
                for u in range(len(net)):
                    net[u, r] += value * first[column, u]
        y, t, delta = _forward(plan, w, signals), blocks.targets[b], deltas[plan[-1, FIRST_LINE] :]
        if cross_entropy:
            total += _cross_entropy(plan[-1, TRANSFER], y, t, row_weights(blocks, b), by_output, delta)
        else:
            total += _squared_error(plan[-1, TRANSFER], y, t, row_weights(blocks, b), by_output, delta)

        if len(gradient):
            for layer in range(len(plan) - 1, 0, -1):
                below = layer_lines(plan, layer - 1, signals)
                delta_below = layer_lines(plan, layer - 1, deltas)[1:]
                correlate(below, delta, layer_matrix(plan, layer, gradient))
                combine(backward[layer - 1], delta, delta_below)
                chain(plan[layer - 1, TRANSFER], below[1:], delta_below)
                delta = delta_below
            first_gradient = layer_matrix(plan, np.int64(0), gradient)
            correlate(blocks.dense[b], first_delta, first_gradient)
            for r in range(sparse_rows):
                for e in range(starts[b * size + r], starts[b * size + r + 1]):
                    column, value = np.uint64(columns[e]), values[e]
                    for u in range(len(net)):
                        first_gradient[column, u] += value * first_delta[u, r]
    return total, kept
