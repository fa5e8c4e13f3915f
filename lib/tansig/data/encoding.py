"""From a table to the numbers that a network takes."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tansig.data.inputs import USED, Column, choose_column
from tansig.data.summaries import Summary, take_rows
from tansig.data.table import Table
from tansig.data.values import level_key
from tansig.errors import InputError, check_choice

SCALINGS = ("standard", "mapminmax", "none")


@dataclass(frozen=True)
class Encoding:
    """Plain data: a `Column` for each column of the training table, those left out included.

    >>> encoding = Encoding.learn(table, rows=split.train)
    >>> X = encoding.transform(table)
    """

    columns: tuple[Column, ...]
    named: bool = False  # columns are found by name where a table has names, and otherwise by position

    @classmethod
    def learn(
        cls,
        table: Any,
        scaling: str = "standard",
        *,
        rows: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> "Encoding":
        """Learn from these rows alone (default: all).

        "standard" gives mean 0 and variance 1, but keeps categories and two-valued columns as 0 and 1.
        "mapminmax" maps every input to [-1, 1]. "none" leaves numbers as they are.
        """
        return cls.from_summary(Summary.of(table, rows, weights), scaling)

    @classmethod
    def from_summary(cls, summary: Summary, scaling: str = "standard") -> "Encoding":
        """For a table in chunks: add up `Summary.of(chunk)` first."""
        check_choice("scaling", scaling, SCALINGS)
        encoding = cls(tuple(choose_column(column, scaling) for column in summary.columns), summary.named)
        if not encoding.used:
            reasons = ", ".join(f"{name!r} ({why})" for name, why in list(encoding.left_out.items())[:10])
            raise InputError(f"No column is left to learn from: {reasons or 'the table has none'}.")
        return encoding

    @cached_property
    def used(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.kind in USED)

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that gives no input."""
        return {column.name: column.kind for column in self.columns if column.kind not in USED}

    @cached_property
    def input_names(self) -> list[str]:
        return [name for column in self.used for name in column.input_names]

    @property
    def n_inputs(self) -> int:
        return len(self.input_names)

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Where each used column's inputs lie."""
        ends = np.cumsum([len(column.input_names) for column in self.used]).tolist()
        return {c.name: slice(end - len(c.input_names), end) for c, end in zip(self.used, ends, strict=True)}

    @cached_property
    def affine(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Offsets and scales, if each used column is a number that gives one input."""
        if any(column.kind != "number" or column.indicator or column.missing for column in self.used):
            return None
        return np.array([c.offset for c in self.used]), np.array([c.scale for c in self.used])

    def with_missing(self, codes: Mapping[str, Iterable[object]]) -> "Encoding":
        """The same encoding, but these values of the named columns, such as -999, count as gaps."""
        columns = (
            replace(column, missing=(*column.missing, *map(level_key, codes.get(column.name, ()))))
            for column in self.columns
        )
        return replace(self, columns=tuple(columns))

    def transform(self, table: Any) -> np.ndarray:
        """The inputs of all rows, as one float array."""
        return np.ascontiguousarray(self.view(table)[:])

    def view(self, table: Any) -> "EncodedRows":
        """The inputs of all rows, encoded a slice at a time. `.take(rows)` narrows it."""
        table = Table.of(table)
        positions = self.positions(table)
        if self.affine is not None and table.numbers is not None:
            whole = positions == self._all and len(positions) == table.shape[1]
            return EncodedRows(self, table.numbers, None if whole else positions, None, table.shape[0])
        columns = [c.read(table.column(p)) for c, p in zip(self.used, positions, strict=True)]
        return EncodedRows(self, columns, None, None, table.shape[0])

    @cached_property
    def _all(self) -> list[int]:
        return [position for position, column in enumerate(self.columns) if column.kind in USED]

    def positions(self, table: Table) -> list[int]:
        """Where the used columns are."""
        if self.named and table.names is not None and table.names != [c.name for c in self.columns]:
            return table.find([column.name for column in self.used])
        if table.shape[1] != len(self.columns):
            raise InputError(f"The table has {table.shape[1]} columns, but {len(self.columns)} are expected.")
        return self._all

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Encoding":
        columns = (Column(**{key: tupled(value) for key, value in c.items()}) for c in data["columns"])
        return cls(tuple(columns), data["named"])


def tupled(value: Any) -> Any:
    """JSON gives tuples back as lists."""
    return tuple(map(tupled, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class EncodedRows:
    """Stands in for the encoded array, which then never has to exist whole: `rows[a:b]` encodes a slice."""

    encoding: Encoding
    source: np.ndarray | list[np.ndarray]  # an array of numbers, or what each used column read
    positions: list[int] | None  # of the used columns in that array
    rows: np.ndarray | None
    n_rows: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.encoding.n_inputs

    def __len__(self) -> int:
        return self.n_rows

    def take(self, rows: np.ndarray) -> "EncodedRows":
        chosen = rows if self.rows is None else self.rows[rows]
        return EncodedRows(self.encoding, self.source, self.positions, chosen, len(rows))

    def __getitem__(self, part: slice) -> np.ndarray:
        chosen = part if self.rows is None else self.rows[part]
        if isinstance(self.source, list):
            return self._by_column([values[chosen] for values in self.source])
        raw = self.source[chosen] if isinstance(chosen, slice) else take_rows(self.source, chosen)
        if self.positions is not None:
            raw = raw[:, self.positions]
        if not np.isfinite(raw).all():
            return self._by_column(list(raw.T))
        assert self.encoding.affine is not None
        offsets, scales = self.encoding.affine
        inputs = np.subtract(raw, offsets, dtype=float)
        inputs /= scales
        return inputs

    def _by_column(self, columns: list[np.ndarray]) -> np.ndarray:
        inputs = np.empty((self.encoding.n_inputs, len(columns[0])))
        for column, values, place in zip(
            self.encoding.used, columns, self.encoding.slices.values(), strict=True
        ):
            column.write(values, inputs[place])
        return inputs.T
