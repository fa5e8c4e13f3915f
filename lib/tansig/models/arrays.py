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
        others = []
        if isinstance(self.source, list):
            columns = self.columns(part)
            others = [pair for pair in zip(encoding.used, columns, strict=True) if pair[0].kind != "number"]
            numbers = np.empty((len(columns[0]), len(maps.n_knots)))
            for k, place in enumerate(maps.places[0].tolist()):
                numbers[:, k] = columns[place]
            rows = np.arange(len(numbers))
        elif self.rows is not None and self.positions is None and _suits(self.source):
            numbers, rows = self.source, self.rows[part].astype(np.intp)
        else:
            numbers = as_matrix(self._numbers(part))
            rows = np.arange(len(numbers))
        inputs = np.empty((len(rows), n_inputs))
        if not _write_numbers(numbers, rows, *maps, inputs):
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
        for k in range(width):  # Separate loops, since only short ones are vectorised.
            low[k] = values[k] if values[k] < low[k] else low[k]
            high[k] = values[k] if values[k] > high[k] else high[k]
        for k in range(width):
            step = values[k] - origin[k]
            total[k] += step
            squares[k] += step * step
    return low, high, total, squares


@kernel
def _write_numbers(
    numbers: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
    constants: np.ndarray,
    n_knots: np.ndarray,
    knots: np.ndarray,
    out: np.ndarray,
) -> bool:
    """`Column.write` for these rows of `numbers`. Says whether all values were finite, once filled in."""
    offsets, scales, limits, fills = constants[0], constants[1], constants[2], constants[3]
    firsts, gaps, width, finite = places[1], places[2], len(offsets), True
    scaled, values, ranks = np.empty(width), np.zeros(_BLOCK_ROWS), np.zeros(_BLOCK_ROWS)
    raw = np.empty((_BLOCK_ROWS, width))
    for start in range(0, len(rows), _BLOCK_ROWS):
        block, inputs = rows[start : start + _BLOCK_ROWS], out[start : start + _BLOCK_ROWS]
        for r in range(len(block)):  # A bare copy lets the reads of scattered rows overlap.
            for k in range(width):
                raw[r, k] = numbers[np.uintp(block[r]), k]
        for r in range(len(block)):
            unusual = False
            for k in range(width):
                scaled[k] = (raw[r, k] - offsets[k]) / scales[k]
                unusual |= not abs(scaled[k]) < limits[k]
            for k in range(width if unusual else 0):
                if not abs(scaled[k]) < limits[k]:
                    value = (fills[k] - offsets[k]) / scales[k] if np.isnan(raw[r, k]) else scaled[k]
                    finite &= abs(value) < np.inf
                    excess = abs(value) - limits[k]
                    scaled[k] = np.copysign(limits[k] + np.log1p(excess), value) if excess > 0 else value
            for k in range(width):
                inputs[r, np.uintp(firsts[k])] = scaled[k]

        for k in range(width):
            for r in range(len(block) if gaps[k] >= 0 else 0):
                inputs[r, gaps[k]] = 1.0 if np.isnan(raw[r, k]) else constants[4, k]
            if not n_knots[k]:
                continue
            for r in range(len(block)):
                value = raw[r, k]
                values[r], ranks[r] = fills[k] if np.isnan(value) else value, knots[k, 1, 0]
            for j in range(1, n_knots[k]):  # A sum of ramps needs no search, and so no branch.
                low, high = knots[k, 0, j - 1], knots[k, 0, j]
                slope = (knots[k, 1, j] - knots[k, 1, j - 1]) / (high - low)
                for r in range(len(block)):
                    value = values[r] if values[r] > low else low
                    ranks[r] += slope * ((value if value < high else high) - low)
            for r in range(len(block)):
                inputs[r, np.uintp(firsts[k] + 1)] = ranks[r]
    return finite
