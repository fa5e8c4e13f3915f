"""A clock that stands still while loops are compiled or loaded, so that no algorithm is charged for that."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from time import perf_counter

_lock = Lock()
_pauses = 0  # open now, on any thread
_stopped_at = _lost = 0.0


def working_seconds() -> float:
    """Like `perf_counter`, less the time in `paused`."""
    with _lock:
        return (_stopped_at if _pauses else perf_counter()) - _lost


@contextmanager
def paused() -> Iterator[None]:
    global _pauses, _stopped_at, _lost
    with _lock:
        if not _pauses:
            _stopped_at = perf_counter()
        _pauses += 1
    try:
        yield
    finally:
        with _lock:
            _pauses -= 1
            if not _pauses:
                _lost += perf_counter() - _stopped_at
