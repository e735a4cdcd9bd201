"""A fit of the score model, with its forecasts and its errors. `fitting` makes one."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import block_diag, csr_array, identity, kron

from permlearn._core.connections import item_groups
from permlearn._scores import covariance, whitening
from permlearn._scores.centring import Centring
from permlearn._scores.contests import Contests
from permlearn._scores.covariance import Covariance, Uncertainty
from permlearn._scores.likelihood import Likelihood
from permlearn._scores.margins import MarginModel, Margins
from permlearn._scores.objective import Objective
from permlearn._scores.prior import Prior
from permlearn._scores.schedule import membership
from permlearn._scores.summary import Standings, ranks_of
from permlearn._scores.terms import Covariates, ItemScores, ItemSlopes, RowFeatures, Term
from permlearn._scores.timeline import Timeline, forecast_factors, lay_out
from permlearn._scores.walk import Motion
from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Floats, Ints

# The prior precision of a whitened coefficient. Ten contests outweigh it hundreds of times, so its
# only effect is to keep a coefficient finite when a covariate separates the results.
_FAINT_ALPHA = 0.01
# An unseen item is predicted from this share of the items, those that appeared last. The estimate
# is shrunk toward the mean with the weight of this many items.
_LATEST_ARRIVALS = 0.25
_AVERAGE_ARRIVALS = 5


@dataclass(frozen=True, eq=False)
class ScoreFit(Part, stored_as="score_fit"):
    contests: Contests
    tie_sizes: Ints | None
    """The sizes of tie that have a weight in Davidson's model; `None` if a tie is any order."""
    covariate_basis: Floats
    slope_basis: Floats
    slope_means: Floats

    alpha: float
    is_anchored: bool
    tie_alpha: float
    opponent_alpha: float = 0.0
    drift: float = 0.0
    reversion: float = 0.0
    period: float | None = None
    """The length of time over which a score is constant; `None` if it never changes."""
    margin_model: MarginModel | None = None
    n_tuned: int = 0
    """How many contests there were when the prior was tuned."""

    parameters: dict[str, Floats] = field(default_factory=dict)
    """By the name of their term: "scores", and the whitened "covariates" and "slopes". "ties" has
    the log tie weights."""
    variances: Floats | None = None
    """Each score's variance given the other items' scores, if forecasts are to allow for it."""
    n_iter: int = 0
    converged: bool = False

    def objective(self, threads: int = 1) -> Objective:
        contests = self.contests
        terms: list[Term] = []
        faint = _FAINT_ALPHA * min(contests.weights.mean(), 1) if self.alpha > 0 else 0.0
        if contests.n_items:
            terms.append(self._item_scores())
        if len(self.covariate_basis):
            whitened = whitening.whitened_covariates(contests, self.covariate_basis)
            terms.append(Covariates(whitened, faint))
        if len(self.slope_basis):
            members = contests.schedule.design if contests.has_teams else None
            features = RowFeatures(self._whitened_by_item(contests), contests.lists, members)
            terms.append(ItemSlopes(features, faint, self.groups if self._shifts_apart else None))
        margins = None
        if contests.margins is not None and self.margin_model is not None:
            margins = Margins.of_sizes(contests.margins, self.margin_model)
        likelihood = Likelihood(contests.lists, contests.weights, self.tie_sizes, threads)
        return Objective(likelihood, tuple(terms), self.tie_alpha, margins=margins)

    def with_settings_of(self, objective: Objective) -> "ScoreFit":
        """With the prior and the model of the margins that tuning left in `objective`."""
        if not self.contests.n_items:
            return self
        prior = objective.prior
        return self.changed(
            alpha=prior.alpha,
            opponent_alpha=prior.opponent_alpha,
            drift=prior.motion.drift,
            reversion=prior.motion.reversion,
            margin_model=None if objective.margins is None else objective.margins.model,
        )

    def changed(self, **changes: Any) -> "ScoreFit":
        """A copy for the same entries, which need not find their groups and periods again."""
        other = replace(self, **changes)
        vars(other)["free_groups"] = self.free_groups
        if other.period == self.period and "timeline" in vars(self):
            vars(other)["timeline"] = self.timeline
        return other

    @cached_property
    def timeline(self) -> Timeline | None:
        contests = self.contests
        if self.period is None or contests.times is None:
            return None
        return lay_out(contests.teams, contests.by_entry(contests.times), self.period)

    @cached_property
    def free_groups(self) -> Array | None:
        """The groups of items whose level the likelihood ignores; `None` if there are none."""
        if not self.contests.n_items:
            return None
        if self.contests.has_teams:
            return self.contests.team_groups()
        return item_groups(self.contests.lists, ties_join=self.tie_sizes is not None)

    @property
    def groups(self) -> Array:
        """Only the scores within a group compare."""
        groups = self.free_groups
        return np.zeros(self.contests.n_items, np.int64) if groups is None else groups

    @property
    def motion(self) -> Motion:
        return Motion(self.drift, self.reversion)

    @property
    def latest(self) -> Array:
        """The index of each item's latest score."""
        if self.timeline is None:
            return np.arange(self.contests.n_items)
        return self.timeline.walk.latest

    @property
    def history(self) -> Floats:
        """Every score, shifted so that the latest ones have the mean 0."""
        scores = self.parameters.get("scores", np.empty(0))
        return scores if self._centring is None else self._centring(scores)

    @property
    def scores(self) -> Floats:
        """Each item's latest score."""
        return np.asarray(self.history[self.latest])

    @property
    def ranks(self) -> Ints:
        if not self.contests.n_items:
            return np.empty(0, np.int64)
        return ranks_of(self.scores, self.alpha / self.contests.weights.sum())

    @property
    def coefficients(self) -> Floats:
        """The covariates' coefficients, and then the items' for each `by_item` column."""
        whitened = [self.parameters.get(name, np.empty(0)) for name in ("covariates", "slopes")]
        return np.asarray(self._coefficient_basis @ np.concatenate(whitened))

    @property
    def tie_weights(self) -> dict[int, float]:
        sizes = [] if self.tie_sizes is None else self.tie_sizes.tolist()
        return dict(zip(sizes, np.exp(self.parameters["ties"]).tolist(), strict=True))

    def scores_at(self, items: Array, times: Floats | None) -> tuple[Floats, Floats]:
        """The scores' means and variances at these times. An index past the last item is new."""
        is_known = items < self.contests.n_items
        known = items.clip(max=self.contests.n_items - 1)
        scores = self.parameters["scores"]
        variances = np.zeros(len(scores)) if self.variances is None else self.variances
        new_mean, new_variance = self._newcomer(scores, variances)
        if self.timeline is None or times is None:
            scores = scores[self.latest[known]]
            variances = variances[self.latest[known]]
        else:
            scores, variances = self.timeline.interpolate(
                scores, variances, self.motion, known, times
            )
        return np.where(is_known, scores, new_mean), np.where(is_known, variances, new_variance)

    def forecast(self, new: Contests) -> Floats:
        """Each entry's score for a forecast: differences shrink with the scores' uncertainty."""
        k = self.contests.n_items
        scores = whitening.within_contests(new) @ self.coefficients[: len(self.covariate_basis)]
        variances = np.zeros(len(scores))
        times = None if new.times is None else new.by_entry(new.times)
        # A last row of zeros stands for the new items.
        slopes = np.zeros((k + 1, len(self.slope_basis)))
        if len(self.slope_basis):
            slopes[:k] = self.parameters["slopes"].reshape(-1, k).T
        features = new.by_entry(self._whitened_by_item(new))
        for items in new.teams.T:
            own, variance = self.scores_at(items.clip(0), times)
            own += (features * slopes[items.clip(0, k)]).sum(axis=1)
            scores += np.where(items >= 0, own, 0)
            variances += np.where(items >= 0, variance, 0)
        lead_variances = 2 * new.contest_means(variances)
        return np.asarray(scores * new.by_entry(forecast_factors(lead_variances)))

    def uncertainty(self, clusters: Ints | None = None, threads: int = 1) -> Uncertainty:
        """The uncertainty of the scores in `history`. `clusters` numbers each contest's, from 0."""
        objective = self.objective(threads)
        if covariance.is_small(objective):
            found = self._exact_uncertainty(objective, clusters)
        else:
            point = objective.joined(self.parameters)
            found = covariance.score_uncertainty(objective, point, clusters)
        found = found.map(lambda one: one.take(slice(objective.prior.size)))
        centring = self._centring
        return found if centring is None else found.map(lambda one: one.centred(centring))

    def coefficient_uncertainty(
        self, clusters: Ints | None = None, threads: int = 1
    ) -> Uncertainty:
        objective = self.objective(threads)
        at = objective.indices("covariates", "slopes")
        if not len(at):
            return Uncertainty(Covariance.of_table(np.empty((0, 0))))
        if covariance.is_small(objective):
            found = self._exact_uncertainty(objective, clusters).map(lambda one: one.take(at))
        else:
            point = objective.joined(self.parameters)
            found = covariance.uncertainty_of(objective, point, at, clusters)
        basis = self._coefficient_basis
        return found.map(lambda one: Covariance.of_table(basis @ one.matrix() @ basis.T))

    def standings(self, names: Any, uncertainty: Uncertainty) -> Standings:
        """The latest scores. Their errors have grown since each item last played."""
        if self.timeline is not None:
            times = self.timeline.times
            growth = self.motion.variance(times.max() - times[self.latest])
            latest = uncertainty.map(lambda one: one.take(self.latest))
            uncertainty = latest.map(lambda one: replace(one, own=one.own + growth))
        games = self.contests.schedule.games
        return Standings(names, self.scores, self.ranks, games, self.groups, uncertainty)

    def _exact_uncertainty(self, objective: Objective, clusters: Ints | None) -> Uncertainty:
        if self.contests.n_items and not self._shifts_apart:
            objective = objective.with_prior(groups=np.zeros_like(self.groups))
        return covariance.exact_uncertainty(objective, objective.joined(self.parameters), clusters)

    @property
    def _shifts_apart(self) -> bool:
        """Whether errors are within each group, or include the offsets between groups."""
        return self.contests.has_teams or self.alpha == 0

    def _item_scores(self) -> ItemScores:
        contests = self.contests
        prior = Prior(
            contests.schedule, self.free_groups, self.alpha, self.opponent_alpha, self.is_anchored
        )
        if self.timeline is None:
            return ItemScores(prior)
        prior = replace(prior, walk=self.timeline.walk, motion=self.motion)
        return ItemScores(prior, membership(self.timeline.members, prior.size))

    def _whitened_by_item(self, contests: Contests) -> Floats:
        return (contests.by_item - self.slope_means) @ self.slope_basis

    @property
    def _centring(self) -> Centring | None:
        """With time, the shift that gives the latest scores the mean 0."""
        if self.timeline is None or self.free_groups is None:
            return None
        groups = self.groups if self._shifts_apart else np.zeros_like(self.groups)
        return Centring(groups[self.timeline.items], self.latest)

    def _newcomer(self, scores: Floats, variances: Floats) -> tuple[float, float]:
        """The mean and variance of the score of an item that was never seen."""
        # A new item is more like the rarely seen items than like the frequent ones.
        if self.timeline is None:
            shares = 1 / self.contests.schedule.games
            mean = np.average(scores, weights=shares)
            if self.variances is None:
                return float(mean), 0.0
            return float(mean), float(np.average((scores - mean) ** 2 + variances, weights=shares))
        debuts = self.timeline.walk.debuts
        times = self.timeline.times[debuts]
        recent = debuts[times >= np.quantile(times, 1 - _LATEST_ARRIVALS)]
        mean = scores[recent].sum() / (len(recent) + _AVERAGE_ARRIVALS)
        return float(mean), float(scores[recent].var() + variances[recent].mean())

    @property
    def _coefficient_basis(self) -> Any:
        slopes = kron(csr_array(self.slope_basis), identity(self.contests.n_items or 1))
        return csr_array(block_diag([csr_array(self.covariate_basis), slopes]))
