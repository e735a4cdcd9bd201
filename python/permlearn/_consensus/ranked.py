"""Sets aside the items that no row ranks, which no method may place by chance."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._core.batch import Rankings, compares_items, has_unranked
from permlearn._core.connections import item_groups, warn_of_groups
from permlearn._core.lists import Lists, lists_of
from permlearn._utils.typing import Floats, Ints, Mask


class RankedPart(NamedTuple):
    rankings: Rankings | Lists
    weights: Floats
    is_kept: Mask
    """Which of the original items these are."""

    def with_rest_last(self, ranks: Ints, ties: bool) -> Ints:
        """Ranks of all the original items."""
        whole = np.empty(len(self.is_kept), np.int64)
        whole[self.is_kept] = ranks
        whole[~self.is_kept] = ranks.max() + 1 + np.arange(len(whole) - len(ranks)) * (not ties)
        return whole


def ranked_part(rankings: Rankings | Lists, weights: Floats) -> RankedPart:
    """The items that some row with weight ranks beside another; all of them, if there are none."""
    if isinstance(rankings, Lists):
        rows, is_kept = (
            rankings.compares_items() & (weights > 0),
            rankings.times_ranked(weights) > 0,
        )
    else:
        rows, is_kept = (
            compares_items(rankings.values) & (weights > 0),
            np.ones(rankings.n_items, bool),
        )
        if has_unranked(rankings.values):
            is_kept = np.asarray(~np.isnan(rankings.values).all(axis=0, where=rows[:, np.newaxis]))
    if is_kept.all() or not is_kept.any():
        return RankedPart(rankings, weights, np.ones(rankings.n_items, bool))
    names = pd.Index(rankings.item_list(), tupleize_cols=False)[is_kept]
    if isinstance(rankings, Rankings):
        values = np.ascontiguousarray(rankings.values[np.ix_(rows, is_kept)])
        return RankedPart(Rankings(values, rankings.label, names), weights[rows], is_kept)
    lists = rankings.take(np.flatnonzero(rows))
    columns = (np.cumsum(is_kept) - 1).astype(np.uint32)[lists.columns]
    lists = replace(lists, columns=columns, width=len(names), names=names)
    return RankedPart(lists, weights[rows], is_kept)


def warn_of_unranked(rankings: Rankings | Lists, part: RankedPart) -> None:
    if not part.is_kept.all():
        warnings.warn(
            f"No row ranks {rankings.some_items(np.flatnonzero(~part.is_kept))} beside another "
            "item. Such an item is placed last, on no evidence.",
            stacklevel=3,
        )


def warn_of_strangers(part: RankedPart) -> None:
    """Of groups of items that are never compared."""
    rankings = part.rankings
    if isinstance(rankings, Rankings):
        if not has_unranked(rankings.values):
            return
        if part.weights[~np.isnan(rankings.values).any(axis=1)].any():
            return
        rankings = lists_of(rankings)
    lists = rankings.take(np.flatnonzero(part.weights))
    groups = item_groups(lists, ties_join=True)
    warn_of_groups(lists, groups, "the order between the groups is arbitrary")
