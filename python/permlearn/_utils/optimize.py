"""Maximises a smooth concave function by L-BFGS, scaled at each step by its present curvature.

SciPy's L-BFGS takes no such scaling. Without it, the number of steps grows with the spread of the
curvatures, which is huge when some items have a million matches and others one.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from permlearn._utils.typing import Floats

_MEMORY = 10
# Curvature vanishes far from the optimum, so no parameter moves by more than this at once.
_LONGEST_STEP = 5.0
# Sums of millions of terms are only this accurate, so a step may seem to lose this share.
_NOISE = 1e-12
# Weights within the first ratio are served by `tol` as it is. Steps below the second are rounding.
_EVEN_WEIGHTS, _FINEST = 1e4, 1e-14


class Slope(NamedTuple):
    value: float
    gradient: Floats
    curvature: Floats
    """About the diagonal of the negated Hessian."""


class Optimum(NamedTuple):
    point: Floats
    slope: Slope
    n_iter: int
    converged: bool


def maximize(
    function: Callable[[Floats], Slope],
    start: Floats,
    tol: float,
    max_iter: int,
    runs_away: Callable[[Floats, Slope], bool] | None = None,
    lightest: float = 1.0,
) -> Optimum:
    """It has converged when no parameter would move by more than `tol`.

    `lightest` is the least weight of a row over the greatest. Where only light rows link parameters
    that heavy ones hold, the first steps are that much too short, so it aims that much finer.
    """
    aim = min(tol, max(tol * _EVEN_WEIGHTS * lightest, _FINEST))
    point, here = start, function(start)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for n_iter in range(1, max_iter + 1):
        curvature = np.maximum(here.curvature, abs(here.gradient) / _LONGEST_STEP)
        scale = 1 / np.where(curvature > 1e-300, curvature, np.inf)
        with np.errstate(over="ignore", invalid="ignore"):
            step = _direction(here.gradient, scale, history)
        if not np.isfinite(step).all():
            # Where a curvature is vanishing, the history is of a scale far from the present one.
            history.clear()
            step = here.gradient * scale
        length = max(abs(step).max(), abs(here.gradient * scale).max())
        if length <= aim and n_iter > 1:
            return Optimum(point, here, n_iter, True)
        step *= _LONGEST_STEP / max(abs(step).max(), _LONGEST_STEP)
        while True:
            there = function(point + step)
            gain, promised = there.value - here.value, here.gradient @ step
            # Where the values are too close to judge, the slope must not have turned far.
            is_level = abs(gain) <= _NOISE * abs(here.value)
            if there.gradient @ step >= -0.9 * promised if is_level else gain >= 1e-4 * promised:
                break
            step /= 2
            if not abs(step).max() > max(aim, _NOISE):  # Only rounding is left to climb.
                return Optimum(point, here, n_iter, bool(length <= np.sqrt(tol)))
        change = here.gradient - there.gradient
        if (bend := float(change @ step)) > 1e-300:
            history.append((step, change, bend))
        point, here = point + step, there
        if runs_away is not None and runs_away(point, here):
            return Optimum(point, here, n_iter, False)
    return Optimum(point, here, n_iter, bool(aim < length <= tol))


def _direction(
    gradient: Floats, scale: Floats, history: deque[tuple[Floats, Floats, float]]
) -> Floats:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4), from a multiple of `scale`."""
    direction, factors = gradient.copy(), []
    for step, change, bend in reversed(history):
        factors.append(step @ direction / bend)
        direction -= factors[-1] * change
    direction *= scale
    if history:
        _, change, bend = history[-1]
        direction *= bend / ((change * scale) @ change or bend)
    for (step, change, bend), factor in zip(history, reversed(factors), strict=True):
        direction += (factor - change @ direction / bend) * step
    return direction
