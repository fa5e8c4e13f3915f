"""Plots of one training run, epoch by epoch."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tansig.plots.style import BLUE, GREEN, GREY, INK, SPLIT_COLOURS, legend_below, new_figure, note, styled
from tansig.plots.ticks import count_axis, log_axis, number

if TYPE_CHECKING:
    from tansig.record import Record

_ERRORS = {"perf": ("train", "-"), "vperf": ("validation", "--"), "tperf": ("test", "-.")}
_COMMON = ("epoch", "seconds", "evaluations", "perf", "vperf", "tperf", "gradient", "val_fail")
_FIRST_FALL = 0.05  # the share of a run's epochs that a zoom may cut off
_STATES = {
    "mu": "Damping μ",
    "lambda": "Damping λ",
    "lr": "Learning rate",
    "step": "Step length",
    "gamma": "Effective weights",
}


@styled
def performance(
    record: Record, *, loss: str = "Error", title: str = "", ax: Axes | None = None, zoom: bool = False
) -> Figure:
    """Train, validation and test error on a log scale, with the best epoch marked.

    On a given `ax` it draws a panel, with a shorter note and no legend. With `zoom`, the scale leaves out
    the first steep fall.
    """
    panel = ax is not None
    figure, ax = _figure_or_panel(ax, title)
    shown = [column for column in _ERRORS if _has(record, column)] or ["perf"]
    lines = []
    for column in shown:
        name, dash = _ERRORS[column]
        lines.append(_trace(ax, record, column, color=SPLIT_COLOURS[name], linestyle=dash, label=name))
    judge = "vperf" if "vperf" in shown else "perf"
    best = record.history[judge].to_numpy(float)[record.best_epoch]
    ring: dict[str, Any] = {"mfc": "none", "mec": INK, "ms": 7, "clip_on": False}
    lines += ax.plot(record.best_epoch, _drawable(record, judge)[record.best_epoch], "o", **ring)
    overtaken = judge == "vperf" and record.history[judge].min() < best  # by a run that went on
    lines[-1].set_label("best epoch before the validation stop" if overtaken else "best epoch")
    ax.axvline(record.best_epoch, color=GREY, linewidth=0.7, linestyle=":")
    ax.set(xlabel="Epoch", ylabel=loss)
    if zoom and record.stop != "diverged":
        ax.set_ylim(*_after_the_first_fall(record, shown))

    error, epoch = number(best), f"epoch {record.best_epoch:,}"
    if panel:
        note(ax, _ending(record) if record.stop == "diverged" else f"○ {error}, {epoch}")
    else:
        note(
            ax,
            f"{'Validation' if judge == 'vperf' else 'Training'} error {error} at {epoch}; {_ending(record)}",
        )
        legend_below(figure, lines)
    return figure


@styled
def gradient(
    record: Record, *, target: float | None = None, title: str = "", ax: Axes | None = None
) -> Figure:
    """The gradient's norm with its target, and its first and last values."""
    figure, ax = _figure_or_panel(ax, title)
    _draw_gradient(ax, record, target)
    ax.set_xlabel("Epoch")
    return figure


@styled
def training_state(
    record: Record, *, target: float | None = None, max_fail: int | None = None, title: str = ""
) -> Figure:
    """The gradient's norm, the algorithm's own state (mu, rate or step), and the validation checks."""
    own = [column for column in record.columns if column not in _COMMON and _has(record, column)]
    states = [column for column in _STATES if column in own] or own[:3]
    checks = _has(record, "vperf")
    heights = [1.9] + [1.1] * (len(states) + checks)
    figure, axes = new_figure(
        6.4, 0.7 + sum(heights), len(heights), title=title, sharex=True, height_ratios=heights, squeeze=False
    )
    axes = axes[:, 0]
    _draw_gradient(axes[0], record, target)
    for ax, column in zip(axes[1:], states, strict=False):
        _trace(ax, record, column, log=column in _STATES.keys() - {"gamma"}, color=INK, linewidth=1)
        ax.set_ylabel(_STATES.get(column, column))
    if checks:
        _draw_checks(axes[-1], record, max_fail)
    axes[-1].set_xlabel("Epoch")
    figure.align_ylabels()
    return figure


