"""The arguments of `fit`, as an `Examples` for each partition. It stands in for a single `Examples`."""

from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tansig.cluster import splitting
from tansig.cluster.preparation import SpreadPrepared, part_sizes, prepare
from tansig.cluster.shards import Shards
from tansig.data.splitting import Split, group_identities, split_keys, split_rows
from tansig.errors import InputError, check_choice
from tansig.models.preparation import Examples
from tansig.models.targets import Targets, TargetValues, read_labels


class _Census(NamedTuple):
    n_rows: int
    n_usable: int
    n_unlabelled: int
    answers: TargetValues  # with no rows
    class_sizes: dict[Any, int]


class SpreadExamples:
    digest = None  # The targets are never in one place, so they cannot be recognised later.

    def __init__(self, partitions: Shards) -> None:
        each = partitions.gather(_census)
        self.n_rows, self.n_usable, self.n_unlabelled = (sum(one[k] for one in each) for k in range(3))
        if self.n_usable < 2:
            raise InputError(f"There are too few rows with a target: {self.n_usable} sample(s).")
        filled = [k for k, one in enumerate(each) if one.n_usable]
        self.partitions, self._counts = partitions.take(filled), [each[k] for k in filled]
        self.first_rows = np.cumsum([0, *(one.n_rows for one in each)])[filled].tolist()
        self.answers = self._counts[0].answers
        self._strata = np.array([self.n_usable])
        if self.answers.classes is not None:
            found = [one.answers.classes for one in each if len(one.answers.classes)]
            self.answers = self.answers._replace(classes=read_labels(np.concatenate(found)).classes)
            sizes = sum((Counter(one.class_sizes) for one in each), Counter())
            self._strata = np.array([sizes[label] for label in self.classes.tolist()])

    @property
    def classes(self) -> Any:
        return self.answers.classes

    def split(self, how: Any, validation: float, test: float, seed: int) -> Shards:
        """A `Split` for each partition, of its own rows."""
        if not isinstance(how, str):
            raise InputError("On a Dask data frame, split must be 'random' or 'time', not lists of rows.")
        check_choice("split", how, ("random", "time"))
        split_rows(0, validation, test)  # checks the fractions
        firsts = np.cumsum([0, *(one.n_usable for one in self._counts[:-1])]).tolist()
        keys = self.partitions.map(partial(_keys, how, seed, self.classes), firsts, self._counts)
        grouped = self.partitions.take([0]).total(_has_groups)
        if how == "time":
            if grouped:
                raise InputError("On a Dask data frame, groups cannot be combined with split='time'.")
            ends = splitting.ends_by_position(self.n_usable, validation, test)
        elif grouped:
            ends = splitting.ends_by_group(keys, self.n_usable, validation, test)
        else:
            ends = splitting.ends_by_row(keys, self._strata, validation, test)
        split = self.partitions.map(partial(_split, ends), keys)
        if grouped and not all(split.total(part_sizes)[[True, validation > 0, test > 0]]):
            raise InputError("The groups are too few or too uneven to give each part of the split one.")
        return split

    def prepare(self, split: Shards, *choices: Any) -> SpreadPrepared:
        return prepare(self.partitions, self.first_rows, self.answers, split, *choices)


def _census(examples: Examples) -> _Census:
    answers, sizes = examples.answers, {}
    if answers.classes is not None:
        counts = np.bincount(_usable(examples, answers.values), minlength=len(answers.classes))
        sizes = dict(zip(answers.classes.tolist(), counts.tolist(), strict=True))
    empty = answers._replace(values=answers.values[:0].copy(), missing=None)
    return _Census(examples.table.shape[0], examples.n_usable, examples.n_unlabelled, empty, sizes)


def _usable(examples: Examples, values: Any) -> Any:
    return values if examples.usable is None else values[examples.usable]


def _has_groups(examples: Examples) -> bool:
    return examples.groups is not None


def _keys(how: str, seed: int, classes: Any, examples: Examples, first: int, counted: _Census) -> np.ndarray:
    if examples.n_usable != counted.n_usable:  # It was lost with a worker, and read again.
        raise InputError("The table changed while it was being used for training.")
    if how == "time":
        return np.arange(first, first + examples.n_usable, dtype=np.uint64)
    if examples.groups is not None:
        return split_keys(group_identities(_usable(examples, examples.groups), first), seed)
    codes = None
    if classes is not None:
        codes = _usable(examples, Targets((), (), (), tuple(classes.tolist())).align(examples.answers).values)
    return split_keys(np.arange(first, first + examples.n_usable), seed, codes)


def _split(ends: np.ndarray, examples: Examples, keys: np.ndarray) -> Split:
    rows = _usable(examples, np.arange(examples.table.shape[0], dtype=np.int32))
    parts = splitting.parts_of(ends, keys)
    return Split(*(rows[parts == part] for part in range(3)))
