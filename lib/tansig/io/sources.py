"""From a file of any supported format to its cells."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tansig.data.names import find_column, find_columns, tidy
from tansig.errors import InputError, Message, Remedy
from tansig.io.cells import TEXT, Cells, ReadOptions, blank, check_width, parsing
from tansig.io.dates import TIMESTAMP
from tansig.io.layout import HEAD_ROWS, arrange, find_header
from tansig.io.partitions import Pieces, is_parquet

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
EITHER_WAY = [Remedy(f"If samples are {way}, add {{}}.", "samples", way) for way in ("rows", "columns")]


def read_cells(
    path: Path, options: ReadOptions, usual_encoding: str | None = None, needed: Sequence[str] = ()
) -> Cells:
    """The suffix chooses the format. A file with an unknown one is taken for delimited text."""
    if not path.is_dir():
        path.open("rb").close()  # A missing or locked file is an OSError, whatever the format.
    suffix = ".parquet" if is_parquet(path) else path.suffix.lower()
    if options.sheet is not None and suffix not in (*WORKBOOKS, ".mat"):
        raise InputError("It has no sheets.", Remedy("Leave out {}.", "sheet"))
    if suffix in WORKBOOKS:
        return _read_workbook(path, options, needed)
    if suffix == ".parquet":
        return from_arrow(Pieces.of(path).read())
    if suffix in (".sav", ".zsav"):
        return _read_spss(path)
    if suffix == ".mat":
        return _read_matrices(path, options)
    from tansig.io.delimited import read_delimited

    return read_delimited(path, options, usual_encoding)


def from_arrow(table: pa.Table) -> Cells:
    """Cells from columns that already have names and types."""
    check_width(table.num_columns)
    cells = Cells({tidy(name): _plain(table[at]) for at, name in enumerate(table.column_names)})
    if len(cells.columns) < table.num_columns:
        raise InputError("Two of its columns have the same name.")
    return cells


def _plain(column: pa.ChunkedArray) -> pa.Array:
    """Reduce Arrow's many types to text, float64 and timestamps."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_temporal(kind) and not pa.types.is_time(kind):
        if pa.types.is_duration(kind):
            return pc.divide(column.cast(pa.duration("us"), safe=False).cast("int64"), 1e6).combine_chunks()
        return column.cast(TIMESTAMP, safe=False).combine_chunks()
    exact = pa.types.is_integer(kind) and (pc.max(pc.abs(column)).as_py() or 0) < 10**15
    if exact or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column.cast("float64").combine_chunks()
    try:
        text = column.cast(TEXT).combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Lists, structs and raw bytes.
        text = pa.array([None if value is None else str(value) for value in column.to_pylist()], TEXT)
    return blank(text, pc.equal(text, ""))


def _read_spss(path: Path) -> Cells:
    import pyreadstat

    with parsing("an SPSS file"):
        frame, meta = pyreadstat.read_sav(str(path))
    cells = from_arrow(pa.Table.from_pandas(frame, preserve_index=False))
    cells.labels = {
        name: {_spelt(code): tidy(label) for code, label in labels.items()}
        for name, labels in meta.variable_value_labels.items()
    }
    return cells


def _read_workbook(path: Path, options: ReadOptions, needed: Sequence[str]) -> Cells:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with parsing("a workbook"), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        names, open_sheet = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
        if options.sheet is None:
            usable = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            shown = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == usable]
            sheet = _likeliest_sheet(map(open_sheet, shown), needed) or open_sheet(names[0])
        else:
            numbered = {str(number): name for number, name in enumerate(names, 1)}
            wanted = str(options.sheet)
            wanted = wanted if wanted in names else numbered.get(wanted, wanted)
            sheet = open_sheet(find_column(wanted, names, "sheet"))
        rows = sheet.to_python(skip_empty_area=not options.header_row)

    head = _spelt_rows(rows[: HEAD_ROWS + (options.header_row or 0)])
    header, start = find_header(head, options.header_row)
    columns = [_sheet_column(column) for column in zip(*rows[start:], strict=True)]
    cells = arrange(header, columns, sum(any(row) for row in head[: start - bool(header)]))
    if options.sheet is None and len(names) > 1:
        cells.notes.append(
            Message(
                f"Read the sheet {sheet.name!r}, of {', '.join(names)}.",
                Remedy("Choose another with {}.", "sheet"),
            )
        )
    return cells


