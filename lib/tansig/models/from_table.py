"""Training one network on a file, and judging it on held-out rows."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tansig.data.splitting import Split
from tansig.data.surprises import SurpriseWarning
from tansig.data.task import Problem
from tansig.errors import InputError, Remedy
from tansig.io.conventions import attach
from tansig.io.reading import Reading
from tansig.models.assessment import Outputs, gains, metrics, rare_class, scores
from tansig.models.baselines import BASELINES
from tansig.models.estimators import FitNet, PatternNet
from tansig.models.evaluation import scored_rows
from tansig.models.importance import main_columns, permutation_importance
from tansig.models.verdict import Verdict

TEST_FRACTION = 0.15


@dataclass(frozen=True)
class Trained:
    """`problem` and `split` may cover only a sample of the rows, but the counts are of all."""

    model: FitNet | PatternNet
    problem: Problem
    split: Split
    n_rows: int
    sizes: list[int]

    @classmethod
    def of(
        cls,
        model: FitNet | PatternNet,
        reading: Reading,
        problem: Problem,
        split: Split,
        n_rows: int,
        sizes: list[int],
    ) -> "Trained":
        """Also tells the model how its file was read."""
        attach(model, reading.metadata(problem.read_columns.iloc[split.train], problem.target_names))
        return cls(model, problem, split, n_rows, sizes)

    def outputs(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.model.estimates(self.model.outputs(inputs))

    def summary(self) -> dict[str, Any]:
        """Plain data for JSON: what was used, why training stopped, and how the model does on test rows."""
        model, problem = self.model, self.problem
        return {
            "rows": self.n_rows,
            "rows_without_target": problem.unlabelled,
            "target": problem.target_names,
            "task": problem.task,
            "loss": model.settings_["loss"],
            "exposure": model.targets_.exposure,
            "inputs": [column.name for column in model.encoding_.used],
            "left_out": model.encoding_.left_out,
            "leaks": problem.leaks,
            "split": dict(zip(Split._fields, self.sizes, strict=True)),
            "test_rows_scored": len(self.split.test),
            "algorithm": model.record_.algorithm,
            "members": model.settings_["members"],
            "hidden": list(model.network_.sizes[1:-1]),
            "stop": model.record_.stop.value,
            "epochs": model.record_.epochs,
            "best_epoch": int(model.record_.best_epoch),
            "caveats": list(model.caveats_),
            **self._test_results(),
        }

    def verdict(self) -> Verdict:
        """The model beside a constant, a linear model and boosting. Too few rows raise `InputError`."""
        from tansig.models.comparison import judge

        sample = None if self.model.split_ else self.split
        return judge({"network": self.model}, self.problem, sample).verdict("network")

    def _test_results(self) -> dict[str, Any]:
        """Scores follow the rows' weights, their exposure and the loss."""
        model, problem, (train, _, test) = self.model, self.problem, self.split
        if not len(test):
            empty = ("test", "baseline", "by_target", "importance", "importance_spread")
            return {name: {} for name in empty} | {"main_columns": [], "gains": [], "rare_class": None}
        inputs = problem.inputs.iloc[test][[column.name for column in model.encoding_.used]]
        with warnings.catch_warnings(action="ignore", category=SurpriseWarning):
            scored = scored_rows(model, inputs, problem.target.iloc[test], *self._weights_and_exposure(test))
        # Each column costs a pass over the rows, so a wide table gets fewer of them.
        budget = max(200, 100_000 // inputs.shape[1])
        table = permutation_importance(model, inputs, scored, repeats=2, max_rows=min(budget, 5000))
        importance, largest = table.set_index("column"), table["importance"].max()
        several = problem.task == "regression" and len(scored.names) > 1
        rare = rare_class(scored)
        return {
            "test": _measures(scored),
            "baseline": {"name": BASELINES[problem.task][0], **_measures(self._guessed(scored, train))},
            "by_target": {name: _measures(scored.only(k)) for k, name in enumerate(scored.names) if several},
            "importance": importance["relative"].to_dict(),
            "importance_spread": (importance["spread"] * (1 / largest if largest > 0 else 0)).to_dict(),
            "main_columns": main_columns(table)["column"].tolist(),
            "gains": gains(scored).to_dict("records") if problem.task == "classification" else [],
            "rare_class": rare and {"sentence": rare.sentence, **rare._asdict()},
        }

    def _weights_and_exposure(self, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
        both = self.problem.weights, self.problem.exposure
        weights, exposure = (None if column is None else column.to_numpy(float)[rows] for column in both)
        return weights, exposure

    def _guessed(self, scored: Outputs, train: np.ndarray) -> Outputs:
        """`scored` with the outputs of the constant, or the constant rate, that suits the training rows."""
        target, (weights, exposure) = self.problem.target.iloc[train], self._weights_and_exposure(train)
        classes = getattr(self.model, "classes_", None)
        known = Outputs.of(target, np.zeros((len(train), len(scored.names))), scored.task, classes)
        constant = replace(known, weights=weights, exposure=exposure, power=scored.power).constant()
        rate = constant.outputs.sum(axis=0) / (len(train) if exposure is None else exposure.sum())
        units = np.ones(len(scored)) if scored.exposure is None else scored.exposure
        return replace(scored, outputs=np.outer(units, rate), class_weights=None)


def fit_table(reading: Reading, problem: Problem, balance: bool = False, **settings: Any) -> Trained:
    model = new_model(problem.task, balance, **settings)
    with fitting():
        model.fit(problem.inputs, problem.target, problem.weights, problem.groups, problem.exposure)
    return Trained.of(model, reading, problem, model.split_, len(problem.inputs), [*map(len, model.split_)])


def new_model(task: str, balance: bool, **settings: Any) -> FitNet | PatternNet:
    """The task's estimator. Settings that are None keep its defaults."""
    settings = {name: value for name, value in settings.items() if value is not None}
    settings.setdefault("test_fraction", TEST_FRACTION)
    if balance:
        if task != "classification":
            raise InputError(
                "Only classes can be balanced, and this is a regression.",
                Remedy("For classes, add {}.", "task", "classification"),
                Remedy("To weight rows, use {}.", "weights"),
            )
        settings["class_weight"] = "balanced"
    return (PatternNet if task == "classification" else FitNet)(**settings)


@contextmanager
def fitting() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Columns left out")  # The summary names them.
        yield


def _measures(scored: Outputs) -> dict[str, float | None]:
    """Targets may differ in units, so several have only their mean r2."""
    values = metrics(scored)
    if scored.task == "classification":
        names = ["accuracy", "auc", "log_loss"]
    elif len(scored.names) > 1:
        names = ["r2"]
    else:
        names = ["r2", "mse", "mae", *["deviance_explained", "total_ratio"] * bool(scored.power)]
    if len(names) > 1 and scored.finite:
        values |= scores(scored).iloc[0].to_dict()
    return {name: values[name] if math.isfinite(values.get(name, math.nan)) else None for name in names}
