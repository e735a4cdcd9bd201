"""Counts of the concordant and discordant pairs between two sets of rows."""

from typing import NamedTuple

import numpy as np

from permlearn import _native
from permlearn._utils.typing import Array, Floats


class PairCounts(NamedTuple):
    """For each row, counts over the pairs of items that both rankings rank."""

    pairs: Floats
    concordant: Floats
    discordant: Floats
    strict_x: Floats
    strict_y: Floats

    def distance(self, tie_penalty: float = 0.5) -> Floats:
        """Discordant pairs, plus the penalty for each that is tied on one side only."""
        one_sided = self.strict_x + self.strict_y - 2 * (self.concordant + self.discordant)
        return self.discordant + tie_penalty * one_sided


def count_pairs(x: Array, y: Array) -> PairCounts:
    counts = np.empty((len(x), len(PairCounts._fields)), dtype=np.uint64)
    _native.count_pairs(x, y, counts)
    return PairCounts(*counts.T.astype(np.float64))
