"""From a table to objectives: choose the rows, split them, and learn the encodings from those that train.

Training sees only a `Prepared`, so a table that lives elsewhere needs only its own version of this file.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tansig.data.encoding import EncodedRows, Encoding
from tansig.data.splitting import Split, split_rows
from tansig.data.table import Table, as_column
from tansig.errors import TRANSPOSE, InputError, check_choice
from tansig.models.arrays import learn_encoding, quickened
from tansig.models.level_means import crowded_places, telling, with_level_means
from tansig.models.targets import Targets, TargetValues
from tansig.network import Network, Objective
from tansig.network.objective import checked_weights


@dataclass(frozen=True)
class Examples:
    """The arguments of `fit`, checked."""

    table: Table
    answers: TargetValues
    weights: np.ndarray | None
    groups: Any

    @classmethod
    def of(
        cls,
        table: Table,
        answers: TargetValues,
        sample_weight: Any = None,
        groups: Any = None,
        whole: bool = True,
    ) -> "Examples":
        """A table that is not `whole`, but one partition, may have no rows to use."""
        n_rows = table.shape[0]
        if len(answers.values) != n_rows:
            hint = TRANSPOSE * (n_rows < table.shape[1])
            raise InputError(f"X has {n_rows:,} rows, but y has {len(answers.values):,}.{hint}")
        as_wide = answers.values.shape == table.shape and table.shape[1] > 4 * n_rows
        if whole and as_wide and table.names is None:
            raise InputError(f"X and y both have {n_rows} rows of {table.shape[1]:,} values.{TRANSPOSE}")
        if not table.shape[1]:
            raise InputError(f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required.")
        if groups is not None and (groups := as_column(groups)).shape != (n_rows,):
            raise InputError(
                f"groups must have a value for each of {n_rows:,} rows, not shape {groups.shape}."
            )
        if np.isscalar(sample_weight) or getattr(sample_weight, "ndim", None) == 0:
            sample_weight = np.full(n_rows, sample_weight)
        weights = checked_weights("sample_weight", sample_weight, n_rows)
        if whole and weights is not None and n_rows and not weights.any():
            raise InputError("sample_weight is zero for all rows; at least one weight must be non-zero.")
        examples = cls(table, answers, weights, groups)
        if whole and examples.n_usable < 2:
            raise InputError(f"There are too few rows with a target: {examples.n_usable} sample(s).")
        return examples

    @cached_property
    def usable(self) -> np.ndarray | None:
        """The rows with a target and a weight, or None if that is all."""
        unusable = self.answers.missing
        if self.weights is not None and not self.weights.all():
            unusable = (self.weights == 0) | (False if unusable is None else unusable)
        return None if unusable is None else np.flatnonzero(~unusable)

    @property
    def n_usable(self) -> int:
        return self.table.shape[0] if self.usable is None else len(self.usable)

    @property
    def n_unlabelled(self) -> int:
        return 0 if self.answers.missing is None else int(self.answers.missing.sum())

    @property
    def digest(self) -> int:
        return self.answers.digest

    def prepare(self, split: Split, *choices: Any) -> "Prepared":
        return prepare(self, split, *choices)

    def split(self, how: Any, validation: float, test: float, seed: int) -> Split:
        """Positions count all rows of the table, while the draw is as if the unusable ones were absent."""
        usable = self.usable
        if not isinstance(how, str):
            if not isinstance(how, tuple | list) or not 1 <= len(how) <= 3:
                raise InputError("split must be 'random', 'time', or the (train, validation, test) rows.")
            given = Split.from_indices(self.table.shape[0], *how)
            parts = [np.sort(rows) if usable is None else np.intersect1d(rows, usable) for rows in given]
            return Split.from_indices(self.table.shape[0], *parts)
        check_choice("split", how, ("random", "time"))
        strata = None if self.answers.classes is None else self.answers.values
        strata, groups = (x if x is None or usable is None else x[usable] for x in (strata, self.groups))
        split = split_rows(
            self.n_usable, validation, test, seed=seed, strata=strata, groups=groups, ordered=how == "time"
        )
        return split if usable is None else Split(*(usable[rows] for rows in split))


@dataclass(frozen=True)
class Prepared:
    encoding: Encoding
    targets: Targets
    split: Split
    inputs: tuple[EncodedRows, ...]  # these three are for training, validation and test
    outputs: tuple[np.ndarray, ...]
    weights: tuple[np.ndarray | None, ...]
    class_shares: np.ndarray | None  # in training, weighted

    @property
    def sizes(self) -> list[int]:
        return [len(rows) for rows in self.split]

    def objective(
        self, part: int, network: Network, loss: str, normalization: str, regularization: float
    ) -> Objective | None:
        """For training (0), validation (1) or test (2), if that part has rows."""
        if not len(self.split[part]):
            return None
        by_output = self.targets.output_weight(normalization) if loss == "mse" else None
        return Objective(
            network,
            self.inputs[part],
            self.outputs[part],
            loss,
            self.weights[part],
            by_output,
            regularization,
        )

    def baseline(self, loss: str, normalization: str, binary: bool) -> float:
        """The training loss of the best constant prediction. `binary` cross-entropy counts 1 - t as well."""
        outputs, weights = self.outputs[0], self.weights[0]
        if self.class_shares is not None:
            classes = np.arange(len(self.class_shares))
            outputs, weights = self.targets.encode(classes, classes), self.class_shares
        mean = np.average(outputs, axis=0, weights=weights)
        variance = np.average((outputs - mean) ** 2, axis=0, weights=weights)
        return constant_loss(mean, variance, self.targets.output_weight(normalization), loss, binary)


def constant_loss(
    mean: np.ndarray, variance: np.ndarray, by_output: np.ndarray | None, loss: str, binary: bool
) -> float:
    if loss == "mse":
        return float(np.mean(variance if by_output is None else variance * by_output))
    shares = np.append(mean, 1 - mean) if binary else mean
    return float(-(shares * np.log(np.maximum(shares, 1e-300))).sum() / len(mean))


def prepare(
    examples: Examples,
    split: Split,
    scaling: str,
    loss: str,
    class_weight: Any = None,
    known: tuple[Encoding, Targets] | None = None,
    output_transfer: str | None = None,
) -> Prepared:
    """`known` encodings, of a model that trains further, are kept as they are."""
    table, answers, weights = examples.table, examples.answers, examples.weights
    if known:
        encoding, targets = known
        answers = targets.align(answers)
    else:
        encoding = learn_encoding(table, scaling, split.train, weights)
        targets = Targets.learn(answers, split.train, weights, scaling, loss, output_transfer)
    outputs = tuple(targets.encode(answers.values, rows) for rows in split)
    if answers.classes is None:
        check_probabilities(outputs[0], loss)

    if not known and crowded_places(encoding, len(split.train)):
        view, training = with_level_means(encoding, table, split.train, outputs[0][:, telling(targets)])
    else:
        view = encoding.view(table)
        training = view.take(split.train)

    shares = None
    if targets.classes is not None:
        by_row = None if weights is None else weights[split.train]
        shares = np.bincount(answers.values.take(split.train), by_row, len(targets.classes)).astype(float)
        by_class, shares = weigh_classes(targets, shares, class_weight, further=bool(known))
        if by_class is not None:
            weights = by_class[answers.values] * (1.0 if weights is None else weights)
    inputs = tuple(map(quickened, (training, view.take(split.validation), view.take(split.test))))
    by_part = tuple(None if weights is None else _mean_one(weights[rows]) for rows in split)
    return Prepared(view.encoding, targets, split, inputs, outputs, by_part, shares)


def check_probabilities(outputs: np.ndarray, loss: str) -> None:
    if loss == "crossentropy" and np.abs(outputs - 0.5).max() > 0.5:
        raise InputError("crossentropy needs targets between 0 and 1.")


def weigh_classes(
    targets: Targets, sizes: np.ndarray, class_weight: Any, further: bool
) -> tuple[np.ndarray | None, np.ndarray]:
    """Each class's weight, if asked for, and weighted size. One class will do to train `further`."""
    assert targets.classes is not None
    by_class = None if class_weight is None else _class_weights(class_weight, targets.classes, sizes)
    shares = sizes if by_class is None else sizes * by_class
    if np.count_nonzero(shares) < 2 and not further:
        only = f", {targets.classes[shares.argmax()]!r}" if shares.any() else ""
        raise InputError(f"The training rows of {targets.names[0]!r} hold at most one class{only}.")
    return by_class, shares


def _mean_one(weights: np.ndarray) -> np.ndarray:
    return weights / weights.mean() if weights.any() else weights


def _class_weights(given: Any, classes: tuple[Any, ...], sizes: np.ndarray) -> np.ndarray:
    if not isinstance(given, Mapping):
        check_choice("class_weight", given, ("balanced", None))
        return sizes.max() / np.where(sizes, sizes, sizes.max())
    # A fold of a cross-validation may lack a class. That cannot be a misspelling if all others are named.
    if not given.keys() >= set(classes):
        for label in given:
            check_choice("class in class_weight", label, classes)
    weights = [given.get(label, 1.0) for label in classes]
    if not all(isinstance(weight, int | float | np.number) and 0 <= weight < np.inf for weight in weights):
        raise InputError(f"class_weight must hold finite numbers, none negative, not {dict(given)}.")
    return np.array(weights, dtype=float)
