"""Counting an algorithm's passes over the rows, so that no algorithm has to score itself."""

from collections.abc import Callable, Sized
from typing import Any

import numpy as np

from tansig.algorithms.protocols import Vector


class Counted:
    """Stands in for an objective. Each call is one pass, and a call on a sample is its share of one."""

    def __init__(self, objective: Any, whole: "Counted | None" = None, share: float = 1.0) -> None:
        self._objective, self._whole, self._share = objective, whole, share
        self.passes = 0.0

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._objective, name)
        if name in ("value", "gauss_newton", "hessian", "hessian_product"):
            return self._counting(attribute)
        if name == "adam_steps":
            return self._adam_steps
        return self._sample if name == "sample" else attribute

    def value_and_gradient(self, weights: Vector) -> tuple[float, Vector]:
        (self._whole or self).passes += self._share
        perf, gradient = self._objective.value_and_gradient(weights)
        # NumPy's floats overflow to inf where Python's raise, and a copy outlives a reused buffer.
        return np.float64(perf), np.array(gradient, dtype=np.float64)

    def _counting(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            (self._whole or self).passes += self._share
            return method(*arguments, **keywords)

        return call

    def _adam_steps(self, state: np.ndarray, batches: np.ndarray, *arguments: Any) -> tuple[float, Vector]:
        (self._whole or self).passes += (
            self._share * self._objective.rows_in(batches) / self._objective.n_rows
        )
        return self._objective.adam_steps(state, batches, *arguments)

    def _sample(self, rows: Sized, *arguments: Any, **keywords: Any) -> "Counted":
        share = self._share * len(rows) / self._objective.n_rows
        return Counted(self._objective.sample(rows, *arguments, **keywords), self._whole or self, share)
