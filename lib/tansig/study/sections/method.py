"""How the study was made, what it cannot say, and the record needed to repeat it."""

import platform
from importlib.metadata import version

import pandas as pd

from tansig.study import plan
from tansig.study.document.model import Block, Bullets, Paragraph, Strong, Table
from tansig.study.experiment import GRADIENT_TARGET, HELD_OUT, MAX_FAIL, Setting
from tansig.study.jobs import LIBRARIES
from tansig.study.papers import REFERENCES
from tansig.study.results import Study
from tansig.study.sections.summary import seeds_in_words
from tansig.study.statistics import ALPHA, FEWEST_SEEDS
from tansig.study.wording import counted, listed


def protocol(study: Study) -> list[Block]:
    split = f"{1 - 2 * HELD_OUT:.0%} for training and {HELD_OUT:.0%} each for validation and test"
    if study.own:
        outputs = "softmax outputs" if study.first.classifying else "linear outputs"
        network = (
            f"The network has {Setting('').hidden[0]} tansig units and {outputs}, and its error is the "
            f"{study.first.loss}. Columns are standardised on the training rows, and the start is Glorot's. "
            f"Rows are split at random, {split}."
        )
    else:
        network = (
            f"The papers state {Setting('').hidden[0]} hidden units, the mean squared error (mse), at most "
            f"{plan.EPOCHS} epochs and the gradient target. The rest is our assumption, from the defaults "
            "of MATLAB's fitnet: tansig units (which paper 1 states), linear outputs, inputs and targets "
            f"mapped to [-1, 1], Nguyen and Widrow's start, and a random split, {split}. Unlike MATLAB, we "
            "learn the mapping from the training rows alone."
        )
    pace = "trainlm" if "trainlm" in study.plan.algorithms else "any algorithm"
    points = {
        "Paired.": "On one seed, every algorithm has the same split and starting weights. There are "
        f"{seeds_in_words(study)}.",
        "Two questions, one run.": "A run goes on without a validation stop, to show what optimisation "
        f"costs. Test metrics are for the best validation epoch before the first {MAX_FAIL} failed checks: "
        "the model that stopping would return.",
        "Targets.": f"One is a gradient norm of {GRADIENT_TARGET:g}, which ends the run. Saturated units "
        "have small gradients too, so the other is a loss: the training error halfway between a linear "
        f"model's and the lowest that {pace} reaches on that seed.",
        "Cost.": "An evaluation is one pass over the training rows, for the error, the gradient or a "
        "curvature matrix. Seconds are CPU time on one thread, without compilation or monitoring.",
        "Misses stay in.": f"A run ends after {study.plan.epochs:,} epochs or {study.plan.time_cap:g} "
        "seconds. If it has not reached a target by then, its cost is infinite. So is the final error of a "
        "diverged run.",
        "Uncertainty.": "Intervals are for the median over seeds, from order statistics, and cover it at "
        "least 95% of the time. Choices are made on validation rows and reported on test rows.",
    }
    if study.plan.sweeps:
        points["Sweeps."] = (
            f"Other settings are tried on {listed(study.results[name].title for name in study.plan.swept)}, "
            f"with {counted(study.plan.sweep_seeds, 'seed')}."
        )
    if untuned := [name for name in ("incremental", "trainrp") if name in study.plan.algorithms]:
        points["Not tuned."] = f"The sweep of learning rates leaves out {listed(untuned)}."
    return [Paragraph(network), Bullets([(Strong(head), f" {text}") for head, text in points.items()])]


def papers() -> list[Block]:
    return [
        Bullets(REFERENCES),
        Paragraph(
            "The papers' data is private, and no public life-insurance table of useful size has the type "
            "of policy as its target. The nearest real tables stand in for it, with a simulation that has "
            "the first paper's columns. The papers report best runs and training error only, and not all "
            "from one start: their first gradients are 0.447, 0.646, 0.676 and 2.57. Where the second's "
            "text has 0.499, we use the 0.0499 of its table."
        ),
    ]


def rules() -> list[Block]:
    return [
        Paragraph(
            "The rules were fixed after a trial of four seeds, and before the study's runs. A ",
            Strong("share"),
            " is reproduced if it holds for at least 80% of the seeds, and not reproduced at 20% or fewer. "
            "A ",
            Strong("contrast"),
            f" is a paired two-sided sign test at {ALPHA:.0%}, in which two misses tie. It is reproduced if "
            "every part is significant in the claimed direction, and not reproduced if a part is "
            "significant against it, with Holm's correction within the claim. Anything else is "
            f"inconclusive, and so is any claim with fewer than {FEWEST_SEEDS} seeds. A pair such as (9:1) "
            "counts the seeds on which the first method is lower and higher. Seconds depend on the "
            "machine, so no rule uses them. Here gd is traingd, and so on for gda, gdm, gdx, cgp, scg and "
            "LM.",
        )
    ]


def limits(study: Study) -> list[Block]:
    runs = pd.concat([results.main for results in study.results.values()])
    capped = runs[runs["stop"] == "time"]
    items = [
        "Seeds measure the spread over splits and starts on one table. They are not new data sets.",
        "Seconds, and so the recommendation's order among equally good algorithms, belong to this machine "
        "and this code.",
        "Validation can stop a method whose error oscillates long before it has converged. Its test error "
        "then says as much about the stopping rule as about the method.",
        "The baselines run at their library's defaults, and see the same encoded inputs as the networks.",
    ]
    if len(capped):
        items.append(
            f"The time cap ended {len(capped):,} of the {len(runs):,} runs at default options, with "
            f"{listed(capped['algorithm'].unique())}. Another machine would end those at other epochs, "
            "which could change the verdicts that mention the cap."
        )
    if not study.own:
        items[:0] = [
            "A claim that is not reproduced here may well hold on the papers' own data. Errors cannot be "
            "compared across data sets.",
            "Paper 2 leaves its method open in several ways. The claims are judged on the additive "
            "reading, which is the closest to its equation 3 and its stated bounds.",
        ]
    elif study.first.data.weights is not None:
        items.append(
            "Row weights count in training and in the errors, but not in the other metrics or in fitting "
            "the baselines."
        )
    return [Bullets(items)]


def record(study: Study) -> list[Block]:
    data = pd.DataFrame(
        {
            "Data set": one.title,
            "Rows": len(one.data.inputs),
            "Seeds": f"0 to {one.seeds - 1}",
            "SHA-256": one.data.checksum,
        }
        for one in study.results.values()
    )
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in LIBRARIES)]
    machines = sorted({machine for results in study.results.values() for machine in results.machines})
    items = {
        "Versions": ", ".join(versions),
        "Machine": "; ".join(machines),
        "Algorithms": ", ".join(study.plan.algorithms),
    }
    caption = (
        "Seeds and checksums: of the source file, or of the rows themselves for a simulation or your own "
        "table."
    )
    return [
        Bullets([(Strong(f"{head}:"), f" {text}.") for head, text in items.items()]),
        Table("record", caption, data),
    ]
