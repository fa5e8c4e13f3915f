"""How the hot loops are compiled, and cached across processes."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numba import njit, types
from numba.core.runtime import rtsys
from numba.extending import overload
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

# Not full `fastmath`, which would assume away the NaN that marks divergence.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_INNER: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_SUMMING: dict[str, Any] = _INNER | {"fastmath": {"contract", "reassoc"}}

# Numba notices a change to a kernel's own file, but not to the files of the loops that it calls.
_SOURCES = sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()[:8]

loop: Callable[[Any], Any] = njit(**_INNER)
"""A function that only compiled code calls."""

summing_loop: Callable[[Any], Any] = njit(**_SUMMING)
"""The same, with leave to regroup its sums across vector lanes."""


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
        return njit(**_OPTIONS)(function)
    load_or_compile = dispatcher.compile
    cache: Any = getattr(dispatcher, "_cache", None)

    def compile_in_turn(signature: Any) -> Any:
        # Two processes that save different signatures at once would claim the same cache file.
        with FileLock(Path(dispatcher.stats.cache_path, f"{function.__name__}.lock")):
            return load_or_compile(signature)

    def load_quickly(signature: Any, context: Any) -> Any:
        # Numba's own first imports all that compiling needs, which takes longer than a small fit.
        rtsys.initialize(context)
        return cache._load_overload(signature, context)

    dispatcher.compile = compile_in_turn
    if hasattr(cache, "_load_overload"):
        cache.load_overload = load_quickly
    return dispatcher


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 16, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size].reshape(shape)
