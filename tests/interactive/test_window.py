import io
import re
import sys
from html import unescape

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from tansig import FitNet, InputError, Network, Objective, train
from tansig.interactive import TrainingWindow, window

X = np.linspace(-1, 1, 120)[:, None]
y = np.sin(3 * X[:, 0])


def words(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


@pytest.fixture
def every_epoch(monkeypatch):
    for name, value in {"FIRST_FRAME": 0, "BETWEEN_FRAMES": 0, "SHARE_OF_TIME": np.inf}.items():
        monkeypatch.setattr(window, name, value)


@pytest.fixture
def frames():
    shown = []
    token = window.FRAME.set(shown.append)
    yield shown
    window.FRAME.reset(token)


def test_each_gauge_is_shown_against_its_limit(every_epoch, frames):
    limits = {"epochs": 5, "time": 60, "goal": 1e-9, "min_grad": 1e-8, "max_fail": 9}
    record = FitNet(3, "trainlm", verbose=True, random_state=0, **limits).fit(X, y).record_
    assert len(frames) == 7
    for epoch, row in record.history.iterrows():
        start = record.history.iloc[0]
        assert (
            f"Epoch 0 {epoch} 5 Time {start.seconds:.2f} s {row.seconds:.2f} s 60.00 s "
            f"Performance {start.perf:.3g} {row.perf:.3g} 1e-09 "
            f"Gradient {start.gradient:.3g} {row.gradient:.3g} 1e-08 Validation checks 0 {row.val_fail:.0f} 9"
        ) in words(frames[epoch])
    assert [record.stop.message in words(frame) for frame in frames] == [False] * 6 + [True]


def test_watching_changes_nothing_and_keeps_the_users_callback(every_epoch, frames):
    rows = []
    watched = FitNet(
        3, "trainlm", epochs=4, restarts=2, verbose=True, callback=rows.append, random_state=0
    ).fit(X, y)
    plain = FitNet(3, "trainlm", epochs=4, restarts=2, random_state=0).fit(X, y)
    assert np.array_equal(watched.weights_, plain.weights_)
    assert len(rows) == len(frames) - 1
    assert "best of 2 runs" in frames[-1]


def test_a_diverged_run_says_so(frames):
    with pytest.raises(InputError, match="diverged"):
        FitNet(3, "traingd", options={"lr": 1e3}, verbose=True, random_state=0).fit(X, y)
    assert "(diverged)" in frames[-1]


@pytest.mark.parametrize(("cost", "most"), [(0.0, 5), (0.05, 1)])
def test_frames_are_rarer_the_more_they_cost(monkeypatch, cost, most):
    now, drawn = [0.0], []
    monkeypatch.setattr(window, "perf_counter", lambda: now[0])

    def draw(html):
        drawn.append(html)
        now[0] += cost

    def millisecond(row):
        now[0] += 0.001

    monkeypatch.setattr(window, "_notebook_output", lambda: draw)
    network = Network((1, 2, 1), ("tansig", "purelin"))
    watching = TrainingWindow("traingd", callback=millisecond)
    train(Objective(network, X, y[:, None]), np.ones(network.n_weights), "traingd", callback=watching)
    assert len(drawn) == most


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("out", "ci", "seen"), [(Terminal, "", True), (Terminal, "true", False), (io.StringIO, "", False)]
)
def test_a_terminal_gets_a_bar_but_pipes_and_ci_get_nothing(every_epoch, monkeypatch, out, ci, seen):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "stdout", out())
    monkeypatch.setattr(sys, "stderr", Terminal())
    FitNet(3, "trainscg", epochs=4, verbose=True, random_state=0).fit(X, y)
    said = sys.stderr.getvalue()
    assert sys.stdout.getvalue() == ""
    if seen:
        assert "\rtrainscg [######------] 2/4 " in said
        assert "\rtrainscg: Stopped at epoch 4 (epochs)." in said
    else:
        assert said == ""


def test_a_notebook_run_in_batch_gets_nothing():
    source = """
import numpy as np
from tansig import train
from tansig.interactive import TrainingWindow

class Bowl:
    def value_and_gradient(self, w):
        return w @ w, 2 * w

window = TrainingWindow("traingd")
window.close(train(Bowl(), np.ones(2), "traingd", callback=window))
print("done")
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    NotebookClient(notebook).execute()
    assert [output.get("text") for output in notebook.cells[0].outputs] == ["done\n"]
