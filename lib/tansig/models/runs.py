"""Training one network by a recipe: its objectives, its restarts, and the choice among them."""

from typing import NamedTuple

import numpy as np

from tansig.algorithms import Stop
from tansig.algorithms.protocols import Differentiable, Evaluable
from tansig.errors import InputError
from tansig.models.parameters import Settings
from tansig.models.prepared import Prepared, Sample
from tansig.models.recipes import Recipe
from tansig.models.targets import Targets
from tansig.network import Network, Objective
from tansig.network.blocks import Rows
from tansig.record import Record
from tansig.training import Callback, train

_LIMITS = ("epochs", "goal", "min_grad", "max_fail", "time")


class DivergenceError(InputError):
    """Training blew up, so there is no model. `record` holds the run."""

    record: Record


class Objectives(NamedTuple):
    training: Differentiable
    validation: Evaluable | None
    test: Evaluable | None


class Run(NamedTuple):
    """The best of a recipe's restarts."""

    record: Record
    caveats: list[str]
    interrupted: bool


def limits_of(recipe: Recipe, settings: Settings) -> Settings:
    return recipe.limits | {name: settings[name] for name in _LIMITS if settings.get(name) is not None}


def constant_error(network: Network, prepared: Prepared, settings: Settings) -> float:
    """The training error of the best constant."""
    return prepared.baseline(settings["loss"], settings["normalization"], network.transfer[-1] == "logsig")


def worth_trying(recipe: Recipe, error: float, prepared: Prepared, settings: Settings) -> bool:
    """Whether a costly recipe may improve on this error. It can with few rows, or with little noise."""
    return prepared.sizes[0] * error < recipe.most_noisy_rows * constant_error(
        recipe.network, prepared, settings
    )


def objectives_of(
    recipe: Recipe, samples: list[Sample | None], targets: Targets, settings: Settings
) -> Objectives:
    """On the training, validation and test rows. Only a penalty of the caller's counts in the last two."""
    by_output = targets.output_weight(settings["normalization"]) if settings["loss"] == "mse" else None

    def objective(sample: Sample | None, penalty: float) -> Objective | None:
        if sample is None:
            return None
        inputs: Rows = sample.inputs
        if recipe.inputs is not None:
            inputs = sample.inputs.dense_and_ones(slice(None))[0].take(recipe.inputs, axis=1)
            inputs = inputs if recipe.basis is None else inputs @ recipe.basis
        arguments = sample.outputs, settings["loss"], sample.weights, by_output, penalty, recipe.dtype
        return Objective(recipe.network, inputs, *arguments, targets.power or 1.0)

    training, validation, test = map(objective, samples, penalties(recipe, settings))
    assert training is not None
    return Objectives(training, validation, test)


def penalties(recipe: Recipe, settings: Settings) -> list[float]:
    return [recipe.regularization, *[settings.get("regularization", 0.0)] * 2]


def run(
    recipe: Recipe,
    objectives: Objectives,
    settings: Settings,
    rng: np.random.Generator,
    callback: Callback | None,
    start: np.ndarray | None = None,
) -> Run:
    """With `start` there is one run, from those weights."""
    algorithm, (training, validation, test) = recipe.algorithm, objectives
    arguments: Settings = limits_of(recipe, settings) | {
        "validation": validation,
        "test": test,
        "callback": callback,
    }
    records: list[Record] = []
    interrupted = False
    try:
        while len(records) < (settings["restarts"] if start is None else 1) and not interrupted:
            w0 = _starting_weights(recipe, settings, rng) if start is None else start
            options = {"seed": int(rng.integers(2**31))} if "seed" in algorithm.options else {}
            records.append(train(training, w0, algorithm, options=options | recipe.options, **arguments))
            interrupted = records[-1].stop is Stop.INTERRUPTED
    except KeyboardInterrupt:
        if not records:
            raise
        interrupted = True

    sound = [record for record in records if record.stop is not Stop.DIVERGED]
    if not sound:
        message = Stop.DIVERGED.after(
            f"Training with {algorithm.name} diverged by epoch {records[0].epochs}."
        )
        error = DivergenceError(message.cause, *message.remedies)
        error.record = records[0]
        raise error
    judge = "perf" if validation is None else "vperf"
    best = min(sound, key=lambda record: record.columns[judge][record.best_epoch])
    lost = len(records) - len(sound)
    return Run(
        best, [f"{lost} of {len(records)} restarts diverged and were dropped."] * (lost > 0), interrupted
    )


def _starting_weights(recipe: Recipe, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    start = settings.get("init", recipe.start)
    if callable(start):
        return start(recipe.network, rng)
    if not isinstance(start, str):
        return recipe.network.check_weights(start).copy()
    weights = recipe.network.initial_weights(rng, start)
    if start == "nguyen-widrow" and settings["scaling"] == "standard":
        # It spreads the units over [-1, 1], but an even spread of variance 1 reaches to the root of 3.
        recipe.network.layers(weights)[0][1:] /= np.sqrt(3)
    return weights
