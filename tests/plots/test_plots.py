import subprocess
import sys
from io import BytesIO
from itertools import pairwise

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image
from sklearn.metrics import confusion_matrix, roc_auc_score

from tansig import ALGORITHMS, Network, Objective, train
from tansig.data.splitting import split_rows
from tansig.errors import InputError
from tansig.models.assessment import Outputs
from tansig.plots import amounts, classes, style, training
from tansig.plots.diagram import network_diagram
from tansig.plots.importance import importance
from tansig.plots.surface import paths
from tansig.plots.ticks import MINUS, TIMES, number

pytestmark = pytest.mark.filterwarnings("error")
ODD = ["<b>", "$5 to $10", "=1+1", "a/b", "{x}", "#let", "_first", r"$\broken{$"]
OF_CLASSES = [classes.confusion, classes.roc, classes.calibration, classes.gains, classes.lift]


def classified(names, rows=600):
    rng = np.random.default_rng(0)
    T = np.eye(len(names))[rng.integers(len(names), size=rows)]
    return Outputs(T, 0.5 * T + 0.8 * rng.random(T.shape), names, "classification")


def run(algorithm, **settings):
    x = np.linspace(-1, 1, 30)[:, None]
    network = Network((1, 3, 1), ("tansig", "purelin"))
    fitted, watched = (
        Objective(network, x[rows], x[rows] ** 2) for rows in (slice(0, 30, 2), slice(1, 30, 2))
    )
    start = network.initial_weights(np.random.default_rng(0))
    return train(
        fitted, start, algorithm, validation=watched, test=watched, obey_validation=False, **settings
    )


def drawn(figure):
    """Draw the figure, check that nothing leaves it and that no text is parsed, and return its texts."""
    image = Image.open(BytesIO(style.png_bytes(figure)))
    assert image.convert("RGB").getpixel((0, image.height - 1)) == (255, 255, 255)
    box = figure.get_tightbbox()
    assert min(box.x0, box.y0, figure.get_figwidth() - box.x1, figure.get_figheight() - box.y1) > -0.01
    texts = [text for text in figure.findobj(Text) if text.get_text()]
    assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())
    return [text.get_text() for text in texts]


@pytest.mark.parametrize("plot", OF_CLASSES)
def test_odd_class_names_stay_text(plot):
    texts = drawn(plot(classified([*ODD, "long " * 30]), title="$1 or $2 " * 12))
    assert all(any(text.startswith(name) for text in texts) for name in ODD)


def test_odd_column_names_stay_text():
    table = pd.DataFrame({"column": ODD, "importance": np.linspace(1, -0.1, 8), "spread": 0.1})
    assert set(ODD) <= set(drawn(importance(table)))
    network = Network((8, 40, 1), ("tansig", "purelin"))
    texts = drawn(network_diagram(network, np.linspace(-1, 1, network.n_weights), inputs=ODD))
    assert {*ODD, "40 hidden units\ntansig"} <= set(texts)


def test_confusion_has_predictions_in_rows_and_precision_at_their_ends():
    scored = classified(["a", "b", "c"])
    counts = confusion_matrix(scored.targets.argmax(axis=1), scored.outputs.argmax(axis=1)).T
    ax = classes.confusion(scored).axes[0]
    cells = {tuple(map(int, text.get_position()))[::-1]: text.get_text() for text in ax.texts[:-1]}
    for (row, column), count in np.ndenumerate(counts):
        assert cells[row, column] == f"{count}\n{count / 600:.1%}"
    assert cells[0, 3] == f"{counts[0, 0] / counts[0].sum():.1%}"
    assert cells[3, 0] == f"{counts[0, 0] / counts[:, 0].sum():.1%}"
    assert (ax.get_ylabel(), ax.get_xticklabels()[3].get_text()) == ("Predicted class", "precision")


def test_many_classes_are_pooled_without_flattering_the_accuracy():
    scored = classified([f"class {k}" for k in range(40)], rows=300)
    accuracy = np.mean(scored.targets.argmax(axis=1) == scored.outputs.argmax(axis=1))
    assert {"20 others", f"Accuracy {accuracy:.1%} on 300 rows"} <= set(drawn(classes.confusion(scored)))
    assert "300 rows; 20 of 40 classes" in drawn(classes.roc(scored))


def test_roc_gives_each_area():
    scored = classified(["a", "b"])
    assert f"b (AUC {roc_auc_score(scored.targets[:, 1], scored.outputs[:, 1]):.3f})" in drawn(
        classes.roc(scored)
    )


def test_true_probabilities_lie_on_the_calibration_line():
    rng = np.random.default_rng(0)
    p = rng.random(50_000)
    figure = classes.calibration(Outputs.of(rng.random(50_000) < p, np.c_[1 - p, p], "classification"))
    predicted, observed = figure.axes[0].lines[1].get_data()
    np.testing.assert_allclose(predicted, np.linspace(0.05, 0.95, 10), atol=0.01)
    np.testing.assert_allclose(observed, predicted, atol=0.02)


