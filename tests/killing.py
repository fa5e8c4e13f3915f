"""The smallest study that has something to resume, and ways to disturb it."""

import gzip
import json
import sqlite3
from contextlib import closing

import pandas as pd
import psutil

from clusters import alive, start_tansig, until
from customers import customers

QUERY = "SELECT * FROM customers ORDER BY id"
CUSTOMERS = customers(60).drop(columns="joined")


def write_database(path):
    with closing(sqlite3.connect(path)) as connection:
        CUSTOMERS.to_sql("customers", connection, index=False)
    return f"sqlite:///{path}"


def study_arguments(address, out, *more):
    """Six notebooks and two runs."""
    small = ["--target", "bought", "--algorithms", "trainlm", "--seeds", "2"]
    return ["study", "--data", address, "--query", QUERY, *small, "--out", out, *more]


def start_study(address, out, *more, **options):
    return start_tansig(*study_arguments(address, out, *more), **options)


def results(out):
    """All that a study finds, but for its timings."""
    runs = pd.read_csv(out / "reports" / "runs.csv", dtype=str).drop(columns="seconds")
    manifest = json.loads((out / "reports" / "manifest.json").read_text())
    assert all((out / name).stat().st_size for name in manifest["files"])
    weights = json.loads((out / "reports" / "model.json").read_text())["weights"]
    return runs.to_csv(), manifest["files"], manifest["complete"], weights


def check_nothing_is_half_written(out):
    """Scratch files have names that start with a dot. All others must be whole."""
    for path in out.glob("results/**/[!.]*.*"):
        json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def kernels(process):
    try:
        return [
            child for child in process.children(recursive=True) if "ipykernel_launcher" in child.cmdline()
        ]
    except psutil.Error:
        return []


def kill(process):
    """As the system would when out of memory: the study alone, with no warning. Its kernels must follow."""
    process.suspend()
    children = process.children(recursive=True)
    process.kill()
    process.communicate()
    try:
        until(lambda: not any(map(alive, children)), seconds=60)
    finally:
        for child in filter(alive, children):
            child.kill()
