"""Copied rows, offsets and units must not mislead tuning."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

import permlearn
from permlearn import KernelRidgeLabelRanker, KernelRidgeLabelRankerCV, KNeighborsLabelRankerCV
from permlearn._rankers import scale_choice
from permlearn.datasets import make_label_ranking, make_mallows
from permlearn.kernels import MallowsKernel

X, Y = make_label_ranking(1300, 5, 5, noise=0.3, random_state=1)
TWICE = np.tile(np.arange(300), 2)


def tau(ranker, X=X, Y=Y, rows=slice(300), weights=None, jitter=0):
    seen = (
        X[rows] + jitter * np.random.default_rng(0).normal(size=X[rows].shape)
        if jitter
        else X[rows]
    )
    return clone(ranker).fit(seen, Y[rows], weights).score(X[300:], Y[300:])


@pytest.fixture(
    params=[
        KernelRidgeLabelRankerCV(),
        KNeighborsLabelRankerCV(),
        permlearn.AutoLabelRanker(random_state=0),
    ],
    ids=str,
)
def tuned(request):
    return request.param


def test_copies_tune_as_single_rows_and_weights_do(tuned):
    single = tau(tuned)
    assert tau(tuned, weights=np.full(300, 2)) == pytest.approx(single, abs=0.03)
    for jitter in (0, 1e-6, 1e-2):
        assert tau(tuned, rows=TWICE, jitter=jitter) == pytest.approx(single, abs=0.03)


@pytest.mark.parametrize("kind", [KernelRidgeLabelRankerCV, KNeighborsLabelRankerCV])
def test_other_kinds_of_copies(rng, kind):
    drawn = rng.integers(0, 300, 600)
    counts = np.bincount(drawn, minlength=300)
    assert tau(kind(), rows=drawn) == pytest.approx(tau(kind(), weights=counts), abs=0.01)
    many = np.repeat(np.arange(300), 100)
    assert tau(kind(), rows=many, jitter=1e-6) == pytest.approx(tau(kind()), abs=0.01)
    for features in [csr_array(X), X[:, :1], X.round(1), 1.0 * (X @ rng.normal(size=(5, 40)) > 0)]:
        assert tau(kind(), features, rows=TWICE) == pytest.approx(tau(kind(), features), abs=0.03)


def test_copies_in_a_precomputed_kernel_and_among_rankings(rng):
    ranker = KernelRidgeLabelRankerCV(kernel="precomputed")
    gram = rbf_kernel(X, gamma=0.1)
    assert tau(ranker, gram[:, TWICE], rows=TWICE) == pytest.approx(tau(ranker, gram[:, :300]))
    inputs = make_mallows(1300, 9, dispersion=1, random_state=0)
    noisy = inputs[:, :4] + rng.normal(0, 3, (1300, 4))
    ranker = KernelRidgeLabelRankerCV(kernel=MallowsKernel())
    assert tau(ranker, inputs, noisy, TWICE) == pytest.approx(tau(ranker, inputs, noisy), abs=0.01)


@pytest.mark.parametrize(("n_bits", "repeats", "jitter"), [(2, 50, 0), (2, 50, 1e-6), (6, 5, 0)])
def test_rows_that_recur_because_the_features_are_few_are_no_copies(
    rng, tuned, n_bits, repeats, jitter
):
    bits = np.tile(list(itertools.product([0, 1], repeat=n_bits)), (repeats, 1))
    parity = np.where(bits.sum(axis=1, keepdims=True) % 2, [2, 1], [1, 2])
    seen = bits + jitter * rng.normal(size=bits.shape)
    assert clone(tuned).fit(seen, parity).score(bits, parity) == 1


def test_categories_that_recur_are_no_copies(rng, tuned):
    levels = rng.integers(0, 4, (600, 3))
    one_hot = pd.get_dummies(pd.DataFrame(levels).astype(str)).to_numpy(float)
    rankings = rng.random((4, 4, 4, 3))[*levels.T]
    assert clone(tuned).fit(one_hot, rankings).score(one_hot, rankings) > 0.95


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("offset", [1.7e9, -1.7e18])
@pytest.mark.parametrize(
    ("kind", "n_features"),
    [(KernelRidgeLabelRanker, 5), (KernelRidgeLabelRankerCV, 5), (KNeighborsLabelRankerCV, 20)],
)
def test_a_large_offset_does_not_cancel_distances(kind, n_features, offset, convert):
    X, Y = make_label_ranking(1300, n_features, 5, noise=0.3, random_state=1)
    zeros, far = (convert(np.column_stack([X, np.full(1300, c)])) for c in (0, offset))
    assert tau(kind(), far, Y) == pytest.approx(tau(kind(), zeros, Y), abs=0.005)


def test_default_alphas_follow_the_scale_and_given_ones_do_not():
    ridge = KernelRidgeLabelRankerCV()
    linear = KernelRidgeLabelRankerCV(kernel="linear")
    assert tau(ridge, weights=np.full(300, 1e-9)) == pytest.approx(tau(ridge), abs=0.002)
    assert tau(linear, X * 1e-6) == pytest.approx(tau(linear), abs=0.002)
    small = np.full(100, 1e-9)
    unscaled = clone(ridge).fit(X[:100], Y[:100]).alpha_
    assert ridge.fit(X[:100], Y[:100], small).alpha_ == pytest.approx(1e-9 * unscaled)
    assert KernelRidgeLabelRankerCV([0.5, 2]).fit(X[:100], Y[:100], small).alpha_ in (0.5, 2)


@pytest.mark.parametrize("n_levels", [2, 4, 1000])
def test_the_scale_is_judged_by_all_the_equally_near_rows(rng, n_levels):
    features = rng.integers(n_levels, size=(150, 4)).astype(float)
    positions = rng.normal(size=(150, 3)) + features[:, :3] / n_levels
    distances = cdist(features, features) + np.diag([np.inf] * 150)

    def errors(count):
        means = [positions[row <= np.sort(row)[count - 1]].mean(axis=0) for row in distances]
        return np.square(means - positions).sum(axis=1)

    expected = min(map(errors, (1, 3, 10, 30)), key=np.sum)
    assert_allclose(scale_choice._errors(features, positions), expected)


@pytest.mark.parametrize(("unit", "is_scaled"), [(1e-3, True), (1e3, False)])
def test_the_scale_is_chosen_also_where_the_metric_keeps_gaps(rng, unit, is_scaled):
    X = rng.normal(size=(300, 12))
    Y = X[:, :1] * [1, 2, 3] + [0.3, 0, 0.1]
    X[:, 0] *= unit
    X[:, 1:][rng.random((300, 11)) < 0.1] = np.nan
    ranker = KNeighborsLabelRankerCV(metric="nan_euclidean").fit(X, Y)
    assert ranker.scaled_ == is_scaled
