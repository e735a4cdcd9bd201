import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import binom, friedmanchisquare

from permlearn import consensus, rankings
from permlearn._consensus.find import METHODS
from permlearn.stats import describe, kendall_w


@pytest.mark.parametrize("method", METHODS)
def test_the_columns_against_pandas(rng, method):
    Y = pd.DataFrame(oracles.random_rankings(rng, 40, 5, ties=True, missing=True))
    Y = Y[Y.count(axis=1) > 1]
    counts = rng.integers(1, 4, len(Y))
    table = describe(Y, method=method, sample_weight=counts, n_resamples=39, random_state=0)
    assert table["rank"].is_monotonic_increasing
    table = table.sort_index()
    rows = Y.loc[Y.index.repeat(counts)].reset_index(drop=True)
    assert_allclose(table["rank"], consensus(Y, method=method, sample_weight=counts).ranks)
    assert_allclose(table["mean_rank"], rows.rank(axis=1).mean())
    assert_allclose(table["n_ranked"], rows.count())
    firsts = rows.rank(axis=1, method="min") == 1
    assert_allclose(table["first_share"], firsts.div(firsts.sum(axis=1), axis=0).mean())
    assert table["rank"].between(table["best"], table["worst"]).all()
    assert table["chance_first"].sum() == pytest.approx(1)


def test_top_lists_are_described_as_their_dense_form():
    lists = rankings.from_orderings([["a"], ["b", "a"], [("c", "d")], []], sparse=True)
    filled = rankings.fill_unranked(lists)
    assert_frame_equal(*(describe(Y, random_state=0) for Y in (filled, filled.to_frame())))


@pytest.mark.parametrize("method", ["kemeny", "borda", "copeland", "plackett_luce"])
def test_wins_follow_the_binomial_law_and_a_dead_heat_shows(method):
    for first in (5, 7):
        table = describe(
            [[1, 2], [2, 1]], method=method, sample_weight=[first, 10 - first], random_state=0
        )
        expected = binom.sf(5, 10, first / 10) + binom.pmf(5, 10, first / 10) / 2
        assert table.loc[0, "chance_first"] == pytest.approx(expected, abs=0.05)
        assert table[["best", "worst"]].to_numpy().tolist() == [[1, 2], [1, 2]]


def test_the_result_does_not_depend_on_threads(rng):
    Y = oracles.random_rankings(rng, 30, 12)
    assert_frame_equal(*(describe(Y, n_resamples=50, random_state=1, n_jobs=n) for n in (1, 3)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [1, 0.5], "weight_kind": "counts"}, "whole numbers.*0.5"),
        ({"weight_kind": "people"}, "weight_kind"),
        ({"sample_weight": [1, 1e30]}, "total below"),
        ({"confidence": 95}, "confidence"),
        ({"n_resamples": 0}, "n_resamples"),
        ({"n_resamples": 10**12}, "Lower n_resamples"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        describe([[1, 2], [2, 1]], **options)


def test_concordance_against_friedman_s_test(rng):
    Y = oracles.random_rankings(rng, 12, 5, ties=True)
    counts = rng.integers(1, 4, 12)
    found = kendall_w(Y, sample_weight=counts)
    expected = friedmanchisquare(*Y.repeat(counts, axis=0).T)
    assert_allclose([found.statistic * counts.sum() * 4, found.pvalue], expected)
    with pytest.raises(ValueError, match="ties all"):
        kendall_w([[1, 1]])


def test_kendall_w_leaves_out_blank_rows_and_those_without_weight():
    Y = [[1, 2, 3], [np.nan] * 3, [1, 2, 3], [1, 2, np.nan]]
    assert kendall_w(Y, sample_weight=[1, 1, 1, 0]) == kendall_w([[1, 2, 3]] * 2)


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_gives_the_same_table_from_dense_and_sparse_lists(method):
    lists = [[(1, 2)], [0, 1], [1, (0, 2)], [0], [1], [(0, 2), 1]]
    dense, sparse = (
        describe(
            rankings.fill_unranked(rankings.from_orderings(lists, range(3), sparse=is_sparse)),
            method=method,
            n_resamples=39,
            random_state=0,
        )
        for is_sparse in (False, True)
    )
    assert_frame_equal(dense, sparse)
