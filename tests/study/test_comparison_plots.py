"""Plots that compare algorithms. A diverged run is drawn as a result, and does not flatten the others."""

from math import inf

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from tansig.models.assessment import Outputs
from tansig.plots import amounts, comparison, comparison_scores, side_by_side
from tansig.plots.style import png_bytes
from tansig.study.results import Study


@pytest.fixture(scope="module")
def records():
    study = Study("au-health", "traingd,trainscg", seeds=1, epochs=20, options="traingd.lr=50")
    records = {name: study.record(name, 0) for name in study.algorithms}
    assert records["traingd"].stop == "diverged"
    return records


def test_gradient_panels_keep_the_sound_run_in_view(records):
    low, high = side_by_side.gradient(records).axes[1].get_ylim()
    values = records["trainscg"].history["gradient"]
    assert low < values.min() < values.max() < high < 100 * values.max()


def test_performance_panels_spend_their_height_on_what_follows_the_first_fall(records):
    record = Study("au-health", "trainscg", seeds=1, epochs=200).record("trainscg", 0)
    low, high = side_by_side.performance(records | {"trainscg": record}).axes[1].get_ylim()
    errors = record.history[["perf", "vperf", "tperf"]]
    assert low < errors.min().min() < errors.iloc[10].max() < high < errors.iloc[0].min() / 3


def test_side_by_side_panels_show_scikit_learns_figures():
    rng = np.random.default_rng(0)
    truth, outputs = rng.integers(3, size=200), rng.random((200, 3))
    scored = {
        "diverged": Outputs(np.eye(3)[truth], outputs * np.nan, [*"abc"], "classification"),
        "sound": Outputs(np.eye(3)[truth], outputs, [*"abc"], "classification"),
    }

    def texts(plot):
        figure = plot(scored)
        assert png_bytes(figure) and [text.get_text() for text in figure.axes[0].texts] == ["Diverged"]
        return [text.get_text() for text in figure.axes[1].texts]

    counts = confusion_matrix(truth, outputs.argmax(axis=1)).T  # Rows are the predictions, as in MATLAB.
    assert texts(side_by_side.confusion) == [*map(str, counts.flat), f"Accuracy {counts.trace() / 200:.1%}"]
    assert texts(side_by_side.roc) == [f"Mean AUC {roc_auc_score(np.eye(3)[truth], outputs):.3f}"]
    r = np.corrcoef(np.eye(3)[truth].ravel(), outputs.ravel())[0, 1]
    assert texts(side_by_side.regression) == [f"R = {r:.4f}"]


def test_r_of_classes_stands_beside_a_constants():
    targets = np.eye(2)[[0] * 94 + [1] * 6]
    scored = {"test": Outputs(targets, targets, [*"ab"], "classification")}
    for figure in side_by_side.regression(scored), amounts.regression(scored):
        assert figure.legends[0].texts[-1].get_text() == "a constant model has R = 0.88"


@pytest.mark.parametrize(("rows", "targets", "models"), [(30, 1, 1), (3000, 1, 7), (900, 2, 25)])
def test_side_by_side_regression_of_amounts(rows, targets, models):
    truth = np.random.default_rng(0).normal(size=(rows, targets))
    scored = {f"m{k}": Outputs(truth, truth / 2, [*"ab"][:targets], "regression") for k in range(models)}
    figure = side_by_side.regression(scored)
    assert png_bytes(figure) and all(
        ax.texts[0].get_text().endswith("R = 1.0000") for ax in figure.axes[:models]
    )


def test_every_line_of_the_overview_ends_on_the_scale():
    study = Study("au-health", "traingd,trainscg,trainlm", seeds=2, epochs=20)
    (ax,) = comparison.overview({"a": study.records(study.run())}, list(study.algorithms)).axes
    low, high = ax.get_ylim()
    ends = [line.get_ydata()[-1] for line in ax.lines]
    errors = study.main.pivot(index="seed", columns="algorithm", values="train_perf")
    assert ends[0] == pytest.approx((errors["traingd"] / errors["trainlm"] - 1).median(), rel=0.1)
    assert low < ends[2] < ends[1] < ends[0] < high


def test_a_diverged_band_leaves_the_plot(records):
    runs = {name: [record] for name, record in records.items()}
    figure = comparison.convergence(runs, {"": list(runs)}, target=0.13)
    diverged, sound = (line.get_ydata()[-1] for line in figure.axes[0].lines[:2])
    assert sound < figure.axes[0].get_ylim()[1] < diverged
    assert png_bytes(figure)


def test_misses_keep_the_share_below_one():
    costs = pd.DataFrame({"traingd": [inf] * 4, "trainlm": [3, 5, inf, 9]})
    figure = comparison.success({"Evaluations": costs, "Seconds": costs}, {"": list(costs)})
    assert [line.get_ydata()[-1] for line in figure.axes[0].lines] == [0, 0.75]


def test_every_median_is_given_in_figures_even_off_the_scale():
    table = pd.DataFrame(
        [[0.1, 0.09, 0.11], [0.11, 0.1, inf], [inf, 5, inf]], [*"abc"], ["median", "low", "high"]
    )
    (ax,) = comparison_scores.intervals({"": table}, label="Error").axes
    assert [text.get_text() for text in ax.texts] == ["0.1000", "0.1100", "diverged"]
    assert ax.get_xlim()[1] < 0.2
