"""From contests to a `ScoreFit`: the prior is tuned, or kept from an earlier fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._core.batch import weigh_only
from permlearn._core.connections import require_maximum
from permlearn._core.lists import Lists
from permlearn._scores import davidson, margins, whitening
from permlearn._scores.contests import Contests
from permlearn._scores.drift import tune_drift, tune_history
from permlearn._scores.objective import TIE_ALPHA, Objective, is_unpenalised
from permlearn._scores.optimize import Optimum
from permlearn._scores.repeats import weights_without_copies
from permlearn._scores.score_fit import ScoreFit
from permlearn._scores.timeline import choose_period, shortened, typical_span
from permlearn._scores.tuning import Tuned, add_opponents, fit_roughly, tune_alpha, tune_margins
from permlearn._utils.typing import Array, Floats, Ints, Mask

# With time the tolerance is looser, but still thousands of times below a score's standard error.
_TOLERANCE_WITH_TIME = 1e-4
# A warm start tunes the prior again once there are this many times as many contests.
_RETUNING_GROWTH = 2


@dataclass(frozen=True)
class FitOptions:
    alpha: float | str = "auto"
    drift: float | str = "auto"
    threads: int = 1
    tol: float = 1e-7
    max_iter: int = 3000


class WarmStart(NamedTuple):
    fit: ScoreFit
    numbers: Array
    """Each item's index in that fit, or −1 if it is new."""


class Fitted(NamedTuple):
    fit: ScoreFit
    objective: Objective
    """What was maximised."""
    optimum: Optimum

    @property
    def penalty(self) -> float:
        return float(self.optimum.point @ self.objective.penalty(self.optimum.point)) / 2

    @property
    def log_likelihood(self) -> float:
        """The weighted total of the results alone, at the fitted scores."""
        objective = self.objective
        if objective.softening is None and objective.margins is None:
            return self.optimum.evaluation.value + self.penalty
        by_row = objective.row_log_likelihoods(self.optimum.point)
        return float(objective.likelihood.weights @ by_row)


def distinct_answers(lists: Lists, weights: Floats) -> tuple[Lists, Floats]:
    """The rows that have weight and rank two items, with equal ones merged."""
    # Merging first leaves fewer rows to look through for blank ones.
    lists, counts = lists.merged(weights)
    if lists.compares_items().all():
        return lists, counts
    return lists.merged(weigh_only(counts, lists.compares_items()))


def canonical(lists: Lists, has_draws: bool) -> Lists:
    """The form of the rankings that the likelihood takes."""
    return lists.written_out() if has_draws else lists.shortest()


def fit_rankings(lists: Lists, weights: Floats, ties: str, options: FitOptions) -> Fitted:
    """Fit rankings that each have weight and rank two items."""
    has_draws = davidson.choose_ties(ties, lists, weights) == "davidson"
    lists = canonical(lists, has_draws)
    tie_sizes = davidson.tie_sizes(lists) if has_draws else None
    return fit_contests(Contests.of_rankings(lists, weights), tie_sizes, options, lists.names)


def with_rankings(fit: ScoreFit, lists: Lists, weights: Floats) -> ScoreFit:
    """The same fit, holding its rankings unmerged, so that each can have its own cluster."""
    contests = Contests.of_rankings(canonical(lists, fit.tie_sizes is not None), weights)
    return fit.changed(contests=contests)


def fit_contests(
    contests: Contests,
    tie_sizes: Ints | None,
    options: FitOptions,
    names: pd.Index | None = None,
    warm_start: WarmStart | None = None,
) -> Fitted:
    """Fit contests in which `determined` has found nothing wrong. `names` are for errors."""
    fit = untuned(contests, tie_sizes, options, names)
    if warm_start is not None and _can_keep_settings(warm_start.fit, fit):
        fit = _with_kept_settings(warm_start.fit, fit)
        objective = fit.objective(options.threads)
        start = _start_from(warm_start, fit, objective)
    else:
        fit = fit.changed(n_tuned=len(contests))
        if fit.period is None:
            objective, start = _tune(fit, options.threads)
        else:
            fit, (objective, start) = _tune_with_time(fit, options)
    objective = replace(objective, softening=None)
    if _is_softened(fit):
        objective = objective.softened(start)
    weights = contests.weights
    return maximize(fit, objective, start, options, weights.min() / weights.max())


