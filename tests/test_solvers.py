from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from sklearn.exceptions import ConvergenceWarning

from permlearn.solvers import solve_assignment, solve_kemeny

REFERENCE = Path(__file__).parents[1] / "benches" / "reference"


@pytest.mark.parametrize("k", [2, 4, 6])
def test_kemeny_equals_brute_force(rng, k):
    stack = np.vstack([rng.normal(size=(15, k, k)), rng.integers(0, 3, (15, k, k))])
    result = solve_kemeny(stack)
    expected = [oracles.least_ordering_cost(matrix) for matrix in stack]
    assert result.optimal.all()
    assert_allclose([result.cost, result.lower_bound], [expected, expected])
    assert_allclose(list(map(oracles.ordering_cost, stack, result.ranks)), expected)


def test_the_choice_among_optima_does_not_depend_on_the_batch(rng):
    stack = rng.integers(0, 2, (30, 18, 18))
    alone = [solve_kemeny(matrix).ranks for matrix in stack]
    assert_array_equal(solve_kemeny(stack[::-1], n_jobs=2).ranks[::-1], alone)


def test_the_diagonal_is_ignored():
    assert solve_kemeny([[np.nan, 1], [3, np.inf]]).cost == 1


def test_hard_constraints_do_not_blur_small_weights(rng):
    for matrix in rng.random((20, 6, 6)):
        matrix[0, 1] = matrix[3, 2] = 1e18
        assert solve_kemeny(matrix).cost == pytest.approx(oracles.least_ordering_cost(matrix))


def test_weights_near_the_largest_float(rng):
    matrix = rng.uniform(-1, 1, (8, 8))
    assert_array_equal(solve_kemeny(matrix * 1.7e308).ranks, solve_kemeny(matrix).ranks)
    assert_array_equal(solve_assignment(matrix * 1.7e308), solve_assignment(matrix))


def test_a_paley_tournament_is_proved():
    squares = [n * n % 19 for n in range(1, 19)]
    result = solve_kemeny(np.isin(np.subtract.outer(range(19), range(19)) % 19, squares))
    assert (result.cost, result.optimal) == (64, True)


@pytest.mark.parametrize("limit", [{"max_work": 1e-6}, {"max_work": 0}, {"time_limit": 0}])
def test_a_spent_budget_gives_a_ranking_a_bound_and_one_warning(rng, limit):
    stack = rng.random((3, 25, 25))
    with pytest.warns(ConvergenceWarning, match="3 of 3") as caught:
        result = solve_kemeny(stack, **limit)
    assert len(caught) == 1
    assert not result.optimal.any()
    assert_array_equal(np.sort(result.ranks), [np.arange(1, 26)] * 3)
    optimum = solve_kemeny(stack).cost
    assert (result.lower_bound <= optimum).all()
    assert (optimum <= result.cost + 1e-9).all()


def test_one_hard_problem_does_not_starve_the_rest_of_a_batch(rng):
    stack = np.zeros((3, 120, 120))
    stack[0] = rng.random((120, 120))
    stack[1:, :16, :16] = rng.random((2, 16, 16))
    with pytest.warns(ConvergenceWarning, match="1 of 3"):
        assert solve_kemeny(stack, time_limit=1).optimal.tolist() == [False, True, True]


def test_published_optima(data_dir):
    costs = pd.read_csv(REFERENCE / "lolib_costs.csv")
    for name, cost in costs.loc[costs.file.str.startswith("IO/"), ["file", "cost"]].to_numpy():
        k, *entries = map(int, (data_dir / "lolib" / name).read_text().split())
        result = solve_kemeny(np.reshape(entries, (k, k)))
        assert (result.cost, result.optimal) == (cost, True)


@pytest.mark.parametrize("k", [1, 2, 9, 16, 33, 150])
def test_assignment_equals_scipy(rng, k):
    products = np.multiply.outer(range(k), range(k))[np.newaxis]
    stack = np.vstack([rng.normal(size=(10, k, k)), rng.integers(0, 4, (10, k, k)), products])
    for costs, columns in zip(stack, solve_assignment(stack), strict=True):
        assert sorted(columns) == list(range(k))
        best = costs[linear_sum_assignment(costs)].sum()
        assert costs[range(k), columns].sum() == pytest.approx(best)


@pytest.mark.parametrize("solve", [solve_kemeny, solve_assignment])
@pytest.mark.parametrize(
    "bad", [[[1, 2, 3], [4, 5, 6]], [1, 2], np.zeros((0, 0)), [["a", "b"]] * 2]
)
def test_bad_matrices(solve, bad):
    with pytest.raises(ValueError, match=r"square|real numbers"):
        solve(bad)


def test_an_empty_stack():
    assert solve_kemeny(np.zeros((0, 3, 3))).ranks.shape == (0, 3)
    assert solve_assignment(np.zeros((0, 3, 3))).shape == (0, 3)


def test_a_frame_s_rows_are_matched_to_its_columns():
    frame = pd.DataFrame([[5, 0], [0, 2]], index=["b", "a"], columns=["a", "b"])
    assert_array_equal(solve_kemeny(frame).ranks, [2, 1])


def constrained(k, huge, seed):
    matrix = np.random.default_rng(seed).integers(0, 4, (k, k)).astype(float)
    matrix[[0, 1, 2], [1, 2, 3]] += huge
    return matrix


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("huge", [1e13, 1e15])
def test_hard_constraints_give_no_false_bound(huge):
    stack = [constrained(12, huge, seed) for seed in range(40)]
    optima = solve_kemeny([constrained(12, 1000, seed) for seed in range(40)]).cost
    assert optima[2] == 82
    assert (solve_kemeny(stack, time_limit=0).lower_bound <= optima).all()


@pytest.mark.parametrize("huge", [1e9, 1e12, [1e7, 3.3e11, 1e30]])
def test_hard_constraints_do_not_defeat_the_proof(huge):
    result = solve_kemeny(constrained(30, huge, 0), max_work=0.2)
    assert (result.cost, result.lower_bound, result.optimal) == (555, 555, True)


def test_conflicting_hard_constraints_do_not_blur_the_rest():
    for seed in range(10):
        mild, hard = (constrained(14, huge, seed) for huge in (1000, 1e15))
        mild[3, 0] += 1000
        hard[3, 0] += 1e15
        assert solve_kemeny(hard).cost - 1e15 == solve_kemeny(mild).cost - 1000
