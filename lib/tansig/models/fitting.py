"""Training for the estimators: restarts, the choice among them, and saying when it went wrong."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tansig import deferred
from tansig.algorithms import Stop, check_algorithm
from tansig.errors import DataWarning, InputError
from tansig.models.preparation import Prepared
from tansig.network import Network
from tansig.record import Record
from tansig.training import train

__all__ = ["DataWarning", "DivergenceError", "TrainingWarning", "run_restarts"]

_PASSED_ON = ("epochs", "goal", "min_grad", "max_fail", "time", "callback")


class DivergenceError(InputError):
    """Training blew up, so there is no model. `record` holds the run."""

    record: Record


class TrainingWarning(ConvergenceWarning):
    """The model exists, but its training was cut short or got nowhere. It stays in `caveats_`."""


def run_restarts(
    prepared: Prepared, network: Network, settings: dict[str, Any], start: np.ndarray | None = None
) -> tuple[Record, list[str]]:
    """The best run, and what its user must be told. With `start`, there is one run, from those weights."""
    algorithm = check_algorithm(settings["algorithm"], settings["options"])
    algorithm.check_memory(network.n_weights)
    penalties = [settings["regularization"], *[settings["watched_regularization"]] * 2]
    objective, validation, test = (
        prepared.objective(part, network, settings["loss"], settings["normalization"], penalty)
        for part, penalty in enumerate(penalties)
    )
    assert objective is not None
    limits = {name: settings[name] for name in _PASSED_ON if settings[name] is not None}
    if verbose := settings.get("verbose"):
        limits["callback"] = deferred.TrainingWindow(algorithm, **limits)

    records: list[Record] = []
    interrupted = False
    rng = np.random.default_rng(settings["seed"])
    try:
        while len(records) < (settings["restarts"] if start is None else 1) and not interrupted:
            w0 = _starting_weights(network, settings, rng) if start is None else start
            options = {"seed": int(rng.integers(2**31))} if "seed" in algorithm.options else {}
            options |= settings["options"]
            records.append(
                train(objective, w0, algorithm, validation=validation, test=test, options=options, **limits)
            )
            interrupted = records[-1].stop is Stop.INTERRUPTED
    except KeyboardInterrupt:
        if not records:
            raise
        interrupted = True

    sound = [record for record in records if record.stop is not Stop.DIVERGED]
    judge = "perf" if validation is None else "vperf"
    best = min(sound or records, key=lambda record: record.columns[judge][record.best_epoch])
    if verbose:
        limits["callback"].close(best)
    if not sound:
        message = Stop.DIVERGED.after(
            f"Training with {algorithm.name} diverged by epoch {records[0].epochs}."
        )
        error = DivergenceError(message.cause, *message.remedies)
        error.record = records[0]
        raise error

    caveats: list[str] = [Stop.INTERRUPTED.message] * interrupted
    if len(sound) < len(records):
        caveats.append(f"{len(records) - len(sound)} of {len(records)} restarts diverged and were dropped.")
    if not _made_progress(best, prepared, network, settings, fresh=start is None):
        caveats.append(
            best.stop.after(
                f"Training with {algorithm.name} made no progress: the model fits no better than its start "
                f"or than a constant. It ended at epoch {best.epochs}."
            )
        )
    if prepared.class_shares is not None and start is None and not prepared.class_shares.all():
        absent = [prepared.targets.classes[k] for k in np.flatnonzero(prepared.class_shares == 0)]  # type: ignore[index]
        caveats.append(f"These classes have no weight in the training rows: {', '.join(map(repr, absent))}.")
    return best, caveats


def _starting_weights(network: Network, settings: dict[str, Any], rng: np.random.Generator) -> np.ndarray:
    weights = network.initial_weights(rng, settings["init"])
    if (settings["init"], settings["scaling"]) == ("nguyen-widrow", "standard"):
        # It spreads the units over [-1, 1], but an even spread of variance 1 reaches to the root of 3.
        network.layers(weights)[0][1:] /= np.sqrt(3)
    return weights


def _made_progress(
    record: Record, prepared: Prepared, network: Network, settings: dict[str, Any], fresh: bool
) -> bool:
    if not any(prepared.targets.scales):  # constant targets are predicted exactly
        return True
    share, errors = settings["regularization"], record.columns["perf"]
    if fresh and errors[record.best_epoch] >= errors[0]:
        return False
    constant = prepared.baseline(
        settings["loss"], settings["normalization"], network.transfer[-1] == "logsig"
    )
    loss = errors[record.best_epoch] - share * np.mean(record.weights**2)
    return bool(loss < (1 - 1e-6) * (1 - share) * constant)