def _likeliest_sheet(sheets: Iterable[Any], needed: Sequence[str]) -> Any:
    """The first table with the needed columns, which passes over a cover page. Failing that, the first."""
    first = None
    for sheet in (sheet for sheet in sheets if min(sheet.height, sheet.width) > 1):
        if not needed:
            return sheet
        first = first or sheet
        with suppress(InputError):
            header, _ = find_header(_spelt_rows(sheet.to_python(nrows=sheet.start[0] + HEAD_ROWS)), None)
            find_columns(needed, map(tidy, header))
            return sheet
    return first


def _spelt_rows(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[_spelt(cell) for cell in row] for row in rows]


def _sheet_column(column: Sequence[Any]) -> pa.Array:
    values = [None if value == "" else value for value in column]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float}:
        return pa.array([value and float(value) for value in values], "float64")
    if kinds <= {date, datetime}:
        return pa.array(np.array(values, "datetime64[us]"), TIMESTAMP, from_pandas=True)
    return pa.array([None if value is None else _spelt(value) for value in values], TEXT)


def _spelt(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # Among text cells, a true 1.234 must not pass for a thousand and more.
    return text + "0" if text[-4:-3] == "." else text


def _read_matrices(path: Path, options: ReadOptions) -> Cells:
    """Matrices side by side: a vector `t` gives the column t, and a matrix `x` gives x1, x2, ..."""
    from scipy.io import loadmat

    with parsing("a MAT-file of version 7 or older (in MATLAB, save with -v7)"):
        variables = loadmat(path)
    matrices = {
        name: value
        for name, value in variables.items()
        if type(value) is np.ndarray and value.ndim == 2 and value.size and value.dtype.kind in "biuf"
        if not name.startswith("__")
    }
    if options.sheet is not None:
        matrices = {name: matrices[name] for name in find_columns(str(options.sheet), matrices, "matrix")}
    elif any(matrix.size > 1 for matrix in matrices.values()):
        matrices = {name: matrix for name, matrix in matrices.items() if matrix.size > 1}
    if not matrices:
        raise InputError("It holds no numeric matrix. In MATLAB, write a table out with writetable.")

    count = _sample_count(matrices, options.samples)
    columns: dict[str, pa.Array] = {}
    for name, matrix in matrices.items():
        turn = matrix.shape[0] != count or (options.samples == "columns" and matrix.shape[1] == count)
        vectors = matrix if turn else matrix.T
        check_width(len(columns) + len(vectors))
        for number, vector in enumerate(vectors, 1):
            label = name if len(vectors) == 1 else f"{name}{'_' * name[-1].isdigit()}{number}"
            columns[label] = pa.array(vector.astype(np.float64))
    return Cells(columns)


def _sample_count(matrices: dict[str, np.ndarray], samples: str | None) -> int:
    shapes = [matrix.shape for matrix in matrices.values()]
    listed = ", ".join(f"{name} ({m.shape[0]} by {m.shape[1]})" for name, m in matrices.items())
    shared = set.intersection(*map(set, shapes))
    if not shared:
        raise InputError(
            f"Its matrices differ in length: {listed}.", Remedy("Choose some with {}.", "sheet", "A,B")
        )
    rows, columns = max(shapes, key=min)
    if samples and (count := rows if samples == "rows" else columns) in shared:
        return count
    if len(shared) == 1 and rows != columns:
        return shared.pop()
    if rows > columns or rows == columns == 1:
        return rows
    raise InputError(f"Samples may run either way in {listed}.", *EITHER_WAY)
