"""Numbers and lists as the report writes them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from math import isinf, isnan

from numpy.typing import ArrayLike

from tansig.plots.ticks import number
from tansig.study.statistics import FEWEST_SEEDS, SignTest, median_interval
from tansig.study.verdicts import Verdict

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


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def with_interval(values: ArrayLike, form: Form) -> str:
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


def outcomes(tests: Mapping[str, SignTest]) -> str:
    """Ends a sentence that begins "Against X, the error is"."""
    if any(test.lower + test.higher + test.ties < FEWEST_SEEDS for test in tests.values()):
        return f"not tested, since that takes {FEWEST_SEEDS} seeds"
    words = {-1: "significantly lower for", 1: "significantly higher for", 0: "not told apart for"}
    found = {side: [name for name, test in tests.items() if test.direction == side] for side in words}
    return "; ".join(f"{words[side]} {listed(names)}" for side, names in found.items() if names)


def across_data_sets(verdicts: Iterable[object]) -> str:
    """What a claim's verdicts add up to. Anything but a verdict stands for "not judged"."""
    given = set(verdicts)
    found = [verdict for verdict in Verdict if verdict in given]
    if {Verdict.REPRODUCED, Verdict.NOT_REPRODUCED} <= given:
        return "Opposite on different data sets"
    if len(found) == 1:
        return f"{found[0].capitalize()} wherever judged"
    return " or ".join(found).capitalize() or "Not judged"


def frequencies(values: Iterable[object]) -> str:
    """Such as "epochs 7, min_grad 3"."""
    return ", ".join(f"{value} {count}" for value, count in Counter(values).most_common())


def test_measures(loss: str, classifying: bool) -> dict[str, tuple[str, Form]]:
    """For each heading of a table of test metrics: its column in the runs, and its format."""
    scores = {"Accuracy": "test_accuracy", "AUC": "test_auc"} if classifying else {"R²": "test_r2"}
    others = {heading: (column, score) for heading, column in ({"R": "test_R"} | scores).items()}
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
