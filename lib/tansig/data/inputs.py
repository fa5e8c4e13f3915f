"""How one column becomes network inputs, and how that is chosen from its statistics."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tansig.data.summaries import ColumnSummary, Moments, named_like_id
from tansig.data.table import factorize, read_numbers
from tansig.data.values import GAP_WORDS, is_number, key_days, level_key
from tansig.errors import InputError

MAX_LEVELS = 100  # with an input of their own, in one column
RARE = 5  # a level with fewer training rows is pooled with the other rare ones
USED = ("number", "date", "category")
LEFT_OUT = ("empty", "constant", "identifier", "free text", "unused")
_CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}


@dataclass(frozen=True)
class Column:
    """Plain data. A number or date gives (x - offset) / scale; a category gives an input for each level."""

    name: str
    kind: str  # one of USED or LEFT_OUT
    offset: float = 0.0
    scale: float = 1.0
    fill: float | None = None  # stands in for a gap; None refuses gaps
    indicator: bool = False  # a last input marks the gaps
    cycles: tuple[float, ...] = ()  # periods in days; each adds a sine and a cosine
    levels: tuple[str, ...] = ()  # keys, "" for a gap
    pooled: bool = False  # one more level takes the rare and the unseen
    shares: tuple[float, ...] = ()  # of the levels in training; they stand in for an unknown value
    means: tuple[tuple[float, ...], ...] = ()  # if given, a category's `lookup`, in place of one-hot inputs
    missing: tuple[str, ...] = ()  # keys of words and codes that count as gaps, such as "refused" or "-999"
    off: float = 0.0  # a yes-or-no input is 1 or this

    @cached_property
    def lookup(self) -> np.ndarray:
        """A category's inputs (rows) for each level, and last for an unknown value (columns)."""
        if self.means:
            return np.array(self.means)
        ones = np.column_stack([np.eye(len(self.shares)), self.shares])
        return self.off + (1 - self.off) * (ones[1:] if len(ones) == 2 else ones)

    @cached_property
    def codes(self) -> dict[str, int]:
        """The column of `lookup` for each key. Any other key takes the one after the levels."""
        codes = {"": len(self.levels) + self.pooled} | {level: code for code, level in enumerate(self.levels)}
        if set(self.levels) - {""} == {"no", "yes"}:  # they may arrive as booleans
            codes |= {"0": codes["no"], "1": codes["yes"]}
        return codes | dict.fromkeys(self.missing, codes[""])

    @cached_property
    def input_names(self) -> list[str]:
        if self.means:
            return [f"{self.name} (level mean {place + 1})" for place in range(len(self.means))]
        if self.kind == "category":
            levels = [level or "(gap)" for level in self.levels] + ["(other)"] * self.pooled
            return [f"{self.name}={level}" for level in levels[-len(self.lookup) :]]
        waves = [f"{self.name} ({wave} {days:g} days)" for days in self.cycles for wave in ("sin", "cos")]
        return [self.name, *waves] + [f"{self.name} (gap)"] * self.indicator if self.kind in USED else []

    def read(self, values: Any) -> np.ndarray:
        """A raw column as one number or code for each row, which `write` takes in any slices."""
        if self.kind != "category":
            return read_numbers(values, self.name, self.kind, self.missing)
        places, distinct = factorize(values)
        codes = [self.codes.get(key, len(self.levels)) for key in map(level_key, distinct)]
        return np.array(codes, dtype=np.min_scalar_type(len(self.levels) + 1))[places]

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, of shape (inputs, rows)."""
        if self.kind == "category":
            self.lookup.take(values, axis=1, out=out, mode="clip")
            return
        first = out[0]
        first[:] = values
        known = np.isfinite(first)
        complete = known.all()
        if not complete:
            if np.isinf(first).any():
                raise infinity_in(self.name)
            if self.fill is None:
                raise InputError(
                    f"Column {self.name!r} has gaps (NaN), and this model has no value for them."
                )
            first[~known] = self.fill
        for place, days in enumerate(self.cycles):
            angle = first % days * (2 * np.pi / days)
            out[1 + 2 * place], out[2 + 2 * place] = np.sin(angle) * known, np.cos(angle) * known
        if self.indicator:
            out[-1] = np.where(known, self.off, 1.0)
        first -= self.offset
        first /= self.scale


def infinity_in(name: str) -> InputError:
    return InputError(f"Column {name!r} holds an infinity; replace it with a number or leave it empty.")


def offset_and_scale(moments: Moments, scaling: str) -> tuple[float, float]:
    """Under "standard", mean and standard deviation; otherwise as `scaling` says."""
    half = moments.high / 2 - moments.low / 2
    if scaling == "none":
        return 0.0, 1.0
    if is_constant(moments):
        return moments.low, 1.0
    deviation = math.sqrt(moments.squares / moments.weight)
    if scaling == "mapminmax" or not 0 < deviation < math.inf:  # squares overflow near 1e154
        return moments.low + half, half
    return moments.mean, deviation


def is_constant(moments: Moments) -> bool:
    """To rounding, since scaling would turn the difference between 0.1 + 0.2 and 0.3 into a signal."""
    return moments.high - moments.low <= 1e-15 * abs(moments.high)


def choose_column(summary: ColumnSummary, scaling: str) -> Column:
    off = -1.0 if scaling == "mapminmax" else 0.0
    name, counts = summary.name, summary.counts
    keys = counts.keys() - {""}
    present = counts.total() - counts[""]
    # Distinct whole numbers may be a real predictor, such as x = 0..n, so the name must agree.
    distinct = len(keys) > (0.2 if len(keys) > MAX_LEVELS else 0.9) * present and present >= 10
    if distinct and named_like_id(name) and all(map(str.isdigit, filter(is_number, keys))):
        return Column(name, "identifier")
    if summary.storage in ("number", "date"):
        return _measure(name, summary.storage, summary.moments, summary.timed, (), scaling, off)

    if summary.storage == "text" and (parsed := _parse(keys - GAP_WORDS)):
        kind, numbers = parsed
        values = np.array([numbers.get(key, np.nan) for key in counts])
        timed = bool((values[np.isfinite(values)] % 1 > 0).any())
        (moments,) = Moments.of(values, np.array(list(counts.values()), dtype=float)).each()
        words = tuple(sorted(keys - GAP_WORDS - numbers.keys()))
        return _measure(name, kind, moments, timed, words, scaling, off)

    if not keys or len(counts) == 1:
        return Column(name, "constant" if keys else "empty")
    enough = min(RARE, max(2, counts.total() // 100))

    def rank(key: str) -> tuple[int, str]:
        return -counts[key], key

    common = sorted((key for key in counts if counts[key] >= enough), key=rank) or [min(counts, key=rank)]
    if len(keys) <= 10 and len(keys) < present:  # few enough to keep all, however rare
        common = list(counts)
    elif sum(counts[key] for key in keys if counts[key] == 1) > 0.9 * present:
        wordy = sum(key.count(" ") for key in keys) >= 3 * len(keys)
        return Column(name, "free text" if wordy else "identifier")
    levels = sorted(common[:MAX_LEVELS])
    sizes = [counts[level] for level in levels]
    rest = counts.total() - sum(sizes)
    pooled = rest >= enough
    sizes += [rest] * pooled
    if len(sizes) < 2:
        return Column(name, "constant")
    shares = tuple(size / sum(sizes) for size in sizes)
    return Column(name, "category", levels=tuple(levels), pooled=pooled, shares=shares, off=off)


def _parse(keys: set[str]) -> tuple[str, dict[str, float]] | None:
    """Text that is really numbers or dates, but for a few words such as "refused" among many values."""
    dates = {key: days for key in keys if (days := key_days(key)) is not None}
    numbers = {} if dates else {key: float(key) for key in keys if is_number(key)}
    found = len(dates or numbers)
    if found and (found == len(keys) or (found > 20 and len(keys) - found <= 5)):
        return ("date", dates) if dates else ("number", numbers)
    return None


def _measure(
    name: str, kind: str, moments: Moments, timed: bool, words: tuple[str, ...], scaling: str, off: float
) -> Column:
    if not moments.weight:
        return Column(name, "empty")
    if math.isinf(moments.low) or math.isinf(moments.high):
        raise infinity_in(name)
    if is_constant(moments) and not moments.gaps:
        return Column(name, "constant")
    offset, scale = offset_and_scale(moments, scaling)
    span = moments.high - moments.low
    # The variance reaches this bound only if every value is the lowest or the highest (Bhatia and Davis).
    # Near it are flags with some gaps filled in, whose rare value standardising would turn into an outlier.
    bound = (moments.high - moments.mean) * (moments.mean - moments.low)
    if scaling == "standard" and moments.squares / moments.weight > 0.9 * bound > 0:
        offset, scale = moments.low, span
    periods = [days for cycle, days in _CYCLES.items() if timed or cycle != "day"] if kind == "date" else []
    cycles = tuple(days for days in periods if span >= 1.5 * days)
    return Column(name, kind, offset, scale, moments.mean, moments.gaps > 0, cycles, missing=words, off=off)
