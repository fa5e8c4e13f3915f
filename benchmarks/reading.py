"""Time read_table against pandas.read_csv on clean and untidy files: python benchmarks/reading.py [ROWS]

pandas is told the separator, decimal mark and encoding, and leaves dates, money and percentages as text.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tansig import read_table


def files(rows: int) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    rng = np.random.default_rng(0)
    seconds = pd.to_timedelta(rng.integers(0, 10**8, rows), "s")
    clean = pd.DataFrame(
        {
            "id": [f"C{number:07d}" for number in range(rows)],
            "age": rng.integers(18, 90, rows),
            "income": rng.lognormal(10, 1, rows).round(2),
            "share": rng.random(rows).round(3),
            "score": np.where(rng.random(rows) < 0.05, np.nan, rng.normal(size=rows).round(5)),
            "city": rng.choice(["Liège", "Zürich", "New York", "Oslo"], rows),
            "start": (pd.Timestamp("2020-01-01") + seconds).normalize(),
            "bought": rng.choice(["yes", "no"], rows),
        }
    )
    yield "numbers", pd.DataFrame(rng.normal(size=(rows, 10)).round(5)).add_prefix("x"), {}
    yield "small integers", pd.DataFrame(rng.integers(0, 20, (rows, 10))).add_prefix("x"), {}
    yield "numbers with NA", pd.DataFrame(dict.fromkeys("abcdef", clean["score"])), {"na_rep": "NA"}
    yield "mixed", clean, {}
    european = {"sep": ";", "decimal": ",", "encoding": "cp1252", "date_format": "%d/%m/%Y"}
    yield "European", clean, european
    untidy = clean.assign(
        income=clean["income"].map("${:,.2f}".format),
        share=clean["share"].map("{:.1%}".format),
        city=clean["city"].where(rng.random(rows) < 0.9, " " + clean["city"].str.upper()),
        start=pd.Timestamp("2020-01-01") + seconds,
    )
    yield "untidy", untidy, {"date_format": "%m/%d/%Y %H:%M", "na_rep": "n/a"}
    yield "200 rows, mixed", clean[:200], {}
    yield "500 by 1,000", pd.DataFrame(rng.normal(size=(500, 1000)).round(5)).add_prefix("x"), {}


def best_of(read: Callable[[], object], repeats: int = 3) -> np.ndarray:
    """The least wall and CPU seconds."""
    times = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        read()
        times.append([time.perf_counter(), time.process_time()] - start)
    return np.min(times, axis=0)


def main(rows: int = 1_000_000) -> None:
    print(f"{rows:,} rows{'pandas s':>14}{'tansig s':>10}{'ratio':>8}{'CPU ratio':>11}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table, style in files(rows):
            table.to_csv(path, index=False, **style)
            told = {key: style[key] for key in ("sep", "decimal", "encoding") if key in style}
            peer, ours = best_of(partial(pd.read_csv, path, **told)), best_of(partial(read_table, path))
            wall, cpu = ours / peer
            print(f"{name:<18}{peer[0]:>10.3f}{ours[0]:>10.3f}{wall:>8.2f}{cpu:>11.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
