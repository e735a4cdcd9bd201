import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kendalltau, weightedtau

from permlearn import metrics
from permlearn.kernels import KendallKernel, MallowsKernel


def ratings(n, k, levels, gaps=0.0, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.integers(levels, size=(n, k)) if levels else rng.random((n, k))
    return np.where(rng.random((n, k)) < gaps, np.nan, values)


def by_scipy(a, b, **options):
    is_shared = ~np.isnan(a + b)
    return weightedtau(-a[is_shared], -b[is_shared], **options).statistic


@pytest.mark.parametrize("additive", [True, False])
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("levels", [None, 4])
@pytest.mark.parametrize("k", [12, 70, 600])
def test_weighted_tau_is_scipy_s(k, levels, gaps, additive):
    X = ratings(5, k, levels, gaps)
    expected = np.array([[by_scipy(a, b, additive=additive) for b in X] for a in X])
    assert_allclose(metrics.pairwise_weighted_tau(X, additive=additive), expected, atol=1e-12)
    between = metrics.pairwise_weighted_tau(X[:2], X[2:], additive=additive, n_jobs=2)
    assert_allclose(between, expected[:2, 2:], atol=1e-12)
    score = metrics.weighted_tau_score(X[:2], X[2:4], additive=additive, sample_weight=[1, 3])
    assert score == pytest.approx((expected[0, 2] + 3 * expected[1, 3]) / 4)


@pytest.mark.parametrize("additive", [True, False])
def test_one_sided_weights_follow_the_truth(additive):
    true, predicted = ratings(2, 9, None)
    discounts = 1 / np.log2(true.argsort().argsort() + 2)
    weights = []
    signs = []
    for i, j in itertools.combinations(range(9), 2):
        weights.append(discounts[i] + discounts[j] if additive else discounts[i] * discounts[j])
        signs.append(np.sign((true[i] - true[j]) * (predicted[i] - predicted[j])))
    found = metrics.weighted_tau_score(
        true, predicted, discount="log", additive=additive, symmetric=False
    )
    assert found == pytest.approx(np.average(signs, weights=weights))


def test_equal_discounts_give_tau_b():
    X = ratings(6, 30, 5, 0.1)
    found = metrics.pairwise_weighted_tau(X, discount=np.ones(30))
    assert_allclose(found, metrics.pairwise_kendall_tau_b(X), atol=1e-12)


@pytest.mark.parametrize("discount", ["steep", [1, 2], [1, -1, 0], [0, 0, 0], [1, np.nan, 1]])
def test_a_bad_discount_is_named(discount):
    with pytest.raises(ValueError, match="discount"):
        metrics.pairwise_weighted_tau([[1, 2, 3]], discount=discount)


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("levels", [2, 5, 40])
def test_long_rows_with_few_levels(levels, gaps):
    X = ratings(6, 3001, levels, gaps) / 4 - 1

    def tau(a, b):
        # SciPy's own way of omitting NaN takes quadratic time in some versions.
        is_known = ~np.isnan(a + b)
        return kendalltau(a[is_known], b[is_known]).statistic

    expected = [[tau(a, b) for b in X] for a in X]
    assert_allclose(metrics.pairwise_kendall_tau_b(X), expected, atol=1e-12)
    # One row with many levels sends the whole matrix to another method.
    mixed = np.vstack([X, ratings(1, 3001, None)])
    for matrix in (
        metrics.pairwise_kendall_tau_b,
        metrics.pairwise_kendall_distances,
        KendallKernel(),
        MallowsKernel(),
    ):
        assert_allclose(matrix(mixed)[:6, :6], matrix(X), rtol=1e-13, atol=1e-15)


@pytest.mark.parametrize("k", [2, 11, 12, 30, 42, 43])
def test_wide_matrices_of_short_rankings(k):
    X = ratings(700, k, None)
    first, second = np.triu_indices(k, 1)
    signs = np.sign(X[:, first] - X[:, second])
    assert_array_equal(KendallKernel()(X), signs @ signs.T / len(first))
    assert_array_equal(KendallKernel(n_jobs=2)(X[:37], X), signs[:37] @ signs.T / len(first))


@pytest.mark.filterwarnings("ignore:One or more sample arguments is too small")
@pytest.mark.parametrize("method", ["kendall", "spearman"])
@pytest.mark.parametrize("min_periods", [1, 25])
def test_correlation_is_pandas_s(method, min_periods):
    table = pd.DataFrame(ratings(40, 5, 6, 0.2), columns=["a", "b", 3, "a", "e"])
    table = table.assign(constant=1.0, empty=np.nan, flag=np.arange(40) % 3 == 0)
    table.iloc[0, 1] = np.inf
    found = metrics.correlation(table, method=method, min_periods=min_periods)
    pd.testing.assert_frame_equal(found, table.corr(method, min_periods))


def test_correlation_takes_ordered_categories_and_names_other_text():
    sizes = pd.Categorical(["S", "L", "M", None], ["S", "M", "L"], ordered=True)
    table = pd.DataFrame({"size": sizes, "price": [1, 3, 2, 0]})
    assert metrics.correlation(table).loc["size", "price"] == 1
    with pytest.raises(ValueError, match="'town' holds neither"):
        metrics.correlation(table.assign(town=list("abcd")))
