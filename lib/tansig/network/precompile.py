"""Compile one group of kernels into the cache: `python -m tansig.network.precompile GROUP`.

Numba compiles on one core. So the first process that has to compile a kernel for training starts this for
each group, and then finds the others in the cache.
"""

import sys

import numpy as np

from tansig.network import Network, Objective, curvature
from tansig.network.blocks import ColumnOrder, pack
from tansig.network.compiling import start_no_helpers

NETWORK = Network((1, 1, 1), ("tansig", "purelin"))
ROWS, WEIGHTS = np.array([[0.0], [1.0]]), np.zeros(NETWORK.n_weights)


def compile_passes() -> None:
    Objective(NETWORK, ROWS, ROWS).value(WEIGHTS)


def compile_curvature() -> None:
    """Called on no blocks, so that it need not wait for the passes."""
    columns, plan = ColumnOrder.of(ROWS), NETWORK.plan
    sums, matrix = np.zeros(curvature.count_sums(NETWORK, False)), np.zeros((len(WEIGHTS), len(WEIGHTS)))
    curvature.assemble(plan, sums, False, 1.0, columns.order, matrix)
    blocks = pack(ROWS, columns, ROWS, None)
    curvature.add_sums(plan, WEIGHTS, blocks, 0, np.zeros((0, 1, 1, 1)), 0.0, np.ones(1), False, sums)
    NETWORK.predict(WEIGHTS, ROWS)


if __name__ == "__main__":
    start_no_helpers()
    {"passes": compile_passes, "curvature": compile_curvature}[sys.argv[1]]()
