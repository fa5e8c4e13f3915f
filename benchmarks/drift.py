"""How far two runs of one study lie apart. It fails if a verdict turns into its opposite.

python benchmarks/drift.py REPORTS_FOLDER OTHER_REPORTS_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

TIMES = ["seconds", "Seconds", "Time (s)", "CPU seconds"]


def timeless(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str).drop(columns=TIMES, errors="ignore")


def apart(one: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Relative differences. Two diverged runs agree."""
    return (other / one - 1).abs().mask(one == other, 0.0)


def main(first: Path, second: Path) -> None:
    names = sorted({path.relative_to(root) for root in (first, second) for path in root.glob("*.csv")})
    names += sorted(path.relative_to(first) for path in first.glob("tables/*.csv"))
    names.remove(Path("timings.csv"))
    equal = [name for name in names if timeless(first / name).equals(timeless(second / name))]
    print(f"{len(equal)} of {len(names)} tables are equal, seconds aside.\n")

    runs = [
        pd.read_csv(root / "runs.csv", index_col=["dataset", "algorithm", "seed"]) for root in (first, second)
    ]
    errors = [table[["train_perf", "test_perf"]] for table in runs]
    medians = [table.groupby(["dataset", "algorithm"], sort=False).median() for table in errors]
    worst = {"one run": apart(*errors), "median of the seeds": apart(*medians)}
    by_algorithm = {name: table.groupby("algorithm", sort=False).max() for name, table in worst.items()}
    print("The largest relative difference in error:")
    print(pd.concat(by_algorithm, axis=1).to_string(float_format="{:.1e}".format))
    print(f"\n{np.sum(runs[0]['stop'] != runs[1]['stop'])} of {len(runs[0])} runs stop for another reason.")

    claims = (pd.read_csv(root / "claims.csv", index_col=["claim", "dataset"]) for root in (first, second))
    before, after = (table["verdict"] for table in claims)
    changed = before.compare(after, result_names=("first", "second"))
    print(f"{len(changed)} of {len(before)} verdicts change.", *[changed] * bool(len(changed)), sep="\n")
    if (changed != "inconclusive").all(axis=1).any():
        sys.exit("A verdict turned into its opposite.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
