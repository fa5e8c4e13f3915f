"""How much a model leans on each column of its table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tansig.data.table import TableLike
from tansig.models.assessment import Outputs
from tansig.models.fitted import Fitted
from tansig.network import Network
from tansig.threads import serial_blas


def permutation_importance(
    model: Fitted,
    X: TableLike,
    scored: Outputs,
    rows: np.ndarray | None = None,
    *,
    repeats: int = 5,
    max_rows: int = 10_000,
    seed: int = 0,
) -> pd.DataFrame:
    """How far the mse rises when one source column is shuffled; the largest rise first.

    `scored` has the targets of X, and `rows` are the held-out ones (default: all). The result has `column`,
    `importance` (the rise, as a share of the targets' variance), its `spread` over the repeats (a standard
    deviation), and `relative` (to the largest, as SPSS normalises it).
    """
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(scored) if rows is None else rows)[:max_rows]
    (dense, ones), targets = (
        model.encoding_.view(X).take(rows).dense_and_ones(slice(None)),
        scored.targets[rows],
    )
    # Several numeric targets each have their own units; classes share theirs.
    variance = targets.var(axis=0) if scored.task == "regression" else targets.var(axis=0).mean()
    variance = np.where(variance > 0, variance, np.inf)

    # A column only adds a term to the first layer's net inputs. Shuffling that term spares a pass over
    # all the other columns, and a network that starts with the identity takes it from there.
    first = model.network_.layers(model.weights_)[0]
    units = first.shape[1]
    rest = Network((units, *model.network_.sizes[1:]), model.network_.transfer)
    weights = np.concatenate([np.eye(units + 1, units, -1).ravel(), model.weights_[first.size :]])

    def error(net: np.ndarray) -> float:
        estimates = model.estimates(model.targets_.decode(rest.predict(weights, net)))
        return np.mean((estimates - targets) ** 2 / variance)

    def terms() -> Iterator[np.ndarray]:
        one_hot = iter(ones.T)
        for place in model.encoding_.slices.values():
            if place.start < dense.shape[1]:
                yield dense[:, place] @ first[1:][place]
            else:
                inputs = next(one_hot)
                yield first[1 + inputs] * (inputs >= 0)[:, None]

    with serial_blas:
        net = sum(terms(), first[0])
        errors = [[error(net + (rng.permutation(term) - term)) for _ in range(repeats)] for term in terms()]
    rises = np.array(errors) - error(net)
    rise = rises.mean(axis=1)
    table = pd.DataFrame(
        {"column": [*model.encoding_.slices], "importance": rise, "spread": rises.std(axis=1)}
    )
    table["relative"] = rise / rise.max() if rise.max() > 0 else 0.0
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
