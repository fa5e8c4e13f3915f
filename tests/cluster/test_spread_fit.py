"""A fit on a Dask data frame, held against the same fit on one machine."""

import os
import re
import signal
import subprocess
import sys
from functools import partial
from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clusters import listening
from members import members
from tansig import FitNet, InputError, Network, Objective, PatternNet, Stop, load
from tansig.cluster.connection import connected
from tansig.cluster.shards import Shards
from tansig.data.partitioned import InMemory
from tansig.data.table import Table
from tansig.models import table_summary
from tansig.models.fitting import TrainingWarning
from tansig.models.partition import Partition
from tansig.models.preparation import Examples
from tansig.models.spread_objective import SpreadObjective
from tansig.models.targets import read_amounts, read_labels

pytestmark = pytest.mark.filterwarnings("ignore::tansig.models.fitting.DataWarning")

X, SPEND, PLAN = members(900)
INPUTS = list(X)
rng = np.random.default_rng(1)
TABLE = X.assign(
    spend=SPEND.mask(rng.random(900) < 0.05),
    plan=PLAN.mask(rng.random(900) < 0.05),
    weight=rng.integers(0, 4, 900) * (np.arange(900) >= 180),  # The first partition has none.
    household=rng.integers(300, size=900),
    street=[f"street {number}" for number in rng.integers(130, size=900)],
)
QUICK = {"hidden": 3, "epochs": 3, "test_fraction": 0.15, "random_state": 3}


@pytest.fixture(scope="module")
def local():
    with connected() as client:
        yield client


def spread(table=TABLE, partitions=5):
    return dd.from_pandas(table, npartitions=partitions)


def assert_same_run(model, expected, tolerance=1e-6):
    assert model.record_.stop == expected.record_.stop
    assert model.record_.best_epoch == expected.record_.best_epoch
    history, wanted = (one.record_.history.drop(columns="seconds") for one in (model, expected))
    pd.testing.assert_frame_equal(history, wanted, rtol=tolerance, atol=0)
    np.testing.assert_allclose(model.weights_, expected.weights_, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("estimator", "target", "algorithm"), [(FitNet, "spend", "trainlm"), (PatternNet, "plan", "trainscg")]
)
def test_two_workers_follow_one_machine_and_losing_one_changes_nothing(cluster, estimator, target, algorithm):
    new = partial(estimator, 4, algorithm, epochs=20, max_fail=0, test_fraction=0.15, random_state=0)
    frame = spread()
    lost = []

    def kill_the_fuller_worker(row):
        if row["epoch"] == 10:
            held = cluster.client.run(lambda dask_worker: (len(dask_worker.data), os.getpid()))
            lost.append(max(held.values()))
            cluster.kill(lost[0][1])

    with cluster.client.as_current():
        calm = new().fit(frame[INPUTS], frame[target])
        disturbed = new(callback=kill_the_fuller_worker).fit(frame[INPUTS], frame[target])
    assert calm.record_.epochs == 20
    assert_same_run(calm, new().fit(TABLE[INPUTS], TABLE[target]))
    assert lost[0][0] > 0
    assert_same_run(disturbed, calm, tolerance=0)
    assert listening(*(process.pid for process in [cluster.processes[0], *cluster.workers])) == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("model", "target", "more", "roles"),
    [
        (PatternNet(class_weight="balanced"), "plan", ["street"], {"sample_weight": "weight"}),
        (PatternNet(algorithm="trainbr", loss="mse", split="time"), "plan", [], {}),
        (FitNet(algorithm="newton", regularization=0.1), "spend", ["street"], {"groups": "household"}),
        (FitNet(preset="matlab"), ["spend", "household"], [], {"sample_weight": "weight"}),
        (FitNet(algorithm="sampled-lm", options={"sample_size": 400, "mu": 1.0}), "spend", [], {}),
    ],
)
def test_options_mean_what_they_do_in_memory(local, model, target, more, roles):
    def fitted(table):
        fresh = type(model)(**model.get_params() | QUICK)
        return fresh.fit(table[INPUTS + more], table[target], **{k: table[name] for k, name in roles.items()})

    with local.as_current():
        found = fitted(spread())
    expected = fitted(TABLE)
    assert_same_run(found, expected, 1e-4 if model.options else 1e-6)  # A sample is summed in float32.
    assert (found.left_out_, found.n_unlabelled_) == (expected.left_out_, expected.n_unlabelled_)
    assert found.caveats_ == expected.caveats_


