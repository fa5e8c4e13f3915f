"""A constant, a linear model and gradient boosting, with the network's loss and tuned on training rows."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV, TweedieRegressor

from tansig.models.assessment import Outputs, row_losses

_MEASURES = {None: "log loss", 0.0: "squared error", 1.0: "Poisson deviance", 2.0: "gamma deviance"}
_PENALTIES = (1000, 100, 10, 1, 0.1, 1e-3)  # on the sum of the losses, so they suit any number of rows
_DEPTHS = (2, 4, 8)
_RATE, _FIRST_ROUNDS, _MOST_ROUNDS = 0.2, 25, 800
_TUNING_CELLS = 200_000  # Penalties and depths are chosen on about this many.
_ROWS_TO_JUDGE = 300  # Folds are used until they hold this many rows.
_FOLDS, _MOST_FOLDS_USED = 6, 3


@dataclass(frozen=True)
class Rows:
    """Encoded rows. A row's group must stay in one fold."""

    inputs: np.ndarray  # (rows, inputs)
    targets: np.ndarray  # (rows, outputs); classes are one-hot
    weights: np.ndarray
    groups: np.ndarray
    power: float | None  # of the Tweedie deviance, where 0 is the squared error; None for classes

    def take(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(self.inputs[rows], self.targets[rows], self.weights[rows], self.groups[rows], self.power)

    @property
    def measure(self) -> str:
        return _MEASURES.get(self.power, "Tweedie deviance")

    def losses(self, predicted: np.ndarray) -> np.ndarray:
        """Of shape (rows, outputs), or (rows, 1) for classes."""
        task = "classification" if self.power is None else "regression"
        names = [""] * predicted.shape[1]
        return row_losses(Outputs(self.targets, predicted, names, task, power=self.power or 0.0))

    def error(self, predicted: np.ndarray) -> float:
        return float(self.weights @ self.losses(predicted).sum(axis=1))

    def folds(self, count: int) -> np.ndarray:
        """Each row's fold. The groups are shuffled and dealt out in turn, class by class."""
        _, firsts, group = np.unique(self.groups, return_index=True, return_inverse=True)
        classes = self.targets[firsts].argmax(axis=1) if self.power is None else np.zeros(len(firsts))
        return (
            np.lexsort([np.random.default_rng(0).permutation(len(firsts)), classes]).argsort()[group] % count
        )


Predictor = Callable[[np.ndarray], np.ndarray]


def tuned_baselines(rows: Rows, inputs: np.ndarray, boosting: bool = True) -> dict[str, np.ndarray]:
    """Each baseline's predictions for these inputs, of shape (rows, outputs). The rows must be shuffled."""
    rows = replace(rows, weights=rows.weights / rows.weights.mean())
    predicted = {"constant": _constant(rows)(inputs)}
    fits = {"linear": _linear, "boosting": _boosting} if boosting else {"linear": _linear}
    for name, fit in fits.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            if rows.power is None:
                predicted[name] = fit(rows)(inputs)
                continue
            # Each target is fitted by itself, in units of its own size.
            units = np.abs(rows.targets).mean(axis=0) + 1e-300
            each = [replace(rows, targets=column[:, None]) for column in (rows.targets / units).T]
            predicted[name] = np.hstack([fit(one)(inputs) for one in each]) * units
    return predicted


def _constant(rows: Rows) -> Predictor:
    mean = np.average(rows.targets, axis=0, weights=rows.weights)
    return lambda inputs: np.tile(mean, (len(inputs), 1))


def _linear(rows: Rows) -> Predictor:
    """Ridge regression, logistic regression or a GLM with a log link."""
    if rows.power == 0:
        return _fit(RidgeCV(alphas=np.logspace(-8, 4, 25)), rows)

    def fit(penalty: float, rows: Rows) -> Predictor:
        solver = "newton-cholesky" if rows.inputs.shape[1] * rows.targets.shape[1] <= 200 else "lbfgs"
        if rows.power is None:
            return _fit(LogisticRegression(C=1 / penalty, solver=solver), rows)
        return _fit(TweedieRegressor(power=rows.power, alpha=penalty / len(rows.inputs), solver=solver), rows)

    splits = _splits(_for_tuning(rows))

    def error(penalty: float) -> float:
        return sum(held.error(fit(penalty, kept)(held.inputs)) for kept, held in splits)

    return fit(min(_PENALTIES, key=error), rows)


def _boosting(rows: Rows) -> Predictor:
    """Its depth and rounds are chosen on rows that are held out. It is then fitted to all the rows."""
    tuning = _for_tuning(rows)
    splits = _splits(tuning)
    if not splits or not _varies(splits[0][0]):
        return _constant(rows)
    depth, (least, rounds) = _DEPTHS[0], _best_round(_booster(tuning, _DEPTHS[0]), *splits[0])
    for deeper in _DEPTHS[1:]:
        error, at = _best_round(_booster(tuning, deeper), *splits[0])
        if error >= least:
            break
        depth, least, rounds = deeper, error, at
    model = _booster(rows, depth)
    if tuning is rows:
        return _fit(model.set_params(max_iter=rounds), rows)
    # More rows can use more rounds. A second fit would cost more than the rows held out could add.
    _, rounds = _best_round(model, *_splits(rows)[0], first=2 * rounds)
    return lambda inputs: next(islice(_stages(model, rows, inputs), rounds - 1, None))


def _booster(rows: Rows, depth: int) -> Any:
    leaf = min(20, 1 + len(rows.inputs) // 20)
    settings = {"max_depth": depth, "min_samples_leaf": leaf, "learning_rate": _RATE, "random_state": 0}
    if rows.power is None:
        return HistGradientBoostingClassifier(early_stopping=False, **settings)
    loss = {0.0: "squared_error", 2.0: "gamma"}.get(rows.power, "poisson")
    return HistGradientBoostingRegressor(loss, early_stopping=False, **settings)


def _best_round(model: Any, kept: Rows, held: Rows, first: int = _FIRST_ROUNDS) -> tuple[float, int]:
    """The least error on the held rows, and its round. The rounds double while the best is among the last."""
    rounds, most = first, min(100 + len(kept.inputs) // 20, _MOST_ROUNDS)
    while True:
        _fit(model.set_params(max_iter=rounds, warm_start=True), kept)
        errors = [held.error(predicted) for predicted in _stages(model, kept, held.inputs)]
        best = int(np.argmin(errors))
        if rounds >= most or best < 0.8 * rounds:
            return errors[best], best + 1
        rounds = min(2 * rounds, most)


def _stages(model: Any, rows: Rows, inputs: np.ndarray) -> Iterator[np.ndarray]:
    staged = model.staged_predict_proba if rows.power is None else model.staged_predict
    return (_as_outputs(model, rows, predicted) for predicted in staged(inputs))


def _fit(model: Any, rows: Rows) -> Predictor:
    if not _varies(rows):
        return _constant(rows)
    y = rows.targets.argmax(axis=1) if rows.power is None else rows.targets[:, 0]
    model.fit(rows.inputs, y, sample_weight=rows.weights if np.ptp(rows.weights) else None)
    predict = model.predict_proba if rows.power is None else model.predict
    return lambda inputs: _as_outputs(model, rows, predict(inputs))


def _as_outputs(model: Any, rows: Rows, predicted: np.ndarray) -> np.ndarray:
    """A column for each class, those that the model never saw included."""
    if rows.power is not None:
        return predicted[:, None]
    outputs = np.zeros((len(predicted), rows.targets.shape[1]))
    outputs[:, model.classes_] = predicted
    return outputs


def _varies(rows: Rows) -> bool:
    return bool(np.ptp(rows.targets, axis=0).any())


def _for_tuning(rows: Rows) -> Rows:
    most = max(_TUNING_CELLS // rows.inputs.shape[1], 1000)
    return rows if len(rows.inputs) <= most else rows.take(slice(most))


def _splits(rows: Rows) -> list[tuple[Rows, Rows]]:
    """Pairs of the rows to fit and those held out. Few rows get several pairs, and many get one."""
    fold = rows.folds(_FOLDS)
    count = min(_MOST_FOLDS_USED, -(-_ROWS_TO_JUDGE * _FOLDS // len(fold)), fold.max())
    return [(rows.take(fold != number), rows.take(fold == number)) for number in range(count)]
