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
from permlearn._scores.optimize import Optimum, solve_linear
from permlearn._scores.prior import Prior
from permlearn._scores.spread import Spread
from permlearn._utils.floats import TINY
from permlearn._utils.typing import Floats

# The traces need only rough fits and solutions.
_ROUGH = 1e-3
_ROUGH_STEPS = 300
_ROUGH_SOLUTION = 1e-2
# A search stops when each prior parameter changes by less than this share, which hardly moves a
# score.
SETTLED = 0.05
MOST_ROUNDS = 30
# The most that one round may change a log parameter.
LONGEST_STEP = 1.5
# The plain update can take a hundred rounds, so the secant method lengthens its steps, by at most
# this factor.
_MOST_GAIN = 30.0
# The factor has this start and this floor, and grows while there is no secant to use.
_FIRST_GAIN = 2.0
_LEAST_GAIN = 0.5
_GAIN_GROWTH = 3
# Up to this many items, exact traces cost no more than estimated ones.
_MOST_EXACT = 400
# The budget of probes × scores, and the most probes. One probe is about as noisy as the data
# themselves, so a few are enough.
_DRAWN_SCORES = 40_000
_MOST_DRAWS = 16
# An opponent_alpha below this share of alpha changes nothing, and is dropped.
_NEGLIGIBLE = 0.02
# The search for both starts with alpha at this share of opponent_alpha.
_FIRST_ALPHA_SHARE = 0.01
# Softening overrates the evidence for scores so far apart that they explain every result, and a few
# matches allow such scores. So their variance then has an exponential prior of this mean.
MEAN_VARIANCE = 1.0


class Tuned(NamedTuple):
    objective: Objective
    point: Floats
    """A rough optimum, from which the final fit can start."""


def fit_roughly(objective: Objective, point: Floats) -> tuple[Objective, Optimum]:
    """One round of a search. Softening, if it is on, is renewed first."""
    if objective.softening is not None:
        objective = objective.softened(point)
    is_slow = "scores" in objective.named(point) and objective.prior.opponent_alpha > 0
    return objective, objective.maximize(point, _ROUGH, _ROUGH_STEPS, slow=is_slow)


def margins_moved(before: Objective, after: Objective) -> bool:
    """Whether refitting the margins changed their information by enough for another round."""
    if before.margins is None or after.margins is None:
        return False
    old = before.margins.model.strength
    new = after.margins.model.strength
    return abs(new - old) > SETTLED * max(new, old)


def tune_margins(objective: Objective, point: Floats) -> Tuned:
    """Fit the model of the margins under a fixed prior."""
    if objective.margins is None:
        return Tuned(objective, point)
    for _ in range(MOST_ROUNDS):
        before, found = fit_roughly(objective, point)
        point = found.point
        objective = before.with_margins_refitted(found)
        if not margins_moved(before, objective):
            break
    return Tuned(objective, point)


def tune_alpha(objective: Objective, point: Floats) -> Tuned:
    """Tune alpha alone, with H taken as diagonal, which it nearly is in well-mixed data."""
    groups = objective.prior.groups
    k = objective.prior.size
    free_share = 1 if groups is None else 1 - (groups.max() + 1) / k
    objective = objective.with_prior(alpha=1.0, opponent_alpha=0.0)
    for _ in range(MOST_ROUNDS):
        before, found = fit_roughly(objective, point)
        prior = before.prior
        point = found.point
        variances_removed = 1 / prior.item_precisions - 1 / found.evaluation.curvature[:k]
        alpha = _updated_alpha(
            before, free_share * prior.alpha * variances_removed.sum(), point[:k]
        )
        objective = before.with_margins_refitted(found).with_prior(alpha=alpha)
        if abs(alpha / prior.alpha - 1) < SETTLED / 2 and not margins_moved(before, objective):
            break
    return Tuned(objective, point)


