import itertools
import re

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from permlearn import KernelRidgeLabelRanker, KernelRidgeLabelRankerCV
from permlearn._rankers.regressors.ridge_solvers import ExactRidge, NystroemRidge
from permlearn._rankers.targets import Targets
from permlearn.datasets import make_label_ranking
from permlearn.embeddings import KemenyEmbedding
from permlearn.kernels import MallowsKernel


@pytest.fixture(params=[0, 0.1, 0.5], ids=["complete", "few_gaps", "many_gaps"])
def data(request, rng):
    X, Y = make_label_ranking(40, 3, 4, noise=0.5, random_state=0)
    return X, np.where(rng.random(Y.shape) < request.param, np.nan, Y), rng.uniform(0.3, 3, 40)


def left_out_error(gram, Y, weights, alpha):
    targets = oracles.kemeny_with_gaps(Y)
    total = 0
    for row in range(len(Y)):
        others = weights * (np.arange(len(Y)) != row)
        predicted = oracles.kernel_ridge(gram, targets, others, alpha, gram[[row]])
        total += weights[row] * np.nansum((predicted - targets[row]) ** 2)
    return total


@pytest.mark.parametrize("n_components", [None, 40, 1000])
def test_each_pair_is_fitted_on_the_rows_that_rank_it(rng, data, n_components):
    X, Y, weights = data
    new = rng.normal(size=(15, 3))
    grams = rbf_kernel(X, gamma=0.4), rbf_kernel(new, X, gamma=0.4)
    expected = oracles.kernel_ridge(grams[0], oracles.kemeny_with_gaps(Y), weights, 0.7, grams[1])
    for kernel, gamma, (train, test) in [("rbf", 0.4, (X, new)), ("precomputed", None, grams)]:
        ranker = KernelRidgeLabelRanker(0.7, kernel=kernel, gamma=gamma, n_components=n_components)
        found = ranker.fit(train, Y, weights).predict_pairwise(test)[:, *np.triu_indices(4, 1)]
        assert_allclose(found, oracles.as_chances(expected), atol=1e-7)


@pytest.mark.parametrize("n_landmarks", [None, 8])
def test_closed_form_errors_equal_leaving_each_row_out(data, n_landmarks):
    X, Y, weights = data
    gram = rbf_kernel(X)
    targets = Targets(weights, np.ones(len(X)), KemenyEmbedding(), Y)

    def kernel(rows, columns, dtype=float):
        return rbf_kernel(X[rows], X[columns])

    solver = ExactRidge(kernel, targets, targets.groups())
    if n_landmarks:
        solver = NystroemRidge(kernel, targets, targets.groups(), np.arange(8), True)
        gram = gram[:, :8] @ np.linalg.solve(gram[:8, :8], gram[:8])
    for alpha in (0.01, 2):
        expected = left_out_error(gram, Y, weights, alpha)
        assert solver.error(alpha) * weights.max() == pytest.approx(expected)


@pytest.mark.parametrize("noise", [0, 0.5, 3])
@pytest.mark.parametrize("gammas", [np.geomspace(1e-3, 10, 9), np.geomspace(0.01, 1e12, 15)])
def test_the_walk_ends_near_the_best_cell_even_from_a_flat_start(noise, gammas):
    X, Y = make_label_ranking(80, 3, 4, noise=noise, random_state=0)
    targets = Targets(np.ones(80), np.ones(80), KemenyEmbedding(), Y)
    alphas = np.geomspace(1e-6, 1e4, 11)
    errors = {}
    for gamma in gammas:
        gram = rbf_kernel(X, gamma=gamma)
        solver = ExactRidge(lambda *_, gram=gram: gram, targets, targets.groups())
        errors |= {(gamma, alpha): solver.error(alpha) for alpha in alphas}
    tuned = KernelRidgeLabelRankerCV(alphas[::-1], gammas).fit(X, Y)
    assert errors[tuned.gamma_, tuned.alpha_] <= 1.01 * min(errors.values())


@pytest.mark.parametrize(("gamma", "alpha"), [(0.3, 1), (0.01, 1e-5), (0.002, 1e-6)])
def test_landmarks_keep_their_accuracy_when_ill_conditioned(gamma, alpha):
    X, Y = make_label_ranking(6000, 6, 3, noise=0.1, random_state=0)
    ranker = KernelRidgeLabelRanker(alpha, gamma=gamma, n_components=200, random_state=0).fit(X, Y)
    landmarks = ranker._regressor.basis
    spectrum, vectors = np.linalg.eigh(rbf_kernel(landmarks, gamma=gamma))
    features = rbf_kernel(X, landmarks, gamma=gamma) @ (vectors / np.sqrt(spectrum))
    targets = oracles.kemeny_with_gaps(Y)
    peer = Ridge(alpha, fit_intercept=False, solver="svd").fit(features, targets - targets.mean(0))
    expected = oracles.as_chances(peer.predict(features) + targets.mean(0))
    assert_allclose(ranker.predict_pairwise(X)[:, *np.triu_indices(3, 1)], expected, atol=2e-3)


def test_a_list_of_alphas_is_the_same_as_a_tuple(rng):
    X = 5 * rng.normal(size=(80, 30))
    Y = X[:, :4] + 5 * rng.normal(size=(80, 4))
    ranker = KernelRidgeLabelRankerCV(kernel="linear")
    as_list = KernelRidgeLabelRankerCV(list(ranker.alphas), kernel="linear")
    assert ranker.fit(X, Y).alpha_ == as_list.fit(X, Y).alpha_


def test_cv_picks_the_least_error_and_refits(data):
    X, Y, weights = data
    alphas = [0.01, 0.3, 10]
    gammas = [0.01, 0.2, 3]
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
    assert 50 < len(ranker._regressor.basis) <= 1000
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
    X = rng.random((30, 3))
    Y = oracles.random_rankings(rng, 30, 4)
    expected = KernelRidgeLabelRanker(kernel=kernel).fit(X, Y).predict(X)
    X.flags.writeable = False
    assert_allclose(KernelRidgeLabelRanker(kernel=kernel).fit(X, Y).predict(X), expected)
