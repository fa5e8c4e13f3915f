"""How good a model's outputs are: metrics, and the ROC and gains curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tansig.data.splitting import Split
from tansig.data.task import TASKS
from tansig.errors import InputError, check_choice


@dataclass(frozen=True, eq=False)
class Outputs:
    """A model's outputs beside their targets: a row per sample, and a column per class or target.

    Both are in the target's own units; classes are one-hot, 0 or 1.
    """

    targets: np.ndarray
    outputs: np.ndarray
    names: Sequence[str]
    task: str

    def __post_init__(self) -> None:
        check_choice("task", self.task, TASKS)
        if not self.targets.shape == self.outputs.shape == (len(self.targets), len(self.names)):
            raise InputError(
                f"Targets {self.targets.shape} and outputs {self.outputs.shape} must have the same rows "
                f"and a column for each of {len(self.names)} names."
            )

    @classmethod
    def of(
        cls, target: ArrayLike, outputs: ArrayLike, task: str, names: Sequence[object] | None = None
    ) -> "Outputs":
        """Pair outputs with labels or numbers. `names` are the outputs' classes, by default sorted."""
        if task == "classification":
            labels = pd.Index(np.ravel(target))
            classes = labels.dropna().unique().sort_values() if names is None else pd.Index(names)
            codes = classes.get_indexer(labels)
            if (codes < 0).any():
                check_choice("class", labels[codes < 0].tolist()[0], classes)
            targets, names = np.eye(len(classes))[codes], list(classes)
        else:
            table = pd.DataFrame(target)
            targets = table.to_numpy(float)
            if names is None:
                names = [f"target {name + 1}" if isinstance(name, int) else name for name in table]
        outputs = np.asarray(outputs, float)
        return cls(targets, outputs[:, None] if outputs.ndim == 1 else outputs, [*map(str, names)], task)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> "Outputs":
        return replace(self, targets=self.targets[rows], outputs=self.outputs[rows])

    def by_split(self, split: Split) -> dict[str, "Outputs"]:
        """The train, validation and test rows, without the parts that are empty."""
        return {name: self.take(rows) for name, rows in split._asdict().items() if len(rows)}

    @property
    def finite(self) -> bool:
        """Whether there is anything to score: a diverged run leaves outputs too large to square."""
        return len(self) > 0 and bool(np.abs(self.outputs).max() < 1e150)


def metrics(scored: Outputs) -> dict[str, float]:
    """mse, R and r2, and for classes accuracy and auc. One that has no meaning on these rows is NaN.

    mse and R pool all outputs, as MATLAB does. r2 is the mean over outputs, and auc the mean over classes
    of each against the rest.
    """
    names = ["mse", "R", "r2"] + (["accuracy", "auc"] if scored.task == "classification" else [])
    if not scored.finite:
        return dict.fromkeys(names, np.nan) | {"mse": np.inf if len(scored) else np.nan}
    targets, outputs = scored.targets, scored.outputs
    errors = np.mean((targets - outputs) ** 2, axis=0)
    varies = np.ptp(targets, axis=0) > 0
    values = [
        errors.mean(),
        correlation(targets, outputs),
        _mean(1 - errors[varies] / targets.var(axis=0)[varies]),
    ]
    if scored.task == "classification":
        values += [
            np.mean(outputs.argmax(axis=1) == targets.argmax(axis=1)),
            _mean([ranking(targets[:, k], outputs[:, k]).auc for k in np.flatnonzero(varies)]),
        ]
    return dict(zip(names, map(float, values), strict=True))


def correlation(targets: np.ndarray, outputs: np.ndarray) -> float:
    if np.ptp(targets) == 0 or np.ptp(outputs) == 0:
        return np.nan
    return float(np.corrcoef(targets.ravel(), outputs.ravel())[0, 1])


@dataclass(frozen=True, eq=False)
class Ranking:
    """Going down the rows from the highest score: the share passed of all, of one class, and of the rest."""

    rows: np.ndarray
    hits: np.ndarray
    false_alarms: np.ndarray

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.hits, self.false_alarms))

    def gain(self, share: np.ndarray) -> np.ndarray:
        """The share of the class that lies in this top share of the rows."""
        return np.interp(share, self.rows, self.hits)


def ranking(is_member: np.ndarray, score: np.ndarray) -> Ranking:
    """The ROC and gains curves of one class. Tied rows are passed together, so their order is no matter."""
    _, level, count = np.unique(-score, return_inverse=True, return_counts=True)
    rows = np.r_[0, count.cumsum()]
    hits = np.r_[0, np.bincount(level, is_member).cumsum()]
    with np.errstate(invalid="ignore"):
        return Ranking(rows / rows[-1], hits / hits[-1], (rows - hits) / (rows[-1] - hits[-1]))


def gains(scored: Outputs, steps: int = 10) -> pd.DataFrame:
    """For each class present and each top `share` of rows by its output: the `gain` and the `lift`.

    The gain is the share of the class that those rows hold, and the lift is gain / share.
    """
    share = np.arange(1, steps + 1) / steps
    tables = []
    for k in np.flatnonzero(scored.targets.any(axis=0)).tolist():
        gain = ranking(scored.targets[:, k], scored.outputs[:, k]).gain(share)
        tables.append(pd.DataFrame({"class": scored.names[k], "share": share, "gain": gain}))
    return pd.concat(tables, ignore_index=True).assign(lift=lambda table: table["gain"] / table["share"])


def _mean(values: Sequence[float] | np.ndarray) -> float:
    return float(np.mean(values)) if len(values) else np.nan
