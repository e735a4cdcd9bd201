"""One ranking that sums up many."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from permlearn._core import solver
from permlearn._core.batch import Rankings, weigh_only, with_names
from permlearn._core.checks import check_batch
from permlearn._core.counting import count_against, count_pairs, count_preferences, margins_by_row
from permlearn._core.lists import Lists
from permlearn._moved import renamed_in
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.params import check_option, check_sample_weight, n_threads
from permlearn._utils.storing import public
from permlearn._utils.typing import Floats, Ints
from permlearn.embeddings._base import Embedding
from permlearn.embeddings._by_name import BY_NAME
from permlearn.models import PlackettLuce
from permlearn.rankings import to_orderings

METHODS = ("kemeny", "weak_order", "hamming", "lehmer", "borda", "copeland", "plackett_luce")
# Sums closer than this share of their size are equal: weights such as 0.1 do not add exactly.
_ROUNDING = 1e-13


__getattr__ = renamed_in(__name__)


@public("permlearn")
@dataclass(frozen=True, eq=False)
class ConsensusResult:
    """What `consensus` returns.

    Attributes
    ----------
    ranks : ndarray of shape (n_items,)
        Each item's position, from 1.
    order : list
        The items, best first. A tuple is a tie.
    cost : float
        The weight of the preferences that it goes against, or for "weak_order" the summed Kendall
        distance.
    lower_bound : float or None
        No ranking costs less. None for the methods that prove nothing about that cost.
    optimal : bool or None
        Whether the cost is proved to be the least; None likewise.

    Examples
    --------
    >>> consensus([[2, 1, 3]]).order
    [1, 0, 2]
    """

    ranks: Ints
    order: list[Any]
    cost: float
    lower_bound: float | None
    optimal: bool | None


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
    Y : array-like of shape (n_rankings, n_items)
        May have ties and unranked items.
    method : str, default="kemeny"
        "kemeny" minimises the weight of the pairwise preferences that it goes against.
        "weak_order" minimises the summed Kendall distance over rankings with ties. "hamming" and
        "lehmer" decode the mean embedding. "borda" and "copeland" sort by the row sums of the
        pairwise margins and of their signs; equal sums go to the earlier column.
        "plackett_luce" sorts by the scores of `permlearn.models.PlackettLuce`, which suits rows
        that each rank a few of many items.
    sample_weight : array-like of shape (n_rankings,), optional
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

    Examples
    --------
    >>> from permlearn.rankings import from_orderings
    >>> ballots = from_orderings([["a", "b", "c"], ["b", "c", "a"]])
    >>> result = consensus(ballots, sample_weight=[3, 2])
    >>> result.order, result.cost, result.optimal
    (['a', 'b', 'c'], 4.0, True)
    """
    deadline = time.monotonic() + solver.check_limit(time_limit, "time_limit")
    work = solver.WORK_PER_PROBLEM * solver.check_limit(max_work, "max_work")
    check_option(method, "method", METHODS)
    n_threads(n_jobs)
    rankings = check_batch(Y)
    weights = check_sample_weight(sample_weight, len(rankings))

    bound = optimal = None
    if method in ("kemeny", "weak_order"):
        found = _search(rankings, weights, method == "weak_order", work, deadline)
        solver.warn_unproved(found.gaps(), 1)
        ranks, cost, bound, optimal = found.only()
    else:
        if method == "borda":
            ranks = _borda(rankings, weights)
        elif method == "plackett_luce":
            ranks = PlackettLuce(n_jobs=n_jobs).fit(Y, sample_weight=weights).ranks_
        elif method == "copeland":
            ranks = _copeland(rankings, weights)
        else:
            embedding = BY_NAME[method]().set_params(n_jobs=n_jobs)
            dense = rankings.dense()
            answers = weigh_only(weights, embedding._informs(dense.values))
            ranks = embedding.inverse_transform([mean_embedding(embedding, dense, answers)])[0]
        cost = float(weights @ count_against(ranks, rankings))
    order = to_orderings(with_names(ranks[np.newaxis], rankings.names, None))[0]
    return ConsensusResult(ranks, order, cost, bound, optimal)


