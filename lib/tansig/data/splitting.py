"""Which rows train, which stop the training, and which test it.

Each row draws a lot, a hash of the seed and of its position or group, and the parts are ranges of lots. So
a chunk of a table needs only its first position and the thresholds to split its own rows.
"""

from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from tansig.data.table import as_column, factorize
from tansig.data.values import level_key
from tansig.errors import InputError

STRATUM_SHIFT = np.uint64(44)


class Split(NamedTuple):
    """Row positions, counted from 0."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @classmethod
    def from_indices(cls, n_rows: int, train: Any, validation: Any = (), test: Any = ()) -> "Split":
        """A split that the caller chose, as positions or masks. Rows in no part are not used."""
        parts = []
        for name, given in zip(cls._fields, (train, validation, test), strict=True):
            rows = np.asarray(() if given is None else given)
            if rows.dtype == bool and rows.shape == (n_rows,):
                rows = np.flatnonzero(rows)
            whole = rows.ndim == 1 and rows.dtype.kind in "iuf" and (rows % 1 == 0).all()
            if not whole or ((rows < 0) | (rows >= n_rows)).any():
                raise InputError(f"The {name} rows must be a mask, or positions from 0 to {n_rows - 1}.")
            parts.append(rows.astype(np.intp))
        if not len(parts[0]):
            raise InputError("The split has no training rows.")
        uses = np.bincount(np.concatenate(parts))
        if uses.max() > 1:
            raise InputError(f"Row {uses.argmax()} appears more than once in the split.")
        return cls(*parts)


def split_rows(
    n_rows: int,
    validation: float = 0.15,
    test: float = 0.15,
    *,
    seed: int = 0,
    strata: Any = None,
    groups: Any = None,
    ordered: bool = False,
) -> Split:
    """Split at random in these fractions. Training always gets a row, so on tiny tables a part may be empty.

    strata: a class for each row. Each is split in the same fractions, and has a row in training.
    groups: a label for each row. Rows of one group stay together, and every class still reaches training.
    ordered: the first rows train, the next validate and the last test. A group goes where it first appears.
    """
    if not (validation >= 0 and test >= 0 and validation + test < 1):
        raise InputError(
            f"The validation and test fractions ({validation}, {test}) must be 0 or more, with a sum below 1."
        )
    classes = None if strata is None or ordered else _class_codes(_per_row("strata", strata, n_rows))
    if groups is not None:
        part = _by_group(_per_row("groups", groups, n_rows), validation, test, seed, classes, ordered)
    elif ordered:
        cuts = np.concatenate(cut_points(np.array([n_rows]), validation, test))
        return Split(*np.split(np.arange(n_rows), cuts))
    else:
        part = _by_row(n_rows, validation, test, seed, classes)
    return Split(*(np.flatnonzero(part == code) for code in range(3)))


def draw_lots(identities: np.ndarray, seed: int) -> np.ndarray:
    """SplitMix64 (Steele, Lea and Flood) of each position or group hash."""
    lots = identities.astype(np.uint64)
    lots *= np.uint64(0x9E3779B97F4A7C15)
    lots += np.uint64(_text_hash(str(seed)))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        lots ^= lots >> np.uint64(shift)
        lots *= np.uint64(factor)
    return lots


def split_keys(identities: np.ndarray, seed: int, classes: np.ndarray | None = None) -> np.ndarray:
    """Each row's class above the top of its lot, so that one sort orders the lots within each class."""
    keys = draw_lots(identities, seed)
    keys >>= np.uint64(64) - STRATUM_SHIFT
    if classes is not None:
        keys |= classes.astype(np.int64, copy=False).view(np.uint64) << STRATUM_SHIFT
    return keys


