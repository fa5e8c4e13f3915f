import hashlib
import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tansig.data import locations
from tansig.data.catalogue import DATASETS, load_dataset
from tansig.data.simulation import simulate
from tansig.errors import InputError
from tansig.models.baselines import baselines

FILE, CONTENT = "ustermlife.rda", b"the publisher's bytes"


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """The folder of a local server that stands for the publisher, so that no test reaches the real one."""
    folder = tmp_path / "served"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(locations, "CASDATASETS", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TANSIG_DATA", str(tmp_path / "cache"))
        yield folder
        server.shutdown()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setitem(locations.SHA256, FILE, hashlib.sha256(CONTENT).hexdigest())
    return tmp_path / "cache"


@pytest.mark.parametrize(
    ("name", "shape", "classes", "majority"),
    [
        ("au-health", (5190, 7), 4, 0.443),
        ("us-health", (22272, 7), 4, 0.391),
        ("life-simulated", (200_000, 3), 2, 0.5),
    ],
)
def test_bundled_sets(name, shape, classes, majority):
    data = load_dataset(name)
    shares = data.target.value_counts(normalize=True)
    assert (data.inputs.shape, len(shares)) == (shape, classes)
    assert shares.max() == pytest.approx(majority, abs=0.002)
    assert data.simulated == ("simulated" in data.title.lower()) == (name == "life-simulated")


@pytest.mark.parametrize(
    ("name", "shape", "majority"),
    [
        ("be-motor", (163_212, 10), 0.583),
        ("fr-motor-cover", (10_530, 7), 0.475),
        ("fr-motor-premium", (51_949, 19), None),
        ("us-life-lapse", (29_317, 7), 0.621),
        ("us-life-type", (500, 13), 0.406),
    ],
)
def test_downloaded_sets(name, shape, majority, reference, monkeypatch):
    monkeypatch.setenv("TANSIG_DATA", str(reference / "data" / "casdatasets"))
    data = load_dataset(name)
    assert data.inputs.shape == shape
    assert data.inputs.index.equals(data.target.index)
    assert data.checksum == locations.SHA256[DATASETS[name].file]
    assert not data.inputs.columns.str.contains("^Prem|Face|CVLife|NetValue|duration|claim|IDpol").any()
    assert (data.task == "regression") == (majority is None)
    if majority:
        assert data.target.value_counts(normalize=True).max() == pytest.approx(majority, abs=0.001)
    if name.startswith("fr-"):
        assert 1000 < data.groups.nunique() < len(data.groups) == shape[0]


def test_a_name_is_checked_without_pandas():
    code = "import sys, tansig.data.catalogue; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    with pytest.raises(InputError, match="Did you mean 'au-health'"):
        load_dataset("au_health")


def test_the_simulation_is_fixed_and_beyond_logistic_regression():
    data = load_dataset("life-simulated")
    T, X = pd.get_dummies(data.target).to_numpy(float), pd.get_dummies(data.inputs).to_numpy(float)
    true = data.probabilities.to_numpy()
    assert np.mean(true * (1 - true)) == pytest.approx(0.029089, abs=1e-6)
    floor = np.mean((true - T) ** 2)
    assert floor == pytest.approx(0.029, abs=0.001)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    logistic = baselines(X[:20_000], T[:20_000], X, "classification", names=["logistic"])["logistic"]
    assert np.mean((logistic - T) ** 2) > 1.5 * floor
    assert data.inputs["age"].dtype.kind == "i"


@settings(max_examples=8)
@given(st.integers(2, 20), st.integers(0, 99))
def test_simulated_classes_are_balanced_and_follow_their_probabilities(classes, seed):
    _, target, probabilities = simulate(20_000, classes, seed)
    drawn, true = pd.get_dummies(target), probabilities.to_numpy()
    assert list(drawn) == list(probabilities)
    assert true.min() >= 0
    np.testing.assert_allclose(true.sum(axis=1), 1)
    np.testing.assert_allclose(drawn.mean(), 1 / classes, atol=0.015)
    assert true[drawn.to_numpy()].mean() == pytest.approx((true**2).sum(axis=1).mean(), abs=0.01)


def test_a_file_is_downloaded_once(served, cache):
    (served / FILE).write_bytes(CONTENT)
    assert locations.downloaded(FILE).read_bytes() == CONTENT
    (served / FILE).unlink()
    assert locations.downloaded(FILE).samefile(cache / FILE)


@pytest.mark.parametrize("on_server", [None, CONTENT[:5]])
def test_a_failed_download_names_the_file_and_its_place(served, cache, on_server):
    if on_server:
        (served / FILE).write_bytes(on_server)
    with pytest.raises(InputError, match=f"Could not download {FILE}") as refusal:
        load_dataset("us-life-type")
    assert str(cache) in str(refusal.value)
    assert not list(cache.iterdir())


def test_another_file_of_the_same_name_is_not_overwritten(served, cache):
    (served / FILE).write_bytes(CONTENT)
    cache.mkdir()
    (cache / FILE).write_bytes(b"my own")
    with pytest.raises(InputError, match="SHA-256"):
        locations.downloaded(FILE)
    assert (cache / FILE).read_bytes() == b"my own"


def test_an_installed_package_finds_its_own_copy(tmp_path, monkeypatch):
    inside = tmp_path / "tansig" / "bundled" / "data"
    inside.mkdir(parents=True)
    monkeypatch.setattr(locations, "__file__", str(tmp_path / "tansig" / "data" / "locations.py"))
    assert locations.bundled("data").samefile(inside)
