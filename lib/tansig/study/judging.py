"""Judging the claims on a study's runs, and adding up the verdicts over its data sets."""

from collections.abc import Iterable

import pandas as pd

from tansig.study import verdicts, wording
from tansig.study.claim_rules import TUNED, Finding
from tansig.study.claims import CLAIMS, SIZES, Claim
from tansig.study.over_seeds import by_seed
from tansig.study.papers import NA, PAPERS, SCG
from tansig.study.statistics import FEWEST_SEEDS
from tansig.study.verdicts import Verdict

# What a part's verdicts on all the data sets can add up to, from best to worst for the paper.
HELD, SOMETIMES_HELD, MIXED, SOMETIMES_FAILED, FAILED, OPEN, NOT_JUDGED = OUTCOMES = (
    "Held wherever tested",
    "Held on some data sets, and failed on none",
    "Held on some, and failed on others",
    "Failed on some, and held on none",
    "Failed wherever tested",
    "Too close to call",
    "Not tested",
)


def judge_all(runs: pd.DataFrame, sweeps: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of claims.csv and claim-parts.csv, from the main runs and the sweeps of sizes and rates."""
    changes = sorted(set(runs["changes"][runs["algorithm"].isin(PAPERS)]) - {""})
    changed = f"the papers' protocol was changed ({'; '.join(changes)})" if changes else ""
    by_data_set = pd.concat([runs, *_from_sweeps(sweeps)]).groupby("dataset", sort=False)
    claims, parts = [], []
    for claim in CLAIMS:
        for name, every in by_data_set:
            needed = every[every["setting"].isin([*claim.needs, *claim.also_takes])]
            if obstacle := changed or _obstacle(claim, needed):
                whole = Finding(Verdict.INCONCLUSIVE, f"Not judged: {obstacle}.")
                findings = [whole] * len(claim.parts)
            else:
                whole, findings = claim.decide(needed), [part.decide(needed) for part in claim.parts]
            key = {"claim": claim.number, "dataset": name}
            claims.append(
                key
                | {"verdict": str(whole.verdict), "judged": not obstacle, "evidence": whole.evidence}
                | {"amended": str(verdicts.all_of(finding.verdict for finding in findings))}
                | {"seconds": _seconds(needed) if claim.timed else "", "capped": int(needed["capped"].sum())}
                | {"paper": claim.paper, "statement": claim.statement, "rule": claim.rule}
            )
            parts += [
                key
                | {"part": part.heading, "verdict": str(verdict), "judged": not obstacle}
                | {"evidence": evidence, "statement": part.statement}
                for part, (verdict, evidence) in zip(claim.parts, findings, strict=True)
            ]
    return pd.DataFrame(claims), pd.DataFrame(parts)


def outcome(found: Iterable[str]) -> tuple[str, str]:
    """What the verdicts on the data sets that were judged add up to, and their count if they differ."""
    found = list(found)
    yes, no = found.count(Verdict.REPRODUCED), found.count(Verdict.NOT_REPRODUCED)
    if yes and no:
        return MIXED, f"held on {yes}, failed on {no}"
    if yes:
        return (HELD, "") if yes == len(found) else (SOMETIMES_HELD, f"{yes} of {len(found)}")
    if no:
        return (FAILED, "") if no == len(found) else (SOMETIMES_FAILED, f"{no} of {len(found)}")
    return OPEN if found else NOT_JUDGED, ""


def summary(parts: pd.DataFrame, claims: Iterable[Claim]) -> dict[str, list[str]]:
    """The statements under each outcome. A claim whose parts all fare alike stands as one."""
    statements: dict[str, list[str]] = {words: [] for words in OUTCOMES}
    for claim in claims:
        own = parts[(parts["claim"] == claim.number) & parts["judged"]]
        fared = {part.statement: outcome(own["verdict"][own["part"] == part.heading]) for part in claim.parts}
        if len(fared) > 1 and len(alike := set(fared.values())) == 1:
            fared = {claim.statement: alike.pop()}
        for statement, (words, count) in fared.items():
            statements[words].append(f"{statement} ({count})" if count else statement)
    return {words: found for words, found in statements.items() if found}


def _obstacle(claim: Claim, runs: pd.DataFrame) -> str:
    """Why the claim cannot be judged on these runs, if anything."""
    if missing := [name for name in claim.needs if name not in set(runs["setting"])]:
        return f"it needs {'the sweep of hidden sizes' if claim.needs == SIZES else wording.listed(missing)}"
    if claim.of_classes and ("test_auc" not in runs or runs["test_auc"].isna().all()):
        return "the target has no classes"
    seeds = runs["seed"].nunique()
    return f"it needs {FEWEST_SEEDS} seeds, not {seeds}" if seeds < FEWEST_SEEDS else ""


def _seconds(runs: pd.DataFrame) -> str:
    medians = runs.groupby("setting", sort=False)["seconds_to_loss"].median()
    return ", ".join(f"{name} {wording.seconds(median)}" for name, median in medians.items())


def _from_sweeps(sweeps: pd.DataFrame) -> list[pd.DataFrame]:
    """trainscg's runs that differ from the protocol only in size, and the new method's at its best rate."""
    if sweeps.empty:
        return []
    sizes = {f"hidden={size.split()[0]}": size for size in SIZES} | {"": "15 tansig"}
    sized = sweeps[(sweeps["origin"] == SCG) & sweeps["changes"].isin(list(sizes))]
    found = [
        sized.assign(setting=sized["changes"].map(sizes)).drop_duplicates(["dataset", "setting", "seed"])
    ]
    if "rate" in sweeps:
        for _, rated in sweeps[(sweeps["algorithm"] == NA) & sweeps["rate"].notna()].groupby("dataset"):
            best = by_seed(rated, "unstopped_val_perf").median().idxmin()
            found.append(rated[rated["setting"] == best].assign(setting=TUNED))
    return found
