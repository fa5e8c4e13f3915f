"""A column means the same in a data frame, in a file, on Dask and in an exported scorer."""

import runpy
import sys
from unittest.mock import patch

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tansig import FitNet, InputError, load, read_table
from tansig.cli import main
from tansig.cluster.connection import connected

pytestmark = pytest.mark.filterwarnings("ignore::tansig.errors.DataWarning")

ROWS = 360


def times(rng):
    return pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(10**6, size=ROWS), "min")


KINDS = {
    "number": lambda rng: rng.lognormal(0, 2, ROWS).round(6),
    "count": lambda rng: rng.poisson(30, ROWS),
    "flag": lambda rng: rng.random(ROWS) < 0.3,
    "duration": lambda rng: pd.to_timedelta(rng.integers(-5000, 10**5, ROWS), "min"),
    "whole days": lambda rng: pd.to_timedelta(rng.integers(90, size=ROWS), "D"),
    "date": lambda rng: times(rng).normalize(),
    "time": times,
    "zoned time": lambda rng: times(rng).tz_localize("UTC").tz_convert("America/New_York"),
    "text": lambda rng: rng.choice(["North", "São Paulo", "a, b", " north"], ROWS, p=[0.4, 0.3, 0.28, 0.02]),
    "case": lambda rng: rng.choice(["AA", "Aa", "aa"], ROWS),
    "padded code": lambda rng: rng.choice(["007", "010", "120"], ROWS),
    "many levels": lambda rng: np.array([f"p{code}" for code in rng.permutation(ROWS) % 120]),
}
LABELS = {
    "words": lambda count: [f"c{k}" for k in range(count)],
    "years": lambda count: [2019 + k for k in range(count)],
    "pairs": lambda count: pd.MultiIndex.from_tuples([("size", f"c{k}") for k in range(count)]),
}


@pytest.fixture(scope="module")
def local():
    with connected() as client:
        yield client


def tansig(*arguments):
    with patch.object(sys, "argv", ["tansig", *map(str, arguments)]), pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code, ended.value.code


def files(table, folder):
    """The table in each format that can hold its labels and columns."""
    table.to_parquet(folder / "t.parquet")
    yield folder / "t.parquet"
    if all(isinstance(label, str) for label in table):
        table.to_csv(folder / "t.csv", index=False)
        yield folder / "t.csv"
        if not any(isinstance(dtype, pd.DatetimeTZDtype) for dtype in table.dtypes):
            table.to_excel(folder / "t.xlsx", index=False)
            yield folder / "t.xlsx"


@settings(max_examples=8)
@given(
    kinds=st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=4),
    labels=st.sampled_from(list(LABELS)),
    gaps=st.booleans(),
    seed=st.integers(0, 99),
)
@example(kinds=list(KINDS), labels="years", gaps=False, seed=0)
@example(kinds=list(KINDS), labels="pairs", gaps=True, seed=0)
@example(kinds=list(KINDS), labels="words", gaps=True, seed=0)
@example(kinds=[kind for kind in KINDS if kind != "zoned time"], labels="words", gaps=False, seed=0)
def test_every_route_learns_the_same_and_predicts_the_same(
    local, tmp_path_factory, kinds, labels, gaps, seed
):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("routes")
    columns = [pd.Series(KINDS[kind](rng)) for kind in kinds]
    columns = [column.mask(rng.random(ROWS) < 0.05) if gaps else column for column in columns]
    X = pd.concat([pd.Series(rng.normal(size=ROWS).round(6)), *columns], axis=1)
    X.columns, y = LABELS[labels](X.shape[1]), pd.Series(rng.normal(size=ROWS))

    def fitted(X, y):
        return FitNet(3, "trainscg", epochs=2, validation_fraction=0, random_state=0).fit(X, y)

    model, new = fitted(X, y), X.iloc[::-1, ::-1].reset_index(drop=True)
    assert len(model.encoding_.used) == X.shape[1]
    model.save(folder / "model.json")
    model.export(folder / "scorer.py")
    scorer = runpy.run_path(folder / "scorer.py")["predict"]
    found = {
        "frame": model.predict(new),
        "model file": load(folder / "model.json").predict(new),
        "scorer": scorer(new),
        "scorer, records": scorer(new.to_dict("records")),
        "Dask": model.predict(dd.from_pandas(new, npartitions=3)).compute(scheduler="sync"),
    }
    with local.as_current():
        found["trained on Dask"] = fitted(*(dd.from_pandas(part, npartitions=3) for part in (X, y))).predict(
            new
        )
    for path in files(X, folder):
        found[f"trained on {path.name}"] = fitted(read_table(path), y).predict(new)
    for path in files(new, folder):
        found[f"read from {path.name}"] = model.predict(read_table(path))
        found[f"scorer on {path.name}"] = scorer(read_table(path))
        tansig("predict", folder / "model.json", path, "--out", out := folder / f"{path.suffix[1:]}.parquet")
        found[f"tansig predict {path.name}"] = pd.read_parquet(out).iloc[:, -1]
    expected = model.predict(X)[::-1]
    assert [route for route, values in found.items() if not np.allclose(values, expected, 0, 1e-6)] == []


def test_a_zone_that_is_lost_on_the_way_stops_every_route(tmp_path):
    X = pd.DataFrame({"when": KINDS["zoned time"](np.random.default_rng(0)), "x": np.arange(ROWS) / 7})
    model = FitNet(2, epochs=2, random_state=0).fit(X, X.when.dt.hour)
    model.save(tmp_path / "model.json")
    model.export(tmp_path / "scorer.py")
    naive = X.assign(when=X.when.dt.tz_localize(None))
    with pytest.raises(InputError, match="had a time zone in training"):
        model.predict(dd.from_pandas(naive, npartitions=2)).compute(scheduler="sync")
    with pytest.raises(ValueError, match="had a time zone in training"):
        runpy.run_path(tmp_path / "scorer.py")["predict"](naive)
    for path in files(naive, tmp_path):
        with pytest.raises(AssertionError, match="had a time zone in training"):
            tansig("predict", tmp_path / "model.json", path, "--out", tmp_path / "scored.csv")
