import numpy as np
import pandas as pd
import pytest

from customers import customers
from tansig import InputError
from tansig.data.task import define_problem, infer_task

TABLE = customers(400)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["a", "b", "c"], "classification"),
        ([0, 1, 1], "classification"),
        ([1.0, 2.0, 3.0] * 5, "classification"),
        ([0.5, 1.5, 2.5] * 5, "regression"),
        ([*range(11)] * 5, "regression"),
        ([10, 25, 70, 31], "regression"),
    ],
)
def test_the_task_follows_from_the_target(values, task):
    assert infer_task(pd.Series(values)) == task


def test_roles_and_rows_without_a_target():
    table = TABLE.assign(bought=(TABLE["bought"] == "yes").astype(float).mask(TABLE.index < 7))
    problem = define_problem(table, " BOUGHT", drop=["id,joined"], group="City", weights="share")
    assert list(problem.inputs) == ["age", "balance"]
    assert (problem.unlabelled, len(problem.groups), problem.target.dtype) == (7, 393, np.int64)
    assert problem.weights[0] == TABLE["share"][7]
    assert problem.notes() == ["Rows left out for want of a target: 7."]


def test_several_targets_mean_regression():
    problem = define_problem(TABLE, "age,balance")
    assert (problem.task, problem.target_names) == ("regression", ["age", "balance"])


def test_leaks_are_found_and_honest_columns_are_not():
    bought, noise = TABLE["bought"] == "yes", np.random.default_rng(1).random(len(TABLE))
    leaks = {"status": bought.map({True: "won", False: "lost"}), "paid": bought * noise}
    leaks["closed"] = TABLE["joined"].where(bought)
    assert set(define_problem(TABLE.assign(**leaks), "bought").leaks) == set(leaks)
    assert set(define_problem(TABLE.assign(fee=np.exp(TABLE["share"])), "share").leaks) == {"fee"}
    rare = TABLE.assign(bought=noise > 0.98, score=noise)
    assert set(define_problem(rare, "bought").leaks) == {"score"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "bougth"}, "Did you mean 'bought'"),
        ({"target": "one"}, "only one class"),
        ({"target": "none"}, "No row has a value"),
        ({"target": "joined"}, "holds dates"),
        ({"target": "city", "task": "regression"}, "needs numbers"),
        ({"target": ["age", "city"], "task": "classification"}, "one target"),
        ({"target": "age", "weights": "balance"}, "none negative"),
        ({"target": "age", "group": "age"}, "is the target"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(InputError, match=cause):
        define_problem(TABLE.assign(one="a", none=np.nan), **arguments)


@pytest.mark.parametrize("mean", [0.15, 0.5, 1, 2])
@pytest.mark.parametrize("rows", [400, 50_000])
def test_counts_are_amounts(mean, rows):
    assert infer_task(pd.Series(np.random.default_rng(0).poisson(mean, rows))) == "regression"


@pytest.mark.parametrize(
    "rows",
    [
        {0: 50, 1: 50, 2: 50},
        {0: 59, 1: 71, 2: 48},
        {0: 200, 1: 10, 2: 60},
        {1: 300, 2: 60, 3: 9},
        {0: 99, 1: 1},
    ],
)
def test_numbered_classes_are_not_counts(rows):
    problem = define_problem(pd.DataFrame({"y": np.repeat(list(rows), list(rows.values())), "x": 1}), "y")
    assert problem.task == "classification"
    assert any("task='regression'" in note for note in problem.notes()) == (len(rows) > 2)


@pytest.mark.parametrize("gap", ["NA", "n/a", "?", "null"])
def test_a_gap_word_is_no_class_unless_the_column_is_named_as_text(gap):
    table = TABLE.assign(bought=TABLE["bought"].mask(TABLE.index < 30, gap))
    with pytest.raises(InputError, match=r"missing=\{'bought'.*text='bought'"):
        define_problem(table, "bought")
    assert define_problem(table.astype({"bought": "category"}), "bought").target.nunique() == 3


def test_a_wild_target_is_refused_with_its_row_in_the_table():
    table = TABLE.assign(share=[np.nan, 0.5, 7e6, *TABLE["share"][3:]])
    with pytest.raises(InputError, match="row 3"):
        define_problem(table, "share")
    assert define_problem(table, "share", keep_extremes=True).target.max() == 7e6


def test_an_exposure_is_no_input_and_makes_the_target_an_amount():
    table = TABLE.assign(claims=TABLE["age"] % 2)
    problem = define_problem(table, "claims", exposure="SHARE")
    assert (problem.task, "share" in problem.inputs) == ("regression", False)
    assert problem.exposure.equals(TABLE["share"])
    assert define_problem(table, "claims", loss="poisson").task == "regression"
    with pytest.raises(InputError, match="Only amounts"):
        define_problem(table, "claims", "classification", exposure="share")
