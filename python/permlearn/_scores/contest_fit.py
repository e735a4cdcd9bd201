"""Fits the score model to contests, and computes forecasts and errors from the fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import block_diag, csr_array, identity, kron

from permlearn._scores import covariance, whitening
from permlearn._scores.centring import Centring
from permlearn._scores.contests import Contests
from permlearn._scores.covariance import Covariance, Uncertainty
from permlearn._scores.likelihood import Likelihood
from permlearn._scores.objective import TIE_ALPHA, Objective
from permlearn._scores.optimize import Optimum
from permlearn._scores.prior import Prior
from permlearn._scores.schedule import membership
from permlearn._scores.terms import Covariates, ItemScores, ItemSlopes, RowFeatures, Term
from permlearn._scores.timeline import (
    Timeline,
    choose_period,
    forecast_factors,
    lay_out,
    typical_span,
)
from permlearn._scores.tuning import Tuned, add_opponents, tune_alpha, tune_drift, tune_history
from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Floats

# The prior precision of a whitened coefficient. Ten contests outweigh it hundreds of times, so its
# only effect is to keep a coefficient finite when a covariate separates the results.
_FAINT_ALPHA = 0.01
# With time the tolerance is looser, but still thousands of times below a score's standard error.
_TOLERANCE, _TOLERANCE_WITH_TIME, _MOST_STEPS = 1e-7, 1e-4, 3000
# An unseen item is predicted from this share of the items, those that appeared last. The estimate
# is shrunk toward the mean with the weight of this many items.
_LATEST_ARRIVALS, _AVERAGE_ARRIVALS = 0.25, 5


@dataclass(eq=False)
class ContestFit(Part, stored_as="contest_fit"):
    """The parameters are the items' scores, then the whitened coefficients, then the tie weight."""

    contests: Contests
    has_draws: bool
    covariate_basis: Floats
    slope_basis: Floats
    slope_means: Floats
    alpha: float
    is_anchored: bool
    opponent_alpha: float = 0.0
    drift: float = 0.0
    timeline: Timeline | None = None
    point: Any = None
    variances: Any = None
    """With time: the variance of each score, conditional on the other items' scores."""

    def maximize(self, start: Floats, objective: Objective) -> Optimum:
        """Find the posterior mode or, with time and the default prior, about the posterior mean."""
        weights = self.contests.weights
        tol = _TOLERANCE if self.timeline is None else _TOLERANCE_WITH_TIME
        lightest, is_slow = weights.min() / weights.max(), self.opponent_alpha > 0
        objective = replace(objective, softening=None)
        if self.timeline is not None and self.is_anchored:
            objective = objective.softened(start)
        found = objective.maximize(start, tol, _MOST_STEPS, lightest, is_slow)
        self.point = found.point
        if self.timeline is not None:
            curvature = found.evaluation.curvature[: self.n_scores]
            self.variances = objective.prior.variances_within_items(curvature)
        return found

    def objective(self, threads: int, with_time: bool = False) -> Objective:
        """Build the objective. With time, this also builds the timeline."""
        contests, terms = self.contests, list[Term]()
        faint = _FAINT_ALPHA * min(contests.weights.mean(), 1) * (self.alpha > 0)
        if contests.n_items:
            settings = self.alpha, self.opponent_alpha, self.is_anchored
            prior = Prior(contests.schedule, contests.groups, *settings)
            terms.append(self._scores_with_time(prior) if with_time else ItemScores(prior))
        if len(self.covariate_basis):
            terms.append(Covariates(self.whitened_covariates, faint))
        if len(self.slope_basis):
            members = contests.schedule.design if contests.has_teams else None
            features = RowFeatures(self.whitened_by_item(contests), contests.lists, members)
            terms.append(ItemSlopes(features, faint, self.groups if self._shifts_apart else None))
        sizes = np.array([2]) if self.has_draws else None
        likelihood = Likelihood(contests.lists, contests.weights, sizes, threads)
        is_held = self.is_anchored or (self.alpha > 0 and not contests.lists.orders_items().any())
        return Objective(likelihood, tuple(terms), TIE_ALPHA * is_held)

    def tune(self, threads: int, drift: float | None) -> Tuned:
        """Tune what is "auto": the prior if it has anchors, and the drift if it is `None`."""
        times, static = self.contests.times, self.objective(threads)
        span = 0.0 if times is None else typical_span(times)
        found = Tuned(static, np.zeros(static.size))
        if not self.contests.n_items:
            return found
        if times is not None and span > 0 and drift != 0:
            self.drift = drift or 0.0
            dynamic = self.objective(threads, with_time=True)
            found = Tuned(dynamic, np.zeros(dynamic.size))
            if self.is_anchored:
                found = tune_history(static, dynamic, times, span if drift is None else None)
            elif drift is None:
                found = tune_drift(found, span, tunes_alpha=False)
        elif self.is_anchored:
            found = add_opponents(tune_alpha(*found))
        prior = found.objective.prior
        self.alpha, self.opponent_alpha, self.drift = prior.alpha, prior.opponent_alpha, prior.drift
        return found

    def start_from(self, last: "ContestFit", numbers: Array, objective: Objective) -> Floats:
        """A warm start from the fit `last`.

        `numbers` has each item's index there, or −1 if it is new.
        """
        point, parts = np.zeros(objective.size), iter(objective.parts)
        if self.contests.n_items:
            items = numbers if self.timeline is None else numbers[self.timeline.items]
            times = None if self.timeline is None else self.timeline.times
            point[next(parts)] = last.scores_at(
                np.where(items < 0, last.contests.n_items, items), times
            )[0]
        if len(self.covariate_basis) == len(last.covariate_basis) > 0:
            point[next(parts)] = np.linalg.solve(self.covariate_basis, last.coefficients)
        if self.has_draws and last.has_draws:
            point[-1] = last.point[-1]
        return point

    @cached_property
    def whitened_covariates(self) -> Floats:
        return whitening.within_contests(self.contests) @ self.covariate_basis

    def whitened_by_item(self, contests: Contests) -> Floats:
        return (contests.by_item - self.slope_means) @ self.slope_basis

    @property
    def n_scores(self) -> int:
        return self.contests.n_items if self.timeline is None else len(self.timeline.items)

    @property
    def latest(self) -> Array:
        """The index of each item's latest score."""
        return np.arange(self.n_scores) if self.timeline is None else self.timeline.walk.latest

    @property
    def groups(self) -> Array:
        groups = self.contests.groups
        return np.zeros(self.contests.n_items, np.int64) if groups is None else groups

    def history(self) -> Floats:
        """Every score, shifted so that the latest ones have the mean 0."""
        return self._centred(self.point[: self.n_scores])

    @property
    def coefficients(self) -> Floats:
        return np.asarray(self.covariate_basis @ self.point[self._covariate_part])

    @property
    def all_coefficients(self) -> Floats:
        """The covariates' coefficients, and then the items' for each `by_item` column."""
        return np.asarray(self._coefficient_basis @ self.point[self._coefficient_part])

    @property
    def tie_weight(self) -> float:
        return float(np.exp(self.point[-1])) if self.has_draws else 0.0

    def scores_at(self, items: Array, times: Floats | None) -> tuple[Floats, Floats]:
        """The scores' means and variances at these times. Indices past the last item are new.

        An index past the last item is a new item.
        """
        is_known, known = items < self.contests.n_items, items.clip(max=self.contests.n_items - 1)
        scores, variances = self.point[self.latest[known]], np.zeros(len(items))
        if self.timeline is not None and times is not None:
            fitted = self.point, self.variances, self.drift
            scores, variances = self.timeline.interpolate(*fitted, known, times)
        newcomer = self._newcomer()
        return np.where(is_known, scores, newcomer[0]), np.where(is_known, variances, newcomer[1])

    def forecast(self, new: Contests) -> Floats:
        """Each entry's score for a forecast: differences shrink with the scores' uncertainty."""
        scores, k = whitening.within_contests(new) @ self.coefficients, self.contests.n_items
        variances, times = (
            np.zeros(len(scores)),
            None if new.times is None else new.by_entry(new.times),
        )
        slopes = self.point[self._covariate_part.stop : self._coefficient_part.stop]
        slopes = np.vstack([slopes.reshape(len(self.slope_basis), k).T, 0 * self.slope_means])
        features = new.by_entry(self.whitened_by_item(new))
        for items in new.teams.T:
            own, variance = self.scores_at(items.clip(0), times)
            scores += (items >= 0) * (own + (features * slopes[items.clip(0, k)]).sum(axis=1))
            variances += (items >= 0) * variance
        return np.asarray(scores * new.by_entry(forecast_factors(2 * new.contest_means(variances))))

    def score_uncertainty(self, threads: int) -> Uncertainty:
        """The uncertainty of the scores in `history`."""
        objective = self._stored_objective(threads)
        if covariance.is_small(objective):
            found = self._exact_uncertainty(threads)
        else:
            found = covariance.score_uncertainty(objective, self.point, self.contests.clusters)
        found = found.map(lambda one: one.take(slice(self.n_scores)))
        if self.timeline is None or self.contests.groups is None:
            return found
        return found.map(lambda one: one.centred(self._centring))

    def grown_to_the_end(self, uncertainty: Uncertainty) -> Uncertainty:
        """The uncertainty of the latest scores, plus the drift since each item last played."""
        if self.timeline is None:
            return uncertainty
        growth = self.drift**2 * (self.timeline.times.max() - self.timeline.times[self.latest])
        latest = uncertainty.map(lambda one: one.take(self.latest))
        return latest.map(lambda one: replace(one, own=one.own + growth))

    def coefficient_uncertainty(self, threads: int) -> Uncertainty:
        objective, part = self._stored_objective(threads), self._coefficient_part
        if covariance.is_small(objective):
            found = self._exact_uncertainty(threads).map(lambda one: one.take(part))
        else:
            found = covariance.uncertainty_of(objective, self.point, part, self.contests.clusters)
        basis = self._coefficient_basis
        return found.map(lambda one: Covariance.of_table(basis @ one.matrix() @ basis.T))

    def _stored_objective(self, threads: int) -> Objective:
        return self.objective(threads, with_time=self.timeline is not None)

    def _exact_uncertainty(self, threads: int) -> Uncertainty:
        objective = self._stored_objective(threads)
        if self.contests.n_items and not self._shifts_apart:
            objective = objective.with_prior(groups=0 * self.groups)
        return covariance.exact_uncertainty(objective, self.point, self.contests.clusters)

    @property
    def _shifts_apart(self) -> bool:
        """Whether errors are within each group, or include the offsets between groups."""
        return self.contests.has_teams or self.alpha == 0

    def _scores_with_time(self, prior: Prior) -> ItemScores:
        contests = self.contests
        assert contests.times is not None
        period = choose_period(typical_span(contests.times))
        period = period if self.timeline is None else self.timeline.period
        self.timeline, unknowns = lay_out(contests.teams, contests.by_entry(contests.times), period)
        prior = replace(prior, walk=self.timeline.walk, drift=self.drift)
        return ItemScores(prior, membership(unknowns, prior.size))

    @property
    def _centring(self) -> Centring:
        assert self.timeline is not None
        return Centring(self._shifts_apart * self.groups[self.timeline.items], self.latest)

    def _centred(self, scores: Floats) -> Floats:
        if self.timeline is None or self.contests.groups is None:
            return scores.copy()
        return self._centring(scores)

    def _newcomer(self) -> tuple[float, float]:
        """The mean and variance of the score of an item that was never seen."""
        # A new item is more like the rarely seen items than like the frequent ones.
        if self.timeline is None:
            shares = 1 / self.contests.schedule.games
            return float(np.average(self.point[: self.n_scores], weights=shares)), 0.0
        debuts = self.timeline.walk.debuts
        times = self.timeline.times[debuts]
        recent = debuts[times >= np.quantile(times, 1 - _LATEST_ARRIVALS)]
        mean = self.point[recent].sum() / (len(recent) + _AVERAGE_ARRIVALS)
        return float(mean), float(self.point[recent].var() + self.variances[recent].mean())

    @property
    def _covariate_part(self) -> slice:
        return slice(self.n_scores, self.n_scores + len(self.covariate_basis))

    @property
    def _coefficient_part(self) -> slice:
        return slice(self.n_scores, len(self.point) - self.has_draws)

    @property
    def _coefficient_basis(self) -> Any:
        slopes = kron(csr_array(self.slope_basis), identity(self.contests.n_items or 1))
        return csr_array(block_diag([csr_array(self.covariate_basis), slopes]))
