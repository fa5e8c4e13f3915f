import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn import inspection
from sklearn import metrics as theirs

from tansig import FitNet, PatternNet
from tansig.data.catalogue import load_dataset
from tansig.data.simulation import simulate
from tansig.errors import InputError
from tansig.models.assessment import Outputs, gains, metrics
from tansig.models.baselines import baselines
from tansig.models.importance import permutation_importance


@settings(max_examples=15)
@given(st.integers(2, 6), st.integers(0, 999), st.sampled_from([0, 1, 8]))
def test_metrics_match_scikit_learn_with_and_without_ties(classes, seed, decimals):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(90) % classes)
    T = np.eye(classes)[labels]
    Y = (T + rng.normal(size=T.shape)).round(decimals)
    assert metrics(Outputs.of(labels, Y, "classification")) == pytest.approx(
        {
            "mse": theirs.mean_squared_error(T, Y),
            "R": pearsonr(T.ravel(), Y.ravel())[0],
            "r2": theirs.r2_score(T, Y),
            "accuracy": theirs.accuracy_score(labels, Y.argmax(axis=1)),
            "auc": theirs.roc_auc_score(T, Y),
        }
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("output", [np.nan, np.inf, 1e200])
def test_a_diverged_model_has_infinite_error_and_no_other_score(output):
    found = metrics(Outputs.of(["a", "b"], [[output, 0], [0, 1]], "classification"))
    assert found.pop("mse") == np.inf
    assert np.isnan(list(found.values())).all()


def test_a_class_absent_from_the_rows_is_left_out_of_the_auc():
    scored = Outputs.of(["a", "c"], [[0.8, 0.1, 0.1], [0.1, 0.2, 0.7]], "classification", ["a", "b", "c"])
    assert metrics(scored)["auc"] == 1
    assert set(gains(scored)["class"]) == {"a", "c"}


def test_unknown_classes_and_unequal_rows_are_refused():
    with pytest.raises(InputError, match="Unknown class 'z'"):
        Outputs.of(["a", "z"], np.eye(2), "classification", ["a", "b"])
    with pytest.raises(InputError, match="same rows"):
        Outputs.of([1.0, 2.0], [1.0], "regression")


def test_gains_of_a_perfect_and_of_a_constant_model():
    labels = np.arange(100) < 20
    perfect = gains(Outputs.of(labels, np.c_[~labels, labels], "classification"))
    assert perfect[perfect["class"] == "True"]["lift"][:4].tolist() == pytest.approx([5, 5, 10 / 3, 2.5])
    constant = gains(Outputs.of(labels, np.full((100, 2), 0.5), "classification"))
    np.testing.assert_allclose(constant["lift"], 1)


def test_baselines_on_real_data():
    data = load_dataset("au-health")
    X, T = (pd.get_dummies(part).to_numpy(float) for part in (data.inputs, data.target))
    test = np.arange(len(X)) % 3 == 0
    found = baselines(X[~test], T[~test], X[test], "classification")
    accuracy = {name: np.mean(Y.argmax(axis=1) == T[test].argmax(axis=1)) for name, Y in found.items()}
    assert accuracy == pytest.approx({"majority": 0.443, "logistic": 0.587, "boosting": 0.595}, abs=0.025)


def test_baselines_take_rare_and_absent_classes():
    labels = np.r_[np.zeros(100, int), np.full(100, 3), 2]
    X = labels[:, None] + 0.0
    for name, Y in baselines(X, np.eye(4)[labels], X, "classification").items():
        np.testing.assert_allclose(Y.sum(axis=1), 1)
        assert not Y[:, 1].any()
        assert name == "majority" or Y[150].argmax() == 3


def test_regression_baselines_ignore_units():
    x = np.linspace(-1, 1, 400)[:, None]
    T = np.c_[1e-6 * x**2, 1e6 * x]
    scores = {
        name: theirs.r2_score(T, Y, multioutput="raw_values").tolist()
        for name, Y in baselines(x, T, x, "regression").items()
    }
    expected = {"mean": [0, 0], "linear": [0, 1], "boosting": [1, 1]}
    assert scores == {name: pytest.approx(r2, abs=0.02) for name, r2 in expected.items()}


def test_importance_is_twice_the_share_of_variance_that_a_column_explains():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"idle": rng.normal(size=4000), "x": rng.normal(size=4000), "kind": rng.choice(["a", "b"], 4000)},
        index=rng.permutation(4000),
    )
    before, y = table.copy(), table["x"] + 4 * (table["kind"] == "a")
    model = FitNet(hidden=(), algorithm="trainlm", random_state=0).fit(table, y)
    found = permutation_importance(model, table, Outputs.of(y, y, "regression"))
    assert found["column"].tolist() == ["kind", "x", "idle"]
    assert found["importance"].tolist() == pytest.approx([2 * 4 / 5, 2 * 1 / 5, 0], abs=0.05)
    assert found["relative"][0] == 1
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("settings", [{"hidden": (6, 4)}, {"hidden": 5, "loss": "mse"}])
def test_importance_agrees_with_scikit_learn_s_shuffling_of_the_table(settings):
    X, y, _ = simulate(4000, classes=3)
    model = PatternNet(**settings, random_state=0).fit(X, y)
    scored = Outputs.of(y, model.predict_proba(X), "classification", model.classes_)

    def score(model, X, _):
        return -np.mean((model.predict_proba(X) - scored.targets) ** 2) / scored.targets.var(axis=0).mean()

    theirs = inspection.permutation_importance(model, X, y, scoring=score, n_repeats=20, random_state=0)
    ours = permutation_importance(model, X, scored, repeats=20).set_index("column")["importance"]
    assert ours[X.columns].tolist() == pytest.approx(theirs.importances_mean, rel=0.03)
