"""One plot for several algorithms, as a small panel for each."""

from collections.abc import Callable, Collection, Mapping
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tansig.models.assessment import Outputs, ranking
from tansig.plots import amounts, classes, training
from tansig.plots.style import (
    BLUE,
    GREY,
    INK,
    SHADES,
    legend_below,
    new_figure,
    note,
    series_style,
    shorten,
    styled,
)
from tansig.plots.ticks import amount_axis
from tansig.record import Record

_MOST_WITH_COUNTS = 5  # classes in a confusion panel


@styled
def performance(records: Mapping[str, Record], *, loss: str = "Error", title: str = "") -> Figure:
    """The errors by epoch. Each panel has a scale of its own, which leaves out the first steep fall."""

    def draw(record: Record, ax: Axes) -> None:
        training.performance(record, loss=loss, ax=ax, zoom=True)

    figure, axes = _by_epoch(records, draw, title, share="")
    legend_below(figure, axes[0].get_legend_handles_labels()[0])
    return figure


@styled
def gradient(records: Mapping[str, Record], *, target: float | None = None, title: str = "") -> Figure:
    """The gradient's norm by epoch."""

    def draw(record: Record, ax: Axes) -> None:
        training.gradient(record, target=target, ax=ax)

    figure, axes = _by_epoch(records, draw, title, share="y")
    if any(record.stop == "diverged" for record in records.values()):  # it would flatten the other panels
        highest_start = max(record.columns["gradient"][0] for record in records.values())
        axes[0].set_ylim(min(ax.dataLim.minposy for ax in axes) / 1.5, 30 * highest_start)
    return figure


@styled
def regression(scored: Mapping[str, Outputs], *, title: str = "") -> Figure:
    """Output against target. Each model's are for the same rows, and several amounts are standardised."""
    figure, panels = _scored_panels(scored, title, 1.35)
    if panels:
        parts, whole, _ = amounts.on_one_scale({name: scored[name] for name in panels})
        one = next(iter(parts.values()))
        up = amounts.span(whole.targets, np.quantile(whole.outputs, [0.002, 0.998]))
        dots = one.targets.size <= amounts.MOST_DOTS
        for name, ax in panels.items():
            lines, _ = amounts.draw_regression(ax, parts[name], whole, up, dots, BLUE)
            amount_axis(ax.xaxis, 4)
            amount_axis(ax.yaxis, 4)
            note(ax, amounts.r_in_words(parts[name]))
        _label(figure, "Target", "Output")
        if one.task == "classification":
            ax.set_xticks([0, 1])
            lines.append(amounts.constant_r(one))
        elif not dots:
            amounts.add_density_scale(figure, list(panels.values()))
        legend_below(figure, lines)
    return figure


@styled
def confusion(scored: Mapping[str, Outputs], *, title: str = "") -> Figure:
    """Counts by predicted and true class, shaded by their share of the true class."""
    figure, panels = _scored_panels(scored, title, 1.35)
    for name, ax in panels.items():
        names, counts, right = classes.confusion_counts(scored[name])
        shade = counts / np.maximum(counts.sum(axis=0), 1)
        ax.pcolormesh(shade, cmap=SHADES, vmin=0, vmax=1, edgecolors="#E8E8E8", linewidth=0.5)
        for (row, column), count in np.ndenumerate(counts) if len(names) <= _MOST_WITH_COUNTS else ():
            ink = "white" if shade[row, column] > 0.5 else INK
            font: dict[str, Any] = {"size": 7 if len(names) < 4 or counts.max() < 1000 else 6, "color": ink}
            ax.text(column + 0.5, row + 0.5, f"{count}", ha="center", va="center", in_layout=False, **font)
        note(ax, f"Accuracy {right.sum() / counts.sum():.1%}")
        ax.set(frame_on=False, ylim=(len(names), 0))
        ax.tick_params(length=0, labelsize=min(7.5, 60 / len(names)))
        ax.grid(False)
    if panels:
        places, labels = np.arange(len(names)) + 0.5, [shorten(name, 16) for name in names]
        ax.set_xticks(places, labels)
        ax.set_yticks(places, labels)
        for one in figure.axes:
            one.tick_params(axis="x", labelrotation=90 if len(names) * max(map(len, labels)) > 20 else 0)
        _label(figure, "True class", "Predicted class")
    return figure


