"""The `tansig` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import signal
import sys
import warnings
from contextlib import redirect_stderr
from typing import Annotated

import typer

import tansig
from tansig.cli.explore import explore
from tansig.cli.notebooks import notebooks
from tansig.cli.printing import PasswordHider, offer, spelt
from tansig.cli.study import study
from tansig.cli.tables import export, inspect, predict, train
from tansig.errors import InputError
from tansig.io.database import without_passwords

app = typer.Typer(
    help="Compare training algorithms for small neural networks, and train one on your own table.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (study, inspect, train, predict, export, explore, notebooks):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"tansig {tansig.__version__}")
        raise typer.Exit
    if command := context.command.commands.get(context.invoked_subcommand):  # type: ignore[attr-defined]
        offer(flag for parameter in command.params for flag in parameter.opts)


def main() -> None:
    """Run the command line. What is the user's to fix gets one line, not a traceback."""
    # Searching the large libraries for garbage, as they load and again at exit, slows a short run.
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {spelt(message)}\n"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Not every console can show every column's name.
            stream.reconfigure(errors="backslashreplace")
    # A plain `kill` then also ends the kernels, and removes the temporary copies of the user's rows.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with redirect_stderr(PasswordHider(sys.stderr)):
            app(prog_name="tansig")
    except InputError as error:
        _fail(spelt(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        _fail("Out of memory. Try fewer rows, columns or hidden units.")
    finally:
        gc.set_threshold(*usual)


def _fail(message: str) -> None:
    sys.exit(f"Error: {without_passwords(message)}")
