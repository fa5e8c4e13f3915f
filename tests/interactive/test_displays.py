import re
from dataclasses import replace
from html import escape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.formatters import DisplayFormatter
from sklearn import config_context
from sklearn.pipeline import make_pipeline

from customers import customers
from tansig import FitNet, PatternNet, load, load_matlab
from tansig.interactive.markup import curves

HOSTILE = "<img src=x onerror=alert(1)> & $5 to $10"


def shown(thing):
    return DisplayFormatter().format(thing)[0]


@pytest.fixture(scope="module")
def model():
    table = customers().drop(columns="id").rename(columns={"age": HOSTILE + " in"})
    target = table.pop("bought").replace("yes", HOSTILE + " class").rename(HOSTILE + " out")
    return PatternNet(3, "trainscg", epochs=8, random_state=0).fit(table, target)


def test_a_model_shows_its_stop_reason_figures_and_curve(model):
    html, record = shown(model)["text/html"], model.record_
    assert record.stop.message in html
    assert f"validation {record.columns['vperf'][record.best_epoch]:.3g}" in html
    assert f"{model.network_.n_weights} weights" in html
    assert "<svg" in html


def test_a_record_shows_itself_and_its_algorithms_name_stays_text(model):
    html = shown(replace(model.record_, algorithm=HOSTILE))["text/html"]
    assert escape(HOSTILE) in html
    assert model.record_.stop.message in html
    assert "<svg" in html


def test_names_stay_text(model):
    html = shown(model)["text/html"]
    assert "<img" not in html
    assert all(escape(f"{HOSTILE} {role}") in html for role in ("in", "class", "out"))


def test_scikit_learns_displays_still_work(model):
    assert "sk-estimator" in shown(FitNet())["text/html"]
    assert "PatternNet" in shown(make_pipeline(model))["text/html"]
    with config_context(display="text"):
        assert list(shown(model)) == ["text/plain"]


def test_an_old_model_file_displays():
    assert (
        "weights"
        in shown(load(Path(__file__).parents[1] / "models" / "version-1" / "classes.json"))["text/html"]
    )


def test_a_network_saved_by_matlab_displays(reference):
    model = load_matlab(reference / "matlab" / "nets" / "fitnet_2023.mat")
    assert f"{model.network_.n_weights} weights" in shown(model)["text/html"]


@given(st.lists(st.floats(), min_size=1, max_size=300))
def test_any_errors_are_drawn_inside_the_frame(errors):
    svg = curves({"perf": errors}, best_epoch=0)
    assert bool(svg) == any(0 < error < np.inf for error in errors)
    if svg:
        path = ElementTree.fromstring(svg).findall("path")[-1].get("d")
        points = np.array(re.findall(r"([^ M]+),([^ M]+)", path), dtype=float)
        assert ((points >= 0) & (points <= [360, 160])).all()


def test_a_long_curve_is_thinned_but_keeps_its_spike():
    errors = np.ones(100_000)
    errors[54_321] = 100
    svg = curves({"perf": errors})
    assert len(svg) < 4000
    assert len(set(re.findall(r"\d,([\d.]+)", svg.split("<path")[-1]))) == 2
