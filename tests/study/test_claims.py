"""The verdict rules on made-up results."""

from math import inf

import numpy as np
import pandas as pd
import pytest

from tansig.algorithms import Stop
from tansig.record import Record
from tansig.study.claims import CGP, CLAIMS, GD, GDA, GDM, GDX, LM, NA, SCG, SIZES, judge_all
from tansig.study.measures import summarise

YES, NO, OPEN = "reproduced", "not reproduced", "inconclusive"

# A world in which the papers are right: train_perf, epochs_to_loss, epochs_to_gradient, test_R.
AS_CLAIMED = {
    **dict.fromkeys([GD, GDM, GDA, GDX], (0.06, inf, inf, 0.8)),
    NA: (0.05, 200, 209, 0.89),
    CGP: (0.039, 50, 135, 0.91),
    SCG: (0.037, 40, 119, 0.92),
    LM: (0.014, 5, 71, 0.95),
    **dict.fromkeys(SIZES, (0.04, 40, 119, 0.92)),
}


def world(changes=(), seeds=10):
    """Each change is a setting, a column, and its value on all seeds or a list for the first ones."""
    rows = [
        {"setting": name, "seed": seed, "stop": "epochs", "evaluations": 1000.0, "final_gradient": 0.01}
        | {"train_perf": perf, "epochs_to_loss": cost, "evaluations_to_loss": cost, "seconds_to_loss": cost}
        | {"epochs_to_gradient": epochs, "test_R": R, "test_perf": 1.0, "test_auc": 0.9, "test_accuracy": 0.8}
        for name, (perf, cost, epochs, R) in AS_CLAIMED.items()
        for seed in range(seeds)
    ]
    runs = pd.DataFrame(rows)
    for name, column, values in changes:
        values = values if isinstance(values, list) else [values] * seeds
        runs.loc[(runs["setting"] == name) & (runs["seed"] < len(values)), column] = values
    return runs


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.number)
def test_every_claim_can_be_reproduced_but_not_on_too_little(claim):
    assert claim.judge(world())[:2] == (YES, True)
    for lacking in world(seeds=5), world(seeds=1), world().query("setting != @claim.needs[0]"):
        judgement = claim.judge(lacking)
        assert judgement[:2] == (OPEN, False)
        assert judgement.evidence.startswith("Not judged")


@pytest.mark.parametrize(
    ("number", "changes", "verdict"),
    [
        (1, [(GDA, "epochs_to_gradient", [500] * 2)], YES),
        (1, [(GDA, "epochs_to_gradient", [500] * 3)], OPEN),
        (1, [(GDA, "epochs_to_gradient", [500] * 7)], OPEN),
        (1, [(GDA, "epochs_to_gradient", [500] * 8)], NO),
        (2, [(CGP, "epochs_to_gradient", [inf] * 5)], OPEN),
        (2, [(CGP, "epochs_to_gradient", [inf] * 5), (SCG, "epochs_to_gradient", inf)], NO),
        (3, [(SCG, "train_perf", [0.05])], YES),
        (3, [(SCG, "train_perf", [0.05] * 2)], OPEN),
        (3, [(SCG, "train_perf", [inf] * 9)], NO),  # diverged runs lose
        (3, [(SCG, "epochs_to_loss", inf)], NO),  # and so do misses
        (3, [(SCG, "epochs_to_loss", inf), (CGP, "epochs_to_loss", inf)], OPEN),  # but two misses tie
        (3, [(SCG, "seconds_to_loss", 1e6)], YES),
        (4, [(GD, "evaluations_to_loss", 120)], YES),
        (4, [(GD, "evaluations_to_loss", 119)], NO),
        (4, [(SCG, "evaluations_to_loss", 400)], OPEN),  # gd's 1000 are only a lower bound
        (4, [(SCG, "evaluations_to_loss", 400), (GD, "stop", "diverged")], YES),
        (4, [(SCG, "evaluations_to_loss", inf)], OPEN),
        (4, [(SCG, "evaluations_to_loss", inf), (GD, "evaluations_to_loss", 900)], NO),
        (4, [(SCG, "evaluations_to_loss", [400] * 3)], OPEN),  # open seeds stay in the denominator
        (5, [("30 tansig", "test_perf", 0.995), ("50 tansig", "test_perf", 2.0)], YES),
        (5, [("30 tansig", "test_perf", [0.98] * 5)], OPEN),
        (5, [("30 tansig", "test_perf", 0.98)], NO),
        (6, [(SCG, "train_perf", [0.01])], YES),  # last in Holm's order, 9:1 passes
        (6, [(name, "train_perf", [0.01]) for name in (SCG, CGP, NA)], OPEN),  # but three such do not
        (6, [(GDX, "epochs_to_loss", 2)], NO),
        (7, [(NA, "epochs_to_gradient", [inf] * 4)], OPEN),
        (7, [(NA, "epochs_to_gradient", inf)], NO),
        (8, [(GDX, "train_perf", [0.04] * 5)], OPEN),
        (8, [(GDX, "train_perf", 0.04)], NO),
        (9, [(CGP, "train_perf", [0.055] * 5)], OPEN),
        (9, [(CGP, "train_perf", 0.055)], NO),
        (9, [(NA, "train_perf", inf)], NO),
        (10, [(LM, "test_R", [0.5] * 5)], OPEN),
        (10, [(LM, "test_R", 0.5)], NO),
        (10, [(LM, "test_R", np.nan)], NO),
        (11, [(NA, "test_auc", 0.89)], YES),
        (11, [(NA, "test_auc", [0.88] * 5)], OPEN),
        (11, [(NA, "test_accuracy", 0.78)], NO),
        (11, [(NA, "test_auc", np.nan)], NO),
    ],
)
def test_verdicts(number, changes, verdict):
    assert CLAIMS[number - 1].judge(world(changes))[:2] == (verdict, True)