def maximize(
    fit: ScoreFit, objective: Objective, start: Floats, options: FitOptions, lightest: float = 1.0
) -> Fitted:
    """Find the parameters for this objective, whose settings the fit takes over."""
    fit = fit.with_settings_of(objective)
    tol = options.tol if fit.timeline is None else _TOLERANCE_WITH_TIME
    found = objective.maximize(start, tol, options.max_iter, lightest, fit.opponent_alpha > 0)
    variances = None
    if fit.timeline is not None or objective.softening is not None:
        curvature = objective.named(found.evaluation.curvature)["scores"]
        variances = objective.prior.variances_within_items(curvature)
    fit = fit.changed(
        parameters=objective.named(found.point),
        variances=variances,
        n_iter=found.n_iter,
        converged=found.converged,
    )
    return Fitted(fit, objective, found)


def log_likelihoods_without(contests: Contests, tie_sizes: Ints | None, is_out: Mask) -> Floats:
    """Each contest's log-likelihood, under a rough fit without time to those that are not out."""
    objective = untuned(contests, tie_sizes, FitOptions(drift=0)).objective()
    return objective.row_log_likelihoods(_point_without(objective, is_out))


def _point_without(objective: Objective, is_out: Mask) -> Floats:
    others = objective.with_weights(objective.likelihood.weights * ~is_out)
    return fit_roughly(others, np.zeros(objective.size))[1].point


def untuned(
    contests: Contests, tie_sizes: Ints | None, options: FitOptions, names: pd.Index | None = None
) -> ScoreFit:
    """A fit without parameters yet. With alpha=0, it raises if some score would be infinite."""
    is_anchored = isinstance(options.alpha, str)
    alpha = 1.0 if is_anchored else float(options.alpha)
    if is_unpenalised(options.alpha, contests.weights):
        alpha = 0.0
    is_all_drawn = tie_sizes is not None and not contests.lists.orders_items().any()
    covariate_basis = np.empty((0, 0))
    if contests.covariates.size:
        centred = whitening.within_contests(contests)
        covariate_basis = whitening.whitening_basis(centred, contests.by_entry(contests.weights))
    slope_means, by_item = whitening.across_contests(contests)
    period = None
    if contests.times is not None and options.drift != 0 and np.ptp(contests.times) > 0:
        period = choose_period(typical_span(contests.times))
    uses_margins = contests.margins is not None and margins.vary(contests.margins)
    fit = ScoreFit(
        contests,
        tie_sizes,
        covariate_basis,
        whitening.whitening_basis(by_item, contests.weights),
        slope_means,
        alpha,
        is_anchored,
        tie_alpha=TIE_ALPHA if is_anchored or (alpha > 0 and is_all_drawn) else 0.0,
        drift=0.0 if period is None or isinstance(options.drift, str) else float(options.drift),
        period=period,
        margin_model=margins.MarginModel() if uses_margins else None,
    )
    if alpha == 0 and contests.n_items and not contests.has_teams:
        require_maximum(replace(contests.lists, names=names), fit.groups, tie_sizes is not None)
    return fit


def _is_softened(fit: ScoreFit) -> bool:
    """Whether to find about the posterior mean, and not the mode.

    The mode of scores alone is only a little too close to 0. But a drift or a coefficient would
    follow it.
    """
    has_coefficients = len(fit.covariate_basis) + len(fit.slope_basis) > 0
    has_more = has_coefficients or fit.timeline is not None
    return fit.is_anchored and fit.contests.n_items > 0 and has_more


def _tune(fit: ScoreFit, threads: int) -> Tuned:
    """Tune what is "auto" in a fit without time."""
    tuned = _first_guess(fit, threads)
    if not fit.contests.n_items:
        return tuned
    return add_opponents(tune_alpha(*tuned)) if fit.is_anchored else tune_margins(*tuned)