@settings(max_examples=15)
@given(
    cuts=st.lists(st.integers(0, 60), max_size=4),
    fractions=st.sampled_from([(0.15, 0.15), (0.3, 0), (0, 0.2), (0, 0)]),
    kind=st.sampled_from(["classes", "amounts", "groups", "time"]),
    seed=st.integers(0, 99),
)
def test_the_split_does_not_depend_on_the_partitions(local, cuts, fractions, kind, seed):
    table = TABLE.sample(60, random_state=seed).sort_values("plan")  # so that partitions lack classes

    def partition(rows):
        y = read_amounts(rows["spend"]) if kind in ("amounts", "groups") else read_labels(rows["plan"])
        groups = (rows["household"] // 9).mask(rows["member"]) if kind == "groups" else None
        return Partition.of(Table(rows[["age"]]), y, None, groups)

    ends = [0, *sorted(cuts), 60]
    parts = Examples(Shards.of(local, [partition(table[a:b]) for a, b in pairwise(ends)]))
    asked = "time" if kind == "time" else "random", *fractions, seed
    found = parts.split(*asked).gather(tuple)
    for k, expected in enumerate(Examples(InMemory([partition(table)])).split(*asked)):
        rows = [split[k] + first for split, first in zip(found, parts.first_rows, strict=True)]
        np.testing.assert_array_equal(np.concatenate(rows), expected)


def test_counters_copies_and_wild_cells_are_treated_as_in_memory(local):
    table = pd.concat([TABLE[:300]] * 3).assign(Nr=range(900), street=[f"s{k % 150}" for k in range(900)])
    table = table.reset_index(drop=True).assign(
        income=lambda rows: rows.income.mask(rows.Nr % 300 == 7, 1e12)
    )
    inputs, frame = ["Nr", "age", "income", "street"], spread(table)
    expected = FitNet(algorithm="trainlm", **QUICK).fit(table[inputs], table["spend"])
    assert not set(expected.split_.train % 300) & set(expected.split_.test % 300)
    assert (expected.left_out_, expected.encoding_.used[-1].sparse) == ({"Nr": "row counter"}, True)
    with local.as_current():
        assert_same_run(FitNet(algorithm="trainlm", **QUICK).fit(frame[inputs], frame["spend"]), expected)
        with pytest.raises(InputError, match="in row 801, far beyond"):
            FitNet().fit(frame[inputs], frame["spend"].mask(frame["Nr"] == 800, 1e9))


def test_the_default_with_an_exposure_is_that_in_memory(local):
    years = np.random.default_rng(0).uniform(0.1, 1, 900)
    table = TABLE.assign(years=years, claims=np.random.default_rng(1).poisson(years * TABLE.age / 30))
    inputs, frame = ["age", "region", "street"], spread(table)
    expected = FitNet(members=2, random_state=0).fit(table[inputs], table.claims, exposure=table.years)
    with local.as_current():
        found = FitNet(members=2, random_state=0).fit(frame[inputs], frame.claims, exposure=frame.years)
    totals = found.predict(frame, frame.years).compute(scheduler="sync")
    np.testing.assert_allclose(totals, expected.predict(table, table.years), rtol=1e-4)
    assert totals.sum() == pytest.approx(table.claims.sum())


def test_a_local_dask_looks_up_no_route():
    """The hook stops a connection before it is made. A new process, since Dask keeps what it has found."""
    code = """
import os, sys
def refuse(event, arguments):
    if event == "socket.connect" and not isinstance(arguments[1], str) and arguments[1][0] != "127.0.0.1":
        os._exit(3)
sys.addaudithook(refuse)
from tansig.cluster.connection import connected
with connected() as client:
    print(client.scheduler.address, client.submit(abs, -2).result())
"""
    assert re.fullmatch(
        r"inproc://127.0.0.1/\S+ 2\n", subprocess.check_output([sys.executable, "-c", code], text=True)
    )


def test_the_objective_is_that_of_all_rows(local):
    network, rng = Network((2, 3, 2), ("tansig", "purelin")), np.random.default_rng(0)
    inputs, targets, (w, v) = rng.normal(size=(190, 2)), rng.normal(size=(190, 2)), rng.normal(size=(2, 17))
    each = np.split(np.arange(190), np.arange(1, 19).cumsum())  # more than are summed in one step
    parts = Shards.of(
        local, [Objective(network, inputs[rows], targets[rows], regularization=0.2) for rows in each]
    )
    whole = Objective(network, inputs, targets, regularization=0.2)
    found = SpreadObjective(parts, [len(rows) for rows in each], network, "mse", 0.2)
    rows = [0, 1, 1, 50, 189]
    assert (found.n_errors, found.n_stored_rows) == (380, 190)
    for one, other in [(found, whole), (found.sample(rows).sample([1, 2, 4]), whole.sample([1, 1, 189]))]:
        assert one.value(w) == pytest.approx(other.value(w), rel=1e-12)
        np.testing.assert_allclose(one.value_and_gradient(w)[1], other.value_and_gradient(w)[1], atol=1e-12)
        np.testing.assert_allclose(one.gauss_newton(w), other.gauss_newton(w), atol=1e-12)
        np.testing.assert_allclose(one.hessian_product(w, v), other.hessian(w) @ v, atol=1e-6)


def test_a_local_dask_spills_what_exceeds_its_memory(monkeypatch):
    monkeypatch.setattr("tansig.cluster.connection._callers", lambda: None)
    network, rng = Network((9, 2, 1), ("tansig", "purelin")), np.random.default_rng(0)
    rows, w = rng.normal(size=(24_000, 10)), network.initial_weights(0)

    def objective(rows):
        return Objective(network, rows[:, 1:], rows[:, 0])

    with connected(memory="1MB") as client:
        parts = Shards.of(client, np.split(rows, 6)).map(objective)
        spread = SpreadObjective(parts, [4000] * 6, network, "mse", 0.0)
        for _ in range(2):
            np.testing.assert_allclose(
                spread.value_and_gradient(w)[1], objective(rows).value_and_gradient(w)[1]
            )
        (on_disk,) = client.run(lambda dask_worker: len(dask_worker.data.slow)).values()
    assert on_disk >= 4


def test_identifiers_are_counted_only_in_the_leading_rows(local, monkeypatch):
    monkeypatch.setattr(table_summary, "LEADING_ROWS", 100)
    monkeypatch.setattr(table_summary, "MOST_LEVELS", 200)
    frame = spread(TABLE.assign(code=[f"c{row // 3}" for row in range(900)]))
    with local.as_current():
        assert_same_run(
            FitNet(**QUICK).fit(frame[INPUTS], frame["spend"]), FitNet(**QUICK).fit(X, TABLE["spend"])
        )
        with pytest.raises(InputError, match="'code' has over 200 different texts"):
            FitNet().fit(frame[["code"]], frame["spend"])


def test_parquet_columns_of_unequal_width_stay_aligned_and_training_can_go_on(local, tmp_path):
    spread(partitions=8).to_parquet(tmp_path / "rows")
    frame = dd.read_parquet(tmp_path / "rows")
    frame, table = frame[frame["age"] > 25], TABLE[TABLE["age"] > 25]
    found, expected = (PatternNet(**QUICK, warm_start=True) for _ in range(2))
    for _ in range(2):
        with local.as_current():
            found.fit(frame[INPUTS], frame["plan"])
        assert_same_run(found, expected.fit(table[INPUTS], table["plan"]))
    found.save(tmp_path / "model.json")
    np.testing.assert_allclose(
        load(tmp_path / "model.json").predict_proba(X), expected.predict_proba(X), atol=1e-6
    )


def test_predictions_are_lazy_and_keep_the_index():
    table = TABLE.set_axis(np.arange(900) * 2)
    frame, table = spread(table), table[table.index > 500]
    frame = frame[frame.index.to_series() > 500]  # empties a partition
    for model, method in [
        (PatternNet(**QUICK).fit(X, PLAN), "predict"),
        (PatternNet(**QUICK).fit(X, PLAN), "predict_proba"),
        (FitNet(**QUICK).fit(X, SPEND), "predict"),
        (FitNet(**QUICK).fit(X, TABLE[["spend", "weight"]]), "predict"),
    ]:
        found = getattr(model, method)(frame).compute(scheduler="sync")
        assert found.index.equals(table.index)
        np.testing.assert_array_equal(found, getattr(model, method)(table))
    with pytest.raises(InputError, match="lacks the column 'age'"):
        model.predict(frame.drop(columns="age"))
    with pytest.raises(InputError, match="compute"):
        model.score(frame, frame[["spend", "weight"]])


def test_without_a_client_a_local_dask_is_started_on_loopback_and_ctrl_c_keeps_the_best_weights(monkeypatch):
    monkeypatch.setattr("tansig.cluster.connection._callers", lambda: None)
    frame, seen = spread(), []

    def interrupt(row):
        if row["epoch"] == 2:
            seen.append(listening(os.getpid()))
            signal.raise_signal(signal.SIGINT)

    with pytest.warns(TrainingWarning, match="interrupted"):
        model = FitNet(**QUICK, callback=interrupt).fit(
            frame[["age", "income"]].values, frame["spend"].values
        )
    assert seen == [{"127.0.0.1"}]
    assert model.record_.stop is Stop.INTERRUPTED
    expected = FitNet(**QUICK | {"epochs": 2}).fit(X[["age", "income"]].values, TABLE["spend"])
    np.testing.assert_allclose(model.weights_, expected.weights_, atol=1e-6)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (lambda frame: TABLE["spend"], {}, "y must be too"),
        (lambda frame: frame["spend"].repartition(npartitions=2), {}, "same rows"),
        (lambda frame: frame["spend"].dropna(), {}, "same rows"),
        (lambda frame: frame["spend"] * np.nan, {}, "too few rows"),
        (lambda frame: frame["plan"], {}, "should hold numbers"),
        (lambda frame: frame["spend"], {"split": ([0, 1], [2])}, "'random' or 'time'"),
    ],
)
def test_refusals(local, y, options, message):
    frame = spread()
    with local.as_current(), pytest.raises(InputError, match=message):
        FitNet(**options).fit(frame[INPUTS], y(frame))
