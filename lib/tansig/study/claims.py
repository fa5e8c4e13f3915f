"""The papers' eleven claims, each with the rule that judges it on a table of runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from tansig.study import verdicts, wording
from tansig.study.over_seeds import by_seed
from tansig.study.papers import PAPERS
from tansig.study.statistics import FEWEST_SEEDS, holm, median_interval, relative_gain, sign_test
from tansig.study.verdicts import Verdict
from tansig.study.wording import listed

GD, GDM, GDA, GDX, NA, CGP, SCG, LM = PAPERS
SIZES = tuple(f"{units} tansig" for units in (10, 15, 20, 30, 40, 50))
MEASURES = {
    "train_perf": "final training error",
    "epochs_to_loss": "epochs to the loss target",
    "test_R": "test R",
}

Finding = tuple[Verdict, str]


class Judgement(NamedTuple):
    verdict: Verdict
    judged: bool  # False if the study lacks what the rule needs
    evidence: str
    seconds: str = ""  # shown beside the verdict, which never rests on them
    capped: int = 0  # runs that the time cap ended


@dataclass(frozen=True)
class Claim:
    number: int
    paper: str
    statement: str
    their_evidence: str
    rule: str
    needs: tuple[str, ...]  # values of the table's `setting`
    decide: Callable[[pd.DataFrame], Finding]
    timed: bool = False
    of_classes: bool = False

    def judge(self, runs: pd.DataFrame) -> Judgement:
        """`runs` has a row for each setting and seed on one data set."""
        if missing := [name for name in self.needs if name not in set(runs["setting"])]:
            lacking = "the sweep of hidden sizes" if self.needs == SIZES else listed(missing)
            return not_judged(f"it needs {lacking}")
        runs = runs[runs["setting"].isin(self.needs)]
        if self.of_classes and ("test_auc" not in runs or runs["test_auc"].isna().all()):
            return not_judged("the target has no classes")
        verdict, evidence = self.decide(runs)
        if capped := int((runs["stop"] == "time").sum()):
            evidence += f" The time cap ended {capped} of these {len(runs)} runs."
        times = by_seed(runs, "seconds_to_loss").median().items() if self.timed else ()
        seconds = ", ".join(f"{name} {wording.seconds(median)}" for name, median in times)
        if (seeds := runs["seed"].nunique()) < FEWEST_SEEDS:
            too_few = not_judged(f"it needs {FEWEST_SEEDS} seeds, not {seeds}")
            return too_few._replace(evidence=f"{too_few.evidence} {evidence}", seconds=seconds)
        return Judgement(verdict, True, evidence, seconds, capped)


def judge_all(runs: pd.DataFrame, sweeps: pd.DataFrame) -> pd.DataFrame:
    """The rows of claims.csv, from the main runs and the sweeps' runs on any number of data sets."""
    changes = sorted(set(runs["changes"][runs["algorithm"].isin(PAPERS)]) - {""})
    changed = not_judged(f"the papers' protocol was changed ({'; '.join(changes)})")
    every = pd.concat([runs, _size_runs(sweeps)])
    return pd.DataFrame(
        {"claim": claim.number, "dataset": name}
        | (changed if changes else claim.judge(table))._asdict()
        | {"paper": claim.paper, "statement": claim.statement, "rule": claim.rule}
        for claim in CLAIMS
        for name, table in every.groupby("dataset", sort=False)
    ).astype({"verdict": str})


def _size_runs(sweeps: pd.DataFrame) -> pd.DataFrame:
    """Those of trainscg that leave the papers' protocol in nothing but the number of hidden units."""
    if sweeps.empty:
        return sweeps
    sizes = {f"hidden={size.split()[0]}": size for size in SIZES} | {"": "15 tansig"}
    found = sweeps[(sweeps["origin"] == SCG) & sweeps["changes"].isin(list(sizes))]
    return found.assign(setting=found["changes"].map(sizes)).drop_duplicates(["dataset", "setting", "seed"])


def not_judged(reason: str) -> Judgement:
    return Judgement(Verdict.INCONCLUSIVE, False, f"Not judged: {reason}.")


