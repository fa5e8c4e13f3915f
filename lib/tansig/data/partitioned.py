"""A value for each partition of a table. A table in memory has one partition; `cluster.shards` has many."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Protocol, TypeVar

import numpy as np

Result = TypeVar("Result")


class Partitioned(Protocol):
    """In each method, `function` gets a partition's value, and then its item of each of `others`.

    Each of `others` is a sequence, or values of the same kind as these.
    """

    def __len__(self) -> int: ...

    def take(self, partitions: Iterable[int]) -> "Partitioned":
        """Only the partitions with these numbers."""

    def map(self, function: Callable[..., object], *others: Any) -> "Partitioned":
        """The results, which stay where their partitions are."""

    def gather(self, function: Callable[..., Result], *others: Any) -> list[Result]:
        """The results, brought to the caller."""

    def total(self, function: Callable[..., Result], *others: Any) -> Result:
        """The sum of the results, added in a fixed order."""


@dataclass(frozen=True)
class InMemory:
    """`Partitioned` values in this process."""

    values: Sequence[Any]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, partitions: Iterable[int]) -> "InMemory":
        return InMemory([self.values[number] for number in partitions])

    def map(self, function: Callable[..., object], *others: Any) -> "InMemory":
        return InMemory(self.gather(function, *others))

    def gather(self, function: Callable[..., Result], *others: Any) -> list[Result]:
        columns = (other.values if isinstance(other, InMemory) else other for other in others)
        return [function(*arguments) for arguments in zip(self.values, *columns, strict=True)]

    def total(self, function: Callable[..., Result], *others: Any) -> Result:
        return reduce(add, self.gather(function, *others))


def is_one_table(values: Partitioned) -> bool:
    """Whether there is a single partition, in this process."""
    return isinstance(values, InMemory) and len(values) == 1


def draw_rows(sizes: Sequence[int] | np.ndarray, most: int, seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """A random draw from partitions of these sizes, which does not depend on where they were cut.

    Gives each partition's rows, and the order that shuffles them once they are joined.
    """
    starts = np.cumsum([0, *sizes])
    drawn = np.random.default_rng(seed).choice(starts[-1], min(most, starts[-1]), replace=False)
    if len(sizes) == 1:
        return [drawn], np.arange(len(drawn))
    order = np.argsort(drawn)
    each = np.split(drawn[order], np.searchsorted(drawn[order], starts[1:-1]))
    return [rows - start for rows, start in zip(each, starts, strict=False)], np.argsort(order)
