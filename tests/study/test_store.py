"""The plan, pairing, and which changes make a stored run stale."""

from dataclasses import replace
from shutil import copytree, ignore_patterns

import numpy as np
import pytest

from tansig.algorithms import ALGORITHMS, Stop
from tansig.data.catalogue import BUNDLED, DATASETS, load_dataset
from tansig.study import experiment, fingerprint, jobs, plan, scoring, store
from tansig.study.experiment import Run, Setting
from tansig.study.plan import make_plan, setting
from tansig.study.store import Source, Store
from tansig.training import train

RUN = Run("au-health", Setting("traingd"), 0, 3, 10.0)


@pytest.fixture
def stored(tmp_path):
    return Store(tmp_path / "runs")


def test_the_default_and_full_plans():
    default, full = make_plan(), make_plan(full=True)
    assert (default.datasets, len(default.algorithms), default.swept) == (BUNDLED, 10, ("au-health",))
    assert (set(full.algorithms), full.swept) == (set(ALGORITHMS), BUNDLED)
    assert [full.seeds_on(name) for name in DATASETS] == [30] * 3 + [10] * 5
    assert {run.time for run in default.runs()} == {plan.TIME_CAP}
    assert {replace(run, time=plan.FULL_TIME_CAP) for run in default.runs()} < set(full.runs())


def test_sweeps_share_their_equal_runs():
    names = plan.PAPERS
    assert plan.sizes(names)["15 tansig"] == plan.shapes(names)["15 tansig"] == Setting("trainscg")
    assert plan.rates(names)["traingd at 0.01"] == Setting("traingd")
    assert plan.rates(names)["traingd at 1"] == plan.fixed_rates()["fixed at 1"]
    assert plan.rates(names)["normalized-adaptive at 1"] == plan.readings()["additive"]


def test_every_algorithm_starts_from_the_same_place(stored):
    def start(algorithm, seed):
        history = stored.record(replace(RUN, setting=Setting(algorithm), seed=seed, epochs=1)).history
        return history.loc[0, ["perf", "vperf", "tperf", "gradient"]].to_numpy()

    for algorithm in ALGORITHMS:
        np.testing.assert_allclose(start(algorithm, 0), start("traingd", 0), rtol=1e-12)
    assert (start("traingd", 1) != start("traingd", 0)).all()


def test_one_run_answers_both_questions(stored):
    run = replace(RUN, setting=Setting("trainlm"), epochs=40)
    record, source = stored.record(run), stored.source(run.dataset)
    setup = source.setup(0)
    network = setup.network(run.setting)
    training, validation, _ = setup.objectives(network)
    stopped = train(training, setup.start(network), "trainlm", validation=validation)
    assert stopped.stop is Stop.VALIDATION and stopped.epochs < record.epochs
    np.testing.assert_array_equal(record.weights, stopped.weights)
    assert training.value(record.final_weights) == pytest.approx(record.columns["perf"][-1])
    # The error is in the units of the 0-or-1 targets, as the baselines' is.
    scored = scoring.outputs(source.data, setup, run.setting, record.weights, setup.split.test)
    assert np.mean((scored.outputs - scored.targets) ** 2) == pytest.approx(
        record.columns["tperf"][record.best_epoch]
    )


def test_a_stored_run_is_not_made_again_unless_it_is_damaged(stored, monkeypatch):
    first, made = stored.record(RUN), []
    monkeypatch.setattr(store, "perform", lambda *given: made.append(1) or experiment.perform(*given))
    assert stored.record(RUN).columns == first.columns and not made
    path = stored.path(stored.key(RUN))
    path.write_bytes(path.read_bytes()[:-20])
    assert stored.record(RUN).columns["perf"] == first.columns["perf"] and made


def test_an_interrupted_run_is_not_stored(stored, monkeypatch):
    def interrupt(row):
        if row["epoch"] == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(
        experiment, "train", lambda *given, **options: train(*given, **options, callback=interrupt)
    )
    with pytest.raises(KeyboardInterrupt):
        stored.record(RUN)
    assert not stored.has(RUN)


def test_every_setting_and_every_cell_is_in_the_key(stored):
    others = [
        setting("traingd", lr=0.1),
        Setting("traingd", hidden=(14,)),
        Setting("traingd", transfer="logsig"),
    ]
    runs = [replace(RUN, setting=one) for one in [*others, *map(Setting, ALGORITHMS)]]
    runs += [replace(RUN, seed=1), replace(RUN, epochs=4), replace(RUN, time=9.0)]
    assert len({stored.key(run) for run in runs}) == len(runs)

    data = load_dataset("au-health")
    inputs = data.inputs.copy()
    inputs.loc[17, "age"] += 0.01
    changed = replace(data, inputs=inputs), replace(data, target=data.target[::-1].set_axis(inputs.index))
    assert len({Source(one).key for one in (data, *changed)}) == 3


@pytest.fixture
def stale_after(tmp_path, monkeypatch):
    """Edits a copy of the package, and gives the algorithms and the notebooks whose keys change."""
    copy = copytree(fingerprint.PACKAGE, tmp_path / "tansig", ignore=ignore_patterns("__pycache__"))
    monkeypatch.setattr(fingerprint, "PACKAGE", copy)
    small = make_plan(["au-health"], ["traingd", "trainlm"], 1)

    def forget():
        for cached in fingerprint._read, fingerprint._file, store._algorithm_key, jobs.notebook_key:
            cached.cache_clear()

    def keys():
        forget()
        fresh = Store(tmp_path)
        runs = {name: fresh.key(replace(RUN, setting=Setting(name))) for name in small.algorithms}
        return runs | {job.name.replace("-au-health", ""): job.key for job in jobs.plan_jobs(small, fresh)}

    def edit(file, added="\nEDITED = 1\n"):
        before = keys()
        with (copy / file).open("a") as source:
            source.write(added)
        return {name for name, key in keys().items() if key != before[name]}

    yield edit
    forget()


def test_only_what_depends_on_a_change_is_stale(stale_after):
    later = {"03_compare", "04_architecture", "06_report"}
    assert stale_after("training.py", "\n\n# A comment.\n") == set()
    assert stale_after("algorithms/gauss_newton.py") == {"trainlm", "02_train-trainlm", *later}
    for file in ("claims.py", "document/template.typ", "document/template.html"):
        assert stale_after(f"study/{file}") == {"06_report"}
    assert stale_after("plots/comparison_scores.py") == later
    for file in "network/passes.py", "data/splitting.py":
        assert stale_after(file) > {"traingd", "trainlm", "02_train-traingd", *later}


def test_layout_and_docstrings_are_not_code():
    plain = fingerprint.syntax("def f(x):\n    return x + 1")
    assert fingerprint.syntax('"""Top."""\ndef f( x ):\n    """Why."""\n    return (x +\n 1)  # so') == plain
    assert fingerprint.syntax("def f(x):\n    return x + 2") != plain