def _search(
    rankings: Rankings | Lists, weights: Floats, ties: bool, work: float, deadline: float
) -> solver.Solutions:
    solver.check_solvable(rankings.n_items)
    preferences, all_tied = count_preferences(rankings, weights), 0.0
    if ties:
        # Costs are measured from the ranking that ties everything, which pays ½ a strict pair.
        all_tied = preferences.sum() / 2
        preferences = (count_preferences(rankings, weights, or_tied=True) - preferences.T) / 2
    found = solver.solve_orderings(
        preferences.reshape(1, -1),
        rankings.n_items,
        "matrix",
        ties=ties,
        work=work,
        time_limit=max(deadline - time.monotonic(), 0),
        n_jobs=1,
    )
    cost, bound = found.cost, found.lower_bound
    if ties:
        # Adding `all_tied` back cancels under huge weights, so the cost is counted afresh.
        cost = np.array([_total_distance(found.ranks[0], rankings.dense(), weights)])
        is_tight = found.optimal & (bound == found.cost)
        bound = np.where(is_tight, cost, bound + all_tied * (1 - _ROUNDING))
    if _ROUNDING * cost[0] > weights[weights > 0].min():
        # The table itself may have lost the smallest weights.
        bound = bound * (1 - _ROUNDING)
    return found._replace(cost=cost, lower_bound=np.clip(bound, 0, cost))


def _tiers(weights: Floats, most_per_row: int) -> Iterator[tuple[Floats, float]]:
    """Weights, and the rounding of their sums: first all, then those small enough to hide in it."""
    while weights.any():
        largest_sum = weights.sum() * most_per_row
        is_exact = largest_sum < 2**53 and (weights == weights.round()).all()
        rounding = 0 if is_exact else _ROUNDING * largest_sum
        yield weights, rounding
        weights = np.where(weights < min(4 * rounding, weights.max()), weights, 0)


def _borda(rankings: Rankings | Lists, weights: Floats) -> Ints:
    levels = np.zeros(rankings.n_items, dtype=np.int64)
    for tier, rounding in _tiers(weights, rankings.n_items):
        scores = sum(
            tier[rows] @ table + tier[rows] @ shared
            for rows, table, shared in margins_by_row(rankings)
        )
        levels = _split_levels(levels, np.asarray(scores), rounding)
    return _ranks_by_level(levels)


def _copeland(rankings: Rankings | Lists, weights: Floats) -> Ints:
    k = rankings.n_items
    require_memory(20 * k * k, f"Copeland's method on {k:,} items", "Borda's needs no table.")
    beats = np.zeros((k, k), dtype=bool)
    for tier, rounding in _tiers(weights, 1):
        preferences = count_preferences(rankings, tier)
        slack = 1 + _ROUNDING * (rounding > 0)
        beats |= (preferences > preferences.T * slack) & ~beats.T
    return _ranks_by_level(beats.sum(axis=0) - beats.sum(axis=1))


def _split_levels(levels: Ints, scores: Floats, tolerance: float) -> Ints:
    """Part the items that share a level by their scores, the highest first."""
    order = np.lexsort((-scores, levels))
    parts = (np.diff(levels[order]) > 0) | (-np.diff(scores[order]) > tolerance)
    split = np.zeros_like(levels)
    split[order[1:]] = np.cumsum(parts)
    return split


def _ranks_by_level(levels: Ints) -> Ints:
    return np.argsort(np.argsort(levels, kind="stable")).astype(np.int64) + 1


def mean_embedding(embedding: Embedding, rankings: Rankings, weights: Floats) -> Floats:
    embedding._require_room(4, rankings.n_items)
    chunks = row_chunks(len(rankings), embedding._width(rankings.n_items))
    total = sum(weights[rows] @ embedding._embed(rankings.values[rows]) for rows in chunks)
    return np.asarray(total / weights.sum())


def _total_distance(ranks: Ints, rankings: Rankings, weights: Floats) -> float:
    cost = 0.0
    for rows in row_chunks(*rankings.values.shape):
        values = rankings.values[rows]
        counts = count_pairs(values, np.tile(ranks, (len(values), 1)))
        cost += float(weights[rows] @ counts.distance())
    return cost
