import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.stats import rankdata

from permlearn.metrics import kendall_tau_score
from permlearn.rankings import fill_unranked, pairwise_preferences

NAN = np.nan


@pytest.mark.parametrize(
    "Y",
    [
        [[0.3, None, -7], [5, 5, 9]],
        [["2", NAN, "1"], ["1", "1.0", " 10"]],
        [[2, pd.NA, 1], [0.0, -0.0, 1]],
        np.ma.masked_equal([[2, -1, 1], [1, 1, 2]], -1),
        pd.DataFrame([["10", None, "9"], ["1", "1", "2"]], dtype="category"),
        pd.DataFrame([[2, None, 1], [1, 1, 2]], dtype="Int8"),
        pd.DataFrame([["2", None, "1"], ["1", "1", "2"]], dtype="string"),
        pl.DataFrame({"a": [2, 1], "b": [None, 1], "c": [1, 2]}),
        np.array([[2, NAN, 1], [1, 1, 2]], dtype=">f4"),
        np.array([[2**60 + 1, 2**60 + 2, 2**60], [-(2**63), -(2**63), 2**63 - 1]]),
        np.array([[2**63, 2**64 - 1, 5], [1, 1, 2]], dtype=np.uint64),
    ],
)
def test_every_spelling_is_the_same_ranking(Y):
    ranks = np.asarray(fill_unranked(Y))
    assert ranks.dtype == np.int64
    assert_array_equal(ranks, [[2, 3, 1], [1, 1, 2]])


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        ([[1, 2], [1, np.inf]], "inf in row 1, column 1"),
        ([[1, NAN], [-np.inf, 1]], "-inf in row 1, column 0"),
        (pd.DataFrame({"a": [1, 2], "b": [2, "first"]}), "'first' in row 1, item 'b'"),
        ([[1, 2], ["", 1]], "'' in row 1"),
        ([[1, 2], [1, 2, 3]], r"row 1, \[1, 2, 3\], has 3 values"),
        ([[1, [2, 3]], [1, 2]], r"\[2, 3\] in row 0"),
        ([[1], [2]], "at least two items"),
        ([1, 2, 3], "2-D"),
        (None, "2-D"),
        (np.empty((0, 3)), "no rankings"),
        ([[1j, 2]], "Complex"),
        (np.array([["2020-01-01", "2020-01-02"]], dtype="M8[D]"), "row 0, column 0"),
        (csr_array([[1, 2]]), "sparse"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "'a' twice"),
    ],
)
def test_bad_rankings_name_the_place(Y, message):
    with pytest.raises(ValueError, match=message):
        fill_unranked(Y)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1], "shape"),
        ([1, -2], "row 1 has -2"),
        ([1, NAN], "nan"),
        ([0, 0], "zero"),
        ([1, 1e307], "overflow"),
        ("x", "real"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        pairwise_preferences([[1, 2], [2, 1]], weights)


def test_differing_names_raise():
    first, second = (pd.DataFrame([[1, 2]], columns=list(names)) for names in ("ab", "ac"))
    with pytest.raises(ValueError, match=r"only y_pred has \['c'\] and only y_true has \['b'\]"):
        kendall_tau_score(first, second)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=80))
def test_any_floats_are_sorted_exactly(values):
    assert_array_equal(fill_unranked([values])[0], rankdata(values, "dense"))


@pytest.mark.parametrize("k", [30, 5000, 1_100_000])
def test_every_sorting_path(rng, k):
    rows = [
        rng.integers(-5, k, k),
        rng.integers(0, 9, k) * 1000,
        rng.normal(size=k),
        1 + rng.integers(0, k, k) * 2.0**-52,
        np.exp(200 * rng.uniform(-1, 1, k)) * rng.choice([-1, 1], k),
        np.full(k, 0.5),
        np.where(rng.random(k) < 0.5, NAN, rng.random(k)),
        np.full(k, NAN),
    ]
    expected = rankdata(np.nan_to_num(rows, nan=np.inf), "dense", axis=1) * 1.0
    expected[np.isnan(rows).all(axis=1)] = NAN
    # As an array, since huge values in a list would each be checked for digits that floats lose.
    assert_array_equal(fill_unranked(np.array(rows)), expected)


def test_series_are_matched_by_their_labels():
    ranks = pd.Series([1, 2, 3])
    assert kendall_tau_score(ranks, ranks[::-1]) == 1
    assert_array_equal(fill_unranked([ranks, ranks[::-1]]), [[1, 2, 3]] * 2)
