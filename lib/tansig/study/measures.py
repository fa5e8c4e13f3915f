"""What is measured of a run, and of the baselines on the same rows. Each result is plain data, to store."""

from dataclasses import asdict
from math import inf
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tansig.algorithms import Stop
from tansig.models.assessment import Outputs, metrics
from tansig.record import Record
from tansig.study.experiment import MAX_FAIL, Conditions, Run, Setup, lowest_epoch, perform
from tansig.study.store import machine

# Each cost, and its column in a record.
COSTS = {"epochs": "epoch", "evaluations": "evaluations", "seconds": "seconds"}


def measure_run(run: Run, setup: Setup) -> dict[str, Any]:
    """Train, and score two models: the one that validation stopping returns, and the best without a stop."""
    record, unstopped = perform(run, setup)

    def scores(weights: np.ndarray) -> dict[str, float]:
        return _test_metrics(setup.outputs(setup.network(run.conditions), weights, setup.split.test))

    stopped = scores(record.weights)
    later = stopped if np.array_equal(unstopped, record.weights) else scores(unstopped)
    return {
        "conditions": asdict(run.conditions),
        "machine": machine(),
        "record": record.to_dict(),
        "scores": stopped | {f"unstopped_{name}": value for name, value in later.items()},
    }


def measure_baselines(setup: Setup) -> dict[str, dict[str, float]]:
    """Each baseline's test metrics."""
    import sklearn.ensemble  # noqa: F401  Loads its threads, so that the limit below finds them.

    test = setup.split.test
    with threadpool_limits(1):
        return {
            name: {"test_perf": setup.error(values, test), **_test_metrics(setup.paired(values, test))}
            for name, values in setup.baselines().items()
        }


def linear_training_error(setup: Setup) -> float:
    """The loss target starts from it."""
    with threadpool_limits(1):
        return setup.error(setup.linear_fit(), setup.split.train)


def summarise(record: Record, loss_target: float, conditions: Conditions) -> dict[str, Any]:
    """A run's row. A miss costs infinity, and a diverged run ends at an infinite error."""
    history = {name: np.asarray(values, dtype=float) for name, values in record.columns.items()}
    diverged, best = record.stop is Stop.DIVERGED, record.best_epoch
    lowest = lowest_epoch(record)
    overfitted = np.flatnonzero(history["val_fail"] >= MAX_FAIL)
    row: dict[str, Any] = {
        "stop": record.stop.value,
        "capped": record.stop is Stop.EPOCHS and record.epochs < conditions.epochs,
        "epochs": record.epochs,
        "evaluations": history["evaluations"][-1],
        "seconds": history["seconds"][-1],
        "initial_gradient": history["gradient"][0],
        "final_gradient": inf if diverged else history["gradient"][-1],
        "lowest_gradient": inf if diverged else history["gradient"].min(),
        "train_perf": inf if diverged else history["perf"][-1],
        "best_epoch": best,
        "val_perf": history["vperf"][best],
        "test_perf": history["tperf"][best],
        "unstopped_epoch": lowest,
        "unstopped_val_perf": history["vperf"][lowest],
        "unstopped_test_perf": history["tperf"][lowest],
        "seconds_to_validation_stop": history["seconds"][overfitted[0] if len(overfitted) else -1],
        "loss_target": loss_target,
    }
    # In a diverged run the units saturate, which makes the gradient small. That does not count.
    reached = {
        "loss": history["perf"] <= loss_target,
        "gradient": (history["gradient"] <= conditions.min_grad) & (not diverged),
    }
    for name, there in reached.items():
        for cost, column in COSTS.items():
            row[f"{cost}_to_{name}"] = history[column][there.argmax()] if there.any() else inf
    return row


def _test_metrics(scored: Outputs) -> dict[str, float]:
    return {f"test_{name}": value for name, value in metrics(scored).items()}
