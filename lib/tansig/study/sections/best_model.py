"""On a user's table: the best model by validation, saved, and what it rests on."""

from functools import partial
from typing import Any

from tansig.io.conventions import attach
from tansig.models.assessment import gains
from tansig.models.estimators import FitNet, PatternNet
from tansig.models.importance import permutation_importance
from tansig.plots import amounts, classes
from tansig.plots.importance import importance
from tansig.record import Record
from tansig.study import wording
from tansig.study.document.model import Block, Code, Paragraph, Table
from tansig.study.experiment import Run
from tansig.study.results import Results
from tansig.study.sections.data import MOST_CLASSES, test_columns

FILE = "model.json"


def best_row(results: Results) -> Any:
    return results.main.loc[results.main["val_perf"].idxmin()]


def best_run(results: Results) -> Run:
    row = best_row(results)
    return results.run(row["algorithm"], int(row["seed"]))


def model(results: Results) -> FitNet | PatternNet:
    run = best_run(results)
    setup, record = results.source.setup(run.seed), Record.from_dict(results.store.entry(run)["record"])
    fitted = (PatternNet if results.classifying else FitNet).from_weights(
        setup.network(run.setting),
        record.weights,
        encoding=setup.encoding,
        targets=setup.prepared.targets,
        record=record,
        split=setup.split,
        algorithm=run.setting.algorithm,
    )
    fitted.n_unlabelled_ = results.data.unlabelled
    if results.data.metadata:
        attach(fitted, results.data.metadata)
    return fitted


def described(results: Results) -> Paragraph:
    row = best_row(results)
    baselines = results.baselines[results.baselines["seed"] == row["seed"]].set_index("setting")
    scores = [
        f"{heading.removeprefix('Test ')} {form(row[column])} ({results.linear}: "
        f"{form(baselines.loc[results.linear, column])})"
        for heading, (column, form) in test_columns(results).items()
    ]
    return Paragraph(
        f"The run with the lowest validation error, {row['algorithm']} on seed {row['seed']} at epoch "
        f"{row['best_epoch']}, is saved as ",
        Code(FILE),
        f". On its own test rows: {'; '.join(scores)}. To score a file, run ",
        Code(f"tansig predict {FILE} FILE --out scored.csv"),
        ".",
    )


def section(results: Results) -> list[Block]:
    run, fitted = best_run(results), model(results)
    rows = fitted.split_.test
    scored = results.outputs(run, rows)
    ranked = permutation_importance(fitted, results.data.inputs.iloc[rows], scored)
    where = f"for the saved model, on its {wording.counted(len(rows), 'test row')}"
    caption = f"Variable importance {where}: the rise in error when a column is shuffled."
    blocks: list[Block] = [
        results.figure("best/importance", caption, lambda: importance(ranked)),
        Table("importance", caption, ranked.rename(columns=str.capitalize), {"Relative": "{:.0%}"}),
    ]
    if not results.classifying:
        parts = results.outputs(run).by_split(fitted.split_)
        return [
            *blocks,
            results.figure(
                "best/regression",
                "The saved model's outputs against their targets.",
                lambda: amounts.regression(parts),
            ),
        ]
    for name, plot in {"Confusion": classes.confusion, "Gains": classes.gains, "Lift": classes.lift}.items():
        blocks.append(results.figure(f"best/{name.lower()}", f"{name} {where}.", partial(plot, scored)))
    table = gains(scored)
    table = table[table["class"].isin(results.data.target.value_counts().index[:MOST_CLASSES].map(str))]
    table = table[table["share"].round(1).isin([0.1, 0.2, 0.5])].rename(columns=str.capitalize)
    caption = f"Gains and lift {where}: how much of a class lies in the share of rows that it ranks highest."
    return [*blocks, Table("gains", caption, table, {"Share": "{:.0%}", "Gain": "{:.1%}", "Lift": "{:.2f}"})]
