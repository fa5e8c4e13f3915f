"""One run of the study: a data set under one seed, and an algorithm that trains on it."""

import sys
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tansig.algorithms import Algorithm, Stop
from tansig.algorithms.protocols import Vector
from tansig.data.catalogue import Dataset
from tansig.data.encoding import EncodedRows, Encoding
from tansig.data.splitting import Split, split_rows
from tansig.errors import check_choice
from tansig.models.assessment import Outputs
from tansig.models.baselines import baselines
from tansig.network import Network, Objective
from tansig.record import Record
from tansig.study.caps import epoch_cap
from tansig.study.watching import LowestKept, Sampled
from tansig.training import train

FLOOR, DEFAULT_FIT = "known floor", "default fit"
MAX_FAIL = 6
HELD_OUT = 0.15  # for validation, and again for test
# CPU time, which other work on the machine hardly changes. On Windows it ticks only every 15.6 ms, which is
# longer than many runs, so there the wall clock stands in.
CLOCK = time.perf_counter if sys.platform == "win32" else time.thread_time


@dataclass(frozen=True)
class Conditions:
    """The hidden layers and the stopping rules. The defaults are the papers'."""

    hidden: tuple[int, ...] = (15,)
    transfer: str = "tansig"
    epochs: int = 1000
    min_grad: float = 1e-4

    @property
    def layers(self) -> str:
        """Such as "15 + 15 tansig"."""
        return f"{' + '.join(map(str, self.hidden))} {self.transfer}"


@dataclass(frozen=True)
class Run:
    """What to train with, on any seed."""

    algorithm: Algorithm
    options: Mapping[str, object]
    conditions: Conditions
    early_stop: bool = False  # obey the validation stop


class Setup(ABC):
    """A data set under one seed. It gives all algorithms the same rows and the same start."""

    description: str  # of the network and the scaling, for the report
    loss: str  # the name of the error that training lowers
    initialisation: str
    output_transfer: str
    split: Split
    encoding: Encoding
    inputs: EncodedRows
    targets: np.ndarray  # a row for each sample, and a column for each class or target
    names: list[str]  # of those columns
    offset: np.ndarray  # target = network's output * scale + offset
    scale: np.ndarray

    def __init__(self, data: Dataset, seed: int) -> None:
        self.data, self.seed = data, seed
        self._objectives: dict[Network, list[Objective]] = {}

    def network(self, conditions: Conditions) -> Network:
        sizes = (self.encoding.n_inputs, *conditions.hidden, len(self.names))
        return Network(sizes, (*[conditions.transfer] * len(conditions.hidden), self.output_transfer))

    def start(self, network: Network) -> np.ndarray:
        return network.initial_weights(np.random.default_rng(self.seed), method=self.initialisation)

    def objectives(self, network: Network) -> list[Objective]:
        """For the training, validation and test rows. Only the last network's are kept, to save memory."""
        if network not in self._objectives:
            self._objectives = {network: [self._objective(network, part) for part in range(3)]}
        return self._objectives[network]

    def rows(self, part: str) -> np.ndarray:
        """The positions of the "train", "validation" or "test" rows, or of "all"."""
        parts = self.split._asdict() | {"all": np.arange(len(self.targets))}
        check_choice("rows", part, parts)
        return parts[part]

    def outputs(self, network: Network, weights: np.ndarray, rows: np.ndarray) -> Outputs:
        """The network's outputs on these rows, in the targets' own units."""
        return self.paired(network.predict(weights, self.inputs.take(rows)) * self.scale + self.offset, rows)

    def paired(self, predicted: np.ndarray, rows: np.ndarray) -> Outputs:
        return Outputs(self.targets[rows], predicted, self.names, self.data.task)

    def reported(self, record: Record) -> Record:
        """The record with its errors in the units of `error`."""
        return record

    @abstractmethod
    def error(self, predicted: np.ndarray, rows: np.ndarray) -> float:
        """The loss that the networks minimise, for any model's outputs on these rows."""

    @abstractmethod
    def baselines(self) -> dict[str, np.ndarray]:
        """Each baseline's outputs on the test rows."""

    @abstractmethod
    def linear_fit(self) -> np.ndarray:
        """The training rows' outputs by a linear model with the networks' own loss."""

    @abstractmethod
    def _objective(self, network: Network, part: int) -> Objective: ...


