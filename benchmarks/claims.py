"""Claim counts and sizes in beMTPL97: the default network beside a GLM and tuned boosting, on held-out rows.

Set TANSIG_DATA to a folder with beMTPL97.rda to work offline.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import rdata
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tansig import FitNet
from tansig.data.locations import downloaded

NUMBERS = ["ageph", "bm", "power", "agec", "long", "lat"]
CATEGORIES = ["coverage", "sex", "fuel", "use", "fleet"]
LOSSES = {1: "poisson", 2: "gamma"}

# Each model takes the training inputs, rates and their weights, and gives rates for the new inputs.


def constant(
    X: pd.DataFrame, rate: pd.Series, weight: pd.Series, new: pd.DataFrame, power: int
) -> np.ndarray:
    return np.full(len(new), np.average(rate, weights=weight))


def glm(X: pd.DataFrame, rate: pd.Series, weight: pd.Series, new: pd.DataFrame, power: int) -> np.ndarray:
    encode = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(drop="first"), CATEGORIES))
    model = make_pipeline(
        encode, TweedieRegressor(power=power, link="log", alpha=0, solver="newton-cholesky")
    )
    return model.fit(X, rate, tweedieregressor__sample_weight=weight).predict(new)


def boosting(
    X: pd.DataFrame, rate: pd.Series, weight: pd.Series, new: pd.DataFrame, power: int
) -> np.ndarray:
    """The size of the trees, and their number, are chosen on a fifth of the training rows."""
    settings = {"learning_rate": 0.05, "max_iter": 1000, "min_samples_leaf": 100, "n_iter_no_change": 20}
    settings |= {"early_stopping": True, "validation_fraction": 0.2, "random_state": 0}
    models = [
        HistGradientBoostingRegressor(loss=LOSSES[power], max_leaf_nodes=leaves, **settings).fit(
            X, rate, weight
        )
        for leaves in (3, 6, 15, 31)
    ]
    best = max(models, key=lambda model: model.validation_score_.max())
    rounds = max(int(best.validation_score_.argmax()), 1)
    return best.set_params(early_stopping=False, max_iter=rounds).fit(X, rate, weight).predict(new)


def compare(table: pd.DataFrame, target: str, power: int, seed: int) -> list[dict[str, object]]:
    train, test = train_test_split(table, test_size=0.25, random_state=seed)
    X, new, counts = train[NUMBERS + CATEGORIES], test[NUMBERS + CATEGORIES], power == 1
    exposure, weight = (test["expo"], None) if counts else (1.0, test["nclaims"])

    def network() -> np.ndarray:
        given = {"exposure": train["expo"]} if counts else {"sample_weight": train["nclaims"]}
        model = FitNet(random_state=seed).fit(X, train[target], **given)
        assert model.settings_["loss"] == LOSSES[power]
        return model.predict(new)

    rate = train[target] / train["expo"] if counts else train[target]
    arguments = X, rate, train["expo" if counts else "nclaims"], new, power
    rows = []
    for model in (constant, glm, boosting, network):
        started = time.perf_counter()
        predicted = (network() if model is network else model(*arguments)) * exposure
        rows.append(
            {
                "target": target,
                "model": model.__name__,
                "seconds": time.perf_counter() - started,
                "deviance": mean_tweedie_deviance(test[target], predicted, sample_weight=weight, power=power),
                "total / actual": np.average(predicted, weights=weight)
                / np.average(test[target], weights=weight),
            }
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    warnings.simplefilter("ignore")
    table = rdata.read_rda(downloaded("beMTPL97.rda"))["beMTPL97"].rename(columns=str)
    numbers = [*NUMBERS, "expo", "nclaims", "average"]
    table = table.astype(dict.fromkeys(numbers, float) | dict.fromkeys(CATEGORIES, "category"))
    compare(table[:20_000], "nclaims", 1, seed=0)  # loads the kernels
    rows = []
    for seed in range(parser.parse_args().seeds):
        found = compare(table, "nclaims", 1, seed) + compare(table[table["nclaims"] > 0], "average", 2, seed)
        rows += [row | {"seed": seed} for row in found]
    results = pd.DataFrame(rows)
    print(results.pivot_table("deviance", ["target", "model"], "seed", sort=False).round(5), end="\n\n")
    print(results.drop(columns="seed").groupby(["target", "model"], sort=False).mean().round(5))


if __name__ == "__main__":
    main()
