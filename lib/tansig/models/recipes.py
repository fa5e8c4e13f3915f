"""How each kind of network is shaped, started and stopped. docs/models.md gives the reasons."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, inf

import numpy as np

from tansig.algorithms import ALGORITHMS, Algorithm
from tansig.algorithms.evidence import Prior, evidence
from tansig.algorithms.registry import GAUSS_NEWTON
from tansig.data.encoding import EncodedRows, Encoding
from tansig.models.parameters import Settings, build_network
from tansig.network import Network
from tansig.threads import serial_blas

EVIDENCE = Algorithm("evidence", evidence, GAUSS_NEWTON, min_grad=0.0, matrices=4)
FEWEST_ROWS_FOR_ADAM = 100  # On fewer, its share of a blend would be too small to keep.
_MOST_WEIGHTS_FOR_MATRIX = 1500
_MOST_ROWS_FOR_MATRIX = 7200
_MOST_BASIS_CELLS = 10_000_000
_SHARP_WEIGHTS = 360
_ADAM_RATE = 0.015
_BIAS_PRECISION = 0.01  # of an output

Start = Callable[[Network, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Recipe:
    """One way to train a network."""

    network: Network
    algorithm: Algorithm
    start: Start | str  # a function, or the name of a method of `Network.initial_weights`
    options: Settings
    limits: Settings  # for `train`; the caller's own go first
    regularization: float = 0.0
    odds: float = 1.0  # its weight against other recipes of the same error
    most_noisy_rows: float = inf  # it is tried if rows x the share of the error left by the others is less
    # The rest is for a committee.
    inputs: np.ndarray | None = None  # the numbers of the dense inputs that it takes, unless it takes all
    basis: np.ndarray | None = None  # If given, the network takes those inputs times this matrix.
    most_rows: float = inf  # that a member gets
    trial_limits: Settings | None = None  # These hold while rows are left out. It then goes on with all.

    @property
    def dtype(self) -> type:
        return np.float32 if self.options.get("quick") else np.float64

    def going_on(self) -> "Recipe":
        """For a start that is trained already. Its error is a fair guess at the noise."""
        changes = {"noise": 1.0, "settling": 0} if self.algorithm is EVIDENCE else {"lr": _ADAM_RATE / 5}
        return replace(self, options=self.options | changes)


def default_recipes(settings: Settings, sample: EncodedRows, outputs: int, rows: int) -> list[Recipe]:
    """What each member of the default committee blends, in the order in which they are tried."""
    encoding = sample.encoding

    def network(inputs: int, most_units: int, weights: float = inf) -> Network:
        units = int(np.clip(weights / (inputs + 1 + outputs), 1, most_units))
        return build_network(settings | {"hidden": units}, inputs, outputs)

    wide = by_adam(network(encoding.n_inputs, max(32, 2 * outputs)), len(encoding.used), rows)
    wide = replace(wide, odds=1.5 * rows**2 / (rows**2 + 300**2))
    if wide.network.transfer[-1] == "exp":  # Claims are mostly noise, so they need larger batches.
        batch_size = max(wide.options["batch_size"], 128 * min(ceil(rows / 20_000), 8))
        options, limits = {"batch_size": batch_size}, {"min_gain": wide.limits["min_gain"] / 5}
        wide = replace(wide, options=wide.options | options, limits=wide.limits | limits)
    columns, dense = _columns_of(encoding), np.arange(encoding.n_dense_inputs)
    if not len(dense):
        return [wide]
    unranked = dense[~encoding.rank_inputs[dense]]
    smooth = _smooth(network(len(dense), 6, 160), columns[dense])
    sharp = _sharp(network(len(unranked), 25, _SHARP_WEIGHTS), columns[unranked])

    recipes = [wide]
    if rows < FEWEST_ROWS_FOR_ADAM and smooth.network.n_weights <= _MOST_WEIGHTS_FOR_MATRIX:
        recipes = [replace(smooth, inputs=dense)]
    elif smooth.network.sizes[1] > 1:  # One unit would add little to the straight line.
        recipes.append(replace(smooth, inputs=dense, most_rows=_MOST_ROWS_FOR_MATRIX))
    if wide.network.transfer[0] == "tansig":  # The line joins the others as tansig units.
        recipes += _straight(wide.network, sample, unranked, len(np.unique(columns[unranked])))
    if sharp.network.sizes[1] > len(unranked):  # A curve in all directions needs a unit for each.
        recipes.append(replace(sharp, inputs=unranked, most_rows=_MOST_ROWS_FOR_MATRIX))
    return recipes


def plain_recipes(network: Network, encoding: Encoding, rows: int) -> list[Recipe]:
    """For a network of the caller's shape. One of them is chosen."""
    if network.n_weights > _MOST_WEIGHTS_FOR_MATRIX:
        return [by_adam(network, len(encoding.used), rows)]
    return both_starts(network, encoding)


