import pandas as pd

from tansig.study.recommendation import recommend
from tansig.study.wording import across_data_sets


def advice(linear=2.0, **algorithms):
    """Each algorithm has a validation error, which is also its test error, and a time."""
    runs = pd.DataFrame(
        {"dataset": "a", "setting": name, "seed": seed, "val_perf": error, "test_perf": error}
        | {"seconds_to_validation_stop": seconds}
        for name, (error, seconds) in algorithms.items()
        for seed in range(6)
    )
    baselines = pd.DataFrame({"dataset": "a", "setting": "linear", "seed": range(6), "test_perf": linear})
    return recommend(runs, baselines)


def test_the_quickest_of_those_close_to_the_best_is_recommended():
    assert advice(best=(1.0, 9), quick=(1.009, 1))[0] == "Use quick."
    assert advice(best=(1.0, 9), quick=(1.011, 1))[0] == "Use best."
    assert advice(only=(1.0, 1))[0] == "No recommendation."


def test_a_linear_model_that_is_as_good_is_named():
    assert "linear model" in advice(1.0, best=(1.0, 9), quick=(2, 1))[1]
    assert "linear model" not in advice(1.1, best=(1.0, 9), quick=(2, 1))[1]


def test_verdicts_add_up_over_data_sets():
    assert across_data_sets(["reproduced", None]) == "Reproduced wherever judged"
    assert across_data_sets(["inconclusive", "not reproduced"]) == "Not reproduced or inconclusive"
    assert across_data_sets(["reproduced", "inconclusive", "not reproduced"]).startswith("Opposite")
    assert across_data_sets([None]) == "Not judged"
