"""What the notebooks work with: a study, and its results on one data set. Missing runs are made on demand."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tansig.errors import check_choice
from tansig.files import temporary_folder, write_file
from tansig.models.assessment import Outputs
from tansig.models.baselines import BASELINES, baselines
from tansig.plots.style import png_bytes
from tansig.record import Record
from tansig.study import costs, scoring
from tansig.study.costs import by_seed
from tansig.study.document.model import Figure
from tansig.study.experiment import Run
from tansig.study.fingerprint import code_digest, digest
from tansig.study.folder import Folder
from tansig.study.plan import EPOCHS, Settings, defaults, make_plan
from tansig.study.store import Source, Store, store_folder


class Study:
    """Names may be lists or have commas between. Without `out`, all goes to a folder that is then removed.

    table: a user's table, as `own_table.pack` writes it, to take the place of the data sets.
    drawn: the figures in `out` were made from these very runs, so they need no second drawing.
    """

    def __init__(
        self,
        datasets: Any = None,
        algorithms: Any = None,
        seeds: int | None = None,
        epochs: int = EPOCHS,
        *,
        out: str | os.PathLike[str] = "",
        table: str | os.PathLike[str] = "",
        full: bool = False,
        drawn: bool = False,
    ) -> None:
        self.folder = Folder(Path(out) if out else temporary_folder(self), full)
        self.store = Store(store_folder(self.folder.runs))
        self.own, self.drawn = bool(table), drawn
        if table:
            from tansig.study.own_table import OwnSetup, unpack

            data = unpack(table)
            datasets, self.store.sources[data.name] = [data.name], Source(data, OwnSetup)
        self.plan = make_plan(datasets, algorithms, seeds, full, epochs, self.own)

    @cached_property
    def results(self) -> dict[str, "Results"]:
        return {name: Results(self, name) for name in self.plan.datasets}

    @property
    def first(self) -> "Results":
        return self.results[self.plan.datasets[0]]

    def figure(self, name: str, caption: str, draw: Callable[[], Any], width: float = 1.0) -> Figure:
        """Draw a figure into its file, once."""
        path = self.folder.figures / f"{name}.png"
        if not (self.drawn and path.is_file()):
            write_file(path, png_bytes(draw()))
        return Figure(path, caption, width)


class Results:
    def __init__(self, study: Study, name: str) -> None:
        self.study, self.plan, self.store, self.name = study, study.plan, study.store, name
        self.source = self.store.source(name)
        self.data = self.source.data
        self.seeds = self.plan.seeds_on(name)
        self.title = self.data.title if study.own else name
        self.classifying = self.data.task == "classification"
        self.linear = BASELINES[self.data.task][1]
        self.loss = "mse" if not study.own else "cross-entropy" if self.classifying else "standardised mse"
        self.machines: set[str] = set()
        self._records: dict[Run, Record] = {}
        self._rows: dict[Run, dict[str, Any]] = {}
        self._targets: dict[int, float] = {}

    def figure(self, name: str, caption: str, draw: Callable[[], Any], width: float = 1.0) -> Figure:
        return self.study.figure(f"{self.name}/{name}", caption, draw, width)

    def run(self, algorithm: str, seed: int) -> Run:
        check_choice("algorithm", algorithm, self.plan.algorithms)
        return self.plan.runs_of(defaults([algorithm]), self.name, seed + 1)[seed]

    def record(self, run: Run) -> Record:
        if run not in self._records:
            entry = self.store.entry(run)
            record = Record.from_dict(entry["record"])
            # As arrays, the full study's histories take a quarter of the memory.
            compact: Any = {name: np.array(values) for name, values in record.columns.items()}
            self._records[run] = replace(record, columns=compact)
            self.machines.add(entry["machine"])
        return self._records[run]

    def records(self, settings: Settings, seeds: int) -> dict[str, list[Record]]:
        records = [self.record(run) for run in self.plan.runs_of(settings, self.name, seeds)]
        return {label: records[place :: len(settings)] for place, label in enumerate(settings)}

    def outputs(self, run: Run, rows: np.ndarray | None = None) -> Outputs:
        """Of the model that validation stopping returns, on these rows or on all."""
        rows = np.arange(len(self.data.inputs)) if rows is None else rows
        return scoring.outputs(
            self.data, self.source.setup(run.seed), run.setting, self.record(run).weights, rows
        )

    def table(self, settings: Settings, seeds: int) -> pd.DataFrame:
        """A row for each setting and seed."""
        runs = self.plan.runs_of(settings, self.name, seeds)
        return pd.DataFrame(
            {"dataset": self.name, "algorithm": run.setting.algorithm, "setting": label, "seed": run.seed}
            | self._row(run)
            for run, label in zip(runs, list(settings) * seeds, strict=True)
        )

    @cached_property
    def main(self) -> pd.DataFrame:
        """Every algorithm at its default options."""
        return self.table(defaults(self.plan.algorithms), self.seeds)

    def sweep(self, settings: Settings) -> pd.DataFrame:
        return self.table(settings, self.plan.sweep_seeds)

    def median_run(self, algorithm: str) -> Run:
        """The seed in the middle by final training error; of two, the lower."""
        errors = by_seed(self.main, "train_perf")[algorithm].sort_values(kind="stable")
        return self.run(algorithm, int(errors.index[(len(errors) - 1) // 2]))

    @cached_property
    def baselines(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"dataset": self.name, "setting": name, "seed": seed, **scores}
            for seed in range(self.seeds)
            for name, scores in self._per_seed(scoring.baseline_metrics, seed).items()
        )

    def loss_target(self, seed: int) -> float:
        if seed not in self._targets:
            pace = ["trainlm"] if "trainlm" in self.plan.algorithms else self.plan.algorithms
            lowest = min(np.min(self.record(self.run(name, seed)).columns["perf"]) for name in pace)
            self._targets[seed] = costs.loss_target(
                self._per_seed(scoring.linear_training_error, seed), lowest
            )
        return self._targets[seed]

    def _row(self, run: Run) -> dict[str, Any]:
        def score() -> dict[str, float]:
            return scoring.test_metrics(self.outputs(run, self.source.setup(run.seed).split.test))

        if run not in self._rows:
            summary = costs.summarise(self.record(run), self.loss_target(run.seed))
            # A run that the clock stops may end elsewhere when it is made again, so the epoch is in the key.
            key = digest(self.store.key(run), summary["best_epoch"], _scoring_code())
            self._rows[run] = summary | self.store.remember(key, score)
        return self._rows[run]

    def _per_seed(self, measure: Callable[[Any, Any], Any], seed: int) -> Any:
        key = digest(self.source.key, self.data.checksum, seed, measure.__name__, _scoring_code())
        return self.store.remember(key, lambda: measure(self.data, self.source.setup(seed)))


@cache
def _scoring_code() -> str:
    modules = [scoring.__name__, Outputs.__module__, baselines.__module__]
    return digest(code_digest(modules), version("scikit-learn"))