@pytest.mark.parametrize("rows", [40, 200_000])
def test_regression_gives_the_line_and_stays_small(rows):
    targets = np.linspace(0, 10, rows)
    figure = amounts.regression(Outputs.of(targets, 2 * targets - 3, "regression").by_split(split_rows(rows)))
    texts = drawn(figure)
    assert texts.count(f"2 {TIMES} target {MINUS} 3") == 4
    assert "Validation: R = 1.0000" in texts
    assert bool(figure.axes[0].images) == (rows > 40)
    assert len(style.png_bytes(figure)) < 80_000


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_ticks_give_whole_values_and_never_touch(scale, shift):
    targets = shift + scale * np.linspace(-1, 3, 40)
    figure = amounts.regression(Outputs.of(targets, targets, "regression").by_split(split_rows(40)))
    drawn(figure)
    ax = figure.axes[2]
    assert not ax.xaxis.get_offset_text().get_text() + ax.yaxis.get_offset_text().get_text()
    low, high = ax.get_xlim()
    labels = [label for label in ax.get_xticklabels() if low <= label.get_position()[0] <= high]
    assert len({label.get_text() for label in labels}) == len(labels) >= 2
    assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(labels))


def test_the_histogram_stacks_every_error_in_twenty_bins():
    figure = amounts.error_histogram(classified(["a", "b"]).by_split(split_rows(600)))
    stacks = [patch.get_data() for patch in figure.axes[0].patches]
    assert [(stack.values - stack.baseline).sum() for stack in stacks] == [840, 180, 180]
    assert len(stacks[0].values) == 20


@pytest.mark.parametrize("plot", [amounts.regression, amounts.error_histogram])
def test_constant_and_mixed_targets(plot):
    assert drawn(plot({"train": Outputs.of(np.ones(5), np.ones(5), "regression")}))
    mixed = np.c_[np.arange(9) * 1e6, np.arange(9) * 1e-6]
    assert any(
        "standardised" in text for text in drawn(plot({"all": Outputs.of(mixed, mixed, "regression")}))
    )


def test_diverged_outputs_are_said_to_be_so():
    scored = Outputs.of(["a", "b"], np.full((2, 2), np.inf), "classification")
    figures = [plot(scored) for plot in OF_CLASSES]
    figures += [amounts.regression({"all": scored}), amounts.error_histogram({"all": scored})]
    assert all(amounts.DIVERGED in drawn(figure) for figure in [*figures, amounts.fit([1, 2], scored)])


def test_class_plots_refuse_amounts():
    with pytest.raises(InputError, match="for classes"):
        classes.roc(Outputs.of([1.0], [1.0], "regression"))


@pytest.mark.parametrize(
    ("algorithm", "settings", "state", "ending"),
    [
        ("trainlm", {"epochs": 20}, "Damping μ", "stopped at epoch 20 (epochs)"),
        ("traingdx", {"epochs": 0}, "Learning rate", "stopped at epoch 0 (epochs)"),
        ("traingd", {"options": {"lr": 50}}, "Gradient norm", "diverged after epoch"),
    ],
)
def test_runs_of_every_ending(algorithm, settings, state, ending):
    record = run(algorithm, **settings)
    figure = training.performance(record)
    assert any(ending in text for text in drawn(figure))
    *curves, ring = figure.axes[0].lines[:4]
    np.testing.assert_array_equal(curves[1].get_ydata(), record.history["vperf"])
    assert ring.get_xydata().tolist() == [[record.best_epoch, record.history["vperf"][record.best_epoch]]]
    assert {state, "target 10⁻⁴"} <= set(drawn(training.training_state(record, target=1e-4, max_fail=6)))


def test_an_error_of_zero_can_be_drawn():
    network = Network((1, 1), ("purelin",))
    record = train(Objective(network, np.ones((3, 1)), np.zeros((3, 1))), [0, 0], "traingd")
    assert any("error 0 at epoch 0" in text for text in drawn(training.performance(record)))
    assert "from 0 to 0" in drawn(training.gradient(record))


def test_panels_draw_on_the_given_axes():
    record = run("trainscg", epochs=15)
    figure, (left, right) = style.new_figure(6, 2.5, 1, 2)
    assert training.performance(record, ax=left, title="one") is training.gradient(record, ax=right) is figure
    assert "one" in drawn(figure)
    assert left.get_yscale() == right.get_yscale() == "log"
    np.testing.assert_array_equal(right.lines[0].get_ydata(), record.history["gradient"])


def test_paths_get_a_panel_each():
    visited = {name: np.array([[0.5, 0.5], [0, 0]]) for name in list(ALGORITHMS)[:4]}
    figure = paths(lambda w: w @ w, visited | {"mine": np.array([[0, 0], [9, 9]])}, ((-1, 1), (-1, 1)))
    assert {*visited, "1 epoch from □; ends out of view"} <= set(drawn(figure))
    assert sum(ax.get_visible() for ax in figure.axes) == 5


def test_every_algorithm_has_a_line_of_its_own():
    lines = {tuple(style.algorithm_style(name).values()) for name in ALGORITHMS}
    assert len(lines) == len(ALGORITHMS)
    assert {dash for _, dash in lines} <= set(style.DASHES)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.4466, "0.447"), (9.95e-5, f"9.95{TIMES}10⁻⁵"), (1e-4, "10⁻⁴"), (-12345, f"{MINUS}12,300"), (0, "0")],
)
def test_numbers(value, text):
    assert number(value) == text


def test_nothing_global_changes():
    before = dict(matplotlib.rcParams.copy())
    drawn(classes.lift(classified(["a", "b"])))
    assert repr(dict(matplotlib.rcParams.copy())) == repr(before)
    code = "import sys, tansig.plots.by_name; sys.exit('matplotlib.pyplot' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
