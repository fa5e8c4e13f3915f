"""Compiled shortcuts for numeric columns, where NumPy's several passes would outlast a quick fit.

They give what `Summary.of` and `Encoding.view` give, to rounding, and leave every other case to those.
"""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from tansig.data.encoding import EncodedRows
from tansig.data.summaries import MAX_COLUMNS, ColumnSummary, Moments, Summary
from tansig.data.table import Table
from tansig.network.blocks import as_matrix
from tansig.network.compiling import kernel
from tansig.threads import in_order

_FEWEST_CELLS = 100_000  # below this, loading a kernel costs more than it saves
_CHUNK_ROWS = 16_384
_BLOCK_ROWS = 64


def summarise(table: Table, rows: np.ndarray, weights: np.ndarray | None) -> Summary:
    if weights is None and len(rows) and _suits(table.array):
        chunks = [rows[start : start + _CHUNK_ROWS] for start in range(0, len(rows), _CHUNK_ROWS)]
        moments = reduce(add, in_order(lambda chunk: _moments(table.array, chunk), chunks))
        if np.isfinite(moments.squares).all():
            columns = (ColumnSummary(f"x{k}", "number", column) for k, column in enumerate(moments.each()))
            return Summary(tuple(columns), named=False)
    return Summary.of(table, rows, weights)


def quickened(view: EncodedRows) -> EncodedRows:
    """Worth it for many rows, and for single ones, which tend to be asked for again and again."""
    worth_it = len(view) == 1 or len(view) * len(view.encoding.used) >= _FEWEST_CELLS
    return _CompiledRows(**vars(view)) if worth_it else view


def _suits(array: Any) -> bool:
    plain = isinstance(array, np.ndarray) and array.dtype == np.float64 and array.flags.c_contiguous
    return plain and array.size >= _FEWEST_CELLS and array.shape[1] <= MAX_COLUMNS


class _CompiledRows(EncodedRows):
    def _write(self, part: slice, n_inputs: int) -> np.ndarray:
        encoding, maps = self.encoding, self.encoding.number_maps
        if isinstance(self.source, np.ndarray):
            numbers, others = as_matrix(self._numbers(part)), []
        else:
            columns = self.columns(part)
            numbers = np.empty((len(columns[0]), len(maps.places)))
            for k, place in enumerate(maps.places[:, 0].tolist()):
                numbers[:, k] = columns[place]
            others = [
                (c, values) for c, values in zip(encoding.used, columns, strict=True) if c.kind != "number"
            ]
        inputs = np.empty((len(numbers), n_inputs))
        if not _write_numbers(numbers, *maps, inputs):
            return super()._write(part, n_inputs)  # which names the column with an infinity or a gap
        for column, values in others:
            if (place := encoding.slices[column.name]).stop <= n_inputs:
                lines = np.empty((place.stop - place.start, len(values)))
                column.write(values, lines)
                inputs[:, place] = lines.T
        return inputs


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
def _write_numbers(
    numbers: np.ndarray,
    places: np.ndarray,
    constants: np.ndarray,
    n_knots: np.ndarray,
    knots: np.ndarray,
    out: np.ndarray,
) -> bool:
    """`Column.write` for each column of `numbers`. Says whether all values were finite, once filled in."""
    values, line, finite = np.zeros(_BLOCK_ROWS), np.zeros(_BLOCK_ROWS), True
    for start in range(0, len(numbers), _BLOCK_ROWS):
        rows, inputs = numbers[start : start + _BLOCK_ROWS], out[start : start + _BLOCK_ROWS]
        for k in range(len(places)):
            first, gap = np.uintp(places[k, 1]), places[k, 2]
            offset, scale, limit, fill = constants[k, 0], constants[k, 1], constants[k, 2], constants[k, 3]
            for r in range(len(rows)):
                values[r] = rows[r, k]
            for r in range(len(rows) if gap >= 0 else 0):
                inputs[r, gap] = 1.0 if np.isnan(values[r]) else constants[k, 4]
            for r in range(len(rows)):
                values[r] = fill if np.isnan(values[r]) else values[r]
                line[r] = (values[r] - offset) / scale
            for r in range(len(rows)):
                scaled = line[r]
                if not abs(scaled) < limit:
                    finite &= abs(scaled) < np.inf
                    scaled = np.copysign(limit + np.log1p(abs(scaled) - limit), scaled)
                inputs[r, first] = scaled
            if not n_knots[k]:
                continue
            # The rank is a sum of ramps, which needs no search and so no branch.
            for r in range(len(rows)):
                line[r] = knots[k, 1, 0]
            for j in range(1, n_knots[k]):
                low, high = knots[k, 0, j - 1], knots[k, 0, j]
                slope = (knots[k, 1, j] - knots[k, 1, j - 1]) / (high - low)
                for r in range(len(rows)):
                    value = values[r] if values[r] > low else low
                    line[r] += slope * ((value if value < high else high) - low)
            for r in range(len(rows)):
                inputs[r, first + np.uintp(1)] = line[r]
    return finite
