"""Each plot as one call on a fitted model: `model.plot(kind, X, y)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tansig.data.splitting import Split
from tansig.data.table import Table
from tansig.errors import InputError, check_choice
from tansig.models.assessment import Outputs
from tansig.models.importance import permutation_importance
from tansig.models.targets import read_amounts, read_labels
from tansig.plots import amounts, classes, training
from tansig.plots.diagram import network_diagram
from tansig.plots.importance import importance

if TYPE_CHECKING:
    from tansig.models.base import Model

_OF_RECORD = ("performance", "gradient", "training-state")
_OF_SPLITS: dict[str, Callable[..., Figure]] = {
    "regression": amounts.regression,
    "error-histogram": amounts.error_histogram,
}
_OF_CLASSES: dict[str, Callable[..., Figure]] = {
    plot.__name__: plot
    for plot in (classes.confusion, classes.roc, classes.calibration, classes.gains, classes.lift)
}
KINDS = (*_OF_RECORD, "network", *_OF_SPLITS, "fit", *_OF_CLASSES, "importance")
_LOSSES = {"mse": "Mean squared error", "crossentropy": "Cross-entropy"}


def plot_model(model: Model, kind: str, X: Any = None, y: Any = None, **options: Any) -> Figure:
    """Draw one of `KINDS`; `options` go to its function.

    Given the table that the model was fitted on, a plot shows the train, validation and test rows apart, or
    else only the held-out ones. Any other table is shown whole.
    """
    check_choice("plot", kind, KINDS)
    if kind in _OF_RECORD:
        return _plot_record(model, kind, options)
    if kind == "network":
        outputs = np.take(_output_names(model)[-len(model.targets_.scales) :], model.targets_.live).tolist()
        labels = {"inputs": model.encoding_.input_names, "outputs": outputs}
        return network_diagram(model.network_, model.weights_, **labels | options)
    if X is None or y is None:
        raise InputError(f"The {kind} plot needs data: model.plot({kind!r}, X, y).")

    scored, labelled = _score(model, X, y)
    split = model.split_ if model.was_fitted_on(y) else None
    parts = (
        {name: rows for name, rows in split._asdict().items() if len(rows)} if split else {"all": labelled}
    )
    if kind in _OF_SPLITS:
        return _OF_SPLITS[kind]({name: scored.take(rows) for name, rows in parts.items()}, **options)
    if kind == "fit":
        return _plot_fit(model, X, scored, split, options)

    name, rows = list(parts.items())[-1]  # the most held out: test, validation, or train
    options.setdefault("title", f"{name.capitalize()} rows" if split else "")
    if kind in _OF_CLASSES:
        return _OF_CLASSES[kind](scored.take(rows), **options)
    return importance(permutation_importance(model, X, scored, rows), **options)


def _plot_record(model: Model, kind: str, options: dict[str, Any]) -> Figure:
    if model.record_ is None:
        raise InputError(f"This model was not trained by tansig, so it has no record for the {kind} plot.")
    settings = model.settings_
    if kind == "performance":
        loss = _LOSSES.get(settings.get("loss") or model.get_params()["loss"], "Error")
        scaled = loss == _LOSSES["mse"] and settings.get("normalization", "none") != "none"
        options.setdefault("loss", loss + ", scaled" * scaled)
        return training.performance(model.record_, **options)
    options.setdefault("target", settings.get("min_grad"))
    if kind == "gradient":
        return training.gradient(model.record_, **options)
    options.setdefault("max_fail", settings.get("max_fail"))
    return training.training_state(model.record_, **options)


def _plot_fit(model: Model, X: Any, scored: Outputs, split: Split | None, options: dict[str, Any]) -> Figure:
    used = model.encoding_.used
    if len(used) > 1:
        raise InputError(f"The fit plot is for a model with one input, and this one has {len(used)}.")
    table = Table(X)
    x = pd.Series(table.column(model.encoding_.positions(table)[0]), name=used[0].name)
    return amounts.fit(x, scored, split, **options)


def _score(model: Model, X: Any, y: Any) -> tuple[Outputs, np.ndarray]:
    """Outputs for every row, and the positions of the rows that have a target."""
    classifying = model.targets_.classes is not None
    given = model.targets_.align((read_labels if classifying else read_amounts)(y))
    names = _output_names(model)
    targets = np.eye(len(names))[given.values] if classifying else given.values
    task = "classification" if classifying else "regression"
    scored = Outputs(targets, model.estimates(model.outputs(X)), names, task)
    return scored, np.arange(len(scored)) if given.missing is None else np.flatnonzero(~given.missing)


def _output_names(model: Model) -> list[str]:
    return [str(name) for name in model.targets_.classes or model.targets_.names]
