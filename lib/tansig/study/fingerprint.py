"""Hashes that change whenever a result could: of plain data, of tansig's code, and of a user's algorithm."""

import pickle
import site
import sys
import sysconfig
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from uuid import uuid4

import pandas as pd

PACKAGE = Path(__file__).parents[1]
# The parts of tansig and the libraries that a stored run depends on.
TRAINING_CODE = (
    *("algorithms", "data", "models", "network", "record.py", "threads.py", "training.py"),
    *("study/caps.py", "study/experiment.py", "study/measures.py", "study/own_table.py", "study/watching.py"),
)
TRAINING_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn")
LIBRARIES = ("tansig", *TRAINING_LIBRARIES, "matplotlib", "papermill", "typst")

_INSTALLED = (PACKAGE, sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def digest(*parts: object) -> str:
    """A short hash of any values. A user's function counts with all that it refers to."""
    stream = BytesIO()
    try:
        _ContentPickler(stream).dump(parts)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError, RecursionError):
        return uuid4().hex  # Something in it cannot be compared, so nothing stored is reused.
    return sha256(stream.getvalue()).hexdigest()[:32]


def table_digest(table: pd.DataFrame) -> str:
    return sha256(pd.util.hash_pandas_object(table).to_numpy().tobytes()).hexdigest()


@cache
def code_digest(
    parts: tuple[str, ...] = TRAINING_CODE, libraries: tuple[str, ...] = TRAINING_LIBRARIES
) -> str:
    """Of the source and templates in these parts of the package, and of the libraries' versions."""
    files = [file for part in parts for file in (PACKAGE / part, *sorted((PACKAGE / part).rglob("*")))]
    contents = [file.read_text("utf-8") for file in files if file.suffix in (".py", ".html", ".typ")]
    return digest(contents, [version(library) for library in libraries])


def is_users(module: str) -> bool:
    """Whether a module is a notebook or one of the user's files, and not an installed library."""
    if module == "__main__" or module not in sys.modules:
        return True
    file = _file(module)
    return file is not None and not any(file.is_relative_to(str(folder)) for folder in _INSTALLED)


class _ContentPickler(pickle.Pickler):
    """Pickle writes a function, class or module as its name. This one adds its source file and contents."""

    def __init__(self, stream: BytesIO) -> None:
        super().__init__(stream, protocol=4)
        self.fast = True  # Equal values are then written alike, whether or not they are one object.
        self.seen: set[object] = set()

    def persistent_id(self, value: object) -> object:
        if isinstance(value, ModuleType | FunctionType | type):
            if value in self.seen:
                return value.__name__
            self.seen.add(value)
            module = value.__name__ if isinstance(value, ModuleType) else value.__module__
            file = _file(module)
            closure = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
            return value.__name__, file and file.read_bytes(), closure, is_users(module) and _contents(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, set | frozenset):
            return sorted(map(digest, value))
        # Wrappers such as `property`, `functools.cache` and Numba's `njit` stand for the function inside.
        inner = value.fget if isinstance(value, property) else getattr(value, "__wrapped__", None)
        return [inner] if isinstance(inner, FunctionType) else None


def _file(module: str) -> Path | None:
    name = getattr(sys.modules.get(module), "__file__", None)
    return Path(name) if name and Path(name).is_file() else None


def _contents(value: ModuleType | FunctionType | type) -> object:
    """A function's code, defaults and the globals that it names; or the members of a class or module."""
    if isinstance(value, FunctionType):
        used = {name: value.__globals__.get(name) for name in _names(value.__code__)}
        return value.__code__, value.__defaults__, value.__kwdefaults__, used
    members = {
        name: member
        for name, member in vars(value).items()
        if isinstance(member, FunctionType) or not name.startswith("__")
    }
    return members, getattr(value, "__bases__", ())


def _names(code: CodeType) -> list[str]:
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part)]
    return [*code.co_names, *inner]
