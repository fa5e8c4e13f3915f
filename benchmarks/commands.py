"""Seconds for each command and public call, on a small, a long and a wide table of mixed columns.

python benchmarks/commands.py

Commands are timed as whole processes, beside a script that does their job with pandas and scikit-learn.
"""

import runpy
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory
from timeit import timeit

import numpy as np
import pandas as pd

from tansig import PatternNet, load, read_table
from tansig.plots.style import png_bytes

SHAPES = {"1,000 x 10": (1000, 3), "200,000 x 10": (200_000, 3), "500 x 1,000": (500, 993)}
PLOTS = ("performance", "network", "regression", "confusion", "roc", "importance")

PEER_TRAIN = """
import joblib, pandas as pd
from sklearn.compose import make_column_selector as select, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
table = pd.read_csv("t.csv")
table["start"] = pd.to_datetime(table["start"]).astype("int64")
columns = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), select(dtype_include="number")),
    (OneHotEncoder(sparse_output=False), ["region", "channel", "agent"]),
)
model = make_pipeline(columns, MLPClassifier((15,), early_stopping=True, random_state=0))
joblib.dump(model.fit(table.drop(columns="lapsed"), table["lapsed"] == "yes"), "peer.joblib")
"""
PEER_PREDICT = """
import joblib, pandas as pd
table = pd.read_csv("t.csv")
inputs = table.assign(start=pd.to_datetime(table["start"]).astype("int64"))
table.assign(probability=joblib.load("peer.joblib").predict_proba(inputs)[:, 1]).to_csv("s.csv", index=False)
"""


def policies(rows: int, amounts: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    table = pd.DataFrame(rng.normal(size=(rows, amounts)).round(3)).add_prefix("x")
    table = table.assign(
        policy_no=[f"P-{number:07}" for number in range(rows)],
        start=pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(1800, size=rows), "D"),
        income=np.where(rng.random(rows) < 0.03, np.nan, rng.lognormal(10, 0.6, rows).round(2)),
        region=rng.choice(["North", "South", "East", "West"], rows),
        channel=rng.choice(["agent", "web", "bank"], rows),
        agent=[f"A{number}" for number in rng.integers(20, size=rows)],
    )
    score = np.sin(2 * table["x0"]) + table["x1"] * (table["channel"] == "web") + rng.logistic(0, 0.5, rows)
    return table.assign(lapsed=np.where(score > 0, "yes", "no"))


def work() -> Iterator[tuple[str, Callable[[], object]]]:
    """On t.csv. Each job runs before the next is made."""

    def python(*arguments: str) -> Callable[[], object]:
        return partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)

    yield "`tansig inspect`", python("-m", "tansig", "inspect", "t.csv")
    yield "`tansig train`", python("-m", "tansig", "train", "t.csv", "--target", "lapsed", "--out", "m.json")
    yield "the same with scikit-learn", python("-c", PEER_TRAIN)
    yield "`tansig predict`", python("-m", "tansig", "predict", "m.json", "t.csv", "--out", "s.csv")
    yield "the same with scikit-learn ", python("-c", PEER_PREDICT)
    yield "`tansig export`", python("-m", "tansig", "export", "m.json", "--out", "scorer.py")
    yield "`read_table`", partial(read_table, "t.csv")
    X, model = read_table("t.csv"), PatternNet(random_state=0)
    y = X.pop("lapsed")
    yield "`fit`", partial(model.fit, X, y)
    yield "`predict_proba`", partial(model.predict_proba, X)
    yield "the exported `predict_proba`", partial(runpy.run_path("scorer.py")["predict_proba"], X)
    yield "`save`, then `load`", lambda: (model.save("m.json"), load("m.json"))
    yield "a model's display", model._repr_mimebundle_
    for kind in PLOTS:
        yield f'`plot("{kind}")`, drawn', lambda kind=kind: png_bytes(model.plot(kind, X, y))


def measure(rows: int, amounts: int) -> dict[str, float]:
    with TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
        policies(rows, amounts).to_csv("t.csv", index=False)
        return {name: timeit(job, "gc.enable()", number=1) for name, job in work()}


if __name__ == "__main__":
    measure(300, 3)  # Compiles the kernels, and loads the libraries.
    seconds = pd.DataFrame({shape: measure(*size) for shape, size in SHAPES.items()})
    print(f"| rows x columns | {' | '.join(SHAPES)} |\n|---|{'--:|' * len(SHAPES)}")
    for name, times in seconds.iterrows():
        print(f"| {str(name).strip()} | {' | '.join(f'{time:.2g}' for time in times)} |")
