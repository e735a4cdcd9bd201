"""Sets aside the items that no row ranks, so that no method places them arbitrarily."""

from typing import NamedTuple

import numpy as np

from permlearn._core.batch import Batch
from permlearn._core.connections import item_groups, warn_of_groups
from permlearn._core.lists import lists_of
from permlearn._utils.typing import Floats, Ints, Mask
from permlearn._utils.warn import UnconnectedWarning, warn


class RankedPart(NamedTuple):
    rankings: Batch
    weights: Floats
    is_kept: Mask
    """Which of the original items these are."""
    rows: Ints | slice = slice(None)

    def with_rest_last(self, ranks: Ints, ties: bool) -> Ints:
        """Extend the kept items' ranks to all the original items, with the others last."""
        whole = np.empty(len(self.is_kept), np.int64)
        whole[self.is_kept] = ranks
        whole[~self.is_kept] = ranks.max() + 1 + np.arange(len(whole) - len(ranks)) * (not ties)
        return whole


def ranked_part(rankings: Batch, weights: Floats) -> RankedPart:
    """Keep the items that a row of positive weight compares; all, if there are none."""
    is_kept = rankings.times_ranked(weights) > 0
    if is_kept.all() or not is_kept.any():
        return RankedPart(rankings, weights, np.ones(rankings.n_items, bool))
    rows = np.flatnonzero(rankings.compares_items() & (weights > 0))
    return RankedPart(rankings.take(rows).select(is_kept), weights[rows], is_kept, rows)


def warn_of_unconnected(rankings: Batch, part: RankedPart) -> None:
    """Warn of items that no row ranks, and of groups of items that are never compared."""
    if not part.is_kept.all():
        warn(
            f"No row ranks {rankings.some_items(np.flatnonzero(~part.is_kept))} beside another "
            "item. Such an item is placed last, on no evidence.",
            UnconnectedWarning,
        )
    if not part.weights[part.rankings.n_ranked() == part.rankings.n_items].any():
        lists = lists_of(part.rankings.take(np.flatnonzero(part.weights)))
        groups = item_groups(lists, ties_join=True)
        warn_of_groups(lists, groups, "the order between the groups is arbitrary")
