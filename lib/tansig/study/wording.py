"""Numbers and lists as the report writes them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from math import isinf, isnan

from numpy.typing import ArrayLike

from tansig.plots.ticks import number
from tansig.study.statistics import FEWEST_SEEDS, Contrast, Interval, corrected_interval, median_interval

DASH = "\N{EN DASH}"
Form = Callable[[float], str]


def error(value: float) -> str:
    return "diverged" if isinf(value) else f"{value:#.4g}"


def cost(value: float) -> str:
    return "∞" if isinf(value) else f"{value:,.0f}"


def seconds(value: float) -> str:
    return cost(value) if value >= 10 else number(value, 2)


def score(value: float) -> str:
    return f"{value:z.3f}"


def percent(value: float) -> str:
    if abs(value) >= 10:
        return f"{value:+,.0%}"
    return "0.0%" if abs(value) < 0.0005 else f"{value:+.1%}"


def lower_to_higher(least: float, most: float) -> str:
    """A range of shares in words, to go before "than": such as "3.1% lower to 0.4% higher"."""
    low, high = round(least, 3), round(most, 3)
    if low < 0 < high:
        return f"{-low:.1%} lower to {high:.1%} higher"
    if low == high == 0:
        return "no lower or higher"
    near, far = sorted([abs(low), abs(high)])
    start = "" if near == far else f"{near:.1%} to " if near else "up to "
    return f"{start}{far:.1%} {'lower' if low < 0 else 'higher'}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def with_interval(values: ArrayLike, form: Form) -> str:
    """The median, and its 95% interval if there are seeds enough for one."""
    return interval(median_interval(values), form)


def difference(shares: ArrayLike) -> str:
    """The mean of paired differences in test error, and its corrected 95% interval."""
    return interval(corrected_interval(shares), percent)


def interval(values: Interval, form: Form) -> str:
    middle, low, high = values
    if isnan(middle):
        return DASH
    if isnan(low) or isinf(low):
        return form(middle)
    between = " to " if form is percent or low < 0 else DASH
    return f"{form(middle)} ({form(low)}{between}{form(high)})"


def tally(test: Contrast) -> str:
    """On how many seeds the first is lower, and what the test makes of that."""
    return f"{test.lower} of {test.lower + test.higher + test.ties} ({p_value(test.p)})"


def outcomes(tests: Mapping[str, Contrast]) -> str:
    """Ends a sentence that begins "Against X, the error is"."""
    if any(test.lower + test.higher + test.ties < FEWEST_SEEDS for test in tests.values()):
        return f"not tested, since that takes {FEWEST_SEEDS} seeds"
    words = {-1: "significantly lower for", 1: "significantly higher for", 0: "not told apart for"}
    found = {side: [name for name, test in tests.items() if test.direction == side] for side in words}
    return "; ".join(f"{words[side]} {listed(names)}" for side, names in found.items() if names)


def frequencies(values: Iterable[object]) -> str:
    """Such as "converged (7), diverged (3)"."""
    return ", ".join(f"{value} ({count})" for value, count in Counter(values).most_common())


def test_measures(loss: str, classifying: bool) -> dict[str, tuple[str, Form]]:
    """For each heading of a table of test metrics: its column in the runs, and its format."""
    of_classes, of_amounts = (
        {"Accuracy": "test_accuracy", "AUC": "test_auc"},
        {"R": "test_R", "R²": "test_r2"},
    )
    others = {name: (column, score) for name, column in (of_classes if classifying else of_amounts).items()}
    return {f"Test {loss}": ("test_perf", error), **others}


def medians_note(title: str, seeds: int) -> str:
    if seeds < FEWEST_SEEDS:
        return f"On {title}; medians over {counted(seeds, 'seed')}, too few for an interval."
    return f"On {title}; medians over {seeds} seeds, with 95% intervals."


def listed(names: Iterable[object], conjunction: str = "and") -> str:
    *others, last = [str(name) for name in names] or ["none"]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
