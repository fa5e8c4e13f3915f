"""Scoring fitted networks and the tuned baselines on the same held-out rows."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from tansig.data.encoding import Encoding
from tansig.data.splitting import Split
from tansig.data.table import Table
from tansig.data.task import Problem
from tansig.errors import InputError
from tansig.models.base import Model
from tansig.models.fitting import DivergenceError
from tansig.models.preparation import Examples
from tansig.models.targets import read_amounts, read_labels
from tansig.models.tuned_baselines import Rows, tuned_baselines
from tansig.models.verdict import Comparison
from tansig.network.losses import POWERS

FOLDS = 5
ENOUGH_TEST_ROWS = 600
_ENOUGH_IN_FOLDS = 1000  # Further folds are left out once this many rows have been scored.
_MOST_CELLS = 20_000_000  # that the baselines learn from
_ROWS_FOR_THREADS = 5000
_MEASURES = {None: "log loss", 0.0: "squared error", 1.0: "Poisson deviance", 2.0: "gamma deviance"}


def judge(models: Mapping[str, Model], problem: Problem, split: Split | None = None) -> Comparison:
    """Compare models that were fitted on this problem with a constant, a linear model and boosting.

    If the models share enough test rows, they are scored on those. Otherwise their settings are
    cross-validated, and one that diverges there is left out.
    Give `split` if the problem is only a sample of the rows that they were fitted on.
    """
    first = next(iter(models.values()))
    rows, order = _rows(first, problem)
    splits = [split] if split else [model.split_ for model in models.values()]
    in_test = np.isin(order, splits[0].test)
    tested = in_test.sum() >= ENOUGH_TEST_ROWS and all(np.array_equal(s.test, splits[0].test) for s in splits)
    losses, scored, fewest = [], [], len(order)
    for held in [in_test] if tested else _folds(rows):
        fitted = models if tested else _refitted(models, problem, np.sort(order[~held]))
        inputs = problem.inputs.iloc[order[held]]
        predicted = {name: _predicted(model, inputs, first) for name, model in fitted.items()}
        baselines, used = _baselines(first, problem.inputs.iloc[order], rows, held)
        # No model can be judged on a class that it has never seen.
        known = rows.take(held).targets @ rows.targets[~held].any(axis=0) > 0 if rows.power is None else ...
        losses.append(
            {name: rows.take(held).losses(one)[known] for name, one in (predicted | baselines).items()}
        )
        scored.append(np.flatnonzero(held)[known])
        fewest = min(fewest, used if split or used < (~held).sum() else fewest)
    if not losses or len(np.unique(rows.groups[judged := np.concatenate(scored)])) < FOLDS:
        raise InputError("There are too few rows or groups to judge a model on.")
    sound = [name for name in losses[0] if all(name in fold for fold in losses)]
    if not models.keys() & sound:
        raise InputError("The model cannot be judged, since its training diverged in cross-validation.")
    return Comparison(
        {name: np.vstack([fold[name] for fold in losses]) for name in sound},
        rows.weights[judged],
        rows.groups[judged],
        _MEASURES.get(rows.power, "Tweedie deviance"),
        folds=0 if tested else FOLDS,
        folds_used=len(losses),
        baseline_rows=fewest if fewest < len(order) else None,
    )


def _rows(model: Model, problem: Problem) -> tuple[Rows, np.ndarray]:
    """The rows that have weight, shuffled and as yet without inputs, and their positions in the problem."""
    weights = np.ones(len(problem.inputs)) if problem.weights is None else problem.weights.to_numpy(float)
    if problem.task == "classification":
        y, power = read_labels(problem.target), None
        targets = np.eye(len(model.classes_))[pd.Index(model.classes_).get_indexer(problem.target)]
    else:
        y, loss = read_amounts(problem.target), model.settings_["loss"]
        targets, power = y.values, POWERS.get(loss, 0.0)
        power = model.settings_.get("power", power) if loss == "tweedie" else power
        if problem.exposure is not None:  # The deviance of a total is that of its rate, with this weight.
            exposure = problem.exposure.to_numpy(float)
            targets, weights = targets / exposure[:, None], weights * exposure ** (2 - power)
    examples = Examples.of(Table(problem.inputs), y, weights, problem.groups).screened(keep_extremes=True)
    shuffle = np.random.default_rng(0).permutation(examples.n_usable)
    order = np.flatnonzero(weights)[shuffle]
    return Rows(
        np.empty((len(order), 0)), targets[order], weights[order], examples.identities[shuffle], power
    ), order


def _folds(rows: Rows) -> Iterator[np.ndarray]:
    """A mask of each fold's rows."""
    fold = rows.folds(FOLDS)
    for number in range(FOLDS if fold.max() == FOLDS - 1 else 0):
        held = fold == number
        if np.count_nonzero(fold < number) < _ENOUGH_IN_FOLDS and np.ptp(rows.targets[~held], axis=0).any():
            yield held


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
    return (
        pd.DataFrame(estimates, columns=model.classes_)
        .reindex(columns=whole.classes_, fill_value=0)
        .to_numpy()
    )


def _baselines(
    model: Model, inputs: pd.DataFrame, rows: Rows, held: np.ndarray
) -> tuple[dict[str, np.ndarray], int]:
    """Their predictions for the held rows, and how many of the other rows they learnt from."""
    inputs = inputs[[column.name for column in model.encoding_.used]]
    training = np.flatnonzero(~held)[: _MOST_CELLS // model.encoding_.narrowed().n_inputs]
    encoding = Encoding.learn(inputs, rows=training)
    matrix = [encoding.narrowed().transform(inputs)]
    matrix += [_level_means(inputs[c.name], rows, training) for c in encoding.used if c.sparse]
    encoded = np.hstack(matrix)
    with threadpool_limits(None if len(training) > _ROWS_FOR_THREADS else 1):
        return tuned_baselines(replace(rows, inputs=encoded).take(training), encoded[held]), len(training)


def _level_means(column: pd.Series, rows: Rows, training: np.ndarray) -> np.ndarray:
    """For a column of many levels: each level's mean target, shrunk, over other folds' training rows."""
    levels = pd.factorize(column, use_na_sentinel=False)[0]
    fold = np.full(len(levels), FOLDS)  # held rows, which get the means of all folds
    fold[training] = rows.take(training).folds(FOLDS)
    known = rows.targets[training]
    sums = np.zeros((FOLDS + 1, levels.max() + 1, known.shape[1] + 1))
    standardised = (known - known.mean(axis=0)) / (known.std(axis=0) + 1e-300)
    np.add.at(sums, (fold[training], levels[training]), np.column_stack([standardised, np.ones(len(known))]))
    others = (sums.sum(axis=0) - sums)[fold, levels]
    return others[:, :-1] / (others[:, -1:] + 2)
