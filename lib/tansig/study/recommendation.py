"""Which algorithm to use. The choice is made on validation rows, and starts from MATLAB's default."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tansig.models.baselines import BASELINES
from tansig.study import wording
from tansig.study.over_seeds import by_seed, excess
from tansig.study.papers import LM
from tansig.study.statistics import FEWEST_SEEDS

CLOSE = 0.01  # A validation error within this share of the best is as good as it.


def standings(runs: pd.DataFrame) -> pd.DataFrame:
    """The algorithms, best first.

    close: on how many data sets the validation error is within `CLOSE` of the best algorithm's.
    worst: its largest excess. This orders the algorithms that are close on equally many.
    seconds: until validation stops the run, as a geometric mean over the data sets.
    """
    behind, seconds = _behind(runs), _seconds(runs)
    table = pd.DataFrame(
        {
            "close": (behind <= CLOSE).sum(axis=1),
            "worst": behind.max(axis=1),
            "seconds": np.exp(seconds.map(np.log).mean(axis=1)),
        }
    )
    return table.sort_values(["close", "worst"], ascending=[False, True])


def chosen(runs: pd.DataFrame) -> str:
    """trainlm, if it is close to the best on most data sets, or else the first in the standings."""
    close = standings(runs)["close"]
    return LM if close.get(LM, 0) > runs["dataset"].nunique() / 2 else str(close.index[0])


def recommend(runs: pd.DataFrame, baselines: pd.DataFrame, rows: Mapping[str, int]) -> tuple[str, str]:
    """The advice in a few words, and its reasons. `rows` has the size of each data set."""
    first, behind, seconds = chosen(runs), _behind(runs), _seconds(runs)
    if len(behind) == 1:
        return "No recommendation.", f"Only {first} was run."
    close, advice = behind <= CLOSE, f"Use {first}."
    count, total = close.loc[first].sum(), len(rows)
    reasons = [
        f"{first}'s validation error is within {CLOSE:.0%} of the best on {count} of {total} data sets."
    ]

    if beaten_on := [name for name in rows if not close.at[first, name]]:
        winners = behind[beaten_on].idxmin()
        losses = [f"{behind.at[first, name]:.1%} behind {winners[name]} on {name}" for name in beaten_on]
        reasons.append(f"It is {wording.listed(losses)}.")
        smallest = min(rows, key=rows.__getitem__)
        if smallest in beaten_on:
            advice = f"Use {first}, or {winners[smallest]} on small tables."
            reasons.append(f"The smallest data set is {smallest}, with {rows[smallest]:,} rows.")

    quicker = (seconds < seconds.loc[first]).sum(axis=1) > total / 2
    if rivals := [name for name in close.index if quicker[name] and close.loc[name].sum() >= count]:
        reasons.append(f"{wording.listed(rivals)} came as close, in less time on most data sets.")
    if no_gain := _no_better_than_linear(first, pd.concat([runs, baselines])):
        reasons.append(
            f"On {wording.listed(no_gain)}, a linear model has as low a test error, and is simpler."
        )
    if (seeds := runs["seed"].nunique()) < FEWEST_SEEDS:
        reasons.append(f"With {wording.counted(seeds, 'seed')}, take this as a first look.")
    return advice, " ".join(reasons)


def _behind(runs: pd.DataFrame) -> pd.DataFrame:
    """By what share each algorithm's validation error exceeds the best one's, a column for each data set."""
    errors = {name: by_seed(own, "val_perf") for name, own in runs.groupby("dataset", sort=False)}
    return pd.DataFrame(
        {name: excess(one, one[one.median().idxmin()]).median() for name, one in errors.items()}
    )


def _seconds(runs: pd.DataFrame) -> pd.DataFrame:
    medians = runs.pivot_table("seconds_to_validation_stop", "setting", "dataset", "median", sort=False)
    return medians.clip(lower=1e-6)


def _no_better_than_linear(algorithm: str, models: pd.DataFrame) -> list[str]:
    behind = []
    for name, own in models.groupby("dataset", sort=False):
        errors = by_seed(own, "test_perf")
        (linear,) = [names[1] for names in BASELINES.values() if names[1] in errors]
        if algorithm in errors and excess(errors, errors[linear])[algorithm].mean() >= 0:
            behind.append(str(name))
    return behind