def _after_the_first_fall(record: Record, columns: list[str]) -> tuple[float, float]:
    errors = record.history[columns].clip(1e-100, 1e100)
    first = min(ceil(_FIRST_FALL * record.epochs), record.best_epoch)
    low, high = errors.iloc[first:].min().min(), errors.iloc[[first, record.best_epoch]].max().max()
    high = np.clip(errors.iloc[first:].quantile(0.95).max(), high, 1.15 * high)  # room for a later rise
    room = max(high / low, 1.02) ** 0.1
    return low / room, high * room**3


def _figure_or_panel(ax: Axes | None, title: str) -> tuple[Figure, Axes]:
    if ax is None:
        return new_figure(6.4, 3.4, title=title)
    ax.set_title(title, pad=16)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure, ax


def _draw_gradient(ax: Axes, record: Record, target: float | None) -> None:
    line = _trace(ax, record, "gradient", color=BLUE, linewidth=1, label="gradient")
    line.set(marker="o", markevery=[0, -1])
    if target:
        ax.plot([0], [target], linestyle="none")  # Brings the target into view, with a margin.
        _limit(ax, target, f"target {number(target)}")
    first, last = record.history["gradient"].iloc[[0, -1]]
    note(ax, _ending(record) if record.stop == "diverged" else f"from {number(first)} to {number(last)}")
    ax.set_ylabel("Gradient norm")


def _draw_checks(ax: Axes, record: Record, max_fail: int | None) -> None:
    fails = record.history["val_fail"].to_numpy(float)
    ax.plot(record.history["epoch"], fails, color=GREEN, linewidth=1, drawstyle="steps-post")
    if max_fail:
        _limit(ax, max_fail, f"limit {max_fail}")
    top = 1.3 * max(np.nanmax(fails), max_fail or 1)
    ax.set(ylabel="Failed validation\nchecks", ylim=(-0.04 * top, top))
    count_axis(ax.yaxis, 4)


def _limit(ax: Axes, value: float, label: str) -> None:
    ax.axhline(value, color=GREY, linewidth=0.8, linestyle="--")
    ax.annotate(label, (0, value), (4, 2), ("axes fraction", "data"), "offset points", va="bottom", size=7.5)


def _trace(ax: Axes, record: Record, column: str, *, log: bool = True, **line: Any) -> Line2D:
    epochs = record.history["epoch"].to_numpy()
    values = _drawable(record, column) if log else record.history[column].to_numpy(float)
    if log:
        log_axis(ax.yaxis)
    if np.isnan(values).all():
        ax.update_datalim([(0, 1)])  # A log scale cannot be empty.
    ax.update_datalim([(0, 1), (max(epochs[-1], 1), 1)], updatey=False)
    count_axis(ax.xaxis, 5)
    ax.margins(0.025, 0.07)
    taken = record.history[column].notna().to_numpy()  # The line goes on across epochs that were skipped.
    return ax.plot(
        epochs[taken], values[taken], marker="o" if len(epochs) <= 12 else "", markersize=3, **line
    )[0]


def _drawable(record: Record, column: str) -> np.ndarray:
    """A column without what a log scale cannot show."""
    values = record.history[column].to_numpy(float)
    return np.where((values > 1e-100) & (values < 1e100), values, np.nan)


def _has(record: Record, column: str) -> bool:
    return column in record.history and bool(record.history[column].notna().any())


def _ending(record: Record) -> str:
    last = record.history["epoch"].iloc[-1]
    if record.stop == "diverged":
        return f"diverged after epoch {last:,}"
    return f"stopped at epoch {last:,} ({record.stop})"