def _tune_with_time(fit: ScoreFit, options: FitOptions) -> tuple[ScoreFit, Tuned]:
    """Tune what is "auto". The fit that is returned has the period that suits the drift."""
    contests = fit.contests
    assert contests.times is not None
    assert fit.period is not None
    first_period = fit.period
    span = typical_span(contests.times) if isinstance(options.drift, str) else None
    weights = contests.weights if span is None else weights_without_copies(contests)
    has_copies = not np.array_equal(weights, contests.weights)
    if has_copies:
        fit = fit.changed(contests=contests.with_weights(weights))

    objective = fit.objective(options.threads)
    tuned = Tuned(objective, np.zeros(objective.size))
    if fit.is_anchored:
        static = _first_guess(fit.changed(period=None), options.threads)
        tuned = tune_history(static, _with_softening(objective), contests.times, span)
    elif span is None:
        tuned = tune_margins(*tuned)
    else:
        tuned = tune_drift(tuned, span, tunes_alpha=False)

    drift = tuned.objective.prior.motion.drift
    if span and (period := shortened(first_period, drift)) < first_period:
        coarse = fit.with_settings_of(tuned.objective)
        coarse = coarse.changed(parameters=tuned.objective.named(tuned.point))
        fit = coarse.changed(period=period)
        objective = fit.objective(options.threads)
        start = _start_from(WarmStart(coarse, np.arange(contests.n_items)), fit, objective)
        tuned = tune_drift(Tuned(objective, start), span, tunes_alpha=False)

    if has_copies:
        fit = fit.with_settings_of(tuned.objective).changed(contests=contests)
        tuned = Tuned(fit.objective(options.threads), tuned.point)
    return fit, tuned


def _first_guess(fit: ScoreFit, threads: int) -> Tuned:
    """Where to start a fit without time."""
    objective = fit.objective(threads)
    point = np.zeros(objective.size)
    contests = fit.contests
    if contests.covariates.size:
        # At 0, a stray value gives its coefficient a huge curvature, and so steps too short to
        # tell from convergence. Start from the fit to the other contests.
        is_stray = whitening.stray_contests(contests, whitening.within_contests(contests))
        if is_stray.any():
            point = _point_without(objective, is_stray)
    return Tuned(_with_softening(objective) if _is_softened(fit) else objective, point)


def _with_softening(objective: Objective) -> Objective:
    """Turn softening on, for the rounds of tuning to renew."""
    return replace(objective, softening=np.ones(len(objective.likelihood.lists)))


def _can_keep_settings(earlier: ScoreFit, new: ScoreFit) -> bool:
    """Whether an earlier fit has tuned all that a new one would, and on enough contests."""
    return (
        len(new.contests) < _RETUNING_GROWTH * earlier.n_tuned
        and min(earlier.contests.n_items, new.contests.n_items) > 0
        and (earlier.is_anchored or not new.is_anchored)
        and (earlier.period is None) == (new.period is None)
        and (earlier.margin_model is None) == (new.margin_model is None)
    )


def _with_kept_settings(earlier: ScoreFit, new: ScoreFit) -> ScoreFit:
    new = new.changed(margin_model=earlier.margin_model, n_tuned=earlier.n_tuned)
    if new.is_anchored:
        new = new.changed(alpha=earlier.alpha, opponent_alpha=earlier.opponent_alpha)
    if new.drift == 0:
        new = new.changed(drift=earlier.drift, reversion=earlier.reversion, period=earlier.period)
    return new


def _start_from(warm_start: WarmStart, fit: ScoreFit, objective: Objective) -> Floats:
    earlier, items = warm_start
    times = None
    if fit.timeline is not None:
        items = items[fit.timeline.items]
        times = fit.timeline.times
    items = np.where(items < 0, earlier.contests.n_items, items)
    parameters: dict[str, Array] = {"scores": earlier.scores_at(items, times)[0]}
    n_covariates = len(fit.covariate_basis)
    if n_covariates == len(earlier.covariate_basis):
        coefficients = earlier.coefficients[:n_covariates]
        parameters["covariates"] = np.linalg.solve(fit.covariate_basis, coefficients)
    if len(earlier.parameters["ties"]) == objective.likelihood.n_ties:
        parameters["ties"] = earlier.parameters["ties"]
    return objective.joined(parameters)
