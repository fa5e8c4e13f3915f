"""Algorithms from outside: how they are named and loaded, and that an edit never returns stale runs."""

import pickle
import subprocess
import sys

import pytest

from tansig import InputError, Study
from tansig.study.candidates import pickle_with_code, read_candidates
from tansig.study.fingerprint import digest
from tansig.study.parameters import read_options

RULE = """
import functools
from dataclasses import dataclass

import numpy as np
from tansig import Step

RATE = 0.5
TABLE = {"scale": np.array([1.0]), "names": {"a", "b", "c"}}


@dataclass
class Damping:
    share: float = 1.0

    @property
    def value(self):
        return self.share * 1.0


@functools.cache
def cached():
    return 1.0 + 0


def step(gradient, depth=1):
    return step(gradient, 0) if depth else [RATE * TABLE["scale"] * gradient for _ in "a"][0]


def rule(objective, weights, *, boost=1.0):
    while True:
        perf, gradient = objective.value_and_gradient(weights)
        yield Step(weights, perf, gradient)
        weights = weights - boost * Damping().value * cached() * step(gradient)
"""
# Each halves the step.
EDITS = [
    ("RATE = 0.5", "RATE = .25"),
    ("[1.0]", "[0.5]"),
    ("float = 1.0", "float = 0.5"),
    ("share * 1.0", "share * 0.5"),
    ("1.0 + 0", "0.5 + 0"),
    ("* gradient for", "* gradient / 2 for"),
    ("boost=1.0", "boost=0.5"),
    ("- boost", "- 0.5 * boost"),
]


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TANSIG_STORE", raising=False)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "mine.py").write_text(RULE)
    return tmp_path / "mine.py"


@pytest.fixture(scope="module")
def errors():
    """Of the built-in descent, which the rule should match."""
    study = Study("au-health", "a=traingd,b=traingd", 1, 3, options="a.lr=0.5,b.lr=0.25")
    return study.run()["train_perf"].tolist()


def in_a_cell(source, namespace=None):
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    exec(source, namespace)
    return namespace["rule"]


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit[1])
@pytest.mark.parametrize("source", ["mine.py:rule", "mine:rule", "a cell"])
def test_an_edit_repeats_its_own_runs_and_no_others(mine, errors, source, edit):
    study = Study("au-health", "trainlm", 1, 3)

    def run(text):
        mine.write_text(text)
        return study.run(["trainlm", in_a_cell(text) if source == "a cell" else source])

    before, again, after = run(RULE), run(RULE), run(RULE.replace(*edit))
    assert before.equals(again) and before.iloc[0].equals(after.iloc[0])
    assert [before["train_perf"][1], after["train_perf"][1]] == pytest.approx(errors, rel=1e-12)


def test_a_study_that_is_open_sees_a_changed_constant(mine, errors):
    cell = {"__name__": "__main__"}
    study = Study("au-health", {"file": "mine.py:rule", "cell": in_a_cell(RULE, cell)}, 1, 3)
    assert study.run()["train_perf"].tolist() == pytest.approx([errors[0]] * 2)
    cell["RATE"] = 0.25
    mine.write_text(RULE.replace(*EDITS[0]))
    assert study.run()["train_perf"].tolist() == pytest.approx([errors[1]] * 2)


def test_a_key_is_the_same_in_every_process_and_follows_the_files_beside(mine):
    def key():
        code = "from tansig.study.candidates import Candidate; print(Candidate('', 'a/mine.py:rule', {}).key)"
        return subprocess.check_output([sys.executable, "-B", "-c", code])

    (mine.parent / "a").mkdir()
    (mine.parent / "a" / "mine.py").write_text(RULE.replace("[RATE", "[beside.RATE") + "import beside")
    (mine.parent / "a" / "beside.py").write_text("RATE = 1")
    first = key()
    assert key() == first
    (mine.parent / "a" / "beside.py").write_text("RATE = 2")
    assert key() != first


def test_what_cannot_be_compared_is_never_reused():
    rule = in_a_cell("from threading import Lock\nlock = Lock()\ndef rule(): return lock")
    assert digest(rule) != digest(rule)


def test_a_rule_travels_with_its_code(mine, tmp_path_factory):
    (mine.parent / "travelling_helper.py").write_text("def three(): return 3")
    mine.write_text("import travelling_helper\ndef rule(objective, w): yield travelling_helper.three()")
    rule = read_candidates("mine.py:rule", {})["rule"].algorithm.rule
    code = "import pickle, sys; print(next(pickle.load(sys.stdin.buffer)(0, 0)))"
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    said = subprocess.check_output([sys.executable, "-c", code], input=pickle_with_code(rule), cwd=elsewhere)
    assert said.strip() == b"3"
    assert pickle.loads(pickle_with_code(Study)) is Study


def test_one_algorithm_appears_twice_with_its_own_options():
    study = Study("au-health", "traingd, fast=traingd", 1, 3, options=["traingd.lr=0.02", "fast.lr=0.3"])
    for runs in study.run(), study.run("traingd,fast"), study.run("traingd,fast=traingd"):
        assert runs["algorithm"].tolist() == ["traingd", "fast"]
        assert runs["changes"].tolist() == ["epochs=3, lr=0.02", "epochs=3, lr=0.3"]


def test_options_are_read_from_text():
    expected = {"a": {"lr": 1e-4, "pair": (1, 2)}, "b.c": {"most": float("inf"), "reading": "additive"}}
    assert read_options("a.lr=1e-4,a.pair=(1,2), b.c.most = inf,b.c.reading=additive") == expected


@pytest.mark.parametrize(
    ("algorithms", "options", "message"),
    [
        ("other.py:rule", "", "no file other.py"),
        ("absent.inner:rule", "", "no module 'absent.inner'"),
        ("mine.py:rul", "", "Did you mean 'rule'"),
        ("mine.py", "", "FILE.py:FUNCTION"),
        ("broken.py:rule", "", "broken.py cannot be loaded: SyntaxError.*line 1"),
        ("traingd,traingd", "", "'traingd' is taken.*other=traingd"),
        ("trainlm=mine.py:rule", "", "'trainlm' is taken"),
        ("boosting=traingd", "", "'boosting' is taken"),
        ("mine.py:rule", "rule.bost=1", "Did you mean 'boost'"),
        ("traingd", "traingdm.lr=1", "Unknown algorithm in the options 'traingdm'"),
        ("traingd", "traingd.lr=-1", "above 0"),
        ("traingd", "lr=1", "ALGORITHM.NAME=VALUE"),
        ("traingd", "traingd.lr=1,traingd.lr=2", "set twice.*other=traingd"),
        ("traingd", {"lr": 1}, "by algorithm"),
    ],
)
def test_refusals(mine, algorithms, options, message):
    (mine.parent / "broken.py").write_text("def rule(:")
    with pytest.raises(InputError, match=message):
        Study("au-health", algorithms, options=options)
