"""CSV and its relatives, compressed or not."""

import bz2
import csv
import gzip
import io
import lzma
import math
import re
import zipfile
import zlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tansig.errors import InputError, Message, Remedy
from tansig.io.cells import TEXT, Cells, ReadOptions, check_width, in_threads
from tansig.io.layout import FOOTNOTE, HEAD_ROWS, HEADER_ROW, SEPARATOR, arrange, find_header

MAX_BYTES = 4 * 2**30
BLOCK_BYTES = 2**21
_ENCODING = Remedy("Name its encoding with {}.", "encoding")
_WINDOW = 2**16
_UNICODE = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "big5"]
_NOT_DATA = re.compile(r"\s*(#.*|```.*)?")


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
        if len(names) != 1:
            raise InputError(f"It holds {len(names)} files. Unpack it and name one.")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": pa.input_stream,
    ".zip": _only_member,
}


def read_delimited(path: Path, options: ReadOptions, usual_encoding: str | None = None) -> Cells:
    data = _read_bytes(path)
    encoding = options.encoding or _encoding(data, usual_encoding or "cp1252")
    try:
        if encoding not in ("ascii", "utf_8"):
            data = data.decode(encoding).encode()
        # Arrow checks UTF-8 many times faster than decoding would.
        ends = pa.array([0, len(data)], "int64").buffers()[1]
        pa.Array.from_buffers(TEXT, 1, [None, ends, pa.py_buffer(data)]).validate(full=True)
    except (UnicodeError, LookupError, pa.ArrowInvalid) as error:
        raise InputError(f"Not all of it is {encoding} text.", _ENCODING) from error
    data = data.removeprefix("\ufeff".encode()).replace(b"\0", b"")

    separator = options.separator or _separator(data, spaces=bool({".txt", ".dat"} & set(path.suffixes)))
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one ASCII character, tab or space, not {separator!r}.")
    if separator == " ":
        data = re.sub(rb"(?m)^ +| +(?=[ \r\n]|$)", b"", data)
    spaced, tight = f'{separator} "'.encode(), f'{separator}"'.encode()
    if spaced in data[:_WINDOW] and tight not in data[:_WINDOW]:
        data = data.replace(spaced, tight)  # A quote counts only at the start of a field.
    cells = _parse(data, separator, options.header_row)
    cells.separator, cells.encoding = separator, encoding if encoding in _CODE_PAGES else options.encoding
    if encoding in _CODE_PAGES and not options.encoding:
        cells.notes.append(
            Message(f"Read the text as {encoding}.", Remedy("If letters look wrong, set {}.", "encoding"))
        )
    return cells


