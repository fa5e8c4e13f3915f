"""Pairing, storing, and which changes make a stored run stale."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from shutil import copytree, ignore_patterns
from time import sleep

import numpy as np
import pytest

from tansig import InputError, Study
from tansig.algorithms import ALGORITHMS, Stop
from tansig.data.catalogue import BUNDLED, DATASETS, load_dataset
from tansig.study import caps, experiment, fingerprint, measures, results
from tansig.study.experiment import Conditions
from tansig.study.plan import ALL_ALGORITHMS, Plan
from tansig.study.store import Store
from tansig.training import train


@pytest.fixture
def study(monkeypatch):
    monkeypatch.delenv("TANSIG_STORE", raising=False)
    return Study("au-health", "traingd", seeds=1, epochs=3)


@pytest.fixture
def trained(monkeypatch):
    """The names of the algorithms that are really run."""
    names = []

    def perform(run, setup):
        names.append(run.algorithm.name)
        return experiment.perform(run, setup)

    monkeypatch.setattr(measures, "perform", perform)
    return names


def test_the_default_and_full_plans():
    def seeds_by_data_set(notebook, datasets, seeds, full):
        names = {name: name for name in ALL_ALGORITHMS}
        plan = Plan(datasets, names, dict.fromkeys(names, ()), seeds, Conditions(), full)
        jobs = [job.parameters for job in plan.jobs() if job.notebook == notebook]
        return {job["dataset"]: job["seeds"] for job in jobs}

    assert set(ALL_ALGORITHMS) == set(ALGORITHMS)
    assert seeds_by_data_set("05_adaptive", BUNDLED, 10, False) == {"au-health": 10}
    assert seeds_by_data_set("04_architecture", list(DATASETS), 30, True) == dict.fromkeys(BUNDLED, 10)
    assert list(seeds_by_data_set("03_compare", list(DATASETS), 30, True).values()) == [30] * 3 + [10] * 5


def test_equal_runs_are_one_run(study, trained):
    study.run()
    study.run({"again": "traingd"}, hidden="15", options={"again": {"lr": "1e-2"}})
    assert trained == ["traingd"]


def test_every_algorithm_starts_from_the_same_place():
    study = Study("au-health", list(ALGORITHMS), seeds=2, epochs=1)

    def start(algorithm, seed):
        return study.record(algorithm, seed).history.loc[0, ["perf", "vperf", "tperf", "gradient"]].to_numpy()

    for algorithm in ALGORITHMS:
        np.testing.assert_allclose(start(algorithm, 0), start("traingd", 0), rtol=1e-12)
    assert (start("traingd", 1) != start("traingd", 0)).all()


def test_one_run_answers_both_questions(study):
    row = study.run("trainlm", epochs=40).iloc[0]
    record, setup = study.record("trainlm", 0), study.setup(0)
    network = setup.network(study.conditions)
    training, validation, _ = setup.objectives(network)
    stopped = train(training, setup.start(network), "trainlm", validation=validation)
    assert stopped.stop is Stop.VALIDATION and stopped.epochs < record.epochs
    np.testing.assert_array_equal(record.weights, stopped.weights)
    assert training.value(record.final_weights) == pytest.approx(row["train_perf"])
    # The error is in the units of the 0-or-1 targets, as the baselines' is.
    scored = study.outputs("trainlm", 0)
    assert np.mean((scored.outputs - scored.targets) ** 2) == pytest.approx(row["test_perf"])


def test_the_unstopped_model_is_that_of_the_best_validation_epoch(study):
    row = study.run("traingda", epochs=555).iloc[0]
    history, setup = study.record("traingda", 0).history, study.setup(0)
    assert row["best_epoch"] < row["unstopped_epoch"] == history["vperf"].idxmin()
    network = setup.network(study.conditions)
    training, _, test = setup.objectives(network)
    watched = train(training, setup.start(network), "traingda", epochs=555, test=test).history["tperf"]
    assert row["test_perf"] == watched[row["best_epoch"]]
    assert row["unstopped_test_perf"] == watched[row["unstopped_epoch"]] < row["test_perf"]
    assert row["unstopped_test_mse"] == pytest.approx(row["unstopped_test_perf"])
    # The test curve skips epochs, but what it has is right.
    taken = history["tperf"].dropna()
    assert taken.equals(watched[taken.index]) and set(range(80)) | {555} < set(taken.index) < set(
        watched.index
    )


def test_an_early_stop_gives_the_same_model_sooner(study):
    whole, early = (study.run("trainscg", epochs=200, early_stop=stop).iloc[0] for stop in (False, True))
    assert (early["stop"], whole["stop"]) == ("validation", "epochs")
    assert early[["best_epoch", "test_perf", "test_auc"]].equals(
        whole[["best_epoch", "test_perf", "test_auc"]]
    )


def test_no_clock_ends_a_run(study, monkeypatch):
    usual = study.run(epochs=20).iloc[0]
    monkeypatch.setattr(experiment, "CLOCK", count(step=1e6).__next__)
    slow = Study("au-health", "traingd", seeds=1, epochs=20).run().iloc[0]
    assert slow["seconds"] > 1e6 and slow[["epochs", "train_perf"]].equals(usual[["epochs", "train_perf"]])


def test_the_cap_falls_smoothly_with_the_work_and_marks_its_runs(study, monkeypatch):
    setup = study.setup(0)
    training = setup.objectives(setup.network(study.conditions))[0]
    work = training.network.n_weights * (training.n_stored_rows + training.network.n_weights)

    def cap(name, most, epochs=1000):
        monkeypatch.setattr(caps, "MOST_WORK", most)
        return caps.epoch_cap(ALGORITHMS[name], training, epochs)

    assert [cap("traingd", most) for most in (2 * work, work, work - 1, work // 2, 1)] == [
        1000,
        1000,
        999,
        500,
        75,
    ]
    assert cap("traingd", 1, epochs=10) == 10 and cap("traingd", work // 2, epochs=4000) == 2000
    costly = {name for name in ALGORITHMS if cap(name, 25 * work) < 1000}
    assert costly == {"newton", "gauss-newton", "trainlm", "trainbr", "sampled-lm", "incremental", "adam"}

    monkeypatch.setattr(caps, "MOST_WORK", 1)
    rows = [study.run(epochs=epochs).iloc[0][["epochs", "capped"]].tolist() for epochs in (75, 76)]
    assert rows == [[75, False], [75, True]]


def test_boosting_is_tuned_and_the_default_fit_stands_beside_it():
    study = Study("au-health", seeds=3)
    errors = study.baselines().pivot(index="seed", columns="setting", values="test_perf")
    assert set(errors) == {"majority", "logistic", "boosting", "default fit"}
    assert (errors[["boosting", "default fit"]].max(axis=1) < errors["logistic"]).all()


def test_no_baseline_sees_the_test_rows_targets():
    setup = Study("au-health", seeds=1).setup(0)
    target = setup.data.target.copy()
    target.iloc[setup.split.test] = target.iloc[0]
    outputs, again = (
        setup.baselines(),
        experiment.PapersSetup(replace(setup.data, target=target), 0).baselines(),
    )
    for name in outputs:
        np.testing.assert_array_equal(outputs[name], again[name])


def test_the_protocol_reaches_the_run(study):
    row = study.run(hidden=[4, 3], epochs=500, min_grad="2e-1", options="traingd.lr=0.05").iloc[0]
    record = study.record("traingd", 0)
    assert record.weights.size == (study.setup(0).encoding.n_inputs + 1) * 4 + 5 * 3 + 4 * 4
    assert record.stop is Stop.MIN_GRAD and record.history["gradient"].iloc[-2] > 0.2 >= row["final_gradient"]
    assert row["epochs_to_gradient"] == record.epochs
    assert row["changes"] == "hidden=4+3, epochs=500, min_grad=0.2, lr=0.05"


def test_a_stored_run_is_not_made_again_unless_it_is_damaged(study, trained):
    first = study.run()
    assert study.run().equals(first) and len(trained) == 1
    path = study.store.folder / f"{first['key'][0]}.json.gz"
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="missing"):
        study.record("traingd", 0)
    assert study.run()["train_perf"].equals(first["train_perf"]) and len(trained) == 2


def test_two_notebooks_never_make_one_result_twice(tmp_path):
    made = []

    def make(seeds):
        for seed in seeds:
            made.append(seed)
            sleep(0.05)
            yield seed, seed

    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda _: Store(tmp_path).results(["a", "b"], make), range(2)))
    assert found == [[0, 1]] * 2 and made == [0, 1]


def test_an_interrupted_run_is_not_stored(study, monkeypatch):
    def interrupt(row):
        if row["epoch"] == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(
        experiment, "train", lambda *given, **options: train(*given, **options, callback=interrupt)
    )
    with pytest.raises(KeyboardInterrupt):
        study.run()
    assert not list(study.store.folder.glob("*.gz"))


def test_every_setting_and_every_cell_is_in_the_key(study, monkeypatch):
    changes = [{}, {"algorithms": "traingdm"}, {"options": "traingd.lr=0.1"}, {"hidden": 14}]
    changes += [{"transfer": "logsig"}, {"epochs": 4}, {"min_grad": 1e-3}]
    keys = [study.run(**change)["key"][0] for change in changes]
    keys += [study.run(early_stop=True)["key"][0], Study("au-health", "traingd", 2, 3).run()["key"][1]]

    data = load_dataset("au-health")
    inputs = data.inputs.copy()
    inputs.loc[17, "age"] += 0.01
    for changed in (
        replace(data, inputs=inputs),
        replace(data, target=data.target[::-1].set_axis(inputs.index)),
    ):
        monkeypatch.setattr(results, "load_dataset", lambda _, changed=changed: changed)
        keys.append(Study("au-health", "traingd", seeds=1, epochs=3).run()["key"][0])
    assert len(set(keys)) == len(keys)


def test_only_the_code_that_trains_makes_runs_stale(tmp_path, monkeypatch):
    copy = copytree(fingerprint.PACKAGE, tmp_path / "tansig", ignore=ignore_patterns("__pycache__"))
    monkeypatch.setattr(fingerprint, "PACKAGE", copy)

    def keys():
        return np.array([fingerprint.code_digest.__wrapped__(*parts) for parts in [(), [(".",)]]])

    def stale_after(file):
        """Whether the runs are, and whether the study is."""
        before = keys()
        (copy / file).write_bytes((copy / file).read_bytes() + b"\nEDITED = 1\n")
        return list(keys() != before)

    for file in "training.py", "algorithms/gauss_newton.py", "network/passes.py", "data/splitting.py":
        assert stale_after(file) == [True, True]
    for file in (
        "study/claims.py",
        "study/report/template.typ",
        "study/report/template.html",
        "plots/style.py",
    ):
        assert stale_after(file) == [False, True]


def test_the_example_of_the_first_release_still_runs():
    study = results.Study("au-health", "trainscg,trainlm", seeds=2, epochs=20)
    assert study.first.main[["algorithm", "seed", "stop", "test_auc"]].shape == (4, 4)
