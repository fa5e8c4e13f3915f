"""The report, put together from its sections, and the tables of runs beside it."""

from pathlib import Path

import pandas as pd

from tansig.study.document.model import Block, Bullets, Code, Document, Heading, PageBreak, Paragraph
from tansig.study.document.writing import write_csv, write_report
from tansig.study.results import Results, Study
from tansig.study.sections import (
    adaptive,
    architecture,
    data,
    judging,
    method,
    optimisation,
    prediction,
    summary,
)


def opening(study: Study) -> list[Block]:
    """The one-page summary."""
    if not study.own:
        return summary.findings(study, judging.judge_all(study))
    from tansig.study.sections import best_model

    results = study.first
    notes = [Bullets(results.data.notes)] if results.data.notes else []
    described = best_model.described(results)
    return [data.origin(results), *notes, summary.recommendation(study), described, summary.overview(study)]


def document(study: Study) -> Document:
    blocks = [Heading("Summary"), *opening(study), PageBreak(), Heading("Method")]
    if study.own:
        from tansig.study.sections import best_model

        blocks += [*method.protocol(study), Heading("The saved model"), *best_model.section(study.first)]
        blocks += [Heading("What to use"), summary.standings_table(study)]
    else:
        blocks += [*method.papers(), *method.protocol(study), data.network(study.first)]
        blocks += [Heading("What to use"), summary.overview(study), summary.standings_table(study)]
        if len(study.results) > summary.PANELS:
            blocks.append(summary.against_linear(study))
        blocks += [Heading("The claims"), *method.rules(), *judging.section(judging.judge_all(study))]
    for results in study.results.values():
        blocks += _on_one_data_set(results)
    blocks += [Heading("Limits"), *method.limits(study), Heading("Record"), *method.record(study)]
    if study.own:
        return Document(f"Training algorithms on {study.first.title}", "Which one suits this table", blocks)
    subtitle = f"A replication of two papers{': the full study' if study.plan.full else ''}"
    return Document("Training algorithms for small neural networks", subtitle, blocks)


def write(study: Study) -> list[Path]:
    """Write the report in every format, with the tables of runs, and return their paths."""
    every = study.results.values()
    runs = pd.concat([results.main for results in every], ignore_index=True).drop(columns="setting")
    baselines = pd.concat([results.baselines for results in every])
    # Kept apart, so that `seconds` is the only column of runs.csv that differs from one study to the next.
    timings = [column for column in runs if column.startswith("seconds_")]
    tables = {
        "runs": runs.drop(columns=timings),
        "timings": runs[["dataset", "algorithm", "seed", *timings]],
        "baselines": baselines.rename(columns={"setting": "baseline"}),
    }
    if settings := {label: one for sweep in study.plan.sweeps.values() for label, one in sweep.items()}:
        sweeps = pd.concat([study.results[name].sweep(settings) for name in study.plan.swept])
        tables["sweeps"] = sweeps.drop(columns=timings)
    if not study.own:
        tables["claims"] = judging.judge_all(study)
    folder = study.folder.reports
    paths = write_report(document(study), folder)
    for name, table in tables.items():
        paths.append(folder / f"{name}.csv")
        write_csv(table.reset_index(drop=True), paths[-1])
    if study.own:
        from tansig.study.sections import best_model

        paths.append(folder / best_model.FILE)
        best_model.model(study.first).save(paths[-1])
    return paths


def _on_one_data_set(results: Results) -> list[Block]:
    study = results.study
    where = (study.folder.figures / results.name).relative_to(study.folder.root).as_posix()
    blocks: list[Block] = [Heading(f"Results on {results.title}")]
    blocks += [data.columns(results)] if study.own else [data.origin(results)]
    blocks += [
        data.targets(results),
        Paragraph("Each algorithm's own plots are in ", Code(f"{where}/ALGORITHM"), "."),
    ]
    blocks += [Heading("Optimisation", 2), *optimisation.section(results)]
    blocks += [Heading("Prediction", 2), *prediction.section(results)]
    if results.name in study.plan.swept:
        blocks += [Heading("Architecture and learning rate", 2), *architecture.section(results)]
        if "05_adaptive" in study.plan.sweeps:
            blocks += [Heading("The normalized adaptive method", 2), *adaptive.section(results)]
    return blocks
