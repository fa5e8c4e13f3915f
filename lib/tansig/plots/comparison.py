"""Plots that compare training runs over time: convergence, shares at a target, and learning rates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from tansig.algorithms import ALGORITHMS
from tansig.plots.style import GREY, algorithm_style, legend_below, new_figure, series_style, styled
from tansig.plots.ticks import log_axis, number

if TYPE_CHECKING:
    import pandas as pd

    from tansig.record import Record

Groups = Mapping[str, Sequence[str]]  # the algorithms in each row of panels, by its title
Runs = Mapping[str, Sequence["Record"]]  # each algorithm's runs, in the order of their seeds
_LEAST = 0.001  # An excess below this is drawn at this level.
_AGAINST = {"epoch": "Epoch", "seconds": "CPU seconds"}
_FAMILIES = {
    "descent": "First-order",
    "adaptive rate": "First-order",
    "conjugate gradient": "Conjugate gradient",
}


def by_family(names: Sequence[str], most: int = 13) -> Groups:
    """All the algorithms in one row of panels or, if they are more than `most`, a row for each family."""
    if len(names) <= most:
        return {"": names}
    groups: dict[str, list[str]] = {}
    for name in names:
        row = _FAMILIES.get(ALGORITHMS[name].family, "Newton and its kin") if name in ALGORITHMS else "Others"
        groups.setdefault(row, []).append(name)
    return groups


@styled
def convergence(
    records: Runs, groups: Groups, *, target: float, loss: str = "error", title: str = ""
) -> Figure:
    """Training error against epochs and seconds, as its excess over the lowest on the same seed.

    A line is the median over seeds, in a band of their middle half. `target` is an error to mark.
    """
    figure, grid = _rows_of_two(groups, title)
    level = target / np.median(_lowest(records)) - 1
    for axes, names in zip(grid, groups.values(), strict=True):
        for ax, against in zip(axes, _AGAINST, strict=True):
            _draw_excess(ax, records, names, against, bands=True)
            ax.axhline(level, color=GREY, linewidth=0.8, linestyle=(0, (1, 2)), label="loss target")
        axes[0].set_ylabel(f"Training {loss}\nabove the lowest")
        _legend_beside(axes[1])
    return figure


@styled
def overview(by_data_set: Mapping[str, Runs], names: Sequence[str]) -> Figure:
    """The median lines of `convergence` against seconds, with a panel for each data set."""
    figure, grid = new_figure(7.4, 3.0, 1, len(by_data_set), sharey=True, squeeze=False)
    tops = []
    for ax, (title, records) in zip(grid[0], by_data_set.items(), strict=True):
        _draw_excess(ax, records, names, "seconds", bands=False)
        ax.set_title(title)
        tops.append(ax.get_ylim()[1])
    grid[0, 0].set_ylim(top=max(tops))
    grid[0, 0].set_ylabel("Training error above the lowest")
    legend_below(figure, grid[0, 0].get_legend_handles_labels()[0], 6)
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
def rate_traces(records: Runs, *, title: str = "") -> Figure:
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


def _lowest(records: Runs) -> np.ndarray:
    """For each seed, the lowest training error of any algorithm."""
    errors = [[record.columns["perf"] for record in runs] for runs in records.values()]
    lowest = np.min([[max(min(run), 1e-12 * run[0]) for run in runs] for runs in errors], axis=0)
    return lowest.clip(min=1e-100)


def _draw_excess(ax: Axes, records: Runs, names: Sequence[str], against: str, bands: bool) -> None:
    lowest = _lowest(records)
    for name in names:
        places, errors = _on_common_places(records[name], against)
        low, middle, high = np.quantile(errors / lowest[:, None] - 1, [0.25, 0.5, 0.75], axis=0).clip(_LEAST)
        line = algorithm_style(name)
        ax.plot(places, middle, label=name, **line)
        if bands:
            ax.fill_between(places, low, high, color=line["color"], alpha=0.15, linewidth=0)
    starts = [record.columns["perf"][0] for record in next(iter(records.values()))]
    log_axis(ax.xaxis)
    log_axis(ax.yaxis)
    ax.set(xlabel=_AGAINST[against], ylim=(_LEAST / 1.3, 1.3 * np.median(starts / lowest)))
    ax.xaxis.set_major_locator(LogLocator(numticks=7 if bands else 6))
    ax.yaxis.set_major_formatter(lambda share, _: f"{number(100 * share)}%")


def _on_common_places(records: Sequence[Record], against: str) -> tuple[np.ndarray, np.ndarray]:
    """Costs, and each run's error at them. A run that has ended stays at its last, unless it diverged."""
    costs = [np.asarray(record.columns[against]) for record in records]
    paid = np.concatenate([cost[cost > 0] for cost in costs])
    if not paid.size:
        return paid, np.empty((len(records), 0))
    first = np.quantile([cost[min(1, len(cost) - 1)] for cost in costs], 0.75)  # most have had an epoch
    last = max(first, np.median([cost[-1] for cost in costs]))
    places = np.geomspace(first or paid.min(), last or paid.max(), 200)
    errors = np.empty((len(records), len(places)))
    for row, record, cost in zip(errors, records, costs, strict=True):
        row[:] = np.interp(places, cost, record.columns["perf"])
        row[(places >= cost[-1]) & (record.stop == "diverged")] = 1e100
    return places, errors