@styled
def roc(scored: Mapping[str, Outputs], *, title: str = "") -> Figure:
    """Each class against the rest, with the mean area under the curves."""
    figure, panels = _scored_panels(scored, title, 1.35)
    for name, ax in panels.items():
        one, areas = scored[name], []
        for place, k in classes.curve_classes(one):
            curve = ranking(one.targets[:, k], one.outputs[:, k], one.weights)
            line: dict[str, Any] = {"label": shorten(one.names[k], 20), "linewidth": 1} | series_style(place)
            ax.plot(curve.false_alarms, curve.hits, **line)
            areas.append(curve.auc)
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=(0, (2, 2)), zorder=1.8, label="chance")
        ax.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        note(ax, f"Mean AUC {np.mean(areas):.3f}" if areas else "All rows are of one class")
    if panels:
        _label(figure, "False positive rate", "True positive rate")
        legend_below(figure, ax.lines)
    return figure


def _grid(names: Collection[str], title: str, height: float, share: str) -> tuple[Figure, list[Axes]]:
    """Up to five panels in a row of this `height`. `share` names the axes, x or y, that have one scale."""
    cols = min(len(names), 4 if len(names) <= 16 else 5)
    rows = ceil(len(names) / cols)
    size = min(max(1.9 * cols, 4.2), 7.6), 0.7 + height * rows
    figure, grid = new_figure(
        *size, rows, cols, title=title, sharex="x" in share, sharey="y" in share, squeeze=False
    )
    axes = list(grid.flat[: len(names)])
    for ax in grid.flat[len(names) :]:
        ax.remove()
    for ax in axes[-cols:]:
        ax.tick_params(labelbottom=True)
    return figure, axes


def _columns(ax: Axes) -> int:
    return ax.get_gridspec().ncols  # type: ignore[union-attr]


def _name(ax: Axes, name: str) -> None:
    ax.set_title(shorten(name, 21), size=7.5 if _columns(ax) < 5 else 6.5, pad=15)


def _by_epoch(
    records: Mapping[str, Record], draw: Callable[[Record, Axes], None], title: str, share: str
) -> tuple[Figure, list[Axes]]:
    figure, axes = _grid(records, title, 1.4, share)
    for ax, (name, record) in zip(axes, records.items(), strict=True):
        draw(record, ax)
        _name(ax, name)
        for text in ax.texts:
            text.set_fontsize(7.5 if _columns(ax) < 5 else 6.5)
        ax.locator_params(axis="x", nbins=3)
    _label(figure, "Epoch", axes[0].get_ylabel())
    return figure, axes


def _scored_panels(
    scored: Mapping[str, Outputs], title: str, height: float
) -> tuple[Figure, dict[str, Axes]]:
    """The panels to draw on. That of a model without finite outputs only says so."""
    figure, axes = _grid(scored, title, height, share="xy")
    panels = dict(zip(scored, axes, strict=True))
    for name, ax in panels.items():
        _name(ax, name)
        if not scored[name].finite:
            note(ax, "Diverged")
    return figure, {name: ax for name, ax in panels.items() if scored[name].finite}


def _label(figure: Figure, across: str, up: str) -> None:
    """Under the lowest panel of each column, and beside the first of each row."""
    for at, ax in enumerate(figure.axes):
        cols = _columns(ax)
        ax.set(xlabel=across * (at + cols >= len(figure.axes)), ylabel=up * (at % cols == 0))
