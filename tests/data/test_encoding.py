import json
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from members import members
from tansig import Network, Objective
from tansig.data.encoding import SCALINGS, Encoding
from tansig.data.spellings import common_spellings
from tansig.data.summaries import Summary
from tansig.errors import InputError

TABLE = members()[0]


def encode(values, new=None, **options):
    encoding = Encoding.learn(pd.DataFrame({"c": values}), **options)
    return encoding.transform(pd.DataFrame({"c": values if new is None else new}))


@pytest.mark.parametrize(
    ("scaling", "scaler"), [("standard", StandardScaler()), ("mapminmax", MinMaxScaler((-1, 1)))]
)
def test_scaling_agrees_with_scikit_learn_on_the_training_rows(scaling, scaler):
    X = np.random.default_rng(0).lognormal(size=(30_000, 7))
    rows = np.arange(0, len(X), 2)
    encoded = Encoding.learn(X, scaling, rows=rows).transform(X)
    np.testing.assert_allclose(encoded, scaler.fit(X[rows]).transform(X), atol=1e-11)
    np.testing.assert_array_equal(Encoding.learn(pd.DataFrame(X), scaling, rows=rows).transform(X), encoded)


def test_weights_count_as_repeats():
    rng = np.random.default_rng(0)
    X, repeats = rng.normal(size=(50, 3)), rng.integers(1, 4, 50)
    X[::7, 1] = np.nan
    weighted = Encoding.learn(X, weights=repeats.astype(float)).transform(X)
    np.testing.assert_allclose(weighted, Encoding.learn(X.repeat(repeats, axis=0)).transform(X), atol=1e-12)


@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6), (1e-3, 1e6)])
def test_units_do_not_matter(factor, shift):
    X = np.random.default_rng(0).normal(size=(500, 2))
    X[:, 1] = X[:, 1] > 1
    moved = X * factor + shift
    np.testing.assert_allclose(
        Encoding.learn(moved).transform(moved), Encoding.learn(X).transform(X), atol=1e-6
    )


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_extreme_magnitudes_still_give_inputs_of_order_one(factor):
    assert 0.3 < encode(np.arange(9.0) * factor).std() < 3


def test_two_valued_columns_are_zero_and_one_however_they_are_stored():
    flags = np.arange(40) % 4 == 0
    for values in (flags, flags * 3 + 1, flags.astype(str), np.where(flags, "yes", "no"), pd.array(flags)):
        np.testing.assert_array_equal(encode(values)[:, 0], flags)


def test_mapminmax_maps_every_input_to_both_ends():
    encoding = Encoding.learn(TABLE.drop(columns="joined"), "mapminmax")
    X = encoding.transform(TABLE)
    np.testing.assert_allclose([X.min(axis=0), -X.max(axis=0)], -1)


def test_a_gap_takes_the_mean_and_an_indicator_if_training_had_gaps():
    np.testing.assert_array_equal(encode([1, 2, 6, None], scaling="none"), [[1, 0], [2, 0], [6, 0], [3, 1]])
    np.testing.assert_array_equal(encode([1, 2, 6], [np.nan], scaling="none"), [[3]])


def test_an_unseen_level_takes_the_pool_or_else_the_average():
    np.testing.assert_array_equal(encode(list("aabc"), ["z", None]), [[0.5, 0.25, 0.25]] * 2)
    with_rare = list("ab" * 300) + [f"rare {number}" for number in range(20)]
    np.testing.assert_array_equal(encode(with_rare, ["a", "rare 3", "z"]), [[1, 0, 0], [0, 0, 1], [0, 0, 1]])


def test_na_and_none_are_categories():
    encoding = Encoding.learn(pd.DataFrame({"c": ["NA", "None", "EU", None] * 5}))
    assert encoding.input_names == ["c=(gap)", "c=eu", "c=na", "c=none"]


def test_codes_match_as_numbers_and_as_text():
    codes = ["007", "010", "120"] * 5
    for new in ([7, 10, 120], [7.0, 10.0, 120.0], [" 7", "10.0", "0120"], pd.Categorical([7, 10, 120])):
        np.testing.assert_array_equal(encode(codes, new), encode(codes)[:3])


def test_a_few_words_among_many_numbers_are_gaps():
    numbers = [*range(30), np.nan, np.nan]
    np.testing.assert_allclose(encode([*map(str, range(30)), "refused", "n/a"]), encode(numbers), atol=1e-14)


@pytest.mark.parametrize(
    "resave",
    [
        lambda table: table.astype(str).where(table.notna()),
        lambda table: table.astype(object),
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.assign(region=" " + table.region.str.upper(), joined=table.joined.dt.date),
        lambda table: table.assign(region=table.region.astype("category")),
    ],
)
def test_storage_changes_neither_learning_nor_encoding(resave):
    encoding, other = Encoding.learn(TABLE), resave(TABLE)
    expected = encoding.transform(TABLE)
    np.testing.assert_allclose(encoding.transform(other), expected, atol=1e-12)
    np.testing.assert_allclose(encoding.transform(other[:1]), expected[:1], atol=1e-12)
    np.testing.assert_allclose(Encoding.learn(other).transform(TABLE), expected, atol=1e-9)


