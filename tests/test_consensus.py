import dataclasses
import pickle
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from permlearn import consensus
from permlearn._consensus.find import METHODS
from permlearn.datasets import make_mallows
from permlearn.io import read_rankings

REFERENCE = Path(__file__).parents[1] / "benches" / "reference"


@pytest.fixture(params=range(6))
def ballots(request):
    rng = np.random.default_rng(request.param)
    Y = oracles.random_rankings(rng, 9, 5, ties=True, missing=request.param % 2)
    return Y, rng.integers(0, 4, 9)


def test_kemeny_equals_brute_force(ballots):
    Y, weights = ballots
    result = consensus(Y, method="kemeny", sample_weight=weights)
    matrix = oracles.preferences(Y, weights)
    assert result.optimal
    assert result.cost == result.lower_bound == oracles.least_ordering_cost(matrix)
    assert result.cost == oracles.ordering_cost(matrix, result.ranks)
    assert result.order == list(np.argsort(result.ranks))


def test_weak_order_equals_brute_force(ballots):
    Y, weights = ballots
    result = consensus(Y, method="weak_order", sample_weight=weights)

    def cost(ranks):
        return weights @ [oracles.kendall_distance(row, ranks) for row in Y]

    assert result.optimal
    assert result.cost == cost(result.ranks) == min(map(cost, oracles.all_weak_orders(5)))


@pytest.mark.parametrize(("method", "of_margin"), [("borda", np.asarray), ("copeland", np.sign)])
@pytest.mark.parametrize("scale", [1, 0.1])
def test_scoring_rules(ballots, method, of_margin, scale):
    Y, weights = ballots
    matrix = oracles.preferences(Y, weights)
    result = consensus(Y, method=method, sample_weight=scale * weights)
    assert result.order == list(
        np.argsort(-of_margin(matrix - matrix.T).sum(axis=1), kind="stable")
    )
    assert result.cost == pytest.approx(scale * oracles.ordering_cost(matrix, result.ranks))
    assert result.lower_bound is result.optimal is None


@pytest.mark.parametrize("method", ["hamming", "lehmer"])
def test_embedding_methods_decode_the_mean(ballots, method):
    Y, weights = ballots
    formula = getattr(oracles, method)
    mean = np.average([oracles.mean_over_extensions(formula, row) for row in Y], 0, weights)

    def error(ranks):
        return ((formula(ranks) - mean) ** 2).sum()

    result = consensus(Y, method=method, sample_weight=weights)
    assert error(result.ranks) == pytest.approx(min(map(error, oracles.all_rankings(5))))


def test_ties_appear_as_tuples_of_names():
    Y = pd.DataFrame([[2, 1, 1], [2, 1, 1], [1, 2, 3]], columns=list("abc"))
    assert consensus(Y, method="weak_order").order == [("b", "c"), "a"]


@pytest.mark.parametrize("method", ["kemeny", "weak_order"])
def test_a_spent_budget(method):
    Y = make_mallows(7, 80, dispersion=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_work or time_limit"):
        result = consensus(Y, method=method, max_work=1e-4)
    assert result.optimal is False
    assert 0 < result.lower_bound < result.cost


@pytest.mark.parametrize("method", ["borda", "lehmer"])
def test_linear_methods_take_very_many_items(rng, method):
    ranks = rng.permutation(200_000) + 1
    assert_array_equal(consensus([ranks, ranks], method=method).ranks, ranks)


@pytest.mark.filterwarnings("ignore:No row ranks")
def test_known_costs_of_real_ballots(data_dir):
    costs = pd.read_csv(REFERENCE / "preflib_costs.csv").query("n_items < 100")
    for name, cost in costs[["file", "cost"]].to_numpy():
        data = read_rankings(data_dir / "preflib" / name, unranked="unknown")
        result = consensus(data.rankings, method="kemeny", sample_weight=data.weights)
        assert (result.cost, result.optimal) == (cost, True)


@pytest.mark.parametrize(
    "method", ["kemeny", "weak_order", "borda", "copeland", "hamming", "lehmer"]
)
@pytest.mark.parametrize("weights", [[1e13, 1], [1, 1e-14], [1e13, 0.3]])
def test_huge_weights_do_not_blur_small_ones(method, weights):
    expected = [1, 2, 2] if method == "weak_order" else [1, 3, 2]
    result = consensus([[1, 2, 2], [1, 3, 2]], sample_weight=weights, method=method)
    assert result.ranks.tolist() == expected
    assert result.cost == (weights[1] / 2 if method == "weak_order" else 0)


@pytest.mark.parametrize("method", ["borda", "copeland"])
@pytest.mark.parametrize("huge", [1e14, 1e30])
def test_huge_weights_that_cancel_leave_the_small_ones_to_decide(method, huge):
    result = consensus([[1, 2], [2, 1], [2, 1]], sample_weight=[huge, huge, 1], method=method)
    assert result.order == [1, 0]


def test_blank_rows_do_not_pull_the_lehmer_mean():
    Y = [[1, 2, 3, 4, 5]] + [[None] * 5] * 3 + [[1] * 5] * 3
    assert consensus(Y, method="lehmer").ranks.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("scale", [1, 0.1, 1e-30, 3e20])
def test_unique_agrees_with_brute_force(rng, scale):
    answers = []
    for _ in range(150):
        Y = oracles.random_rankings(rng, 6, 5, ties=True)
        counts = rng.integers(1, 4, 6)
        table = oracles.preferences(Y, counts)
        costs = np.array([oracles.ordering_cost(table, r) for r in oracles.all_rankings(5)])
        answers.append(consensus(Y, sample_weight=scale * counts).unique)
        assert answers[-1] is bool((costs == costs.min()).sum() == 1)
    assert set(answers) == {True, False}


@pytest.mark.parametrize("k", [12, 14, 30])
def test_unique_is_the_same_for_fractions_where_the_search_runs(rng, k):
    for _ in range(25):
        Y = oracles.random_rankings(rng, 9, k)
        counts = rng.integers(1, 9, 9)
        whole, tenths = (consensus(Y, sample_weight=w).unique for w in (counts, 0.1 * counts))
        assert whole is tenths is not None
    cycle = [np.roll(np.arange(k), shift) for shift in range(k)]
    assert consensus(cycle, sample_weight=np.full(k, 0.3)).unique is False


def test_the_result_is_plain_data_and_pickles_whole():
    result = consensus(pd.DataFrame([[1, 2, 3], [1, 2, 3], [2, 1, 2]], columns=list("xyz")))
    assert (result.items, result.agreement) == (["x", "y", "z"], 7 / 8)
    assert pickle.loads(pickle.dumps(result)).unique is True
    assert list(vars(result)) == list(dataclasses.asdict(result))
    assert consensus([[1, 2]], method="borda").unique is None
    assert np.isnan(consensus([[1, 1]]).agreement)


@pytest.mark.parametrize("method", METHODS)
def test_no_order_rests_on_the_columns_in_silence(method):
    Y = pd.DataFrame([[np.nan, 2, 1], [1, np.nan, np.nan]], columns=list("abc"))
    with pytest.warns(UserWarning, match="No row ranks item 'a'"):
        result = consensus(Y, method=method)
    assert (result.order, result.agreement) == (["c", "b", "a"], 1)
    assert not result.unique
    with pytest.warns(UserWarning, match="2 groups that are never compared"):
        consensus([[1, 2, np.nan, np.nan], [np.nan, np.nan, 1, 2]], method=method)
