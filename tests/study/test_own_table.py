import re
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from tansig import PatternNet, Step, load
from tansig.data.task import define_problem
from tansig.errors import InputError
from tansig.study.folder import BUNDLED_STUDY, Folder
from tansig.study.own_table import OwnSetup, pack, unpack
from tansig.study.results import Study
from tansig.study.runner import run_study


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=300)
    return pd.DataFrame(
        {
            "$5 to $10": np.where(rng.random(300) < 0.05, np.nan, signal),
            "<b>": rng.choice(["#let", "a/b", None], 300),
            "id": [f"C{row}" for row in range(300)],
            "home": rng.integers(100, size=300),
            "{x}": np.where(signal + 0.3 * rng.normal(size=300) > 0, "=1+1", "a/b"),
            "amount": signal**2 + 0.1 * rng.normal(size=300),
        }
    )


def study_of(problem, folder, algorithms="trainlm", seeds=1):
    folder.mkdir(exist_ok=True)
    (folder / "table.parquet").write_bytes(pack(problem, "table"))
    return Study(algorithms=algorithms, seeds=seeds, epochs=15, table=folder / "table.parquet")


def test_a_study_of_an_untidy_table_saves_its_best_model(table, tmp_path):
    problem = define_problem(table, "{x}", drop=["amount"], group="home")
    out = run_study(
        algorithms=["trainlm"], seeds=2, epochs=15, out=tmp_path, problem=problem, name="../a {b}"
    )
    reports = out / "reports"
    assert not (reports / "claims.csv").exists()
    text = (reports / "README.md").read_text(encoding="utf-8")
    assert not re.search(r"(?i)\b(claim|paper)s?\b", text)
    assert "left out: identifier" in text
    assert "<b>" not in (reports / "report.html").read_text(encoding="utf-8")
    assert len(list(out.glob("figures/*/best/*.png"))) == 5
    assert pd.read_csv(reports / "tables" / "importance.csv")["Column"][0] == "$5 to $10"

    split = OwnSetup(unpack(BytesIO(pack(problem, "a"))), 1).split
    assert not set(table["home"][split.train]) & set(table["home"][split.test])
    assert "**A linear model is" in text and "If you still want a network" in text

    # The advice is a call that gives the saved model.
    call = re.search(r"```\n(PatternNet.*)\n```", text)[1]
    with pytest.warns(UserWarning, match="identifier"):
        again = eval(
            call, {"PatternNet": PatternNet, "X": problem.inputs, "y": problem.target, "table": table}
        )
    np.testing.assert_array_equal(
        again.predict_proba(table), load(reports / "model.json").predict_proba(table)
    )
    assert again.score(table, table["{x}"]) > 0.8
    assert "default" in set(pd.read_csv(reports / "tables" / "standings.csv")["Model"])


def test_units_change_nothing(table, tmp_path):
    def runs(factor):
        problem = define_problem(table.assign(amount=table["amount"] * factor), "amount")
        return study_of(problem, tmp_path).run()[["test_perf", "test_r2", "loss_target"]]

    pd.testing.assert_frame_equal(runs(1e-6), runs(1e6), rtol=1e-5)


@pytest.mark.parametrize(
    ("target", "roles"), [("{x}", {}), (["amount", "home"], {}), ("home", {"exposure": "years"})]
)
def test_baselines_are_scored_by_the_networks_own_loss(table, tmp_path, target, roles):
    table = table.assign(weight=np.arange(300) % 3, years=np.arange(300) % 7 / 4 + 0.25)
    study = study_of(define_problem(table, target, weights="weight", **roles), tmp_path)
    setup, run = study.setup(0), study.run().iloc[0]
    tested = study.outputs("trainlm", 0)
    rates = tested.outputs / (tested.exposure[:, None] if roles else 1)
    assert setup.error(rates, setup.split.test) == pytest.approx(run["test_perf"])
    if target == "{x}":
        expected = log_loss(tested.targets, tested.outputs, sample_weight=tested.weights)
        assert (setup.loss, run["test_perf"]) == ("log loss", pytest.approx(expected))
    if roles:
        assert setup.loss == "scaled Poisson deviance" and (tested.outputs > 0).all()
    assert len(study.baselines().dropna(subset="test_perf")) == 3


def test_a_report_builds_for_several_amounts_one_seed_and_one_function(table, tmp_path):
    def descent(objective, weights):
        while True:
            perf, gradient = objective.value_and_gradient(weights)
            yield Step(weights, perf, gradient)
            weights = weights - 0.1 * gradient

    problem = define_problem(table, ["amount", "home"])
    reports = run_study(None, {"<b>": descent}, 1, out=tmp_path, epochs=15, problem=problem) / "reports"
    tables = {path.stem for path in (reports / "tables").iterdir()}
    assert "importance" in tables and "gains" not in tables
    assert pd.read_csv(reports / "runs.csv")[["algorithm", "epochs"]].to_numpy().tolist() == [["<b>", 15]]
    assert "<b>" not in (reports / "report.html").read_text(encoding="utf-8")
    assert load(reports / "model.json").predict(table).shape == (300, 2)


def test_refusals(table, tmp_path):
    with pytest.raises(InputError, match="needs 20 rows"):
        run_study(problem=define_problem(table.head(12), "{x}"), out=tmp_path)
    assert not list(tmp_path.iterdir())
    Folder(tmp_path).publish(BUNDLED_STUDY, {"reports/runs.csv": b"the papers"})
    with pytest.raises(InputError, match="holds the study of the papers"):
        run_study(problem=define_problem(table, "{x}"), out=tmp_path)
