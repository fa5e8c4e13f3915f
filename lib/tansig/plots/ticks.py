"""Numbers and axes in plain text, which is also much quicker to draw than matplotlib's mathtext."""

import math
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator

MINUS, TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float, digits: int = 3, plain: range = range(-3, 6)) -> str:
    """A value to so many significant digits, with a power of ten unless its exponent is in `plain`."""
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "infinite"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if int(exponent) in plain:
        return f"{float(f'{mantissa}e{exponent}'):,.{max(digits, 6)}g}".replace("-", MINUS)
    power = "10" + str(int(exponent)).translate(_RAISED)
    return power if float(mantissa) == 1 else f"{number(float(mantissa), digits)}{TIMES}{power}"


class _RoundLogLocator(LogLocator):
    """Enough round ticks over any range: an error may fall by a tenth, or by twenty powers of ten."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        decades = abs(np.log10(vmax) - np.log10(vmin))
        if decades < 0.8:
            ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(vmin, vmax))
            return ticks[ticks > 0]
        steps = (1, 2, 5) if decades < 2.2 else (1,)
        return LogLocator(subs=steps, numticks=7).tick_values(vmin, vmax)


class _LogFormatter(Formatter):
    """Decimals for all ticks, or powers of ten for all."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        low, high = sorted(self.axis.get_view_interval()) if self.axis else (x, x)
        return number(x, 8, range(-4, 6) if low > 1.01e-4 and high < 1e6 else range(0))


def log_axis(axis: Axis) -> None:
    """Put `ax.xaxis` or `ax.yaxis` on a log scale."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    axis.set_major_locator(_RoundLogLocator())
    axis.set_major_formatter(_LogFormatter())
    axis.set_minor_locator(NullLocator())


def amount_axis(axis: Axis, most: int = 6) -> None:
    """Ticks that each give their whole value, with no factor or offset in a corner. Set the limits first."""
    low, high = axis.get_view_interval()
    decimals = 3 - math.floor(math.log10(high - low))

    def label(value: float, _: object = None) -> str:
        return number(round(value, decimals) + 0.0, 12, range(-4, 7))

    longest = max(len(label(tick)) for tick in MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
    long_labels = axis.axis_name == "x" and longest > 6  # type: ignore[attr-defined]
    axis.set_major_locator(MaxNLocator(most // 2 if long_labels else most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(label)


def count_axis(axis: Axis, most: int = 6) -> None:
    """Whole numbers only, with thousands marked."""
    axis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 2.5, 5, 10], min_n_ticks=1))
    axis.set_major_formatter("{x:,.0f}")
