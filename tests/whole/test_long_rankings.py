"""Rankings so long that every native pass is cut into pieces, against SciPy and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kendalltau

from permlearn import kernels, metrics
from permlearn.embeddings import LehmerEmbedding

K = 100_003
PAIRS = K * (K - 1) // 2


@pytest.mark.parametrize("tie_size", [1, 3, 40_000])
def test_tau_equals_scipys(rng, tie_size):
    x = rng.permutation(K)
    y = np.argsort(np.argsort(x + K * rng.random(K))) // tie_size
    x = x // tie_size
    assert_allclose(metrics.kendall_tau_score([x], [y]), kendalltau(x, y).statistic)


def test_unit_weights_count_the_concordant_pairs(rng):
    x, y = rng.random((2, K))
    share = (1 + kendalltau(x, y).statistic) / 2
    for kernel in [
        kernels.TopKKendallKernel(K),
        kernels.AdditiveKendallKernel(np.ones(K)),
        kernels.HighOrderKendallKernel(2),
    ]:
        assert_allclose(kernel([x], [y]), share)


def test_unit_weights_with_ties_give_the_kendall_kernel(rng):
    x = rng.permutation(K) // 2
    y = rng.permutation(K) // 40_000
    strict = [PAIRS - (n * (n - 1) // 2).sum() for n in map(np.bincount, (x, y))]
    agreement = kendalltau(x, y).statistic * np.sqrt(float(strict[0]) * strict[1])
    found = kernels.TopKKendallKernel(K, normalize=False)([x, y], [y, x]).diagonal()
    assert_allclose(found, (PAIRS + agreement) / 2, rtol=1e-10)


def test_average_kernel_on_a_rotation():
    x = np.arange(K)
    moved = 45_000
    y = (x - moved) % K
    concordant_ahead = np.where(x < moved, x, x - moved)
    expected = concordant_ahead @ (K - np.maximum(x, y)) / K
    assert_allclose(kernels.AverageKendallKernel(normalize=False)([x], [y]), expected, rtol=1e-12)


def test_lehmer_codes(rng):
    ranks = rng.permutation(K) + 1
    embedding = LehmerEmbedding()
    code = embedding.transform([ranks])
    sample = rng.integers(0, K, 200)
    assert_array_equal(code[0, sample], [(ranks[:j] > ranks[j]).sum() for j in sample])
    assert_array_equal(embedding.inverse_transform(code), [ranks])
