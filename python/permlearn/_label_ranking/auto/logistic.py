"""Logistic members: one model for each column, judged on inner folds.

All columns take their Newton steps together. A `LogisticRegression` for each pair, penalty and fold
would take thousands of fits, and would not take the fractional targets that ties give.
"""

import numpy as np
from scipy.special import expit
from sklearn.decomposition import PCA

from permlearn._label_ranking.targets import Targets
from permlearn._stored.format import Part
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Floats, Mask

_PENALTIES = np.geomspace(1e3, 1e-3, 11)
_MAX_FEATURES = 150
_MAX_ROWS = 50_000
# Below this many rows, inner folds must leave out little.
_FEW_ROWS = 350
_NEWTON_STEPS = 25
_HALVINGS = 20


class LogisticMember(Part, stored_as="logistic"):
    """Linear in the features or, with `degree` 2, additive in them and their squares."""

    def __init__(self, degree: int) -> None:
        self.degree = degree

    def fit(self, X: Floats, targets: Targets, n_judged: int) -> Floats:
        X, targets = X[:_MAX_ROWS], targets.take(slice(_MAX_ROWS))
        n_kept = min(_MAX_FEATURES // self.degree, len(X))
        self.reducer = PCA(n_kept, random_state=0).fit(X) if X.shape[1] > n_kept else None
        values, weights = targets.embed()
        self.low, self.span = values.min(axis=0), np.ptp(values, axis=0)
        chances = ((values - self.low) / np.where(self.span > 0, self.span, 1)).T
        weights = np.broadcast_to(weights, values.shape).T

        design, n_folds = self._design(X), 5 if len(X) < _FEW_ROWS else 3
        # Closed-form leave-one-out is far too hopeful where a pair's rows are separable.
        folds = [np.arange(len(X)) % n_folds == fold for fold in range(n_folds)]
        if 3 * n_judged <= len(X) and len(X) >= _FEW_ROWS:
            folds = [np.arange(len(X)) < len(X) // 3]
        is_held_out = np.any(folds, axis=0)
        slopes, least_error = np.zeros((len(folds), targets.width, design.shape[1])), np.inf
        for penalty in _PENALTIES:
            held_out = np.zeros(chances.shape)
            for fold, fitted in zip(folds, slopes, strict=True):
                _refit(design[~fold], chances[:, ~fold], weights[:, ~fold], penalty, fitted)
                held_out[:, fold] = expit(fitted @ design[fold].T)
            error = (weights * (held_out - chances) ** 2) @ is_held_out @ self.span**2
            if error < least_error:
                least_error, best, self.slopes, estimates = error, penalty, slopes.mean(0), held_out
            elif error > 1.01 * least_error:
                break
        _refit(design, chances, weights, best, self.slopes)
        return np.asarray(self.low + self.span * estimates.T[:n_judged])

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.low + self.span * expit(self._design(X) @ self.slopes.T))

    def _design(self, X: Floats) -> Floats:
        X = X if self.reducer is None else np.asarray(self.reducer.transform(X))
        squares = [(X**2 - 1) / 2] if self.degree == 2 else []
        return np.column_stack([np.ones(len(X)), X, *squares])


def _refit(
    design: Floats, chances: Floats, weights: Floats, penalty: float, slopes: Floats
) -> None:
    """Move `slopes`, a row for each model, to their optimum."""
    ridge = np.full(design.shape[1], penalty)
    ridge[0] = min(penalty, 0.01)
    for part in row_chunks(len(slopes), 4 * design.size):
        active = np.arange(part.start, part.stop)
        for _ in range(_NEWTON_STEPS):
            steps, is_last = _newton(
                design, chances[active], weights[active], ridge, slopes[active]
            )
            slopes[active] -= steps
            active = active[~is_last]
            if len(active) == 0:
                break


def _newton(
    design: Floats, chances: Floats, weights: Floats, ridge: Floats, slopes: Floats
) -> tuple[Floats, Mask]:
    """Each model's damped Newton step, and whether so little was left that it is the last."""

    def loss(slopes: Floats) -> Floats:
        scores = slopes @ design.T
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-abs(scores)))
        return np.asarray((weights * (softplus - chances * scores)).sum(1) + slopes**2 @ ridge / 2)

    present, fitted = loss(slopes), expit(slopes @ design.T)
    curvatures = weights * fitted * (1 - fitted) + 1e-20  # Subnormal numbers are slow.
    # A rough Hessian changes only the path, and single precision halves the time.
    rough = design.astype(np.float32)
    hessians = (rough.T * curvatures.astype(np.float32)[:, np.newaxis]) @ rough + np.diag(ridge)
    gradients = (weights * (fitted - chances)) @ design + ridge * slopes
    steps = np.linalg.solve(hessians, gradients[..., np.newaxis])[..., 0]
    is_last = (steps * gradients).sum(axis=1) < 0.005 * (present + 1)
    for _ in range(_HALVINGS):
        worse = loss(slopes - steps) > present + 1e-9
        if not worse.any():
            break
        steps[worse] /= 2
    return steps, is_last
