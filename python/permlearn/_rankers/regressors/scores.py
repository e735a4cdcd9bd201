"""A Plackett–Luce score for each item, as a function of the features. All pairs share data."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from permlearn._core.lists import Lists
from permlearn._core.sparse import as_sparse
from permlearn._rankers.observations import fold_sizes, split_counts
from permlearn._rankers.regressors.base import HeldOut, Regressor
from permlearn._rankers.regressors.feature_map import FeatureMap
from permlearn._rankers.regressors.logit import ROUGH, ROUGH_STEPS, Logit, Tuning
from permlearn._rankers.regressors.search import walk_downhill
from permlearn._rankers.targets import WeightedRows
from permlearn._scores import davidson
from permlearn._scores.likelihood import Likelihood
from permlearn._scores.objective import is_unpenalised
from permlearn._utils.typing import Floats, Ints

# Beyond this many ranked entries, alpha is tuned on one held-out fold, and not on each in turn.
_ENTRIES_FOR_FOLDS = 100_000
# The final fit runs only once, so it can afford this many times the entries that tuning takes.
_FINAL_BUDGET = 10
_LEAST_ROWS = 8


class Settings(NamedTuple):
    alpha: float | None = None
    """`None` tunes it."""
    has_draws: bool = False
    is_anchored: bool = False
    """Whether rarely seen items are held near the mean."""
    tol: float = ROUGH / 3
    max_iter: int = ROUGH_STEPS
    n_folds: int = 5
    largest_alpha: float = np.inf
    most_entries: int | None = None
    """A budget for tuning. It takes the first rows, so they must be in random order."""
    keeps_training: bool = False
    """Whether to keep what the standard errors need."""


class ScoreRegressor(Regressor, stored_as="scores"):
    """Its estimates are scores. It takes the best of some feature maps, by held-out likelihood."""

    coefficients: Floats
    """The intercepts and then each mapped feature's slopes, with a column for each item."""
    tie_weights: dict[int, float]
    unit: float
    """The weight of a typical observation. The logit's weights and alpha are divided by it."""
    training: dict[str, Any] | None = None

    def __init__(self, maps: list[FeatureMap], settings: Settings, seed: int) -> None:
        self._plan = maps, settings, seed

    def fit(self, X: Any, targets: WeightedRows, threads: int) -> None:
        self._fit(X, targets, None, threads)

    def fit_and_estimate(
        self, X: Any, targets: WeightedRows, held_out: HeldOut, threads: int
    ) -> Floats:
        return self._fit(X, targets, held_out, threads)

    def predict(self, X: Any, threads: int) -> Floats:
        return _scores(self.features(X), self.coefficients)

    def floats_per_row(self) -> int:
        return 0 if self.features.axes is None else 2 * len(self.features.axes)

    def logit(self, features: Any, lists: Lists, weights: Floats, threads: int) -> Logit:
        sizes = davidson.tie_sizes(lists) if self.has_draws else None
        likelihood = Likelihood(lists, weights / self.unit, sizes, threads)
        return Logit(features, likelihood, self.is_anchored)

    def _fit(self, X: Any, targets: WeightedRows, held_out: HeldOut | None, threads: int) -> Floats:
        maps, settings, seed = self._plan
        del self._plan
        self.has_draws = settings.has_draws
        self.is_anchored = settings.is_anchored
        self.unit = float(targets.capped_weights().sum() / targets.counts.sum())
        logit, relative_alpha, start = self._tune(X, targets, maps, settings, seed, threads)
        self.alpha = relative_alpha * self.unit if settings.alpha is None else settings.alpha
        budget = settings.most_entries and _FINAL_BUDGET * settings.most_entries

        def logit_on(rows: Ints) -> Logit:
            rows = _within(budget, targets.lists, rows)
            lists = targets.lists.take(rows)
            return self.logit(self.features(X[rows]), lists, targets.weights[rows], threads)

        if len(logit.likelihood.lists) < len(targets):
            logit = logit_on(np.arange(len(targets)))
        self._solve(logit, relative_alpha, start, settings)
        if settings.keeps_training:
            rankings = as_sparse(replace(targets.lists, index=None))
            self.training = {"features": logit.X, "rankings": rankings, "weights": targets.weights}
        if held_out is None:
            return np.empty((0, targets.lists.n_items))

        scores = np.zeros((held_out.n_rows, targets.lists.n_items))
        for fold in held_out.folds(len(targets)):
            if len(rows := np.flatnonzero(fold[: held_out.n_rows])):
                # From zero, since a start that had seen these rows would remember them.
                without = logit_on(np.flatnonzero(~fold))
                found = without.objective(relative_alpha).maximize(
                    without.zeros(), ROUGH, ROUGH_STEPS
                )
                scores[rows] = _scores(self.features(X[rows]), without.table(found.point))
        return scores

    def _tune(
        self,
        X: Any,
        targets: WeightedRows,
        maps: list[FeatureMap],
        settings: Settings,
        seed: int,
        threads: int,
    ) -> tuple[Logit, float, Floats]:
        """Choose the map. Returns the logit of the rows that decided, its alpha, and a start."""
        rng = np.random.RandomState(seed)
        rows = _within(settings.most_entries, targets.lists, np.arange(len(targets)))
        sample = targets if len(rows) == len(targets) else targets.take(rows)
        landmarks = rng.permutation(len(targets))
        n_observations = int(sample.counts.sum())
        sizes = fold_sizes(n_observations, min(settings.n_folds, n_observations))
        is_large = len(sample.lists.columns) > _ENTRIES_FOR_FOLDS
        tried: dict[int, tuple[Logit, Tuning]] = {}

        def error(at: int) -> float:
            features = maps[at].fit(X, rows, sample.weights, landmarks, sample.lists.n_items)
            logit = self.logit(features, sample.lists, sample.weights, threads)
            if settings.alpha is not None:
                is_free = is_unpenalised(settings.alpha, sample.weights)
                tuning = Tuning(0 if is_free else settings.alpha / self.unit, 0, [logit.zeros()])
            elif n_observations < 2:
                tuning = Tuning(1, 0, [logit.zeros()])
            else:
                same_rng = np.random.RandomState(seed)
                folds = split_counts(sample.counts, sizes[:1] if is_large else sizes, same_rng)
                capped = logit.reweighted(sample.capped_weights() / self.unit)
                tuning = capped.tune(folds, settings.largest_alpha)
            tried[at] = logit, tuning
            return -tuning.held_out

        best = walk_downhill(error, len(maps))
        self.features = maps[best]
        logit, tuning = tried[best]
        return logit, tuning.alpha, np.mean(tuning.fits, axis=0)

    def _solve(self, logit: Logit, alpha: float, start: Floats, settings: Settings) -> None:
        objective = logit.objective(alpha)
        weights = logit.likelihood.weights
        found = objective.maximize(
            start, settings.tol, settings.max_iter, weights.min() / weights.max()
        )
        self.coefficients = logit.table(found.point)
        self.tie_weights = objective.tie_weights(found.point)
        self.log_likelihood = self.unit * logit.log_likelihood(found.point)
        self.n_iter = found.n_iter
        self.converged = found.converged and not (
            alpha == 0 and logit.is_separated(found.point, settings.tol, settings.max_iter)
        )


def _scores(features: Any, coefficients: Floats) -> Floats:
    return np.asarray(coefficients[0] + features @ coefficients[1:])


def _within(most_entries: int | None, lists: Lists, rows: Ints) -> Ints:
    """The first of these rows, up to a number of ranked entries."""
    if most_entries is None:
        return rows
    n_rows = np.searchsorted(lists.lengths[rows].cumsum(), most_entries, "right")
    return rows[: max(int(n_rows), _LEAST_ROWS)]
