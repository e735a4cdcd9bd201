import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

from permlearn._scores.optimize import Evaluation, maximize


def quadratic(matrix, optimum):
    def function(x):
        gradient = matrix @ (optimum - x)
        return Evaluation(-(optimum - x) @ gradient / 2, gradient, matrix.diagonal())

    return function


def test_curvatures_of_any_size_take_few_steps(rng):
    factor = rng.normal(size=(200, 50))
    sizes = np.geomspace(1e-4, 1e4, 50)
    optimum = rng.normal(size=50)
    found = maximize(
        quadratic(factor.T @ factor * np.outer(sizes, sizes), optimum / sizes),
        np.zeros(50),
        1e-6,
        500,
    )
    assert found.converged
    assert found.n_iter < 120
    assert_allclose(found.point * sizes, optimum, atol=1e-4)


@pytest.mark.parametrize("start", [0, 300])
def test_a_logistic_regression_agrees_with_scipy(rng, start):
    X = rng.normal(size=(100, 4)) + 0.3

    def function(w):
        misses = expit(-X @ w)
        return Evaluation(-np.logaddexp(0, -X @ w).sum(), misses @ X, misses * (1 - misses) @ X**2)

    expected = minimize(lambda w: -function(w).value, np.zeros(4), tol=1e-9).x
    assert_allclose(
        maximize(function, np.full(4, 1.0 * start), 1e-8, 500).point, expected, atol=1e-5
    )


def test_too_few_steps_are_reported(rng):
    factor = rng.normal(size=(30, 30))
    assert not maximize(quadratic(factor.T @ factor, np.ones(30)), np.zeros(30), 1e-9, 3).converged
