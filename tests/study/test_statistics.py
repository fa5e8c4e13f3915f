from math import inf, isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

from tansig.study.statistics import (
    Contrast,
    corrected_interval,
    corrected_t_test,
    holm,
    median_interval,
    relative_gain,
    sign_test,
)


@given(st.integers(0, 40), st.integers(1, 40), st.integers(0, 5))
def test_the_sign_test_is_scipys_binomial_test_without_the_ties(lower, higher, ties):
    test = sign_test([0] * lower + [2] * higher + [inf] * ties, [1] * (lower + higher) + [inf] * ties)
    assert test[:3] == (lower, higher, ties)
    assert test.p == pytest.approx(stats.binomtest(lower, lower + higher).pvalue)


@pytest.mark.parametrize("n", [6, 7, 10, 11, 30, 101])
def test_the_interval_is_scipys(n):
    values = np.random.default_rng(n).normal(size=n)
    expected = stats.quantile_test(values).confidence_interval(0.95)
    assert median_interval(values) == (np.median(values), expected.low, expected.high)


def test_five_seeds_give_no_interval_and_no_significance():
    median, low, high = median_interval([1, 2, 3, 4, 5])
    assert median == 3 and isnan(low) and isnan(high)
    assert sign_test([0] * 5, [1] * 5).direction == 0
    assert sign_test([0] * 6, [1] * 6).direction == -1


def test_misses_stay_in_the_median():
    assert median_interval([1, 2, 3, 4, 5, 6, 7, inf, inf, inf]) == (5.5, 2, inf)
    assert median_interval([1, 2, 3, 4] + [inf] * 6).middle == inf


def test_holms_correction_on_a_worked_example():
    tests = [Contrast(0, 0, 0, p, 0) for p in (0.01, 0.04, 0.03, 0.005)]
    assert [test.p for test in holm(tests)] == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_gains_of_perfect_and_of_diverged_models():
    assert relative_gain([2, 0, inf, inf, 1], [1, 0, inf, 1, inf]).tolist() == [0.5, 0, 0, 1, -inf]


def test_the_corrected_test_gives_scikit_learns_published_result():
    """Its example "Statistical comparison of models using grid search" has t = 0.750, one-sided p = 0.227."""
    X, y = make_moons(100, noise=0.352, random_state=1)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    rbf, linear = (
        cross_val_score(SVC(kernel=k), X, y, scoring="roc_auc", cv=folds) for k in ("rbf", "linear")
    )
    assert corrected_t_test(rbf - linear, 10 / 90).p / 2 == pytest.approx(0.227, abs=5e-4)
    mean, _, high = corrected_interval(rbf - linear, 10 / 90)
    assert mean / ((high - mean) / stats.t.ppf(0.975, 99)) == pytest.approx(0.750, abs=5e-4)


@given(st.integers(6, 40), st.floats(-2, 2), st.integers(0, 99))
def test_without_overlap_it_is_scipys_t_test_and_with_it_more_careful(n, shift, seed):
    values = np.random.default_rng(seed).normal(shift, size=n)
    plain, test = stats.ttest_1samp(values, 0), corrected_t_test(values)
    assert corrected_t_test(values, 0).p == pytest.approx(plain.pvalue)
    assert corrected_interval(values, 0)[1:] == pytest.approx(plain.confidence_interval())
    _, low, high = corrected_interval(values)
    assert test.p >= plain.pvalue and test.direction == (low > 0) - (high < 0)


def test_on_overlapping_splits_the_sign_test_finds_what_is_not_there_and_the_corrected_test_does_not():
    """Two models that are equally good on new rows differ by chance on each row of one table."""
    rng, found = np.random.default_rng(0), []
    for by_row in rng.normal(size=(300, 200)):
        differences = [by_row[rng.permutation(200)[:30]].mean() for _ in range(30)]
        found.append([sign_test(differences, 0).direction, corrected_t_test(differences).direction])
    by_signs, corrected = np.abs(found).mean(axis=0)
    assert by_signs > 0.3 and corrected < 0.08


def test_the_corrected_test_on_few_equal_or_infinite_differences():
    directions = [corrected_t_test(one).direction for one in ([-1] * 5, [-1] * 6, [0] * 6, [1] * 5 + [inf])]
    assert directions == [0, -1, 0, 0]
