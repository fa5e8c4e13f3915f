"""The forward and backward passes, one block of rows at a time.

A block's signals are one (lines, rows) array: for each layer a line of ones, the next layer's bias input,
and then a line for each unit. Its deltas, the loss's derivatives by the net inputs, have the same shape.
"""

import numpy as np

from tansig.network.blocks import Blocks, row_weights
from tansig.network.compiling import Array, inlined, kernel, loop
from tansig.network.losses import block_loss
from tansig.network.products import combine, correlate
from tansig.network.transfer import activate, chain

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


@inlined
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


@kernel
def sweep(
    plan: Array,
    w: Array,
    blocks: Blocks,
    span: tuple[int, int],
    loss: float,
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
    for b in range(span[0], span[1]):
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
        total += block_loss(loss, plan[-1, TRANSFER], y, t, row_weights(blocks, b), by_output, delta)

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
