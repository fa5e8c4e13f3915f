"""Compiled shortcuts for large float arrays, where NumPy's several passes would outlast a quick fit.

They give what `Summary.of` and `Encoding.view` give, to rounding, and leave every other case to those.
"""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from tansig.data.encoding import EncodedRows
from tansig.data.summaries import MAX_COLUMNS, ColumnSummary, Moments, Summary
from tansig.data.table import Table
from tansig.network.compiling import kernel
from tansig.threads import in_order

_FEWEST_CELLS = 100_000  # below this, loading a kernel costs more than it saves
_CHUNK_ROWS = 16_384


def summarise(table: Table, rows: np.ndarray, weights: np.ndarray | None) -> Summary:
    if weights is None and len(rows) and _suits(table.array):
        chunks = [rows[start : start + _CHUNK_ROWS] for start in range(0, len(rows), _CHUNK_ROWS)]
        moments = reduce(add, in_order(lambda chunk: _moments(table.array, chunk), chunks))
        if np.isfinite(moments.squares).all():
            columns = (ColumnSummary(f"x{k}", "number", column) for k, column in enumerate(moments.each()))
            return Summary(tuple(columns), named=False)
    return Summary.of(table, rows, weights)


def quickened(view: EncodedRows) -> EncodedRows:
    return _ArrayRows(**vars(view)) if _suits(view.source) and view.encoding.affine else view


def _suits(array: Any) -> bool:
    plain = isinstance(array, np.ndarray) and array.dtype == np.float64 and array.flags.c_contiguous
    return plain and array.size >= _FEWEST_CELLS and array.shape[1] <= MAX_COLUMNS


class _ArrayRows(EncodedRows):
    def __getitem__(self, part: slice) -> np.ndarray:
        assert self.encoding.affine is not None
        rows = np.arange(*part.indices(len(self))) if self.rows is None else self.rows[part].copy()
        inputs = np.empty((len(rows), self.shape[1]))
        positions = np.array(self.positions or (), dtype=np.intp)
        finite = _scale(self.source, rows, positions, *self.encoding.affine, inputs)
        return inputs if finite else super().__getitem__(part)


def _moments(array: np.ndarray, rows: np.ndarray) -> Moments:
    low, high, total, squares = _sums(array, rows)
    with np.errstate(all="ignore"):
        mean, spread = array[rows[0]] + total / len(rows), squares - total**2 / len(rows)
    return Moments(np.zeros(len(low), int), np.full(len(low), float(len(rows))), mean, spread, low, high)


@kernel
def _sums(array: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sums are about the first row, so that a large offset costs no precision."""
    origin, width = array[rows[0]], array.shape[1]
    low, high, total, squares = origin.copy(), origin.copy(), np.zeros(width), np.zeros(width)
    for row in rows:
        values = array[row]
        for k in range(width):
            value = values[k]
            low[k] = value if value < low[k] else low[k]
            high[k] = value if value > high[k] else high[k]
            total[k] += value - origin[k]
            squares[k] += (value - origin[k]) ** 2
    return low, high, total, squares


@kernel
def _scale(
    array: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
    offsets: np.ndarray,
    scales: np.ndarray,
    limit: float,
    out: np.ndarray,
) -> bool:
    """Says whether all inputs are finite. No `positions` means all columns."""
    for r in range(len(rows)):
        values, inputs = array[rows[r]], out[r]
        if len(positions):
            for k in range(len(offsets)):
                inputs[k] = (values[positions[k]] - offsets[k]) / scales[k]
        else:
            for k in range(len(offsets)):
                inputs[k] = (values[k] - offsets[k]) / scales[k]
    flat, finite = out.reshape(out.size), True
    for k in range(len(flat)):
        if not abs(flat[k]) < limit:
            finite &= abs(flat[k]) < np.inf
            flat[k] = np.copysign(limit + np.log1p(abs(flat[k]) - limit), flat[k])
    return finite
