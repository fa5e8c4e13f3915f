"""A saved MATLAB network as a fitted model, with the scaling that MATLAB hides around its weights."""

import os
from typing import Any

import numpy as np

from tansig.algorithms import ALGORITHMS
from tansig.data.encoding import Encoding
from tansig.data.inputs import Column
from tansig.errors import InputError
from tansig.models.estimators import FitNet
from tansig.models.formats.matlab_file import (
    Process,
    SavedNetwork,
    Struct,
    check_supported,
    find_network,
    has,
    numbers,
    read_network,
    text,
)
from tansig.network import Network

OUTPUT_STEPS = ("mapminmax", "mapstd", "removeconstantrows")
INPUT_STEPS = (*OUTPUT_STEPS, "fixunknowns", "processpca")


def load_matlab(path: str | os.PathLike[str], name: str | None = None) -> FitNet:
    """Open a feed-forward network in a .mat file. `name` picks one, if the file holds several.

    `predict(X)` is MATLAB's `net(X')'`: a row for each sample and a column for each output, for a
    patternnet too. `fit` trains on from the saved weights, and keeps the saved scaling.
    """
    place, fields = find_network(path, name)
    try:
        return _model(read_network(fields))
    except InputError as error:
        raise InputError(f"Cannot open {place} in {path}: {str(error).removesuffix('.')}.") from None
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"Cannot open {place} in {path}: it is not a whole network ({error}).") from error


def _model(saved: SavedNetwork) -> FitNet:
    for name, _ in saved.input_steps:
        check_supported("input processing step", name, INPUT_STEPS)
    for name, _ in saved.output_steps:
        check_supported("output processing step", name, OUTPUT_STEPS)
    encoding, first = _inputs(saved.n_inputs, saved.input_steps, saved.layers[0])
    layers = [first, *saved.layers[1:]]
    outputs = _Variables(saved.n_outputs, saved.output_steps)
    network = Network((len(first) - 1, *(layer.shape[1] for layer in layers)), saved.transfer)
    weights = np.concatenate([layer.ravel() for layer in layers])
    if not np.isfinite(weights).all():
        raise InputError("its weights hold NaN or infinity")
    unscaled = not outputs.offsets.any() and (outputs.scales == 1).all()
    return FitNet.from_weights(
        network,
        weights,
        encoding=encoding,
        targets=(outputs.offsets.tolist(), outputs.scales.tolist()),
        **_training(
            saved.fields, gives_probabilities=unscaled and saved.transfer[-1] in ("softmax", "logsig")
        ),
    )


def _training(net: Struct, gives_probabilities: bool) -> dict[str, Any]:
    """The parameters under which `fit` goes on with MATLAB's algorithm and error."""
    algorithm, loss = text(net["trainFcn"]), text(net["performFcn"])
    parameters: dict[str, Any] = {
        "preset": "matlab",
        "warm_start": True,
        "algorithm": algorithm if algorithm in ALGORITHMS else None,
        "loss": "crossentropy" if loss == "crossentropy" and gives_probabilities else "mse",
    }
    if has(net["performParam"], "regularization") and algorithm != "trainbr":
        parameters["regularization"] = float(net["performParam"].flat[0]["regularization"].item())
    return parameters


class _Variables:
    """Follows variables through steps that treat each alone, so that raw = processed * scale + offset.

    `kept` lists those that remain. One that was removed has scale 0, and its constant value as offset.
    """

    def __init__(self, count: int, steps: list[Process], kept: np.ndarray | None = None) -> None:
        self.offsets, self.scales = np.zeros(count), np.ones(count)
        self.kept = np.arange(count) if kept is None else kept
        for name, settings in steps:
            if name == "removeconstantrows":
                removed = self.kept[_places(settings["remove"])]
                constants = numbers(settings["constants" if has(settings, "constants") else "value"])
                self.offsets[removed] += constants * self.scales[removed]
                self.scales[removed] = 0
                self.kept = self.kept[_places(settings["keep"])]
            else:
                centre, gain, level = _scaling(name, settings)
                self.offsets[self.kept] += (centre - level / gain) * self.scales[self.kept]
                self.scales[self.kept] /= gain


def _inputs(count: int, steps: list[Process], layer: np.ndarray) -> tuple[Encoding, np.ndarray]:
    """The encoding, and the first layer with all folded into it that the encoding cannot express."""
    fills: dict[int, float] = {}
    if steps and steps[0][0] == "fixunknowns":
        (_, settings), *steps = steps
        fills = {int(k): float(numbers(settings["xmeans"])[k]) for k in _places(settings["unknown"])}
    names = [name for name, _ in steps]
    if "fixunknowns" in names:
        raise InputError("its fixunknowns is not the first processing step")
    mixing = names.index("processpca") if "processpca" in names else len(steps)
    for name, settings in reversed(steps[mixing:]):
        layer = _fold(name, settings, layer)

    # fixunknowns follows variable k with a flag, here number count + k, that is 1 where k is known.
    order = np.array([v for k in range(count) for v in ([k, count + k] if k in fills else [k])])
    variables = _Variables(2 * count, steps[:mixing], order)
    offsets, scales = variables.offsets.tolist(), variables.scales.tolist()
    row_of = dict(zip(variables.kept.tolist(), layer[1:], strict=True))
    bias, rows, columns = layer[0].copy(), [], []
    for k in range(count):
        if k not in row_of and k not in fills:
            columns.append(Column(f"x{k}", "unused"))
            continue
        columns.append(Column(f"x{k}", "number", offsets[k], scales[k] or 1.0, fills.get(k), k in fills))
        rows.append(row_of.get(k, np.zeros_like(bias)))
        if k in fills:
            # The encoding's own flag is unscaled, and 1 at a gap.
            row = row_of.get(count + k, np.zeros_like(bias)) / (scales[count + k] or 1.0)
            bias += (1 - offsets[count + k]) * row
            rows.append(-row)
    return Encoding(tuple(columns)), np.vstack([bias, *rows])


def _fold(name: str, settings: Struct, layer: np.ndarray) -> np.ndarray:
    """The layer that does this step and then what `layer` does."""
    bias, matrix = layer[0], layer[1:]
    if name == "processpca":
        return np.vstack([bias, np.asarray(settings["transform"], dtype=float).T @ matrix])
    if name == "removeconstantrows":
        return np.vstack([bias, np.eye(int(settings["xrows"].item()))[:, _places(settings["keep"])] @ matrix])
    centre, gain, level = _scaling(name, settings)
    return np.vstack([bias + (level - centre * gain) @ matrix, gain[:, None] * matrix])


def _scaling(name: str, settings: Struct) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """mapminmax or mapstd, as y = (x - centre) gain + level."""

    def get(field: str) -> np.ndarray:
        return numbers(settings[field])

    level = get("ymin" if name == "mapminmax" else "ymean")
    with np.errstate(all="ignore"):
        if has(settings, "xoffset", "gain"):
            centre, gain = get("xoffset"), get("gain")
        elif name == "mapminmax":
            centre, gain = get("xmin"), (get("ymax") - level) / (get("xmax") - get("xmin"))
        else:
            centre, gain = get("xmean"), get("ystd") / get("xstd")
    if not (np.isfinite(centre + gain).all() and gain.all()):
        raise InputError(f"its {name} has a constant or unbounded variable, and does not say how to map it")
    return centre, gain, level


def _places(indices: np.ndarray) -> np.ndarray:
    return numbers(indices).astype(np.intp) - 1
