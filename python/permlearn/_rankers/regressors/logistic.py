"""A logistic model for each column of the embedding, with one penalty for all.

A `LogisticRegression` for each pair, penalty and fold would take thousands of fits, and would not
take the fractional targets that ties give. So they are fitted natively, in single precision.
"""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils.extmath import randomized_svd

from permlearn import _native
from permlearn._rankers.regressors.base import HeldOut, Regressor
from permlearn._rankers.targets import Targets
from permlearn._utils.typing import Array, Floats, Ints, Mask

_PENALTIES = np.geomspace(1e3, 1e-3, 11)
_MOST_INTERCEPT_PENALTY = 0.01
# The search for the penalty stops once the error is this many times the least.
_RISE = 1.01
_MOST_FEATURES = 150
_MOST_ROWS = 50_000
# The penalty is tuned on this many of the columns.
_TUNING_COLUMNS = 12


class LogisticRegressor(Regressor, stored_as="logistic"):
    """Linear in the features or, with `degree` 2, additive in them and their squares."""

    axes: Floats | None = None
    """With many features: their principal axes, around `centre`."""

    def __init__(self, degree: int) -> None:
        self.degree = degree

    def fit(self, X: Any, targets: Targets, threads: int) -> None:
        self.fit_and_estimate(X, targets, HeldOut(0, 3), threads)

    def fit_and_estimate(self, X: Any, targets: Targets, held_out: HeldOut, threads: int) -> Floats:
        X = X[:_MOST_ROWS]
        targets = targets.take(slice(_MOST_ROWS))
        n_kept = min(_MOST_FEATURES // self.degree, len(X))
        if X.shape[1] > n_kept:
            self.centre = X.mean(axis=0)
            self.axes = randomized_svd(X - self.centre, n_kept, n_iter=2, random_state=0)[2].T
        values, weights = targets.embed()
        is_known = np.broadcast_to(weights > 0, values.shape)
        self.low = values.min(axis=0, where=is_known, initial=np.inf)
        self.low[np.isinf(self.low)] = 0
        self.span = values.max(axis=0, where=is_known, initial=-np.inf).clip(self.low) - self.low
        shares = (values - self.low) / np.where(self.span > 0, self.span, 1) * is_known
        every = _Models(
            self._design(X), shares.T, np.broadcast_to(weights, values.shape).T, threads
        )

        # Real folds, because approximate leave-one-out is far too optimistic on separable pairs.
        folds = held_out.folds(len(X))
        some = np.linspace(0, targets.width - 1, min(targets.width, _TUNING_COLUMNS)).astype(int)
        penalty, tuned = _tune(every.columns(some), folds, self.span[some] / (self.span.max() or 1))
        slopes = np.zeros((len(folds), targets.width, every.design.shape[1]))
        slopes[:, some] = tuned
        estimates = np.empty((held_out.n_rows, targets.width))
        rest = np.setdiff1d(np.arange(targets.width), some)
        for fold, own in zip(folds, slopes, strict=True):
            if len(rest):
                own[rest] = every.columns(rest).rows(~fold).fitted(penalty, own[rest])
            rows = np.flatnonzero(fold[: held_out.n_rows])
            estimates[rows] = expit(every.design[rows] @ own.T)
        self.slopes = every.fitted(penalty, slopes.mean(axis=0))
        return np.asarray(self.low + self.span * estimates)

    def predict(self, X: Any, threads: int) -> Floats:
        return np.asarray(self.low + self.span * expit(self._design(X) @ self.slopes.T))

    def _design(self, X: Floats) -> Floats:
        X = X if self.axes is None else (X - self.centre) @ self.axes
        squares = [(X**2 - 1) / 2] if self.degree == 2 else []
        return np.concatenate([np.ones((len(X), 1)), X, *squares], axis=1)


class _Models:
    """`targets` and `weights` have a row for each model."""

    def __init__(self, design: Array, targets: Array, weights: Array, threads: int) -> None:
        self.design = np.ascontiguousarray(design, np.float32)
        self.targets = np.ascontiguousarray(targets, np.float32)
        self.weights = np.ascontiguousarray(weights, np.float32)
        self.threads = threads

    def columns(self, models: Ints) -> "_Models":
        return _Models(self.design, self.targets[models], self.weights[models], self.threads)

    def rows(self, is_kept: Mask) -> "_Models":
        targets = self.targets.compress(is_kept, axis=1)
        weights = self.weights.compress(is_kept, axis=1)
        return _Models(self.design[is_kept], targets, weights, self.threads)

    def fitted(self, penalty: float, start: Floats) -> Floats:
        penalties = np.full(self.design.shape[1], penalty)
        penalties[0] = min(penalty, _MOST_INTERCEPT_PENALTY)
        slopes = start.copy()
        _native.minimize_logistic(
            self.design, self.targets, self.weights, penalties, slopes, self.threads
        )
        return slopes

    def errors(self, slopes: Floats) -> Floats:
        """Each model's weighted squared error."""
        scores = slopes.astype(np.float32) @ self.design.T
        # As expit, but NumPy vectorises tanh in single precision.
        residuals = 0.5 + 0.5 * np.tanh(0.5 * scores) - self.targets
        return np.asarray(np.einsum("ij,ij,ij->i", self.weights, residuals, residuals), float)


def _tune(models: _Models, folds: Mask, spans: Floats) -> tuple[float, Floats]:
    """The penalty with the least held-out error, and each fold's slopes under it."""
    parts = [(models.rows(~fold), models.rows(fold)) for fold in folds]
    slopes = np.zeros((len(folds), len(spans), models.design.shape[1]))
    least = np.inf
    best = float(_PENALTIES[0]), slopes.copy()
    for penalty in _PENALTIES:
        error = 0.0
        for own, (seen, unseen) in zip(slopes, parts, strict=True):
            own[:] = seen.fitted(penalty, own)
            error += float(unseen.errors(own) @ spans**2)
        if error < least:
            least = error
            best = float(penalty), slopes.copy()
        elif error > _RISE * least:
            break
    return best
