import itertools

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kendalltau, spearmanr

from permlearn import LabelRanker, metrics
from permlearn.datasets import make_label_ranking


def tau(s, t):
    strict = abs(oracles.kemeny(s)).sum()
    return oracles.kemeny(s) @ oracles.kemeny(t) / strict if strict else None


def rho(s, t):
    if len(set(s)) > 1:
        return spearmanr(s, t).statistic if len(set(t)) > 1 else 0
    return None


FORMULAS = {
    metrics.kendall_tau_score: tau,
    metrics.tau_x_score: lambda s, t: np.mean(oracles.weak_order(s) * oracles.weak_order(t)),
    metrics.spearman_rho_score: rho,
    metrics.kendall_distance: lambda s, t: (
        oracles.kendall_distance(s, t) / len(oracles.pairs(len(s)))
    ),
    metrics.hamming_distance: lambda s, t: oracles.hamming_distance(s, t) / len(s),
}


@pytest.mark.parametrize("metric", FORMULAS)
@pytest.mark.parametrize("k", [3, 8, 70])
@pytest.mark.parametrize("partial", [False, True])
def test_row_metrics_follow_their_formulas(rng, metric, k, partial):
    true = oracles.random_rankings(rng, 30, k, ties=partial, missing=partial)
    predicted = oracles.random_rankings(rng, 30, k, ties=partial)
    weights = rng.random(30)
    rows = map(oracles.on_common_items, true, predicted)
    values = np.array([FORMULAS[metric](s, t) if len(s) > 1 else None for s, t in rows], float)
    judged = ~np.isnan(values)
    expected = np.average(values[judged], weights=weights[judged])
    assert metric(true, predicted, sample_weight=weights) == pytest.approx(expected)


@pytest.mark.parametrize("metric", FORMULAS)
@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        ([[1, 2], [1, 2]], [[1, 2], [1, None]], "row 1, column 1"),
        ([[1, None]], [[1, 2]], "nothing to judge"),
        ([[1, 2]], [[1, 2], [2, 1]], "1 rows, but y_pred has 2"),
        ([[1, 2]], [[1, 2, 3]], "y_pred has 3"),
    ],
)
def test_row_metrics_refuse(metric, true, predicted, message):
    with pytest.raises(ValueError, match=message):
        metric(true, predicted)


def test_unnormalised_hamming_distance():
    assert metrics.hamming_distance([1, 2, 3, 4], [1, 3, 4, 2], normalize=False) == 3


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("ties", "missing"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("k", [3, 20])
def test_pairwise_matrices(rng, k, ties, missing):
    X, Y = (oracles.random_rankings(rng, n, k, ties=ties, missing=missing) for n in (12, 20))
    distances = oracles.gram(oracles.kendall_distance, X, Y)
    n_pairs = oracles.gram(lambda s, t: len(oracles.pairs((~np.isnan(s + t)).sum())), X, Y)
    assert_allclose(metrics.pairwise_kendall_distances(X, Y, normalize=False), distances)
    assert_allclose(metrics.pairwise_kendall_distances(X, Y), distances / n_pairs)
    tau_b = oracles.gram(lambda s, t: kendalltau(s, t, nan_policy="omit").statistic, X, X)
    assert_allclose(metrics.pairwise_kendall_tau_b(X), tau_b, atol=1e-12)


def test_scorers():
    X, Y = make_label_ranking(random_state=0)
    ranker = LabelRanker().fit(X, Y)
    names = ["kendall_tau", "tau_x", "spearman_rho", "neg_kendall_distance", "neg_hamming_distance"]
    for name, metric in zip(names, FORMULAS, strict=True):
        sign = -1 if name.startswith("neg") else 1
        assert metrics.get_scorer(name)(ranker, X, Y) == sign * metric(Y, ranker.predict(X))
    with pytest.raises(ValueError, match="'kendall_tau'"):
        metrics.get_scorer("accuracy")


@pytest.mark.parametrize("seed", range(40))
def test_top_weighted_measures_average_over_ties(seed):
    true, other = oracles.random_rankings(
        np.random.default_rng(seed), 2, 5, ties=True, missing=True
    )
    true[:2] = np.nan_to_num(true[:2], nan=2)
    lists = itertools.product(oracles.broken_ties(true), oracles.broken_ties(other))
    expected = np.mean([oracles.rank_biased_overlap(s, t, 0.7) for s, t in lists])
    assert metrics.rank_biased_overlap(true, other, p=0.7) == pytest.approx(expected)
    predicted = np.nan_to_num(other, nan=2)
    orders = itertools.product(*map(oracles.extensions, oracles.on_common_items(true, predicted)))
    expected = np.mean([oracles.ap_correlation(s, t) for s, t in orders])
    assert metrics.ap_correlation_score(true, predicted) == pytest.approx(expected, abs=1e-12)
