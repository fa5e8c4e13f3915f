"""Numbers and lists as the report writes them."""

from collections.abc import Callable, Iterable
from math import isinf, isnan

import pandas as pd

from tansig.plots.ticks import number
from tansig.study.statistics import SignTest, median_interval

DASH = "\N{EN DASH}"
Form = Callable[[float], str]


def error(value: float) -> str:
    return "diverged" if isinf(value) else f"{value:#.4g}"


def cost(value: float) -> str:
    return "∞" if isinf(value) else f"{value:,.0f}"


def seconds(value: float) -> str:
    return "∞" if isinf(value) else number(value, 2)


def score(value: float) -> str:
    return f"{value:z.3f}"


def percent(value: float) -> str:
    if abs(value) >= 10:
        return f"{value:+,.0%}"
    return "0.0%" if abs(value) < 0.0005 else f"{value:+.1%}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def with_interval(values: pd.Series, form: Form) -> str:
    """The median, and its 95% interval if there are seeds enough for one."""
    median, low, high = median_interval(values)
    if isnan(median):
        return DASH
    if isnan(low) or isinf(low):
        return form(median)
    between = " to " if form is percent or low < 0 else DASH
    return f"{form(median)} ({form(low)}{between}{form(high)})"


def tally(test: SignTest) -> str:
    """Seeds lower and higher, and what the test makes of them."""
    return f"{test.lower}:{test.higher}, {p_value(test.p)}"


def listed(names: Iterable[object], conjunction: str = "and") -> str:
    *others, last = [str(name) for name in names] or ["none"]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
