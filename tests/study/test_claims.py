"""The verdict rules on made-up results."""

from math import inf

import numpy as np
import pandas as pd
import pytest

from tansig.algorithms import Stop
from tansig.record import Record
from tansig.study import judging
from tansig.study.claims import CLAIMS, SIZES
from tansig.study.experiment import Conditions
from tansig.study.measures import summarise
from tansig.study.papers import CGP, GD, GDA, GDM, GDX, LM, NA, SCG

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
        {"setting": name, "seed": seed, "stop": "epochs", "evaluations": 1000.0, "lowest_gradient": 0.005}
        | {"capped": False, "unstopped_val_perf": 1.0, "dataset": "made-up", "algorithm": name, "changes": ""}
        | {"train_perf": perf, "epochs_to_loss": cost, "evaluations_to_loss": cost, "seconds_to_loss": cost}
        | {"epochs_to_gradient": epochs, "test_R": R, "test_perf": 1.0, "test_auc": 0.9, "test_accuracy": 0.8}
        for name, (perf, cost, epochs, R) in AS_CLAIMED.items()
        for seed in range(seeds)
    ]
    runs = pd.DataFrame(rows)
    runs = runs.join(runs.filter(regex="^test_").add_prefix("unstopped_"))
    for name, column, values in changes:
        values = values if isinstance(values, list) else [values] * seeds
        runs.loc[(runs["setting"] == name) & (runs["seed"] < len(values)), column] = values
    return runs


def judge_all(every, rates=None):
    sizes = every[every["setting"].isin(SIZES)].assign(origin=SCG)
    units = "hidden=" + sizes["setting"].str.split().str[0]
    sizes = sizes.assign(setting="any label", changes=units.replace("hidden=15", ""))
    return judging.judge_all(every[~every["setting"].isin(SIZES)], pd.concat([sizes, rates]))


def judge(number, every, rates=None):
    """The claim's row, and its parts' rows."""
    claims, parts = judge_all(every, rates)
    return claims.set_index("claim").loc[number], parts[parts["claim"] == number]


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.number)
def test_every_claim_can_be_reproduced_but_not_on_too_little(claim):
    whole, parts = judge(claim.number, world())
    assert whole["judged"] and {whole["verdict"], whole["amended"], *parts["verdict"]} == {YES}
    for lacking in world(seeds=5), world(seeds=1), world().query("setting != @claim.needs[0]"):
        whole, parts = judge(claim.number, lacking)
        assert {whole["verdict"], whole["amended"], *parts["verdict"]} == {OPEN}
        assert not (whole["judged"] or parts["judged"].any())
        assert whole["evidence"].startswith("Not judged")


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
def test_original_verdicts(number, changes, verdict):
    claim, runs = CLAIMS[number - 1], world(changes)
    assert claim.decide(runs[runs["setting"].isin(claim.needs)]).verdict == verdict


@pytest.mark.parametrize(
    ("number", "changes", "original", "amended"),
    [
        (1, [(GDA, "epochs_to_gradient", 500)], NO, [YES, NO, YES]),
        (2, [(CGP, "epochs_to_gradient", inf)], NO, [NO, YES]),
        (3, [(SCG, "epochs_to_loss", 60)], NO, [YES, YES]),  # more epochs, but fewer evaluations
        (3, [(SCG, "evaluations_to_loss", 60)], YES, [NO, YES]),
        (3, [(SCG, "train_perf", 0.039)], OPEN, [YES, OPEN]),
        (5, [("30 tansig", "test_perf", [0.995, 1.005] * 5)], YES, [YES]),
        (5, [("30 tansig", "test_perf", [0.991] * 9 + [1.03])], YES, [OPEN]),
        (5, [("30 tansig", "test_perf", [0.989] * 9 + [0.9])], NO, [OPEN]),
        (5, [("30 tansig", "test_perf", 0.98)], NO, [NO]),
        (6, [(SCG, "seconds_to_loss", 1)], YES, [YES, YES, NO]),
        (6, [(SCG, "seconds_to_loss", [1] * 5)], YES, [YES, YES, OPEN]),
        (7, [(NA, "epochs_to_gradient", inf), (NA, "lowest_gradient", 9.95e-3)], NO, [NO, YES]),
        (7, [(NA, "epochs_to_gradient", inf), (NA, "lowest_gradient", 9.96e-3)], NO, [NO, NO]),
        (8, [(GDX, "train_perf", 0.04)], NO, [YES, NO]),
        (8, [(GDA, "train_perf", 0.04)], NO, [NO, YES]),
        (9, [(CGP, "train_perf", 0.055)], NO, [YES, NO]),
        (10, [(NA, "unstopped_test_R", 0.99)], YES, [NO]),
        (10, [(NA, "test_R", 0.99)], NO, [YES]),
        (10, [(NA, "unstopped_test_R", 0.9), (LM, "unstopped_test_R", [0.901] * 9 + [1.0])], YES, [OPEN]),
        (10, [(LM, "unstopped_test_R", np.nan)], YES, [NO]),
        (11, [(NA, "test_auc", 0.6)], NO, [YES]),  # stopped early, but as good at its best epoch
        (11, [(NA, "unstopped_test_accuracy", 0.78)], YES, [NO]),
    ],
)
def test_amended_verdicts_stand_beside_the_original(number, changes, original, amended):
    whole, parts = judge(number, world(changes))
    assert (whole["verdict"], parts["verdict"].tolist()) == (original, amended)
    assert whole["amended"] == (NO if NO in amended else OPEN if OPEN in amended else YES)


