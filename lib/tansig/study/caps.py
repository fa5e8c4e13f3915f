"""How many epochs a run gets. No clock ends a run, so a slower machine gives the same results."""

from tansig.algorithms import Algorithm
from tansig.network import Objective

# An epoch's work is its weights times the sum of its rows and weights. Up to this, a run gets all its epochs.
MOST_WORK = 50_000_000
# An epoch counts so many times if it forms a curvature matrix, or takes a step for each batch of rows.
COSTLY = 50
FEWEST_EPOCHS = 75  # The papers' Levenberg-Marquardt run took 71.


def epoch_cap(algorithm: Algorithm, training: Objective, epochs: int) -> int:
    """Beyond `MOST_WORK`, the epochs fall in proportion to the work."""
    batched = "batch_size" in algorithm.options
    curved = any({"gauss_newton", "hessian"} & set(names) for names in algorithm.needs)
    # A pass over all rows takes the copies of a row as one. Batches cannot.
    rows = training.n_rows if batched else training.n_stored_rows
    weights = training.network.n_weights
    work = weights * (rows + weights) * (COSTLY if batched or curved else 1)
    return min(epochs, max(FEWEST_EPOCHS, epochs * MOST_WORK // work))
