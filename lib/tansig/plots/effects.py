"""How a prediction moves with one input, or with two."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tansig.errors import InputError
from tansig.models.effects import Effect, Grid
from tansig.plots.style import GREY, INK, SHADES, legend_below, new_figure, series_style, shorten, styled
from tansig.plots.ticks import amount_axis


@styled
def effects(each: Sequence[Effect], outputs: Mapping[int, str], label: str, *, title: str = "") -> Figure:
    """A panel for each input, on one scale. `outputs` names the targets or classes to draw, by position."""
    cols = len(each) if len(each) <= 3 else 2 if len(each) == 4 else 3
    rows = -(-len(each) // cols)
    figure, grid = new_figure(
        min(1.8 + 2.4 * cols, 7.2), 0.5 + 2.1 * rows, rows, cols, title=title, sharey=True, squeeze=False
    )
    for ax, ((inputs,), means) in zip(grid.flat, each, strict=False):
        for number, output in enumerate(outputs):
            _draw(ax, inputs, means[:, output], number, len(outputs))
        _label_input(ax, inputs)
    for ax in grid.flat[len(each) :]:
        ax.set_axis_off()
    amount_axis(grid[0, 0].yaxis, 6)
    figure.supylabel(label, size=8.5)
    if len(outputs) > 1:
        names = enumerate(outputs.values())
        legend_below(figure, [Line2D([], [], label=shorten(name), **series_style(k)) for k, name in names], 4)
    return figure


@styled
def surface(effect: Effect, output: int, label: str, *, title: str = "") -> Figure:
    """Contours of the mean prediction over two inputs. The marks along each axis are that input's deciles."""
    across, up = effect.grids
    if "category" in (across.kind, up.kind):
        raise InputError("A surface needs two inputs of numbers or dates. The effects plot shows categories.")
    figure, ax = new_figure(5.4, 4.2, title=title)
    heights = effect.means[..., output].T
    filled = ax.contourf(across.values, up.values, heights, 12, cmap=SHADES)
    ax.contour(filled, colors=INK, linewidths=0.3, linestyles="solid")
    amount_axis(figure.colorbar(filled, label=label, aspect=30).ax.yaxis, 8)
    _label_input(ax, across)
    ax.plot([0] * 9, up.deciles, "_", color=INK, ms=8, scaley=False, transform=ax.get_yaxis_transform())
    ax.set_ylabel(shorten(up.name, 36))
    _format(ax.yaxis, up)
    ax.grid(False)
    return figure


def _draw(ax: Axes, inputs: Grid, means: np.ndarray, number: int, count: int) -> None:
    shift = (number - (count - 1) / 2) * min(0.12, 0.6 / count)  # so that no class's dot hides another
    line = series_style(number)
    if inputs.kind == "category":
        ax.plot(np.arange(len(means)) + shift, means, "o", color=line["color"])
    else:
        ax.plot(inputs.values, means, marker="o" * (len(means) <= 2), **line)


def _label_input(ax: Axes, inputs: Grid) -> None:
    ax.set_xlabel(shorten(inputs.name, 32))
    if inputs.kind == "category":
        labels = [shorten(level, 14) for level in inputs.values]
        ax.set_xticks(range(len(labels)), labels)
        for label in ax.get_xticklabels() if sum(map(len, labels)) > 22 else ():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
        ax.set_xlim(-0.5, len(labels) - 0.5)
    elif len(inputs.values) <= 2 and inputs.kind == "number":
        ax.set_xticks(inputs.values)
    else:
        ax.plot(
            inputs.deciles, [0] * 9, "|", color=GREY, ms=8, scalex=False, transform=ax.get_xaxis_transform()
        )
        _format(ax.xaxis, inputs)


def _format(axis: Axis, inputs: Grid) -> None:
    if inputs.kind == "date":
        axis.set_major_locator(ticks := AutoDateLocator(minticks=2, maxticks=6))
        axis.set_major_formatter(ConciseDateFormatter(ticks))
    else:
        amount_axis(axis, 4)
