"""A diverged run is drawn as a result, and does not flatten the others."""

from math import inf

import pandas as pd
import pytest

from tansig.plots import comparison, comparison_scores, training
from tansig.plots.style import png_bytes
from tansig.study.results import Study


@pytest.fixture(scope="module")
def records():
    study = Study("au-health", "traingd,trainscg", seeds=1, epochs=20, options="traingd.lr=50")
    records = {name: study.record(name, 0) for name in study.algorithms}
    assert records["traingd"].stop == "diverged"
    return records


@pytest.mark.parametrize(
    ("plot", "column"), [(training.performance, "perf"), (training.gradient, "gradient")]
)
def test_panels_keep_the_sound_run_in_view(records, plot, column):
    low, high = comparison.panels(records, plot).axes[1].get_ylim()
    values = records["trainscg"].history[column]
    assert low < values.min() < values.max() < high < 100 * values.max()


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
