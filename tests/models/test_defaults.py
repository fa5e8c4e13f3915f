"""The defaults serve both kinds of problem that users bring: clean curves, and noisy tables."""

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, RidgeCV

from tansig import FitNet, InputError, PatternNet


@pytest.mark.parametrize(("rows", "waves"), [(50, 2), (94, 4), (1000, 4)])
def test_a_clean_curve_is_fitted_closely(rows, waves):
    x = np.linspace(0, 2 * np.pi, 2 * rows - 1)[:, None]
    y = np.sin(waves * x[:, 0])
    assert FitNet(random_state=0).fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > 0.999


def test_four_rows_of_exclusive_or_are_learnt():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert PatternNet(random_state=0).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("rows", [80, 300])
def test_a_small_noisy_table_is_not_overfitted(rows):
    X, y = load_diabetes(return_X_y=True)
    network, line = (model.fit(X[:rows], y[:rows]) for model in (FitNet(random_state=0), LinearRegression()))
    assert network.score(X[rows:], y[rows:]) > line.score(X[rows:], y[rows:]) - 0.05


def test_too_many_weights_for_a_matrix_still_train_by_default_but_trainlm_is_refused():
    X = np.random.default_rng(0).normal(size=(200, 1000))
    model = FitNet(hidden=300, epochs=5, random_state=0).fit(X, X[:, 0])
    assert model.record_.algorithm == "adam"
    with pytest.raises(InputError, match=r"300,601.*trainscg"):
        FitNet(hidden=300, algorithm="trainlm").fit(X, X[:, 0])


def plane(rows, inputs, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + 1000, inputs))
    y = X.sum(axis=1) / np.sqrt(inputs) + rng.normal(size=len(X)) / 3
    return (X[:rows], y[:rows]), (X[rows:], y[rows:])


@pytest.mark.parametrize("rows", [30, 99, 100])
@pytest.mark.parametrize(
    ("parameters", "allowed"),
    [({}, 1.25), ({"hidden": 20}, 1.25), ({"algorithm": "trainlm"}, 1.6), ({"algorithm": "trainscg"}, 1.6)],
)
def test_a_noisy_plane_is_fitted_about_as_well_as_by_ridge(rows, parameters, allowed):
    errors = [
        [1 - model.fit(*training).score(*new) for model in (FitNet(**parameters, random_state=0), RidgeCV())]
        for training, new in (plane(rows, 4, seed) for seed in range(4))
    ]
    ours, ridge = np.mean(errors, axis=0)
    assert ours < allowed * ridge


def test_a_bowl_in_ten_inputs_is_learnt():
    X = np.random.default_rng(0).uniform(-1, 1, (1400, 10))
    y = (X**2).sum(axis=1)
    assert FitNet(members=2, random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 1 - 0.1**2


@pytest.mark.parametrize("seed", range(5))
def test_trainbr_does_not_collapse_on_more_weights_than_rows(seed):
    x = np.linspace(-3, 3, 6).repeat(2)[:, None]
    assert FitNet(30, "trainbr", random_state=seed).fit(x, x[:, 0] ** 2).score(x, x[:, 0] ** 2) > 0.999


def test_a_clean_curve_that_touches_zero_gets_no_log_link():
    x = np.linspace(-1, 1, 399)[:, None]
    model = FitNet(members=2, random_state=0).fit(x[::2], x[::2, 0] ** 6)
    assert model.settings_["loss"] == "mse"
    assert model.score(x[1::2], x[1::2, 0] ** 6) > 1 - 1e-5
