"""The matrices and tables of a MAT-file."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse

from tansig.data.names import find_columns, numbered
from tansig.errors import InputError, Remedy
from tansig.io.cells import EITHER_WAY, ReadOptions, check_width, parsing

try:
    # Importing it sets this option of pandas, which is the user's to choose.
    with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", True):
        from matio import load_from_mat
except ImportError:  # It has no build for Intel Macs. SciPy reads the matrices of versions up to 7.
    from scipy.io import loadmat as load_from_mat


def read_matrices(path: Path, options: ReadOptions) -> pa.Table:
    """Variables side by side: a vector `t` gives the column t, and a matrix `x` gives x1, x2, ..."""
    quiet = warnings.catch_warnings(action="ignore")  # mat-io warns of unrelated objects.
    with parsing("a MAT-file"), quiet, pd.option_context("future.infer_string", True):
        variables = load_from_mat(str(path))
    found = {name: value for name, value in variables.items() if _is_data(value) and name[0] != "_"}
    if options.sheet is not None:
        found = {name: found[name] for name in find_columns(str(options.sheet), found, "matrix")}
    else:
        found = {name: value for name, value in found.items() if value.shape != (1, 1)} or found
    if not found:
        raise InputError("It holds no numeric matrix and no table.")

    count = _sample_count(found, options.samples)
    names: list[str] = []
    columns: list[pa.Array] = []
    for name, value in found.items():
        if isinstance(value, pd.DataFrame):
            table = pa.Table.from_pandas(value)
            names, columns = names + table.column_names, columns + table.columns
            continue
        across = value.shape[1] == count and (value.shape[0] != count or options.samples == "columns")
        vectors = value if across else value.T
        check_width(len(names) + vectors.shape[0])
        names += numbered(name, vectors.shape[0])
        columns += map(pa.array, (vectors.toarray() if issparse(vectors) else vectors).astype(np.float64))
    return pa.table(columns, names)


def _is_data(value: object) -> bool:
    if type(value) is np.ndarray or issparse(value):
        return value.ndim == 2 and 0 not in value.shape and value.dtype.kind in "biuf"  # type: ignore[attr-defined]
    return isinstance(value, pd.DataFrame) and not value.empty


def _sample_count(found: dict[str, np.ndarray | pd.DataFrame], samples: str | None) -> int:
    """All matrices must lie the same way. A vector may lie either way, and a table's samples are its rows."""

    def length(value: np.ndarray | pd.DataFrame, axis: int) -> int:
        if isinstance(value, pd.DataFrame):
            return len(value)
        return max(value.shape) if 1 in value.shape and len(found) > 1 else value.shape[axis]

    lengths = [{length(value, axis) for value in found.values()} for axis in (0, 1)]
    rows, columns = (each.pop() if len(each) == 1 else 0 for each in lengths)
    listed = ", ".join(f"{name} ({value.shape[0]} by {value.shape[1]})" for name, value in found.items())
    choose = Remedy("Choose some with {}.", "sheet")
    if not (count := {"rows": rows, "columns": columns, None: max(rows, columns)}[samples]):
        raise InputError(f"Its matrices differ in their number of samples: {listed}.", choose)
    narrowest = min(value.shape[0] * value.shape[1] // count for value in found.values())
    if samples or narrowest == 1 or (count > narrowest and not 0 < rows < columns):
        return count
    ways = [remedy for remedy, possible in zip(EITHER_WAY, (rows, columns), strict=True) if possible]
    raise InputError(f"It is not clear how the samples lie in {listed}.", *[choose] * (len(found) > 1), *ways)
