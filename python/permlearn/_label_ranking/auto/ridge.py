"""The kernel ridge members of the blend, evaluated by closed-form leave-one-out."""

from collections.abc import Callable

import numpy as np

from permlearn._label_ranking.ridge_solvers import (
    ExactRidge,
    NystroemRidge,
    RidgeSolver,
    tuning_groups,
)
from permlearn._label_ranking.targets import Targets
from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Floats

_ALPHAS = np.geomspace(1e-4, 100, 13)
_GAMMAS = np.geomspace(0.01, 30, 8)
_LANDMARKS = 800
# Every alpha comes from one decomposition, but each gamma needs its own, so both are tuned on a
# small model: exact up to this many rows, and beyond them with landmarks on a sample.
_TUNING_EXACT, _TUNING_LANDMARKS, _TUNING_ROWS = 250, 150, 2000
_TUNING_SIZE = 300


class RidgeMember(Part, stored_as="ridge"):
    """The kernel is exp(−gamma · distance^power): Gaussian for 2, and exponential for 1."""

    # A factor for each feature, within the distance.
    scales: Floats | float = 1.0

    def __init__(self, power: int) -> None:
        self.power = power

    def fit(self, X: Floats, targets: Targets, n_judged: int) -> Floats:
        X = X * self.scales
        gammas = _GAMMAS / (X.var(axis=0).sum() or 1) ** (self.power / 2)
        at, alpha = self._tune(X, targets, gammas)
        values, weights = targets.embed(slice(n_judged))
        # A Gaussian kernel is smooth, so it needs only half as many landmarks.
        landmarks = None if len(X) <= _LANDMARKS else _LANDMARKS // self.power
        fits = {}

        def error(step: int) -> float:
            solver = self._solver(X, targets, gammas[at + step], landmarks)
            fits[step] = solver.basis, *solver.fit_and_judge(alpha, n_judged)
            return float((weights * fits[step][2] ** 2).sum())

        # The full data may support a narrower kernel than the small tuning model did.
        step, least = 0, error(0)
        while (
            _TUNING_EXACT < len(X) <= _LANDMARKS
            and at + step + 1 < len(gammas)
            and (found := error(step + 1)) < least
        ):
            step, least = step + 1, found
        basis, self.coefficients, residuals = fits[step]
        self.gamma, self.basis, self.mean = float(gammas[at + step]), X[basis], targets.mean
        return np.asarray(values - residuals)

    def predict(self, X: Floats) -> Floats:
        similarities = self._kernel(X * self.scales, self.basis, self.gamma)
        return np.asarray(similarities @ self.coefficients + self.mean)

    def _kernel(self, X: Floats, Y: Floats, gamma: float) -> Floats:
        """Computed in place, since copies would take as long as the linear algebra."""
        values = X @ (-2 * Y.T)
        values += np.einsum("ij,ij->i", X, X)[:, np.newaxis]
        values += np.einsum("ij,ij->i", Y, Y)
        # The square root would magnify the rounding error in a row's distance from itself.
        np.putmask(values, values < 1e-11, 0)
        if self.power == 1:
            np.sqrt(values, out=values)
        values *= -gamma
        return np.asarray(np.exp(values, out=values))

    def _solver(
        self, X: Floats, targets: Targets, gamma: float, landmarks: int | None
    ) -> RidgeSolver:
        def kernel(rows: Array, columns: Array) -> Floats:
            return self._kernel(X[rows], X[columns], gamma)

        if landmarks is None:
            return ExactRidge(kernel, targets)
        return NystroemRidge(kernel, targets, np.arange(landmarks), is_definite=True)

    def _tune(self, X: Floats, targets: Targets, gammas: Floats) -> tuple[int, float]:
        rows = slice(_TUNING_EXACT if len(X) <= _LANDMARKS else _TUNING_ROWS)
        landmarks = None if len(X) <= _LANDMARKS else _TUNING_LANDMARKS
        X, targets = X[rows], targets.take(rows).narrowed()
        groups, errors = tuning_groups(targets, landmarks, _TUNING_SIZE), {}

        def error(at: int) -> float:
            errors[at] = self._solver(X, targets, gammas[at], landmarks).errors(_ALPHAS, groups)
            return float(errors[at].min())

        best = walk_downhill(error, len(gammas))
        return best, float(_ALPHAS[errors[best].argmin()])


def walk_downhill(error: Callable[[int], float], n_steps: int) -> int:
    """Find a local minimum of `error` over `n_steps` grid points, by descending from the middle."""
    best = (n_steps - 1) // 2
    least = error(best)
    for direction in (1, -1):
        start = best
        while 0 <= best + direction < n_steps and (found := error(best + direction)) < least:
            best, least = best + direction, found
        if best != start:
            break
    return best
