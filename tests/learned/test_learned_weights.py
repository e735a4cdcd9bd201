from functools import reduce

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

from permlearn import LearnedWeightsClassifier, LearnedWeightsRegressor
from permlearn.datasets import make_mallows
from permlearn.kernels import KendallKernel

every_order = pytest.mark.parametrize("order", [1, 2, 3])


def planted(rng, n, k, order, n_outputs=1):
    X = oracles.random_rankings(rng, n, k)
    U = rng.normal(size=(k,) * order)
    embedded = np.array([oracles.tensor_embedding(U, row).ravel() for row in X])
    scores = embedded @ rng.normal(size=(U.size, n_outputs))
    return X, scores - scores.mean(axis=0)


def representation(ranking, order):
    matrix = np.equal.outer(np.arange(1, len(ranking) + 1), ranking).astype(float)
    return reduce(np.kron, [matrix] * order)


@every_order
def test_predictions_follow_identities_1a_and_1b(rng, order):
    X, y = planted(rng, 60, 4, order)
    model = LearnedWeightsRegressor(order=order).fit(X, y[:, 0])
    U = model.weights_
    B = model.coef_
    for ranking, h in zip(X[:8], model.predict(X[:8]) - model.intercept_, strict=True):
        assert h == pytest.approx((B * oracles.tensor_embedding(U, ranking)).sum())
        assert h == pytest.approx((U * oracles.tensor_embedding(B, ranking.argsort() + 1)).sum())
        assert h == pytest.approx(U.ravel() @ representation(ranking, order) @ B.ravel())
    assert_array_equal(model.kernel_.weights, U)


@every_order
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_svd_reaches_the_leading_singular_value(rng, order, n_classes):
    X = oracles.random_rankings(rng, 50, 4)
    if n_classes:
        y = rng.integers(n_classes, size=50)
        model = LearnedWeightsClassifier()
        contrasts = [
            (y == c) / (y == c).sum() - (y != c) / (y != c).sum() for c in range(n_classes)
        ]
    else:
        y = rng.normal(3, 1, 50)
        model = LearnedWeightsRegressor()
        contrasts = [y - y.mean()]
    matrices = np.array([representation(row, order) for row in X])
    M = np.hstack([np.tensordot(contrast, matrices, 1) for contrast in contrasts])
    U = model.set_params(order=order, solver="svd").fit(X, y).weights_.ravel()
    assert np.linalg.norm(U @ M) / np.linalg.norm(U) == pytest.approx(np.linalg.norm(M, 2))
    assert_array_equal(model.fit(X, y).weights_.ravel(), U)


@pytest.mark.parametrize("order", [1, 2])
def test_planted_weights_are_recovered_and_beat_the_kendall_kernel(rng, order):
    X, y = planted(rng, 2000, 7, order)
    train = (X[:1500], y[:1500, 0])
    test = (X[1500:], y[1500:, 0])
    assert LearnedWeightsRegressor(order=order).fit(*train).score(*test) > 0.95
    assert KernelRidge(kernel=KendallKernel()).fit(*train).score(*test) < 0.5


@pytest.mark.parametrize("estimator", [None, LinearSVC(C=0.1), SVC(kernel="linear", C=0.1)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_planted_classes(rng, estimator, n_classes):
    X, scores = planted(rng, 1000, 6, 1, n_classes)
    y = np.array(list("xyz"))[scores.argmax(axis=1)]
    train = (X[:700], y[:700])
    test = (X[700:], y[700:])
    learned = LearnedWeightsClassifier(estimator, order=1).fit(*train).score(*test)
    assert learned > 0.9
    assert learned > SVC(kernel=KendallKernel()).fit(*train).score(*test) + 0.15


def test_order_3_beats_order_2_on_a_three_way_pattern(rng):
    X = oracles.random_rankings(rng, 3000, 6).astype(int)
    y = rng.normal(size=(7, 7, 7))[X[:, 0], X[:, 1], X[:, 2]]
    two, three = (
        LearnedWeightsRegressor(order=order).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for order in (2, 3)
    )
    assert three > 0.95
    assert three > two + 0.2


@pytest.mark.parametrize("solver", ["alternating", "svd"])
def test_the_scale_of_the_target_does_not_matter(rng, solver):
    X, y = planted(rng, 80, 4, 2)
    model = LearnedWeightsRegressor(solver=solver)
    expected = model.fit(X, y[:, 0]).predict(X)
    assert_allclose(model.fit(X, 1e-9 * y[:, 0]).predict(X) * 1e9, expected, atol=1e-6)
    assert_allclose(model.fit(X, np.full(80, 2.0)).predict(X), 2)


def test_columns_are_matched_by_name(rng):
    X = pd.DataFrame(oracles.random_rankings(rng, 50, 4), columns=list("abcd"))
    model = LearnedWeightsClassifier().fit(X, X.a < X.b)
    assert_array_equal(model.predict_proba(X[list("dcba")]), model.predict_proba(X))


def test_unfinished_alternation_warns(rng):
    X, y = planted(rng, 80, 5, 2)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert LearnedWeightsRegressor(max_iter=2, tol=0).fit(X, y[:, 0]).n_iter_ == 2


@pytest.mark.parametrize(
    ("options", "row", "message"),
    [
        ({}, [1, 1, 2], "break_ties"),
        ({}, [1, None, 2], "fill_unranked"),
        ({"order": 4}, [1, 2, 3], "order must be an integer from 1 to 3"),
        ({"solver": "sgd"}, [1, 2, 3], "solver"),
        ({"estimator": DecisionTreeRegressor()}, [1, 2, 3], "coef_"),
    ],
)
def test_refusals(options, row, message):
    with pytest.raises(ValueError, match=message):
        LearnedWeightsRegressor(**options).fit([[3, 2, 1], row], [0, 1])


@pytest.mark.parametrize("labels", [[1, 2, 3], [0, 1, 2], ["x", "y", "z"]])
def test_class_weights_follow_their_class_whatever_its_label(labels):
    X = make_mallows(300, 5, dispersion=1, random_state=0)

    def weights(labels):
        model = LogisticRegression(class_weight=dict(zip(labels, [5, 1, 1], strict=True)))
        y = np.take(labels, np.minimum(X[:, 0], 3) - 1)
        return LearnedWeightsClassifier(model, order=1).fit(X, y).weights_

    assert_allclose(weights(labels), weights([7, 8, 9]))


def test_the_parameters_of_the_default_estimator_can_be_set():
    model = LearnedWeightsClassifier().set_params(estimator__C=2).estimator
    assert (model.C, model.max_iter, LearnedWeightsClassifier().estimator) == (2, 1000, None)
