import pandas as pd
import pytest

from tansig.study.recommendation import recommend
from tansig.study.wording import lower_to_higher

ROWS = {"small": 500, "medium": 5000, "large": 50_000}


def advice(linear=2.0, **algorithms):
    """Each algorithm has a time, and on each data set a validation error that is also its test error."""
    runs = pd.DataFrame(
        {"dataset": dataset, "setting": name, "seed": seed, "val_perf": error, "test_perf": error}
        | {"seconds_to_validation_stop": seconds}
        for name, (seconds, *errors) in algorithms.items()
        for dataset, error in zip(ROWS, errors, strict=True)
        for seed in range(6)
    )
    baselines = runs[["dataset", "seed"]].drop_duplicates().assign(setting="linear", test_perf=linear)
    return recommend(runs, baselines, ROWS)


def test_trainlm_stays_unless_it_is_behind_on_most_data_sets():
    assert advice(trainlm=(9, 1.009, 1.009, 1.009), other=(1, 1, 1, 1))[0] == "Use trainlm."
    assert advice(trainlm=(1, 1, 1.011, 1.011), other=(9, 1, 1, 1))[0] == "Use other."
    assert advice(one=(1, 1, 1, 1.009), other=(9, 1, 1, 1))[0] == "Use other."
    assert advice(only=(1, 1, 1, 1))[0] == "No recommendation."


def test_the_advice_goes_by_size_only_if_the_smallest_table_is_an_exception():
    words, reasons = advice(trainlm=(1, 1.05, 1, 1), other=(9, 1, 1, 1))
    assert words == "Use trainlm, or other on small tables." and "5.0% behind other on small" in reasons
    words, reasons = advice(trainlm=(1, 1, 1.05, 1), other=(9, 1, 1, 1))
    assert words == "Use trainlm." and "5.0% behind other on medium" in reasons


def test_a_quicker_algorithm_is_named_only_if_it_is_as_good():
    assert "other came as close, in less time" in advice(trainlm=(9, 1, 1, 1), other=(1, 1, 1, 1))[1]
    assert "less time" not in advice(trainlm=(9, 1, 1, 1), other=(1, 1, 1, 1.02))[1]


def test_a_linear_model_that_is_as_good_is_named():
    assert "On large, a linear model" in advice(1.0, best=(9, 0.9, 0.9, 1), quick=(1, 2, 2, 2))[1]
    assert "linear model" not in advice(1.1, best=(9, 0.9, 0.9, 1), quick=(1, 2, 2, 2))[1]


@pytest.mark.parametrize(
    ("least", "most", "words"),
    [
        (-0.594, -0.004, "0.4% to 59.4% lower"),
        (-0.0001, 0.023, "up to 2.3% higher"),
        (-0.01, 0.02, "1.0% lower to 2.0% higher"),
        (-0.01, -0.01, "1.0% lower"),
        (0, 0, "no lower or higher"),
    ],
)
def test_a_range_in_words(least, most, words):
    assert lower_to_higher(least, most) == words
