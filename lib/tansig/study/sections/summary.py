"""The report's first page: what was found, and what to use."""

import numpy as np
import pandas as pd

from tansig.study import wording
from tansig.study.costs import by_seed
from tansig.study.document.model import Block, Bullets, Figure, Paragraph, Strong, Table, Text
from tansig.study.results import Study
from tansig.study.scoring import FLOOR
from tansig.study.sections import adaptive, judging, prediction
from tansig.study.statistics import FEWEST_SEEDS
from tansig.study.verdicts import Verdict
from tansig.study.wording import counted, listed, percent

CLOSE = 0.01  # a validation error within this share of the best is as good as it
PANELS = 3  # data sets in the overview


def standings(study: Study) -> pd.DataFrame:
    """The algorithms, best first: by the data sets on which they come close to the best, and then by time.

    If one is close nowhere, its distance from the best decides.
    """
    behind, seconds = {}, {}
    for name, results in study.results.items():
        errors = by_seed(results.main, "val_perf")
        best = errors[prediction.best_by_validation(results)]
        behind[name] = errors.div(best, axis=0).mask(errors.eq(best, axis=0), 1.0).median() - 1
        seconds[name] = by_seed(results.main, "seconds_to_validation_stop").median().clip(lower=1e-6)
    table = pd.DataFrame(
        {
            "close": (pd.DataFrame(behind) <= CLOSE).sum(axis=1),
            "worst": pd.DataFrame(behind).max(axis=1),
            "seconds": np.exp(pd.DataFrame(seconds).map(np.log).mean(axis=1)),
        }
    )
    order = table.assign(then=table["seconds"].where(table["close"] > 0, table["worst"]))
    return table.loc[order.sort_values(["close", "then"], ascending=[False, True]).index]


def standings_table(study: Study) -> Table:
    table = standings(study).rename_axis("Algorithm").reset_index()
    table["close"] = table["close"].map(lambda count: f"{count}/{len(study.results)}")
    table.columns = pd.Index(["Algorithm", f"Within {CLOSE:.0%}", "Worst", "CPU s"])
    caption = (
        f"The basis of the recommendation: on how many data sets the validation error is within {CLOSE:.0%} "
        "of the best algorithm's, and its largest excess (medians of paired ratios); then the time until "
        "validation stops the run (a median over seeds, and a geometric mean over data sets)."
    )
    return Table("standings", caption, table, {"Worst": percent, "CPU s": wording.seconds})


def against_linear(study: Study) -> Table:
    """All data sets side by side, where they are too many for the overview's panels."""
    models = [*standings(study).index, "boosting"]
    columns = {
        name: [prediction.excess(results, model, results.linear).median() for model in models]
        for name, results in study.results.items()
    }
    caption = (
        "Test error against that of the linear or logistic model: medians of paired differences, where "
        "lower is better. The last row is the gradient-boosting baseline."
    )
    table = pd.DataFrame({"Model": models} | columns)
    return Table("against-linear", caption, table, dict.fromkeys(columns, percent))


def recommendation(study: Study) -> Paragraph:
    table = standings(study)
    first, best = str(table.index[0]), table.iloc[0]
    if len(table) == 1:
        return Paragraph(Strong("No recommendation."), f" Only {first} was run.")
    total = len(study.results)
    where = "" if total == 1 else f" on {best['close']:.0f} of {total} data sets"
    words = (
        f" Its validation error is within {CLOSE:.0%} of the best{where}, and it takes "
        f"{wording.seconds(best['seconds'])} s of CPU time until validation stops it."
    )
    peers = table.iloc[1:][lambda rest: rest["close"] == best["close"]]
    times = [f"{name} ({wording.seconds(time)} s)" for name, time in peers["seconds"].head(4).items()]
    times += [counted(len(peers) - 4, "other")] * (len(peers) > 4)
    words += f" As good, in more time: {listed(times)}." if times else " No other algorithm does as well."
    behind = [
        one.title for one in study.results.values() if prediction.excess(one, first, one.linear).median() >= 0
    ]
    if behind:
        words += (
            f" But on {listed(behind)} its median test error is no lower than a linear model's, which is "
            "simpler."
        )
    if first == "sampled-lm" and not study.own:
        words += (
            " Note that sampled-lm is this project's own variant of Levenberg-Marquardt, and was developed "
            "on some of these tables."
        )
    if study.plan.seeds < FEWEST_SEEDS:
        words += f" With {counted(study.plan.seeds, 'seed')}, take this as a first look."
    return Paragraph(Strong(f"Use {first}."), words)


