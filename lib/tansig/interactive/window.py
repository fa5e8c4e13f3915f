"""The training window: live in a notebook, one line in a terminal, and silent where nobody watches."""

import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from math import inf, isfinite
from shutil import get_terminal_size
from time import perf_counter
from typing import Any

from tansig.algorithms import check_algorithm
from tansig.algorithms.algorithm import Rule
from tansig.errors import Spelling, as_keyword
from tansig.interactive.cards import ending, record_card, run_panel
from tansig.interactive.markup import card, tag
from tansig.record import Record
from tansig.training import Row, train

FIRST_FRAME = 0.1  # seconds; a shorter run shows only its end
BETWEEN_FRAMES = 0.2
SHARE_OF_TIME = 0.01  # that drawing may take, however slow it is
_BAR = 12

# A page sets this to a function that takes HTML, to have the windows of its fits drawn inside itself.
FRAME: ContextVar[Callable[[str], object] | None] = ContextVar("FRAME", default=None)
# How the interface in use writes an option, such as `max_fail`, in the advice that ends a run.
SPELLING: ContextVar[Spelling] = ContextVar("SPELLING", default=as_keyword)


class TrainingWindow:
    """A callback for `train` that shows the run against its limits, which it is given as `train` is.

    >>> window = TrainingWindow("trainlm", epochs=100)
    >>> window.close(train(objective, w0, "trainlm", epochs=100, callback=window))

    Its own `callback` gets each row too. Several runs may follow each other in one window.
    """

    def __init__(
        self, algorithm: str | Rule, *, callback: Callable[[Row], object] | None = None, **limits: Any
    ) -> None:
        chosen = check_algorithm(algorithm)
        self.name, self.callback = chosen.name, callback
        self.limits = {**(train.__kwdefaults__ or {}), **limits}
        if self.limits["min_grad"] is None:
            self.limits["min_grad"] = chosen.min_grad
        self._show = FRAME.get() or _notebook_output()
        self._in_terminal = not self._show and _is_terminal()
        self._rows: list[Row] = []
        self._runs = 0
        self._due = perf_counter() + FIRST_FRAME if self._show or self._in_terminal else inf

    def __call__(self, row: Row) -> None:
        if not row["epoch"]:
            self._rows, self._runs = [], self._runs + 1
        self._rows.append(row)
        if (now := perf_counter()) >= self._due:
            self._draw()
            self._due = now + max(BETWEEN_FRAMES, (perf_counter() - now) / SHARE_OF_TIME)
        if self.callback is not None:
            self.callback(row.copy())

    def close(self, record: Record) -> None:
        """Show the run that is kept, and why it stopped."""
        title = self.name + f", best of {self._runs} runs" * (self._runs > 1)
        if self._show:
            self._show(record_card(record, self.limits, title, SPELLING.get()))
        elif self._in_terminal:
            _write_line("")
            print(f"{title}: {ending(record, SPELLING.get())}", file=sys.stderr)

    def _draw(self) -> None:
        title = self.name + f", run {self._runs}" * (self._runs > 1)
        first, row = self._rows[0], self._rows[-1]
        if self._show:
            columns = {name: [first[name], row[name]] for name in first.keys() & row.keys()}
            columns |= {name: [each[name] for each in self._rows] for name in ("perf", "vperf", "tperf")}
            self._show(card(tag("b", title), run_panel(columns, self.limits), tag("div", "Training…")))
            return
        epochs, seconds, max_fail = (self.limits[name] for name in ("epochs", "time", "max_fail"))
        done = round(_BAR * min(max(row["epoch"] / (epochs or 1), row["seconds"] / (seconds or 1)), 1))
        checks = f" checks {row['val_fail']}/{max_fail}" * bool(max_fail and isfinite(row["vperf"]))
        _write_line(
            f"{title} [{'#' * done:-<{_BAR}}] {row['epoch']}/{epochs} {row['seconds']:.1f}s "
            f"perf {row['perf']:.3g} grad {row['gradient']:.2g}{checks}"
        )


def _write_line(text: str) -> None:
    width = get_terminal_size().columns - 1
    print(f"{text:{width}.{width}}", end="\r", file=sys.stderr, flush=True)


def _is_terminal() -> bool:
    return not os.environ.get("CI") and all(stream and stream.isatty() for stream in (sys.stdout, sys.stderr))


def _notebook_output() -> Callable[[str], object] | None:
    """A function that fills one output of the running cell, if a person ran that cell."""
    ipython = sys.modules.get("IPython")
    kernel = getattr(ipython and ipython.get_ipython(), "kernel", None)
    # papermill, nbconvert and nbval tell the kernel that nobody is there to type.
    if kernel is None or not kernel.get_parent().get("content", {}).get("allow_stdin", True):
        return None
    from IPython.display import DisplayHandle

    handle = DisplayHandle()
    send = handle.display

    def show(html: str) -> None:
        nonlocal send
        send({"text/html": html, "text/plain": "Training window"}, raw=True)
        send = handle.update

    return show
