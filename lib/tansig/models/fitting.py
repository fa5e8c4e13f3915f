"""Training for the estimators: one network or a committee, and saying when it went wrong."""

from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tansig import deferred
from tansig.algorithms import Stop, check_algorithm
from tansig.errors import DataWarning, InputError, Remedy
from tansig.models.committee import Folds, Trained, train_committee
from tansig.models.parameters import Settings, build_network
from tansig.models.prepared import Prepared, Sample
from tansig.models.recipes import EVIDENCE, Recipe, by_adam, default_recipes, plain_recipe
from tansig.models.runs import (
    DivergenceError,
    Objectives,
    limits_of,
    objectives_of,
    penalties,
    run,
)
from tansig.network import Network
from tansig.training import Callback

__all__ = ["DataWarning", "DivergenceError", "TrainingWarning", "fit_network"]

_MOST_WEIGHTS_FOR_TRAINLM = 2500
_ERRORS_PER_WEIGHT = 10  # With more, a network needs no penalty.
_PILOT_ROWS, _PILOT_EPOCHS, _PILOT_UNITS = 1000, 40, 10
_MOST_RESIDUALS = 2000


class TrainingWarning(ConvergenceWarning):
    """The model exists, but its training was cut short or got nowhere. It stays in `caveats_`."""


def fit_network(prepared: Prepared, settings: Settings, start: np.ndarray | None = None) -> Trained:
    """Train as the settings say. With `start`, one network of the shape in `hidden` goes on from there."""
    shape = prepared.encoding.n_inputs, len(prepared.targets.live)
    folds = None
    if "hidden" not in settings:
        folds = Folds.of(prepared, settings["members"], settings["seed"])
        if folds.validated:
            recipes = default_recipes(settings, prepared.encoding, shape[1], prepared.sizes[0])
        else:
            network = build_network(settings | {"hidden": _PILOT_UNITS}, *shape)
            recipes = [plain_recipe(network, prepared.encoding)]
    else:
        recipes = [_recipe_for(build_network(settings, *shape), prepared, settings)]
        if settings["members"] > 1 or recipes[0].options.get("quick"):
            folds = Folds.of(prepared, settings["members"], settings["seed"])
    first = recipes[0]
    first.algorithm.check_memory(first.network.n_weights)
    if settings["members"] > 1 and "softmax" in first.network.transfer[:-1]:
        raise InputError(
            "Networks with softmax in a hidden layer cannot be merged.", Remedy("Set {}.", "members", 1)
        )

    callback = window = settings.get("callback")
    if settings["verbose"]:
        named = first.algorithm if len(recipes) == 1 else replace(first.algorithm, name="first member")
        callback = window = deferred.TrainingWindow(named, callback=callback, **limits_of(first, settings))
    try:
        if folds is None:
            trained = _train_on_all_rows(first, prepared, settings, callback, start)
        else:
            trained = train_committee(recipes, folds, prepared, settings, callback, start)
    except DivergenceError as error:
        if settings["verbose"]:
            window.close(error.record)
        raise
    if settings["verbose"]:
        window.close(trained.record)
    if trained.judged is None and prepared.targets.classes is None:
        trained = trained._replace(judged=_judge(trained, prepared, settings["seed"]))
    return trained._replace(caveats=_caveats(trained, prepared, settings, folds is None, start is None))


def _recipe_for(network: Network, prepared: Prepared, settings: Settings) -> Recipe:
    """For a network whose shape is given."""
    name, penalty = settings.get("algorithm"), settings.get("regularization")
    limits = {"epochs": 1000, "max_fail": 6}
    if settings.get("preset") == "matlab":
        small = network.n_weights <= _MOST_WEIGHTS_FOR_TRAINLM and prepared.targets.classes is None
        algorithm = check_algorithm(name or ("trainlm" if small else "trainscg"), settings["options"])
        return Recipe(
            network, algorithm, Network.initial_weights, settings["options"], limits, penalty or 0.0
        )

    usual = plain_recipe(network, prepared.encoding)
    if name is None and (penalty is None or usual.algorithm is not EVIDENCE):
        return replace(usual, regularization=penalty or 0.0)
    algorithm = check_algorithm(name or "sampled-lm", settings["options"])
    if algorithm.name == "adam":
        usual = by_adam(network, len(prepared.encoding.used))
        recipe = replace(usual, options=usual.options | settings["options"])
    else:
        guard = {"guard": True} if algorithm.name == "trainbr" else {}
        recipe = Recipe(network, algorithm, usual.start, guard | settings["options"], limits)
    if penalty is None and algorithm.name != "trainbr":
        penalty = _penalty(network, prepared, settings)
    return replace(recipe, regularization=penalty or 0.0)


