"""Columns with too many levels for an input each. A level stands for its rows' mean target instead.

Means are shrunk towards the overall one (Micci-Barreca, 2001). A training row gets the mean of other rows
alone, or the network would learn to read its answer from it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tansig.data.encoding import EncodedRows, Encoding
from tansig.data.inputs import MAX_LEVELS, Column
from tansig.data.splitting import draw_lots
from tansig.data.table import Table, factorize
from tansig.data.values import level_key
from tansig.models.targets import Targets

FOLDS = 10
MOST_MEANS = 8  # inputs for one column, where there are many classes or targets


def is_crowded(column: Column, n_rows: int) -> bool:
    """Pooling would lose much, or the levels are too many for the training rows."""
    thin = len(column.levels) > max(20, n_rows / 10)
    return thin or (column.pooled and (len(column.levels) == MAX_LEVELS or column.shares[-1] > 0.25))


def crowded_places(encoding: Encoding, n_rows: int) -> list[int]:
    return [place for place, column in enumerate(encoding.columns) if is_crowded(column, n_rows)]


def with_level_means(
    encoding: Encoding, table: Table, rows: np.ndarray, targets: np.ndarray
) -> tuple[EncodedRows, EncodedRows]:
    """All rows under the new encoding, and the training `rows` with their out-of-fold means."""
    centred, folds = centre(targets, targets.mean(axis=0), targets.std(axis=0)), folds_of(rows)
    sums = {
        k: LevelSums.of(table.column(k), rows, folds, centred) for k in crowded_places(encoding, len(rows))
    }
    final, crossed = encodings(encoding, sums)
    view = final.view(table)
    return view, out_of_fold(view, crossed, rows, folds)


def telling(targets: Targets) -> slice:
    """The outputs to take means of. Of two classes, one tells all."""
    return slice(-1 if len(targets.classes or ()) == 2 else 0, None)


def centre(targets: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    leading = np.argsort(-spread.round(9), kind="stable")[:MOST_MEANS]
    return (targets[:, leading] - mean[leading]) / (spread.max() or 1.0)


def folds_of(positions: np.ndarray) -> np.ndarray:
    return (draw_lots(positions, seed=0) >> np.uint64(32)).astype(np.intp) % FOLDS


@dataclass(frozen=True)
class LevelSums:
    """What one column's means are made from. Those of two chunks add up, with `+`, to those of both."""

    levels: np.ndarray
    cells: np.ndarray  # the count and then each target's sum, by fold and level
    squares: np.ndarray  # of each target

    @classmethod
    def of(cls, values: Any, rows: np.ndarray, folds: np.ndarray, centred: np.ndarray) -> "LevelSums":
        places, distinct = factorize(values)
        seen, places = np.unique(places[rows], return_inverse=True)
        keys = np.array([level_key(distinct[place]) for place in seen], dtype=object)
        levels, codes = np.unique(keys, return_inverse=True)
        cell = folds * len(levels) + codes[places]
        cells = np.array([np.bincount(cell, term, FOLDS * len(levels)) for term in (None, *centred.T)])
        squares = np.array([(target**2).sum() for target in centred.T])
        return cls(levels, cells.reshape(len(cells), FOLDS, len(levels)), squares)

    def __add__(self, other: "LevelSums") -> "LevelSums":
        levels = np.union1d(self.levels, other.levels)
        cells = np.zeros((len(self.cells), FOLDS, len(levels)))
        for one in (self, other):
            cells[..., levels.searchsorted(one.levels)] += one.cells
        return LevelSums(levels, cells, self.squares + other.squares)

    def means(self) -> np.ndarray:
        """For each target: a row without each fold and a last with all; the levels, and last the unknown."""
        padded = np.pad(self.cells, ((0, 0), (0, 1), (0, 1)))
        counts, *sums = padded.sum(axis=1, keepdims=True) - padded
        return np.array([_shrunk(counts, *target) for target in zip(sums, self.squares, strict=True)])


def encodings(encoding: Encoding, sums: dict[int, LevelSums]) -> tuple[Encoding, Encoding]:
    """With level means in these places: the model's own, and one with a set of means for each fold."""
    final, crossed = list(encoding.columns), list(encoding.columns)
    for place, of_column in sums.items():
        means, levels = of_column.means(), tuple(of_column.levels)
        final[place] = Column(final[place].name, "category", levels=levels, means=_tuples(means[:, -1]))
        crossed[place] = replace(final[place], means=_tuples(means[:, :-1].reshape(len(means), -1)))
    return replace(encoding, columns=tuple(final)), replace(encoding, columns=tuple(crossed))


def out_of_fold(view: EncodedRows, crossed: Encoding, rows: np.ndarray, folds: np.ndarray) -> EncodedRows:
    source = list(view.source)
    for place, column in enumerate(view.encoding.used):
        if column.means:
            source[place] = source[place].astype(np.intp)
            source[place][rows] += folds * (len(column.levels) + 1)
    return replace(view, encoding=crossed, source=source).take(rows)


def _shrunk(counts: np.ndarray, sums: np.ndarray, squares: float) -> np.ndarray:
    """One-way analysis of variance gives the spread within levels and between them, hence the shrinkage."""
    sizes = counts[-1, :-1]
    n_rows, n_levels = sizes.sum(), len(sizes)
    explained = (sums[-1, :-1] ** 2 / sizes).sum()
    within = max((squares - explained) / max(n_rows - n_levels, 1), 1e-9)
    between = max((explained - (n_levels - 1) * within) / (n_rows - (sizes**2).sum() / n_rows), 0.0)
    return between * sums / (between * counts + within)


def _tuples(matrix: np.ndarray) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))
