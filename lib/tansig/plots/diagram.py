"""A drawing of a network's layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tansig.plots.style import BLUE, GREY, INK, VERMILION, legend_below, new_figure, shorten, styled

if TYPE_CHECKING:
    from tansig.network import Network

MOST_UNITS = 16  # A larger layer is drawn by its two ends.


@styled
def network_diagram(
    network: Network,
    weights: np.ndarray | None = None,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    title: str = "",
) -> Figure:
    """Units and their links, without the biases. Given weights, a link shows its sign and relative size."""
    layers = [_places(size) for size in network.sizes]
    tallest = max(len(units) for units, _ in layers) + 1
    figure, ax = new_figure(max(6.4, 1.2 * len(layers)), 1.1 + 0.22 * tallest, title=title)
    matrices = None if weights is None else network.layers(weights)

    for depth, (units, heights) in enumerate(layers):
        size, role = network.sizes[depth], _role(depth, len(layers))
        ax.scatter(
            [depth] * len(units), heights, 95, "#DCECF7" if depth else "white", edgecolors=INK, zorder=3
        )
        if size > len(units):
            ax.text(depth, 0, "⋮", ha="center", va="center", size=11)
        caption = f"{size:,} {role}{'s' * (size != 1)}"
        caption += f"\n{network.transfer[depth - 1]}" if depth else ""
        ax.text(depth, -tallest / 2 - 0.2, caption, ha="center", va="top")
        if depth:
            before, heights_before = layers[depth - 1]
            links = [[(depth - 1, start), (depth, end)] for start in heights_before for end in heights]
            drawn = None if matrices is None else matrices[depth - 1][1:][np.ix_(before, units)]
            _draw_links(ax, links, drawn)

    for names, depth, side in ((inputs, 0, -1), (outputs, len(layers) - 1, 1)):
        for unit, height in zip(*layers[depth], strict=True) if len(names) else ():
            align = "left" if side > 0 else "right"
            place = {"xy": (depth, height), "xytext": (10 * side, 0), "textcoords": "offset points"}
            ax.annotate(shorten(names[unit], 24), **place, ha=align, va="center", size=8)
    if weights is not None:
        signs = {"positive weight": BLUE, "negative weight": VERMILION}
        legend_below(figure, [Line2D([], [], color=colour, label=sign) for sign, colour in signs.items()])
    ax.set(xlim=(-0.15, len(layers) - 0.85), ylim=(-tallest / 2 - 1.6, tallest / 2 + 0.2))
    ax.set_axis_off()
    return figure


def _places(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The units of a layer that are drawn, and their heights."""
    if size <= MOST_UNITS:
        return np.arange(size), (size - 1) / 2 - np.arange(size)
    end = np.arange(MOST_UNITS // 2)
    return np.r_[end, size - 1 - end[::-1]], np.r_[end[::-1] + 1, -1 - end]


def _role(depth: int, layers: int) -> str:
    return "input" if depth == 0 else "output" if depth == layers - 1 else "hidden unit"


def _draw_links(ax: Axes, links: list, weights: np.ndarray | None) -> None:
    lines = LineCollection(links, colors=GREY, linewidths=0.5 if len(links) > 20 else 1, alpha=0.65)
    if weights is not None and np.isfinite(weights).all() and weights.any():
        strength = np.abs(weights.ravel()) / np.abs(weights).max()
        lines.set(
            color=np.where(weights.ravel() > 0, BLUE, VERMILION).tolist(), linewidth=0.1 + 1.7 * strength
        )
    ax.add_collection(lines)
