import itertools
import re

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics.pairwise import rbf_kernel

from permlearn import KernelRidgeLabelRanker, KernelRidgeLabelRankerCV
from permlearn._label_ranking.ridge_solvers import ExactRidge, NystroemRidge
from permlearn._label_ranking.targets import Targets
from permlearn.datasets import make_label_ranking
from permlearn.embeddings import KemenyEmbedding
from permlearn.kernels import MallowsKernel


@pytest.fixture(params=[0, 0.1, 0.5], ids=["complete", "few_gaps", "many_gaps"])
def data(request, rng):
    X, Y = make_label_ranking(40, 3, 4, noise=0.5, random_state=0)
    return X, np.where(rng.random(Y.shape) < request.param, np.nan, Y), rng.uniform(0.3, 3, 40)


def left_out_error(gram, Y, weights, alpha):
    targets, total = oracles.kemeny_with_gaps(Y), 0
    for row in range(len(Y)):
        others = weights * (np.arange(len(Y)) != row)
        predicted = oracles.kernel_ridge(gram, targets, others, alpha, gram[[row]])
        total += weights[row] * np.nansum((predicted - targets[row]) ** 2)
    return total


@pytest.mark.parametrize("n_components", [None, 40, 1000])
def test_each_pair_is_fitted_on_the_rows_that_rank_it(rng, data, n_components):
    (X, Y, weights), new = data, rng.normal(size=(15, 3))
    grams = rbf_kernel(X, gamma=0.4), rbf_kernel(new, X, gamma=0.4)
    expected = oracles.kernel_ridge(grams[0], oracles.kemeny_with_gaps(Y), weights, 0.7, grams[1])
    for kernel, gamma, (train, test) in [("rbf", 0.4, (X, new)), ("precomputed", None, grams)]:
        ranker = KernelRidgeLabelRanker(0.7, kernel=kernel, gamma=gamma, n_components=n_components)
        found = ranker.fit(train, Y, weights).predict_pairwise(test)[:, *np.triu_indices(4, 1)]
        assert_allclose(found, oracles.as_chances(expected), atol=1e-7)


@pytest.mark.parametrize("n_landmarks", [None, 8])
def test_closed_form_errors_equal_leaving_each_row_out(data, n_landmarks):
    X, Y, weights = data
    gram, targets, alphas = rbf_kernel(X), Targets(KemenyEmbedding(), Y, weights), [0.01, 2]

    def kernel(rows, columns):
        return rbf_kernel(X[rows], X[columns])

    solver = ExactRidge(kernel, targets)
    if n_landmarks:
        solver = NystroemRidge(kernel, targets, np.arange(8))
        gram = gram[:, :8] @ np.linalg.solve(gram[:8, :8], gram[:8])
    expected = [left_out_error(gram, Y, weights, alpha) for alpha in alphas]
    assert_allclose(solver.errors(np.array(alphas), targets.groups()), expected)
    coefficients, residuals = solver.fit_and_judge(2, len(X))
    assert weights @ (residuals**2).sum(axis=1) == pytest.approx(expected[1])
    assert_allclose(coefficients, solver.coefficients(2), atol=1e-9)


def test_cv_picks_the_least_error_and_refits(data):
    X, Y, weights = data
    alphas, gammas = [0.01, 0.3, 10], [0.01, 0.2, 3]
    alpha, gamma = min(
        itertools.product(alphas, gammas),
        key=lambda pair: left_out_error(rbf_kernel(X, gamma=pair[1]), Y, weights, pair[0]),
    )
    tuned = KernelRidgeLabelRankerCV(alphas, gammas).fit(X, Y, weights)
    assert (tuned.alpha_, tuned.gamma_) == (alpha, gamma)
    plain = KernelRidgeLabelRanker(alpha, gamma=gamma).fit(X, Y, weights)
    assert_allclose(tuned.predict_pairwise(X), plain.predict_pairwise(X))


@pytest.mark.parametrize(("kernel", "power"), [("rbf", 2), ("laplacian", 1)])
def test_default_gammas_follow_the_scale(kernel, power):
    X, Y = make_label_ranking(50, 3, 3, random_state=0)
    ranker = KernelRidgeLabelRankerCV(kernel=kernel)
    gamma = ranker.fit(X, Y).gamma_
    assert ranker.fit(X * 1000 + 5, Y).gamma_ == pytest.approx(gamma / 1000**power)


def test_auto_switches_to_landmarks_on_many_rows():
    X, Y = make_label_ranking(6000, 3, 3, random_state=0)
    ranker = KernelRidgeLabelRanker(random_state=0).fit(X, Y)
    assert len(ranker._basis) == 1000
    assert ranker.score(X, Y) > 0.85


def test_a_singular_or_indefinite_kernel_still_fits():
    X, Y = make_label_ranking(50, 2, 3, noise=0, random_state=0)
    assert KernelRidgeLabelRanker(0, kernel="linear").fit(X, Y).score(X, Y) > 0.8
    assert KernelRidgeLabelRankerCV(kernel="sigmoid").fit(X, Y).score(X, Y) > 0.8


@pytest.mark.parametrize(
    "ranker",
    [
        KernelRidgeLabelRanker(alpha=-1),
        KernelRidgeLabelRanker(kernel="kendall"),
        KernelRidgeLabelRanker(kernel="precomputed"),
        KernelRidgeLabelRanker(n_components=0),
        KernelRidgeLabelRankerCV(alphas=[]),
        KernelRidgeLabelRankerCV(gammas=[0]),
    ],
)
def test_bad_parameters(ranker):
    with pytest.raises(ValueError, match="must be"):
        ranker.fit(*make_label_ranking(random_state=0))


@pytest.mark.parametrize("kernel", ["linear", "precomputed", 1.0 * MallowsKernel(), RBF()], ids=str)
def test_a_gamma_without_effect_warns(kernel):
    X, Y = make_label_ranking(6, 6, 3, random_state=0)
    with pytest.warns(UserWarning, match=f"gammas has no effect.*{re.escape(str(kernel))}"):
        KernelRidgeLabelRankerCV(gammas=[0.1, 1], kernel=kernel).fit(X @ X.T, Y)
    with pytest.warns(UserWarning, match="gamma has no effect"):
        KernelRidgeLabelRanker(gamma=1, kernel=kernel).fit(X @ X.T, Y)


@pytest.mark.parametrize("kernel", ["chi2", "additive_chi2"])
def test_chi2_kernels_take_read_only_features(rng, kernel):
    X, Y = rng.random((30, 3)), oracles.random_rankings(rng, 30, 4)
    expected = KernelRidgeLabelRanker(kernel=kernel).fit(X, Y).predict(X)
    X.flags.writeable = False
    assert_allclose(KernelRidgeLabelRanker(kernel=kernel).fit(X, Y).predict(X), expected)
