"""Seconds for each command and public call, on a small, a long and a wide table of mixed columns.

python benchmarks/commands.py [SHAPE]    # 0, 1 or 2; all by default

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

# As `tansig train`: fit, score, importance and save. Then, unless "quick", the same verdict.
PEER_TRAIN = """
import sys, warnings, joblib, numpy as np, pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_selector as select, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
warnings.simplefilter("ignore")
table = pd.read_csv("t.csv", engine="pyarrow")
table["start"] = pd.to_datetime(table["start"]).astype("int64")
y = (table.pop("lapsed") == "yes").to_numpy()
columns = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), select(dtype_include="number")),
    (OneHotEncoder(sparse_output=False), ["region", "channel", "agent"]),
)
train, test = train_test_split(np.arange(len(y)), test_size=0.15, stratify=y, random_state=0)
X = columns.fit(table.iloc[train]).transform(table).astype("float32")
batch = min(max(len(train) // 100, 32), 1024)
network = MLPClassifier((15,), batch_size=batch, learning_rate_init=0.01, early_stopping=True, random_state=0)
chances = network.fit(X[train], y[train]).predict_proba(X[test])[:, 1]
print(accuracy_score(y[test], chances > 0.5), roc_auc_score(y[test], chances), log_loss(y[test], chances))
joblib.dump(make_pipeline(columns, network), "peer.joblib")
some = test[:5000]
error = lambda model, X, y: -np.mean((model.predict_proba(X)[:, 1] - y) ** 2)
print(permutation_importance(network, X[some], y[some], scoring=error, n_repeats=2).importances_mean)
if "quick" in sys.argv:
    sys.exit()

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
def tuned(models, rows):
    few = rows[: max(200_000 // X.shape[1], 1000)]
    kept, held = train_test_split(few, test_size=1 / 6, random_state=0)
    loss = lambda model: log_loss(y[held], model.fit(X[kept], y[kept]).predict_proba(X[held]))
    return min(models, key=loss).fit(X[rows], y[rows])
solver = "newton-cholesky" if X.shape[1] <= 100 else "lbfgs"
linear = [LogisticRegression(C=C, solver=solver) for C in (1e-3, 0.01, 0.1, 1, 10, 1000)]
settings = {"learning_rate": 0.2, "max_iter": 800, "early_stopping": True, "random_state": 0}
boosters = [HistGradientBoostingClassifier(max_depth=depth, **settings) for depth in (2, 4, 8)]
for kept, held in [(train, test)] if len(test) >= 600 else StratifiedKFold(5).split(X, y):
    ours = network if len(test) >= 600 else clone(network).fit(X[kept], y[kept])
    models = ours, tuned(linear, kept), tuned(boosters, kept)
    print([log_loss(y[held], model.predict_proba(X[held])) for model in models])
"""
PEER_PREDICT = """
import joblib, pandas as pd
table = pd.read_csv("t.csv")
inputs = table.assign(start=pd.to_datetime(table["start"]).astype("int64"))
table.assign(probability=joblib.load("peer.joblib").predict_proba(inputs)[:, 1]).to_csv("p.csv", index=False)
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
    train = ("-m", "tansig", "train", "t.csv", "--target", "lapsed", "--out", "m.json")
    yield "`tansig train`", python(*train)
    yield "the same with scikit-learn", python("-c", PEER_TRAIN)
    yield "`tansig train --no-verdict`", python(*train, "--no-verdict")
    yield "the same with scikit-learn ", python("-c", PEER_TRAIN, "quick")
    yield "`tansig predict`", python("-m", "tansig", "predict", "m.json", "t.csv", "--out", "s.csv")
    yield "the same with scikit-learn  ", python("-c", PEER_PREDICT)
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
    shapes = dict([list(SHAPES.items())[int(sys.argv[1])]]) if sys.argv[1:] else SHAPES
    seconds = pd.DataFrame({shape: measure(*size) for shape, size in shapes.items()})
    print(f"| rows x columns | {' | '.join(shapes)} |\n|---|{'--:|' * len(shapes)}")
    for name, times in seconds.iterrows():
        print(f"| {str(name).strip()} | {' | '.join(f'{time:.2g}' for time in times)} |")
