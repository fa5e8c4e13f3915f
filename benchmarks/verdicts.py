"""How often the verdict favours the default network, on made-up tables whose truth is known.

python benchmarks/verdicts.py [TABLES]
"""

import sys
import time

import numpy as np
import pandas as pd

from tansig.data.task import define_problem
from tansig.models.comparison import judge
from tansig.models.from_table import new_model

SIGNALS = {
    "noise": lambda X: np.zeros(len(X)),
    "plane": lambda X: X @ np.linspace(1, 0.5, X.shape[1]),
    "curve": lambda X: 2 * np.sin(3 * X[:, 0]) + X[:, 1] ** 2,
}
# The rows of each table in turn.
SIZES = (30, 60, 120, 300, 500)


def favours_network(signal: str, task: str, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1.5, 1.5, (SIZES[seed % len(SIZES)], 2 + seed % 3))
    y = SIGNALS[signal](X) + rng.logistic(0, 0.2, len(X))
    table = pd.DataFrame(X).add_prefix("input ").assign(y=y > np.median(y) if task == "classification" else y)
    problem = define_problem(table, "y", task)
    model = new_model(task, False, random_state=0).fit(problem.inputs, problem.target)
    return judge({"network": model}, problem).verdict("network").favours_network


def main(tables: int) -> None:
    print(
        f"| truth | task | favoured, of {tables} | rows of the others | seconds a table |"
        "\n|---|---|--:|---|--:|"
    )
    for signal in SIGNALS:
        for task in ("regression", "classification"):
            started = time.perf_counter()
            favoured = [favours_network(signal, task, seed) for seed in range(tables)]
            odd = [
                SIZES[seed % len(SIZES)] for seed, one in enumerate(favoured) if one != (signal == "curve")
            ]
            seconds = (time.perf_counter() - started) / tables
            print(f"| {signal} | {task} | {sum(favoured)} | {sorted(odd)} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