def test_columns_are_found_by_name():
    encoding = Encoding.learn(TABLE)
    other = TABLE.drop(columns="note").assign(extra=1).iloc[:, ::-1].rename(columns=lambda c: f" {c.upper()}")
    np.testing.assert_array_equal(encoding.transform(other), encoding.transform(TABLE))
    with pytest.raises(InputError, match="lacks the column 'age'"):
        encoding.transform(TABLE.drop(columns="age"))
    with pytest.raises(InputError, match="2 columns named 'age'"):
        encoding.transform(pd.concat([TABLE, TABLE.age], axis=1))


def test_useless_columns_are_named_and_real_predictors_kept():
    count = np.arange(len(TABLE))
    table = TABLE.assign(
        x=count, paid=count, store_id=count % 9 * 1000, ref=[f"R-{n}" for n in count], e=None
    )
    assert Encoding.learn(table).left_out == {
        "Customer ID": "identifier",
        "country": "constant",
        "note": "free text",
        "ref": "identifier",
        "e": "empty",
    }


@pytest.mark.parametrize(
    ("learnt", "new", "message"),
    [
        ([1, 2, np.inf], None, "'c' holds an infinity"),
        ([1, 2, 3], [1, -np.inf], "'c' holds an infinity"),
        ([1, 2, 3], ["1", "many"], "row 2 has 'many'"),
        (["2020-01-01", "2020-02-01"], ["01/02/2020"], "should hold dates"),
        ([0.3, 0.1 + 0.2], None, r"No column is left.*'c' \(constant\)"),
    ],
)
def test_bad_columns_are_refused_by_name(learnt, new, message):
    with pytest.raises(InputError, match=message):
        encode(learnt, new)


@given(st.lists(st.integers(0, len(TABLE)), max_size=3), st.sampled_from(SCALINGS))
def test_summaries_of_chunks_add_up_to_the_whole(cuts, scaling):
    edges = [0, *sorted(cuts), len(TABLE)]
    summary = reduce(add, (Summary.of(TABLE[a:b]) for a, b in pairwise(edges)))
    merged, whole = Encoding.from_summary(summary, scaling), Encoding.learn(TABLE, scaling)
    np.testing.assert_allclose(merged.transform(TABLE), whole.transform(TABLE), rtol=1e-12, atol=1e-9)


def test_a_chunk_with_an_empty_column_merges_with_text():
    text, empty = pd.DataFrame({"c": list("aab")}), pd.DataFrame({"c": [np.nan] * 3})
    merged = Encoding.from_summary(Summary.of(empty) + Summary.of(text))
    assert merged == Encoding.learn(pd.DataFrame({"c": [None] * 3 + list("aab")}))


def test_a_view_gives_the_rows_of_the_whole():
    rows = np.arange(5, 200, 3)
    for table in (TABLE, TABLE[["age", "income"]].to_numpy(), TABLE[["age"]]):
        encoding = Encoding.learn(table)
        view = encoding.view(table).take(rows)
        assert view.shape == (len(rows), encoding.n_inputs)
        np.testing.assert_array_equal(view[10:30], encoding.transform(table)[rows[10:30]])


def test_an_encoding_survives_json():
    encoding = Encoding.learn(TABLE)
    assert Encoding.from_dict(json.loads(json.dumps(encoding.to_dict()))) == encoding


def test_declared_codes_count_as_gaps():
    encoding = Encoding.learn(TABLE).with_missing({"age": [-999], "region": ["Unknown"]})
    gaps = encoding.transform(TABLE.assign(age=np.nan, region=None))
    for code in (-999, "-999.0"):
        np.testing.assert_array_equal(encoding.transform(TABLE.assign(age=code, region="unknown")), gaps)


def test_yes_and_no_may_arrive_as_booleans():
    np.testing.assert_array_equal(encode(["Yes", "No", "No"], [True, False]), [[1], [0]])


def test_masked_values_are_gaps():
    X = np.ma.masked_equal([[1], [3], [-999]], -999)
    np.testing.assert_array_equal(Encoding.learn(X, "none").transform(X), [[1, 0], [3, 0], [2, 1]])


def test_a_repeated_identifier_is_told_from_a_category_by_its_name():
    codes = [f"c{number % 300}" for number in range(900)]
    table = pd.DataFrame({"customer_id": codes, "postcode": codes})
    assert Encoding.learn(table).left_out == {"customer_id": "identifier"}


def test_a_rare_flag_with_filled_gaps_is_not_blown_up():
    flag = np.r_[np.ones(3), np.full(50, 0.003), np.zeros(947)][:, None]
    assert np.array_equal(Encoding.learn(flag).transform(flag), flag)