def _gradient_target(reached: bool) -> Callable[[pd.DataFrame], Finding]:
    def decide(runs: pd.DataFrame) -> Finding:
        there = by_seed(runs, "epochs_to_gradient") < np.inf
        seeds, final = len(there), by_seed(runs, "final_gradient").median()
        holds = (there == reached).sum()
        ends = final.map(lambda norm: "diverged" if np.isinf(norm) else f"median final gradient {norm:.2g}")
        parts = [f"{name} in {holds[name]} of {seeds} ({ends[name]})" for name in there]
        verdict = verdicts.all_of(verdicts.share(count, seeds - count, seeds) for count in holds)
        return verdict, f"{'Reached' if reached else 'Missed'} by {listed(parts)}."

    return decide


def _contrast(subject: str, *parts: tuple[str, str, Sequence[str]]) -> Callable[[pd.DataFrame], Finding]:
    """Each part is a measure, the claim that the subject is "lower" or "higher" in it, and than whom."""

    def decide(runs: pd.DataFrame) -> Finding:
        pairs = [(measure, side, other) for measure, side, others in parts for other in others]
        tests = []
        for measure, side, other in pairs:
            values = by_seed(runs, measure).fillna(-np.inf)  # a model with no R has the worst
            lower, higher = (subject, other) if side == "lower" else (other, subject)
            tests.append(sign_test(values[lower], values[higher]))
        tests = holm(tests)
        sentences = []
        for measure in dict.fromkeys(measure for measure, _, _ in parts):
            found: dict[str, list[str]] = {}
            for (tested, side, other), test in zip(pairs, tests, strict=True):
                if tested == measure:
                    seen = test if side == "lower" else test._replace(lower=test.higher, higher=test.lower)
                    relation = {-1: "lower than", 1: "higher than", 0: "not told apart from"}[seen.direction]
                    found.setdefault(relation, []).append(f"{other} ({seen.lower}:{seen.higher})")
            relations = "; ".join(f"{relation} {listed(others)}" for relation, others in found.items())
            sentences.append(f"In {MEASURES[measure]}, {subject} is {relations}.")
        return verdicts.contrast(tests), " ".join(sentences)

    return decide


def _three_times(runs: pd.DataFrame) -> Finding:
    """A miss would have cost more than it spent, and a diverged one more than any amount."""
    cost = by_seed(runs, "evaluations_to_loss")
    least = cost.mask(np.isinf(cost) & (by_seed(runs, "stop") != "diverged"), by_seed(runs, "evaluations"))
    holds = (cost[SCG] < np.inf) & (least[GD] >= 3 * cost[SCG])
    fails = ~holds & (cost[GD] < np.inf) & (cost[GD] < 3 * least[SCG])
    ratio = (least[GD] / cost[SCG]).fillna(0).median()
    bound = "at least " * bool(np.isinf(cost.to_numpy()).any())
    left_open = len(cost) - holds.sum() - fails.sum()
    evidence = (
        f"Holds for {holds.sum()} of {len(cost)} seeds, fails for {fails.sum()} and is open for {left_open}."
    )
    if 0 < ratio < np.inf:
        evidence += f" The median ratio of evaluations is {bound}{np.floor(10 * ratio) / 10:.1f}."
    return verdicts.share(holds.sum(), fails.sum(), len(cost)), evidence


def _fifteen_units(runs: pd.DataFrame) -> Finding:
    errors = by_seed(runs, "test_perf")
    gains = {
        name: pd.Series(relative_gain(errors["15 tansig"], errors[name]))
        for name in errors.drop(columns="15 tansig")
    }
    parts = [
        f"{name.split()[0]} units {wording.with_interval(gain, wording.percent)}"
        for name, gain in gains.items()
    ]
    verdict = verdicts.all_of(verdicts.below(median_interval(gain), 0.01) for gain in gains.values())
    return verdict, f"Gain in test error over 15 units: {'; '.join(parts)}."


