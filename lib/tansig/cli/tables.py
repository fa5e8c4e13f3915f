"""`tansig inspect`, `train`, `predict` and `export`."""

import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tansig.cli.options import Drop, File, Group, Scheduler, Targets, Task, one, reads_a_table, split_list
from tansig.cli.printing import print_table, print_training, spelt, tell
from tansig.errors import InputError


@reads_a_table
def inspect(reading: Any, file: File) -> None:
    """Show how a table is read, column by column."""
    from tansig.io.describing import HEADINGS, describe
    from tansig.io.partitions import large_pieces
    from tansig.io.reading import open_table

    large = large_pieces(file)
    table = open_table(file, reading, rows=large.sample() if large else None)
    sampled = f". What follows is of {len(table.cells):,} rows, drawn at random." if large else ""
    n_rows = large.n_rows if large else len(table.cells)
    print(f"{file.name}: {n_rows:,} rows, {len(table.cells.columns):,} columns{sampled}\n")
    print_table([HEADINGS, *describe(table)], right=(2, 3))
    for doubt in list(table.doubts.values())[1:]:
        print(f"\n{spelt(doubt)}", end="")
    print(flush=True)
    tell(table.cells.notes)
    table.check()


@reads_a_table
def train(
    reading: Any,
    file: File,
    target: Targets = None,
    out: Annotated[Path | None, one("FILE", "Where to save the model, such as model.json.")] = None,
    task: Task = None,
    drop: Drop = None,
    group: Group = None,
    weights: Annotated[str | None, one("COL", "Column with each row's weight.")] = None,
    balance: Annotated[bool, Option("--balance", help="Weight classes so that each counts equally.")] = False,
    algorithm: Annotated[str | None, one("NAME", "Training algorithm, such as trainlm or trainscg.")] = None,
    hidden: Annotated[str | None, one("N[,N]", "Units in each hidden layer.")] = None,
    epochs: Annotated[int | None, one("N", "Most epochs to train for.")] = None,
    validation: Annotated[float | None, one("SHARE", "Share of rows that stop the training.")] = None,
    test: Annotated[float | None, one("SHARE", "Share of rows that judge the model. Default: 0.15.")] = None,
    seed: Annotated[int, one("N", "Seed of the split and the starting weights. Default: 0.")] = 0,
    scheduler: Scheduler = None,
    memory: Annotated[
        str | None, one("SIZE", "Hold this much of a Parquet table, such as 4GB; the rest waits on disk.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the results as one JSON object.")] = False,
) -> None:
    """Train a network on a table, test it, and save it."""
    from tansig.data.task import define_problem
    from tansig.io.reading import open_table
    from tansig.io.writing import check_not_input

    if out is not None:
        check_not_input(out, [file])
        _check_suffix(out, ".json", "A model file")
    sizes = split_list(hidden) or []
    if not all(size.isdecimal() for size in sizes):
        raise InputError(f"--hidden takes whole numbers, such as 15 or 20,10, not {hidden!r}.")
    with ExitStack() as stack:
        if scheduler is not None or memory is not None or _too_large(file):
            from tansig.cluster.connection import connected
            from tansig.cluster.tables import SpreadTable

            client = stack.enter_context(connected(scheduler, memory))
            spread = SpreadTable.open(client, file, reading, drop or (), target or ())
            table, fit = spread.reading, spread.fit
        else:
            table = open_table(file, reading, drop=drop or (), needed=target or ())
            fit = partial(_fit_whole, table)
        trained = fit(
            define_problem(table.frame(), target or (), task, group=group, weights=weights),
            balance,
            algorithm=algorithm,
            hidden=tuple(map(int, sizes)) or None,
            epochs=epochs,
            validation_fraction=validation,
            test_fraction=test,
            verbose=True,
            random_state=seed,
        )
    notes = [*table.cells.notes, *trained.problem.notes()]
    if (scored := len(trained.split.test)) < trained.sizes[2]:
        notes.append(f"The test results are of {scored:,} of the test rows, drawn at random.")
    if out is not None:
        trained.model.save(out)
    summary = trained.summary() | {
        "notes": [*map(spelt, notes)],
        "caveats": [*map(spelt, trained.model.caveats_)],
        "model": out and str(out),
    }
    if as_json:
        print(json.dumps(summary, indent=2, allow_nan=False))
    else:
        print_training(summary, trained.model.record_.stop.message)
        print(f"\nSaved {out}" if out else "\nNothing was saved: add --out model.json.", flush=True)
    tell(notes)


def _too_large(file: Path) -> bool:
    """Without Dask, a large table is still read whole if it looks as if it would fit."""
    from psutil import virtual_memory

    from tansig.extras import has_extra
    from tansig.io.partitions import WHOLE_BYTES_PER_CELL, large_pieces

    large = large_pieces(file)
    return large is not None and (
        has_extra("dask") or large.n_cells * WHOLE_BYTES_PER_CELL > virtual_memory().available
    )


def _fit_whole(*arguments: Any, **settings: Any) -> Any:
    from tansig.models.from_table import fit_table  # Only now, so that a bad table is refused at once.

    return fit_table(*arguments, **settings)


@reads_a_table
def predict(
    reading: Any,
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file, or a .mat file with a network.")],
    file: File,
    out: Annotated[Path, one("FILE", "The scored table: .csv, .tsv, .xlsx or .parquet.")],
    net: Annotated[str | None, one("NAME", "Which network, if the .mat file has several.")] = None,
    inputs: Annotated[list[str] | None, one("A,B", "A MATLAB network's input columns, in order.")] = None,
    drop: Annotated[list[str] | None, one("COL", "A column that is no input of the MATLAB network.")] = None,
) -> None:
    """Add a model's predictions to a table."""
    from tansig.io.partitions import large_pieces
    from tansig.io.writing import SEPARATORS, check_not_input, check_suffix, write_table
    from tansig.models.predict_file import scorer
    from tansig.models.predict_partitions import score_pieces

    check_not_input(out, [model, file])
    typed = check_suffix(out) not in SEPARATORS
    score = scorer(model, file, reading, net=net, inputs=inputs or (), drop=drop or ())
    if large := large_pieces(file):
        notes, n_rows = score_pieces(score, large, out), large.n_rows
    else:
        scored = score(None)
        write_table(scored.table(typed), out)
        notes, n_rows = scored.notes, len(scored.reading.cells)
    tell(notes)
    print(f"Rows scored: {n_rows:,}. Saved {out}")


def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file.")],
    out: Annotated[Path, one("FILE", "The Python file to write, such as scorer.py.")],
) -> None:
    """Write a model as a Python function that needs only NumPy."""
    from tansig.io.writing import check_not_input
    from tansig.models.formats.export import export as export_model
    from tansig.models.formats.model_file import load_fitted

    check_not_input(out, [model])
    _check_suffix(out, ".py", "An exported model")
    export_model(load_fitted(model), out)
    print(f"Saved {out}")


def _check_suffix(out: Path, suffix: str, what: str) -> None:
    """So that a slip such as --out customers.csv cannot destroy a table."""
    if out.suffix.lower() != suffix and out.exists():
        raise InputError(
            f"{what} would overwrite {out}, which does not end in {suffix}. Choose another --out."
        )
