import re
from base64 import b64decode
from datetime import datetime
from html import escape
from pathlib import Path

import nbformat
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

from customers import customers
from tansig import InputError, extras, load
from tansig.interactive import explore

pytest.importorskip("ipywidgets")


@pytest.fixture
def page():
    import sklearn.ensemble  # noqa: F401  Loads its threads, so that the limit finds them.

    page = explore()
    page.hidden.value, page.epochs.value = "3", "10"
    with threadpool_limits(1):
        yield page


def upload(page, content, name="customers.csv"):
    about = {"name": name, "type": "", "size": len(content), "last_modified": datetime.now()}
    page.upload.value = [about | {"content": memoryview(content)}]


def csv(table):
    return table.to_csv(index=False).encode()


def test_all_are_scored_on_the_same_rows_and_the_download_is_the_model(page, tmp_path):
    table = customers().eval("balance = balance + 200 * age")[["age", "share", "balance"]]
    upload(page, csv(table))
    page.target.value, page.algorithms.value = "balance", ["trainbr", "trainlm"]
    page.start.click()
    scores = page.comparison.scores
    assert list(scores) == ["trainbr", "trainlm", "baseline: mean", "baseline: linear", "baseline: boosting"]
    assert page.figures.value.count("<img") == 2

    X, y = table[["age", "share"]], table["balance"]
    for name, content in re.findall(r'model-(\w+).json" href="[^,]*,([^"]*)"', page.scores.value):
        (tmp_path / name).write_bytes(b64decode(content))
    first, second = load(tmp_path / "trainbr"), load(tmp_path / "trainlm")
    train, _, test = first.split_
    assert np.array_equal(test, second.split_.test)
    linear = LinearRegression().fit(X.iloc[train], y.iloc[train])
    for name, model in {"trainbr": first, "trainlm": second, "baseline: linear": linear}.items():
        assert scores[name]["r2"] == pytest.approx(model.score(X.iloc[test], y.iloc[test]))


def test_a_doubt_is_settled_in_the_page_and_not_carried_to_the_next_file(page):
    table = customers()
    table.loc[:9, "age"] = -200
    upload(page, csv(table))
    assert "add -200 under “Missing”" in page.file_notes.value
    assert page.reading.selected_index == 0
    page.target.value = "bought"
    page.start.click()
    assert "holds -200" in page.notes.value

    page.options["missing"].value = "-200"
    assert "-200" not in page.file_notes.value + page.notes.value
    page.start.click()
    assert page.comparison.trained["automatic"].problem.inputs["age"].isna().sum() == 10

    upload(page, csv(table))
    assert "holds -200" in page.file_notes.value
    assert not page.results.children


def test_a_real_untidy_file_is_settled_too(page, reference):
    page.path.value = str(reference / "data" / "untidy" / "AirQualityUCI.csv")
    assert "IN DOUBT" in page.columns.value
    page.options["missing"].value = "-200"
    assert "9,357 rows" in page.columns.value
    assert "IN DOUBT" not in page.columns.value


def test_a_data_set_comes_with_its_target(page):
    page.dataset.value = "au-health"
    assert (page.target.value, page.group.value) == ("insurance", None)
    assert "5,190 rows" in page.columns.value


def test_errors_show_in_the_page_as_text(page):
    page.start.click()
    assert "Choose a data set or a file" in page.notes.value
    upload(page, b"not a workbook", "<b>.xlsx")
    assert escape("<b>.xlsx: It is empty, damaged") in page.file_notes.value
    upload(page, csv(customers().assign(**{"<i>": "<u>"})))
    assert "<i>" not in page.columns.value
    for field, value, cause in [
        (page.target, None, "Choose a target"),
        (page.target, "<i>", escape("'<i>' has only one class, '<u>'")),
        (page.target, "bought", "Download"),
        (page.algorithms, [], "at least one algorithm"),
        (page.hidden, "many", "takes a whole number"),
    ]:
        field.value = value
        page.start.click()
        assert cause in page.notes.value + page.scores.value
        assert not page.start.disabled


def test_a_missing_extra_names_its_command(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=re.escape('pip install "tansig[lab]"')):
        explore()


def test_the_notebook_is_stored_clean():
    notebook = nbformat.read(Path(__file__).parents[2] / "notebooks" / "explore.ipynb", 4)
    assert "widgets" not in notebook.metadata
    assert not any(cell.get("outputs") for cell in notebook.cells)
