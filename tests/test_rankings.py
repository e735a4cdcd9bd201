import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from permlearn import rankings

NAN = np.nan


def test_from_orderings_reads_ties_omissions_and_natural_order():
    frame = rankings.from_orderings([["L10", {"L2", "L1"}], ["L2", None], [["L1"], ("L2", "L10")]])
    assert list(frame.columns) == ["L1", "L2", "L10"]
    assert_array_equal(frame, [[2, 2, 1], [NAN, 1, NAN], [1, 2, 2]])


def test_from_orderings_follows_items_and_keeps_the_index():
    orderings = pd.DataFrame([["b", "a"], ["a", "b"]], index=["x", "y"])
    expected = pd.DataFrame({"b": [1, 2], "a": [2, 1]}, index=["x", "y"])
    pd.testing.assert_frame_equal(rankings.from_orderings(orderings, ["b", "a"]), expected)


@pytest.mark.parametrize(
    ("orderings", "items", "message"),
    [
        ([["a", "b"], ["a", ("b", "a")]], None, "row 1 names 'a' twice"),
        ([["a", "z"]], ["a", "b"], "row 0 names 'z'"),
        (["a>b"], None, "row 0 is 'a>b'"),
        ([{"a", "b"}], None, "must be a list"),
        ([["a"]], None, "at least two"),
        ([["a", "b"]], ["a", "b", "a"], "'a' twice"),
        ([["a", [["b"]]]], None, "cannot be an item"),
    ],
)
def test_from_orderings_refuses(orderings, items, message):
    with pytest.raises(ValueError, match=message):
        rankings.from_orderings(orderings, items)


def test_orderings_round_trip(rng):
    Y = oracles.random_rankings(rng, 40, 6, ties=True, missing=True)
    back = rankings.from_orderings(rankings.to_orderings(Y), items=range(6))
    assert_array_equal(back, pd.DataFrame(Y).rank(axis=1, method="dense"))


def test_top_k_keeps_whole_ties_and_unranked_items():
    Y = [[1, 2, 2, 3, 4], [5, NAN, 1, 3, 4], [NAN, NAN, NAN, NAN, 1]]
    expected = [[1, 2, 2, 3, 3], [3, NAN, 1, 2, 3], [NAN, NAN, NAN, NAN, 1]]
    assert_array_equal(rankings.top_k(Y, 2), expected)
    assert_array_equal(rankings.top_k([[3, 1, 2]], 7), [[3, 1, 2]])
    with pytest.raises(ValueError, match="k must be an integer"):
        rankings.top_k(Y, 0)


def test_fill_unranked_keeps_a_frame():
    frame = pd.DataFrame([[7, None, 3], [None] * 3], columns=list("abc"), index=[5, 9])
    expected = pd.DataFrame([[2, 3, 1], [np.nan] * 3], frame.index, frame.columns)
    pd.testing.assert_frame_equal(rankings.fill_unranked(frame), expected)


def test_break_ties_is_uniform_over_the_rankings_that_agree():
    broken = rankings.break_ties([[1, 1, 1, 2, NAN]] * 3000, random_state=0)
    assert np.isnan(broken[:, 4]).all()
    assert (broken[:, 3] == 4).all()
    distinct, counts = np.unique(broken[:, :3], axis=0, return_counts=True)
    assert_array_equal(distinct, oracles.all_rankings(3))
    assert counts.min() > 430


def test_pairwise_preferences(rng):
    Y = oracles.random_rankings(rng, 30, 19, ties=True, missing=True)
    weights = rng.random(30)
    assert_allclose(rankings.pairwise_preferences(Y, weights), oracles.preferences(Y, weights))
