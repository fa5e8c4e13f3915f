"""A committee: members that each leave out other rows, merged into one network.

A member holds a network for each recipe. The rows left out say how much each recipe counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import NamedTuple

import numpy as np

from tansig.models.parameters import Settings
from tansig.models.prepared import Prepared, Sample
from tansig.models.recipes import Recipe
from tansig.models.runs import Run, objectives_of, run
from tansig.network import Network
from tansig.network.joining import join, with_all_inputs
from tansig.record import Record
from tansig.threads import side_by_side
from tansig.training import Callback, Row

FEWEST_FOLDS = 6
_MOST_CELLS = 100_000_000  # of the training rows that are drawn from a table
_MOST_WATCHED = 10_000  # validation or test rows
_MOST_RESIDUALS = 2000
_ROWS_FOR_ALL = 200_000  # On a longer table, each member trains on a part of the rows.
_SCOUTS = 2  # members that try a recipe before the rest do
_LEAST_SHARE = 0.1


class Trained(NamedTuple):
    """What a fit comes to."""

    network: Network
    record: Record  # of the run that counts most, with the weights of the whole network
    recipe: Recipe  # of that run
    caveats: list[str]
    interrupted: bool
    judged: tuple[Sample, np.ndarray] | None  # some rows, and the outputs of networks that never saw them


@dataclass(frozen=True)
class Folds:
    """Which rows each member trains on, and which it leaves out."""

    rows: Sample
    validation: Sample | None  # the caller's own, which then serves every member
    test: Sample | None
    members: int
    fold: np.ndarray | None  # of each row, unless there are validation rows or too few rows

    @classmethod
    def of(cls, prepared: Prepared, members: int, seed: int) -> "Folds":
        most = _MOST_CELLS // (prepared.encoding.n_dense_inputs + 10)
        rows = prepared.sample(0, most, seed)
        validation, test = (
            prepared.sample(part, _MOST_WATCHED, seed) if prepared.sizes[part] else None for part in (1, 2)
        )
        fold, count = None, max(members, FEWEST_FOLDS)
        if validation is None:
            turns = np.arange(len(rows.outputs)) if rows.groups is None else _by_first_row(rows.groups)
            if rows.groups is None and prepared.targets.classes is not None:
                turns[np.argsort(rows.outputs.argmax(axis=1), kind="stable")] = turns.copy()
            if turns.max() + 1 >= (2 * FEWEST_FOLDS if rows.groups is None else 3):
                fold = (turns % min(count, turns.max() + 1)).astype(np.int16)
        return cls(rows, validation, test, members, fold)

    @property
    def validated(self) -> bool:
        return self.validation is not None or self.fold is not None

    def left_out(self, member: int, most: int = _MOST_WATCHED) -> Sample | None:
        if self.fold is None:
            return self.validation and _take(
                self.validation, np.arange(min(most, len(self.validation.outputs)))
            )
        return _take(self.rows, np.flatnonzero(self._holds(member))[:most])

    def training(self, member: int, most: float) -> Sample:
        rows = (
            np.arange(len(self.rows.outputs)) if self.fold is None else np.flatnonzero(~self._holds(member))
        )
        # Members that run at the same time each hold a copy of their rows, so together they get two tables.
        count = int(min(most, max(_ROWS_FOR_ALL, 2 * len(rows) // self.members)))
        if count < len(rows):
            rows = rows.take(np.arange(count) + member * len(rows) // self.members, mode="wrap")
        return _take(self.rows, rows)

    def _holds(self, member: int) -> np.ndarray:
        assert self.fold is not None
        return self.fold == member % (self.fold.max() + 1)


def _by_first_row(groups: np.ndarray) -> np.ndarray:
    """The groups numbered in the order in which they first appear."""
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[numbers]


def _take(sample: Sample, rows: np.ndarray) -> Sample:
    weights = None if sample.weights is None else sample.weights[rows]
    return Sample(sample.inputs.take(rows), sample.outputs.take(rows, axis=0), weights, None)


def train_committee(
    recipes: Sequence[Recipe],
    folds: Folds,
    prepared: Prepared,
    settings: Settings,
    callback: Callback | None,
    start: np.ndarray | None = None,
) -> Trained:
    """The callback follows the first member."""
    halt = Event()

    def train_member(number: int, member: int) -> Run:
        def watch(row: Row) -> None:
            if halt.is_set():
                raise KeyboardInterrupt
            if callback is not None and member == 0:
                callback(row)

        recipe, rng = recipes[number], np.random.default_rng([settings["seed"], number, member])
        samples = [
            folds.training(member, recipe.most_rows),
            folds.left_out(member),
            None if member else folds.test,
        ]
        done = run(
            recipe, objectives_of(recipe, samples, prepared.targets, settings), settings, rng, watch, start
        )
        if done.interrupted:
            halt.set()
        return done

    rows, members = len(folds.rows.outputs), range(folds.members)
    watched = [len(held.outputs) if (held := folds.left_out(member)) else 0 for member in members]
    binary = recipes[0].network.transfer[-1] == "logsig"
    constant = prepared.baseline(settings["loss"], settings["normalization"], binary)
    runs = {0: side_by_side(partial(train_member, 0), members, halt)}
    if not runs[0]:
        raise KeyboardInterrupt
    for number in range(1, len(recipes)):
        least = min(_error(done, watched) for done in runs.values())
        if halt.is_set() or rows * least >= recipes[number].most_noisy_rows * constant:
            continue
        tried = side_by_side(partial(train_member, number), members[:_SCOUTS], halt)
        if not halt.is_set() and number in _shares(recipes, runs | {number: tried}, watched):
            tried += side_by_side(partial(train_member, number), members[_SCOUTS:], halt)
            if not halt.is_set():
                runs[number] = tried

    shares = _shares(recipes, runs, watched)
    used = {number: _inputs_used(recipes[number], folds.rows) for number in shares}
    blends = [
        join(
            [with_all_inputs(recipes[n].network, runs[n][member].record.weights, used[n]) for n in shares],
            list(shares.values()),
        )
        for member in range(len(runs[0]))
    ]
    network, weights = join(blends, [1 / len(blends)] * len(blends))
    leading = max(shares, key=shares.__getitem__)
    record = replace(runs[leading][0].record, weights=weights, final_weights=weights)
    caveats = list(dict.fromkeys(caveat for n in shares for done in runs[n] for caveat in done.caveats))
    judged = _judged(folds, blends, (network, weights)) if prepared.targets.classes is None else None
    return Trained(network, record, recipes[leading], caveats, halt.is_set(), judged)


def _error(runs: Sequence[Run], watched: Sequence[int]) -> float:
    """Over the rows that these members left out."""
    errors = [done.record.columns["vperf"][done.record.best_epoch] for done in runs]
    return float(np.average(errors, weights=watched[: len(errors)]))


def _shares(
    recipes: Sequence[Recipe], runs: dict[int, list[Run]], watched: Sequence[int]
) -> dict[int, float]:
    """A lower error counts for more, and the more so the more rows have measured it."""
    if len(runs) == 1:
        return dict.fromkeys(runs, 1.0)
    members = min(map(len, runs.values()))
    errors = np.array([_error(done[:members], watched) for done in runs.values()]) + 1e-300
    sharpness = 0.5 * np.sqrt(sum(watched[:members]))
    weights = np.array([recipes[number].odds for number in runs]) * (errors.min() / errors) ** sharpness
    weights[weights < _LEAST_SHARE * weights.sum()] = 0
    return {number: weight / weights.sum() for number, weight in zip(runs, weights, strict=True) if weight}


def _inputs_used(recipe: Recipe, rows: Sample) -> np.ndarray:
    return rows.inputs.without(ranks=not recipe.ranks, sparse=not recipe.sparse)[1]


def _judged(
    folds: Folds, members: list[tuple[Network, np.ndarray]], whole: tuple[Network, np.ndarray]
) -> tuple[Sample, np.ndarray] | None:
    if folds.fold is None:
        held = folds.left_out(0, _MOST_RESIDUALS)
        return held and (held, whole[0].predict(whole[1], held.inputs))
    judges = members[: folds.fold.max() + 1]
    rows = np.flatnonzero(folds.fold < len(judges))[:_MOST_RESIDUALS]
    held = _take(folds.rows, rows)
    outputs = np.empty(held.outputs.shape)
    for member, (network, weights) in enumerate(judges):
        own = np.flatnonzero(folds.fold[rows] == member)
        outputs[own] = network.predict(weights, held.inputs.take(own))
    return held, outputs
