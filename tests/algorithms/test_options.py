import numpy as np
import pytest

from objectives import Curve, Quadratic
from tansig import ALGORITHMS, InputError, Network, Objective, train
from tansig.algorithms import check_algorithm


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_default_is_accepted_and_every_option_is_checked(name):
    defaults = ALGORITHMS[name].options
    assert check_algorithm(name, defaults) is ALGORITHMS[name]
    for option in defaults:
        for value in (-1, np.nan, "0.1", [0.1]):
            with pytest.raises(InputError, match=option):
                check_algorithm(name, {option: value})


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("trainml", {}, "Did you mean 'trainlm'.*traingd"),
        ("trainlm", {"mu_incr": 5}, "Did you mean 'mu_inc'"),
        ("trainlm", {"lr": 0.1}, "Valid: mu, mu_dec, mu_inc, mu_max"),
        ("trainlm", {"mu_inc": 1}, "mu_inc must be a number above 1"),
        ("trainlm", {"mu": 10, "mu_max": 1}, "mu <= mu_max"),
        ("trainlm", "mu=1", "options must map"),
        ("traingdm", {"mc": 1}, "mc must be"),
        ("traingd", {"lr": True}, "lr must be"),
        ("incremental", {"batch_size": 2.5}, "whole number"),
        ("normalized-adaptive", {"reading": "additiv"}, "memoryless"),
        ("normalized-adaptive", {"lr": 0.01}, "lr_min <= lr <= lr_max"),
        ("traincgp", {"searchFcn": "srchgol"}, "srchcha, srchbac"),
        ("trainbfg", {"alpha": 0.5}, "alpha <= beta"),
    ],
)
def test_refusals_name_the_cause(name, options, message):
    with pytest.raises(InputError, match=message):
        check_algorithm(name, options)


@pytest.mark.parametrize(
    ("name", "lacking"),
    [
        ("trainlm", "gauss_newton"),
        ("newton", "hessian or hessian_product"),
        ("incremental", "n_rows and sample"),
    ],
)
def test_an_objective_is_refused_for_what_it_lacks(name, lacking):
    with pytest.raises(InputError, match=f"{name} needs {lacking}, which Curve lacks"):
        train(Curve(abs, np.sign), [1.0], name)


@pytest.mark.parametrize("name", ["newton", "trainbfg", "gauss-newton", "trainlm", "trainbr"])
def test_matrices_that_cannot_fit_are_refused_before_any_work(name):
    objective = Quadratic(2)
    objective.n_errors = 2
    with pytest.raises(InputError, match=r"GB for its 2,000,000 x 2,000,000 .*algorithm='trainscg'"):
        train(objective, np.zeros(2_000_000), name)


def test_trainbr_refuses_a_second_penalty():
    objective = Objective(Network((1, 1), ("purelin",)), np.ones((2, 1)), np.ones((2, 1)), regularization=0.1)
    with pytest.raises(InputError, match="regularization"):
        train(objective, np.ones(2), "trainbr")
