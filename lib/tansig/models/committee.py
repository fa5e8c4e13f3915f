"""A committee: members that each leave out other rows, merged into one network.

A member holds a network for each recipe. The rows left out say how much each recipe counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from threading import Event
from typing import NamedTuple

import numpy as np

from tansig.models.intervals import MOST_RESIDUALS
from tansig.models.parameters import Settings
from tansig.models.prepared import Prepared, Sample
from tansig.models.recipes import Recipe
from tansig.models.runs import Run, objectives_of, run, worth_trying
from tansig.network import Network
from tansig.network.joining import join, with_all_inputs, with_tansig_layer
from tansig.record import Record
from tansig.threads import side_by_side
from tansig.training import Callback, Row

_FEWEST_FOLDS = 6
_MOST_CELLS = 100_000_000  # of the training rows that are drawn from a table
_MOST_WRITTEN_CELLS = 2_000_000  # A smaller table is encoded once, and a larger one by each member.
_MOST_WATCHED = 10_000  # validation or test rows
_ROWS_FOR_ALL = 240_000  # On a longer table, each member trains on a part of the rows.
_SCOUTS = 2  # members that try a recipe before the rest do
_LEAST_SHARE = 0.1
_CLEAR_LEAD = 0.8  # the share from which a recipe that was on trial goes on with all rows


class Trained(NamedTuple):
    """What a fit comes to."""

    network: Network
    record: Record  # of the run that counts most, with the weights of the whole network
    recipe: Recipe  # of that run
    caveats: list[str]
    interrupted: bool
    judged: tuple[Sample, np.ndarray] | None  # some rows, and the outputs of networks that never saw them

    @property
    def unexplained(self) -> float:
        """The share of the variance of the judged amounts that their outputs miss."""
        assert self.judged is not None
        rows, outputs = self.judged
        return float(np.mean((outputs - rows.outputs) ** 2) / (rows.outputs.var(axis=0).mean() or 1.0))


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
        if members > 1 and len(rows.outputs) * prepared.encoding.n_dense_inputs < _MOST_WRITTEN_CELLS:
            rows = rows._replace(inputs=rows.inputs.written())
        validation, test = (
            prepared.sample(part, _MOST_WATCHED, seed) if prepared.sizes[part] else None for part in (1, 2)
        )
        fold, count = None, max(members, _FEWEST_FOLDS)
        if validation is None:
            turns = np.arange(len(rows.outputs)) if rows.groups is None else _by_first_row(rows.groups)
            if rows.groups is None and prepared.targets.classes is not None:
                turns[np.argsort(rows.outputs.argmax(axis=1), kind="stable")] = turns.copy()
            if turns.max() + 1 >= (2 * _FEWEST_FOLDS if rows.groups is None else 3):
                fold = (turns % min(count, turns.max() + 1)).astype(np.int16)
        return cls(rows, validation, test, members, fold)

    @property
    def validated(self) -> bool:
        return self.validation is not None or self.fold is not None

    def left_out(self, member: int) -> Sample | None:
        if self.fold is None:
            return self.validation
        return _take(self.rows, np.flatnonzero(self._holds(member))[:_MOST_WATCHED])

    def training(self, member: int, most: float) -> Sample:
        """At most `most` rows, less those among them that the member leaves out."""
        total = len(self.rows.outputs)
        # Members that run at the same time each hold a copy of their rows, so each row goes to one or two.
        count = int(min(total, most, max(_ROWS_FOR_ALL, 1.5 * total / self.members)))
        rows = np.arange(count)
        if count < total:
            rows = (rows + member * total // self.members) % total
        return _take(self.rows, rows if self.fold is None else rows[~self._holds(member)[rows]])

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


class Committee:
    """Trains the members by each recipe in turn, on all threads. The callback follows the first member."""

    def __init__(
        self, folds: Folds, prepared: Prepared, settings: Settings, callback: Callback | None
    ) -> None:
        self.folds, self.prepared, self.settings, self.callback = folds, prepared, settings, callback
        self.members = range(folds.members)
        self.left_out = [folds.left_out(member) for member in self.members]
        self.halt = Event()

    def train(self, recipes: Sequence[Recipe], start: np.ndarray | None) -> Trained:
        runs = self._try(recipes, start)
        shares = self._shares(recipes, runs)
        leading = max(shares, key=shares.__getitem__)
        if "hidden" in self.settings:  # Each member must have the caller's shape.
            shares = {leading: 1.0}
        tried = self._blends(recipes, runs, shares)
        record = runs[leading][0].record
        caveats = [text for number in shares for done in runs[number] for text in done.caveats]

        for number in shares:
            if shares[number] > _CLEAR_LEAD and self._goes_on(recipes[number]) and not self.halt.is_set():
                further = side_by_side(
                    partial(self._go_on, recipes[number], runs[number]), self.members, self.halt
                )
                runs[number] = runs[number] if self.halt.is_set() else further
        network, weights = join(self._blends(recipes, runs, shares), [1 / len(tried)] * len(tried))
        record = replace(record, weights=weights, final_weights=weights)
        judged = self._judged(tried) if self.prepared.targets.classes is None else None
        return Trained(
            network, record, recipes[leading], [*dict.fromkeys(caveats)], self.halt.is_set(), judged
        )

    def _try(self, recipes: Sequence[Recipe], start: np.ndarray | None) -> dict[int, list[Run]]:
        """The members' runs, by the number of each recipe that is worth its time."""
        begun = side_by_side(partial(self._run, recipes[0], start), self.members, self.halt)
        if not begun:
            raise KeyboardInterrupt
        # A later member that Ctrl-C cut short may have learnt nothing yet.
        runs = {0: [begun[0], *takewhile(lambda done: not done.interrupted, begun[1:])]}
        for number, recipe in enumerate(recipes[1:], start=1):
            if self.halt.is_set() or not self.folds.validated:
                break
            if not worth_trying(recipe, min(map(self._error, runs.values())), self.prepared, self.settings):
                continue
            task = partial(self._run, recipe, None)
            tried = side_by_side(task, self.members[:_SCOUTS], self.halt)
            if not self.halt.is_set() and number in self._shares(recipes, runs | {number: tried}):
                tried += side_by_side(task, self.members[_SCOUTS:], self.halt)
                if not self.halt.is_set():
                    runs[number] = tried
        return runs

    def _goes_on(self, recipe: Recipe) -> bool:
        return recipe.trial_limits is not None and self.folds.fold is not None

    def _run(self, recipe: Recipe, start: np.ndarray | None, member: int) -> Run:
        if self._goes_on(recipe):
            recipe = replace(recipe, limits=recipe.trial_limits or {})
        rows = self.folds.training(member, recipe.most_rows)
        return self._train(
            recipe, [rows, self.left_out[member], None if member else self.folds.test], member, start
        )

    def _go_on(self, recipe: Recipe, runs: list[Run], member: int) -> Run:
        rows = replace(self.folds, fold=None).training(member, recipe.most_rows)
        return self._train(recipe.going_on(), [rows, None, None], member, runs[member].record.weights)

    def _train(self, recipe: Recipe, rows: list[Sample | None], member: int, start: np.ndarray | None) -> Run:
        def watch(row: Row) -> None:
            if self.halt.is_set():
                raise KeyboardInterrupt
            if self.callback is not None and member == 0:
                self.callback(row)

        objectives = objectives_of(recipe, rows, self.prepared.targets, self.settings)
        rng = np.random.default_rng([self.settings["seed"], member])
        done = run(recipe, objectives, self.settings, rng, watch, start)
        if done.interrupted:
            self.halt.set()
        return done

    def _counts(self, members: int) -> list[int]:
        """How many rows each of the first members leaves out."""
        return [len(rows.outputs) if rows else 0 for rows in self.left_out[:members]]

    def _error(self, runs: Sequence[Run]) -> float:
        """Over the rows that these members left out."""
        errors = [done.record.columns["vperf"][done.record.best_epoch] for done in runs]
        return max(float(np.average(errors, weights=self._counts(len(runs)))), 1e-300)

    def _shares(self, recipes: Sequence[Recipe], runs: dict[int, list[Run]]) -> dict[int, float]:
        """A lower error counts for more, and the more so the more rows have measured it."""
        if len(runs) == 1:
            return dict.fromkeys(runs, 1.0)
        members = min(map(len, runs.values()))
        errors = np.array([self._error(done[:members]) for done in runs.values()])
        power = np.sqrt(sum(self._counts(members))) / 2
        weights = np.array([recipes[number].odds for number in runs]) * (errors.min() / errors) ** power
        weights[weights < _LEAST_SHARE * weights.sum()] = 0
        return {
            number: weight / weights.sum() for number, weight in zip(runs, weights, strict=True) if weight
        }

    def _blends(
        self, recipes: Sequence[Recipe], runs: dict[int, list[Run]], shares: dict[int, float]
    ) -> list[tuple[Network, np.ndarray]]:
        """Each member as one network."""
        by_recipe, inputs = [], np.arange(self.prepared.encoding.n_inputs)
        for number in shares:
            recipe = recipes[number]
            used = np.isin(inputs, inputs if recipe.inputs is None else recipe.inputs)
            parts = [
                with_all_inputs(recipe.network, done.record.weights, used, recipe.basis)
                for done in runs[number]
            ]
            if len(recipe.network.sizes) < len(recipes[0].network.sizes):
                parts = [with_tansig_layer(*part) for part in parts]
            by_recipe.append(parts)
        return [join(parts, list(shares.values())) for parts in zip(*by_recipe, strict=True)]

    def _judged(self, members: list[tuple[Network, np.ndarray]]) -> tuple[Sample, np.ndarray] | None:
        """Rows that were left out, each with the outputs of the member that left it out."""
        fold = self.folds.fold
        if fold is None:
            return None
        judges = members[: fold.max() + 1]
        rows = np.flatnonzero(fold < len(judges))[:MOST_RESIDUALS]
        judged = _take(self.folds.rows, rows)
        outputs = np.empty(judged.outputs.shape)
        for member, (network, weights) in enumerate(judges):
            own = np.flatnonzero(fold[rows] == member)
            outputs[own] = network.predict(weights, judged.inputs.take(own))
        return judged, outputs
