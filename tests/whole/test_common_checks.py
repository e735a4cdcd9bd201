"""scikit-learn's common checks, patched to make rankings where the estimators need them."""

import numpy as np
import pytest
from scipy.sparse import issparse
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import permlearn
from permlearn import embeddings, models

pytestmark = pytest.mark.filterwarnings("ignore")

NOT_A_TYPE_ERROR = {"check_dtype_object": "A cell that is no number raises ValueError, by design."}
RANKERS = [
    permlearn.AutoLabelRanker(),
    permlearn.ConformalLabelRanker(permlearn.KernelRidgeLabelRanker(), confidence=0.5),
    permlearn.ForestLabelRanker(20),
    permlearn.LabelRanker(),
    permlearn.KNeighborsLabelRanker(),
    permlearn.KNeighborsLabelRankerCV(),
    permlearn.KernelRidgeLabelRanker(),
    permlearn.KernelRidgeLabelRanker(n_components=100, random_state=0),
    permlearn.KernelRidgeLabelRankerCV(),
    permlearn.PlackettLuceRanker(),
    permlearn.PlackettLuceRanker(alpha=1.0),
]
LEARNERS = [
    kind(solver=solver)
    for kind in (permlearn.LearnedWeightsClassifier, permlearn.LearnedWeightsRegressor)
    for solver in ("alternating", "svd")
]


def ranker_failures(ranker):
    shape = "It expects predictions of one column, and a ranking has at least two."
    failures = dict.fromkeys(
        ["check_estimator_sparse_array", "check_estimator_sparse_matrix"], shape
    )
    if "Neighbors" in type(ranker).__name__:
        reason = (
            "A weight scales a neighbour's vote; a repeated row also displaces other neighbours."
        )
    elif isinstance(ranker, permlearn.AutoLabelRanker | permlearn.ForestLabelRanker):
        reason = "The trees' samples and inner folds draw rows, not units of weight."
    elif isinstance(ranker, permlearn.ConformalLabelRanker):
        reason = "The calibration set draws rows, not units of weight."
    elif getattr(ranker, "alpha", None) == "auto":
        reason = "Inner folds draw rows, not units of weight."
    else:
        return failures
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return failures | dict.fromkeys(names, reason)


def as_rankings(_, y):
    if y.ndim == 2 and y.shape[1] == 3:
        return y
    classes = np.unique(y, return_inverse=True)[1].reshape(-1, 1)
    return ((classes + np.arange(3)) % 3 + 1).astype(y.dtype)


@parametrize_with_checks(RANKERS, expected_failed_checks=ranker_failures)
def test_rankers(estimator, check, monkeypatch):
    def fit_on_rankings(self, X, y, sample_weight=None):
        return fit(self, X, y if y is None else as_rankings(self, np.asarray(y)), sample_weight)

    # Two checks of sample weights bypass the hook and make a 1-D y themselves.
    if check.func.__name__.endswith(("weights_pandas_series", "weights_not_an_array")):
        fit = type(estimator).fit
        monkeypatch.setattr(type(estimator), "fit", fit_on_rankings)
    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_y", as_rankings)
    check(estimator)


def learner_failures(learner):
    reason = "It wants 83% accuracy on two features, whose ranking is a single bit."
    tied = dict.fromkeys(
        ["check_sample_weights_shape", "check_sample_weights_not_overwritten"]
        + [f"check_sample_weights_{kind}" for kind in ("pandas_series", "not_an_array")],
        "It makes its own features, with ties.",
    )
    sparse = {
        "check_sample_weight_equivalence_on_sparse_data": "Version 1.6.0 ignores the sparse tag."
    }
    return NOT_A_TYPE_ERROR | tied | sparse | {"check_classifiers_train": reason}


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


@parametrize_with_checks(
    [getattr(embeddings, name)() for name in embeddings.__all__],
    expected_failed_checks=lambda _: NOT_A_TYPE_ERROR,
)
def test_embeddings(estimator, check):
    check(estimator)


@parametrize_with_checks(
    [models.PlackettLuce(), models.Mallows(), models.Mixture(n_init=1, max_iter=5)],
    expected_failed_checks=lambda _: (
        NOT_A_TYPE_ERROR
        | {"check_n_features_in_after_fitting": "It wants the rankings to be called X."}
    ),
)
def test_models(estimator, check):
    if check.func.__name__ == "check_sample_weight_equivalence_on_sparse_data":
        pytest.skip("scikit-learn 1.6.0 tries sparse input although the tags refuse it")
    check(estimator)
