"""The consensus of a checked batch, and the choice of its method."""

import math
import time
from typing import NamedTuple

import numpy as np

from permlearn._consensus.ranked import RankedPart, ranked_part, warn_of_unconnected
from permlearn._consensus.result import ConsensusResult
from permlearn._consensus.search import SEARCHES, search
from permlearn._consensus.sorting import sort_items
from permlearn._core import solver
from permlearn._core.batch import Batch, Rankings
from permlearn._core.lists import lists_of
from permlearn._scores.fitting import FitOptions, distinct_answers, fit_rankings
from permlearn._scores.score_fit import ScoreFit
from permlearn._utils.params import n_threads
from permlearn._utils.typing import Floats
from permlearn._utils.warn import warn
from permlearn.rankings._convert import orderings_of

METHODS = ("auto", *SEARCHES, "hamming", "lehmer", "borda", "copeland", "plackett_luce")
# Kemeny's order follows each pair's majority, which is reliable from about this many meetings on.
_ENOUGH_MEETINGS = 30


class Limits(NamedTuple):
    work: float
    """In the solver's own units."""
    seconds: float
    start: float

    @classmethod
    def checked(cls, max_work: float | None, time_limit: float | None = None) -> "Limits":
        work = solver.WORK_PER_PROBLEM * solver.check_limit(max_work, "max_work")
        return cls(work, solver.check_limit(time_limit, "time_limit"), time.monotonic())


class Consensus(NamedTuple):
    result: ConsensusResult
    part: RankedPart
    fit: ScoreFit | None
    """The fit to the ranked items, if the method is "plackett_luce"."""


def find_consensus(
    batch: Batch, all_weights: Floats, method: str, limits: Limits, n_jobs: int | None = None
) -> Consensus:
    part = ranked_part(batch, all_weights)
    rankings = part.rankings
    weights = part.weights
    method = choose_method(rankings, weights) if method == "auto" else method
    ties = method == "weak_order"
    warn_of_unconnected(batch, part)

    bound = None
    optimal = None
    fit = None
    if method in SEARCHES:
        solver.check_solvable(rankings.n_items)
        preferences = rankings.preferences(weights)
        deadline = limits.start + limits.seconds
        found = search(preferences, rankings, weights, ties, limits.work, deadline)
        solver.warn_unproved(found.gaps(), 1)
        ranks, cost, bound, optimal = found.only()
        followed = preferences.sum(where=ranks[:, np.newaxis] < ranks)
        total = preferences.sum()
    else:
        if method == "plackett_luce":
            fit = _fit_scores(rankings, weights, n_jobs)
        ranks = sort_items(method, rankings, weights, n_jobs) if fit is None else fit.ranks
        cost = float(weights @ rankings.count_against(ranks))
        followed = weights @ rankings.count_against(len(ranks) + 1 - ranks)
        total = followed + cost
    all_ranks = part.with_rest_last(ranks, ties)
    [order] = orderings_of(lists_of(Rankings(all_ranks[np.newaxis], batch.label, batch.names)))
    agreement = min(float(followed / total), 1.0) if total else math.nan
    items = batch.item_list()
    result = ConsensusResult(all_ranks, order, cost, bound, optimal, items, agreement, method)
    if method == "kemeny" and optimal:
        # An item that no row ranks could stand anywhere, so the order is then not unique.
        result._keep(bool(part.is_kept.all()) and (preferences, ranks, limits.work, limits.seconds))
    return Consensus(result, part, fit)


def _fit_scores(rankings: Batch, weights: Floats, n_jobs: int | None) -> ScoreFit:
    options = FitOptions(threads=n_threads(n_jobs))
    fit = fit_rankings(*distinct_answers(lists_of(rankings), weights), "auto", options).fit
    if not fit.converged:
        from sklearn.exceptions import ConvergenceWarning

        warn(
            "The Plackett–Luce scores did not converge, so the order is rough.", ConvergenceWarning
        )
    return fit


def choose_method(rankings: Batch, weights: Floats) -> str:
    """Choose Kemeny if rows are long or every pair meets often, and otherwise Plackett–Luce.

    Kemeny's order ignores the strength of opponents, so on sparse data it rewards an easy schedule.
    """
    n_ranked = rankings.n_ranked()
    k = rankings.n_items
    weights = weights * (n_ranked > 1)
    # The weight of the rows that rank a pair, on average over the pairs.
    mean_meetings = weights @ (n_ranked * (n_ranked - 1.0)) / (k * (k - 1))
    if mean_meetings >= weights.sum() / 2:
        return "kemeny"
    if mean_meetings < _ENOUGH_MEETINGS:
        return "plackett_luce"
    meetings = lists_of(rankings).meetings(weights)
    all_met_often = np.count_nonzero(meetings.data >= _ENOUGH_MEETINGS) == k * k
    return "kemeny" if all_met_often else "plackett_luce"
