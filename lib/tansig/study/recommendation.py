"""Which algorithm to use: of those whose validation error is close to the best, the quickest."""

import numpy as np
import pandas as pd

from tansig.models.baselines import BASELINES
from tansig.study import wording
from tansig.study.over_seeds import by_seed, excess
from tansig.study.statistics import FEWEST_SEEDS

CLOSE = 0.01  # A validation error within this share of the best is as good as it.


def standings(runs: pd.DataFrame) -> pd.DataFrame:
    """The algorithms, best first: by the data sets on which they come close to the best, and then by time.

    close: on how many data sets the validation error is within `CLOSE` of the best algorithm's.
    worst: its largest excess. This orders the algorithms that are close nowhere.
    seconds: until validation stops the run, as a geometric mean over the data sets.
    """
    behind, seconds = {}, {}
    for name, own in runs.groupby("dataset", sort=False):
        errors = by_seed(own, "val_perf")
        behind[name] = excess(errors, errors[errors.median().idxmin()]).median()
        seconds[name] = by_seed(own, "seconds_to_validation_stop").median().clip(lower=1e-6)
    table = pd.DataFrame(
        {
            "close": (pd.DataFrame(behind) <= CLOSE).sum(axis=1),
            "worst": pd.DataFrame(behind).max(axis=1),
            "seconds": np.exp(pd.DataFrame(seconds).map(np.log).mean(axis=1)),
        }
    )
    order = table.assign(then=table["seconds"].where(table["close"] > 0, table["worst"]))
    return table.loc[order.sort_values(["close", "then"], ascending=[False, True]).index]


def recommend(runs: pd.DataFrame, baselines: pd.DataFrame) -> tuple[str, str]:
    """The advice in a few words, and its reasons."""
    table, total = standings(runs), runs["dataset"].nunique()
    first, best = str(table.index[0]), table.iloc[0]
    if len(table) == 1:
        return "No recommendation.", f"Only {first} was run."
    where = "" if total == 1 else f" on {best['close']:.0f} of {total} data sets"
    reasons = [
        f"Its validation error is within {CLOSE:.0%} of the best{where}, and it takes "
        f"{wording.seconds(best['seconds'])} s of CPU time until validation stops it."
    ]
    peers = table[table["close"] == best["close"]]["seconds"].iloc[1:]
    times = [f"{name} ({wording.seconds(time)} s)" for name, time in peers.head(4).items()]
    if len(peers) > 4:
        times.append(wording.counted(len(peers) - 4, "other"))
    reasons.append(f"As good, in more time: {wording.listed(times)}." if times else "No other does as well.")
    if behind := _no_better_than_linear(first, pd.concat([runs, baselines])):
        where = "" if total == 1 else f" on {wording.listed(behind)}"
        reasons.append(
            f"But{where} its median test error is no lower than a linear model's, which is simpler."
        )
    if (seeds := runs["seed"].nunique()) < FEWEST_SEEDS:
        reasons.append(f"With {wording.counted(seeds, 'seed')}, take this as a first look.")
    return f"Use {first}.", " ".join(reasons)


def _no_better_than_linear(algorithm: str, models: pd.DataFrame) -> list[str]:
    behind = []
    for name, own in models.groupby("dataset", sort=False):
        errors = by_seed(own, "test_perf")
        (linear,) = [names[1] for names in BASELINES.values() if names[1] in errors]
        if algorithm in errors and excess(errors, errors[linear])[algorithm].median() >= 0:
            behind.append(str(name))
    return behind
