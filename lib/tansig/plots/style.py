"""One look for every figure. It is applied while a figure is made or drawn, and never left in `rcParams`."""

import textwrap
from collections.abc import Callable, Sequence
from functools import wraps
from io import BytesIO
from typing import Any, ParamSpec, TypeVar
from zlib import crc32

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from PIL import Image

from tansig.plots.ticks import log_axis

__all__ = ["COLOURS", "SPLIT_COLOURS", "algorithm_style", "log_axis", "new_figure", "png_bytes", "styled"]

# Okabe and Ito's palette without its yellow, then two of Paul Tol's; both are made for colour-blind readers.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, WINE, OLIVE = "#CC79A7", "#56B4E9", "#882255", "#999933"
INK, GREY, FAINT = "#1A1A1A", "#777777", "#E8E8E8"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, WINE, INK)
DASHES = ("-", "--", ":", "-.")
SPLIT_COLOURS = {"train": BLUE, "validation": GREEN, "test": VERMILION, "all": GREY}
SHADES = LinearSegmentedColormap.from_list("shades", ["#FFFFFF", "#9CCBE8", BLUE, "#08304F"], N=48)

# The papers' eight algorithms have a colour each, and the others borrow one from their nearest kin.
_ALGORITHM_LINES = {
    GREY: {"traingd": "-", "incremental": "-.", "quickprop": ":"},
    SKY: {"traingdm": "--"},
    OLIVE: {"trainrp": "--", "adam": "-"},
    ORANGE: {"traingda": "-"},
    VERMILION: {"traingdx": "-"},
    PURPLE: {"normalized-adaptive": "-"},
    GREEN: {"traincgp": "-", "traincgf": "--", "traincgb": ":", "cg-hestenes-stiefel": "-."},
    BLUE: {"trainscg": "-", "cg-daniel": "--", "cg-dai-yuan": ":", "cg-hager-zhang": "-."},
    WINE: {"trainbfg": "-", "trainoss": "--", "newton": ":", "lbfgs": "-."},
    INK: {"trainlm": "-", "trainbr": "--", "gauss-newton": ":", "sampled-lm": "-."},
}
_OTHER_SCRIPTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Nirmala UI", "Arial Unicode MS")

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A class may be called "$5 to $10".
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.family": ["DejaVu Sans", *sorted(set(_OTHER_SCRIPTS) & set(get_font_names()))],
    "font.size": 8.5,
    "figure.dpi": 170,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], GREY),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 8),
    **dict.fromkeys(["axes.linewidth", "grid.linewidth", "xtick.major.width", "ytick.major.width"], 0.6),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2.5),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # A fixed place spares a search at each draw.
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.columnspacing": 1.4,
}

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def styled(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Run a function that makes or draws a figure under tansig's style."""

    @wraps(function)
    def under_style(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with rc_context(_STYLE):
            return function(*args, **kwargs)

    return under_style


class StyledFigure(Figure):
    """Keeps the style for the ticks that matplotlib makes late, and shows in a notebook without pyplot."""

    draw = styled(Figure.draw)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png_bytes(self), {"width": round(self.get_figwidth() * 100)}


@styled
def new_figure(
    width: float = 6.4, height: float = 3.6, rows: int = 1, cols: int = 1, title: str = "", **grid: Any
) -> tuple[Figure, Any]:
    """A figure of this size in inches, and its axes; `grid` goes to `Figure.subplots`."""
    lines = textwrap.wrap(title, int(width * 10.5), max_lines=3, placeholder="…")
    figure = StyledFigure(figsize=(width, height + 0.2 * len(lines)), layout="constrained")
    if lines:
        figure.suptitle("\n".join(lines), x=0.08 / width, ha="left", size=10, weight="bold")
    return figure, figure.subplots(rows, cols, **grid)


def png_bytes(figure: Figure) -> bytes:
    """The figure as a 256-colour PNG, which is smaller and quicker to make than `savefig`'s."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.array(canvas.buffer_rgba())
    # White has its own entry, the last; averaged with the pale colours, it would grey the paper.
    packed = pixels.view(np.uint32)[..., 0]
    paper = packed == 0xFFFFFFFF
    packed[paper] = 0
    image = Image.fromarray(pixels).convert("RGB").quantize(255, Image.Quantize.FASTOCTREE)
    image.putpalette([*(image.getpalette() or [])[:765], *[255] * 768][:768])
    image.paste(255, mask=Image.fromarray(paper))
    buffer = BytesIO()
    image.save(buffer, "png", dpi=(figure.dpi, figure.dpi))
    return buffer.getvalue()


def algorithm_style(name: str) -> dict[str, Any]:
    """The `color` and `linestyle` that an algorithm has in every figure."""
    for colour, lines in _ALGORITHM_LINES.items():
        if name in lines:
            return {"color": colour, "linestyle": lines[name]}
    return {"color": COLOURS[crc32(name.encode()) % len(COLOURS)], "linestyle": (0, (5, 1, 1, 1, 1, 1))}


def series_style(index: int) -> dict[str, Any]:
    """A different line for each of up to 32 series."""
    dash, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": DASHES[dash % len(DASHES)]}


def shorten(text: object, width: int = 28) -> str:
    """One line of at most `width` characters. The middle goes, since long names often differ at the end."""
    line = " ".join(str(text).split())
    tail = (width - 1) // 2
    return line if len(line) <= width else f"{line[: width - 1 - tail]}…{line[-tail:]}"


def note(ax: Axes, text: str) -> None:
    """A line of small print above the axes, where it covers no data."""
    ax.annotate(text, (0, 1), (0, 4), "axes fraction", "offset points", va="bottom", size=8, color="#555555")


def legend_below(figure: Figure, handles: Sequence[Any], columns: int = 5) -> None:
    labels = [handle.get_label() for handle in handles]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def nothing_to_draw(reason: str, title: str = "") -> Figure:
    """Stands where a plot would, so that a diverged run is shown as a result like any other."""
    figure, ax = new_figure(5.2, 1.0, title=title)
    ax.set_axis_off()
    ax.text(0.5, 0.5, reason, ha="center", va="center", color="#555555")
    return figure
