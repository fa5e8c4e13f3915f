"""A user's table as a data set of the study. It is trained as `FitNet` and `PatternNet` would train it."""

import json
import os
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from tansig.data.catalogue import Dataset
from tansig.data.table import Table
from tansig.data.task import Problem
from tansig.errors import InputError
from tansig.models.preparation import Examples
from tansig.models.targets import read_amounts, read_labels
from tansig.network import Network, Objective
from tansig.study.document.names import safe_name
from tansig.study.experiment import HELD_OUT, Setting
from tansig.study.fingerprint import table_digest

FEWEST_ROWS = 20


@dataclass(frozen=True, eq=False)
class OwnTable(Dataset):
    weights: pd.Series | None = None
    notes: list[str] = field(default_factory=list)
    unlabelled: int = 0
    metadata: dict[str, Any] = field(default_factory=dict)  # goes into the model file


def pack(problem: Problem, name: str, metadata: dict[str, Any] | None = None) -> bytes:
    """The problem as one Parquet file, for the notebooks' `table` parameter."""
    parts = {role: getattr(problem, role) for role in ("inputs", "target", "groups", "weights")}
    frames = {
        role: pd.DataFrame(part).rename(columns=str) for role, part in parts.items() if part is not None
    }
    table = pd.concat(frames.values(), axis=1)
    table.columns = pd.Index(map(str, range(table.shape[1])))  # one column may play two roles
    about = {
        "title": name,
        "task": problem.task,
        "notes": problem.notes(),
        "unlabelled": problem.unlabelled,
        "metadata": metadata or {},
    }
    table.attrs = {"roles": json.dumps({role: list(frame) for role, frame in frames.items()}), "about": about}
    packed = BytesIO()
    table.to_parquet(packed, index=False)
    return packed.getvalue()


def unpack(packed: str | os.PathLike[str] | BytesIO) -> OwnTable:
    table = pd.read_parquet(packed)
    if "roles" not in table.attrs:
        raise InputError(f"{packed} was not made by tansig.study.own_table.pack.")
    roles, about, table.attrs = json.loads(table.attrs["roles"]), table.attrs["about"], {}
    parts, first = {}, 0
    for role, names in roles.items():
        part = table.iloc[:, first : first + len(names)].set_axis(names, axis=1)
        parts[role] = part if role == "inputs" or len(names) > 1 else part.iloc[:, 0]
        first += len(names)
    data = OwnTable(name=safe_name(about["title"]), origin="Your table", checksum="", **parts, **about)
    return replace(data, checksum=table_digest(table))


class OwnSetup:
    """Stratified splits, standardised columns, Glorot's start, and for classes softmax with cross-entropy."""

    def __init__(self, data: OwnTable, seed: int) -> None:
        self.seed, classifying = seed, data.task == "classification"
        self.loss = "crossentropy" if classifying else "mse"
        answers = read_labels(data.target) if classifying else read_amounts(data.target)
        examples = Examples.of(Table(data.inputs), answers, data.weights, data.groups)
        if examples.n_usable < FEWEST_ROWS:
            raise InputError(f"A study needs {FEWEST_ROWS} rows with a target, not {examples.n_usable}.")
        self.split = examples.split("random", HELD_OUT, HELD_OUT, seed)
        if not all(map(len, self.split)):
            raise InputError("Too few rows share a class or differ in group to hold any out for testing.")
        self.prepared = examples.prepare(self.split, "standard", self.loss)
        self.encoding, self.weights = self.prepared.encoding, examples.weights
        self.inputs = self.encoding.view(data.inputs)
        self.offset, self.scale = np.array([self.prepared.targets.offsets, self.prepared.targets.scales])
        if not self.scale.all():
            raise InputError(f"The target {answers.names[self.scale.argmin()]!r} is constant in training.")
        self.targets = np.eye(len(self.scale))[answers.values] if classifying else answers.values
        self._objectives: dict[Network, list[Any]] = {}

    def network(self, setting: Setting) -> Network:
        last = "purelin" if self.loss == "mse" else "softmax"
        transfers = (setting.transfer,) * len(setting.hidden)
        return Network((self.encoding.n_inputs, *setting.hidden, len(self.scale)), (*transfers, last))

    def start(self, network: Network) -> np.ndarray:
        return network.initial_weights(np.random.default_rng(self.seed), method="glorot")

    def objectives(self, network: Network) -> list[Objective]:
        if network not in self._objectives:
            parts = [self.prepared.objective(part, network, self.loss, "standard", 0.0) for part in range(3)]
            self._objectives = {network: parts}  # a large table's copies would add up over a sweep
        return self._objectives[network]

    def error(self, outputs: np.ndarray, rows: np.ndarray) -> float:
        """The loss that the networks minimise, for any model's outputs on these rows."""
        targets = self.targets[rows]
        if self.loss == "mse":
            terms = ((outputs - targets) / self.scale) ** 2
        else:
            terms = -targets * np.log(np.maximum(outputs, np.finfo(float).eps))
        return float(
            np.average(terms.mean(axis=1), weights=None if self.weights is None else self.weights[rows])
        )
