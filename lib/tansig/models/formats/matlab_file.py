"""Finding a network in a MATLAB workspace, and checking that it is a plain chain of layers."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.io import loadmat

from tansig.errors import InputError, check_choice
from tansig.network.transfer import TRANSFERS

Struct = np.void
# A processing function's name, and its settings.
Process = tuple[str, Struct]


@dataclass(frozen=True)
class SavedNetwork:
    layers: list[np.ndarray]  # each (inputs + 1, units), with the biases in the first row
    transfer: tuple[str, ...]
    n_inputs: int  # before processing
    n_outputs: int
    input_steps: list[Process]
    output_steps: list[Process]
    fields: Struct


def numbers(array: np.ndarray) -> np.ndarray:
    """As flat floats, since MATLAB stores whole numbers in the smallest integer type."""
    return np.asarray(array, dtype=float).ravel()


def text(array: np.ndarray) -> str:
    return "".join(array.ravel())


def has(struct: Any, *names: str) -> bool:
    return set(names) <= set(struct.dtype.names or ())


def find_network(path: str | os.PathLike[str], name: str | None) -> tuple[str, Struct]:
    """The named network, or the only one. Those in structs and cells go by names like `runs{2}.net`."""
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            workspace = loadmat(file)
        except NotImplementedError:
            raise InputError(f"{path} is a v7.3 file. Save it again with save(file, 'net', '-v7').") from None
        except Exception as error:  # SciPy's reader has no error type of its own for a damaged file.
            raise InputError(f"{path} cannot be read as a .mat file: {error}") from error
    networks = {place: net for key, value in workspace.items() for place, net in _networks(key, value)}
    if not networks:
        raise InputError(f"{path} holds no shallow network, as made by fitnet, patternnet or feedforwardnet.")
    matches = [p for p in networks if name in (None, p) or p.startswith(tuple(f"{name}{c}" for c in ".({"))]
    if not matches:
        check_choice("network", name, networks)
    if len(matches) > 1:
        raise InputError(f"{path} holds several networks; pass one as name: {', '.join(matches)}.")
    return matches[0], networks[matches[0]]


def _networks(place: str, value: Any) -> Iterator[tuple[str, Struct]]:
    if not isinstance(value, np.ndarray) or not value.dtype.hasobject:
        return
    for number, item in enumerate(value.ravel(order="F"), 1):
        element = place if value.size == 1 else f"{place}({number})"
        if has(value, "IW", "LW", "b", "layers"):
            yield element, item
        elif value.dtype.names:
            for field in value.dtype.names:
                yield from _networks(f"{element}.{field}", item[field])
        else:
            yield from _networks(f"{place}{{{number}}}", item)


def read_network(net: Struct) -> SavedNetwork:
    """The layers and processing steps of a network in which each layer feeds the next, and nothing else."""
    _check_chain(net)
    layers, transfer = [], []
    for k, layer in enumerate(cell.flat[0] for cell in net["layers"].flat):
        link = (net["layerWeights"][k, k - 1] if k else net["inputWeights"][0, 0]).flat[0]
        check_supported("weight function", text(link["weightFcn"]), ("dotprod",))
        check_supported("net input function", text(layer["netInputFcn"]), ("netsum",))
        check_supported("transfer function", text(layer["transferFcn"]), TRANSFERS)
        matrix = np.asarray(net["LW"][k, k - 1] if k else net["IW"][0, 0], dtype=float)
        if not matrix.size:
            raise InputError("it has no weights yet. Train or configure it in MATLAB first")
        bias = numbers(net["b"].flat[k]) if net["biasConnect"].flat[k] else np.zeros(len(matrix))
        layers.append(np.vstack([bias, matrix.T]))
        transfer.append(text(layer["transferFcn"]))
    ends = net["inputs"].flat[0].flat[0], net["outputs"].flat[-1].flat[0]
    n_inputs, n_outputs = (int(end["size"].item()) for end in ends)
    return SavedNetwork(layers, tuple(transfer), n_inputs, n_outputs, _steps(ends[0]), _steps(ends[1]), net)


def check_supported(kind: str, name: str, supported: tuple[str, ...]) -> None:
    if name not in supported:
        raise InputError(f"its {kind} {name} is not supported (only {', '.join(supported)})")


def _check_chain(net: Struct) -> None:
    links = [link.flat[0] for link in (*net["inputWeights"].flat, *net["layerWeights"].flat) if link.size]
    from_inputs, from_layers = net["inputConnect"] != 0, net["layerConnect"] != 0
    order = np.arange(len(from_layers))
    if any(numbers(link["delays"]).tolist() != [0] for link in links):
        raise InputError("it has delays, as time-series networks such as narnet and narxnet do")
    if np.triu(from_layers).any():
        raise InputError("it has feedback connections")
    if from_inputs.shape[1] != 1:
        raise InputError(f"it has {from_inputs.shape[1]} separate inputs, not one")
    if from_inputs[1:].any() or np.tril(from_layers, -2).any():
        raise InputError("it has cascade connections, which skip layers")
    if not (from_inputs[0, 0] and from_layers.diagonal(-1).all()):
        raise InputError("its layers are not all connected")
    if not np.array_equal(numbers(net["outputConnect"]), order == order[-1]):
        raise InputError("its output does not come from the last layer alone")


def _steps(end: Struct) -> list[Process]:
    """The processing steps that change anything. Old releases have none."""
    if not has(end, "processFcns"):
        return []
    pairs = zip(end["processFcns"].flat, end["processSettings"].flat, strict=True)
    steps = [(text(name), settings.flat[0]) for name, settings in pairs]
    return [(name, step) for name, step in steps if not (has(step, "no_change") and step["no_change"].any())]
