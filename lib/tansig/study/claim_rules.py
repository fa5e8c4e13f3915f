"""The rules that judge a claim, or a part of one, on one data set's runs. Each gives its evidence too."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tansig.plots.ticks import number
from tansig.study import statistics, verdicts, wording
from tansig.study.over_seeds import by_seed
from tansig.study.papers import GD, LM, NA, SCG
from tansig.study.statistics import Contrast, Interval
from tansig.study.verdicts import Verdict

TUNED = "normalized-adaptive, tuned"  # the setting of its runs at the rate that validation chooses
_FORMS: dict[str, wording.Form] = {
    "train_perf": wording.error,
    "epochs_to_loss": wording.cost,
    "evaluations_to_loss": wording.cost,
    "seconds_to_loss": lambda seconds: f"{wording.seconds(seconds)} s",
    "test_R": wording.score,
}


class Finding(NamedTuple):
    verdict: Verdict
    evidence: str


Rule = Callable[[pd.DataFrame], Finding]
# A measure, whether the subject is claimed to be "lower" or "higher" in it, and than which algorithms.
Comparison = tuple[str, str, Sequence[str]]


def gradient_target(names: Sequence[str], reached: bool, target: float | None = None) -> Rule:
    """A share for each algorithm. The default target is the study's own."""

    def decide(runs: pd.DataFrame) -> Finding:
        lowest = by_seed(runs, "lowest_gradient")
        there = by_seed(runs, "epochs_to_gradient") < np.inf if target is None else lowest <= target
        seeds, holds = len(there), (there[list(names)] == reached).sum()
        verdict = verdicts.all_of(verdicts.share(count, seeds - count, seeds) for count in holds)
        evidence = [
            f"{f'{name}: ' * (len(names) > 1)}{holds[name]} of {seeds} seeds; "
            + ("diverged" if np.isinf(norm) else f"lowest gradient {number(norm, 2)}")
            for name, norm in lowest[list(names)].median().items()
        ]
        return Finding(verdict, ". ".join(evidence))

    return decide


def contrast(subject: str, *comparisons: Comparison, corrected: bool = False) -> Rule:
    """Sign tests, or corrected t-tests, as one family. The evidence is for the pair that fits worst."""
    pairs = [(measure, side, other) for measure, side, others in comparisons for other in others]

    def test(runs: pd.DataFrame, measure: str, side: str, other: str) -> Contrast:
        values = by_seed(runs, measure).fillna(-1)  # a model with no R has the worst
        lower, higher = (values[name] for name in ((subject, other) if side == "lower" else (other, subject)))
        return (
            statistics.corrected_t_test(lower - higher) if corrected else statistics.sign_test(lower, higher)
        )

    def decide(runs: pd.DataFrame) -> Finding:
        tests = statistics.holm([test(runs, *pair) for pair in pairs])
        medians = [by_seed(runs, measure).median() for measure, _, _ in pairs]

        def misfit(at: int) -> tuple[int, int, float]:
            _, side, other = pairs[at]
            return tests[at].direction, -tests[at].lower, medians[at][other] * (-1 if side == "lower" else 1)

        worst = max(range(len(pairs)), key=misfit)
        measure, _, other = pairs[worst]
        ours, theirs = map(_FORMS[measure], medians[worst][[subject, other]])
        seeds = f"{tests[worst].lower} of {runs['seed'].nunique()} seeds"
        return Finding(verdicts.contrast(tests), f"{seeds}; {ours} against {other}'s {theirs}")

    return decide


def three_times(runs: pd.DataFrame) -> Finding:
    """A miss would have cost more than it spent, and a diverged one more than any amount."""
    cost = by_seed(runs, "evaluations_to_loss")
    least = cost.mask(np.isinf(cost) & (by_seed(runs, "stop") != "diverged"), by_seed(runs, "evaluations"))
    holds = (cost[SCG] < np.inf) & (least[GD] >= 3 * cost[SCG])
    fails = ~holds & (cost[GD] < np.inf) & (cost[GD] < 3 * least[SCG])
    evidence = f"{holds.sum()} of {len(cost)} seeds"
    if left_open := len(cost) - holds.sum() - fails.sum():
        evidence += f", and {left_open} left open"
    if 0 < (ratio := (least[GD] / cost[SCG]).fillna(0).median()) < np.inf:
        bound = "at least " * bool(np.isinf(cost.to_numpy()).any())
        evidence += f"; {bound}{np.floor(10 * ratio) / 10:.1f} times"
    return Finding(verdicts.share(holds.sum(), fails.sum(), len(cost)), evidence)


def fifteen_units(interval: Callable[[ArrayLike], Interval]) -> Rule:
    """No other size gains 1% in test error. The evidence is for the size that may gain most."""

    def decide(runs: pd.DataFrame) -> Finding:
        errors = by_seed(runs, "test_perf")
        usual = errors.pop("15 tansig")
        gains = {name: interval(statistics.relative_gain(usual, errors[name])) for name in errors}
        rival = max(gains, key=lambda name: (gains[name].low > 0.01, gains[name].high))
        evidence = f"{rival.split()[0]} units gain {wording.interval(gains[rival], wording.percent)}"
        return Finding(verdicts.all_of(verdicts.below(gain, 0.01) for gain in gains.values()), evidence)

    return decide


def as_good_as_lm(runs: pd.DataFrame) -> Finding:
    auc, accuracy = by_seed(runs, "test_auc"), by_seed(runs, "test_accuracy")
    slack = 0.01 + 1e-12  # a difference of exactly 0.01 should not fall to rounding
    holds = int(((auc[LM] - auc[NA] <= slack) & (accuracy[LM] - accuracy[NA] <= slack)).sum())
    medians = [f"{table[NA].median():.3f} against {table[LM].median():.3f}" for table in (auc, accuracy)]
    evidence = f"{holds} of {len(auc)} seeds; AUC {medians[0]}, accuracy {medians[1]}"
    return Finding(verdicts.share(holds, len(auc) - holds, len(auc)), evidence)


def unstopped(rule: Rule) -> Rule:
    """The rule at each run's best validation epoch, and at the tuned rate if there are runs at one."""

    def decide(runs: pd.DataFrame) -> Finding:
        tuned, note = runs[runs["setting"] == TUNED], ""
        if tuned["seed"].nunique() >= statistics.FEWEST_SEEDS:
            others = runs[~runs["setting"].isin([NA, TUNED]) & runs["seed"].isin(tuned["seed"])]
            runs, note = pd.concat([others, tuned.assign(setting=NA)]), f"; at rate {tuned['rate'].iloc[0]:g}"
        later = runs.filter(regex="^unstopped_test_").rename(columns=lambda name: name.partition("_")[2])
        verdict, evidence = rule(runs.assign(**{name: later[name].to_numpy() for name in later}))
        return Finding(verdict, evidence + note)

    return decide
