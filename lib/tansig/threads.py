"""Threads that never change a result: BLAS is held to one, and parts are combined in a fixed order."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import takewhile
from threading import Event, Lock, Thread, local
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  Loads the BLAS that the kernels call, so that it is found below.
from threadpoolctl import ThreadpoolController

Part = TypeVar("Part")
Result = TypeVar("Result")


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _SerialBlas:
    """Holds BLAS to one thread while any caller is inside, and takes over the threads that BLAS was allowed.

    So `OMP_NUM_THREADS`, `threadpool_limits` and joblib's workers limit tansig as they limit NumPy.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._callers = 0
        self._allowed: list[int] = []

    def __enter__(self) -> int:
        with self._lock:
            if self._callers == 0:
                self._allowed = [library.get_num_threads() for library in _blas_libraries()]
                for library in _blas_libraries():
                    library.set_num_threads(1)
            self._callers += 1
            return min(self._allowed or [os.cpu_count() or 1])

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                for library, allowed in zip(_blas_libraries(), self._allowed, strict=True):
                    library.set_num_threads(allowed)


serial_blas = _SerialBlas()
_this_thread = local()  # `crowded` is set while `side_by_side` keeps all threads busy


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="tansig")


def in_order(task: Callable[[Part], Result], parts: Sequence[Part]) -> Iterator[Result]:
    """Run `task` on each part on all threads, and yield the results in order, holding few at a time."""
    with serial_blas as threads:
        if threads == 1 or len(parts) == 1 or getattr(_this_thread, "crowded", False):
            yield from map(task, parts)
            return
        pool = _pool(threads, os.getpid())
        running: deque[Future[Result]] = deque()
        for part in parts:
            running.append(pool.submit(task, part))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def side_by_side(task: Callable[[Part], Result], parts: Sequence[Part], halt: Event) -> list[Result]:
    """Run long tasks on all threads. The first runs on the caller's, which Ctrl-C and displays need.

    Ctrl-C or an error sets `halt`. The tasks should then end soon, and no more are begun, so that there
    may be fewer results than parts.
    """
    waiting = deque(enumerate(parts))
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def work(next_part: tuple[int, Part] | None) -> None:
        _this_thread.crowded = len(parts) >= threads
        try:
            while next_part := next_part or (None if halt.is_set() else take()):
                results[next_part[0]], next_part = task(next_part[1]), None
        except KeyboardInterrupt:
            halt.set()
        except BaseException as error:
            errors.append(error)
            halt.set()
        finally:
            _this_thread.crowded = False

    def take() -> tuple[int, Part] | None:
        with suppress(IndexError):
            return waiting.popleft()
        return None

    with serial_blas as threads:
        first = take()
        helpers = [Thread(target=work, args=[None]) for _ in range(min(threads, len(parts)) - 1)]
        for helper in helpers:
            helper.start()
        work(first)
        while any(helper.is_alive() for helper in helpers):
            try:
                for helper in helpers:
                    helper.join()
            except KeyboardInterrupt:
                halt.set()
    if errors:
        raise errors[0]
    return [results[number] for number in takewhile(results.__contains__, range(len(parts)))]
