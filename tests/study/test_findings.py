"""The README's findings, worked out again from the full study's results without the report's own code."""

import re
import subprocess
from pathlib import Path
from shutil import which

import pandas as pd
import pytest
from scipy import stats

ROOT = Path(__file__).parents[2]
REPORTS = ROOT / "reports"
FULL = REPORTS / "full"
README = " ".join((ROOT / "README.md").read_text(encoding="utf-8").replace("`", "").split())
YES, NO = "reproduced", "not reproduced"


def table(name, folder=FULL):
    return pd.read_csv(folder / f"{name}.csv")


def by_model(column):
    """A row for each data set and seed, and a column for each algorithm and baseline."""
    models = pd.concat([table("runs"), table("baselines").rename(columns={"baseline": "algorithm"})])
    models["algorithm"] = models["algorithm"].replace("logistic", "linear")
    return models.pivot(index=["dataset", "seed"], columns="algorithm", values=column)


def on(holds):
    return f"on {holds.sum()} of {len(holds)}"


def verdicts(claim, part, verdict):
    return table("claim-parts").query("claim == @claim and part == @part and judged")["verdict"] == verdict


def excess(model, reference, real_only=False):
    """The mean share by which the model's test error exceeds the reference's, on each data set."""
    errors = by_model("test_perf")
    means = (errors[model] / errors[reference] - 1).groupby("dataset").mean()
    return means.drop("life-simulated") if real_only else means


def test_the_first_papers_findings():
    seconds = table("timings").pivot_table("seconds_to_loss", "dataset", "algorithm", "median")
    assert (
        f"sooner than Polak-Ribière's conjugate gradient {on(seconds['trainscg'] < seconds['traincgp'])}"
        in README
    )
    assert (
        f"in passes over the data, that lead is significant {on(verdicts(3, 'Fewer evaluations', YES))}"
        in README
    )
    assert f"Plain gradient descent reaches the target {on(seconds['traingd'] < float('inf'))}" in README
    assert f"converges as fully as in the paper {on(verdicts(2, 'trainscg reaches it', YES))}" in README


def test_the_second_papers_findings():
    assert (
        f"both adaptive methods in its paper's table {on(verdicts(8, 'Below traingda and traingdm', YES))}"
        in README
    )
    assert f"loses to one of them {on(verdicts(8, 'Below traingda and traingdm', NO))}" in README
    assert f"It loses to traingdx, which that table lacks, {on(verdicts(8, 'Below traingdx', NO))}" in README
    assert f"needs the fewest epochs of the papers' eight {on(verdicts(6, 'Fewest epochs', YES))}" in README

    beats = []
    for _, runs in table("sweeps").groupby("dataset"):
        final = runs.pivot(index="seed", columns="setting", values="train_perf")
        fixed = final[final.filter(like="fixed at").median().idxmin()]
        wins = stats.binomtest((final["additive"] < fixed).sum(), len(fixed), alternative="greater")
        beats.append(wins.pvalue < 0.05)
    assert beats == [False] * 3
    assert "does no better than gradient descent with a large fixed step on the three data sets" in README


def test_the_recommendation_is_the_reports():
    assert "**Use trainlm.**" in (REPORTS / "README.md").read_text(encoding="utf-8")  # It has no small table.
    assert "**Use trainlm, or trainbr on small tables.**" in README
    smallest = table("tables/record").sort_values("Rows").iloc[0]
    assert by_model("val_perf").loc[smallest["Data set"]].median().idxmin() == "trainbr"
    gain = -excess("trainbr", "trainlm")[smallest["Data set"]]
    assert f"of {smallest['Rows']} rows, trainbr's test error is {gain:.1%} lower" in README

    errors = by_model("val_perf").dropna(axis=1, how="all").groupby("dataset")
    behind = errors.apply(lambda own: (own["trainlm"] / own[own.median().idxmin()] - 1).median())
    assert f"within 1% of the best algorithm's {on(behind <= 0.01)}" in README


@pytest.mark.parametrize(
    ("model", "reference", "sentence"),
    [
        ("boosting", "trainlm", "Tuned gradient boosting's is {} lower than trainlm's"),
        ("default fit", "trainlm", "that of tansig's default fit {} lower"),
    ],
)
def test_the_gains_on_real_tables(model, reference, sentence):
    gains = -excess(model, reference, real_only=True)
    assert gains.min() > 0 and sentence.format(f"{gains.min():.1%} to {gains.max():.1%}") in README


def test_the_comparison_with_a_linear_model():
    gains = -excess("trainlm", "linear", real_only=True)
    assert (
        f"trainlm's test error is below a linear model's {on(gains > 0)}, by at most {gains.max():.1%}"
        in README
    )


@pytest.mark.skipif(not which("pdftotext"), reason="pdftotext is not installed")
def test_the_readme_gives_the_full_reports_advice():
    page_one = subprocess.check_output(["pdftotext", "-l", "1", FULL / "report.pdf", "-"], encoding="utf-8")
    advice = re.search(r"^Use .*?\.", page_one, re.MULTILINE)[0]
    assert f"**{advice}**" in README


def test_the_distance_to_the_best_possible_error():
    assert f"within {excess('trainlm', 'known floor').max():.1%} of the best possible" in README


@pytest.mark.parametrize("folder", [REPORTS, FULL], ids=["default", "full"])
def test_no_clock_ended_a_run_and_the_manual_counts_those_that_met_their_cap(folder):
    runs = table("runs", folder)
    assert "time" not in {*runs["stop"], *table("sweeps", folder)["stop"]}
    manual = " ".join((ROOT / "docs" / "study.md").read_text(encoding="utf-8").split())
    assert f"{runs['capped'].sum():,} of its {len(runs):,} runs" in manual


def test_the_committed_results_stay_small():
    committed = [*REPORTS.rglob("*"), *(ROOT / "figures").rglob("*")]
    ignored = [ROOT / "figures" / "full", REPORTS / "full" / "README.md", REPORTS / "full" / "report.html"]
    kept = [path for path in committed if path.is_file() and not any(map(path.is_relative_to, ignored))]
    assert sum(path.stat().st_size for path in kept) < 25e6
