"""Test metrics of a run's model, and of the baselines on the same rows."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tansig.data.catalogue import Dataset
from tansig.models.assessment import Outputs, metrics
from tansig.models.baselines import baselines
from tansig.study.experiment import PapersSetup, Setting

FLOOR = "known floor"


def outputs(data: Dataset, setup: Any, setting: Setting, weights: np.ndarray, rows: np.ndarray) -> Outputs:
    """A network's outputs on these rows, in the targets' own units."""
    predicted = setup.network(setting).predict(weights, setup.inputs.take(rows))
    return _paired(data, setup, predicted * setup.scale + setup.offset, rows)


def target_names(data: Dataset) -> list[str]:
    return [str(name) for name in pd.DataFrame(data.target)]


@lru_cache(maxsize=8)
def output_names(data: Dataset) -> list[str]:
    return (
        [str(name) for name in sorted(data.target.unique())]
        if data.task == "classification"
        else target_names(data)
    )


def test_metrics(scored: Outputs) -> dict[str, float]:
    return {f"test_{name}": value for name, value in metrics(scored).items()}


def baseline_metrics(data: Dataset, setup: Any) -> dict[str, dict[str, float]]:
    """Each baseline's test metrics. On the simulation, the true probabilities give the floor."""
    train, _, test = setup.split
    X, X_test = _training_inputs(setup), setup.inputs.take(test)[:]
    import sklearn.ensemble  # noqa: F401  Loads its threads, so that the limit below finds them.

    with threadpool_limits(1):
        predicted = baselines(X, setup.targets[train], X_test, data.task, setup.seed)
    if data.probabilities is not None:
        predicted[FLOOR] = data.probabilities.to_numpy()[test]
    return {
        name: {"test_perf": _error(setup, values, test), **test_metrics(_paired(data, setup, values, test))}
        for name, values in predicted.items()
    }


def linear_training_error(data: Dataset, setup: Any) -> float:
    """Of the linear model that minimises the networks' own loss. The loss target starts from it."""
    X, targets = _training_inputs(setup), setup.targets[setup.split.train]
    if isinstance(setup, PapersSetup) or setup.loss == "mse":
        X, centre = X - X.mean(axis=0), targets.mean(axis=0)
        fitted = X @ np.linalg.lstsq(X, targets - centre)[0] + centre
    else:
        fitted = baselines(X, targets, X, data.task, names=["logistic"])["logistic"]
    return _error(setup, fitted, setup.split.train)


def _paired(data: Dataset, setup: Any, predicted: np.ndarray, rows: np.ndarray) -> Outputs:
    return Outputs(setup.targets[rows], predicted, output_names(data), data.task)


def _training_inputs(setup: Any) -> np.ndarray:
    rows = (
        setup.inputs.take(setup.split.train) if isinstance(setup, PapersSetup) else setup.prepared.inputs[0]
    )
    return rows[:]


def _error(setup: Any, predicted: np.ndarray, rows: np.ndarray) -> float:
    if isinstance(setup, PapersSetup):
        return float(np.mean((predicted - setup.targets[rows]) ** 2))
    return setup.error(predicted, rows)
