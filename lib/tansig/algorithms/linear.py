"""Solves with symmetric matrices. A failure is an answer here, not an exception."""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address
from numpy.typing import DTypeLike
from scipy.linalg import lapack

from tansig.algorithms.protocols import Matrix, Vector

# A pivot below this share of the largest is taken for rounding error.
RANK_TOLERANCE = 1e-12


def cholesky(matrix: Matrix, damping: float | Vector, dtype: DTypeLike = np.float64) -> Matrix | None:
    """The factor of matrix + damping I, in the lower triangle. None if that is not positive definite."""
    # The matrix is symmetric, so its transpose is a plain copy in LAPACK's order.
    factor = np.array(matrix.T, dtype=dtype, order="F")
    np.einsum("ii->i", factor)[:] += damping
    failed = _in_place("dpotrf" if factor.dtype == np.float64 else "spotrf", factor, b"L")
    return None if failed or not np.isfinite(factor.trace()) else factor


def _inverse_factor(factor: Matrix) -> Matrix:
    """Overwrites a float64 factor from `cholesky`."""
    _in_place("dtrtri", factor, b"L", b"N")
    return np.triu(factor.T).T


def _in_place(routine: str, matrix: Matrix, *flags: bytes) -> int:
    """Call LAPACK and return its status. Unlike SciPy's wrappers, ctypes lets other threads run meanwhile."""
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    _routine(routine, len(flags) + 4)(*flags, size, matrix.ctypes.data, size, ctypes.byref(status))
    return status.value


@cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def solve_damped(
    matrix: Matrix, damping: float | Vector, right: Vector, dtype: DTypeLike = np.float64
) -> Vector | None:
    """Solve (matrix + damping I) x = right. None if the system is singular or x is not finite."""
    factor = cholesky(matrix, damping, dtype)
    if factor is None:
        return None
    solution, _ = lapack.get_lapack_funcs("potrs", dtype=dtype)(factor, right, lower=True)
    return solution.astype(float) if np.isfinite(solution).all() else None


def solve_least_squares(matrix: Matrix, right: Vector) -> Vector:
    """The shortest x with matrix x = right, for a semidefinite matrix and a right side in its range.

    A pivoted Cholesky factorisation finds the rank for a small part of the cost of an SVD.
    """
    factor, pivots, rank, _ = lapack.dpstrf(matrix.T, RANK_TOLERANCE * matrix.diagonal().max(), lower=True)
    solution = np.zeros_like(right)
    if rank == 0:
        return solution
    free, dependent = pivots[:rank] - 1, pivots[rank:] - 1
    leading = np.asfortranarray(factor[:rank, :rank])
    solution[free], _ = lapack.dpotrs(leading, right[free], lower=True)
    if dependent.size:
        # Each dependent column is a mix of the free ones; share the solution out among them.
        mix, _ = lapack.dtrtrs(leading, factor[rank:, :rank].T, lower=True, trans=1)
        shared = solve_damped(mix @ mix.T, 1.0, solution[free])
        if shared is not None:
            solution[free], solution[dependent] = shared, shared @ mix
    return solution


def inverse_diagonal(matrix: Matrix, damping: Vector) -> Vector | None:
    """The diagonal of the inverse of matrix + diag(damping), or None if that is not positive definite."""
    factor = cholesky(matrix, damping)
    if factor is None:
        return None
    inverse = _inverse_factor(factor)
    return np.einsum("ij,ij->j", inverse, inverse)


def effective_parameters(matrix: Matrix, damping: float) -> float:
    """n - damping tr((matrix + damping I)^-1): how many directions the matrix rules, not the damping."""
    factor = cholesky(matrix, damping)
    if factor is not None:
        inverse = _inverse_factor(factor).ravel(order="K")
        effective = len(matrix) - damping * (inverse @ inverse)
        if effective > 0:
            return effective
    # Rounding has swamped one of the two terms, which the eigenvalues keep apart.
    eigenvalues = np.maximum(lapack.dsyevd(matrix, compute_v=False)[0], 0)
    return (eigenvalues / (eigenvalues + damping)).sum()
