"""`models.preparation` for a spread table: statistics of the partitions are added up, and rows stay put."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tansig.cluster.objective import SpreadObjective
from tansig.cluster.shards import Shards
from tansig.cluster.summaries import learn_encoding
from tansig.data.encoding import Encoding
from tansig.data.splitting import Split
from tansig.data.summaries import Moments, column_moments
from tansig.models import level_means
from tansig.models.preparation import Examples, check_probabilities, constant_loss, weigh_classes
from tansig.models.targets import Targets, TargetValues
from tansig.network import Network, Objective


@dataclass(frozen=True)
class _Recipe:
    """All that a worker needs to turn its rows into an objective."""

    encoding: Encoding
    crossed: Encoding | None  # for the training rows, if some columns are crowded
    targets: Targets
    by_class: np.ndarray | None
    mean_weights: np.ndarray  # of each part

    def objective(
        self, part: int, settings: dict[str, Any], examples: Examples, split: Split, first: int
    ) -> Objective:
        rows, values = split[part], self.targets.align(examples.answers).values
        view = self.encoding.view(examples.table)
        inputs = view.take(rows)
        if self.crossed and part == 0:
            inputs = level_means.out_of_fold(
                view, self.crossed, rows, level_means.folds_of(rows.astype(int) + first)
            )
        weights = None if examples.weights is None else examples.weights[rows]
        if self.by_class is not None:
            weights = self.by_class[values[rows]] * (1.0 if weights is None else weights)
        if weights is not None:
            weights = weights / (self.mean_weights[part] or 1.0)
        return Objective(X=inputs, T=self.targets.encode(values, rows), sample_weight=weights, **settings)


@dataclass(frozen=True)
class SpreadPrepared:
    encoding: Encoding
    targets: Targets
    class_shares: np.ndarray | None
    _recipe: _Recipe
    _columns: tuple[Shards, Shards, Shards]  # each partition's examples, split and first row
    _sizes: np.ndarray  # (partitions, parts)
    _outputs: Moments  # of the encoded training targets, weighted

    split = None  # A list of a billion positions has no place in a model.

    @property
    def sizes(self) -> list[int]:
        return self._sizes.sum(axis=0).tolist()

    def objective(
        self, part: int, network: Network, loss: str, normalization: str, regularization: float
    ) -> SpreadObjective | None:
        filled = np.flatnonzero(self._sizes[:, part])
        if not len(filled):
            return None
        by_output = self.targets.output_weight(normalization) if loss == "mse" else None
        settings = {
            "network": network,
            "loss": loss,
            "output_weight": by_output,
            "regularization": regularization,
        }
        examples, *others = (column.take(filled) for column in self._columns)
        parts = examples.map(partial(self._recipe.objective, part, settings), *others)
        return SpreadObjective(parts, self._sizes[filled, part], network, loss, regularization)

    def baseline(self, loss: str, normalization: str, binary: bool) -> float:
        mean, variance = self._outputs.mean, self._outputs.squares / self._outputs.weight
        return constant_loss(mean, variance, self.targets.output_weight(normalization), loss, binary)


def prepare(
    partitions: Shards,
    first_rows: list[int],
    answers: TargetValues,
    split: Shards,
    scaling: str,
    loss: str,
    class_weight: Any,
    known: tuple[Encoding, Targets] | None,
    output_transfer: str | None,
) -> SpreadPrepared:
    """`answers` has no rows, but the classes of all partitions."""
    sizes = np.array(split.gather(part_sizes))
    if known:
        encoding, targets = known
    else:
        encoding = learn_encoding(partitions, split, sizes[:, 0], scaling)
        amounts = partitions.total(_amounts, split) if answers.classes is None else None
        targets = Targets.from_moments(answers, amounts, scaling, loss, output_transfer)

    weights = partitions.total(partial(_weights, targets), split)
    by_class = shares = None
    if targets.classes is not None:
        by_class, shares = weigh_classes(targets, weights[0], class_weight, further=bool(known))
    mean_weights = (weights * (1 if by_class is None else by_class)).sum(axis=1) / sizes.sum(axis=0).clip(1)
    if shares is None:
        outputs = partitions.total(partial(_outputs, targets, True), split)
        check_probabilities(np.array([outputs.low, outputs.high]), loss)
    else:
        classes = np.arange(len(shares))
        outputs = Moments.of(targets.encode(classes, classes).T.astype(float), shares)

    firsts, crossed = Shards.of(partitions.client, first_rows), None
    if not known and (places := level_means.crowded_places(encoding, sizes[:, 0].sum())):
        plain = partitions.total(partial(_outputs, targets, False), split)
        sums = partitions.total(partial(_level_sums, places, targets, plain), split, firsts)
        encoding, crossed = level_means.encodings(encoding, dict(zip(places, sums, strict=True)))
    recipe = _Recipe(encoding, crossed, targets, by_class, mean_weights)
    return SpreadPrepared(encoding, targets, shares, recipe, (partitions, split, firsts), sizes, outputs)


def part_sizes(split: Split) -> np.ndarray:
    return np.array([len(rows) for rows in split])


def _amounts(examples: Examples, split: Split) -> Moments:
    return column_moments(examples.answers.values, split.train, examples.weights)


def _weights(targets: Targets, examples: Examples, split: Split) -> np.ndarray:
    """The weight of each part (rows) in each class (columns). Amounts count as one class."""
    weights = np.ones(examples.table.shape[0]) if examples.weights is None else examples.weights
    if targets.classes is None:
        return np.array([[weights[rows].sum()] for rows in split])
    codes = targets.align(examples.answers).values
    return np.array([np.bincount(codes[rows], weights[rows], len(targets.classes)) for rows in split], float)


def _encoded(targets: Targets, examples: Examples, rows: np.ndarray) -> np.ndarray:
    return targets.encode(targets.align(examples.answers).values, rows)


def _outputs(targets: Targets, weighted: bool, examples: Examples, split: Split) -> Moments:
    weights = examples.weights[split.train] if weighted and examples.weights is not None else None
    return column_moments(_encoded(targets, examples, split.train), np.arange(len(split.train)), weights)


def _level_sums(
    places: list[int], targets: Targets, outputs: Moments, examples: Examples, split: Split, first: int
) -> np.ndarray:
    """An array of `LevelSums`, so that those of two partitions add up column by column."""
    telling, rows = level_means.telling(targets), split.train
    mean, spread = outputs.mean[telling], np.sqrt(outputs.squares / outputs.weight)[telling]
    centred = level_means.centre(_encoded(targets, examples, rows)[:, telling], mean, spread)
    folds = level_means.folds_of(rows.astype(int) + first)
    return np.array(
        [level_means.LevelSums.of(examples.table.column(k), rows, folds, centred) for k in places]
    )
