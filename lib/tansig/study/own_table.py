"""A user's table as a data set of the study."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from tansig.algorithms import ALGORITHMS
from tansig.data.catalogue import Dataset
from tansig.data.table import Table
from tansig.data.task import Problem
from tansig.errors import InputError
from tansig.io.conventions import attach
from tansig.models.estimators import FitNet, PatternNet
from tansig.models.preparation import Examples
from tansig.models.targets import read_amounts, read_labels
from tansig.network import Network, Objective
from tansig.record import Record
from tansig.study.candidates import Candidate
from tansig.study.experiment import HELD_OUT, Conditions, Setup
from tansig.study.file_names import safe_name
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


class OwnSetup(Setup):
    """Stratified splits, standardised columns, Glorot's start, and for classes softmax with cross-entropy."""

    description = (
        "Columns are standardised on the training rows, and the starting weights are Glorot's. For classes "
        "the outputs are softmax and the error is the cross-entropy. For amounts the outputs are linear, and "
        "the error is the mean squared error (mse) of the standardised targets."
    )
    initialisation = "glorot"
    data: OwnTable

    def __init__(self, data: OwnTable, seed: int) -> None:
        super().__init__(data, seed)
        if data.task == "classification":
            self.loss, self._loss, self.output_transfer = "cross-entropy", "crossentropy", "softmax"
            given = read_labels(data.target)
        else:
            self.loss, self._loss, self.output_transfer = "standardised mse", "mse", "purelin"
            given = read_amounts(data.target)
        # `define_problem` has already asked about extreme targets.
        examples = Examples.of(Table(data.inputs), given, data.weights, data.groups).screened(
            keep_extremes=True
        )
        if examples.n_usable < FEWEST_ROWS:
            raise InputError(f"A study needs {FEWEST_ROWS} rows with a target, not {examples.n_usable}.")
        self.split = examples.split("random", HELD_OUT, HELD_OUT, seed)
        if not all(map(len, self.split)):
            raise InputError("Too few rows share a class or differ in group to hold any out for testing.")
        self.prepared = examples.prepare(self.split, "standard", self._loss)
        self.encoding, self.weights = self.prepared.encoding, data.weights
        self.inputs = self.encoding.view(data.inputs)
        self.offset, self.scale = np.array([self.prepared.targets.offsets, self.prepared.targets.scales])
        if not self.scale.all():
            raise InputError(f"The target {given.names[self.scale.argmin()]!r} is constant in training.")
        self.targets = given.values if given.classes is None else np.eye(len(self.scale))[given.values]
        self.names = list(map(str, given.names if given.classes is None else given.classes))

    def error(self, predicted: np.ndarray, rows: np.ndarray) -> float:
        targets = self.targets[rows]
        if self._loss == "mse":
            terms = ((predicted - targets) / self.scale) ** 2
        else:
            terms = -targets * np.log(np.maximum(predicted, np.finfo(float).eps))
        weights = None if self.weights is None else self.weights.to_numpy(float)[rows]
        return float(np.average(terms.mean(axis=1), weights=weights))

    def _objective(self, network: Network, part: int) -> Objective:
        objective = self.prepared.objective(part, network, self._loss, "standard", 0.0)
        assert isinstance(objective, Objective)  # The table is in memory, and no part is empty.
        return objective


def check_table(
    data: OwnTable, candidates: Iterable[Candidate], seeds: int, conditions: Conditions
) -> OwnTable:
    """Refuse now what would fail in a notebook."""
    weights = max(OwnSetup(data, seed).network(conditions).n_weights for seed in range(seeds))
    for candidate in candidates:
        candidate.algorithm.check_memory(weights)
    return data


def fitted_model(setup: OwnSetup, conditions: Conditions, record: Record) -> FitNet | PatternNet:
    """A run's weights as a model that can be saved, and that scores files as `tansig train`'s do."""
    data = setup.data
    model = (PatternNet if data.task == "classification" else FitNet).from_weights(
        setup.network(conditions),
        record.weights,
        encoding=setup.encoding,
        targets=setup.prepared.targets,
        record=record,
        split=setup.split,
        algorithm=record.algorithm if record.algorithm in ALGORITHMS else None,
    )
    model.n_unlabelled_ = data.unlabelled
    if data.metadata:
        attach(model, data.metadata)
    return model
