"""The study's data sets. Their names are known without importing pandas; data/README.md describes them."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from tansig.data.locations import bundled, downloaded
from tansig.errors import check_choice

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    title: str
    origin: str
    inputs: pd.DataFrame
    target: pd.Series
    checksum: str  # SHA-256 of the source file, or of the simulated rows
    task: str = "classification"
    groups: pd.Series | None = None  # Rows of one group belong on the same side of a split.
    probabilities: pd.DataFrame | None = None  # The true ones: a column per class, in sorted order

    @property
    def simulated(self) -> bool:
        return self.probabilities is not None


@dataclass(frozen=True)
class Entry:
    title: str
    origin: str
    file: str | None  # A bundled .csv, a downloaded .rda, or None for the simulation
    select: Callable[[pd.DataFrame], dict[str, Any]] | None  # From the file's table to inputs and target


def _au_health(table: pd.DataFrame) -> dict[str, Any]:
    return {"inputs": table.drop(columns="insurance"), "target": table["insurance"]}


def _us_health(table: pd.DataFrame) -> dict[str, Any]:
    own, husbands = table["whi"] == "yes", table["hhi"] == "yes"
    cover = _first_true("cover", {"both": own & husbands, "own job": own, "husband's": husbands}, "neither")
    return {"inputs": table.drop(columns=["whi", "hhi"]), "target": cover}


def _be_motor(table: pd.DataFrame) -> dict[str, Any]:
    inputs = ["ageph", "sex", "bm", "power", "agec", "fuel", "use", "fleet", "long", "lat"]
    return {"inputs": table[inputs].astype({"fleet": int}), "target": table["coverage"]}


def _french_cover(table: pd.DataFrame) -> pd.Series:
    covers = {
        "comprehensive": table["PremDamAll"] > 0,
        "fire and theft": (table["PremTheft"] > 0) | (table["PremFire"] > 0),
        "glass": table["PremWindscreen"] > 0,
    }
    return _first_true("cover", covers, "liability only")


def _french_customer(table: pd.DataFrame) -> pd.Series:
    return table["IDpol"].str.partition(".")[0].rename("customer")


def _fr_motor_cover(table: pd.DataFrame) -> dict[str, Any]:
    first_years = table.sort_values("Year", kind="stable").drop_duplicates("IDpol").sort_index()
    table = first_years.dropna(subset="JobCode").reset_index(drop=True)
    inputs = ["DrivAge", "Area", "JobCode", "VehAge", "VehClass", "VehPower", "VehGas"]
    return {"inputs": table[inputs], "target": _french_cover(table), "groups": _french_customer(table)}


def _fr_motor_premium(table: pd.DataFrame) -> dict[str, Any]:
    import numpy as np

    factors = [column for column in table if column != "IDpol" and not column.startswith("Prem")]
    return {
        "inputs": table[factors].assign(cover=_french_cover(table)),
        "target": np.log(table["PremTot"]).rename("log premium"),
        "groups": _french_customer(table),
        "task": "regression",
    }


def _us_life_lapse(table: pd.DataFrame) -> dict[str, Any]:
    known_at_issue = [
        *("acc.death.rider", "gender", "premium.frequency", "risk.state"),
        *("underwriting.age", "living.place", "annual.premium"),
    ]
    outcome = _first_true("surrender", {"surrendered": table["surrender"] == 1}, "not surrendered")
    return {"inputs": table[known_at_issue], "target": outcome}


def _us_life_type(table: pd.DataFrame) -> dict[str, Any]:
    term, cash = table["Face"] > 0, table["FaceCVLifePol"] > 0
    policy = _first_true("policy", {"both": term & cash, "term": term, "cash-value": cash}, "none")
    leaks = ["Face", "FaceCVLifePol", "CashCVLifePol", "BorrowCVLifePol", "NetValue"]
    codes = ["Gender", "MarStat", "Ethnicity", "SmarStat", "Sgender"]
    inputs = table.drop(columns=leaks).assign(
        **{code: table[code].map("code {:.0f}".format) for code in codes}
    )
    return {"inputs": inputs, "target": policy}


_ECDAT = "Croissant and Graves, R package Ecdat"
_CAS = "Dutang and Charpentier, R package CASdatasets"

DATASETS = {
    "au-health": Entry(
        "Australian health insurance contracts",
        f"Cameron and Trivedi (1986); table DoctorAUS in {_ECDAT}",
        "DoctorAUS.csv",
        _au_health,
    ),
    "us-health": Entry(
        "Health cover of married women in the US", f"Olson (1998); table HI in {_ECDAT}", "HI.csv", _us_health
    ),
    "life-simulated": Entry(
        "Simulated life-insurance policies",
        "Simulated by tansig from known class probabilities; no real customers",
        None,
        None,
    ),
    "be-motor": Entry("Belgian motor cover", f"Table beMTPL97 in {_CAS}", "beMTPL97.rda", _be_motor),
    "fr-motor-cover": Entry(
        "French motor cover", f"Table fremotor1prem0304a in {_CAS}", "fremotor1prem0304a.rda", _fr_motor_cover
    ),
    "fr-motor-premium": Entry(
        "French motor premiums",
        f"Table fremotor1prem0304a in {_CAS}",
        "fremotor1prem0304a.rda",
        _fr_motor_premium,
    ),
    "us-life-lapse": Entry(
        "Surrenders of US whole-life policies",
        f"Milhaud and Dutang (2018); table uslapseagent in {_CAS}",
        "uslapseagent.rda",
        _us_life_lapse,
    ),
    "us-life-type": Entry(
        "Life insurance of US households",
        f"Survey of Consumer Finances 2004, through Frees (2010); table ustermlife in {_CAS}",
        "ustermlife.rda",
        _us_life_type,
    ),
}
BUNDLED = ("au-health", "us-health", "life-simulated")  # These need no network.


def load_dataset(name: str) -> Dataset:
    """One of `DATASETS`, downloaded first if need be. Its columns are plain numbers and text."""
    check_choice("data set", name, DATASETS)
    entry = DATASETS[name]
    if entry.file is None or entry.select is None:
        return Dataset(name, entry.title, entry.origin, **_simulated())
    path = bundled("data") / entry.file if name in BUNDLED else downloaded(entry.file)
    checksum = sha256(path.read_bytes()).hexdigest()
    return Dataset(name, entry.title, entry.origin, checksum=checksum, **entry.select(_read(path)))


def _simulated() -> dict[str, Any]:
    from pandas.util import hash_pandas_object

    from tansig.data.simulation import simulate

    inputs, target, probabilities = simulate()
    checksum = sha256(hash_pandas_object(inputs.join(target)).to_numpy().tobytes()).hexdigest()
    return {"inputs": inputs, "target": target, "probabilities": probabilities, "checksum": checksum}


def _read(path: Path) -> pd.DataFrame:
    import pandas as pd

    if path.suffix == ".csv":
        return pd.read_csv(path)
    import rdata

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", 'Missing constructor for R class "Date"')  # No date is an input.
        table = rdata.read_rda(path)[path.stem].reset_index(drop=True).rename(columns=str)
    numbers = table.select_dtypes("number").columns
    typed = table.astype({column: "float64" if column in numbers else "str" for column in table})
    return typed.where(table.notna())  # Before version 3, pandas turns a gap into the text "nan".


def _first_true(name: str, cases: dict[str, pd.Series], otherwise: str) -> pd.Series:
    """For each row, the label of the first condition that holds."""
    import numpy as np
    import pandas as pd

    return pd.Series(np.select(list(cases.values()), list(cases), otherwise), name=name)
