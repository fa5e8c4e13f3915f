"""Is the network any good? The answer from its losses and the baselines' on the same held-out rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

BASELINES = {"constant": "a constant", "linear": "a linear model", "boosting": "tuned gradient boosting"}
_ROUNDING = 1e-12  # Errors below this share of the constant's are equal.


class Ratio(NamedTuple):
    """One model's error over another's, with its 95% interval."""

    ratio: float
    low: float
    high: float


class Verdict(NamedTuple):
    headline: str
    evidence: str
    favours_network: bool  # It is clearly better than both the constant and the linear model.
    table: pd.DataFrame  # for the network and each baseline: its error, and the network's `Ratio` to it

    @property
    def sentence(self) -> str:
        return f"{self.headline} {self.evidence}"

    def to_dict(self) -> dict[str, Any]:
        models = self.table.to_dict("index")
        return {"sentence": self.sentence, "favours_network": self.favours_network, "models": models}


@dataclass(frozen=True, eq=False)
class Comparison:
    losses: dict[str, np.ndarray]  # for each network and baseline, of shape (rows, targets)
    weights: np.ndarray
    groups: np.ndarray  # Rows of one group are not independent.
    measure: str
    folds: int = 0  # of the cross-validation, or 0 for test rows
    folds_used: int = 0
    baseline_rows: int | None = None  # if the baselines learnt from fewer rows than the networks
    wild_rows: int = 0  # left out, for an input far beyond all others

    @property
    def networks(self) -> list[str]:
        return [name for name in self.losses if name not in BASELINES]

    @cached_property
    def errors(self) -> pd.Series:
        """Each model's mean loss. Several targets each count as a share of the constant's loss."""
        return self._by_group.sum() / self.weights.sum()

    def ratio(self, name: str, other: str, comparisons: int = 1) -> Ratio:
        """The interval is wide enough to hold for this many comparisons together."""
        floor = _ROUNDING * self._by_group["constant"].mean() + 1e-300
        ours, theirs = self._by_group[name].clip(lower=0) + floor, self._by_group[other].clip(lower=0) + floor
        ratio, count = ours.sum() / theirs.sum(), len(ours)
        # The delta method, for the logarithm of a ratio of paired means.
        variance = (ours / ours.mean() - theirs / theirs.mean()).var() / count
        if self.folds:  # Folds share training rows. This is Nadeau and Bengio's correction for it.
            variance *= 1 + self.folds_used / (self.folds - 1)
        factor = np.exp(stdtrit(count - 1, 1 - 0.025 / comparisons) * np.sqrt(variance))
        return Ratio(float(ratio), float(ratio / factor), float(ratio * factor))

    def best(self) -> str:
        """The first network, unless others are clearly better; then the one of those with the least error."""
        first, *others = self.networks
        better = [name for name in others if self.ratio(name, first, len(others)).high < 1]
        return min(better, key=self.errors.__getitem__, default=first)

    def verdict(self, name: str) -> Verdict:
        ratios = {other: self.ratio(name, other) for other in (name, *BASELINES)}
        table = pd.DataFrame(ratios.values(), list(ratios))
        table.insert(0, "error", self.errors)
        favoured = ratios["constant"].high < 1 and ratios["linear"].high < 1
        headline = self._praise(ratios["boosting"]) if favoured else self._simpler_model(ratios)
        return Verdict(headline, self._evidence(ratios), favoured, table)

    @property
    def _names(self) -> dict[str, str]:
        return BASELINES | ({"linear": "a generalised linear model"} if "deviance" in self.measure else {})

    def _praise(self, to_boosting: Ratio) -> str:
        better = f"The network is better than {self._names['linear']}"
        if to_boosting.high < 1:
            return f"{better} and than boosting."
        return f"{better}, but boosting is better still." if to_boosting.low > 1 else f"{better}."

    def _simpler_model(self, ratios: dict[str, Ratio]) -> str:
        inputs_help = ratios["constant"].high < 1 or self.ratio("linear", "constant").high < 1
        simpler = "linear" if inputs_help else "constant"
        subject = self._names[simpler].capitalize()
        if ratios[simpler].low > 1:
            return f"{subject} is better than the network."
        return f"{subject} is as good as the network, as far as these rows can tell."

    def _evidence(self, ratios: dict[str, Ratio]) -> str:
        rows = len(self.weights)
        how = f"In cross-validation on {rows:,} rows" if self.folds else f"On {rows:,} test rows"
        shares = {name: [_percent(share) for share in ratios[name]] for name in BASELINES}
        constant, linear, boosting = (
            f"{share} of that of {self._names[name]} ({low} to {high})"
            for name, (share, low, high) in shares.items()
        )
        fewer = f" The baselines learnt from only {self.baseline_rows:,} rows." if self.baseline_rows else ""
        wild = f" Rows left out for an extreme input: {self.wild_rows:,}." if self.wild_rows else ""
        return (
            f"{how}, the network's {self.measure} is {constant}, {linear} and {boosting}. "
            f"The ranges are 95% intervals.{fewer}{wild}"
        )

    @cached_property
    def _by_group(self) -> pd.DataFrame:
        """Each group's weighted loss, for each model."""
        constant = np.average(self.losses["constant"], axis=0, weights=self.weights)
        units = constant + 1e-300 if len(constant) > 1 else 1.0
        by_row = {name: self.weights * (losses / units).mean(axis=1) for name, losses in self.losses.items()}
        return pd.DataFrame(by_row).groupby(self.groups).sum()


def _percent(share: float) -> str:
    """With a decimal where it matters: near 0% and near 100%."""
    if not 0.001 <= share <= 100:
        return "under 0.1%" if share < 1 else "over 10,000%"
    return f"{share:.1%}" if share < 0.1 or 0.95 < share < 1.05 else f"{share:,.0%}"
