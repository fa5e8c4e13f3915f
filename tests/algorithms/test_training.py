"""The loop's rules, mostly on a scripted algorithm whose one weight is the epoch."""

import json
import math
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from objectives import Curve, Quadratic
from tansig import InputError, Step, Stop, train
from tansig.errors import worded
from tansig.record import Record

pytestmark = pytest.mark.filterwarnings("error")


def run(errors, validation=None, ending=None, **settings):
    def scripted(objective, weights):
        for perf in errors:
            yield Step(weights, perf, np.array([perf]), {"own": 2 * perf})
            weights += 1  # in place, as a user might
        return ending

    if validation:
        settings["validation"] = SimpleNamespace(value=lambda w: validation[int(w[0])])
    return train(None, [0.0], scripted, **settings)


@pytest.mark.parametrize(
    ("settings", "stop", "epochs"),
    [
        ({"goal": 3}, Stop.GOAL, 2),
        ({"epochs": 3}, Stop.EPOCHS, 3),
        ({"epochs": 0}, Stop.EPOCHS, 0),
        ({"min_grad": 4}, Stop.MIN_GRAD, 1),
        ({"time": 0}, Stop.TIME, 0),
        ({"goal": 3, "epochs": 2}, Stop.GOAL, 2),
        ({"ending": Stop.MU_MAX}, Stop.MU_MAX, 4),
        ({"epochs": math.inf}, Stop.FINISHED, 4),
    ],
)
def test_each_stop(settings, stop, epochs):
    record = run([5, 4, 3, 2, 1], **settings)
    assert (record.stop, record.best_epoch, record.weights[0]) == (stop, epochs, epochs)
    assert list(record.history.epoch) == list(range(epochs + 1))
    assert record.algorithm == "scripted"


def test_every_stop_explains_itself():
    assert len({stop.message for stop in Stop}) == len(Stop)


FALLING, VALIDATION = [9, 8, 7, 6, 5, 4, 3, 2], [5, 6, 4, 7, 4, 5, 1, 2]


def test_validation_counts_failures_since_the_best_and_a_tie_adds_nothing():
    record = run(FALLING, VALIDATION, max_fail=2)
    assert list(record.history.val_fail) == [0, 1, 0, 1, 1, 2]
    assert (record.stop, record.best_epoch, record.weights, record.final_weights) == ("validation", 2, 2, 5)


def test_the_best_validation_epoch_is_returned_whatever_the_stop():
    record = run(FALLING, VALIDATION, epochs=3)
    assert (record.stop, record.weights) == ("epochs", 2)


def test_watching_validation_trains_on_but_returns_what_obeying_would():
    record = run(FALLING, VALIDATION, max_fail=2, obey_validation=False)
    assert (record.best_epoch, record.weights, record.final_weights) == (2, 2, 7)


def test_max_fail_zero_only_records_validation():
    record = run(FALLING, VALIDATION, max_fail=0)
    assert (record.weights, list(record.history.vperf)) == (7, VALIDATION)


def test_monitoring_and_callbacks_are_off_the_clock():
    now, rows = [0], []

    def spend(seconds):
        now[0] += seconds
        return 1.0

    watched = SimpleNamespace(value=lambda w: spend(100))
    record = train(
        Curve(lambda a: spend(1), lambda a: 1),
        [0.0],
        "traingd",
        time=3,
        validation=watched,
        test=watched,
        callback=lambda row: (rows.append(row), spend(100)),
        clock=lambda: now[0],
    )
    assert (record.stop, record.columns["seconds"]) == (Stop.TIME, [1, 2, 3])
    pd.testing.assert_frame_equal(pd.DataFrame(rows), record.history)


