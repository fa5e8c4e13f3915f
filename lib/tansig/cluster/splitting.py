"""The split that `split_rows` would give the whole table, found without collecting it.

Every row gets a key, and each part is a range of keys. Only the keys near the ends of the ranges travel.
"""

from functools import partial

import numpy as np

from tansig.cluster.shards import Shards
from tansig.data.splitting import STRATUM_SHIFT, cut_points

_BIN_BITS = 12


def ends_by_position(n_rows: int, validation: float, test: float) -> np.ndarray:
    """Like those below: the first key of validation (row 0) and of test (row 1), in each stratum."""
    return np.array(cut_points(np.array([n_rows]), validation, test))


def ends_by_row(keys: Shards, sizes: np.ndarray, validation: float, test: float) -> np.ndarray:
    kept = np.cumsum(sizes) - sizes + np.array(cut_points(sizes, validation, test))
    last, _, _ = _ranked(keys, np.maximum(kept.ravel() - 1, 0), len(sizes))
    return last.reshape(kept.shape) + 1


def ends_by_group(keys: Shards, n_rows: int, validation: float, test: float) -> np.ndarray:
    """A group that straddles a cut goes where its middle is."""
    shares = np.array([1 - test - validation, 1 - test])
    straddling, below, up_to = _ranked(keys, np.minimum(shares * n_rows, n_rows - 1).astype(np.int64), 1)
    return (straddling + ((below + up_to) / 2 / n_rows < shares))[:, None]


def parts_of(ends: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """0 for training, 1 for validation and 2 for test."""
    strata = (keys >> STRATUM_SHIFT).astype(np.intp)
    return (keys.astype(np.int64) >= ends[:, strata]).sum(axis=0, dtype=np.int8)


def _ranked(keys: Shards, ranks: np.ndarray, n_strata: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys at these ranks, how many keys lie below each, and how many up to it."""
    bits = max(_BIN_BITS - (n_strata // 16).bit_length(), 1)
    shift = STRATUM_SHIFT - np.uint64(bits)
    counts = keys.total(partial(_histogram, shift, n_strata << bits))
    bins = np.searchsorted(counts.cumsum(), ranks, side="right")
    near = np.sort(np.concatenate(keys.gather(partial(_in_bins, shift, bins))))
    counts[bins] = 0
    left_out = counts.cumsum()[bins]
    found = near[ranks - left_out]
    return (
        found.astype(np.int64),
        left_out + near.searchsorted(found),
        left_out + near.searchsorted(found, "right"),
    )


def _histogram(shift: np.uint64, n_bins: int, keys: np.ndarray) -> np.ndarray:
    return np.bincount((keys >> shift).astype(np.intp), minlength=n_bins)


def _in_bins(shift: np.uint64, bins: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return keys[np.isin((keys >> shift).astype(np.intp), bins)]