def add_opponents(plain: Tuned) -> Tuned:
    """Tune alpha and opponent_alpha together, starting from the result of `tune_alpha`."""
    objective, point = plain
    schedule = objective.prior.schedule
    k = objective.prior.size
    if schedule.is_well_mixed:
        return plain

    def ratios(logs: Floats) -> Floats:
        nonlocal objective, point
        alpha, opponent_alpha = np.exp(logs).tolist()
        objective = objective.with_prior(alpha=alpha, opponent_alpha=opponent_alpha)
        objective, found = fit_roughly(objective, point)
        point = found.point
        drawn, recovered = _static_probes(objective, point)
        objective = objective.with_margins_refitted(found)
        by_mean = alpha * np.vdot(drawn, recovered)
        by_opponents = opponent_alpha * np.vdot(drawn, schedule.opponents @ recovered)
        by_opponents = max(by_opponents, TINY) + opponent_alpha * _hyperprior_count(objective)
        # Adding 1 keeps opponent_alpha finite when all opponents have equal scores.
        spread = point[:k] @ (schedule.opponents @ point[:k]) + 1
        targets = [_updated_alpha(objective, by_mean, point[:k]), by_opponents / spread]
        return np.asarray(np.log(targets) - logs)

    def is_negligible(logs: Floats) -> bool:
        return bool(logs[1] - logs[0] < np.log(_NEGLIGIBLE))

    # The evidence often has a second, lower maximum near the plain alpha, which shrinks whole
    # divisions together. Starting from a small alpha avoids it.
    start = np.log([_FIRST_ALPHA_SHARE, 1]) + np.log(min(objective.prior.alpha, 1))
    logs = _settle(ratios, start, is_negligible)
    alpha, opponent_alpha = np.exp(logs).tolist()
    if is_negligible(logs):
        opponent_alpha = 0.0
    return Tuned(objective.with_prior(alpha=alpha, opponent_alpha=opponent_alpha), point)


def n_probes(n_scores: int) -> int:
    return int(np.clip(_DRAWN_SCORES // n_scores, 1, _MOST_DRAWS))


def draw_scores(prior: Prior, n_draws: int) -> Floats:
    """Columns of scores, drawn from a prior without time."""
    noise = prior.noise(n_draws, np.random.default_rng(0))
    solve = prior.with_layers(prior.within_items(prior.diagonal), has_data=False)
    return prior.centred(solve_linear(prior.__matmul__, noise, solve, _ROUGH_SOLUTION))


def recover(prior: Prior, information: Spread, drawn: Floats) -> Floats:
    """The y of each column u."""
    solve = prior.with_layers(prior.within_items(information.diagonal + prior.diagonal))
    right = information @ drawn
    return prior.centred(
        solve_linear(lambda x: information @ x + prior @ x, right, solve, _ROUGH_SOLUTION)
    )


def _updated_alpha(objective: Objective, n_determined: float, scores: Floats) -> float:
    """Add one pseudo-score of size 1, so that alpha stays finite and positive."""
    count = max(n_determined, 0) + 1 + objective.prior.alpha * _hyperprior_count(objective)
    return float(count / (scores @ scores + 1))


def _hyperprior_count(objective: Objective) -> float:
    """What the prior on the variance, about 1 / (alpha + opponent_alpha), adds to each γₖ / λₖ."""
    if objective.softening is None:
        return 0.0
    return 2 / (MEAN_VARIANCE * (objective.prior.alpha + objective.prior.opponent_alpha) ** 2)


def _settle(
    ratios: Callable[[Floats], Floats], logs: Floats, is_done: Callable[[Floats], bool]
) -> Floats:
    """Find the log parameters at which the update is a fixed point: where `ratios` gives 0."""
    here = ratios(logs)
    gains = np.full(len(logs), _FIRST_GAIN)
    for _ in range(MOST_ROUNDS):
        step = (gains * here).clip(-LONGEST_STEP, LONGEST_STEP)
        logs = logs + step
        if is_done(logs):
            break
        there = ratios(logs)
        # Where an update did not shrink, the root is still far off.
        with np.errstate(divide="ignore", invalid="ignore"):
            secants = step / (here - there)
        gains = np.where(secants > 0, secants, _GAIN_GROWTH * gains).clip(_LEAST_GAIN, _MOST_GAIN)
        here = there
        if abs(gains * here).max() < SETTLED:
            return np.asarray(logs + gains * here)
    return logs


def _static_probes(objective: Objective, point: Floats) -> tuple[Floats, Floats]:
    """Probe vectors u whose outer products sum to P⁻¹, exactly or on average, and their y."""
    prior = objective.prior
    information = objective.approximate_information(point)
    if prior.size > _MOST_EXACT:
        n_draws = n_probes(prior.size)
        drawn = draw_scores(prior, n_draws) / np.sqrt(n_draws)
        return drawn, recover(prior, information, drawn)
    # P is singular along each group's level. Any value serves there, as H ignores it too.
    identity = np.eye(prior.size)
    penalty = prior.matrix() + prior.alpha * (identity - prior.centred(identity))
    drawn = linalg.lapack.dtrtri(linalg.cholesky(penalty))[0]
    # With U·Uᵀ = P⁻¹ and M = Uᵀ·H·U, y is U·M·(M + I)⁻¹, which is stable for any size of H.
    spectrum, axes = np.linalg.eigh(drawn.T @ information.matrix().toarray() @ drawn)
    drawn = prior.centred(drawn @ axes)
    spectrum = spectrum.clip(0)
    return drawn, drawn * (spectrum / (spectrum + 1))