@pytest.mark.parametrize(
    ("errors", "rows"),
    [([3, 2, 4, math.nan, 1], 3), ([3, 2, 4, math.inf, 1], 3), ([3, 2, 1e14, 1], 3), ([3, 2, 20, 40], 4)],
)
def test_divergence_returns_the_lowest_epoch(errors, rows):
    record = run(errors)
    assert (record.stop, record.weights, len(record.history)) == (Stop.DIVERGED, 1, rows)


def test_a_rise_that_recovers_is_not_divergence():
    assert run([1e-20, 50, 1e-21], min_grad=0).stop == Stop.FINISHED


def test_validation_does_not_hide_divergence():
    assert run([1, 10, 100], [1, 10, 100], max_fail=2).stop == Stop.DIVERGED


@pytest.mark.parametrize("lr", [0.102, 1, 1e300])
def test_too_high_a_rate_diverges_quietly(lr):
    problem = Quadratic(4)
    record = train(problem, problem.start, "traingd", epochs=200, options={"lr": lr})
    assert record.stop == Stop.DIVERGED
    assert np.isfinite(record.final_weights).all()


def test_an_overflow_in_a_users_objective_is_divergence():
    assert train(Curve(math.cosh, math.sinh), [9.0], "traingd", options={"lr": 1}).stop == Stop.DIVERGED


def test_a_singular_system_is_a_rejected_step():
    problem = Quadratic(2)
    problem.gauss_newton = lambda w: np.full((2, 2), np.nan)
    record = train(problem, problem.start, "trainlm")
    assert (record.stop, record.epochs) == (Stop.MU_MAX, 1)
    assert record.columns["mu"][1] > 1e10
    assert (record.weights == problem.start).all()


def test_ctrl_c_keeps_the_best_weights():
    def interrupt(row):
        if row["epoch"] == 3:
            raise KeyboardInterrupt

    record = run([3, 2, 1, 2, 0.5], callback=interrupt)
    assert (record.stop, record.weights, record.final_weights) == (Stop.INTERRUPTED, 2, 3)


def test_a_users_generator_takes_its_own_options():
    def halving(objective, weights, *, share=0.5):
        while True:
            yield Step(weights, *objective.value_and_gradient(weights))
            weights = weights * share

    square = Curve(lambda a: a * a, lambda a: 2 * a)
    record = train(square, [1.0], halving, epochs=2, options={"share": 0.25})
    assert (record.weights, record.columns["evaluations"]) == (1 / 16, [1, 2, 3])
    with pytest.raises(InputError, match="Did you mean 'share'"):
        train(square, [1.0], halving, options={"shar": 0.25})


@pytest.mark.parametrize(
    "settings",
    [{"epochs": -1}, {"epochs": 2.5}, {"max_fail": -1}, {"goal": math.nan}, {"time": "1"}, {"test": 3}],
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        run([1], **settings)


@pytest.mark.parametrize("start", [[], [[1.0]], [math.nan], [-1.0]])
def test_a_bad_start_is_refused(start):
    with pytest.raises(InputError, match="starting weights"):
        train(Curve(np.log, np.reciprocal), start, "traingd")


def test_a_record_survives_strict_json():
    record = run(FALLING, VALIDATION, max_fail=2)
    copy = Record.from_dict(json.loads(json.dumps(record.to_dict(), allow_nan=False)))
    pd.testing.assert_frame_equal(copy.history, record.history)
    assert " ".join(copy.history) == "epoch seconds evaluations perf vperf tperf gradient val_fail own"
    assert (copy.stop, copy.best_epoch, copy.weights, copy.final_weights) == (Stop.VALIDATION, 2, 2, 5)


def test_the_loop_does_not_import_pandas():
    code = "import sys, tansig.training; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("stop", Stop)
def test_advice_is_left_out_for_a_reader_who_has_no_options(stop):
    bare = worded(stop.after("It ended."), lambda option, value: None)
    assert bare == f"It ended. {stop.message.cause}"
    assert not any(word in bare for word in ("max_fail", "min_grad", "mu_max", "options", "raise", "Raise"))
