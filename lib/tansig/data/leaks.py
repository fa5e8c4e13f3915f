"""Spotting a column that predicts the target too well to be true.

Each column predicts the target alone, by the mean of the other rows with the same value. Leaving the row
itself out keeps identifiers from looking perfect.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SUSPICIOUS = 0.95
MIN_ROWS = 20
MAX_ROWS = 20_000


def find_leaks(inputs: pd.DataFrame, targets: pd.DataFrame, task: str) -> dict[str, str]:
    """The suspect columns, each with its evidence."""
    if len(inputs) < MIN_ROWS:
        return {}
    rows = np.random.default_rng(0).permutation(len(inputs))[:MAX_ROWS]
    leaks = {}
    for target_name, target in targets.iloc[rows].items():
        classes = task == "classification"
        truth = pd.factorize(target)[0] if classes else target.rank().to_numpy()
        explained = _class_share if classes else _variance_share
        for name, column in inputs.iloc[rows].items():
            share = max(explained(cells, truth) for cells in _partitions(column, truth if classes else None))
            if share >= SUSPICIOUS:
                leaks[str(name)] = f"alone it explains {share:.0%} of the variation in {target_name!r}"
    return leaks


def _partitions(column: pd.Series, classes: NDArray | None) -> list[NDArray]:
    """Ways to put rows with like values in one cell. Gaps make a cell of their own."""
    partitions = [pd.factorize(column.array)[0] + 1]
    if column.dtype.kind in "iufM":
        rank = np.nan_to_num(column.rank(method="min").to_numpy(float, na_value=np.nan))
        partitions.append(np.ceil(rank / np.sqrt(len(rank))).astype(int))
        if classes is not None:
            # Cuts at the edges of each class find a threshold exactly, even that of a rare class.
            low, high = np.full(classes.max() + 1, np.inf), np.zeros(classes.max() + 1)
            np.minimum.at(low, classes, rank)
            np.maximum.at(high, classes, rank)
            partitions.append(np.searchsorted(np.union1d(low - 0.5, high + 0.5), rank))
    return partitions


def _variance_share(cells: NDArray, truth: NDArray) -> float:
    centred = truth - truth.mean()
    others = np.bincount(cells)[cells] - 1
    guess = (np.bincount(cells, centred)[cells] - centred) / np.maximum(others, 1)
    return 1 - np.sum((centred - guess) ** 2) / np.sum(centred**2) if centred.any() else 0.0


def _class_share(cells: NDArray, truth: NDArray) -> float:
    """How far the chance of naming a row's class rises from that of a guess towards certainty."""
    prior = (np.bincount(truth) / len(truth))[truth]
    pairs = pd.factorize(cells * (truth.max() + 1) + truth)[0]
    others = np.bincount(cells)[cells] - 1
    chance = np.where(others > 0, (np.bincount(pairs)[pairs] - 1) / np.maximum(others, 1), prior)
    return (chance.mean() - prior.mean()) / (1 - prior.mean()) if truth.any() else 0.0
