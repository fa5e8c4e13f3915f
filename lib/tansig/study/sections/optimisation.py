"""All algorithms on one data set: what does it cost to reach a target?"""

from functools import partial
from typing import Any

import pandas as pd

from tansig.algorithms import ALGORITHMS
from tansig.plots import comparison, training
from tansig.plots.ticks import number
from tansig.study import wording
from tansig.study.costs import by_seed
from tansig.study.document.model import Block, Figure, Paragraph, Table
from tansig.study.experiment import GRADIENT_TARGET, Setting
from tansig.study.papers import TABLE_I, Reported
from tansig.study.plan import DEFAULT_ALGORITHMS, defaults
from tansig.study.results import Results
from tansig.study.sections.common import cells, count_of, medians_note
from tansig.study.wording import counted, listed

_TABLE_I: dict[str, tuple[str, Any]] = {
    "epochs": ("Final epochs", "{:,.0f}"),
    "seconds": ("Time (s)", lambda time: f"{time:,.0f}" if time >= 10 else number(time, 2)),
    "train_perf": ("Training error", "{:.4g}"),
    "initial_gradient": ("Starting gradient", "{:.3g}"),
    "final_gradient": ("Final gradient", "{:.2e}"),
}
_ROWS = {
    "First-order": ("descent", "adaptive rate"),
    "Conjugate gradient": ("conjugate gradient",),
}


def section(results: Results) -> list[Block]:
    """The full study has many data sets, and leaves three figures of each in their files."""
    loss, gradient = to_target(results, "loss"), to_target(results, "gradient")
    if results.plan.full and not results.study.own:
        return [reading(results), table_one(results), convergence(results), *loss, gradient[0]]
    return [reading(results), table_one(results), *panels(results), convergence(results), *loss, *gradient]


def table_one(results: Results) -> Table:
    ours = results.main.groupby("algorithm", sort=False)[list(_TABLE_I)].median()
    rows = []
    for algorithm, medians in ours.iterrows():
        rows.append(Reported(str(algorithm), "this study", *medians))
        rows += [row for row in TABLE_I if row.algorithm == algorithm and not results.study.own]
    table = pd.DataFrame(rows).rename(columns={name: heading for name, (heading, _) in _TABLE_I.items()})
    table = table.rename(columns=str.capitalize)
    caption = f"Each run's end on {results.title}: medians over {counted(results.seeds, 'seed')}."
    formats = dict(_TABLE_I.values())
    if results.study.own:
        return Table(f"{results.name}-table-I", caption, table.drop(columns="Source"), formats)
    usual = Setting("")
    table.insert(2, "Min. gradient", GRADIENT_TARGET)
    table.insert(3, "Hidden layer", f"{usual.hidden[0]} {usual.transfer}")
    caption = f"The papers' Table I. {caption} The papers' rows are best runs, on their own data and machine."
    return Table(f"{results.name}-table-I", caption, table, formats)


def panels(results: Results) -> list[Figure]:
    """The full study has more algorithms than fit a page, and shows the first ten."""
    shown = results.plan.algorithms[: len(DEFAULT_ALGORITHMS) if results.plan.full else None]

    def draw(plot: partial) -> object:
        records = {name: results.record(results.median_run(name)) for name in shown}
        return comparison.panels(records, plot, title=results.title)

    plots = {
        "performance": ("Error", 3, partial(training.performance, loss=results.loss)),
        "gradient": ("The gradient's norm", 4, partial(training.gradient, target=GRADIENT_TARGET)),
    }
    return [
        results.figure(
            name,
            f"{what} by epoch on "
            f"{results.title}{'' if results.study.own else f', as in Figure {theirs} of paper 2'}. Each "
            "panel is the algorithm's own median seed by final training error, so their starts may differ.",
            partial(draw, plot),
        )
        for name, (what, theirs, plot) in plots.items()
    ]


def convergence(results: Results) -> Figure:
    def draw() -> object:
        records = results.records(defaults(results.plan.algorithms), results.seeds)
        target = results.main["loss_target"].median()
        return comparison.convergence(
            records, _groups(results), target=target, loss=results.loss, title=results.title
        )

    caption = f"Training error on {results.title}: the median over seeds, in a band of their middle half."
    return results.figure("convergence", caption, draw)


def to_target(results: Results, target: str) -> list[Block]:
    """The success rate and the cost, for the "loss" or the "gradient" target."""
    runs = results.main
    forms = {"epochs": wording.cost, "evaluations": wording.cost, "seconds": wording.seconds}
    table = cells(
        runs, "Algorithm", {cost.capitalize(): (f"{cost}_to_{target}", form) for cost, form in forms.items()}
    )
    table.insert(1, "Reached", count_of(runs, runs[f"epochs_to_{target}"] < float("inf")))
    if target == "gradient":
        table["Stops"] = runs.groupby("setting", sort=False)["stop"].agg(
            lambda stops: ", ".join(f"{stop} {count}" for stop, count in stops.value_counts().items())
        )
    costs = {
        "Evaluations": by_seed(runs, f"evaluations_to_{target}"),
        "CPU seconds": by_seed(runs, f"seconds_to_{target}"),
    }
    caption = (
        f"Cost to the {target} target, where a miss counts as infinite. "
        f"{medians_note(results, results.seeds)}"
    )
    figure = results.figure(
        f"{target}-target",
        f"The share of runs at the {target} target against cost, on {results.title}.",
        lambda: comparison.success(costs, _groups(results), title=f"{results.title}: the {target} target"),
    )
    return [Table(f"{results.name}-{target}-target", caption, table), figure]


def reading(results: Results) -> Paragraph:
    runs = results.main
    final = by_seed(runs, "train_perf").median()
    words = [f"The lowest median training error is {final.idxmin()}'s, {wording.error(final.min())}."]
    epochs, seconds = (by_seed(runs, f"{cost}_to_loss").median() for cost in ("epochs", "seconds"))
    if epochs.min() < float("inf"):
        fewest = listed(epochs.index[epochs == epochs.min()])
        words.append(
            f"The fewest epochs to the loss target are {wording.cost(epochs.min())}, by {fewest}, and the "
            f"least time is {wording.seconds(seconds.min())} s, by {seconds.idxmin()}."
        )
    if missing := list(epochs.index[epochs == float("inf")]):
        words.append(f"Half the runs or more miss it with {listed(missing)}.")
    gradient = by_seed(runs, "epochs_to_gradient").median()
    reaching = list(gradient.index[gradient < float("inf")])
    if reaching:
        words.append(f"Most runs reach the gradient target with {listed(reaching)}.")
    else:
        words.append("Every algorithm misses the gradient target in half its runs or more.")
    return Paragraph(" ".join(words))


def _groups(results: Results) -> dict[str, list[str]]:
    """Too many lines for one panel are shared out by family."""
    if len(results.plan.algorithms) <= len(DEFAULT_ALGORITHMS):
        return {"": list(results.plan.algorithms)}
    groups: dict[str, list[str]] = {}
    for name in results.plan.algorithms:
        rows = (row for row, families in _ROWS.items() if ALGORITHMS[name].family in families)
        groups.setdefault(next(rows, "Newton and its kin"), []).append(name)
    return groups
