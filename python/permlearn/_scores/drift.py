"""Chooses how scores move with time, by the evidence, in the notation of `tuning`.

If a setting changes the penalty's matrix at the rate P′, it changes the log evidence at the rate
(uᵀP′y − θᵀP′θ) / 2. Drift and reversion trade off against each other, so they are found together by
Newton's method, with the average information (Gilmour, Thompson and Cullis 1995) as the Hessian:
vⱼᵀ·(P⁻¹ − (H + P)⁻¹)·vₖ / 2, where v = P′θ.

The *settings* of the search have no unit: ln(drift² · span), reversion · span, and ln alpha.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from permlearn._scores.objective import Objective
from permlearn._scores.optimize import Optimum
from permlearn._scores.prior import Prior
from permlearn._scores.tuning import (
    LONGEST_STEP,
    MEAN_VARIANCE,
    MOST_ROUNDS,
    SETTLED,
    Tuned,
    add_opponents,
    draw_scores,
    fit_roughly,
    margins_moved,
    n_probes,
    recover,
    tune_alpha,
    tune_margins,
)
from permlearn._scores.walk import Motion
from permlearn._utils.typing import Floats, Mask

_DRIFT, _REVERSION, _ALPHA = range(3)
# A few matches are fitted perfectly by scores that swing with each result. So the standard
# deviation of a score's change over all of history has a log-normal prior, with this median and
# this spread of its logarithm. Some hundreds of matches outweigh it.
_TYPICAL_TOTAL_DRIFT = 0.6
_TOTAL_DRIFT_SPREAD = 0.75
_MOST_TOTAL_DRIFT = 30.0
# The variance of its change from one match to the next also has an exponential prior, of this mean.
# Professional sports have 0.001 to 0.03.
_MEAN_VARIANCE_PER_GAME = 0.1
# A rate so low that scores remember their past for longer than the history lasts has no bearing on
# a forecast. It only mimics a different prior on the first scores, and counts as 0. So does one
# that is not clearly above 0: a single weak side that improves looks like reversion too.
_LEAST_REVERSION = 1.0
# Scores that forget their past within a period or two could not be told from the results' noise.
_MOST_REVERSION = 100.0
# The step of the finite differences that give P′.
_DIFFERENCE_STEP = 1e-5
# An opponent_alpha below this share of alpha is not worth two more fits and a second search.
_NEGLIGIBLE = 0.1
# Two priors are compared on this share of the rows.
_HELD_OUT = 0.1
# A difference is clear from this many standard errors on.
_CLEAR_ERRORS = 2


def tune_history(static: Tuned, dynamic: Objective, times: Floats, span: float | None) -> Tuned:
    """Tune the whole prior of a model with time. `static` is the same model without time.

    `times` has a value for each row. If `span` is `None`, the drift is fixed.
    """
    walk = dynamic.prior.walk
    assert walk is not None

    def with_time(fit: Tuned, motion: Motion) -> Tuned:
        prior = fit.objective.prior
        parameters = fit.objective.named(fit.point)
        point = dynamic.joined(parameters | {"scores": parameters["scores"][walk.items]})
        objective = dynamic.with_prior(
            alpha=prior.alpha, opponent_alpha=prior.opponent_alpha, motion=motion
        )
        return Tuned(replace(objective, margins=fit.objective.margins), point)

    static = tune_alpha(*static)
    with_opponents = add_opponents(static)
    plain = with_time(static, dynamic.prior.motion)
    plain = tune_margins(*plain) if span is None else tune_drift(plain, span, tunes_alpha=True)
    prior = with_opponents.objective.prior
    if prior.opponent_alpha < _NEGLIGIBLE * prior.alpha:
        return plain
    # Without time, the evidence favours opponent_alpha for effects that drift explains better. So
    # keep it only if it does not clearly worsen the forecasts of the latest rows.
    both = with_time(with_opponents, plain.objective.prior.motion)
    both = both._replace(objective=replace(both.objective, margins=plain.objective.margins))
    is_latest = times >= np.quantile(times, 1 - _HELD_OUT)
    if not is_latest.all():
        weights = dynamic.likelihood.weights[is_latest]
        losses = _forecasts(plain, is_latest) - _forecasts(both, is_latest)
        if weights @ losses > _CLEAR_ERRORS * np.sqrt(weights @ losses**2):
            return plain
    return both if span is None else tune_drift(both, span, tunes_alpha=False)


def tune_drift(start: Tuned, span: float, tunes_alpha: bool) -> Tuned:
    """Tune the motion for a history of length `span`, and also alpha if `tunes_alpha`."""
    objective, point = start
    search = _Search(objective.prior, span, tunes_alpha)
    settings = search.first_settings()
    objective = objective.with_prior(**search.changes(settings)).softened(point)
    damping = 1.0
    last_step = np.zeros(len(settings))
    for _ in range(MOST_ROUNDS):
        before, found = fit_roughly(objective, point)
        point = found.point
        step = search.step(before, found, settings)
        relative = step / _scales(settings)
        # The Hessian is approximate. A step that undoes over half of the last shows an overshoot.
        if relative @ last_step < -(last_step @ last_step) / 2:
            damping /= 2
        last_step = relative
        settings = settings + damping * step
        objective = before.with_margins_refitted(found)
        is_short = damping * abs(relative).max() < SETTLED
        is_settled = is_short and not margins_moved(before, objective)
        if is_settled and 0 < settings[_REVERSION] < search.least_reversion:
            settings[_REVERSION] = 0
            search.is_tuned[_REVERSION] = False
            is_settled = False
        objective = objective.with_prior(**search.changes(settings))
        if is_settled:
            break
    return Tuned(objective, point)


class _Search:
    """Newton's steps for the settings. Every round uses the same draws, so that they settle."""

    def __init__(self, prior: Prior, span: float, tunes_alpha: bool) -> None:
        self.prior = prior
        self.span = span
        self.tunes_alpha = tunes_alpha
        # With alpha=0 the prior has no mean to revert to.
        self.is_tuned = np.array([True, prior.alpha > 0, tunes_alpha])
        self.least_reversion = _LEAST_REVERSION
        """The least that the last step could tell from 0."""
        n_draws = n_probes(prior.size)
        self.noise = np.random.default_rng(0).standard_normal((prior.size, n_draws))
        self.fixed_debuts = np.zeros((prior.schedule.n_items, n_draws))
        if prior.alpha > 0 and not tunes_alpha:
            self.fixed_debuts = draw_scores(replace(prior, walk=None, motion=Motion()), n_draws)

    def first_settings(self) -> Floats:
        motion = self.prior.motion
        total_variance = motion.drift**2 * self.span or _TYPICAL_TOTAL_DRIFT**2
        log_alpha = np.log(self.prior.alpha) if self.tunes_alpha else 0
        return np.array([np.log(total_variance), motion.reversion * self.span, log_alpha])

    def changes(self, settings: Floats) -> dict[str, Any]:
        """The fields of the prior that these settings stand for."""
        drift = float(np.sqrt(np.exp(settings[_DRIFT]) / self.span))
        alpha = float(np.exp(settings[_ALPHA])) if self.tunes_alpha else self.prior.alpha
        return {"motion": Motion(drift, float(settings[_REVERSION] / self.span)), "alpha": alpha}

    def step(self, objective: Objective, found: Optimum, settings: Floats) -> Floats:
        gradient, hessian = self._derivatives(objective, found, settings)
        prior_gradient, prior_curvature = self._hyperprior(settings)
        gradient += prior_gradient
        hessian += np.diag(prior_curvature)
        if self.is_tuned[_REVERSION]:
            covariance = np.linalg.inv(hessian[np.ix_(self.is_tuned, self.is_tuned)])
            error = np.sqrt(covariance[_REVERSION, _REVERSION])
            self.least_reversion = max(_LEAST_REVERSION, _CLEAR_ERRORS * error)

        lowest = np.array([-np.inf, 0, -np.inf]) - settings
        highest = np.array([np.log(_MOST_TOTAL_DRIFT**2), _MOST_REVERSION, np.inf]) - settings
        is_free = self.is_tuned.copy()
        while True:
            step = np.zeros(len(settings))
            step[is_free] = np.linalg.solve(hessian[np.ix_(is_free, is_free)], gradient[is_free])
            is_blocked = ((step < 0) & (lowest >= 0)) | ((step > 0) & (highest <= 0))
            if not is_blocked.any():
                break
            is_free &= ~is_blocked
        step /= max(abs(step / _scales(settings)).max() / LONGEST_STEP, 1)
        return step.clip(lowest, highest)

    def _hyperprior(self, settings: Floats) -> tuple[Floats, Floats]:
        """The gradient of the settings' log prior, and the curvature of each.

        The reversion has the prior 1 / (1 + reversion · span), whose mode is 0, and alpha has that
        of `tuning`.
        """
        precision = 1 / (2 * _TOTAL_DRIFT_SPREAD) ** 2
        offset = settings[_DRIFT] - np.log(_TYPICAL_TOTAL_DRIFT**2)
        games = max(self.prior.schedule.games.mean(), 1)
        per_game = np.exp(settings[_DRIFT]) / games / _MEAN_VARIANCE_PER_GAME
        of_reversion = 1 / (1 + settings[_REVERSION])
        alpha = np.exp(settings[_ALPHA])
        variance = 1 / (alpha * MEAN_VARIANCE)
        gradient = [-precision * offset - per_game, -of_reversion, (1 - alpha) / 2 + variance]
        curvature = [precision + per_game, of_reversion**2, alpha / 2 + variance]
        return np.array(gradient), np.array(curvature)

    def _derivatives(
        self, objective: Objective, found: Optimum, settings: Floats
    ) -> tuple[Floats, Floats]:
        """The gradient of the log evidence in the settings, and its negated Hessian."""
        prior = objective.prior
        scores = found.point[: prior.size]
        information = objective.approximate_information(found.point)
        debuts = self.fixed_debuts
        if self.tunes_alpha:
            debuts = self.noise[prior.debuts] / np.sqrt(prior.item_precisions)[:, np.newaxis]
        drawn = prior.centred(prior.histories(debuts, self.noise))
        recovered = recover(prior, information, drawn) / drawn.shape[1]
        shifted = replace(
            prior, **self.changes(settings + _DIFFERENCE_STEP * np.eye(3)[_REVERSION])
        )

        def penalty_rates(x: Floats) -> list[Floats]:
            """P′·x for each setting."""
            along_links = prior.along_links(x)
            on_debuts = np.zeros_like(x)
            on_debuts[prior.debuts] = prior.alpha * x[prior.debuts]
            return [
                -along_links,
                (shifted.along_links(x) - along_links) / _DIFFERENCE_STEP,
                on_debuts,
            ]

        rates = np.column_stack(penalty_rates(scores))
        traces = np.array([np.vdot(recovered, rate) for rate in penalty_rates(drawn)])
        # P⁻¹ − (H + P)⁻¹ is (H + P)⁻¹·H·P⁻¹. For a Hessian, each item alone is near enough.
        spread = prior.within_items(prior.diagonal)(rates)
        solve = prior.within_items(information.diagonal + prior.diagonal)
        hessian = rates.T @ solve(information.diagonal[:, np.newaxis] * spread) / 2
        return (traces - scores @ rates) / 2, hessian


def _scales(settings: Floats) -> Floats:
    """The change in each setting that matters as much as a change of 1 in a logarithm."""
    return np.array([1, 1 + settings[_REVERSION], 1])


def _forecasts(fit: Tuned, is_held_out: Mask) -> Floats:
    """The log-likelihoods of some rows, under the fit to the others."""
    likelihood = fit.objective.likelihood
    objective, found = fit_roughly(
        fit.objective.with_weights(likelihood.weights * ~is_held_out), fit.point
    )
    factors = objective.forecast_factors(found.evaluation.curvature)
    parameters = objective.entry_parameters(found.point)
    parameters[: len(likelihood.lists.columns)] *= factors[likelihood.lists.rows]
    return likelihood.rows(parameters, by_entry=True)[is_held_out]
