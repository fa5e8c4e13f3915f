"""Scoring a table that is too large to hold: each piece is read, scored and written before the next."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from tansig.io.partitions import Piece, Pieces
from tansig.io.writing import SEPARATORS, check_suffix, write_tables
from tansig.models.predict_file import Scored


def score_pieces(score: Callable[[pa.Table], Scored], whole: Pieces, out: Path) -> list[str]:
    """Returns the notes. Of those that differ only in their numbers or examples, it keeps the first."""
    suffix = check_suffix(out)
    # Whatever fits a sheet fits in memory.
    pieces: Sequence[Piece | Pieces] = [whole] if suffix == ".xlsx" else whole.pieces
    notes: dict[str, str] = {}

    def tables() -> Iterator[pa.Table]:
        first = 1
        for piece in pieces:
            rows = piece.read()
            scored = score(rows)
            for note in scored.notes:
                gist = re.sub(r"such as .*|: [\d,]+\.$", "", note)
                notes.setdefault(
                    gist, f"In rows {first:,} to {first + len(rows) - 1:,}, and perhaps later: {note}"
                )
            first += len(rows)
            if suffix == ".parquet":  # The source's own types are the same in every piece.
                yield scored.beside(dict(zip(rows.column_names, rows.columns, strict=True)))
            else:
                yield scored.table(typed=suffix not in SEPARATORS)

    write_tables(tables(), whole.n_rows, out)
    return list(notes.values())
