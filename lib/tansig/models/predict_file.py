"""Scoring a file: its own columns, and after them a model's predictions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tansig.data.names import find_columns, match_columns, some_names
from tansig.data.values import level_key
from tansig.errors import InputError, Remedy
from tansig.io.cells import TEXT, ReadOptions
from tansig.io.column_types import Format, Hints, interpret, labelled
from tansig.io.conventions import Conventions
from tansig.io.reading import Reading, open_table, to_series
from tansig.io.sources import EITHER_WAY
from tansig.models.fitted import Fitted
from tansig.models.formats.model_file import load_fitted

_CHOOSE = Remedy("Name its inputs in order with {}.", "inputs"), Remedy("Leave others out with {}.", "drop")


@dataclass(frozen=True)
class Scored:
    reading: Reading
    predictions: dict[str, pa.Array]
    notes: list[str]

    def table(self, typed: bool) -> pa.Table:
        """Every row and column of the file, as it was typed or, if `typed`, as numbers and dates."""
        return self.beside(dict(self._inputs(typed)))

    def beside(self, columns: dict[str, Any]) -> pa.Table:
        names = list(columns)
        for at, name in enumerate(names):  # A file that was scored before keeps its old predictions.
            while name in self.predictions or (name != names[at] and name in columns):
                name += " (input)"
            names[at] = name
        return pa.table([*columns.values(), *self.predictions.values()], [*names, *self.predictions])

    def _inputs(self, typed: bool) -> Iterator[tuple[str, pa.Array]]:
        cells, options = self.reading.cells, self.reading.options
        known = match_columns(self.reading.formats, cells.columns)
        formats = {source: self.reading.formats[name] for name, source in known.items()}
        as_is = find_columns(options.text, cells.columns)
        for name, column in cells.columns.items():
            format = formats.get(name)
            stays_text = not typed or name in as_is or (format and format.kind == "text")
            if name in cells.labels:
                column = labelled(column, cells.labels[name], Hints()) or column
            elif column.type == TEXT and not stays_text:
                format = format or Format("text", options.decimal, options.dates)
                with suppress(InputError):  # A column in doubt stays as it was typed.
                    values, found = interpret(column, Hints(decimal=format.decimal, order=format.order))
                    column = values if found.kind in ("number", "date") else column
            yield name, pa.array(to_series(column)) if column.type == pa.float64() else column


def scorer(
    model_path: Path,
    path: Path,
    options: ReadOptions,
    net: str | None = None,
    inputs: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> Callable[[pa.Table | None], Scored]:
    """Applies a model file, or the MATLAB network `net` of a .mat file, to a table or to given rows of it.

    Where the model's inputs have no names, they are the columns `inputs`, or all but `drop`, in order.
    """
    if model_path.suffix.lower() == ".mat":
        from tansig.models.formats.matlab import load_matlab

        model: Fitted = load_matlab(model_path, net)
    elif net:
        raise InputError("Only a .mat file has networks to choose among.", Remedy("Leave out {}.", "net"))
    else:
        model = load_fitted(model_path)
    if model.encoding_.named and (inputs or drop):
        raise InputError(
            "This model finds its columns by name.", Remedy("Leave out {}.", "inputs" if inputs else "drop")
        )
    return partial(_score, model, path, options, inputs, drop)


def _score(
    model: Fitted,
    path: Path,
    options: ReadOptions,
    inputs: Sequence[str],
    drop: Sequence[str],
    rows: pa.Table | None,
) -> Scored:
    if not model.encoding_.named:
        width = len(model.encoding_.columns)
        return _score_by_position(model, *_by_position(path, options, width, inputs, drop, rows))
    reading = open_table(path, options, like=Conventions.of(model), rows=rows)
    table = reading.frame()
    return Scored(reading, _predictions(model, table), [*reading.cells.notes, *_surprises(model, table)])


def _score_by_position(model: Fitted, reading: Reading, table: pd.DataFrame) -> Scored:
    usable = np.ones(len(table), bool)
    for name, column in zip(table.columns, model.encoding_.columns, strict=True):
        if column.kind == "number" and reading.formats[name].kind in ("text", "date"):
            raise InputError(f"The model takes a number where column {name!r} is.", *_CHOOSE)
        if column.kind == "number" and column.fill is None:
            usable &= table[name].notna().to_numpy()
    if not usable.any():
        raise InputError("Every row has a gap, and this model has no value for gaps.")
    notes = [*reading.cells.notes, f"Inputs, in order: {some_names(list(table.columns))}."]
    if not usable.all():
        notes.append(f"Rows with a gap, which get no prediction: {np.sum(~usable):,}.")
    places = pa.array(usable.cumsum() - 1, mask=~usable)
    found = _predictions(model, table[usable].set_axis(range(table.shape[1]), axis=1))
    return Scored(reading, {name: column.take(places) for name, column in found.items()}, notes)


def _by_position(
    path: Path,
    options: ReadOptions,
    width: int,
    inputs: Sequence[str],
    drop: Sequence[str],
    rows: pa.Table | None,
) -> tuple[Reading, pd.DataFrame]:
    # Of the two ways in which a matrix can lie, take the one that gives the right number of columns.
    either_way = path.suffix.lower() == ".mat" and not options.samples
    counts = []
    for samples in ("columns", "rows") if either_way else (options.samples,):
        reading = open_table(path, replace(options, samples=samples), drop=drop, only=inputs, rows=rows)
        counts.append(len(reading.formats) + len(reading.doubts))
        if counts[-1] == width:
            if either_way and len(reading.cells) == width > 1:
                raise InputError(f"{path.name} is square.", *EITHER_WAY)
            return reading, reading.frame()
    raise InputError(
        f"The model takes {width} columns, by position, but {path.name} gives {min(counts)}.", *_CHOOSE
    )


def _predictions(model: Fitted, table: pd.DataFrame) -> dict[str, pa.Array]:
    estimates, classes = model.estimates(model.outputs(table)), model.targets_.classes
    if classes is None:
        return _named(estimates, model.metadata_.get("targets"))
    columns = {f"probability_{name}": estimates[:, at] for at, name in enumerate(classes)}
    return {"prediction": pa.array(classes).take(estimates.argmax(axis=1)), **columns}


def _named(outputs: np.ndarray, names: Sequence[str] | None = None) -> dict[str, pa.Array]:
    columns = [pa.array(column, from_pandas=True) for column in outputs.T]
    if len(columns) == 1:
        return {"prediction": columns[0]}
    return {f"prediction_{names[at] if names else at + 1}": column for at, column in enumerate(columns)}


def _surprises(model: Fitted, table: pd.DataFrame) -> Iterator[str]:
    """Columns that have changed so much since training that their owner should hear of it."""
    for column in model.encoding_.used:
        values = table[column.name]
        if values.isna().all():
            yield f"Column {column.name!r} is empty."
        elif column.kind == "category" and not column.pooled:
            new = {
                value: n for value, n in values.value_counts().items() if level_key(value) not in column.codes
            }
            if new:
                yield (
                    f"Column {column.name!r} has categories that the model does not know, "
                    f"such as {next(iter(new))!r}, in {sum(new.values()):,} of its rows."
                )