@pytest.mark.parametrize("n_levels", [99, 100, 101, 3000])
def test_every_common_level_has_an_input_however_many_there_are(n_levels):
    codes = np.random.default_rng(0).permutation(n_levels * 5) % n_levels
    table = pd.DataFrame({"c": [f"p{code:04}" for code in codes], "x": np.sin(codes)})
    encoding = Encoding.learn(table)
    inputs = encoding.transform(table[:300])
    np.testing.assert_array_equal(inputs[:, encoding.slices["c"]], np.eye(n_levels)[codes[:300]])
    assert encoding.narrowed().n_inputs == min(n_levels, 101) + 1


def test_levels_of_few_rows_are_kept_where_pooling_would_lose_most_rows():
    assert encode([f"p{row % 1000}" for row in range(3000)]).shape[1] == 1000


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("columns", [["wide", "age", "region", "wider", "shop"], ["wide"]])
def test_codes_reach_the_network_as_their_ones_and_zeros_would(columns, dtype):
    rng = np.random.default_rng(0)
    table = members(9000)[0].assign(
        wide=rng.integers(120, size=9000), wider=rng.zipf(1.2, 9000) % 900, shop=rng.integers(30, size=9000)
    )
    table = table.astype(dict.fromkeys(["wide", "wider", "shop"], "category"))[columns]
    encoding = Encoding.learn(table)
    view = encoding.view(table.assign(wide=table.wide.astype(float).mask(rng.random(9000) < 0.1, 999)))
    assert encoding.n_dense_inputs < 40
    network = Network((encoding.n_inputs, 3, 1), ("tansig", "purelin"))
    weights, y = network.initial_weights(0), rng.normal(size=9000)
    np.testing.assert_allclose(network.predict(weights, view), network.predict(weights, view[:]), atol=1e-12)
    coded, written = (Objective(network, inputs, y, dtype=dtype) for inputs in (view, view[:]))
    np.testing.assert_allclose(
        np.append(*coded.value_and_gradient(weights)),
        np.append(*written.value_and_gradient(weights)),
        atol=1000 * np.finfo(dtype).eps,
    )


@pytest.mark.parametrize("spellings", [("AA", "Aa", "aa"), ("1.1", "1.10", "1.100")])
def test_common_spellings_are_different_levels(spellings):
    inputs = encode(pd.Categorical(np.repeat(spellings, [30, 20, 10])), [f" {text} " for text in spellings])
    np.testing.assert_array_equal(inputs @ inputs.T, np.eye(3))


@pytest.mark.parametrize(("rows", "apart"), [((25, 5), True), ((26, 5), False), ((8, 4), False)])
def test_a_rare_spelling_is_a_slip(rows, apart):
    counts = {"North": rows[0], "NORTH": rows[1], "South ": 20}
    assert common_spellings(counts) == {
        "North": "North",
        "NORTH": "NORTH" if apart else "North",
        "South ": "South",
    }
    first, second = encode(np.repeat([*counts], [*counts.values()]), ["North", "NORTH"])
    assert (first != second).any() == apart


def test_whole_numbers_and_tuples_are_names():
    X = np.random.default_rng(0).normal(size=(30, 3)) * [1, 10, 100]
    for labels in ([2019, 2020, 2021], [2, 0, 1], [0, 1, 2], [("a", 1), ("a", 2), ("b", "")]):
        table = pd.DataFrame(X, columns=pd.Index(labels))
        encoding = Encoding.learn(table)
        for other in (table.iloc[:, ::-1], table.sort_index(axis=1), table.rename(columns=str), X):
            np.testing.assert_array_equal(encoding.transform(other), encoding.transform(table))
    flat = table.set_axis([*map(str, table.columns)], axis=1)  # as Parquet holds them
    np.testing.assert_array_equal(encoding.transform(flat.iloc[:, ::-1]), encoding.transform(table))


def test_times_with_a_zone_and_without_are_never_mixed():
    naive = pd.Series(pd.date_range("2024-01-01", periods=50, freq="7h"))
    zoned = naive.dt.tz_localize("America/New_York")
    np.testing.assert_array_equal(encode(zoned, zoned.dt.tz_convert("Asia/Tokyo")), encode(zoned))
    np.testing.assert_allclose(encode(zoned.astype(str), zoned), encode(zoned), atol=1e-9)
    for learnt, new in [(zoned, naive), (naive, zoned)]:
        for stored in (
            lambda times: times,
            lambda times: times.astype(str),
            lambda times: times.astype(object),
        ):
            with pytest.raises(InputError, match=r"'c' had (a|no) time zone in training"):
                encode(stored(learnt), stored(new))
    assert np.isfinite(encode(zoned, pd.Series([pd.NaT]))).all()


def test_durations_are_days_however_they_are_stored():
    hours = np.arange(-30, 60, 1.5)
    waits = pd.Series(pd.to_timedelta(hours, "h"))
    for values in (waits, waits.astype(str), waits.astype(object), waits.astype("duration[s][pyarrow]")):
        np.testing.assert_allclose(encode(values, scaling="none")[:, 0], hours / 24, atol=1e-12)
