"""The step loop of Adam. Python would take longer over a step than the gradient of its rows does."""

import numpy as np

from tansig.network.blocks import Blocks
from tansig.network.compiling import Array, inlined, kernel
from tansig.network.passes import sweep

# As a call to another kernel, it would take seconds longer to compile.
_sweep = inlined(sweep.py_func)  # type: ignore[attr-defined]


@kernel
def adam_steps(
    plan: Array,
    w: Array,
    blocks: Blocks,
    loss: float,
    by_output: Array,
    spans: Array,
    rates: Array,
    averaging: Array,
    constants: Array,
    state: Array,
) -> float:
    """Take a step on each span of blocks, and return the sum of their losses. See `Objective.adam_steps`.

    With a `state` of empty lines, it only sums the losses.
    """
    mean, square, average, gradients, gradient = state[0], state[1], state[2], state[3], state[4]
    scale, penalty, mean_share, square_share = constants[0], constants[1], constants[2], constants[3]
    epsilon, decay = constants[4], constants[5]
    total = 0.0
    for k in range(len(spans)):
        span, rate, share = (spans[k, 0], spans[k, 1]), rates[k], averaging[k]
        total += _sweep(plan, w, blocks, span, loss, by_output, gradient, False)[0]
        for i in range(len(gradient)):
            g = scale * gradient[i] + penalty * w[i]
            gradients[i] += g
            gradient[i] = 0
            mean[i] += mean_share * (g - mean[i])
            square[i] += square_share * (g * g - square[i])
        for i in range(len(gradient)):
            w[i] -= rate * (mean[i] / (np.sqrt(square[i]) + epsilon) + decay * w[i])
            average[i] += share * (w[i] - average[i])
    return total
