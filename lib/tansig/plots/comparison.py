"""Plots that compare training runs over time: panels, convergence bands and shares at a target."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from tansig.algorithms import ALGORITHMS
from tansig.plots.style import GREY, algorithm_style, legend_below, new_figure, series_style, styled
from tansig.plots.ticks import log_axis

if TYPE_CHECKING:
    import pandas as pd

    from tansig.record import Record

Groups = Mapping[str, Sequence[str]]  # the algorithms in each row of panels, by its title
_AGAINST = {"epoch": "Epoch", "seconds": "CPU seconds"}
_FAMILIES = {
    "descent": "First-order",
    "adaptive rate": "First-order",
    "conjugate gradient": "Conjugate gradient",
}


def by_family(names: Sequence[str], most: int = 12) -> Groups:
    """All the algorithms in one row of panels or, if they are more than `most`, a row for each family."""
    if len(names) <= most:
        return {"": names}
    groups: dict[str, list[str]] = {}
    for name in names:
        row = _FAMILIES.get(ALGORITHMS[name].family, "Newton and its kin") if name in ALGORITHMS else "Others"
        groups.setdefault(row, []).append(name)
    return groups


@styled
def panels(records: Mapping[str, Record], draw: Callable[..., Any], *, title: str = "") -> Figure:
    """One run of each algorithm on a shared scale. `draw` plots one run, given `ax` and `title`."""
    cols = min(len(records), 4)
    rows = ceil(len(records) / cols)
    figure, grid = new_figure(
        max(1.95 * cols, 4.2), 0.4 + 1.7 * rows, rows, cols, title=title, sharey=True, squeeze=False
    )
    for place, (ax, (name, record)) in enumerate(zip(grid.flat, records.items(), strict=False)):
        draw(record, ax=ax, title=f"({chr(ord('a') + place)}) {name}")
        ax.set_title(ax.get_title("left"), size=7.5, pad=15)
        for text in ax.texts:
            text.set_size(7.5)
        ax.locator_params(axis="x", nbins=3)
        ax.set(
            ylabel="" if place % cols else ax.get_ylabel(), xlabel="Epoch" * (place + cols >= len(records))
        )
    if any(record.stop == "diverged" for record in records.values()):  # it would flatten the other panels
        used = grid.flat[: len(records)]
        highest_start = np.nanmax([ax.lines[0].get_ydata()[0] for ax in used])
        grid[0, 0].set_ylim(min(ax.dataLim.minposy for ax in used) / 1.5, 30 * highest_start)
    for ax in grid.flat[len(records) :]:
        ax.remove()
    if len(handles := grid[0, 0].get_legend_handles_labels()[0]) > 1:
        legend_below(figure, handles)
    return figure


@styled
def convergence(
    records: Mapping[str, Sequence[Record]],
    groups: Groups,
    *,
    target: float,
    loss: str = "Error",
    title: str = "",
) -> Figure:
    """Training error against epochs and seconds: the median over seeds, in a band of the middle half."""
    figure, grid = _rows_of_two(groups, title)
    floor = min(np.min(record.columns["perf"]) for runs in records.values() for record in runs)
    start = np.median([record.columns["perf"][0] for runs in records.values() for record in runs])
    for axes, names in zip(grid, groups.values(), strict=True):
        for ax, (against, label) in zip(axes, _AGAINST.items(), strict=True):
            for name in names:
                _band(ax, records[name], against, "perf", label=name, **algorithm_style(name))
            ax.axhline(target, color=GREY, linewidth=0.8, linestyle=(0, (1, 2)), label="loss target")
            log_axis(ax.xaxis)
            log_axis(ax.yaxis)
            # The long fall from the start would hide the differences at the end.
            top = max(min(start, 4 * target), 1.2 * target)
            ax.set(xlabel=label, ylim=(max(floor, 1e-12 * top) / 1.04, top * 1.04))
        axes[0].set_ylabel(f"Training {loss}")
        _legend_beside(axes[1])
    return figure


@styled
def success(costs: Mapping[str, pd.DataFrame], groups: Groups, *, title: str = "") -> Figure:
    """The share of runs at a target against two kinds of cost, each a table of seeds by algorithms.

    A miss costs infinity, so its line ends short of 100%.
    """
    figure, grid = _rows_of_two(groups, title)
    for axes, names in zip(grid, groups.values(), strict=True):
        for ax, (label, table) in zip(axes, costs.items(), strict=True):
            paid = table.to_numpy()[np.isfinite(table) & (table > 0)]
            first, last = (paid.min() / 2, paid.max() * 2) if paid.size else (1, 10)
            last = max(last, 101 * first)  # room for two ticks
            for name in names:
                steps = np.sort(table[name][np.isfinite(table[name])].clip(lower=first))
                shares = np.r_[np.arange(len(steps) + 1), len(steps)] / len(table)
                words = f"{name} ({len(steps)}/{len(table)})"
                ax.step([first, *steps, last], shares, where="post", label=words, **algorithm_style(name))
            log_axis(ax.xaxis)
            ax.xaxis.set_major_locator(LogLocator(numticks=6))
            ax.set(xlabel=label, xlim=(first, last), ylim=(-0.04, 1.04))
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        axes[0].set_ylabel("Runs at the target")
        _legend_beside(axes[1])
    return figure


@styled
def rate_traces(records: Mapping[str, Sequence[Record]], *, title: str = "") -> Figure:
    """The learning rate by epoch, a panel for each rule and a line for each seed."""
    cols = min(len(records), 4)
    rows = ceil(len(records) / cols)
    figure, grid = new_figure(7.2, 0.4 + 1.5 * rows, rows, cols, title=title, sharex=True, squeeze=False)
    for ax, (name, runs) in zip(grid.flat, records.items(), strict=False):
        for record in runs:
            rates = record.columns["lr"]
            ax.plot(np.arange(len(rates)) + 1, rates, linewidth=0.6, alpha=0.6, **series_style(0))
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
        ax.set_title(name, size=8)
    figure.supxlabel("Step", size=8.5)
    figure.supylabel("Learning rate", size=8.5)
    return figure


def _rows_of_two(groups: Groups, title: str) -> tuple[Figure, Any]:
    height = 2.9 if len(groups) == 1 else 2.2 * len(groups)
    figure, grid = new_figure(
        7.4, height, len(groups), 2, title=title, sharex="col", sharey=True, squeeze=False
    )
    for axes, name in zip(grid, groups, strict=True):
        axes[0].set_title(name)
        for ax in axes:
            ax.tick_params(labelbottom=True)
    return figure, grid


def _legend_beside(ax: Axes) -> None:
    ax.legend(loc="center left", bbox_to_anchor=(1.0, 0.5), fontsize=7.5)


def _band(ax: Axes, records: Sequence[Record], against: str, column: str, **line: Any) -> None:
    """A run that has ended stays at its last value, or at infinity if it diverged."""
    costs = [np.asarray(record.columns[against]) for record in records]
    paid = np.concatenate([cost[cost > 0] for cost in costs] + [np.ones(0)])
    if not paid.size:
        return
    places = np.geomspace(
        np.median([cost[min(1, len(cost) - 1)] for cost in costs]) or paid.min(), paid.max(), 200
    )
    values = np.empty((len(records), len(places)))
    for row, record, cost in zip(values, records, costs, strict=True):
        row[:] = np.interp(places, cost, record.columns[column])
        row[(places > cost[-1]) & (record.stop == "diverged")] = 1e100
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    ax.fill_between(places, low, high, color=line["color"], alpha=0.18, linewidth=0)
    ax.plot(places, middle, **line)
