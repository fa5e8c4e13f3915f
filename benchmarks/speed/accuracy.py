"""Test error of the default estimators, beside scikit-learn's MLP, gradient boosting and a linear model."""

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from speed.tables import MEDIUM_HELD_OUT as HELD_OUT
from speed.tables import MEDIUM_TUNING as TUNING
from speed.tables import Table, load
from tansig import FitNet, PatternNet
from tansig.data.splitting import split_rows

HIDDEN = 15


def pipeline(model: object) -> Pipeline:
    """The preparation that tansig does by itself."""
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", drop="if_binary", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (levels, make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, model)


def models(classifying: bool, seed: int) -> dict[str, object]:
    if classifying:
        return {
            "tansig": PatternNet(random_state=seed),
            "MLP": pipeline(MLPClassifier((HIDDEN,), random_state=seed)),
            "boosting": pipeline(HistGradientBoostingClassifier(random_state=seed)),
            "linear": pipeline(LogisticRegression(max_iter=1000)),
        }
    mlp = TransformedTargetRegressor(
        MLPRegressor(hidden_layer_sizes=(HIDDEN,), random_state=seed), transformer=StandardScaler()
    )
    return {
        "tansig": FitNet(random_state=seed),
        "MLP": pipeline(mlp),
        "boosting": pipeline(HistGradientBoostingRegressor(random_state=seed)),
        "linear": pipeline(Ridge()),
    }


def test_error(model: object, table: Table, seed: int) -> float:
    """Log loss, or mse over the target's variance, on a quarter of the rows."""
    strata = table.target if table.classifying else None
    train, _, test = split_rows(len(table.target), 0, 0.25, seed=1000 + seed, strata=strata)
    model.fit(table.inputs.iloc[train], table.target.iloc[train])
    X, y = table.inputs.iloc[test], table.target.iloc[test]
    if table.classifying:
        return log_loss(y, model.predict_proba(X), labels=model.classes_)
    return float(np.mean((model.predict(X) - y) ** 2) / table.target.var())


def compare(name: str) -> dict[str, object]:
    table = load(name)
    seeds = range(10 if len(table.target) < 10_000 else 3)
    errors = pd.DataFrame(
        {label: test_error(model, table, seed) for label, model in models(table.classifying, seed).items()}
        for seed in seeds
    )
    gap = errors["tansig"] - errors["MLP"]
    noise = 2 * gap.sem()
    verdict = "worse" if gap.mean() > noise else "better" if gap.mean() < -noise else "level"
    described = {
        "table": name,
        "tuned on": "yes" if name in TUNING else "no",
        "rows": f"{len(table.target):,}",
    }
    return (
        described
        | errors.mean().to_dict()
        | {"tansig - MLP": f"{gap.mean():+.4f} ± {noise:.4f}", "against MLP": verdict}
    )


def accuracy() -> pd.DataFrame:
    return pd.DataFrame(map(compare, TUNING | HELD_OUT))