def group_identities(groups: Any, first_row: int = 0) -> np.ndarray:
    """The hash of each row's group. A row without a group is its own, and goes by its position."""
    codes, distinct = factorize(groups)
    hashes = np.array([_text_hash(key) if key else 0 for key in map(level_key, distinct)], np.uint64)[codes]
    return np.where(hashes, hashes, np.arange(first_row, first_row + len(codes), dtype=np.uint64))


def _text_hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _per_row(name: str, values: Any, n_rows: int) -> Any:
    values = as_column(values)
    if values.shape != (n_rows,):
        raise InputError(
            f"Expected {name} with one value for each of {n_rows} rows, got shape {values.shape}."
        )
    return values


def _class_codes(strata: Any) -> np.ndarray:
    """Numbered in sorted order, so that labels and their codes give the same split."""
    numbered = isinstance(strata, np.ndarray) and strata.dtype.kind in "iu"
    if numbered and 0 <= strata.min() <= strata.max() < 2**16:
        return strata.astype(np.intp, copy=False)
    codes, distinct = factorize(strata)
    return np.unique([str(value) for value in distinct], return_inverse=True)[1][codes]


def _apportion(sizes: np.ndarray, fraction: float) -> np.ndarray:
    """This fraction of each size. Rounding is carried on, so that the total is right."""
    return np.diff(np.floor(np.cumsum(sizes) * fraction + 0.5).astype(np.intp), prepend=0)


def cut_points(sizes: np.ndarray, validation: float, test: float) -> tuple[np.ndarray, np.ndarray]:
    """Where validation and test begin in each stratum."""
    spare = np.maximum(sizes - 1, 0)
    held = np.minimum(_apportion(sizes, validation + test), spare)
    for _ in range(int(validation > 0) + int(test > 0) - held.sum()):  # a row for each part, if there is one
        held[(spare - held).argmax()] += (spare > held).any()
    tested = _apportion(held, test / (validation + test or 1))
    if validation and test and held.sum() > 1:
        if not tested.any():
            tested[held.argmax()] += 1
        elif (tested == held).all():
            tested[held.argmax()] -= 1
    return sizes - held, sizes - tested


def _by_row(n_rows: int, validation: float, test: float, seed: int, classes: np.ndarray | None) -> np.ndarray:
    part = np.zeros(n_rows, dtype=np.int8)
    if not n_rows or not validation + test:
        return part
    lots = split_keys(np.arange(n_rows), seed, classes)
    sizes = np.array([n_rows]) if classes is None else np.bincount(classes)
    ranked = np.sort(lots)
    for cut, fraction in zip(cut_points(sizes, validation, test), (validation + test, test), strict=True):
        if fraction:
            last = ranked[np.cumsum(sizes) - sizes + cut - 1]
            part += lots > (last if classes is None else last.take(classes))
    return part


def _by_group(
    groups: Any, validation: float, test: float, seed: int, classes: np.ndarray | None, ordered: bool
) -> np.ndarray:
    lots = draw_lots(group_identities(groups), seed)
    _, first, group, sizes = np.unique(lots, return_index=True, return_inverse=True, return_counts=True)
    order = np.argsort(first) if ordered else np.arange(len(sizes))
    wanted = 1 + (validation > 0) + (test > 0)
    if len(sizes) < wanted:
        raise InputError(f"This split needs at least {wanted} groups, but there are {len(sizes)}.")

    # Cut between groups, as near to the fractions as leaves each part a group.
    middles = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(group)
    end = len(sizes)
    if test:
        end = int(np.clip(np.searchsorted(middles, 1 - test), wanted - 1, end - 1))
    start = int(np.clip(np.searchsorted(middles, 1 - test - validation), 1, end - 1)) if validation else end
    part = np.zeros(len(sizes), dtype=np.int8)
    part[order[start:end]], part[order[end:]] = 1, 2
    if classes is not None:
        for missing in np.setdiff1d(classes, classes[part[group] == 0]):
            holders = group[classes == missing]
            if part[holders].all():
                part[holders.min()] = 0
    return part[group]