def _penalty(network: Network, prepared: Prepared, settings: Settings) -> float:
    """The regularization that protects a named algorithm. A short run of the evidence finds its size."""
    n_errors = prepared.sizes[0] * network.sizes[-1]
    if n_errors >= _ERRORS_PER_WEIGHT * network.n_weights or not any(prepared.targets.scales):
        return 0.0
    small = tuple(min(units, _PILOT_UNITS) for units in network.sizes[1:-1])
    pilot = plain_recipe(
        build_network(settings | {"hidden": small}, network.sizes[0], network.sizes[-1]), prepared.encoding
    )
    precision = 1.0  # of a weight, over that of the noise
    if pilot.algorithm is EVIDENCE:
        rows = prepared.sample(0, _PILOT_ROWS, settings["seed"])
        objectives = objectives_of(pilot, [rows, None, None], prepared.targets, settings)
        limits = {"epochs": _PILOT_EPOCHS, "restarts": 1}
        record = run(pilot, objectives, limits, np.random.default_rng(settings["seed"]), None).record
        gamma, error, count = record.columns["gamma"][-1], record.columns["perf"][-1], rows.outputs.size
        variance = error * count / max(count - gamma, 1) if settings["loss"] == "mse" else 0.5
        precision = variance * gamma / (record.weights @ record.weights)
    odds = precision * network.n_weights / n_errors
    return float(odds / (1 + odds))


def _train_on_all_rows(
    recipe: Recipe,
    prepared: Prepared,
    settings: Settings,
    callback: Callback | None,
    start: np.ndarray | None,
) -> Trained:
    """The rows stay where they are, on a cluster too."""
    training, validation, test = (
        prepared.objective(part, recipe.network, settings["loss"], settings["normalization"], penalty)
        for part, penalty in enumerate(penalties(recipe, settings))
    )
    assert training is not None
    rng = np.random.default_rng(settings["seed"])
    done = run(recipe, Objectives(training, validation, test), settings, rng, callback, start)
    return Trained(recipe.network, done.record, recipe, done.caveats, done.interrupted, None)


def _judge(trained: Trained, prepared: Prepared, seed: int) -> tuple[Sample, np.ndarray]:
    """Validation rows with their outputs, or else training rows with outputs as wrong as on new rows."""
    rows = prepared.sample(int(prepared.sizes[1] > 0), _MOST_RESIDUALS, seed)
    outputs = trained.network.predict(trained.record.weights, rows.inputs)
    if prepared.sizes[1]:
        return rows, outputs
    # Leaving a row out raises its error by about 1 / (1 - fitted parameters / errors).
    n_errors = prepared.sizes[0] * outputs.shape[1]
    fitted = trained.record.columns.get("gamma", [min(trained.network.n_weights, n_errors / 3)])[-1]
    return rows, rows.outputs + (outputs - rows.outputs) / max(1 - fitted / n_errors, 0.1)


def _caveats(trained: Trained, prepared: Prepared, settings: Settings, alone: bool, fresh: bool) -> list[str]:
    record, caveats = trained.record, [Stop.INTERRUPTED.message] * trained.interrupted + trained.caveats
    if any(prepared.targets.scales) and not _made_progress(trained, prepared, settings, alone, fresh):
        caveats.append(
            record.stop.after(
                f"Training with {record.algorithm} made no progress: the model fits no better than its start "
                f"or than a constant. It ended at epoch {record.epochs}."
            )
        )
    if prepared.class_shares is not None and fresh and not prepared.class_shares.all():
        absent = [prepared.targets.classes[k] for k in np.flatnonzero(prepared.class_shares == 0)]  # type: ignore[index]
        caveats.append(f"These classes have no weight in the training rows: {', '.join(map(repr, absent))}.")
    return caveats


def _made_progress(
    trained: Trained, prepared: Prepared, settings: Settings, alone: bool, fresh: bool
) -> bool:
    record, share = trained.record, trained.recipe.regularization
    errors = record.columns["perf"]
    if not alone:  # One member may rightly find nothing, and its rows are not those of the constant.
        return not fresh or min(errors) < errors[0]
    if fresh and errors[record.best_epoch] >= errors[0]:
        return False
    binary = trained.network.transfer[-1] == "logsig"
    constant = prepared.baseline(settings["loss"], settings["normalization"], binary)
    loss = errors[record.best_epoch] - share * np.mean(record.weights**2)
    return bool(loss < (1 - 1e-6) * (1 - share) * constant)
