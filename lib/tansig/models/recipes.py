"""How each kind of network is shaped, started and stopped. docs/models.md gives the reasons."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import ceil, inf
from typing import Any

import numpy as np

from tansig.algorithms import ALGORITHMS, Algorithm
from tansig.algorithms.evidence import Prior, evidence
from tansig.algorithms.registry import GAUSS_NEWTON
from tansig.data.encoding import Encoding
from tansig.models.parameters import Settings, build_network
from tansig.network import Network

MOST_WEIGHTS_FOR_MATRIX = 1500
EVIDENCE = Algorithm("evidence", evidence, GAUSS_NEWTON, min_grad=0.0, matrices=4)
import json
import os

T = json.loads(os.environ.get("TUNE", "{}"))


@dataclass(frozen=True)
class Recipe:
    """One way to train a network."""

    network: Network
    algorithm: Algorithm
    start: Callable[[Network, np.random.Generator], np.ndarray]
    options: dict[str, Any] = field(default_factory=dict)
    limits: dict[str, Any] = field(default_factory=dict)  # for `train`; the caller's own go first
    regularization: float = 0.0
    # The rest is for a committee.
    ranks: bool = True  # it takes the ranks among the inputs
    sparse: bool = True  # it takes the columns of very many levels
    odds: float = 1.0  # its weight in the blend, if its error is the same as the others'
    most_rows: float = inf  # that it trains on
    most_noisy_rows: float = inf  # it is tried while rows x the unexplained share of the error is less

    @property
    def dtype(self) -> type:
        return np.float32 if self.options.get("quick") else np.float64


def default_recipes(settings: Settings, encoding: Encoding, outputs: int, rows: int) -> list[Recipe]:
    """What each member of the default committee blends, cheapest first."""

    def network(inputs: int, most_units: int, weights: float = inf) -> Network:
        units = int(np.clip(weights / (inputs + 1 + outputs), 1, most_units))
        return build_network(settings | {"hidden": units}, inputs, outputs)

    dense = np.arange(encoding.n_inputs) < encoding.n_dense_inputs
    columns = len(encoding.used)
    first = by_adam(network(encoding.n_inputs, max(32, 2 * outputs)), columns)
    recipes = [replace(first, odds=1.5 * rows / (rows + 300))]
    if not dense.any():
        return recipes

    smooth = by_evidence(network(dense.sum(), 6, 200), _columns_of(encoding)[dense], sharp=False)
    if smooth.network.n_weights <= MOST_WEIGHTS_FOR_MATRIX:
        recipes.append(replace(smooth, sparse=False, most_rows=6000, most_noisy_rows=2500))

    unranked = dense & ~encoding.rank_inputs
    sharp = by_evidence(network(unranked.sum(), 25, 360), _columns_of(encoding)[unranked], sharp=True)
    if sharp.network.sizes[1] > 2 * smooth.network.sizes[1]:
        limits = sharp.limits | {"max_fail": 12, "min_gain": 0.02}
        recipes.append(
            replace(
                sharp, limits=limits, ranks=False, sparse=False, odds=0.1, most_rows=6000, most_noisy_rows=600
            )
        )
    return recipes


def plain_recipe(network: Network, encoding: Encoding) -> Recipe:
    """For a network of the caller's shape."""
    if network.n_weights > MOST_WEIGHTS_FOR_MATRIX:
        return by_adam(network, len(encoding.used))
    return by_evidence(network, _columns_of(encoding), sharp=True)


def by_adam(network: Network, columns: int) -> Recipe:
    # With thousands of levels, updating all weights would cost far more than a small batch's gradient.
    batch_size = 128 * min(ceil(network.n_weights / 30_000), 8)
    return Recipe(
        network,
        ALGORITHMS["adam"],
        _spread_start(0.1, _longest(network, columns), 1.0),
        {"quick": True, "lr": 0.01, "decay": 0.03, "batch_size": batch_size},
        {"epochs": 40, "min_grad": 0.0, "max_fail": 4, "min_gain": 1e-3},
    )


def by_evidence(network: Network, columns: np.ndarray, sharp: bool) -> Recipe:
    """`columns` gives each input's source. A run starts nearly linear, or `sharp` and expecting no noise."""
    n_columns = len(np.unique(columns))
    if sharp:
        prior = _prior(network, columns, inputs=1.0, outputs=1.0)
        start = _spread_start(1.0, _longest(network, n_columns), 0.2)
        options, epochs = {"noise": 0.01, "settling": 6, "tolerance": 3e-3}, 300
    else:
        prior = _prior(network, columns, inputs=10.0, outputs=0.1)
        start = _spread_start(0.2, 0.5, 1.0)
        options, epochs = {"noise": 0.2, "settling": 2, "tolerance": 1e-2}, 40
    return Recipe(network, EVIDENCE, start, options | {"prior": prior}, {"epochs": epochs, "max_fail": 0})


def _columns_of(encoding: Encoding) -> np.ndarray:
    """A number for each input's source column. A rank counts as a column of its own."""
    widths = [place.stop - place.start for place in encoding.slices.values()]
    return np.repeat(np.arange(len(widths)), widths) + len(widths) * encoding.rank_inputs


def _prior(network: Network, columns: np.ndarray, inputs: float, outputs: float) -> Prior:
    """A group for each column's first weights, and for each layer's biases and other weights.

    A weight's expected precision is the number of signals that its unit adds up, times `inputs` in the
    first layer and `outputs` in the last. The output biases are nearly free.
    """
    names, columns = np.unique_inverse(columns)
    groups, centres = [], [inputs * len(names)] * len(names)
    for depth, (below, units) in enumerate(zip(network.sizes, network.sizes[1:], strict=False)):
        last = depth == len(network.transfer) - 1
        groups.append(np.full(units, len(centres)))
        centres.append(0.01 if last else 1.0)
        if depth:
            groups.append(np.full(below * units, len(centres)))
            centres.append(below * (outputs if last else 1.0))
        else:
            groups.append(columns.repeat(units))
    return Prior(np.concatenate(groups), np.array(centres), np.arange(len(centres)) < len(names))


def _longest(network: Network, columns: int) -> float:
    """Nguyen and Widrow's length of a unit's weights, for inputs of variance 1."""
    return 0.8 * network.sizes[1] ** (1 / columns)


def _spread_start(
    shortest: float, longest: float, outputs: float
) -> Callable[[Network, np.random.Generator], np.ndarray]:
    """Glorot's start, with first units that range from gentle to steep and bend all over the inputs."""

    def start(network: Network, rng: np.random.Generator) -> np.ndarray:
        weights = network.initial_weights(rng, "glorot")
        first, *later = network.layers(weights)
        if later:
            lengths = np.geomspace(shortest, longest, first.shape[1])
            first[1:] *= lengths / np.linalg.norm(first[1:], axis=0)
            places = rng.permutation(np.linspace(-1.7, 1.7, len(lengths) + 2)[1:-1])
            first[0] = lengths * places * np.sign(first[1])
            later[-1] *= outputs
        return weights

    return start
