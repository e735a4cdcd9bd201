"""The rank-ordered logit of the rankers, and the choice of its penalty on held-out rows.

Its parameters are an intercept for each item, a row of slopes for each feature, and then any log
tie weights. The features are scaled already, and a typical observation has the weight 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from permlearn._scores.likelihood import Likelihood
from permlearn._scores.objective import TIE_ALPHA, Objective
from permlearn._scores.prior import Prior
from permlearn._scores.schedule import Schedule
from permlearn._scores.terms import ItemScores, ItemSlopes, RowFeatures
from permlearn._utils.typing import Floats

# The search stops once the held-out score falls, so the small penalties are rarely tried.
_ALPHAS = np.geomspace(1e4, 1e-4, 17)
# Just enough of a penalty to keep the intercept of an item that never loses finite.
_INTERCEPT_SHARE = 0.01
# Held-out scores need only about two digits.
ROUGH = 0.01
ROUGH_STEPS = 100
# The search stops once the held-out log-likelihood, which is negative, is this many times the best.
_FALL = 1.002
# To detect separation, refit with a penalty of this share of the lightest row's weight. A score
# difference with no finite optimum then stops near ln 10⁶ ≈ 14, while a finite one hardly moves.
# Without the penalty, it would have run on beyond 20.
_FAINT = 1e-6
_SATURATED = 15


class Tuning(NamedTuple):
    alpha: float
    held_out: float
    """The log-likelihood of the held-out rows."""
    fits: list[Floats]
    """For each fold, the parameters fitted without it."""


@dataclass(frozen=True, eq=False)
class Logit:
    X: Any
    likelihood: Likelihood
    is_anchored: bool = False
    """Whether rarely seen items are held near the mean."""

    def zeros(self) -> Floats:
        k = self.likelihood.lists.n_items
        return np.zeros((self.X.shape[1] + 1) * k + self.likelihood.n_ties)

    def table(self, parameters: Floats) -> Floats:
        """The intercepts and then each feature's slopes, with a column for each item."""
        coefficients = parameters[: len(parameters) - self.likelihood.n_ties]
        return coefficients.reshape(-1, self.likelihood.lists.n_items)

    def objective(self, alpha: float) -> Objective:
        groups = np.zeros(self._schedule.n_items, int)
        prior = Prior(self._schedule, groups, _INTERCEPT_SHARE * min(alpha, 1), 0, self.is_anchored)
        terms = ItemScores(prior), ItemSlopes(self._features, alpha)
        return Objective(self.likelihood, terms, TIE_ALPHA * min(alpha, 1))

    def log_likelihood(self, parameters: Floats) -> float:
        return float(self.likelihood.weights @ self.objective(0).row_log_likelihoods(parameters))

    def is_separated(self, parameters: Floats, tol: float, max_iter: int) -> bool:
        """Whether an unpenalised fit stopped only because the data are separable."""
        objective = self.objective(_FAINT * self.likelihood.weights.min())
        scores = objective.entry_parameters(parameters)
        if np.ptp(scores) < _SATURATED:
            return False
        held = objective.maximize(self.zeros(), tol, max_iter)
        return bool(np.ptp(scores - objective.entry_parameters(held.point)) > 1)

    def tune(self, folds: Iterable[Floats], strongest: float = np.inf) -> Tuning:
        """Choose the penalty by cross-validation.

        A fold is the share of each row's weight to hold out.
        """
        parts = [(self._share(1 - fold), self._share(fold)) for fold in folds]
        fits = [self.zeros()] * len(parts)
        best = Tuning(np.nan, -np.inf, fits)
        for alpha in _ALPHAS[strongest >= _ALPHAS]:
            fits = [
                seen.objective(alpha).maximize(fit, ROUGH, ROUGH_STEPS).point
                for (seen, _), fit in zip(parts, fits, strict=True)
            ]
            value = sum(new.log_likelihood(fit) for (_, new), fit in zip(parts, fits, strict=True))
            if value > best.held_out:
                best = Tuning(float(alpha), value, fits)
            elif value < _FALL * best.held_out:
                break
        return best

    def reweighted(self, weights: Floats) -> "Logit":
        return self._share(weights / self.likelihood.weights)

    def _share(self, shares: Floats) -> "Logit":
        rows = np.flatnonzero(shares)
        old = self.likelihood
        weights = (old.weights * shares)[rows]
        likelihood = Likelihood(old.lists.take(rows), weights, old.tie_sizes, old.threads)
        return Logit(self.X[rows], likelihood, self.is_anchored)

    @cached_property
    def _schedule(self) -> Schedule:
        return Schedule(self.likelihood.lists, self.likelihood.weights)

    @cached_property
    def _features(self) -> RowFeatures:
        return RowFeatures(self.X, self.likelihood.lists)