def test_the_new_method_is_judged_at_the_rate_that_validation_chooses():
    every = world([(NA, "unstopped_test_auc", 0.5), (NA, "test_auc", 0.5)], seeds=30)
    own = every[(every["setting"] == NA) & (every["seed"] < 10)].assign(origin=NA)

    def at(rate, validation, auc):
        return own.assign(
            setting=f"at {rate}", rate=rate, unstopped_val_perf=validation, unstopped_test_auc=auc
        )

    whole, parts = judge(11, every, pd.concat([at(0.1, 0.5, 0.9), at(3, 0.6, 0.5)]))
    assert (whole["verdict"], whole["amended"]) == (NO, YES)
    assert parts["evidence"].item().startswith("10 of 10 seeds") and "at rate 0.1" in parts["evidence"].item()
    assert judge(11, every, pd.concat([at(0.1, 0.7, 0.9), at(3, 0.6, 0.5)]))[0]["amended"] == NO


def test_the_evidence_names_the_rival_that_fits_worst():
    _, parts = judge(9, world([(SCG, "train_perf", 0.055)]))
    assert parts["evidence"].tolist() == [
        "10 of 10 seeds; 0.05000 against traingd's 0.06000",
        "0 of 10 seeds; 0.05000 against trainscg's 0.05500",
    ]
    assert "against trainscg's 0.03700" in judge(6, world())[1]["evidence"].iloc[0]


def test_a_ratio_against_a_capped_run_is_a_bound():
    assert "; at least 25.0 times" in judge(4, world())[0]["evidence"]
    assert "; 3.0 times" in judge(4, world([(GD, "evaluations_to_loss", 120)]))[0]["evidence"]


def test_a_regression_has_no_roc():
    assert not judge(11, world().drop(columns=["test_auc", "test_accuracy"]))[0]["judged"]


@pytest.mark.parametrize(
    ("found", "words", "count"),
    [
        ([YES, YES], judging.HELD, ""),
        ([YES, OPEN, OPEN], judging.SOMETIMES_HELD, "1 of 3"),
        ([YES, OPEN, NO, NO], judging.MIXED, "held on 1, failed on 2"),
        ([NO, OPEN], judging.SOMETIMES_FAILED, "1 of 2"),
        ([NO], judging.FAILED, ""),
        ([OPEN], judging.OPEN, ""),
        ([], judging.NOT_JUDGED, ""),
    ],
)
def test_verdicts_add_up_over_data_sets(found, words, count):
    assert judging.outcome(found) == (words, count)


def test_the_summary_splits_a_claim_only_if_its_parts_fare_differently():
    claim = CLAIMS[7]
    assert judging.summary(judge_all(world())[1], [claim]) == {judging.HELD: [claim.statement]}
    split = judging.summary(judge_all(world([(GDX, "train_perf", 0.04)]))[1], [claim])
    assert split == {judging.HELD: [claim.parts[0].statement], judging.FAILED: [claim.parts[1].statement]}


def record(stop, perf, gradient):
    epochs = np.arange(len(perf))
    columns = {"epoch": epochs, "evaluations": 2 * epochs + 1, "seconds": epochs / 10, "val_fail": 3 * epochs}
    errors = {"perf": perf, "vperf": perf, "tperf": perf, "gradient": gradient}
    return Record("made-up", stop, 1, np.zeros(1), np.zeros(1), columns | errors)


def test_the_cost_is_that_of_the_first_epoch_at_the_target():
    row = summarise(record(Stop.EPOCHS, [9, 5, 3, 6], [1, 1, 1, 1]), 5, Conditions())
    assert [row[f"{cost}_to_loss"] for cost in ("epochs", "evaluations", "seconds")] == [1, 3, 0.1]
    assert (row["train_perf"], row["test_perf"], row["epochs_to_gradient"]) == (6, 5, inf)
    assert row["seconds_to_validation_stop"] == 0.2


def test_a_diverged_run_ends_at_infinity_even_if_its_gradient_vanishes():
    row = summarise(record(Stop.DIVERGED, [9, 8, 900], [1, 1, 0]), 5, Conditions())
    assert row["train_perf"] == row["epochs_to_gradient"] == row["epochs_to_loss"] == inf
    assert row["test_perf"] == 8


def test_a_verdict_counts_its_own_runs_that_the_cap_ended():
    claims, _ = judge_all(world([(LM, "capped", [True] * 3)]))
    assert claims["capped"].tolist() == [3 * (LM in claim.needs) for claim in CLAIMS]


def test_claims_are_judged_only_under_the_papers_protocol():
    every = world()
    fast = every[every["setting"] == GD].assign(setting="fast", algorithm="fast", changes="lr=0.3")
    assert judge_all(pd.concat([every, fast]))[0]["verdict"].tolist() == [YES] * 11
    judged, parts = judge_all(world([(GD, "changes", "lr=0.3")]))
    assert not (judged["judged"].any() or parts["judged"].any())
    assert set(judged["evidence"]) == {"Not judged: the papers' protocol was changed (lr=0.3)."}
