import pickle

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor

from permlearn import AutoLabelRanker, ForestLabelRanker
from permlearn.datasets import make_label_ranking
from permlearn.metrics import kendall_tau_score


@pytest.fixture(scope="module")
def planted():
    return make_label_ranking(3000, 5, 5, noise=0.5, random_state=0)


def test_it_is_as_accurate_as_a_random_forest_and_knows_its_score(planted):
    X, Y = planted
    ranker = ForestLabelRanker(random_state=0).fit(X[:1000], Y[:1000])
    peer = RandomForestRegressor(30, random_state=0).fit(X[:1000], Y[:1000])
    score = ranker.score(X[1000:], Y[1000:])
    assert score > kendall_tau_score(Y[1000:], peer.predict(X[1000:]))
    assert ranker.oob_score_ == pytest.approx(score, abs=0.03)


def test_noise_gets_large_leaves_and_no_score(rng):
    X = rng.normal(size=(800, 3))
    noisy = ForestLabelRanker(random_state=0).fit(X, oracles.random_rankings(rng, 800, 4))
    clean = ForestLabelRanker(random_state=0).fit(X, X)
    assert clean.min_samples_leaf_ <= 3 < noisy.min_samples_leaf_
    assert abs(noisy.oob_score_) < 0.06


@pytest.mark.parametrize("leaf", [8, 50, 1000])
def test_out_of_bag_a_row_is_left_out_but_not_the_others_that_rank_like_it(rng, leaf):
    # With two items there are two rankings. Without all of its own, a row would always be wrong.
    X = rng.normal(size=(1000, 2))
    Y = np.where(rng.random((1000, 1)) < 0.8, [1, 2], [2, 1])
    ranker = ForestLabelRanker(min_samples_leaf=leaf, random_state=0).fit(X, Y)
    assert ranker.oob_score_ == pytest.approx(0.6, abs=0.06)


def test_one_leaf_estimates_each_pair_from_the_rows_that_rank_it(rng):
    Y = oracles.random_rankings(rng, 40, 4, missing=True)
    weights = rng.uniform(0.5, 2, 40)
    X = rng.normal(size=(40, 2))
    ranker = ForestLabelRanker(5, min_samples_leaf=100).fit(X, Y, weights)
    for i, j in [(0, 1), (1, 3), (3, 2)]:
        known = ~np.isnan(Y[:, i] + Y[:, j])
        wins = 0.5 + np.sign(Y[known, j] - Y[known, i]) / 2
        expected = np.average(wins, weights=weights[known])
        assert ranker.predict_pairwise(X[:1])[0, i, j] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", [ForestLabelRanker, AutoLabelRanker])
def test_importances_are_by_column(rng, kind):
    X = pd.DataFrame({"noise": rng.random(300), "town": rng.choice(list("abc"), 300)})
    X["id"] = [f"R{row}" for row in range(300)]
    Y = pd.get_dummies(X.town).to_numpy(float)
    importances = kind(random_state=0).fit(X, Y).feature_importances_
    assert (importances.sum(), importances[2]) == pytest.approx((1, 0))
    assert importances[1] > 0.9


def test_threads_and_units_change_nothing(planted):
    X, Y = planted
    first, *others = (
        ForestLabelRanker(random_state=0, n_jobs=n_jobs).fit(X * unit, Y).predict_pairwise(X * unit)
        for n_jobs, unit in [(1, 1), (3, 1), (1, 2.0**300), (1, 2.0**-300)]
    )
    assert_array_equal(others[0], first)
    assert_allclose(others[1:], [first] * 2, atol=1e-9)


@pytest.mark.parametrize("name", ["nodes", "spans", "starts", "kinds", "weights", "targets"])
@pytest.mark.parametrize("damage", ["cut", "garbled"])
def test_a_damaged_forest_is_refused_when_it_is_opened(planted, name, damage):
    ranker = ForestLabelRanker(3, random_state=0).fit(*planted)
    array = getattr(ranker._regressor, name)
    is_cut = damage == "cut" or name == "targets"
    garbled = -array if name == "weights" else array + 10**6
    setattr(ranker._regressor, name, array[: len(array) // 2] if is_cut else garbled)
    if (name, damage) == ("starts", "cut"):
        ranker._regressor.starts = array[:3]
    with pytest.raises(ValueError, match="forest is damaged"):
        pickle.loads(pickle.dumps(ranker))


def test_bad_input(planted):
    X, Y = planted
    with pytest.raises(ValueError, match="inf in row 0, column 1"):
        ForestLabelRanker().fit([[0, np.inf], [1, 2]], Y[:2])
    with pytest.raises(MemoryError, match="A forest of 100,000,000 trees"):
        ForestLabelRanker(10**8).fit(X, Y)
    with pytest.raises(ValueError, match="min_samples_leaf"):
        ForestLabelRanker(min_samples_leaf=0).fit(X, Y)


def test_chances_are_calibrated_with_many_useful_features(rng):
    X = rng.normal(size=(2500, 30))
    Y = X @ rng.normal(size=(30, 5)) + rng.gumbel(size=(2500, 5))
    first, second = np.triu_indices(5, 1)
    for embedding in ("kemeny", "weak_order"):
        ranker = ForestLabelRanker(embedding=embedding, random_state=0).fit(X[:500], Y[:500])
        chances = ranker.predict_pairwise(X[500:])[:, first, second].ravel()
        errors = chances - (Y[500:, first] < Y[500:, second]).ravel()
        assert abs(np.bincount((10 * chances).astype(int), errors)).sum() / len(errors) < 0.05
