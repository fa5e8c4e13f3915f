"""How the hot loops are compiled, and cached across processes."""

import logging
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from hashlib import sha256
from pathlib import Path
from subprocess import DEVNULL, Popen
from threading import Thread
from typing import Any, ClassVar

import numpy as np
from filelock import FileLock
from numba import njit, types
from numba.core import event
from numba.extending import overload
from numpy.typing import DTypeLike, NDArray

from tansig.clock import paused
from tansig.threads import serial_blas

Array = NDArray[Any]

_ANNOUNCEMENT = "tansig is compiling its loops, which takes up to half a minute. Later runs reuse them."
# When one of these kernels is not in the cache, these groups of `precompile` will be needed soon.
_HELPERS = {"adam_steps": ("passes", "curvature"), "sweep": ("curvature",)}

# Not full `fastmath`, which would assume away the NaN that marks divergence.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_INNER: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_SUMMING: dict[str, Any] = _INNER | {"fastmath": {"contract", "reassoc"}}

# Numba notices a change to a kernel's own file, but not to the files of the loops that it calls.
_SOURCES = sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()[:8]

loop: Callable[[Any], Any] = njit(**_INNER)
"""A function that only compiled code calls."""

inlined: Callable[[Any], Any] = njit(inline="always", **_INNER)
"""The same, for one that mostly calls others. Numba would optimise all of those again within it."""

summing_loop: Callable[[Any], Any] = njit(**_SUMMING)
"""A `loop` with leave to regroup its sums across vector lanes."""


def by_precision(
    double: Callable[[float], float], single: Callable[[float], float]
) -> Callable[[float], float]:
    """A function for compiled code that is `double` on a float64 and `single` on a float32."""

    def either(x: float) -> float:
        return double(x)

    @overload(either, jit_options=_OPTIONS, strict=False)  # type: ignore[arg-type]
    def choose(x: types.Float) -> Callable[[float], float]:
        return single if x == types.float32 else double

    return either


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that Python calls, cached beside the source or, failing that, in the user's cache."""
    function.__qualname__ += f"_{_SOURCES}"
    try:
        dispatcher = njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable.
        dispatcher = njit(**_OPTIONS)(function)
    load_or_compile, folder = dispatcher.compile, dispatcher.stats.cache_path

    def compile_in_turn(signature: object) -> object:
        # Two processes that save different signatures at once would claim the same cache file.
        lock = FileLock(Path(folder, f"{function.__name__}.lock")) if folder else nullcontext()
        watcher = _CacheMiss(_HELPERS.get(function.__name__, ()) if folder else ())
        with paused(), lock, event.install_listener("numba:compile", watcher):
            return load_or_compile(signature)

    dispatcher.compile = compile_in_turn
    return dispatcher


class _CacheMiss(event.Listener):
    """Says once that compiling has begun, and has other cores compile what training will need next."""

    announced = False
    started: ClassVar[set[str]] = set()

    def __init__(self, groups: tuple[str, ...]) -> None:
        self.groups = groups

    def on_start(self, _: event.Event) -> None:
        if not _CacheMiss.announced:
            _CacheMiss.announced = True
            logging.getLogger("tansig").warning(_ANNOUNCEMENT)
        for group in set(self.groups) - self.started:
            self.started.add(group)
            with serial_blas as threads, suppress(OSError):
                if threads > 1 and not getattr(sys, "frozen", False):
                    command = [sys.executable, "-P", "-m", "tansig.network.precompile", group]
                    quietly = {"stdin": DEVNULL, "stdout": DEVNULL, "stderr": DEVNULL}
                    Thread(target=Popen(command, **quietly).wait, daemon=True).start()  # type: ignore[call-overload]

    def on_end(self, _: event.Event) -> None:
        pass


def start_no_helpers() -> None:
    _CacheMiss.started.update(*_HELPERS.values())


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 16, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size].reshape(shape)