def both_starts(network: Network, encoding: Encoding) -> list[Recipe]:
    """The evidence from a smooth start and, if there is a hidden layer, from a sharp one."""
    columns = _columns_of(encoding)
    return [_smooth(network, columns), _sharp(network, columns)][: len(network.transfer)]


def by_adam(network: Network, columns: int, rows: int) -> Recipe:
    # With thousands of levels, updating all weights would cost far more than a small batch's gradient.
    batch_size = 128 * min(ceil(network.n_weights / 30_000), 8)
    return Recipe(
        network,
        ALGORITHMS["adam"],
        _spread_start(0.1, _longest(network, columns), 1.0),
        options={"quick": True, "lr": _ADAM_RATE, "decay": min(30 / rows, 0.1), "batch_size": batch_size},
        limits={"epochs": 40, "min_grad": 0.0, "max_fail": 4, "min_gain": 0.003},
    )


def _straight(like: Network, sample: EncodedRows, inputs: np.ndarray, columns: int) -> list[Recipe]:
    """The evidence on a linear model with one precision for all slopes, as in ridge regression, if it fits.

    It follows a straight line far into the inputs' tails, where a hidden layer flattens.
    """
    network = Network((min(len(inputs), len(sample)), like.sizes[-1]), like.transfer[-1:])
    if network.n_weights > _MOST_WEIGHTS_FOR_MATRIX or len(inputs) * network.sizes[0] > _MOST_BASIS_CELLS:
        return []
    basis = None
    if len(sample) < len(inputs):  # The best slopes lie in the space that the rows span.
        with serial_blas:
            basis, _ = np.linalg.qr(sample.dense_and_ones(slice(None))[0][:, inputs].T)
    groups = (np.arange(network.n_weights) < network.sizes[1]).astype(int)  # the slopes, and the biases
    prior = Prior(groups, np.array([columns, _BIAS_PRECISION]), np.zeros(2, bool))
    recipe = replace(_smooth(network, np.zeros(network.sizes[0])), options={"prior": prior}, odds=2.0)
    return [replace(recipe, inputs=inputs, basis=basis, most_rows=_MOST_ROWS_FOR_MATRIX)]


def _smooth(network: Network, columns: np.ndarray) -> Recipe:
    """The evidence, from a nearly linear start that expects noise. `columns` gives each input's source."""
    prior = _prior(network, columns, inputs=10.0 if network.sizes[2:] else 1.0, outputs=0.1)
    return Recipe(
        network,
        EVIDENCE,
        _spread_start(0.2, 0.5, 1.0),
        options={"prior": prior},
        limits={"epochs": 300, "max_fail": 0},
        most_noisy_rows=2500,
    )


def _sharp(network: Network, columns: np.ndarray) -> Recipe:
    """The evidence, from a curved start that expects no noise."""
    prior = _prior(network, columns, inputs=1.0, outputs=1.0)
    return Recipe(
        network,
        EVIDENCE,
        _spread_start(1.0, _longest(network, len(np.unique(columns))), 0.2),
        options={"prior": prior, "noise": 0.01, "settling": 6, "tolerance": 0.003},
        limits={"epochs": 300, "max_fail": 0},
        odds=0.05,
        most_noisy_rows=600 * (_SHARP_WEIGHTS / network.n_weights) ** 2,  # The weights cost by their square.
        trial_limits={"epochs": 80, "max_fail": 4, "min_gain": 0.02},
    )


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
        centres.append(_BIAS_PRECISION if last else 1.0)
        if depth:
            groups.append(np.full(below * units, len(centres)))
            centres.append(below * (outputs if last else 1.0))
        else:
            groups.append(columns.repeat(units))
    return Prior(np.concatenate(groups), np.array(centres), np.arange(len(centres)) < len(names))


def _longest(network: Network, columns: int) -> float:
    """Nguyen and Widrow's length of a unit's weights, for inputs of variance 1."""
    return 0.8 * network.sizes[1] ** (1 / columns)


def _spread_start(shortest: float, longest: float, outputs: float) -> Start:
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
