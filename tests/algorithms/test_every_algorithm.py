"""What must hold for each algorithm in the registry, on real problems and on degenerate ones."""

import warnings
from functools import cache

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from objectives import Spy
from tansig import ALGORITHMS, FitNet, Network, Objective, PatternNet, Stop, train

pytestmark = pytest.mark.filterwarnings("error")
every_algorithm = pytest.mark.parametrize("name", ALGORITHMS)


def problem(X, T, loss="mse", transfer="tansig", output_weight=None):
    output = "purelin" if loss == "mse" else "softmax"
    network = Network((X.shape[1], 4, T.shape[1]), (transfer, output))
    objective = Objective(network, X, T, loss, output_weight=output_weight)
    return objective, network.initial_weights(np.random.default_rng(0))


@cache
def proben1(path, loss):
    sizes = [int(line.split("=")[1]) for line in path.read_text().splitlines()[:7]]
    rows = np.loadtxt(path, skiprows=7)[: sizes[4]]
    X, T = np.split(rows, [sizes[0] + sizes[1]], axis=1)
    if loss == "crossentropy":
        return problem(2 * X - 1, T, loss)
    # The papers' setting: both sides are mapped from [0, 1] to [-1, 1], and errors are in the original units.
    return problem(2 * X - 1, 2 * T - 1, output_weight=np.full(T.shape[1], 0.25))


def degenerate(case):
    rng = np.random.default_rng(1)
    X = rng.uniform(-1, 1, (30, 3))
    T = np.sin(2 * X[:, :2]) * X[:, 2:]
    if case == "exact fit":
        return problem(X, np.full_like(T, 0.25))
    if case == "exact linear fit":
        return Objective(Network((3, 2), ("purelin",)), X, X[:, :2]), rng.normal(size=8)
    return {
        "duplicate columns": lambda: problem(X[:, [0, 0, 1, 2, 2]], T),
        "constant columns": lambda: problem(np.c_[X, np.ones(30), np.zeros(30)], T),
        "more weights than rows": lambda: problem(X[:4], T[:4]),
        "kinks": lambda: problem(X, T, transfer="poslin"),
    }[case]()


def assert_lowers_the_error(objective, start, name, epochs):
    record = train(objective, start, name, epochs=epochs, min_grad=0)
    assert record.stop in (Stop.EPOCHS, Stop.GOAL, Stop.MIN_GRAD, Stop.MU_MAX, Stop.MIN_STEP)
    assert objective.value(record.weights) == pytest.approx(record.columns["perf"][-1])
    assert objective.value(record.weights) < objective.value(start)


@every_algorithm
@pytest.mark.parametrize(
    ("table", "loss"),
    [(table, "mse") for table in ("building1", "cancer1", "card1", "diabetes1", "glass1")]
    + [("glass1", "crossentropy")],
)
def test_proben1(reference, name, table, loss):
    assert_lowers_the_error(*proben1(reference / "data" / "proben1" / f"{table}.dt", loss), name, epochs=15)


@every_algorithm
@pytest.mark.parametrize(
    "case",
    [
        "duplicate columns",
        "constant columns",
        "more weights than rows",
        "exact fit",
        "exact linear fit",
        "kinks",
    ],
)
def test_degenerate_problems(name, case):
    assert_lowers_the_error(*degenerate(case), name, epochs=10 if name == "incremental" else 100)


def test_trainbr_ends_cleanly_when_the_evidence_shrinks_every_weight_away():
    pure_noise = np.array([[1.0], [-1.0]] * 3)
    record = train(*problem(np.ones((6, 2)), pure_noise), "trainbr", min_grad=0)
    assert record.stop in (Stop.MU_MAX, Stop.MIN_GRAD)
    assert np.abs(record.weights).max() < 1e-6


@every_algorithm
def test_a_start_at_the_minimum_stays_there(name):
    objective = Objective(Network((1, 1), ("purelin",)), np.array([[1.0], [2.0]]), np.zeros((2, 1)))
    record = train(objective, np.zeros(2), name, goal=-np.inf)
    assert (record.stop, record.epochs) == (Stop.MIN_GRAD, 0)


@every_algorithm
def test_no_point_is_evaluated_twice_and_each_pass_is_counted(name):
    objective, start = degenerate("duplicate columns")
    spy = Spy(objective)
    record = train(spy, start, name, epochs=12)
    points = [weights for method, weights in spy.calls if method.startswith("value")]
    assert len(set(points)) == len(points)
    if name not in ("incremental", "sampled-lm", "adam"):
        assert record.columns["evaluations"][-1] == len(spy.calls)


@every_algorithm
def test_a_run_repeats_and_leaves_the_start_alone(name):
    objective, start = degenerate("constant columns")
    start.flags.writeable = False
    first, second = (train(objective, start, name, epochs=3) for _ in range(2))
    assert first.columns["perf"] == second.columns["perf"]
    assert first.columns["gradient"][0] == np.linalg.norm(objective.value_and_gradient(start)[1])


@every_algorithm
@pytest.mark.parametrize("estimator", [FitNet, PatternNet])
def test_through_the_estimators(name, estimator):
    X = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    y = X[:, :2] ** 2 if estimator is FitNet else np.where(X[:, 0] > X[:, 1], "above", "below")
    # In ten epochs the slow methods do not yet beat a constant, and the estimators say so.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        record = estimator(3, name, epochs=10, random_state=0).fit(X, y).record_
    assert record.algorithm == name
    assert record.columns["perf"][-1] < record.columns["perf"][0]