def _read_bytes(path: Path) -> bytes:
    too_large = InputError(f"It holds more than {MAX_BYTES / 2**30:g} GiB of text, the limit. Use Parquet.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    if not (opener := _OPENERS.get(path.suffix.lower())):
        return path.read_bytes()
    unpacked = io.BytesIO()
    try:
        with opener(path) as stream:
            while block := stream.read(2**24):
                if unpacked.write(block) and unpacked.tell() > MAX_BYTES:
                    raise too_large
    except (EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"It is damaged or cut short: {error}.") from error
    return unpacked.getvalue()


def _encoding(data: bytes, usual: str) -> str:
    # Only the stretch with the first accent has anything to tell.
    blocks = range(0, len(data), _WINDOW)
    block = next((at for at in blocks if not data[at : at + _WINDOW].isascii()), 0)
    accent = block and block + int(np.argmax(np.frombuffer(data[block : block + _WINDOW], np.uint8) > 127))
    start = data.rfind(b"\n", 0, accent) + 1
    end = data.find(b"\n", accent + _WINDOW) % (len(data) + 1)
    window, candidates = data[start : end + (end - start) % 2], [*_UNICODE, *_CODE_PAGES, usual]
    guesses = charset_normalizer.from_bytes(window, cp_isolation=candidates, threshold=math.inf)
    if (best := guesses.best()) is None:
        raise InputError("It is not a table of a known kind.", _ENCODING)
    # Valid UTF-8 is no accident, however odd its text. Code pages share most letters, and often tie.
    if best.encoding not in _UNICODE:
        for name, tolerance in (("utf_8", math.inf), (usual, best.chaos)):
            if any(name in guess.could_be_from_charset and guess.chaos <= tolerance for guess in guesses):
                return name
    return best.encoding


def _separator(data: bytes, spaces: bool) -> str:
    head = "\n".join(data[:_WINDOW].decode(errors="ignore").splitlines()[: HEAD_ROWS // 2])
    rivals = [mark for mark in ";\t|" + " " * spaces if mark in head]
    try:
        dialect = clevercsv.Detector().detect(head, delimiters=[",", *rivals]) if rivals else None
    except clevercsv.Error as error:
        raise InputError(f"Its separator is unclear ({error}).", SEPARATOR) from error
    return (dialect and dialect.delimiter) or ","


def _parse(data: bytes, separator: str, header_row: int | None) -> Cells:
    head, offsets = _head(data, separator, HEAD_ROWS + (header_row or 0))
    names, start = find_header(head, header_row)
    body = [row for row in head[start:] if len(row) > 1 or not _NOT_DATA.fullmatch("".join(row))]
    width = len(body[0]) if body else len(names)
    check_width(width)
    if body and names and len(names) != width and any([*names[width:], *body[0][len(names) :]]):
        raise _ragged(separator.join(body[0]), width, len(names))
    data = _pad_footnotes(data, separator, width)
    columns = _columns(data, offsets[start], separator, width) if body else [pa.array([], TEXT)] * width
    titles = sum(any(row) for row in head[: start - bool(names)])
    return arrange(names, columns, titles)


def _head(data: bytes, separator: str, count: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the offset in bytes at which each starts."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    consumed = 0

    def counted(line: str) -> str:
        nonlocal consumed
        consumed += len(line.encode())
        return line

    rows, offsets = [], [0]
    try:
        for row in islice(csv.reader(map(counted, lines), delimiter=separator), count):
            rows.append(row)
            offsets.append(consumed)
    except csv.Error as error:
        raise InputError(
            f"Row {len(rows) + 1} cannot be read, perhaps for an unclosed quote: {error}."
        ) from error
    return rows, offsets


def _pad_footnotes(data: bytes, separator: str, width: int) -> bytes:
    """Footnotes at the end get their empty fields, as a spreadsheet saves them, for `arrange` to judge."""
    lines = data[-_WINDOW:].splitlines(keepends=True)
    padded = lines.copy()
    for at in range(len(lines) - 1, 0, -1):
        line = lines[at].decode().rstrip("\r\n")
        first, *others = next(csv.reader([line], delimiter=separator)) or [""]
        if not others and _NOT_DATA.fullmatch(line):
            continue
        if line.count('"') % 2 or any(others) or (first and not FOOTNOTE.fullmatch(first.strip())):
            break
        if not others:
            padded[at] = f"{line}{separator * (width - 1)}\n".encode()
    return data if padded == lines else data[:-_WINDOW] + b"".join(padded)


def _columns(data: bytes, offset: int, separator: str, width: int) -> list[pa.Array]:
    body = pa.py_buffer(data)[offset:]
    multiline = b'"' in data and _has_open_quote(body)
    columns = _split(body, separator, width, multiline)
    # An unclosed quote swallows the rows after it without a word from the parser.
    if multiline and data.count(b'"', offset) % 2:
        for column in columns:
            if len(swallowed := column.filter(pc.match_substring_regex(column, r"[\r\n]"))):
                raise InputError(f"The quote before {swallowed[0].as_py()[:30]!r} is never closed.")
    return columns


def _has_open_quote(body: pa.Buffer) -> bool:
    """Whether a line ends inside quotes. Few do, and allowing for it holds Arrow's threads up."""
    text = np.frombuffer(body, np.uint8)

    def marks(start: int) -> np.ndarray:
        block = text[start : start + 2**18]
        return block[np.flatnonzero((block == ord('"')) | (block <= ord("\r")) & (block >= ord("\n")))]

    is_quote = np.concatenate(in_threads(marks, range(0, len(text), 2**18))) == ord('"')
    return bool((np.logical_xor.accumulate(is_quote) & ~is_quote).any())


def _split(body: pa.Buffer, separator: str, width: int, multiline: bool) -> list[pa.Array]:
    ragged = []

    def on_ragged(row: Any) -> str:
        empty = not row.text.strip(separator + " \t")
        if empty or (row.actual_columns == 1 and _NOT_DATA.fullmatch(row.text)):
            return "skip"
        ragged.append(_ragged(row.text, row.actual_columns, width))
        return "error"

    names = [str(at) for at in range(width)]
    try:
        table = arrow_csv.read_csv(
            body,
            arrow_csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=multiline, invalid_row_handler=on_ragged
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, TEXT),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        unclosed = InputError(f"It cannot be read, perhaps for an unclosed quote: {error}")
        raise (ragged[0] if ragged else unclosed) from error
    return in_threads(pa.ChunkedArray.combine_chunks, table.columns)


def _ragged(text: str, fields: int, expected: int) -> InputError:
    cause = "the file cut short" if fields < expected else "there a separator in an unquoted value"
    return InputError(
        f"The row {text[:60]!r} has {fields} fields where {expected} were expected. Is {cause}?",
        SEPARATOR,
        HEADER_ROW,
    )
