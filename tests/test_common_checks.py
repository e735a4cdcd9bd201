"""scikit-learn's common checks, patched to make rankings where the estimators need them."""

import numpy as np
import pytest
from scipy.sparse import issparse
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import permlearn
from permlearn import embeddings

pytestmark = pytest.mark.filterwarnings("ignore")

RANKERS = [
    permlearn.LabelRanker(),
    permlearn.KNeighborsLabelRanker(),
    permlearn.KNeighborsLabelRankerCV(),
    permlearn.KernelRidgeLabelRanker(),
    permlearn.KernelRidgeLabelRanker(n_components=100, random_state=0),
    permlearn.KernelRidgeLabelRankerCV(),
]
LEARNERS = [
    kind(solver=solver)
    for kind in (permlearn.LearnedWeightsClassifier, permlearn.LearnedWeightsRegressor)
    for solver in ("alternating", "svd")
]


def ranker_failures(ranker):
    return {}


@parametrize_with_checks(RANKERS, expected_failed_checks=ranker_failures)
def test_rankers(estimator, check, monkeypatch):
    def as_rankings(_, y):
        classes = np.unique(y, return_inverse=True)[1].reshape(-1, 1)
        return ((classes + np.arange(3)) % 3 + 1).astype(y.dtype)

    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_y", as_rankings)
    check(estimator)


def learner_failures(learner):
    return {}


@parametrize_with_checks(LEARNERS, expected_failed_checks=learner_failures)
def test_learners(estimator, check, monkeypatch):
    def without_ties(_, X, X_test=None, **__):
        def rank(A):
            if issparse(A) or np.ndim(A) != 2:
                return A
            return np.argsort(np.argsort(A, axis=1), axis=1).astype(np.asarray(A).dtype)

        return rank(X) if X_test is None else (rank(X), rank(X_test))

    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_X", without_ties)
    check(estimator)


@parametrize_with_checks([getattr(embeddings, name)() for name in embeddings.__all__])
def test_embeddings(estimator, check):
    check(estimator)
