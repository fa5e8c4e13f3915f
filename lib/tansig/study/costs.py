"""What a run's record says about its end, the model that validation returns, and the cost of a target."""

from math import inf
from typing import Any

import numpy as np
import pandas as pd

from tansig.algorithms import Stop
from tansig.record import Record
from tansig.study.experiment import GRADIENT_TARGET, MAX_FAIL

# Each cost, and its column in a record.
COSTS = {"epochs": "epoch", "evaluations": "evaluations", "seconds": "seconds"}


def loss_target(linear: float, lowest: float) -> float:
    return (linear + lowest) / 2


def summarise(record: Record, target: float) -> dict[str, Any]:
    """A miss costs infinity, and a diverged run ends at an infinite error."""
    history = {name: np.asarray(values, dtype=float) for name, values in record.columns.items()}
    diverged, best = record.stop is Stop.DIVERGED, record.best_epoch
    overfitted = np.flatnonzero(history["val_fail"] >= MAX_FAIL)
    row: dict[str, Any] = {
        "stop": record.stop.value,
        "epochs": record.epochs,
        "evaluations": history["evaluations"][-1],
        "seconds": history["seconds"][-1],
        "initial_gradient": history["gradient"][0],
        "final_gradient": inf if diverged else history["gradient"][-1],
        "train_perf": inf if diverged else history["perf"][-1],
        "best_epoch": best,
        "val_perf": history["vperf"][best],
        "test_perf": history["tperf"][best],
        "seconds_to_validation_stop": history["seconds"][overfitted[0] if len(overfitted) else -1],
        "loss_target": target,
    }
    # Units that saturate as a run blows up have a small gradient too, and that is no success.
    reached = {
        "loss": history["perf"] <= target,
        "gradient": (history["gradient"] <= GRADIENT_TARGET) & (not diverged),
    }
    for name, there in reached.items():
        for cost, column in COSTS.items():
            row[f"{cost}_to_{name}"] = history[column][there.argmax()] if there.any() else inf
    return row


def by_seed(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """One measure, with a row for each seed and a column for each setting."""
    return table.pivot(index="seed", columns="setting", values=column)[table["setting"].unique()]
