"""Sparse rankings give what their dense form gives, wherever rankings are taken."""

import pickle

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csr_array
from sklearn.base import clone
from sklearn.model_selection import cross_val_score, train_test_split

import permlearn
from permlearn import distributed, embeddings, kernels, metrics, rankings, stats
from permlearn._consensus.find import METHODS
from permlearn.models import PlackettLuce
from permlearn.rankings import SparseRankings, from_comparisons, from_orderings


@pytest.fixture(params=["unknown", "last"])
def forms(request, rng):
    Y = oracles.random_rankings(rng, 40, 5, ties=True, missing=True)
    Y[0] = np.nan
    sparse = SparseRankings(csr_array(np.nan_to_num(Y)), items="abcde", unranked=request.param)
    dense = pd.DataFrame(Y, columns=list("abcde"))
    return sparse, rankings.fill_unranked(dense) if request.param == "last" else dense


WEIGHTS = np.linspace(0.1, 3, 40)
OTHER = pd.DataFrame([[2, 1, 3, 5, 4]] * 40, columns=list("edcba"))
CALLS = [
    lambda Y: rankings.pairwise_preferences(Y, WEIGHTS),
    lambda Y: rankings.top_k(Y, 2),
    lambda Y: np.sort(rankings.break_ties(Y, 0)),
    lambda Y: from_orderings(rankings.to_orderings(Y)),
    lambda Y: np.asarray(rankings.fill_unranked(Y)),
    lambda Y: metrics.kendall_tau_score(Y, OTHER),
    lambda Y: metrics.rank_biased_overlap(OTHER, Y),
    lambda Y: kernels.KendallKernel()(OTHER, Y),
    lambda Y: embeddings.PositionEmbedding().fit_transform(Y),
    lambda Y: stats.two_sample_test(Y, OTHER, n_resamples=1).statistic,
    lambda Y: distributed.pairwise_preferences(Y).compute(scheduler="sync"),
    lambda Y: PlackettLuce().fit(Y, None, WEIGHTS).summary().sort_index(),
    lambda Y: PlackettLuce().fit(OTHER).score_samples(Y),
    lambda Y: (
        permlearn.KernelRidgeLabelRanker(kernel=kernels.MallowsKernel()).fit(Y, OTHER).predict(Y)
    ),
]


@pytest.mark.parametrize("call", CALLS)
def test_functions(forms, call):
    assert_allclose(*map(call, forms), atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_consensus(forms, method):
    sparse, dense = (permlearn.consensus(Y, method=method, sample_weight=WEIGHTS) for Y in forms)
    assert (sparse.order, sparse.cost) == (dense.order, pytest.approx(dense.cost))


def test_rankers(rng, forms, ranker):
    X = rng.normal(size=(40, 2))
    assert_allclose(*(clone(ranker).fit(X, Y).decision_function(X) for Y in forms), atol=1e-7)


def test_scikit_learn_splits_them(rng, forms):
    X = rng.normal(size=(40, 2))
    ranker = permlearn.PlackettLuceRanker(alpha=1)
    assert_allclose(*(cross_val_score(ranker, X, Y, cv=2) for Y in forms))
    assert_allclose(*(cross_val_score(PlackettLuce(), Y, cv=2) for Y in forms), atol=1e-6)
    assert train_test_split(forms[0], test_size=10)[1].shape == (10, 5)


@pytest.mark.parametrize("rows", [slice(3, 9, 2), [4, 1, -1], np.arange(40) % 3 == 0, []])
def test_selecting_rows_and_pickling(forms, rows):
    sparse = pickle.loads(pickle.dumps(forms[0]))
    assert sparse.items == list("abcde")
    for selected in (sparse[rows], sparse[rows, ...]):
        assert_array_equal(selected.to_frame(), sparse.to_frame().iloc[rows])


def test_nothing_of_the_size_of_rows_times_items_is_made():
    first = np.arange(200_000)
    Y = from_comparisons(np.append(first, first[1:]) * 0, np.append(first, first[1:]) + 1)
    for form in (Y, rankings.fill_unranked(Y)):
        assert PlackettLuce(alpha=1).fit(form).ranks_[0] == 1
        assert permlearn.consensus(form, method="borda").order[0] == 0
    assert rankings.to_orderings(Y)[5] == [0, 6]
    with pytest.raises(MemoryError, match="keep them sparse"):
        Y.to_frame()


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_from_comparisons(kind):
    Y = from_comparisons(kind(["t10", "t2"]), kind(["t2", "t1"]), draws=[False, True])
    assert Y.items == ["t1", "t2", "t10"]
    assert rankings.to_orderings(Y) == [["t10", "t2"], [("t1", "t2")]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_comparisons(["a", "b"], ["b", "b"]), "Row 1 compares 'b' with itself"),
        (lambda: from_comparisons(["a", None], ["b", "a"]), "winners has no item in row 1"),
        (lambda: from_comparisons(["a"], ["b", "c"]), "1 winners, but 2 losers"),
        (lambda: from_comparisons("ab", "ba"), "must list an item"),
        (lambda: from_comparisons([[1]], [2]), "cannot be an item"),
        (lambda: from_comparisons(["a"], ["c"], items="ab"), "Row 0 names 'c'"),
        (lambda: from_comparisons([1, 2], [2, 3], draws=[0, 1]), "draws must be 2 booleans"),
        (lambda: SparseRankings([[1, 2]]), "SciPy sparse array"),
        (lambda: SparseRankings(csr_array([[1, np.inf]])), "infinity in row 0, column 1"),
        (lambda: SparseRankings(coo_array(([1, 2], ([0, 0], [1, 1])))), "a second rank in row 0"),
        (lambda: SparseRankings(csr_array([[1, 2]]), items="abc"), "3 names"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
