"""Summaries of a table of runs over its seeds. The column `setting` says which rows belong together."""

from collections.abc import Mapping

import pandas as pd

from tansig.study import wording
from tansig.study.statistics import (
    Contrast,
    corrected_t_test,
    holm,
    median_interval,
    relative_gain,
    sign_test,
)


def by_seed(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """One measure, with a row for each seed and a column for each setting."""
    return runs.pivot(index="seed", columns="setting", values=column)[runs["setting"].unique()]


def intervals(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """The median of one measure and the ends of its 95% interval, with a row for each setting."""
    values = by_seed(runs, column)
    rows = [median_interval(values[name]) for name in values]
    return pd.DataFrame(rows, values.columns, ["median", "low", "high"])


def medians(runs: pd.DataFrame, columns: Mapping[str, tuple[str, wording.Form]]) -> pd.DataFrame:
    """Medians with their intervals, as text. `columns` gives each heading its measure and its format."""
    return pd.DataFrame(
        {
            heading: by_seed(runs, column).apply(wording.with_interval, form=form)
            for heading, (column, form) in columns.items()
        }
    )


def count(runs: pd.DataFrame, holds: pd.Series) -> pd.Series:
    """For each setting, in how many of its runs something holds, such as "3/10"."""
    return holds.groupby(runs["setting"], sort=False).agg(lambda flags: f"{flags.sum()}/{len(flags)}")


def median_seed(runs: pd.DataFrame, setting: str) -> int:
    """The seed in the middle by final training error; of two, the lower."""
    errors = by_seed(runs, "train_perf")[setting].sort_values(kind="stable")
    return int(errors.index[(len(errors) - 1) // 2])


def shared_seed(runs: pd.DataFrame) -> int:
    """One seed for all settings: that in the middle by their median test error; of two, the lower."""
    errors = by_seed(runs, "test_perf").median(axis=1).sort_values(kind="stable")
    return int(errors.index[(len(errors) - 1) // 2])


def excess(errors: pd.DataFrame, reference: pd.Series) -> pd.DataFrame:
    """By what share each column's error exceeds the reference's, on each seed."""
    return errors.apply(lambda column: 0.0 - relative_gain(reference, column))


def against(values: pd.DataFrame, reference: pd.Series) -> dict[str, Contrast]:
    """For training errors and costs: sign tests of each column against the reference, as one family."""
    return dict(zip(values, holm([sign_test(values[name], reference) for name in values]), strict=True))


def against_on_test_rows(errors: pd.DataFrame, reference: pd.Series) -> dict[str, Contrast]:
    """For test errors: corrected t-tests of each column's excess over the reference, as one family."""
    shares = excess(errors, reference)
    return dict(zip(shares, holm([corrected_t_test(shares[name]) for name in shares]), strict=True))