def test_the_evidence_says_which_way_it_went():
    evidence = CLAIMS[8].judge(world([(CGP, "train_perf", 0.055)])).evidence
    assert "lower than traingd (10:0) and traincgp (10:0); higher than trainscg (0:10)" in evidence


def test_a_ratio_against_a_capped_run_is_a_bound():
    assert "is at least 25.0." in CLAIMS[3].judge(world()).evidence
    assert "is 3.0." in CLAIMS[3].judge(world([(GD, "evaluations_to_loss", 120)])).evidence


def test_a_regression_has_no_roc():
    assert not CLAIMS[10].judge(world().drop(columns=["test_auc", "test_accuracy"])).judged


def record(stop, perf, gradient):
    epochs = np.arange(len(perf))
    columns = {"epoch": epochs, "evaluations": 2 * epochs + 1, "seconds": epochs / 10, "val_fail": 3 * epochs}
    errors = {"perf": perf, "vperf": perf, "tperf": perf, "gradient": gradient}
    return Record("made-up", stop, 1, np.zeros(1), np.zeros(1), columns | errors)


def test_the_cost_is_that_of_the_first_epoch_at_the_target():
    row = summarise(record(Stop.EPOCHS, [9, 5, 3, 6], [1, 1, 1, 1]), 5, 1e-4)
    assert [row[f"{cost}_to_loss"] for cost in ("epochs", "evaluations", "seconds")] == [1, 3, 0.1]
    assert (row["train_perf"], row["test_perf"], row["epochs_to_gradient"]) == (6, 5, inf)
    assert row["seconds_to_validation_stop"] == 0.2


def test_a_diverged_run_ends_at_infinity_even_if_its_gradient_vanishes():
    row = summarise(record(Stop.DIVERGED, [9, 8, 900], [1, 1, 0]), 5, 1e-4)
    assert row["train_perf"] == row["epochs_to_gradient"] == row["epochs_to_loss"] == inf
    assert row["test_perf"] == 8


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.number)
def test_a_verdict_says_when_the_clock_cut_its_runs_short(claim):
    assert "time cap" not in claim.judge(world()).evidence
    capped = world([(claim.needs[0], "stop", ["time"] * 3)])
    assert f"time cap ended 3 of these {10 * len(claim.needs)} runs" in claim.judge(capped).evidence
    assert (claim.judge(world()).capped, claim.judge(capped).capped) == (0, 3)


def study_of(changes):
    """The verdicts where the papers are right, and these algorithms' runs left their protocol."""
    every = world().assign(dataset="made-up", algorithm=lambda runs: runs["setting"])
    runs = every[~every["setting"].isin(SIZES)]
    runs = pd.concat([runs, runs[runs["setting"] == GD].assign(setting="fast", algorithm="fast")])
    sizes = every[every["setting"].isin(SIZES)].assign(origin=SCG)
    units = "hidden=" + sizes["setting"].str.split().str[0]
    sizes = sizes.assign(setting="any label", changes=units.replace("hidden=15", ""))
    return judge_all(runs.assign(changes=[changes.get(name, "") for name in runs["algorithm"]]), sizes)


def test_claims_are_judged_only_under_the_papers_protocol():
    for unchanged in ({}, {"fast": "lr=0.3"}):
        assert study_of(unchanged)["verdict"].tolist() == [YES] * 11
    judged = study_of({GD: "lr=0.3"})
    assert not judged["judged"].any()
    assert set(judged["evidence"]) == {"Not judged: the papers' protocol was changed (lr=0.3)."}
