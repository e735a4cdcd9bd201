from itertools import combinations

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import fisher_exact

from permlearn.kernels import KendallKernel, MallowsKernel
from permlearn.stats import compare_groups


def spread(gram, labels):
    contrasts = {g: (labels == g) / (labels == g).sum() - 1 / len(labels) for g in set(labels)}
    return sum((labels == g).mean() * c @ gram @ c for g, c in contrasts.items())


@pytest.mark.parametrize("kernel", [KendallKernel(), MallowsKernel()])
def test_the_statistic_and_the_mean_ranks(rng, kernel):
    Y = oracles.random_rankings(rng, 60, 4, ties=True, missing=True)
    labels = rng.choice(["x", "y", "z"], 60)
    counts = rng.integers(0, 3, 60)
    found = compare_groups(Y, labels, kernel=kernel, sample_weight=counts, n_resamples=9)
    rows = np.repeat(np.arange(60), counts * ((~np.isnan(Y)).sum(axis=1) > 1))
    assert found.statistic == pytest.approx(spread(kernel(Y[rows]), labels[rows]))
    means = pd.DataFrame(Y[rows]).rank(axis=1).groupby(labels[rows]).mean().T
    assert_allclose(found.items[["x", "y", "z"]], means)


def test_the_pvalue_is_that_of_all_deals(rng):
    Y = oracles.random_rankings(rng, 9, 3)
    labels = np.arange(9) < 4
    gram = MallowsKernel()(Y)
    every = [spread(gram, np.isin(range(9), chosen)) for chosen in combinations(range(9), 4)]
    expected = np.mean(np.array(every) >= every[0] - 1e-12)
    assert compare_groups(Y, labels, random_state=0).pvalue == pytest.approx(expected, abs=0.02)


def test_large_counts_give_the_exact_test_of_a_table():
    Y = [[1, 2], [2, 1]] * 2
    counts = [520, 480, 490, 510]
    found = compare_groups(Y, list("aabb"), sample_weight=counts, random_state=0)
    expected = fisher_exact(np.reshape(counts, (2, 2))).pvalue
    assert_allclose([found.pvalue, *found.items["pvalue"]], expected, atol=0.02)


def test_it_finds_the_items_that_differ(rng):
    labels = np.arange(300) % 3
    scores = rng.normal(size=(300, 6)) + np.outer(labels - 1, [0.6, -0.6, 0, 0, 0, 0])
    found = compare_groups(scores, labels, n_resamples=199, random_state=0)
    assert found.pvalue == 0.005
    assert list(found.items.index[found.items["pvalue"] < 0.05]) == [0, 1]


@pytest.mark.parametrize(
    ("groups", "options", "message"),
    [
        (["a", "b"], {}, "a label for each row"),
        (["a", None, "b"], {}, "no label in row 1"),
        (["a", "a", "b"], {"sample_weight": [1, 1, 0]}, "Two groups"),
        (["a", "a", "b"], {"sample_weight": [1, 1, 0.5], "clusters": [1, 2, 2]}, "span several"),
        (["a", "a", "pvalue"], {}, "Rename"),
    ],
)
def test_refusals(groups, options, message):
    with pytest.raises(ValueError, match=message):
        compare_groups([[1, 2], [2, 1], [1, 2]], groups, **options)


def test_being_asked_about_different_items_is_no_difference(rng):
    Y = rng.random((200, 4)) + np.arange(4)
    Y[100:, 3] = np.nan
    assert compare_groups(Y, np.arange(200) < 100, n_resamples=199, random_state=0).pvalue > 0.05
