import itertools

import numpy as np
import oracles
import pytest

from permlearn.datasets import make_mallows
from permlearn.kernels import AverageKendallKernel
from permlearn.stats import compare_groups, two_sample_test


def test_the_exact_test_equals_enumeration(rng):
    pooled = oracles.random_rankings(rng, 9, 4, ties=True, missing=True)
    pooled[:, :2] = np.nan_to_num(pooled[:, :2], nan=2)
    signs = np.array([oracles.kemeny(row) for row in pooled])
    gram = np.exp(-abs(signs[:, np.newaxis] - signs).sum(axis=2) / 12)

    def mmd(members):
        x = np.isin(range(9), members)
        return gram[x][:, x].mean() + gram[~x][:, ~x].mean() - 2 * gram[x][:, ~x].mean()

    null = np.array([mmd(members) for members in itertools.combinations(range(9), 5)])
    result = two_sample_test(pooled[:5], pooled[5:], n_resamples=126)
    assert result.statistic == pytest.approx(null[0])
    assert result.pvalue == np.mean(null >= null[0] - 1e-12)


def test_it_holds_its_level_and_finds_a_difference():
    def pvalue(seed, dispersion):
        X = make_mallows(30, 6, dispersion=0.9, random_state=seed)
        Y = make_mallows(25, 6, dispersion=dispersion, random_state=seed + 1000)
        return two_sample_test(X, Y, n_resamples=99, random_state=seed).pvalue

    assert 0.1 <= np.mean([pvalue(seed, 0.9) <= 0.2 for seed in range(150)]) <= 0.3
    assert pvalue(0, 0.3) == 0.01


def test_a_kernel_s_refusal_names_the_caller_s_row():
    with pytest.raises(ValueError, match=r"Y has an unranked item .* row 1"):
        two_sample_test([[1, 2]] * 3, [[1, 2], [None, 1]], kernel=AverageKendallKernel())


@pytest.mark.parametrize("blank", [[None, None, None], [1, None, None]])
def test_blank_rows_are_no_answers(blank):
    answers = [[1, 2, 3]] * 10
    assert two_sample_test(answers, answers + [blank] * 10, random_state=0).pvalue == 1
    with pytest.raises(ValueError, match="No row of Y ranks two items"):
        two_sample_test(answers, [blank] * 10)


@pytest.mark.parametrize("n_rows", [4, 40])
def test_it_is_the_test_of_compare_groups(rng, n_rows):
    X, Y = rng.random((2, n_rows, 4))
    X[:, 0] = np.nan
    Y[: n_rows // 2, 3] = np.nan
    together = compare_groups(np.vstack([X, Y]), np.repeat([0, 1], n_rows), random_state=0)
    assert two_sample_test(X, Y, random_state=0).pvalue == together.pvalue > 0.05


def test_matches_are_split_exactly_within_each_pair():
    nan = np.nan
    X = [[1, 2, nan]] * 3 + [[nan, 1, 2]]
    Y = [[2, 1, nan]] * 2 + [[nan, 2, 1]] * 2
    # Of the 10 × 3 splits within the pairs, only the observed one parts the wins from the losses.
    assert two_sample_test(X, Y).pvalue == pytest.approx(1 / 30)