class PapersSetup(Setup):
    """MATLAB's fitnet: mapminmax on both sides, linear outputs, and the mse in the targets' own units."""

    description = (
        "The papers state 15 hidden units, the mean squared error (mse), at most 1000 epochs and a gradient "
        "target of 0.0001. The rest is our assumption, from the defaults of MATLAB's fitnet: tansig units "
        "(which paper 1 states), linear outputs, inputs and targets mapped to [-1, 1], Nguyen and Widrow's "
        "start, and a random split. Unlike MATLAB, we learn the mapping from the training rows alone. The "
        "baselines get the same encoded training rows. The depth and rounds of boosting, and the penalty of "
        "logistic regression, are chosen on the networks' validation rows. The default fit is FitNet() or "
        "PatternNet() with no arguments, on the training rows alone."
    )
    loss, initialisation, output_transfer = "mse", "nguyen-widrow", "purelin"

    def __init__(self, data: Dataset, seed: int) -> None:
        super().__init__(data, seed)
        self.split = split_rows(len(data.inputs), HELD_OUT, HELD_OUT, seed=seed, groups=data.groups)
        self.encoding = Encoding.learn(data.inputs, "mapminmax", rows=self.split.train)
        self.inputs = self.encoding.view(data.inputs)
        if data.task == "classification":
            codes, classes = pd.factorize(data.target, sort=True)
            self.targets, self.names = np.eye(len(classes))[codes], list(map(str, classes))
            low, high = np.zeros(len(classes)), np.ones(len(classes))
        else:
            amounts = pd.DataFrame(data.target)
            self.targets, self.names = amounts.to_numpy(float), list(map(str, amounts))
            low, high = self.targets[self.split.train].min(axis=0), self.targets[self.split.train].max(axis=0)
        self.offset, self.scale = (high + low) / 2, (high - low) / 2

    def error(self, predicted: np.ndarray, rows: np.ndarray) -> float:
        return float(np.mean((predicted - self.targets[rows]) ** 2))

    def baselines(self) -> dict[str, np.ndarray]:
        """On the simulation, the true probabilities give the floor."""
        train, validation, test = self.split
        X, X_validation, X_test = (self.inputs.take(rows)[:] for rows in self.split)
        held = X_validation, self.targets[validation]
        predicted = baselines(X, self.targets[train], X_test, self.data.task, self.seed, validation=held)
        predicted[DEFAULT_FIT] = self._default_fit()
        if self.data.probabilities is not None:
            predicted[FLOOR] = self.data.probabilities.to_numpy()[test]
        return predicted

    def linear_fit(self) -> np.ndarray:
        X, targets = self.inputs.take(self.split.train)[:], self.targets[self.split.train]
        X, centre = X - X.mean(axis=0), targets.mean(axis=0)
        return X @ np.linalg.lstsq(X, targets - centre)[0] + centre

    def _default_fit(self) -> np.ndarray:
        from tansig.models.estimators import FitNet, PatternNet

        data, (train, _, test) = self.data, self.split
        X, y, X_test = data.inputs.iloc[train], data.target.iloc[train], data.inputs.iloc[test]
        groups = None if data.groups is None else data.groups.iloc[train]
        with warnings.catch_warnings(action="ignore"):
            if data.task == "regression":
                return FitNet(random_state=self.seed).fit(X, y, groups=groups).predict(X_test)[:, None]
            model = PatternNet(random_state=self.seed).fit(X, y, groups=groups)
            by_class = pd.DataFrame(model.predict_proba(X_test), columns=list(map(str, model.classes_)))
        return by_class.reindex(columns=self.names, fill_value=0.0).to_numpy()

    def _objective(self, network: Network, part: int) -> Objective:
        rows = self.split[part]
        mapped = (self.targets[rows] - self.offset) / self.scale
        return Objective(network, self.inputs.take(rows), mapped, output_weight=self.scale**2)


def lowest_epoch(record: Record) -> int:
    """The best validation epoch of the whole run."""
    return int(np.nan_to_num(record.columns["vperf"], nan=np.inf).argmin())


def perform(run: Run, setup: Setup) -> tuple[Record, Vector]:
    """The record, and the weights at the best validation epoch of the whole run.

    The record's own `weights` are those that a validation stop returns, even if the run went on.
    """
    seeded = {"seed": setup.seed} if "seed" in run.algorithm.options else {}
    with threadpool_limits(1):
        network = setup.network(run.conditions)
        training, validation, test = setup.objectives(network)

        def trained(epochs: int) -> tuple[Record, Vector]:
            start = setup.start(network)
            watched = LowestKept(validation, start)
            record = train(
                training,
                start,
                run.algorithm,
                epochs=epochs,
                min_grad=run.conditions.min_grad,
                max_fail=MAX_FAIL,
                validation=watched,
                test=Sampled(test),
                obey_validation=run.early_stop,
                options={**seeded, **run.options},
                clock=CLOCK,
            )
            if record.stop is Stop.INTERRUPTED:  # An unfinished run must not be stored.
                raise KeyboardInterrupt
            scored = {
                record.best_epoch: record.weights,
                lowest_epoch(record): watched.weights,
                record.epochs: record.final_weights,
            }
            for epoch, weights in scored.items():
                record.columns["tperf"][epoch] = float(test.value(weights))
            return setup.reported(record), watched.weights

        trained(1)  # Compiles the kernels off the clock.
        return trained(epoch_cap(run.algorithm, training, run.conditions.epochs))
