"""Prediction, memory, and the time of a whole process."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from speed.rivals import preparation
from speed.tables import load
from speed.timing import Result, seconds, typical_seconds
from tansig import FitNet, PatternNet

_SMALL_FIT = """
import numpy as np
from {module} import {estimator}
X = np.random.default_rng(0).normal(size=({rows}, 10))
{estimator}(random_state=0).fit(X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * X[::-1, 3])
"""

_PEAK_MEMORY = """
import threading, time, numpy as np, psutil, tansig
X = np.random.default_rng(0).normal(size=(1_000_000, {columns}))
y = {target}
tansig.{estimator}(algorithm={algorithm!r}, epochs=2).fit(X[:20_000], y[:20_000])
memory = psutil.Process().memory_info
before = peak = memory().rss
fit = threading.Thread(target=tansig.{estimator}(algorithm={algorithm!r}, epochs=2).fit, args=(X, y))
fit.start()
while fit.is_alive():
    peak = max(peak, memory().rss)
    time.sleep(0.001)
print((peak - before) / (X.nbytes + len(X) * 8 * {outputs}))
"""


def _python(code: str, **variables: str) -> str:
    command, environment = [sys.executable, "-c", code], os.environ | variables
    return subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout


def predictions() -> Iterator[Result]:
    rng, table = np.random.default_rng(0), load("us-health")
    X = rng.normal(size=(1_000_000, 20))
    y = np.sin(X[:5000, 0]) + X[:5000, 1]
    frame = table.inputs.sample(1_000_000, replace=True, random_state=0, ignore_index=True)
    for kind, rows, training, ours, scaler, peer in [
        ("array", X, (X[:5000], y), FitNet(random_state=0), StandardScaler(), MLPRegressor),
        ("data frame", frame, table[:2], PatternNet(random_state=0), preparation(), MLPClassifier),
    ]:
        units = ours.fit(*training).network_.sizes[1]
        models = ours, make_pipeline(scaler, peer(hidden_layer_sizes=units, max_iter=2)).fit(*training)
        for case, given in {"one row": rows[:1], "1,000,000 rows": rows}.items():
            mine, theirs = (typical_seconds(partial(model.predict, given)) for model in models)
            yield Result(
                "predict", f"{case}, {kind}, {units} units", mine, "scikit-learn pipeline", theirs, 2
            )


def start_up() -> Iterator[Result]:
    contestants = {"tansig": "FitNet", "sklearn.neural_network": "MLPRegressor"}
    times: dict[str, list[float]] = {module: [] for module in contestants}
    for _ in range(8):
        for module, estimator in contestants.items():
            times[module].append(
                seconds(partial(_python, _SMALL_FIT.format(module=module, estimator=estimator, rows=1000)))
            )
    ours, theirs = (median(runs[1:]) for runs in times.values())
    yield Result("whole process", "import and fit 1,000 rows", ours, "scikit-learn MLP", theirs, 1)


def first_fit() -> pd.DataFrame:
    """A process that imports tansig and fits once, before its loops are in the cache and after."""
    lines = []
    for rows in (50, 1000):
        with TemporaryDirectory() as cache:
            code = _SMALL_FIT.format(module="tansig", estimator="FitNet", rows=rows)
            first, *later = (seconds(partial(_python, code, NUMBA_CACHE_DIR=cache)) for _ in range(4))
        lines.append((rows, first, median(later), first / median(later)))
    return pd.DataFrame(lines, columns=["rows", "first, s", "later, s", "ratio"])


def memory() -> pd.DataFrame:
    """What a fit on a million rows adds to the process at its peak, over the encoded inputs and targets."""
    tasks = {"FitNet": ("X[:, 0] * X[:, 1]", 1), "PatternNet": ("X[:, :4].argmax(axis=1)", 4)}
    rows = []
    for (estimator, (target, outputs)), algorithm, columns in [
        (task, algorithm, columns)
        for task in tasks.items()
        for algorithm, columns in [(None, 8), (None, 20), ("trainlm", 20)]
    ]:
        code = _PEAK_MEMORY.format(
            estimator=estimator, target=target, outputs=outputs, algorithm=algorithm, columns=columns
        )
        rows.append((estimator, algorithm or "default", columns, f"{float(_python(code)):.2f}"))
    return pd.DataFrame(rows, columns=["estimator", "algorithm", "inputs", "peak / encoded table"])
