"""What a network has to beat: a constant, a linear model and gradient boosting."""

import warnings
from collections.abc import Sequence

import numpy as np

from tansig.errors import check_choice

BASELINES = {
    "classification": ("majority", "logistic", "boosting"),
    "regression": ("mean", "linear", "boosting"),
}


def baselines(
    X_train: np.ndarray,
    T_train: np.ndarray,
    X_test: np.ndarray,
    task: str,
    seed: int = 0,
    names: Sequence[str] | None = None,
) -> dict[str, np.ndarray]:
    """Each baseline's outputs for `X_test`, by name. Inputs are encoded, and classes one-hot.

    `majority` gives every row the classes' shares, which is also the constant with the lowest mse.
    """
    check_choice("task", task, BASELINES)
    outputs = {}
    for name in names or BASELINES[task]:
        check_choice("baseline", name, BASELINES[task])
        if name in ("majority", "mean"):
            outputs[name] = np.tile(T_train.mean(axis=0), (len(X_test), 1))
        elif task == "classification":
            outputs[name] = _classify(name, X_train, T_train, X_test, seed)
        else:
            outputs[name] = _regress(name, X_train, T_train, X_test, seed)
    return outputs


def _classify(name: str, X: np.ndarray, T: np.ndarray, X_test: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    labels = T.argmax(axis=1)
    if name == "logistic":
        model = LogisticRegression(max_iter=500)
    else:
        # Early stopping holds out a stratified tenth, which needs a few rows of every class.
        can_hold_out = np.unique(labels, return_counts=True)[1].min() >= 2 and len(T) >= 20 * T.shape[1]
        model = HistGradientBoostingClassifier(early_stopping=bool(can_hold_out), random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(X, labels)
    outputs = np.zeros((len(X_test), T.shape[1]))
    outputs[:, model.classes_] = model.predict_proba(X_test)
    return outputs


def _regress(name: str, X: np.ndarray, T: np.ndarray, X_test: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import LinearRegression

    if name == "linear":
        return LinearRegression().fit(X, T).predict(X_test)
    # Early stopping has an absolute tolerance, so the targets' units are taken out first.
    centre, scale = T.mean(axis=0), np.where(T.std(axis=0) > 0, T.std(axis=0), 1)
    model = HistGradientBoostingRegressor(early_stopping=len(T) >= 40, random_state=seed)
    columns = [model.fit(X, target).predict(X_test) for target in ((T - centre) / scale).T]
    return np.column_stack(columns) * scale + centre
