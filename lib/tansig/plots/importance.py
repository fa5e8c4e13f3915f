"""Which inputs a model leans on."""

import pandas as pd
from matplotlib.figure import Figure

from tansig.models.importance import main_columns
from tansig.plots.style import BLUE, INK, new_figure, note, shorten, styled


@styled
def importance(table: pd.DataFrame, *, most: int = 15, title: str = "") -> Figure:
    """The result of `permutation_importance` as bars, with one standard error either side."""
    top = main_columns(table, most)
    figure, ax = new_figure(6.0, 1.0 + 0.22 * len(top), title=title)
    places = range(len(top))
    whiskers = {"ecolor": INK, "elinewidth": 0.8}
    ax.barh(places, top["importance"], 0.68, xerr=top["spread"], color=BLUE, error_kw=whiskers)
    ax.axvline(0, color=INK, linewidth=0.6)
    ax.set_yticks(places, [shorten(name, 32) for name in top["column"]])
    ax.set(ylim=(len(top) - 0.4, -0.6), xlabel="Rise in error when shuffled / a constant's error")
    ax.grid(False, axis="y")
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=6)
    if len(top) < len(table):
        note(ax, f"The {len(top)} of {len(table)} columns that matter most")
    return figure
