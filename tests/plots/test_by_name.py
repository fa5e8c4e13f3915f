import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from tansig import FitNet, PatternNet, load
from tansig.data.simulation import simulate
from tansig.errors import InputError
from tansig.plots.by_name import KINDS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def texts(figure):
    return {text.get_text() for text in figure.findobj(Text)}


@pytest.fixture(scope="module")
def customers():
    X, y, _ = simulate(1000)
    y[:10] = None
    return PatternNet(hidden=4, epochs=30, max_fail=6, test_fraction=0.2, random_state=0).fit(X, y), X, y


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("fit", "surface")])
def test_each_plot_is_one_call(customers, kind):
    model, X, y = customers
    figure = model.plot(kind, X, y, title="Mine")
    assert figure.get_suptitle() == "Mine"
    assert any(ax.has_data() for ax in figure.axes)


def test_the_fitted_table_is_split_and_another_is_not(customers):
    model, X, y = customers
    test = model.split_.test
    accuracy = model.score(X.iloc[test], y.iloc[test])
    assert {"Test rows", f"Accuracy {accuracy:.1%} on 198 rows"} <= texts(model.plot("confusion", X, y))
    assert len(model.plot("regression", X, y).axes) == 4
    X, y = X[::-1], y[::-1]
    assert f"Accuracy {model.score(X, y):.1%} on 990 rows" in texts(model.plot("confusion", X, y))
    assert len(model.plot("regression", X, y).axes) == 1


def test_importance_is_by_source_column(customers):
    model, X, y = customers
    ax = model.plot("importance", X.iloc[:, ::-1].assign(extra=1), y).axes[0]
    first, *others = (label.get_text() for label in ax.get_yticklabels())
    assert (first, sorted(others)) == ("age", ["area", "occupation"])


def test_a_reloaded_model_plots(customers, tmp_path):
    model, X, y = customers
    model.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert texts(again.plot()) == texts(model.plot())
    assert again.plot("roc", X, y).axes[0].has_data()


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: pd.DataFrame(x, columns=["dose"])])
def test_the_fit_plot_draws_the_predictions(wrap):
    x = np.linspace(3, 0, 60)[:, None]
    X, y = wrap(x), np.sin(x[:, 0])
    model = FitNet(hidden=3, epochs=20, random_state=0).fit(X, y)
    curve = model.plot("fit", X, y).axes[0].lines[-1]
    np.testing.assert_allclose(curve.get_xydata(), np.c_[x, model.predict(X)][::-1])
    assert model.plot("importance", X, y).axes[0].patches[0].get_width() > 1


@pytest.mark.parametrize(
    ("kind", "with_data", "message"),
    [("confusoin", True, "Did you mean 'confusion'"), ("roc", False, "needs data"), ("fit", True, "has 3")],
)
def test_refusals(customers, kind, with_data, message):
    model, *data = customers
    with pytest.raises(InputError, match=message):
        model.plot(kind, *(data if with_data else ()))
