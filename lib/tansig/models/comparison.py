"""Scoring fitted networks and the tuned baselines on the same held-out rows."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.base import clone

from tansig.data.extremes import usual_range
from tansig.data.splitting import Split
from tansig.data.task import Problem
from tansig.errors import InputError
from tansig.models.base import Model
from tansig.models.baseline_table import BaselineTable
from tansig.models.fitting import DivergenceError
from tansig.models.tuned_baselines import Rows
from tansig.models.verdict import Comparison

FOLDS = 5
# In these, the rows of one group count as one.
ENOUGH_TEST_ROWS = 600
_ENOUGH_IN_FOLDS = 1000  # Further folds are left out once this many rows have been scored.
_FEWEST_ROWS = 3
_MOST_WILD = 0.02  # Where a greater share of rows is that far out, they are a part of the table.
_WILD = 3  # times the range of a column's other values, by which a lone value lies beyond them


def judge(models: Mapping[str, Model], problem: Problem, split: Split | None = None) -> Comparison:
    """Compare models that were fitted on this problem with a constant, a linear model and boosting.

    If the models share enough test rows, they are scored on those. Otherwise their settings are
    cross-validated, and one that diverges there is left out. Give `split` if the problem is only a sample of
    the rows that they were fitted on.
    """
    first = next(iter(models.values()))
    table = BaselineTable(problem, first.encoding_, first.targets_)
    wild = _wild_rows(table.inputs) & (table.rows.weights > 0)
    usable = np.flatnonzero(table.rows.weights * ~wild)
    test, *others = [split.test] if split else [model.split_.test for model in models.values()]
    shared = all(np.array_equal(test, other) for other in others)
    tested = shared and _count(table.rows, test) >= ENOUGH_TEST_ROWS
    losses, scored, fewer_rows = [], [], None
    for held in [test[~wild[test]]] if tested else _folds(table.rows, usable):
        training = np.setdiff1d(usable, held)
        if table.rows.power is None:  # No model can be judged on a class that it has never seen.
            held = held[table.rows.targets[held] @ table.rows.targets[training].any(axis=0) > 0]
        if not len(held):
            continue
        fitted = models if tested else _refitted(models, problem, training)
        predicted = {
            name: _predicted(model, problem.inputs.iloc[held], first) for name, model in fitted.items()
        }
        predicted |= table.predict(training, held)
        losses.append({name: table.rows.take(held).losses(outputs) for name, outputs in predicted.items()})
        scored += held.tolist()
        if (split and tested) or len(training) > table.most_rows:
            fewer_rows = min(len(training), table.most_rows)

    rows = table.rows.take(np.array(scored, dtype=int))
    if len(scored) < FOLDS or len(np.unique(rows.groups)) < _FEWEST_ROWS:
        raise InputError("There are too few rows or groups to judge a model on.")
    sound = [name for name in losses[0] if all(name in fold for fold in losses)]
    if not models.keys() & sound:
        raise InputError("The model cannot be judged, since its training diverged in cross-validation.")
    by_model = {name: np.vstack([fold[name] for fold in losses]) for name in sound}
    folds = (0, 0) if tested else (FOLDS, len(losses))
    return Comparison(by_model, rows.weights, rows.groups, rows.measure, *folds, fewer_rows, int(wild.sum()))


def _wild_rows(inputs: pd.DataFrame) -> np.ndarray:
    """A single such row would decide every model's error, or ruin the linear model that learns from it."""
    wild = np.zeros(len(inputs), bool)
    for values in inputs.select_dtypes("number").to_numpy(float, na_value=np.nan).T:
        if usual := usual_range(np.unique(values[np.isfinite(values)]), _WILD):
            wild |= (values < usual[0]) | (values > usual[1])
    return wild if wild.sum() <= _MOST_WILD * len(wild) + 1 else np.zeros_like(wild)


def _folds(rows: Rows, usable: np.ndarray) -> Iterator[np.ndarray]:
    """The positions of each fold's rows. A fold is skipped if the other rows all have one target."""
    fold = rows.take(usable).folds(FOLDS)
    for number in range(fold.max() + 1 if fold.max() + 1 >= _FEWEST_ROWS else 0):
        varies = np.ptp(rows.targets[usable[fold != number]], axis=0).any()
        if varies and _count(rows, usable[fold < number]) < _ENOUGH_IN_FOLDS:
            yield usable[fold == number]


def _count(rows: Rows, positions: np.ndarray) -> int:
    return len(np.unique(rows.groups[positions]))


def _refitted(models: Mapping[str, Model], problem: Problem, rows: np.ndarray) -> dict[str, Model]:
    given = {"sample_weight": problem.weights, "groups": problem.groups, "exposure": problem.exposure}
    more = {name: values.iloc[rows] for name, values in given.items() if values is not None}
    quiet = {"test_fraction": 0.0, "verbose": False, "keep_extremes": True}
    fitted = {}
    for name, model in models.items():
        again = clone(model).set_params(**quiet, loss=model.settings_["loss"])
        # The first fit has given any warnings.
        with warnings.catch_warnings(action="ignore"), suppress(DivergenceError):
            fitted[name] = again.fit(problem.inputs.iloc[rows], problem.target.iloc[rows], **more)
    return fitted


def _predicted(model: Model, inputs: pd.DataFrame, whole: Model) -> np.ndarray:
    """Amounts for one unit of exposure, or probabilities of all the classes that the `whole` model has."""
    with warnings.catch_warnings(action="ignore"):
        estimates = model.estimates(model.outputs(inputs))
    if not hasattr(whole, "classes_"):
        return estimates
    by_class = pd.DataFrame(estimates, columns=model.classes_)
    return by_class.reindex(columns=whole.classes_, fill_value=0).to_numpy()
