"""The methods that search for a proved optimum, and whether that is the only one."""

import time

import numpy as np

from permlearn._core import solver
from permlearn._core.batch import Batch, Rankings
from permlearn._core.counting import count_pairs
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Floats, Ints

SEARCHES = ("kemeny", "weak_order")
# Sums closer than this share of their size are equal: weights such as 0.1 do not add exactly.
ROUNDING = 1e-13
# For uniqueness, costs closer than this share of the table's largest entry are equal.
_EQUAL_COSTS = 1e-9


def problem_of(preferences: Floats, rankings: Batch, weights: Floats, ties: bool) -> Floats:
    """The solver's K × K table.

    With ties, costs are relative to the ranking that ties everything.
    """
    if not ties:
        return preferences
    return np.asarray((rankings.preferences(weights, or_tied=True) - preferences.T) / 2)


def search(
    preferences: Floats,
    rankings: Batch,
    weights: Floats,
    ties: bool,
    work: float,
    deadline: float,
) -> solver.Solutions:
    problem = problem_of(preferences, rankings, weights, ties)
    found = _solve(problem, ties, work, max(deadline - time.monotonic(), 0))
    cost = found.cost
    bound = found.lower_bound
    if ties:
        # The solver's cost is relative to the all-tied ranking, which costs ½ for each strict pair.
        # Adding that offset back loses precision under huge weights, so the cost is recomputed.
        cost = np.array([_total_distance(found.ranks[0], rankings.dense(), weights)])
        is_tight = found.optimal & (bound == found.cost)
        bound = np.where(is_tight, cost, bound + preferences.sum() / 2 * (1 - ROUNDING))
    if ROUNDING * cost[0] > weights[weights > 0].min():
        # Rounding in the table may have lost the smallest weights.
        bound = bound * (1 - ROUNDING)
    return found._replace(cost=cost, lower_bound=np.clip(bound, 0, cost))


def is_unique(preferences: Floats, ranks: Ints, work: float, seconds: float) -> bool | None:
    """Whether a proved optimum is the only one, or `None` if the limits leave that open.

    Any other ranking reverses one of the optimum's adjacent pairs. So add a small cost for keeping
    each of those pairs, and solve again: a ranking that was equally good now wins, and a worse one
    still loses.
    """
    order = np.argsort(ranks)
    k = len(ranks)
    ahead = order[:-1]
    behind = order[1:]
    if (preferences == preferences.round()).all() and k * preferences.sum() < 2**52:
        # Integer costs differ by at least 1. Scaling keeps them integers, so the solver can round
        # its bounds up.
        table = k * preferences
        charge = 1.0
    else:
        table = preferences / preferences.max()
        charge = _EQUAL_COSTS
    table[behind, ahead] += charge
    if (table[ahead, behind] <= table[behind, ahead]).any():
        return False
    other, _, _, is_proved = _solve(table, False, work, seconds).only()
    is_reversed = (ranks[:, np.newaxis] < ranks) & (other[:, np.newaxis] > other)
    if is_reversed.any() and (table - table.T)[is_reversed].sum() <= 0:
        return False
    return True if is_proved else None


def _solve(table: Floats, ties: bool, work: float, seconds: float) -> solver.Solutions:
    return solver.solve_orderings(
        table.reshape(1, -1),
        len(table),
        "matrix",
        ties=ties,
        work=work,
        time_limit=seconds,
        n_jobs=1,
    )


def _total_distance(ranks: Ints, rankings: Rankings, weights: Floats) -> float:
    cost = 0.0
    for rows in row_chunks(*rankings.values.shape):
        values = rankings.values[rows]
        counts = count_pairs(values, np.tile(ranks, (len(values), 1)))
        cost += float(weights[rows] @ counts.distance())
    return cost
