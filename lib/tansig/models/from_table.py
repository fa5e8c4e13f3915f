"""Training one network on a file, and judging it on held-out rows."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tansig.data.splitting import Split
from tansig.data.task import Problem
from tansig.errors import InputError, Remedy
from tansig.io.conventions import attach
from tansig.io.reading import Reading
from tansig.models.assessment import Outputs, gains, metrics
from tansig.models.baselines import BASELINES
from tansig.models.estimators import FitNet, PatternNet
from tansig.models.importance import permutation_importance

TEST_FRACTION = 0.15
_MEASURES = {"classification": ("accuracy", "auc"), "regression": ("r2", "mse")}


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
        attach(model, reading.metadata(problem.inputs.iloc[split.train], problem.target_names))
        return cls(model, problem, split, n_rows, sizes)

    def outputs(self, inputs: pd.DataFrame) -> Any:
        return self.model.estimates(self.model.outputs(inputs))

    def summary(self) -> dict[str, Any]:
        """Plain data for JSON: what was used, why training stopped, and how the model does on test rows."""
        model, problem = self.model, self.problem
        return {
            "rows": self.n_rows,
            "rows_without_target": problem.unlabelled,
            "target": problem.target_names,
            "task": problem.task,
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

    def _test_results(self) -> dict[str, Any]:
        model, problem, task = self.model, self.problem, self.problem.task
        train, _, test = self.split
        if not len(test):
            return {"test": {}, "baseline": {}, "importance": {}, "gains": []}
        inputs = problem.inputs.iloc[test][[column.name for column in model.encoding_.used]]
        classes = getattr(model, "classes_", None)
        scored = Outputs.of(problem.target.iloc[test], self.outputs(inputs), task, classes)
        if task == "classification":
            constant = problem.target.iloc[train].value_counts(normalize=True).reindex(classes, fill_value=0)
        else:
            constant = pd.DataFrame(problem.target).iloc[train].mean()
        guessed = Outputs(scored.targets, constant.to_numpy() + 0 * scored.targets, scored.names, task)
        # Each column costs a pass over the rows, so a wide table gets fewer of them.
        budget = max(200, 100_000 // inputs.shape[1])
        importance = permutation_importance(model, inputs, scored, repeats=2, max_rows=min(budget, 5000))
        return {
            "test": _measures(scored),
            "baseline": {"name": BASELINES[task][0], **_measures(guessed)},
            "importance": dict(zip(importance["column"], importance["relative"].tolist(), strict=True)),
            "gains": gains(scored).to_dict("records") if task == "classification" else [],
        }


def fit_table(reading: Reading, problem: Problem, balance: bool = False, **settings: Any) -> Trained:
    model = new_model(problem.task, balance, **settings)
    with fitting():
        model.fit(problem.inputs, problem.target, sample_weight=problem.weights, groups=problem.groups)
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
    values = metrics(scored)
    return {name: values[name] if math.isfinite(values[name]) else None for name in _MEASURES[scored.task]}
