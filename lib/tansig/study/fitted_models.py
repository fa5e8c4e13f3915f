"""For a user's table: the default fit and each of the study's algorithms, as calls of an estimator."""

import warnings
from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

from tansig.algorithms import ALGORITHMS
from tansig.data.extremes import check_extremes
from tansig.errors import InputError
from tansig.io.conventions import attach
from tansig.models.estimators import FitNet, PatternNet
from tansig.models.fitting import DivergenceError
from tansig.models.from_table import TEST_FRACTION
from tansig.study.candidates import Candidate
from tansig.study.experiment import Conditions
from tansig.study.own_table import OwnTable

Settings = dict[str, object]  # an estimator's parameters


def settings_to_try(
    data: OwnTable, algorithms: Mapping[str, Candidate], conditions: Conditions
) -> dict[str, Settings]:
    """The default fit comes first. Only what differs from the estimators' defaults is named."""
    shared: Settings = {"loss": data.loss} if data.loss else {}
    shared |= {"keep_extremes": True} if _has_extremes(data) else {}
    shared |= {"test_fraction": TEST_FRACTION, "random_state": 0}
    tried = {"default": shared}
    for name, candidate in algorithms.items():
        algorithm = candidate.algorithm
        own: Settings = {
            "hidden": conditions.hidden[0] if len(conditions.hidden) == 1 else conditions.hidden,
            "algorithm": algorithm.name if algorithm in ALGORITHMS.values() else algorithm.rule,
        }
        own |= {"options": dict(candidate.options)} if candidate.options else {}
        own |= {"epochs": conditions.epochs} if conditions.epochs != Conditions.epochs else {}
        tried[name] = own | shared
    return tried


def fit_all(data: OwnTable, tried: Mapping[str, Settings]) -> dict[str, FitNet | PatternNet]:
    """The models that did not diverge. They can be saved, and score files as `tansig train`'s do."""
    models = {}
    for name, settings in tried.items():
        with warnings.catch_warnings(action="ignore"), suppress(DivergenceError):
            model = _estimator(data)().set_params(**settings)
            models[name] = model.fit(data.inputs, data.target, **_row_arguments(data))
            model.n_unlabelled_ = data.unlabelled
            if data.metadata:
                attach(model, data.metadata)
    return models


def as_call(data: OwnTable, settings: Settings) -> str:
    """The Python that fits this model, given the inputs X, the target y and the whole table."""
    given = [f"{name}={getattr(value, '__name__', None) or repr(value)}" for name, value in settings.items()]
    rows = [f"{name}=table[{column.name!r}]" for name, column in _row_arguments(data).items()]
    return f"{_estimator(data).__name__}({', '.join(given)}).fit({', '.join(['X', 'y', *rows])})"


def _estimator(data: OwnTable) -> type[FitNet | PatternNet]:
    return PatternNet if data.task == "classification" else FitNet


def _row_arguments(data: OwnTable) -> dict[str, pd.Series]:
    given = {"sample_weight": data.weights, "groups": data.groups, "exposure": data.exposure}
    return {name: column for name, column in given.items() if column is not None}


def _has_extremes(data: OwnTable) -> bool:
    """Then the table's owner has already said that they are real."""
    try:
        for name, values in pd.DataFrame(data.target).items() if data.task == "regression" else ():
            check_extremes(str(name), values.to_numpy(float))
    except InputError:
        return True
    return False
