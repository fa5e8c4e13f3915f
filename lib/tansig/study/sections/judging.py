"""The verdict on each claim, on each data set."""

import pandas as pd

from tansig.study import plan
from tansig.study.claims import CLAIMS, not_judged
from tansig.study.document.model import Block, Bullets, Heading, Paragraph, Strong, Table
from tansig.study.results import Results, Study

_SHORT = {"reproduced": "yes", "not reproduced": "no", "inconclusive": "open", "not judged": None}


def judge_all(study: Study) -> pd.DataFrame:
    """The rows of claims.csv."""
    runs = {name: _runs(results) for name, results in study.results.items()}
    cut_short = not_judged(f"it is about runs of {plan.EPOCHS} epochs, not {study.plan.epochs}")
    return pd.DataFrame(
        {"claim": claim.number, "dataset": name}
        | (claim.judge(table) if study.plan.epochs == plan.EPOCHS else cut_short)._asdict()
        | {"paper": claim.paper, "statement": claim.statement, "rule": claim.rule}
        for claim in CLAIMS
        for name, table in runs.items()
    ).astype({"verdict": str})


def matrix(judged: pd.DataFrame) -> Table:
    table = judged.assign(verdict=_shown(judged)).pivot(index="claim", columns="dataset", values="verdict")
    table = table[judged["dataset"].unique()].rename_axis(columns=None)
    caption = 'The verdicts. From claim 8 on, "it" is the normalized adaptive method.'
    if table.shape[1] > len(plan.BUNDLED):
        table = table.map(_SHORT.get)
        caption += " Yes: reproduced. No: not reproduced. Open: inconclusive. A dash: not judged."
    if judged["capped"].any():
        capped = judged.pivot(index="claim", columns="dataset", values="capped")[table.columns]
        table = table.mask(capped > 0, table.fillna("") + "*")
        caption += " A star: the time cap ended some of its runs."
    table.insert(0, "Claim", [f"{claim.number}. {claim.statement}" for claim in CLAIMS])
    return Table("verdicts", caption, table)


def section(judged: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = []
    for claim in CLAIMS:
        rows = judged[judged["claim"] == claim.number]
        items = [
            (
                Strong(f"{row.dataset}: {row.verdict}." if row.judged else f"{row.dataset}."),
                f" {row.evidence}",
                f" Median seconds to the loss target: {row.seconds}." if row.seconds else "",
            )
            for row in rows.itertuples()
        ]
        blocks += [
            Heading(f"Claim {claim.number}: {claim.statement}", 2),
            Paragraph(
                f"From paper {claim.paper.replace(', ', ' and paper ')}. Their evidence: "
                f"{claim.their_evidence}. Our rule: {claim.rule}."
            ),
            Bullets(items),
        ]
    return blocks


def _shown(judged: pd.DataFrame) -> pd.Series:
    return judged["verdict"].where(judged["judged"], "not judged")


def _runs(results: Results) -> pd.DataFrame:
    sizes = plan.sizes(results.plan.algorithms) if results.name in results.plan.swept else {}
    return pd.concat([results.main, results.sweep(sizes)], ignore_index=True) if sizes else results.main
