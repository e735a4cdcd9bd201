"""Chooses the prior by the evidence, which is the likelihood with the scores integrated out.

Let the penalty be Σ λₖ · θᵀSₖθ / 2, with the matrix P, and let H be the likelihood's negated
Hessian. Under Laplace's approximation, the evidence is greatest where λₖ · θᵀSₖθ equals γₖ = λₖ ·
tr(Sₖ · (P⁻¹ − (H + P)⁻¹)), the number of parameters that the data determine under that part of the
prior. Setting λₖ to γₖ / θᵀSₖθ and fitting again is MacKay's update, or Fellner and Schall's. For
large problems the trace is estimated: if u is drawn from the prior, and y = (H + P)⁻¹·H·u is the
part of it that the data would recover, then γₖ is the mean of λₖ · uᵀSₖy.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from permlearn._scores.objective import Objective
from permlearn._scores.optimize import solve_linear
from permlearn._scores.prior import Prior
from permlearn._utils.typing import Floats, Mask

# The traces need only rough fits and solutions.
_ROUGH, _ROUGH_STEPS, _ROUGH_SOLUTION = 1e-3, 300, 1e-2
# The search stops when each prior parameter changes by less than this share, which hardly moves a
# score.
_SETTLED, _MOST_ROUNDS = 0.05, 30
# The plain update can take a hundred rounds, so the secant method lengthens its steps: by at most
# this factor, and to at most this change in a log parameter.
_MOST_GAIN, _LONGEST_STEP = 30.0, 1.5
# Up to this many items, exact traces cost no more than estimated ones.
_MOST_EXACT = 400
# The budget of probes × scores, and the most probes. One probe is about as noisy as the data
# themselves, so a few are enough.
_DRAWN_SCORES, _MOST_DRAWS = 40_000, 16
# An opponent_alpha below this share of alpha changes nothing, and is dropped.
_NEGLIGIBLE = 0.02
# With time it must be larger, since keeping it costs two more fits and a second drift search.
_NEGLIGIBLE_WITH_TIME = 0.1
_FIRST_ALPHA_SHARE = 0.01
# Bounds on the standard deviation of a score's change over all of history, and the first guess.
_TOTAL_DRIFTS, _FIRST_TOTAL_DRIFT = (0.02, 30.0), 0.6
# Two priors are compared on this share of the rows, and differ if by this many standard errors.
_HELD_OUT, _CLEARLY = 0.1, 2


class Tuned(NamedTuple):
    objective: Objective
    point: Floats
    """A rough optimum, from which the final fit can start."""


def tune_alpha(objective: Objective, point: Floats) -> Tuned:
    """Tune alpha alone, with H taken as diagonal, which it nearly is in well-mixed data."""
    groups, k = objective.prior.groups, objective.prior.size
    free_share = 1 if groups is None else 1 - (groups.max() + 1) / k
    objective = objective.with_prior(alpha=1.0, opponent_alpha=0.0)
    for _ in range(_MOST_ROUNDS):
        found, prior = objective.maximize(point, _ROUGH, _ROUGH_STEPS), objective.prior
        point, posterior = found.point, found.evaluation.curvature[:k]
        n_determined = free_share * prior.alpha * (1 / prior.item_precisions - 1 / posterior).sum()
        objective = objective.with_prior(alpha=_updated_alpha(n_determined, point[:k]))
        if abs(objective.prior.alpha / prior.alpha - 1) < _SETTLED / 2:
            break
    return Tuned(objective, point)


def add_opponents(plain: Tuned) -> Tuned:
    """Tune alpha and opponent_alpha together, starting from the result of `tune_alpha`."""
    objective, point = plain
    schedule, k = objective.prior.schedule, objective.prior.size
    if schedule.is_well_mixed:
        return plain

    def ratios(logs: Floats) -> Floats:
        nonlocal objective, point
        alpha, opponent_alpha = np.exp(logs).tolist()
        objective = objective.with_prior(alpha=alpha, opponent_alpha=opponent_alpha)
        point = objective.maximize(point, _ROUGH, _ROUGH_STEPS, slow=True).point
        drawn, recovered = _static_probes(objective, point)
        by_mean = alpha * np.vdot(drawn, recovered)
        by_opponents = opponent_alpha * np.vdot(drawn, schedule.opponents @ recovered)
        # Adding 1 keeps opponent_alpha finite when all opponents have equal scores.
        spread = point[:k] @ (schedule.opponents @ point[:k]) + 1
        targets = [_updated_alpha(by_mean, point[:k]), float(max(by_opponents, 1e-300) / spread)]
        return np.asarray(np.log(targets) - logs)

    def is_lost(logs: Floats) -> bool:
        return bool(logs[1] - logs[0] < np.log(_NEGLIGIBLE))

    # The evidence often has a second, lower maximum near the plain alpha, which shrinks whole
    # divisions together. Starting from a small alpha avoids it.
    start = np.log([_FIRST_ALPHA_SHARE, 1]) + np.log(min(objective.prior.alpha, 1))
    logs = _settle(ratios, start, is_lost)
    alpha, opponent_alpha = np.exp(logs).tolist()
    opponent_alpha *= not is_lost(logs)
    return Tuned(objective.with_prior(alpha=alpha, opponent_alpha=opponent_alpha), point)


def tune_drift(start: Tuned, span: float, tunes_alpha: bool) -> Tuned:
    """Tune the drift for a history of length `span`, and also alpha if `tunes_alpha`."""
    objective, point = start
    walk, n = objective.prior.walk, objective.prior.size
    assert walk is not None
    draws = np.random.default_rng(0).standard_normal((n, _n_draws(n)))
    draws /= np.sqrt(draws.shape[1])
    # The search is over λ = 1/drift², like the other parts.
    highest, lowest = np.log(span / np.square(_TOTAL_DRIFTS))

    def with_logs(logs: Floats) -> Objective:
        changes = {"alpha": float(np.exp(logs[1]))} if tunes_alpha else {}
        drift = float(np.exp(-np.clip(logs[0], lowest, highest) / 2))
        return objective.with_prior(drift=drift, **changes)

    def ratios(logs: Floats) -> Floats:
        nonlocal objective, point
        objective = with_logs(logs).softened(point)
        prior = objective.prior
        point = objective.maximize(point, _ROUGH, _ROUGH_STEPS).point
        drawn = _random_walks(prior, draws, tunes_alpha)
        recovered = _recovered(objective, point, drawn)
        links = prior.link_precisions
        by_drift = links @ (np.diff(drawn, axis=0) * np.diff(recovered, axis=0)).sum(axis=1)
        found = [max(float(by_drift), 1e-300) / max(float(links @ np.diff(point[:n]) ** 2), 1e-300)]
        if tunes_alpha:
            by_mean = prior.alpha * np.vdot(drawn[walk.debuts], recovered[walk.debuts])
            found.append(_updated_alpha(by_mean, point[walk.debuts]) / prior.alpha)
        return np.asarray(np.log(found))

    first = objective.prior.drift or _FIRST_TOTAL_DRIFT / np.sqrt(span)
    logs = np.log([first**-2, objective.prior.alpha] if tunes_alpha else [first**-2])
    logs = _settle(ratios, logs, lambda logs: not lowest < logs[0] < highest)
    return Tuned(with_logs(logs), point)


def tune_history(static: Objective, dynamic: Objective, times: Floats, span: float | None) -> Tuned:
    """Tune the whole prior of a model with time. `static` is the same model without time.

    `times` has a value for each row. If `span` is `None`, the drift is fixed.
    """
    walk, k = dynamic.prior.walk, static.prior.size
    assert walk is not None

    def with_time(fit: Tuned, **changes: float) -> Tuned:
        prior, point = fit.objective.prior, np.append(fit.point[walk.items], fit.point[k:])
        settings = {"alpha": prior.alpha, "opponent_alpha": prior.opponent_alpha} | changes
        return Tuned(dynamic.with_prior(**settings), point)

    plain = tune_alpha(static, np.zeros(static.size))
    both, plain = add_opponents(plain), with_time(plain)
    if span is not None:
        plain = tune_drift(plain, span, tunes_alpha=True)
    if both.objective.prior.opponent_alpha < _NEGLIGIBLE_WITH_TIME * both.objective.prior.alpha:
        return plain
    # Without time, the evidence favours opponent_alpha for effects that drift explains better. So
    # keep it only if it does not clearly worsen the forecasts of the latest rows.
    both = with_time(both, drift=plain.objective.prior.drift)
    is_latest = times >= np.quantile(times, 1 - _HELD_OUT)
    if not is_latest.all():
        weights = dynamic.likelihood.weights[is_latest]
        losses = _forecasts(plain, is_latest) - _forecasts(both, is_latest)
        if weights @ losses > _CLEARLY * np.sqrt(weights @ losses**2):
            return plain
    return both if span is None else tune_drift(both, span, tunes_alpha=False)


def _forecasts(fit: Tuned, is_held_out: Mask) -> Floats:
    """The log-likelihoods of some rows, under the fit to the others."""
    likelihood, prior = fit.objective.likelihood, fit.objective.prior
    objective = fit.objective.with_weights(likelihood.weights * ~is_held_out).softened(fit.point)
    found = objective.maximize(fit.point, _ROUGH, _ROUGH_STEPS, slow=prior.opponent_alpha > 0)
    lists, parameters = likelihood.lists, objective.entry_parameters(found.point)
    parameters[: len(lists.columns)] *= objective.forecast_factors(found.evaluation.curvature)[
        lists.rows
    ]
    return likelihood.rows(parameters, by_entry=True)[is_held_out]


def _updated_alpha(n_determined: float, scores: Floats) -> float:
    """Add one pseudo-score of size 1, so that alpha stays finite and positive."""
    return float((max(n_determined, 0) + 1) / (scores @ scores + 1))


def _settle(
    ratios: Callable[[Floats], Floats], logs: Floats, is_done: Callable[[Floats], bool]
) -> Floats:
    """Find the log parameters at which the update is a fixed point: where `ratios` gives 0."""
    here, gains = ratios(logs), np.full(len(logs), 2.0)
    for _ in range(_MOST_ROUNDS):
        step = (gains * here).clip(-_LONGEST_STEP, _LONGEST_STEP)
        logs = logs + step
        if is_done(logs):
            break
        there = ratios(logs)
        # Where an update did not shrink, the root is still far off.
        with np.errstate(divide="ignore", invalid="ignore"):
            secants = step / (here - there)
        gains, here = np.where(secants > 0, secants, 3 * gains).clip(0.5, _MOST_GAIN), there
        if abs(gains * here).max() < _SETTLED:
            return np.asarray(logs + gains * here)
    return logs


def _n_draws(n_scores: int) -> int:
    return int(np.clip(_DRAWN_SCORES // n_scores, 1, _MOST_DRAWS))


def _static_probes(objective: Objective, point: Floats) -> tuple[Floats, Floats]:
    """Probe vectors u whose outer products sum to P⁻¹, exactly or on average, and their y."""
    prior = objective.prior
    if prior.size <= _MOST_EXACT:
        # P is singular along each group's level. Any value serves there, as H ignores it too.
        penalty = prior.matrix() + prior.alpha * (
            np.eye(prior.size) - prior.centred(np.eye(prior.size))
        )
        information = objective.approximate_information(point).matrix().toarray()
        drawn = linalg.lapack.dtrtri(linalg.cholesky(penalty))[0]
        # With U·Uᵀ = P⁻¹ and M = Uᵀ·H·U, y is U·M·(M + I)⁻¹, which is stable for any size of H.
        spectrum, axes = np.linalg.eigh(drawn.T @ information @ drawn)
        drawn, spectrum = prior.centred(drawn @ axes), spectrum.clip(0)
        return drawn, drawn * (spectrum / (spectrum + 1))
    n_draws = _n_draws(prior.size)
    noise = prior.noise(n_draws, np.random.default_rng(0)) / np.sqrt(n_draws)
    solve = prior.with_levels(prior.within_items(prior.diagonal), has_data=False)
    drawn = prior.centred(solve_linear(prior.__matmul__, noise, solve, _ROUGH_SOLUTION))
    return drawn, _recovered(objective, point, drawn)


def _random_walks(prior: Prior, draws: Floats, with_debuts: bool) -> Floats:
    """Histories drawn from the prior. Without `with_debuts`, each starts at 0."""
    assert prior.walk is not None
    debuts = prior.walk.debuts
    sizes = np.append(0, prior.drift * np.sqrt(prior.walk.gaps))
    sizes[debuts] = 1 / np.sqrt(prior.item_precisions) if with_debuts else 0
    steps = draws * sizes[:, np.newaxis]
    sums = steps.cumsum(axis=0)
    return prior.centred(sums - (sums - steps)[debuts][prior.walk.items])


def _recovered(objective: Objective, point: Floats, drawn: Floats) -> Floats:
    prior, information = objective.prior, objective.approximate_information(point)
    solve = prior.with_levels(prior.within_items(information.diagonal + prior.diagonal))
    right = information @ drawn
    return prior.centred(
        solve_linear(lambda x: information @ x + prior @ x, right, solve, _ROUGH_SOLUTION)
    )
