"""Kernel ridge members, judged by closed-form leave-one-out."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from permlearn._label_ranking.ridge_solvers import (
    ExactRidge,
    NystroemRidge,
    RidgeSolver,
    tuning_groups,
)
from permlearn._label_ranking.targets import Targets
from permlearn._utils.typing import Array, Floats

_ALPHAS = np.geomspace(1e-4, 100, 13)
_GAMMAS = np.geomspace(0.01, 30, 8)
_LANDMARKS = 1000
# Gamma is tuned on a smaller model, since each value costs a decomposition.
_TUNING_LANDMARKS = 500
_TUNING_ROWS = 5000
_TUNING_SIZE = 600


class RidgeMember:
    """The kernel is exp(−gamma · distance^power): Gaussian for 2, and exponential for 1."""

    def __init__(self, power: int) -> None:
        self.power = power

    def fit(self, X: Floats, targets: Targets, n_judged: int) -> Floats:
        self.gamma, alpha = self._tune(X[:_TUNING_ROWS], targets.take(slice(_TUNING_ROWS)))
        solver = self._solver(X, targets, self.gamma, _LANDMARKS)
        self.basis, self.mean = X[solver.basis], targets.mean
        self.coefficients = solver.coefficients(alpha)
        estimates = targets.embed(slice(n_judged))[0]
        for _, rows, columns, residuals in solver.leave_one_out(
            np.array([alpha]), targets.groups()
        ):
            judged = rows < n_judged
            estimates[np.ix_(rows[judged], columns)] -= residuals[judged]
        return estimates

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self._kernel(X, self.basis, self.gamma) @ self.coefficients + self.mean)

    def _kernel(self, X: Floats, Y: Floats, gamma: float) -> Floats:
        return np.asarray(np.exp(-gamma * euclidean_distances(X, Y, squared=self.power == 2)))

    def _solver(self, X: Floats, targets: Targets, gamma: float, landmarks: int) -> RidgeSolver:
        def kernel(rows: Array, columns: Array) -> Floats:
            return self._kernel(X[rows], X[columns], gamma)

        if len(X) <= _LANDMARKS:
            return ExactRidge(kernel, targets)
        return NystroemRidge(kernel, targets, np.arange(landmarks))

    def _tune(self, X: Floats, targets: Targets) -> tuple[float, float]:
        """Walk the grid of gammas downhill from its middle, trying every alpha at each."""
        gammas = _GAMMAS / (X.var(axis=0).sum() or 1) ** (self.power / 2)
        landmarks = None if len(X) <= _LANDMARKS else _TUNING_LANDMARKS
        groups = tuning_groups(targets, landmarks, _TUNING_SIZE)
        errors: dict[int, Floats] = {}
        best = len(gammas) // 2 - 1
        while untried := {max(best - 1, 0), best, min(best + 1, len(gammas) - 1)} - set(errors):
            for index in sorted(untried):
                solver = self._solver(X, targets, gammas[index], _TUNING_LANDMARKS)
                errors[index] = solver.errors(_ALPHAS, groups)
            best = min(errors, key=lambda index: errors[index].min())
        return float(gammas[best]), float(_ALPHAS[errors[best].argmin()])
