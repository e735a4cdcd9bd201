"""What all rankers share, and LabelRanker."""

import pickle

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import BayesianRidge, MultiTaskLasso, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import permlearn
from permlearn import LabelRanker
from permlearn._utils import memory
from permlearn.datasets import make_label_ranking
from permlearn.embeddings import KemenyEmbedding

X, Y = make_label_ranking(90, 3, 4, noise=0.05, random_state=0)


@pytest.mark.parametrize("embedding", ["kemeny", "hamming", "lehmer", "position", "weak_order"])
def test_rankers_learn_from_ties_gaps_and_weights(rng, ranker, embedding):
    partial = np.where(rng.random(Y.shape) < 0.1, np.nan, np.minimum(Y, 3))
    ranker.set_params(embedding=embedding).fit(X[:70], partial[:70], rng.uniform(0.5, 2, 70))
    predicted = ranker.predict(X[70:])
    assert predicted.dtype == np.int64
    assert ranker.score(X[70:], partial[70:]) > 0.5
    assert hasattr(ranker, "predict_pairwise") == (embedding in ("kemeny", "weak_order"))
    if embedding != "weak_order":
        assert_array_equal(np.sort(predicted), [[1, 2, 3, 4]] * 20)


def test_names_and_index_survive(ranker):
    features = pd.DataFrame(X, index=range(100, 190), columns=list("uvw"))
    predicted = ranker.fit(features, pd.DataFrame(Y, columns=[7, 5, 6, 4])).predict(features)
    assert list(predicted.columns) == list(ranker.item_names_) == [7, 5, 6, 4]
    assert predicted.index.equals(features.index)


def test_rows_without_weight_change_nothing(ranker):
    expected = clone(ranker).fit(X[:60], Y[:60]).predict_pairwise(X)
    ranker.fit(X, np.vstack([Y[:60], -Y[60:]]), sample_weight=np.arange(90) < 60)
    assert_allclose(ranker.predict_pairwise(X), expected, atol=1e-6)


def test_chunks_change_nothing(ranker, monkeypatch):
    expected = ranker.fit(X, Y).predict_pairwise(X)
    monkeypatch.setattr(memory, "CHUNK_BYTES", 4000)
    assert_allclose(clone(ranker).fit(X, Y).predict_pairwise(X), expected, atol=1e-6)


@pytest.mark.parametrize("embedding", ["kemeny", "weak_order"])
def test_pairwise_estimates_count_a_tie_as_half(ranker, embedding):
    ranker.set_params(embedding=embedding).fit(X, [[1, 2, 2]] * len(X))
    expected = [[0.5, 1, 1], [0, 0.5, 0.5], [0, 0.5, 0.5]]
    assert_allclose(ranker.predict_pairwise(X[:1])[0], expected, atol=0.01)


def test_an_item_that_nobody_ranks_warns(ranker):
    rankings = pd.DataFrame(Y, columns=list("abcd")).assign(c=np.nan)
    with pytest.warns(UserWarning, match="No training row ranks item 'c'"):
        ranker.fit(X, rankings)
    assert_allclose(ranker.predict_pairwise(X)[:, 2], 0.5)


def test_two_items(ranker):
    assert ranker.fit(X, Y[:, :2]).score(X, Y[:, :2]) > 0.7


def test_bad_input(ranker):
    with pytest.raises(ValueError, match="90 and 89"):
        ranker.fit(X, Y[1:])
    with pytest.raises(ValueError, match="inf in row 0"):
        ranker.fit(X, Y * np.inf)
    with pytest.raises(ValueError, match="embedding must be one of"):
        clone(ranker).set_params(embedding="borda").fit(X, Y)
    with pytest.raises(NotFittedError):
        ranker.predict(X)


def test_a_failed_fit_leaves_the_ranker_unfitted():
    ranker = LabelRanker()
    with pytest.raises(ValueError, match="NaN"):
        ranker.fit(X * np.nan, Y)
    with pytest.raises(NotFittedError):
        ranker.predict(X)


def test_unproved_predictions_warn_once_over_all_chunks(rng, monkeypatch):
    ranker = permlearn.KNeighborsLabelRanker(3, embedding=KemenyEmbedding(max_work=0))
    ranker.fit(X, oracles.random_rankings(rng, 90, 40))
    monkeypatch.setattr(memory, "CHUNK_BYTES", 50_000)
    with pytest.warns(ConvergenceWarning, match="of 90") as caught:
        ranker.predict(X)
    assert len(caught) == 1


@pytest.mark.parametrize("regressor", [Ridge(), BayesianRidge(), make_pipeline(Ridge())])
def test_label_ranker_regresses_the_embedding_as_it_is(rng, regressor):
    rankings = oracles.random_rankings(rng, 90, 3, missing=True)
    weights = rng.random(90)
    last = regressor[-1] if hasattr(regressor, "steps") else regressor
    rows = oracles.without_blanks(rankings, weights) > 0
    columns = oracles.kemeny_with_gaps(rankings[rows]).T
    kept = weights[rows]
    fits = (clone(last).fit(X[rows], np.nan_to_num(column), kept) for column in columns)
    estimates = np.transpose([fit.predict(X) for fit in fits])
    ranker = LabelRanker(regressor).fit(X, rankings, weights)
    assert_array_equal(ranker.predict(X), KemenyEmbedding().inverse_transform(estimates))
    expected = oracles.as_chances(estimates / (~np.isnan(columns) @ kept / kept.sum()))
    assert_allclose(ranker.predict_pairwise(X)[:, *np.triu_indices(3, 1)], expected)


def test_label_ranker_hands_a_frame_to_its_regressor():
    frame = pd.DataFrame({"town": ["x", "y"] * 5})
    regressor = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), Ridge())
    rankings = [[1, 2, 3], [3, 1, 2]] * 5
    assert_array_equal(LabelRanker(regressor).fit(frame, rankings).predict(frame), rankings)


def test_weights_that_the_regressor_cannot_take_are_refused():
    with pytest.raises(ValueError, match="KNeighborsRegressor takes none"):
        LabelRanker(KNeighborsRegressor()).fit(X, Y, np.arange(90))


def test_a_regressor_that_needs_several_outputs_takes_two_items():
    assert LabelRanker(MultiTaskLasso(0.01)).fit(X, Y[:, :2]).score(X, Y[:, :2]) > 0.7


def test_decision_function_follows_the_embedding():
    ranker = LabelRanker().fit(X, Y)
    assert_allclose(ranker.decision_function(X), (ranker.predict_pairwise(X).sum(axis=2) - 0.5) / 3)
    for embedding in ("position", "hamming"):
        found = make_pipeline(LabelRanker(embedding=embedding)).fit(X, Y).decision_function(X)
        assert_allclose(found, Ridge().fit(X, 4 - Y).predict(X))
    ranker = LabelRanker(embedding="lehmer").fit(X, Y)
    assert_array_equal(ranker.decision_function(X), 4 - ranker.predict(X))


class Reciprocal:
    def transform(self, ranks):
        return 1 / ranks

    def inverse_transform(self, vectors):
        return -vectors


@pytest.mark.parametrize("embedding", [Reciprocal(), StandardScaler()])
def test_an_embedding_of_one_s_own(ranker, embedding):
    ranker = pickle.loads(pickle.dumps(ranker.set_params(embedding=embedding).fit(X, Y)))
    assert ranker.score(X, Y) > 0.6
    assert type(ranker.embedding_) is type(embedding)
    assert_array_equal(ranker.decision_function(X), 4 - ranker.predict(X))
