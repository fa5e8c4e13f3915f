"""One algorithm on one data set: its runs, and the plots of its median seed."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tansig.plots import amounts, classes, training
from tansig.study.document.model import Figure, Table
from tansig.study.experiment import GRADIENT_TARGET, MAX_FAIL
from tansig.study.results import Results

_SHOWN = ("seed", "stop", "epochs", "evaluations", "seconds", "initial_gradient", "final_gradient")
_ERRORS = ("train_perf", "best_epoch", "val_perf", "test_perf")


def runs(results: Results) -> Table:
    caption = "Each run at its end, and from best_epoch on, the model that validation stopping returns."
    return Table("runs", caption, results.main[[*_SHOWN, *_ERRORS]])


def progress(results: Results, algorithm: str) -> list[Figure]:
    """The whole run, past the epoch where validation would have stopped it."""
    record = results.record(results.median_run(algorithm))
    plots = {
        "performance": partial(training.performance, record, loss=f"Error ({results.loss})"),
        "gradient": partial(training.training_state, record, target=GRADIENT_TARGET, max_fail=MAX_FAIL),
    }
    return [_figure(results, algorithm, name, plot) for name, plot in plots.items()]


def predictions(results: Results, algorithm: str) -> list[Figure]:
    """The model that validation stopping returns. The full study, with its many pairs, leaves these out."""
    if results.plan.full:
        return []
    run = results.median_run(algorithm)
    scored, setup = results.outputs(run), results.source.setup(run.seed)
    parts = scored.by_split(setup.split)
    plots = {
        "regression": partial(amounts.regression, parts),
        "error-histogram": partial(amounts.error_histogram, parts),
    }
    if len(setup.encoding.used) == 1 and setup.encoding.used[0].kind != "category":
        only = results.data.inputs[setup.encoding.used[0].name]
        if only.dtype.kind in "biufM":
            plots["fit"] = partial(amounts.fit, only, scored, setup.split)
    figures = [_figure(results, algorithm, name, plot) for name, plot in plots.items()]
    for plot in (classes.confusion, classes.roc, classes.calibration) if results.classifying else ():
        figures.append(
            _figure(results, algorithm, plot.__name__, partial(plot, parts["test"]), ", test rows")
        )
    return figures


def _figure(results: Results, algorithm: str, name: str, plot: Callable[..., Any], rows: str = "") -> Figure:
    title = f"{algorithm} on {results.title}{rows} (median seed of {results.seeds})"
    caption = f"Seed {results.median_run(algorithm).seed}, the median by final training error."
    return results.figure(f"{algorithm}/{name}", caption, partial(plot, title=title))
