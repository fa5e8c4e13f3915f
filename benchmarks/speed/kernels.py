"""One gradient, and one epoch of Levenberg-Marquardt, on random rows that cannot be merged."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import torch

from speed import peers
from speed.timing import Result, seconds, typical, typical_seconds
from tansig import Network, Objective, train
from tansig.plots.ticks import number

# rows, layer sizes, softmax. The last gradient and the last two epochs played no part in tuning.
GRADIENTS = [
    (1_000, (9, 15, 2), False),
    (100_000, (20, 15, 4), False),
    (100_000, (80, 50, 4), False),
    (1_000_000, (20, 15, 4), False),
    (100_000, (20, 15, 4), True),
    (100_000, (20, 15, 15, 4), False),
    (7_000, (5, 10, 1), False),
    (30_000, (33, 22, 7), True),
    (300_000, (12, 20, 10, 3), True),
]
EPOCHS = [
    (20_000, (20, 15, 4), False),
    (20_000, (20, 15, 1), False),
    (20_000, (20, 15, 15, 4), False),
    (10_000, (8, 10, 1), False),
    (50_000, (12, 10, 3), False),
    (10_000, (30, 20, 6), False),
]


def _problem(rows: int, sizes: tuple[int, ...], softmax: bool) -> tuple:
    rng = np.random.default_rng(0)
    network = Network(sizes, ("tansig",) * (len(sizes) - 2) + ("softmax" if softmax else "purelin",))
    X = rng.normal(size=(rows, sizes[0]))
    T = network.predict(3 * network.initial_weights(rng, "glorot"), X)
    objective = Objective(network, X, T, "crossentropy" if softmax else "mse")
    case = f"{rows:,} rows, {'-'.join(map(str, sizes))}{', softmax' * softmax}"
    return case, objective, network.initial_weights(rng, "glorot"), X, T


def gradients() -> Iterator[Result]:
    makers = {
        "scikit-learn": peers.sklearn_gradient,
        "PyTorch": peers.torch_gradient,
        "JAX": peers.jax_gradient,
    }
    for shape in GRADIENTS:
        case, objective, w, X, T = _problem(*shape)
        ours = objective.network.layers(objective.value_and_gradient(w)[1])[0][1:]
        times = {}
        for name, make in makers.items():
            gradient = make(objective.network.layers(w), X, T, shape[2])
            theirs = gradient()  # equal but for each library's constant factor
            np.testing.assert_allclose(
                theirs / np.linalg.norm(theirs), ours / np.linalg.norm(ours), atol=1e-9
            )
            times[name] = typical_seconds(gradient)
        best = min(times, key=times.get)
        yield Result(
            "loss and gradient",
            case,
            typical_seconds(partial(objective.value_and_gradient, w)),
            best,
            times[best],
            2,
        )


def lm_epochs() -> Iterator[Result]:
    """The first epoch from one start, without either side's set-up."""
    for shape in EPOCHS:
        case, objective, w, X, T = _problem(*shape)
        layers, data = objective.network.layers(w), (torch.tensor(X), torch.tensor(T))
        theirs = min(
            typical(partial(_torch_epoch, layers, data, chunk), 0.3) for chunk in (500, 2000, 10_000)
        )
        ours = typical(partial(_our_epoch, objective, w))
        yield Result(
            "trainlm epoch", case, ours, "torch-levenberg-marquardt", theirs, 10 if T.shape[1] > 2 else 4
        )


def _our_epoch(objective: Objective, w: np.ndarray) -> float:
    before, after = train(objective, w, "trainlm", epochs=1).columns["seconds"]
    return after - before


def _torch_epoch(layers: list, data: tuple, chunk: int) -> float:
    return seconds(partial(peers.torch_lm(layers, torch.float64, False, chunk).training_step, *data))


def scaling() -> pd.DataFrame:
    """Milliseconds an epoch, and the factor on a tenth of the rows."""
    rows = {}
    for count in (10_000, 100_000, 1_000_000):
        _, objective, w, *_ = _problem(count, (20, 15, 4), False)
        rows[f"{count:,}"] = {
            name: 1e3 * typical_seconds(partial(train, objective, w, name, epochs=epochs)) / epochs
            for name, epochs in {"traingd": 10, "trainscg": 10, "trainlm": 1, "sampled-lm": 3}.items()
        }
    times = pd.DataFrame(rows).T
    factors = (times / times.shift()).map(lambda factor: "" if pd.isna(factor) else f" ({factor:.1f}x)")
    return (times.map(lambda time: f"{number(time)} ms") + factors).rename_axis("rows").reset_index()


def arithmetic_limit() -> str:
    """How near the kernels come to the rate of a large BLAS product, counting their products alone."""
    square = np.random.default_rng(0).random((2000, 2000))
    peak = 2 * 2000**3 / typical_seconds(lambda: square @ square)
    _, objective, w, *_ = _problem(100_000, (20, 15, 4), False)
    gradient = (
        2
        * (2 * (21 * 15 + 16 * 4) + 15 * 4)
        * 1e5
        / typical_seconds(partial(objective.value_and_gradient, w))
    )
    matrix = (
        2 * (231 * 120 + 21 * 16 * 60 + 136 * 10) * 1e5 / typical_seconds(partial(objective.gauss_newton, w))
    )
    return (
        f"A large float64 matrix product runs here at {peak / 1e9:.0f} GFLOP/s. On 100,000 rows of a 20-15-4 "
        f"network, the gradient's products run at {gradient / peak:.0%} of that, with the time of tanh "
        f"counted against them, and those of J'J at {matrix / peak:.0%}."
    )
