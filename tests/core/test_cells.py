"""Cells whose order a plain conversion to floats would lose."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import ma

from permlearn import LabelRanker, consensus
from permlearn.embeddings import KemenyEmbedding
from permlearn.metrics import kendall_tau_score
from permlearn.rankings import from_orderings, to_orderings
from permlearn.solvers import solve_assignment, solve_kemeny

BIG = 2**53
BIG_COLUMNS = {"a": [BIG + 1, None], "b": [BIG, 1], "c": [None, 2]}


@pytest.mark.parametrize(
    "Y", [[[True, False]], pd.DataFrame([[True, False, None]], dtype="boolean")]
)
def test_true_is_preferred(Y):
    assert to_orderings(Y) == [[0, 1]]


@pytest.mark.parametrize(
    "Y",
    [
        [[BIG + 1, BIG, None]],
        [[BIG + 1, float(BIG), np.nan]],
        [[10**30 + 1, 10**30, None]],
        [[-BIG, -BIG - 1, None]],
        [[str(BIG + 1), str(BIG), None]],
        ma.array([[BIG + 1, BIG, 0]], mask=[[0, 0, 1]]),
        pd.DataFrame([[BIG + 1, BIG, None]], dtype="Int64"),
        pd.DataFrame({0: [BIG + 1], 1: [BIG], 2: [np.nan]}),
    ],
)
def test_large_integers_do_not_tie(Y):
    assert to_orderings(Y) == [[1, 0]]


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table])
def test_large_integers_in_other_tables(kind):
    assert to_orderings(kind(BIG_COLUMNS)) == [["b", "a"], ["b", "c"]]


def test_ordered_categories():
    digits = pd.DataFrame({"a": [1], "b": [3]}).astype(pd.CategoricalDtype([3, 2, 1], ordered=True))
    with pytest.raises(ValueError, match="digits and the order"):
        to_orderings(digits)
    cells = {"a": ["bad", None], "b": ["good", "bad"]}
    scale = ["good", "bad"]
    words = pd.DataFrame(cells).astype(pd.CategoricalDtype(scale, ordered=True))
    for Y in words, pa.table(words), pl.DataFrame(cells).cast(pl.Enum(scale)):
        assert to_orderings(Y) == [["b", "a"], ["b"]]
    with pytest.raises(ValueError, match="in only some columns"):
        to_orderings(words.assign(c=1))


def test_masked_rankings():
    assert to_orderings([ma.array([1, 2, 3], mask=[1, 0, 0])]) == [[1, 2]]
    assert to_orderings([[ma.masked, 2, 3]]) == [[1, 2]]
    assert list(from_orderings(ma.array([[1, 2, -1]], mask=[[0, 0, 1]]))) == [1, 2]


@pytest.mark.parametrize(
    "call",
    [
        lambda hidden: consensus([[1, 2], [2, 1]], sample_weight=hidden[0]),
        solve_assignment,
        solve_kemeny,
        lambda hidden: solve_kemeny([list(hidden)]),
        lambda hidden: KemenyEmbedding().inverse_transform(hidden[:, 1:]),
        lambda hidden: LabelRanker().fit(hidden, [[1, 2], [2, 1]]),
    ],
)
def test_a_masked_number_is_nan(call):
    with pytest.raises(ValueError, match=r"nan at (row 0, column|index \[)|contains NaN"):
        call(ma.array([[0, 1], [1, 0]], mask=[[0, 1], [0, 0]]))


def test_arrow_tables_are_matched_by_name():
    assert kendall_tau_score(pa.table({"a": [1], "b": [2]}), pa.table({"b": [2], "a": [1]})) == 1
