"""What --out may replace: never an input, and without --force only an earlier output of the same kind."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from tansig.errors import InputError, Remedy

_ANOTHER = Remedy("Name another file with {}.", "out")


def check_out(
    out: Path, inputs: Iterable[str | PathLike[str] | None], is_own: Callable[[Path], bool], force: bool
) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder.", _ANOTHER)
    for source in (Path(source) for source in inputs if source):
        if source.is_dir() and source.resolve() in out.resolve().parents and out.suffix.lower() == ".parquet":
            raise InputError(f"{out} would become part of the input {source}.", _ANOTHER)
        if out.exists() and source.exists() and out.samefile(source):
            raise InputError(f"Writing {out} would overwrite the input {source}.", _ANOTHER)
    if force or not out.exists() or not out.stat().st_size:
        return
    with suppress(Exception):  # Whatever cannot be read is no earlier output.
        if is_own(out):
            return
    raise InputError(
        f"Writing {out} would overwrite a file that this command did not write.",
        _ANOTHER,
        Remedy("To replace it, add {}.", "force"),
    )


def is_model(path: Path) -> bool:
    return re.match(rb'\s*\{\s*"format":\s*"tansig model"', _start(path)) is not None


def is_scorer(path: Path) -> bool:
    return _start(path).startswith(b'"""A neural network exported by tansig.')


def is_scored_table(path: Path) -> bool:
    """Whether the file is one table whose last columns are those that `predict` adds."""
    if path.suffix.lower() == ".xlsx":
        from python_calamine import CalamineWorkbook

        with CalamineWorkbook.from_path(path) as book:
            (only,) = book.sheet_names
            names = [*map(str, book.get_sheet_by_name(only, load_merged_cells=False).to_python(nrows=1)[0])]
    elif path.suffix.lower() == ".parquet":
        from pyarrow import parquet

        names = parquet.read_schema(path).names
    else:
        import csv

        with path.open(encoding="utf-8-sig", newline="") as file:
            names = next(csv.reader(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ","))
    added = r"\nprediction(\n(probability_.*|lower|upper))*|(\n(prediction|lower|upper)_.*){2,}"
    return re.search(rf"(?:{added})\Z", "\n".join(names)) is not None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)
