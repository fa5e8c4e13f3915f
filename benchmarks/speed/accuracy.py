"""The default model's error: on real tables, on noisy planes and on noise-free functions."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from statistics import geometric_mean, median

import numpy as np
import pandas as pd

from speed import rivals, tables
from speed.functions import BOWL, STANDARD
from speed.tables import Table, load
from speed.timing import Result, seconds, with_mean
from tansig import FitNet, PatternNet

# Of `FitNet()` at commit 8ffd2fe: the geometric mean of `Function.error` over seeds 0 to 4.
RELEASED = {
    "humps": 0.000253,
    "gramacy_lee": 0.00484,
    "peaks": 0.248,
    "branin": 0.000659,
    "ishigami": 0.0939,
    "friedman": 0.00907,
    "otl_circuit": 0.00593,
    "piston": 0.0218,
    "borehole": 0.00328,
    "wing_weight": 0.0045,
    "bowl": 0.937,
}


def default_model(table: Table, seed: int) -> FitNet | PatternNet:
    return (PatternNet if table.classifying else FitNet)(random_state=seed)


def compare(name: str, peer: str) -> dict[str, object]:
    """Errors on one table, and how many held-out amounts lie in their 90% intervals."""
    table, errors, covered = load(name), [], []
    for seed, (train, test) in enumerate(rivals.folds(table)):
        model = default_model(table, seed).fit(table.inputs.iloc[train], table.target.iloc[train])
        errors.append(rivals.error(model, table, test))
        if not table.classifying:
            covered += list(table.target.iloc[test].between(*model.predict_interval(table.inputs.iloc[test])))
    ours, theirs, line = np.mean(errors), rivals.peer_error(peer, name), rivals.peer_error("linear", name)
    return {
        "table": name,
        "rows": len(table.target),
        "task": "classes" if table.classifying else "amount",
        "tansig": ours,
        peer: theirs,
        "linear": line,
        "to peer": ours / theirs,
        "to linear": ours / line,
        "covered": np.mean(covered) if covered else np.nan,
    }


def errors(names: Iterable[str], peer: str) -> pd.DataFrame:
    return pd.DataFrame([compare(name, peer) for name in names])


def summary(found: pd.DataFrame) -> dict[str, object]:
    amounts = found.dropna(subset="covered")
    large, small = amounts[amounts["rows"] >= 100], amounts[amounts["rows"] < 100]
    return {
        "to peer": geometric_mean(found["to peer"]),
        "won": f"{(found['to peer'] < 1).sum()} of {len(found)}",
        "to linear": geometric_mean(found["to linear"]),
        "worst to linear": found["to linear"].max(),
        "covered, from 100 rows": f"{large['covered'].min():.1%} to {large['covered'].max():.1%}",
        "covered, smaller": f"{np.average(small['covered'], weights=small['rows']):.1%}"
        if len(small)
        else "",
    }


def real_tables(size: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A summary of the held-out and of the tuning tables of one size, and each held-out table."""
    peer, held_out, tuning = {
        "small": ("Gaussian process", tables.SMALL_HELD_OUT, tables.SMALL_TUNING),
        "medium": ("CatBoost", tables.MEDIUM_HELD_OUT, tables.MEDIUM_TUNING),
    }[size]
    found = {"held out": errors(held_out, peer), "tuning": errors(tuning, peer)}
    return pd.DataFrame({"tables": kind} | summary(each) for kind, each in found.items()), found["held out"]


def against_boosting() -> Iterator[Result]:
    """One fit of CatBoost, and the median of three of ours, on each held-out table's first split."""
    results = []
    for name in tables.MEDIUM_HELD_OUT:
        table = load(name)
        train, _ = rivals.folds(table)[0]
        X, y = table.inputs.iloc[train], table.target.iloc[train]
        ours = median(seconds(partial(default_model(table, seed).fit, X, y)) for seed in range(3))
        theirs = seconds(partial(rivals.catboost(X, table.classifying).fit, X, y))
        results.append(Result("default fit", name, ours, "CatBoost", theirs, None))
    yield from with_mean(results, "CatBoost", 10)


def plane_errors(inputs: int, rows: int, classifying: bool, seed: int, **parameters: object) -> list[float]:
    """Ours and the linear model's. The plane explains 90% of the variance, or gives log odds of spread 2."""
    rng = np.random.default_rng([inputs, seed])
    slopes, X = rng.normal(size=inputs), rng.normal(size=(1300, inputs))
    y = X @ slopes / np.linalg.norm(slopes)
    y = (2 * y > rng.logistic(size=len(y))).astype(str) if classifying else y + rng.normal(size=len(y)) / 3
    table = Table(pd.DataFrame(X), pd.Series(y))
    models = default_model(table, seed).set_params(**parameters), rivals.linear(table.inputs, classifying)
    training = table.inputs[:rows], table.target[:rows]
    return [rivals.error(model.fit(*training), table, np.arange(300, 1300)) for model in models]


def planes() -> pd.DataFrame:
    """The mean error of 8 tables, and in brackets its ratio to the linear model's."""
    lines = []
    for classifying, inputs in product((False, True), (1, 2, 4, 8)):
        line = {"task": "classes" if classifying else "amount", "inputs": inputs}
        for rows in (15, 30, 60, 99, 100, 300):
            ours, linear = np.mean(
                [plane_errors(inputs, rows, classifying, seed) for seed in range(8)], axis=0
            )
            line[f"{rows} rows"] = f"{ours:.3f} ({ours / linear:.2f})"
        lines.append(line)
    return pd.DataFrame(lines)


def named_planes() -> pd.DataFrame:
    """The highest ratio to ridge's error among 1, 4 and 8 inputs, each over 8 tables."""
    lines = []
    for name, value in [("hidden", 15), *product(["algorithm"], ("trainlm", "trainbr", "trainscg", "adam"))]:
        line = {"named": f"`{name}={value!r}`"}
        for rows in (30, 60, 99, 100, 300):
            each = [
                [plane_errors(n, rows, False, seed, **{name: value}) for seed in range(8)] for n in (1, 4, 8)
            ]
            ours, linear = np.mean(each, axis=1).T
            line[f"{rows} rows"] = max(ours / linear)
        lines.append(line)
    return pd.DataFrame(lines)


def functions(seeds: int = 5, **parameters: object) -> pd.DataFrame:
    lines = []
    for function in [*STANDARD, BOWL]:
        name = function.formula.__name__
        found = [function.error(FitNet(random_state=seed, **parameters), seed) for seed in range(seeds)]
        ours = geometric_mean(found)
        lines.append(
            [name, function.inputs, function.rows, ours, max(found), RELEASED[name], ours / RELEASED[name]]
        )
    lines.append(["all but the bowl", "", "", "", "", "", geometric_mean(line[-1] for line in lines[:-1])])
    return pd.DataFrame(
        lines, columns=["function", "inputs", "rows", "RMSE", "worst seed", "at 8ffd2fe", "ratio"]
    )
