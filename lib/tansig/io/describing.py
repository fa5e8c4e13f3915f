"""One line for each column, on how it was understood."""

from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from tansig.data.encoding import Encoding
from tansig.errors import InputError
from tansig.io.cells import as_text
from tansig.io.column_types import Format
from tansig.io.dates import ORDERS
from tansig.io.reading import Reading

HEADINGS = ("Column", "Read as", "Gaps", "Distinct", "Values", "Remarks")


def describe(reading: Reading) -> Iterator[tuple[str, ...]]:
    """Rows under `HEADINGS`."""
    left_out = {}
    with suppress(InputError):  # A table that no model could use can still be described.
        left_out = Encoding.learn(reading.settled()).left_out
    for name, cells in reading.cells.columns.items():
        if name in reading.doubts:
            yield name, "IN DOUBT", "", "", _examples(as_text(cells)), ""
            continue
        column, format = reading.values[name], reading.formats[name]
        remarks = list(_remarks(format))
        if name in left_out:
            remarks.append(f"left out of models: {left_out[name]}")
        if format.kind in ("number", "date") and column.null_count < len(column):
            ends = pc.min_max(column).as_py().values()
            spelt = (f"{end:.10g}" if format.kind == "number" else str(end) for end in ends)
            values = " to ".join(end.removesuffix(" 00:00:00") for end in spelt)
        else:
            values = _examples(column)
        gaps, distinct = column.null_count, pc.count_distinct(column).as_py()
        yield name, format.kind, f"{gaps:,}", f"{distinct:,}", values, "; ".join(remarks)


def _remarks(format: Format) -> Iterator[str]:
    if format.decimal == ",":
        yield "decimal comma"
    if format.percent:
        yield "percentages, as fractions"
    if format.order:
        yield ORDERS[format.order]
    if format.labels:
        yield "SPSS labels"


def _examples(column: pa.Array, count: int = 3) -> str:
    values, counts = column.drop_null().value_counts().flatten()
    commonest = values.take(pc.array_sort_indices(counts, "descending")[: count + 1]).to_pylist()
    shown = [str(value)[:20].replace("\n", " ") for value in commonest[:count]]
    return ", ".join(shown) + ", ..." * (len(commonest) > count)
