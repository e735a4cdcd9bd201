from unittest import mock

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, SVR

from permlearn import KernelRidgeLabelRanker, KernelRidgeLabelRankerCV, kernels
from permlearn.datasets import make_mallows
from permlearn.kernels import MallowsKernel

ESTIMATORS = [
    (SVC(), "decision_function"),
    (SVR(), "predict"),
    (KernelRidge(), "predict"),
    (KernelPCA(3), "transform"),
    (Nystroem(n_components=10, random_state=0), "transform"),
    (GaussianProcessRegressor(alpha=0.1), "predict"),
    (KernelRidgeLabelRanker(), "predict_pairwise"),
]


@pytest.mark.parametrize(("estimator", "method"), ESTIMATORS)
def test_estimators_call_a_kernel_once_for_each_matrix(rng, kernel, estimator, method):
    X = oracles.random_rankings(rng, 40, 5)
    new = oracles.random_rankings(rng, 9, 5)
    y = X[:, :3] if method == "predict_pairwise" else np.sign(X[:, 0] - X[:, 1])
    kind = type(kernel)
    with mock.patch.object(kind, "__call__", autospec=True, side_effect=kind.__call__) as calls:
        fitted = clone(estimator).set_params(kernel=kernel).fit(X, y)
        found = getattr(fitted, method)(new)
    assert 2 <= calls.call_count <= 3
    if not isinstance(estimator, Nystroem | GaussianProcessRegressor):
        precomputed = clone(estimator).set_params(kernel="precomputed").fit(kernel(X), y)
        assert_allclose(found, getattr(precomputed, method)(kernel(new, X)), atol=1e-7)


def test_grid_search_finds_the_planted_cut_off(rng):
    X = oracles.random_rankings(rng, 300, 6)
    y = np.sign(X[:, 1] - X[:, 0]) * (X[:, :2].max(axis=1) <= 4)
    search = GridSearchCV(
        KernelRidge(0.01, kernel=kernels.TopKKendallKernel(2)), {"kernel__k": [2, 4, 6]}
    )
    assert search.fit(X, y).best_params_ == {"kernel__k": 4}


def test_equality_and_repr(kernel):
    assert clone(kernel) == kernel
    assert kernel != clone(kernel).set_params(n_jobs=2)
    assert kernel != "rbf"
    assert repr(kernel).startswith(type(kernel).__name__)


def test_array_parameters_compare_and_print():
    assert kernels.HighOrderKernel(np.ones(3)) != kernels.HighOrderKernel(np.ones((3, 3)))
    assert repr(kernels.TopKKendallKernel(3, n_jobs=2)) == "TopKKendallKernel(k=3, n_jobs=2)"


def test_a_ridge_ranker_matches_ranking_features_by_name_and_tunes_mallows(rng):
    X = pd.DataFrame(oracles.random_rankings(rng, 50, 4, missing=True), columns=list("abcd"))
    y = X.fillna(5)
    ranker = KernelRidgeLabelRankerCV(gammas=[0.3, 500], kernel=kernels.MallowsKernel()).fit(X, y)
    assert ranker.gamma_ == 0.3
    assert ranker.predict(X[list("dcba")]).equals(ranker.predict(X))


@pytest.mark.parametrize("gamma", [5.0, None])
def test_a_gaussian_process_tunes_gamma(gamma):
    X = make_mallows(300, 5, dispersion=1, random_state=0)
    y = (X[:, 0] < X[:, 1]).astype(float)
    kernel = MallowsKernel(gamma, gamma_bounds=(1e-3, 1e2))
    assert (
        GaussianProcessRegressor(kernel, alpha=0.01).fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9
    )
    higher, lower = (kernel.clone_with_theta(kernel.theta + step)(X[:9]) for step in (1e-6, -1e-6))
    assert_allclose(
        kernel(X[:9], eval_gradient=True)[1][..., 0], (higher - lower) / 2e-6, atol=1e-8
    )
    assert MallowsKernel(gamma).theta.size == 0
