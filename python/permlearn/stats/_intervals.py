"""Each item's best and worst rank, from the consensus of each resample.

Percentile intervals of a rank are too narrow in a close race. The true best of several near-equals
may look the worst, and then rarely wins a resample, since it must pass them all at once. So an
item's interval also covers every rank that is not taken by an item significantly ahead of it or
behind it.

The bootstrap is also overconfident with few units: if they agree, so does every resample. For two
equal items, m units agree with the probability 2⁻ᵐ, so no order is claimed until that is below the
interval's tail probability.
"""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.special import ndtr, stdtrit

from permlearn._core.connections import in_largest_part, item_groups
from permlearn._scores.rank_intervals import ranks_between
from permlearn._utils.params import check_integer
from permlearn._utils.typing import Array, Floats, Ints
from permlearn.stats._bootstrap import Bootstrap, Draws

# Comparing every two items in every resample takes about a second at this many. Beyond it, an item
# is surely ahead of another if their percentiles do not overlap.
_MOST_PAIRED = 1000
# These methods order two items by their direct comparisons, so only those count as evidence.
_BY_MAJORITY = ("kemeny", "weak_order", "copeland")


def least_resamples(confidence: float) -> int:
    """The most extreme of n resamples has 1/(n + 1) of the distribution beyond it."""
    return math.ceil(2 / (1 - confidence) * (1 - 1e-6)) - 1


def check_resamples(n_resamples: int, confidence: float) -> int:
    needed = least_resamples(confidence)
    if check_integer(n_resamples, "n_resamples", 1) < needed:
        raise ValueError(
            f"A confidence of {confidence} needs n_resamples={needed} or more; got {n_resamples}."
        )
    return int(n_resamples)


def rank_intervals(bootstrap: Bootstrap, draws: Draws, confidence: float) -> tuple[Ints, Ints]:
    n_draws, k = draws.ranks.shape
    tail = (1 - confidence) / 2
    n_units = bootstrap.units_ranking()
    least_units = -math.log2(tail)
    n_outside = _n_outside(n_draws, tail, n_units)
    is_known = n_units >= least_units
    groups = item_groups(bootstrap.lists, ties_join=True)
    best, worst = _percentiles(draws.ranks, draws.ranks, n_outside)

    if k > _MOST_PAIRED:
        is_placed = is_known & np.array([in_largest_part(groups, own) for own in draws.groups])
        ends = np.where(is_placed, draws.ranks, 0), np.where(is_placed, draws.ranks, k + 1)
        first, last = _percentiles(*ends, n_outside)
        least, most = ranks_between(-last.astype(float), -first.astype(float), groups)
        return np.minimum(best, least), np.maximum(worst, most)

    allowed = np.minimum.outer(n_outside, n_outside)
    n_apart = _count_pairs(draws.groups, np.not_equal) if draws.groups.any() else 0
    can_tell = np.outer(is_known, is_known) & (n_apart <= allowed)
    is_ahead = can_tell & (_count_pairs(draws.ranks, np.greater_equal) + n_apart <= allowed)
    if bootstrap.method in _BY_MAJORITY and bootstrap.lists.n_ranked().min() < k:
        met_enough = bootstrap.lists.meetings(bootstrap.counts).toarray() >= least_units
        is_ahead &= np.isfinite(shortest_path(csr_array(is_ahead & met_enough), unweighted=True))
        can_tell &= is_ahead | is_ahead.T | met_enough
    if bootstrap.method == "weak_order":
        # Ranks count groups of tied items, so only the items that may stand anywhere widen them.
        n_open = (~can_tell & ~np.eye(k, dtype=bool)).sum(axis=1)
        return np.maximum(best - n_open, 1), np.minimum(worst + n_open, k)
    return np.minimum(best, 1 + is_ahead.sum(axis=0)), np.maximum(worst, k - is_ahead.sum(axis=1))


def _n_outside(n_draws: int, tail: float, n_units: Floats) -> Ints:
    """How many resamples may lie beyond each end: 24 of 999 for a tail of 2.5% and many units.

    With few, the tail is narrowed as Student's t widens a normal interval (Hesterberg 2015).
    """
    n = np.maximum(n_units, 2)
    narrowed = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, tail))
    return np.asarray(np.maximum(np.rint((n_draws + 1) * narrowed).astype(np.int64) - 1, 0))


def _percentiles(lows: Array, highs: Array, n_outside: Ints) -> tuple[Ints, Ints]:
    items = np.arange(lows.shape[1])
    return np.sort(lows, axis=0)[n_outside, items], np.sort(highs, axis=0)[-1 - n_outside, items]


def _count_pairs(values: Array, compare: np.ufunc) -> Ints:
    """For each two items, the resamples in which the comparison of their values holds."""
    by_item = np.ascontiguousarray(values.T, np.int16)
    return np.array([np.count_nonzero(compare(own, by_item), axis=1) for own in by_item])
