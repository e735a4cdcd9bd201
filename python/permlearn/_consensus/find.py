"""`consensus`."""

import math
import time
from typing import Any

import numpy as np

from permlearn._consensus.ranked import ranked_part, warn_of_strangers, warn_of_unranked
from permlearn._consensus.result import ConsensusResult
from permlearn._consensus.search import SEARCHES, search
from permlearn._consensus.sorting import sort_items
from permlearn._core import solver
from permlearn._core.batch import with_names
from permlearn._core.checks import check_batch
from permlearn._core.counting import count_against, count_preferences
from permlearn._utils.params import check_option, check_sample_weight, n_threads
from permlearn._utils.storing import public
from permlearn.rankings import to_orderings

METHODS = (*SEARCHES, "hamming", "lehmer", "borda", "copeland", "plackett_luce")


@public("permlearn")
def consensus(
    Y: Any,
    *,
    method: str = "kemeny",
    sample_weight: Any = None,
    max_work: float | None = 1.0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> ConsensusResult:
    """Find the ranking that best sums up a set of rankings.

    Parameters
    ----------
    Y : array-like or SparseRankings of shape (n_rankings, n_items)
        May have ties and unranked items. An item that no row ranks goes last, with a warning.
    method : str, default="kemeny"
        "kemeny" minimises the weight of the pairwise preferences that it goes against.
        "weak_order" minimises the summed Kendall distance over rankings with ties. "hamming" and
        "lehmer" decode the mean embedding. "borda" and "copeland" sort by the row sums of the
        pairwise margins and of their signs; equal sums go to the earlier column.
        "plackett_luce" sorts by the scores of `permlearn.models.PlackettLuce`, which suits rows
        that each rank a few of many items.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.
    max_work : float or None, default=1.0
        A deterministic budget for the search, in which 1.0 is about 10 s. None is unlimited.
    time_limit : float, optional
        Seconds for the whole call.
    n_jobs : int, optional
        Threads for embedding the rankings. One search runs on one thread.

    Returns
    -------
    ConsensusResult
        The ranking, its cost, and whether that is proved to be the least.

    See Also
    --------
    permlearn.stats.describe : The consensus with an interval for each item's rank.
    permlearn.models.PlackettLuce : Scores, with standard errors.
    permlearn.solvers.solve_kemeny : The same search on a table of preferences.

    References
    ----------
    Kemeny, "Mathematics without Numbers", 1959.

    Examples
    --------
    >>> from permlearn.rankings import from_orderings
    >>> ballots = from_orderings([["a", "b", "c"], ["b", "c", "a"]])
    >>> result = consensus(ballots, sample_weight=[3, 2])
    >>> result.order, result.cost, result.optimal
    (['a', 'b', 'c'], 4.0, True)
    """
    start, seconds = time.monotonic(), solver.check_limit(time_limit, "time_limit")
    work = solver.WORK_PER_PROBLEM * solver.check_limit(max_work, "max_work")
    check_option(method, "method", METHODS)
    n_threads(n_jobs)
    batch = check_batch(Y)
    part = ranked_part(batch, check_sample_weight(sample_weight, len(batch)))
    rankings, weights, ties = part.rankings, part.weights, method == "weak_order"
    warn_of_unranked(batch, part)
    if method != "plackett_luce":  # The model gives that warning itself.
        warn_of_strangers(part)

    bound = optimal = None
    if method in SEARCHES:
        solver.check_solvable(rankings.n_items)
        preferences = count_preferences(rankings, weights)
        found = search(preferences, rankings, weights, ties, work, start + seconds)
        solver.warn_unproved(found.gaps(), 1)
        ranks, cost, bound, optimal = found.only()
        followed, total = preferences.sum(where=ranks[:, np.newaxis] < ranks), preferences.sum()
    else:
        ranks = sort_items(method, rankings, weights, n_jobs)
        cost = float(weights @ count_against(ranks, rankings))
        followed = weights @ count_against(len(ranks) + 1 - ranks, rankings)
        total = followed + cost
    all_ranks = part.with_rest_last(ranks, ties)
    order = to_orderings(with_names(all_ranks[np.newaxis], batch.names, None))[0]
    agreement = min(float(followed / total), 1.0) if total else math.nan
    result = ConsensusResult(all_ranks, order, cost, bound, optimal, batch.item_list(), agreement)
    if method == "kemeny" and optimal:
        # An item that no row ranks could stand anywhere.
        result._keep(bool(part.is_kept.all()) and (preferences, ranks, work, seconds))
    return result
