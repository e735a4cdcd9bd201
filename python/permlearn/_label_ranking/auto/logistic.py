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
from permlearn._utils.typing import Array, Floats, Mask

_PENALTIES = np.geomspace(1e3, 1e-3, 11)
_MAX_FEATURES = 150
_MAX_ROWS = 50_000
# With fewer rows than this, more inner folds are used, so that each holds out less.
_FEW_ROWS = 350
# All columns share one penalty, which is tuned on this many of them.
_TUNING_COLUMNS = 12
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
        models = _Models(design, chances, weights)
        # Real folds, because approximate leave-one-out is far too optimistic on separable pairs.
        folds = np.arange(len(X)) % n_folds == np.arange(n_folds)[:, np.newaxis]
        if 3 * n_judged <= len(X) and len(X) >= _FEW_ROWS:
            folds = np.arange(len(X))[np.newaxis] < len(X) // 3
        some = np.linspace(0, targets.width - 1, min(targets.width, _TUNING_COLUMNS)).astype(int)
        tuning, least_error = _Models(design, chances[some], weights[some]), np.inf
        slopes = np.zeros((len(folds), len(some), design.shape[1]))
        for penalty in _PENALTIES:
            errors = weights[some] * (tuning.held_out(folds, penalty, slopes) - chances[some]) ** 2
            error = errors @ folds.any(axis=0) @ self.span[some] ** 2
            if error < least_error:
                least_error, best, tuned = error, penalty, slopes.mean(axis=0)
            elif error > 1.01 * least_error:
                break
        slopes = np.zeros((len(folds), targets.width, design.shape[1]))
        slopes[:, some] = tuned
        estimates = models.held_out(folds, best, slopes)
        self.slopes = slopes.mean(axis=0)
        models.refit(np.ones((1, len(X)), bool), best, self.slopes[np.newaxis])
        return np.asarray(self.low + self.span * estimates.T[:n_judged])

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.low + self.span * expit(self._design(X) @ self.slopes.T))

    def _design(self, X: Floats) -> Floats:
        X = X if self.reducer is None else np.asarray(self.reducer.transform(X))
        squares = [(X**2 - 1) / 2] if self.degree == 2 else []
        return np.column_stack([np.ones(len(X)), X, *squares])


class _Models:
    """A logistic model for each column and fold, in single precision, which halves the time.

    `chances` and `weights` have a row for each column. `slopes`, the coefficients, have the shape
    (folds, columns, features).
    """

    def __init__(self, design: Floats, chances: Floats, weights: Floats) -> None:
        self.design, self.chances, self.weights = (
            np.ascontiguousarray(part, np.float32) for part in (design, chances, weights)
        )

    def held_out(self, folds: Mask, penalty: float, slopes: Floats) -> Floats:
        """Refit, and return each row's probabilities from the fold that held it out."""
        self.refit(~folds, penalty, slopes)
        estimates = np.zeros(self.chances.shape)
        for fold, own in zip(folds, slopes, strict=True):
            estimates[:, fold] = expit(own @ self.design[fold].T)
        return estimates

    def refit(self, are_used: Mask, penalty: float, slopes: Floats) -> None:
        """Optimise `slopes` in place. Each fold uses the rows that `are_used` marks for it."""
        ridge, rows = np.full(self.design.shape[1], penalty), are_used.any(axis=0)
        ridge[0] = min(penalty, 0.01)
        flat, design = slopes.reshape(-1, len(ridge)), self.design[rows]
        for part in row_chunks(len(flat), design.size):
            folds, columns = np.divmod(np.arange(part.start, part.stop), len(self.chances))
            weights = (self.weights[columns] * are_used[folds]).compress(rows, axis=1)
            _minimize(
                design, self.chances[columns].compress(rows, axis=1), weights, ridge, flat[part]
            )


def _minimize(design: Array, chances: Array, weights: Array, ridge: Floats, slopes: Floats) -> None:
    """Take damped Newton steps on `slopes`, a row for each model, until each converges."""

    def evaluate(models: Array, at: Floats) -> tuple[Floats, Array]:
        scores = at.astype(np.float32) @ design.T
        odds = np.exp(-np.minimum(abs(scores), 30))  # Smaller numbers would be subnormal, and slow.
        losses = np.maximum(scores, 0) + np.log(1 + odds) - chances[models] * scores
        totals = np.einsum("ij,ij->i", weights[models], losses) + at**2 @ ridge / 2
        return totals, 0.5 + np.copysign(1 / (1 + odds) - 0.5, scores)

    active = np.arange(len(slopes))
    losses, fitted = evaluate(active, slopes)
    for _ in range(_NEWTON_STEPS):
        curvatures = weights[active] * fitted * (1 - fitted)
        hessians = (design.T * curvatures[:, np.newaxis]) @ design + np.diag(ridge)
        gradients = (weights[active] * (fitted - chances[active])) @ design + ridge * slopes[active]
        steps = np.linalg.solve(hessians, gradients[..., np.newaxis])[..., 0]
        gains = (steps * gradients).sum(axis=1)
        is_last = gains < 0.005 * (losses + 1)
        slopes[active[is_last & (gains > 0)]] -= steps[is_last & (gains > 0)]
        active, steps, before = active[~is_last], steps[~is_last], losses[~is_last]
        if len(active) == 0:
            return
        losses, fitted = evaluate(active, slopes[active] - steps)
        for _ in range(_HALVINGS):
            if not len(worse := np.flatnonzero(losses > before)):
                break
            steps[worse] /= 2
            losses[worse], fitted[worse] = evaluate(
                active[worse], slopes[active[worse]] - steps[worse]
            )
        slopes[active] -= steps
