"""Native counts over checked rankings."""

from typing import NamedTuple

import numpy as np

from permlearn import _native
from permlearn._core.batch import Rankings
from permlearn._utils.memory import require_memory
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats


class PairCounts(NamedTuple):
    """For each row, counts over the pairs of items that both rankings rank."""

    pairs: Floats
    concordant: Floats
    discordant: Floats
    strict_x: Floats
    strict_y: Floats

    @property
    def distance(self) -> Floats:
        """Discordant pairs, plus half of those tied on one side only."""
        return (self.strict_x + self.strict_y) / 2 - self.concordant


def count_pairs(x: Array, y: Array) -> PairCounts:
    counts = np.empty((len(x), len(PairCounts._fields)), dtype=np.uint64)
    _native.count_pairs(x, y, counts)
    return PairCounts(*counts.T.astype(np.float64))


def count_preferences(rankings: Rankings, weights: Floats, *, or_tied: bool = False) -> Floats:
    """The weight of the rows that put i strictly before j, or with `or_tied` not after it."""
    k = rankings.n_items
    require_memory(
        8 * k * k,
        f"The table of preferences between {k:,} items",
        f"A consensus with {option('method', 'borda')} needs no such table.",
    )
    totals = np.empty((k, k))
    _native.pairwise_preferences(rankings.values, weights, or_tied, totals)
    return totals
