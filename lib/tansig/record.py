"""What a training run leaves behind."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, nan
from typing import TYPE_CHECKING, Any

import numpy as np

from tansig import deferred
from tansig.algorithms.protocols import Stop, Vector

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class Record:
    """A run: a row for each epoch from 0, why it ended, and the weights of `best_epoch` and of the last."""

    algorithm: str
    stop: Stop
    best_epoch: int
    weights: Vector
    final_weights: Vector
    columns: dict[str, list[float]]  # the history as plain lists, for callers that can do without pandas

    @property
    def epochs(self) -> int:
        return len(self.columns["epoch"]) - 1

    @cached_property
    def history(self) -> "pd.DataFrame":
        """epoch, seconds, evaluations, perf, vperf, tperf, gradient, val_fail, and the algorithm's own."""
        import pandas as pd

        return pd.DataFrame(self.columns)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON: a number that is absent or not finite becomes None."""
        return {
            "algorithm": self.algorithm,
            "stop": self.stop.value,
            "best_epoch": self.best_epoch,
            "weights": self.weights.tolist(),
            "final_weights": self.final_weights.tolist(),
            "history": {
                name: [value if isfinite(value) else None for value in values]
                for name, values in self.columns.items()
            },
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Record":
        return cls(
            algorithm=data["algorithm"],
            stop=Stop(data["stop"]),
            best_epoch=data["best_epoch"],
            weights=np.array(data["weights"], dtype=np.float64),
            final_weights=np.array(data["final_weights"], dtype=np.float64),
            columns={
                name: [nan if value is None else value for value in values]
                for name, values in data["history"].items()
            },
        )

    def _repr_html_(self) -> str:
        return deferred.record_card(self)

    def __repr__(self) -> str:
        return (
            f"Record({self.algorithm}, stop={self.stop}, epochs={self.epochs}, "
            f"best_epoch={self.best_epoch}, perf={self.columns['perf'][self.best_epoch]:.4g})"
        )