def _as_good_as_lm(runs: pd.DataFrame) -> Finding:
    auc, accuracy = by_seed(runs, "test_auc"), by_seed(runs, "test_accuracy")
    slack = 0.01 + 1e-12  # a difference of exactly 0.01 should not fall to rounding
    holds = int(((auc[LM] - auc[NA] <= slack) & (accuracy[LM] - accuracy[NA] <= slack)).sum())
    medians = [f"{table[NA].median():.3f} against {table[LM].median():.3f}" for table in (auc, accuracy)]
    evidence = f"Holds for {holds} of {len(auc)} seeds. Median AUC {medians[0]}; accuracy {medians[1]}."
    return verdicts.share(holds, len(auc) - holds, len(auc)), evidence


CLAIMS = (
    Claim(
        1,
        "1, 2",
        "gd, gda and gdm miss the gradient target",
        "final gradients of 0.03 to 0.08 after 1000 epochs",
        "a share, for each of the three",
        (GD, GDA, GDM),
        _gradient_target(reached=False),
    ),
    Claim(
        2,
        "1, 2",
        "cgp and scg reach the gradient target",
        "135 and 119 epochs",
        "a share, for each of the two",
        (CGP, SCG),
        _gradient_target(reached=True),
    ),
    Claim(
        3,
        "1",
        "scg is quicker than cgp, and ends lower",
        "281 s against 444 s; errors of 0.0375 against 0.039",
        "a contrast in epochs to the loss target and in final training error",
        (SCG, CGP),
        _contrast(SCG, ("epochs_to_loss", "lower", [CGP]), ("train_perf", "lower", [CGP])),
        timed=True,
    ),
    Claim(
        4,
        "1",
        "scg converges about 3.5 times faster than gd",
        "974 s against 281 s, where gd hit its cap",
        "the share of seeds on which gd needs at least 3 times the evaluations to the loss target. A miss "
        "is a lower bound, and a seed that it leaves open counts for neither verdict",
        (GD, SCG),
        _three_times,
        timed=True,
    ),
    Claim(
        5,
        "1",
        "15 hidden units are best among 10 to 50",
        "none shown",
        "with scg, the 95% interval of each other size's gain in test error lies below 1%. The claim falls "
        "if one lies above",
        SIZES,
        _fifteen_units,
    ),
    Claim(
        6,
        "2",
        "LM is best in error, epochs and time",
        "an error of 0.0138 in 71 epochs and 99 s",
        "a contrast with each of the other seven, in final training error and in epochs to the loss target",
        PAPERS,
        _contrast(LM, ("train_perf", "lower", PAPERS[:-1]), ("epochs_to_loss", "lower", PAPERS[:-1])),
        timed=True,
    ),
    Claim(
        7,
        "2",
        "Normalized adaptive reaches the gradient target",
        "209 epochs, but a final gradient of 0.00995",
        "a share",
        (NA,),
        _gradient_target(reached=True),
    ),
    Claim(
        8,
        "2",
        "It is better than the other adaptive methods",
        "an error of 0.0499, but gda has 0.0464 and gdx has no row",
        "a contrast with gda, gdm and gdx in final training error",
        (NA, GDA, GDM, GDX),
        _contrast(NA, ("train_perf", "lower", [GDA, GDM, GDX])),
    ),
    Claim(
        9,
        "2",
        "It lies between first- and second-order methods",
        "their Table I",
        "a contrast in final training error: below gd's, and above those of cgp, scg and LM",
        (NA, GD, CGP, SCG, LM),
        _contrast(NA, ("train_perf", "lower", [GD]), ("train_perf", "higher", [CGP, SCG, LM])),
    ),
    Claim(
        10,
        "2",
        "Second-order methods have a higher R than it",
        "above 0.9 against 0.89451",
        "a contrast with cgp, scg and LM in test R",
        (NA, CGP, SCG, LM),
        _contrast(NA, ("test_R", "lower", [CGP, SCG, LM])),
    ),
    Claim(
        11,
        "2",
        "Its ROC and confusion matrix are excellent",
        "none shown",
        "the share of seeds on which neither its test AUC nor its accuracy falls more than 0.01 short of "
        "LM's",
        (NA, LM),
        _as_good_as_lm,
        of_classes=True,
    ),
)
