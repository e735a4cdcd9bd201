"""Maximises a smooth concave function by preconditioned L-BFGS.

SciPy's L-BFGS takes no preconditioner. Without one, the number of steps grows with the spread of
the curvatures, which is huge when some items have a million matches and others one: on such data
this takes 11 evaluations where SciPy's takes 872.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from permlearn._utils.floats import TINY
from permlearn._utils.typing import Floats

# How many past steps L-BFGS keeps: the usual number, and SciPy's.
_MEMORY = 10
# The Hessian vanishes far from the optimum, so a step is capped at this, or at the point's own
# size.
_LONGEST_STEP = 5.0
# Sums of millions of terms have this relative error, so a good step may seem to lose that much.
_NOISE = 1e-12
# Tighten `tol` when row weights differ by more than 10,000×, but not below rounding error.
_EVEN_WEIGHTS = 1e4
_FINEST = 1e-14
# A gradient below this share of the curvature is only rounding error. L-BFGS would follow it
# without end along a common shift of the scores, where nothing curves. The share is a hundredth of
# double precision's epsilon, so that it cuts short no step that could change a score near 1.
_NO_GRADIENT = 1e-18
# Preconditioned systems take tens of steps. This only ends one that rounding keeps from converging.
_MOST_CG_STEPS = 2000

# Multiplies a vector by an approximation of the inverse of the negated Hessian.
Preconditioner = Callable[[Floats], Floats]
# The usual constants of Wolfe's conditions: a step must gain this share of what its slope promised,
_SUFFICIENT_GAIN = 1e-4
# or, where the gain is lost in rounding, not overshoot by more than this share of that slope.
_MOST_OVERSHOOT = 0.9


class Evaluation(NamedTuple):
    value: float
    gradient: Floats
    curvature: Floats
    """An approximation of the diagonal of the negated Hessian."""


class Optimum(NamedTuple):
    point: Floats
    evaluation: Evaluation
    n_iter: int
    converged: bool


def by_diagonal(curvature: Floats) -> Preconditioner:
    scale = 1 / np.where(curvature > TINY, curvature, np.inf)
    return lambda vector: (vector.T * scale).T


def maximize(
    function: Callable[[Floats], Evaluation],
    start: Floats,
    tol: float,
    max_iter: int,
    *,
    precondition: Callable[[Floats], Preconditioner] = by_diagonal,
    runs_away: Callable[[Floats], bool] | None = None,
    lightest: float = 1.0,
) -> Optimum:
    """Maximise `function`, until no parameter would move by more than `tol`.

    `lightest` is the ratio of the least row weight to the greatest. If only light rows link
    parameters that heavy rows constrain, the first steps are too short by that ratio, so the
    tolerance is tightened to match.
    """
    aim = min(tol, max(tol * _EVEN_WEIGHTS * lightest, _FINEST))
    point = start
    here = function(start)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for n_iter in range(1, max_iter + 1):
        if n_iter > 1 and (abs(here.gradient) < _NO_GRADIENT * here.curvature).all():
            return Optimum(point, here, n_iter, True)
        solve = precondition(np.maximum(here.curvature, abs(here.gradient) / _LONGEST_STEP))
        with np.errstate(over="ignore", invalid="ignore"):
            step = _direction(here.gradient, solve, history)
        if not np.isfinite(step).all():
            # The curvature is vanishing, so the stored steps are on the wrong scale.
            history.clear()
            step = solve(here.gradient)
        longest = abs(step).max()
        length = longest
        # A short step may be due to a poor L-BFGS history, so confirm it with a plain
        # preconditioned step.
        if length <= tol:
            length = max(length, abs(solve(here.gradient)).max())
        if length <= aim and n_iter > 1:
            return Optimum(point, here, n_iter, True)
        if longest > _LONGEST_STEP:
            step *= min(max(_LONGEST_STEP, abs(point).max()) / longest, 1)
        while True:
            there = function(point + step)
            gain = there.value - here.value
            promised = here.gradient @ step
            # If the change in value is within rounding error, test the step by the gradient.
            is_level = abs(gain) <= _NOISE * abs(here.value)
            slope = there.gradient @ step
            if is_level and slope >= -_MOST_OVERSHOOT * promised:
                break
            if not is_level and gain >= _SUFFICIENT_GAIN * promised:
                break
            # A concave function that is still rising at the new point has increased, despite
            # rounding.
            if slope > 0 and np.isfinite(gain):
                break
            step /= 2
            if not abs(step).max() > max(aim, _NOISE):  # Any further gain would be rounding error.
                return Optimum(point, here, n_iter, bool(length <= np.sqrt(tol)))
        change = here.gradient - there.gradient
        step_curvature = float(change @ step)
        if step_curvature > TINY:
            history.append((step, change, step_curvature))
        point = point + step
        here = there
        if runs_away is not None and runs_away(point):
            return Optimum(point, here, n_iter, False)
    return Optimum(point, here, n_iter, bool(aim < length <= tol))


def _direction(
    gradient: Floats, solve: Preconditioner, history: deque[tuple[Floats, Floats, float]]
) -> Floats:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4), from a multiple of `solve`."""
    direction = gradient.copy()
    factors = []
    for step, change, step_curvature in reversed(history):
        factors.append(step @ direction / step_curvature)
        direction -= factors[-1] * change
    direction = solve(direction)
    if history:
        _, change, step_curvature = history[-1]
        direction *= step_curvature / (solve(change) @ change or step_curvature)
    for (step, change, step_curvature), factor in zip(history, reversed(factors), strict=True):
        direction += (factor - change @ direction / step_curvature) * step
    return direction


def solve_linear(
    multiply: Callable[[Floats], Floats], right: Floats, solve: Preconditioner, rtol: float
) -> Floats:
    """Solve by preconditioned conjugate gradients, for all the columns of `right` at once."""

    def stacked(function: Callable[[Floats], Floats]) -> LinearOperator:
        return LinearOperator(
            (right.size, right.size),
            lambda flat: function(flat.reshape(right.shape)).ravel(),
            dtype=float,
        )

    found, _ = cg(
        stacked(multiply), right.ravel(), rtol=rtol, maxiter=_MOST_CG_STEPS, M=stacked(solve)
    )
    return np.reshape(found, right.shape)
