"""Fingerprints of data and code. Those of code ignore its comments and layout."""

import ast
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

PACKAGE = Path(__file__).parents[1]


def digest(*parts: object) -> str:
    """A short hash of plain data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def table_digest(table: pd.DataFrame) -> str:
    return hashlib.sha256(pd.util.hash_pandas_object(table).to_numpy().tobytes()).hexdigest()


def syntax(source: str) -> str:
    """The syntax tree without docstrings."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(tree)


def imported_modules(source: str, package: str = "tansig") -> set[str]:
    """The modules of tansig that a piece of code imports anywhere, as seen from `package`."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            parents = package.rsplit(".", node.level - 1)[:1] if node.level else []
            base = ".".join(filter(None, [*parents, node.module]))
            for alias in node.names:
                names.add(f"{base}.{alias.name}" if _file(f"{base}.{alias.name}") else base)
    return {name for name in names if _file(name)}


def dependencies(modules: Iterable[str], without: Iterable[str] = ()) -> set[str]:
    """The modules and all that they import, never passing through those in `without`."""
    found: set[str] = set()
    waiting = set(modules)
    while waiting := waiting - found - set(without):
        module = waiting.pop()
        found.add(module)
        waiting |= _read(module)[1]
    return found


def code_digest(modules: Iterable[str]) -> str:
    return digest({module: _read(module)[0] for module in modules})


def resource_digest(modules: Iterable[str]) -> str:
    """Covers the templates that lie beside these modules and are named in them."""
    files = [
        path
        for source in filter(None, map(_file, modules))
        for path in source.parent.iterdir()
        if path.is_file() and path.suffix != ".py" and path.name in source.read_text(encoding="utf-8")
    ]
    return digest({path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8") for path in files})


@cache
def _read(module: str) -> tuple[str, set[str]]:
    """A module's fingerprint and imports. Like the module itself, it is read once in a process."""
    path = _file(module)
    assert path is not None, module
    source = path.read_text(encoding="utf-8")
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    return digest(syntax(source)), imported_modules(source, package)


@cache
def _file(module: str) -> Path | None:
    top, *parts = module.split(".")
    if top != "tansig":
        return None
    base = PACKAGE.joinpath(*parts)
    # A name is matched against the listing, since some file systems would take `Network` for `network`.
    if not base.parent.is_dir() or base.name not in {path.stem for path in base.parent.iterdir()}:
        return None
    return next((path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()), None)