def findings(study: Study, judged: pd.DataFrame) -> list[Block]:
    """For the study of the papers."""
    plan, simulated = study.plan, [name for name, results in study.results.items() if results.data.simulated]
    real = len(plan.datasets) - len(simulated)
    data = [counted(real, "public insurance table")] * bool(real) + ["a simulation"] * bool(simulated)
    opening = (
        "Two papers compared training algorithms for a small neural network on an insurer's private data. "
        f"This study tests their {judged['claim'].nunique()} claims on {listed(data)} instead, with "
        f"{counted(len(plan.algorithms), 'algorithm')} and {seeds_in_words(study)}."
    )
    items = [_tally(judged), _against_baselines(study), *(_against_floor(study, name) for name in simulated)]
    if "05_adaptive" in plan.sweeps:
        answers: dict[str, list[str]] = {}
        for name in plan.swept:
            answers.setdefault(adaptive.answer(study.results[name]), []).append(name)
        said = " ".join(f"On {listed(names)}: {answer}." for answer, names in answers.items())
        items.append((Strong("Does the normalized adaptive method beat a large fixed rate?"), f" {said}"))
    return [Paragraph(opening), recommendation(study), Bullets(items), judging.matrix(judged)]


def overview(study: Study) -> Figure:
    """The one figure for a front page."""
    every = list(study.results.values())[:PANELS]
    spread = " and their 95% intervals" * (study.plan.seeds >= FEWEST_SEEDS)
    caption = (
        f"Test error of the model that validation stopping returns: medians over seeds{spread}, with the "
        "baselines in grey. An arrow lies off the scale."
    )
    return study.figure("overview", caption, lambda: prediction.draw_test_errors(every))


def seeds_in_words(study: Study) -> str:
    counts = sorted({results.seeds for results in study.results.values()})
    return counted(counts[0], "paired seed") if len(counts) == 1 else f"{listed(counts, 'or')} paired seeds"


def _tally(judged: pd.DataFrame) -> Text:
    found: dict[str, list[int]] = {}
    for claim, rows in judged.groupby("claim"):
        verdicts = set(rows["verdict"][rows["judged"]])
        kinds = {
            "Reproduced wherever judged": verdicts == {Verdict.REPRODUCED},
            "Not reproduced wherever judged": verdicts == {Verdict.NOT_REPRODUCED},
            "Reproduced or inconclusive": verdicts == {Verdict.REPRODUCED, Verdict.INCONCLUSIVE},
            "Not reproduced or inconclusive": verdicts == {Verdict.NOT_REPRODUCED, Verdict.INCONCLUSIVE},
            "Inconclusive": verdicts == {Verdict.INCONCLUSIVE},
            "Opposite on different data sets": verdicts >= {Verdict.REPRODUCED, Verdict.NOT_REPRODUCED},
            "Not judged": not verdicts,
        }
        for kind, holds in kinds.items():
            found.setdefault(kind, []).extend([claim] * holds)
    return Strong("Claims."), *(f" {kind}: {listed(claims)}." for kind, claims in found.items() if claims)


def _against_baselines(study: Study) -> Text:
    spans = {}
    for baseline in ("a linear model", "gradient boosting"):
        medians = [
            prediction.excess(
                one, prediction.best_by_validation(one), one.linear if "linear" in baseline else "boosting"
            ).median()
            for one in study.results.values()
        ]
        spans[baseline] = " to ".join(dict.fromkeys(map(percent, (min(medians), max(medians)))))
    differences = listed(f"by {span} from that of {baseline}" for baseline, span in spans.items())
    words = f" Depending on the data set, the best network's test error differs {differences}."
    return Strong("Baselines."), words


def _against_floor(study: Study, name: str) -> Text:
    results = study.results[name]
    best = prediction.best_by_validation(results)
    ours, linear = (
        percent(prediction.excess(results, model, FLOOR).median()) for model in (best, results.linear)
    )
    words = (
        f" On the simulation, test error against the known floor is {ours} for {best}, and {linear} for "
        "logistic regression."
    )
    return Strong("The best possible."), words
