"""A value for each partition of a table, which stays on the workers.

Each is the result of a task, so Dask can make it again if its worker is lost.
"""

import ctypes
import os
import pickle
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial, reduce
from operator import add
from typing import Any

from distributed import Client, Future

_FAN_IN = 16


class Held:
    """Keeps Dask from looking inside a value, and tells it the size, by which it spills."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.value, protocol=5, buffer_callback=buffers.append)
        return len(rest) + sum(memoryview(buffer).nbytes for buffer in buffers)


@dataclass(frozen=True)
class Shards:
    """`Partitioned` values on a Dask cluster."""

    client: Client
    futures: Sequence[Future | Held]

    @classmethod
    def of(cls, client: Client, values: Iterable[Any]) -> "Shards":
        """The values travel inside the tasks that use them."""
        return cls(client, [Held(value) for value in values])

    def __len__(self) -> int:
        return len(self.futures)

    def take(self, partitions: Iterable[int]) -> "Shards":
        return Shards(self.client, [self.futures[number] for number in partitions])

    def map(self, function: Callable[..., Any], *others: "Shards | Iterable[Any]") -> "Shards":
        columns = [other.futures if isinstance(other, Shards) else [*map(Held, other)] for other in others]
        name = getattr(function, "func", function).__name__.strip("_<>")
        return Shards(
            self.client,
            self.client.map(partial(_apply, function), self.futures, *columns, key=name, pure=False),
        )

    def gather(self, function: Callable[..., Any], *others: "Shards | Iterable[Any]") -> list[Any]:
        return [held.value for held in self._fetch(self.map(function, *others).futures)]

    def total(self, function: Callable[..., Any], *others: "Shards | Iterable[Any]") -> Any:
        """The sum of the results. Its order is fixed, so the workers and their timing cannot change it."""
        sums = self.map(function, *others).futures
        while len(sums) > _FAN_IN:
            batches = [sums[start : start + _FAN_IN] for start in range(0, len(sums), _FAN_IN)]
            sums = self.client.map(_sum, batches, pure=False)
        return _sum(self._fetch(sums)).value

    def _fetch(self, futures: Sequence[Any]) -> list[Held]:
        """Waits for each in turn: the first error is then always the same, and Ctrl-C orphans no `gather`."""
        for future in futures:
            if not future.done():
                future.exception()
            if future.status == "error":
                future.result()
        return self.client.gather(futures)


def _apply(function: Callable[..., Any], *arguments: Held) -> Held:
    _keep_scratch_memory()
    return Held(function(*(argument.value for argument in arguments)))


@cache
def _keep_scratch_memory() -> None:
    """Acts only in a worker process for which Dask has told glibc to give back each freed block over 64 kB.

    That setting makes J'J over four times as slow. Where `mallopt` is absent, only speed is lost.
    """
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == "65536":
        with suppress(AttributeError, OSError, TypeError):
            trim_threshold, mmap_threshold, set_option = -1, -3, ctypes.CDLL(None).mallopt
            set_option(trim_threshold, 32 << 20)
            set_option(mmap_threshold, 16 << 20)


def _sum(terms: Sequence[Held]) -> Held:
    return Held(reduce(add, (term.value for term in terms)))
