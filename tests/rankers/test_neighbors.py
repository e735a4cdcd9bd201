import pickle

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from permlearn import KNeighborsLabelRanker, KNeighborsLabelRankerCV
from permlearn._rankers.regressors.neighbor_search import EuclideanSearch
from permlearn.datasets import make_label_ranking


def neighbour_mean(distances, targets, weights, count, by_distance):
    nearest = np.argsort(distances)[:count]
    votes = weights[nearest] / (distances[nearest] if by_distance else 1)
    totals = votes @ ~np.isnan(targets[nearest])
    others = weights * np.isfinite(distances)
    overall = others @ np.nan_to_num(targets) / (others @ ~np.isnan(targets))
    means = votes @ np.nan_to_num(targets[nearest]) / np.where(totals > 0, totals, 1)
    return np.where(totals > 0, means, overall)


@pytest.mark.parametrize("weights", ["uniform", "distance", np.reciprocal])
@pytest.mark.parametrize("metric", ["minkowski", "precomputed"])
def test_each_pair_is_averaged_over_the_neighbours_that_rank_it(rng, weights, metric):
    X = rng.normal(size=(50, 3))
    new = rng.normal(size=(20, 3))
    Y = oracles.random_rankings(rng, 50, 4, ties=True, missing=True)
    w = rng.integers(0, 4, 50)
    targets = oracles.kemeny_with_gaps(Y)
    distances = np.where(oracles.without_blanks(Y, w) > 0, cdist(new, X), np.inf)
    expected = [neighbour_mean(row, targets, w, 3, weights != "uniform") for row in distances]
    if metric == "precomputed":
        new = cdist(new, X)
        X = cdist(X, X)
    ranker = KNeighborsLabelRanker(3, weights=weights, metric=metric).fit(X, Y, w)
    found = ranker.predict_pairwise(new)[:, *np.triu_indices(4, 1)]
    assert_allclose(found, oracles.as_chances(expected), atol=1e-9)


def test_an_exact_match_decides_only_the_pairs_that_it_ranks():
    ranker = KNeighborsLabelRanker(2, weights="distance").fit([[0], [1]], [[1, 2, None], [3, 2, 1]])
    assert_allclose(ranker.predict_pairwise([[0]])[0, 0], [0.5, 0.999, 0.001])


@pytest.mark.parametrize("noise", [0, 0.5, 2])
@pytest.mark.parametrize("weights", ["uniform", "distance", np.reciprocal])
def test_cv_equals_leaving_each_row_out(rng, noise, weights):
    X, Y = make_label_ranking(60, 2, 4, noise=noise, random_state=1)
    Y = np.where(rng.random(Y.shape) < 0.1, np.nan, Y)
    w = rng.uniform(0.5, 2, 60)
    targets = oracles.kemeny_with_gaps(Y)
    distances = cdist(X, X) + np.diag([np.inf] * 60)
    distances[:, oracles.without_blanks(Y, w) == 0] = np.inf

    def error(count):
        means = [neighbour_mean(d, targets, w, count, weights != "uniform") for d in distances]
        means = np.where(np.isnan(targets), 0, means)
        factor = max(w @ np.nansum(targets * means, axis=1) / (w @ (means**2).sum(axis=1)), 0)
        return w @ np.nansum((targets - factor * means) ** 2, axis=1)

    ranker = KNeighborsLabelRankerCV([*range(1, 30), 500], weights=weights).fit(X, Y, w)
    assert ranker.n_neighbors_ == min(range(1, 30), key=error)


def test_cv_with_identical_features():
    ranker = KNeighborsLabelRankerCV([1, 2]).fit(np.zeros((20, 1)), [[2, 1]] * 20)
    assert ranker.predict([[0]]).tolist() == [[2, 1]]


def test_no_embedding_is_stored(rng):
    Y = oracles.random_rankings(rng, 100, 200)
    assert len(pickle.dumps(KNeighborsLabelRanker().fit(Y[:, :2], Y))) < 2 * Y.nbytes


def hard_points(name, rng, shape):
    X = rng.normal(size=shape)
    if name == "ties":
        return np.unique(rng.integers(3, size=shape), axis=0) * 1.0
    if name == "outliers":
        X[::97] *= 10.0 ** rng.integers(3, 60, (len(X[::97]), 1))
    if name == "clusters":
        X = 1e-3 * X + 1e6 * rng.integers(2, size=(len(X), 1))
    return X + 1.7e9 if name == "offset" else X


@pytest.mark.parametrize("n_features", [2, 9, 61])
@pytest.mark.parametrize("name", ["plain", "ties", "offset", "outliers", "clusters"])
def test_the_search_equals_brute_force(rng, name, n_features):
    X = hard_points(name, rng, (3000, n_features))
    queries = np.vstack([hard_points(name, rng, (200, n_features)), X[:50]])
    count = min(7, len(X))
    distances, rows = EuclideanSearch(X, 1).nearest(queries, count, 1)
    every = cdist(queries, X)
    assert_allclose(distances, np.sort(every)[:, :count], rtol=1e-14)
    assert_allclose(np.take_along_axis(every, rows, 1), distances, rtol=1e-14)
    order = rng.permutation(len(X))
    assert_array_equal(order[EuclideanSearch(X[order], 3).nearest(queries, count, 3)[1]], rows)


@pytest.mark.parametrize(("metric", "peer"), [("l2", "sqeuclidean"), ("l1", "cityblock")])
def test_a_tree_finds_the_same_neighbours_and_pickles(metric, peer):
    X, Y = make_label_ranking(90_000, 3, 4, random_state=0)
    ranker = pickle.loads(pickle.dumps(KNeighborsLabelRanker(metric=metric).fit(X[20:], Y[20:])))
    nearest = cdist(X[:20], X[20:], peer).argpartition(5)[:, :5]
    expected = [oracles.kemeny_with_gaps(Y[20:][rows]).mean(axis=0) for rows in nearest]
    found = ranker.predict_pairwise(X[:20])[:, *np.triu_indices(4, 1)]
    assert_allclose(found, oracles.as_chances(expected))


@pytest.mark.parametrize("n_features", [3, 40])
def test_distances_that_overflow_are_refused(rng, n_features):
    X = rng.normal(size=(30, n_features))
    ranker = KNeighborsLabelRanker(scale=False)
    for train, new in [(1e200 * X, X), (X, 1e200 * X)]:
        with pytest.raises(ValueError, match="distances overflow"):
            ranker.fit(train, X[:, :3]).predict(new)


def test_a_pair_that_no_neighbour_ranks_takes_its_training_mean():
    ranker = KNeighborsLabelRanker(1).fit([[0], [1]], [[2, 1, None], [3, 2, 1]])
    assert ranker.predict([[0]]).tolist() == [[3, 2, 1]]


def test_tuning_does_not_prefer_knowing_nothing():
    X, Y = make_label_ranking(1200, 2, 20, noise=1, random_state=0)
    seen = np.where(np.random.default_rng(0).random(Y.shape).argsort(1) < 3, Y, np.nan)
    assert KNeighborsLabelRankerCV().fit(X[:1000], seen[:1000]).score(X[1000:], Y[1000:]) > 0.2


def test_precomputed_distances_must_be_square():
    with pytest.raises(ValueError, match=r"square matrix; got shape \(2, 3\)"):
        KNeighborsLabelRanker(1, metric="precomputed").fit([[0, 1, 2], [1, 0, 2]], [[1, 2], [2, 1]])
