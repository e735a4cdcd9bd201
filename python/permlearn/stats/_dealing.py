"""Reassigns the rows to the groups at random, for a permutation test.

One such assignment, a *deal*, is a table of how often each group has each distinct ranking.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._utils.typing import Array, Ints, Mask

# Shuffling an observation costs about an eighth of drawing a cell of the table of counts.
_OBSERVATIONS_PER_CELL = 8


class Rows(NamedTuple):
    """Each row's group, the number of its ranking, and its count."""

    groups: Ints
    kinds: Ints
    counts: Ints

    def take(self, at: Mask | Ints) -> "Rows":
        return Rows(*(field[at] for field in self))


class Dealer:
    """Draws deals. Observations change groups only within their stratum.

    A cluster that lies in one group moves as a whole. One that spans several is a stratum.
    """

    def __init__(
        self, rows: Rows, strata: Ints | None = None, clusters: Ints | None = None
    ) -> None:
        self.shape = int(rows.groups.max()) + 1, int(rows.kinds.max()) + 1
        self.observed = self._table(rows)
        strata, is_whole = 0 * rows.groups if strata is None else strata, rows.groups < 0
        self._cluster_of = np.empty(0, np.int64)
        if clusters is not None:
            is_whole = pd.Series(rows.groups).groupby(clusters).transform("nunique").to_numpy() == 1
            strata = clusters * (strata.max() + 1) + strata
            self._cluster_of = pd.factorize(clusters[is_whole])[0]
        self._whole = rows.take(is_whole)
        self._cluster_groups = self._whole.groups[np.unique(self._cluster_of, return_index=True)[1]]

        order = np.flatnonzero(~is_whole)[np.argsort(strata[~is_whole], kind="stable")]
        loose, strata = rows.take(order), pd.factorize(strata[order])[0]
        sizes = np.bincount(strata, loose.counts)
        is_counted = sizes > _OBSERVATIONS_PER_CELL * self.observed.size
        self._counted = [self._table(loose.take(strata == at)) for at in np.flatnonzero(is_counted)]
        single = np.repeat(np.arange(len(strata)), loose.counts * ~is_counted[strata])
        self._offsets, self._kinds = loose.groups[single] * self.shape[1], loose.kinds[single]
        self._strata = strata[single]

    def deal(self, n_deals: int, rng: np.random.Generator) -> Array:
        tables = np.empty((n_deals, *self.shape), np.int64)
        is_stratified = len(self._strata) and self._strata[0] != self._strata[-1]
        for table in tables:
            if is_stratified:
                kinds = self._kinds[np.argsort(self._strata + rng.random(len(self._strata)))]
            else:
                kinds = rng.permutation(self._kinds)
            table.flat[:] = np.bincount(self._offsets + kinds, minlength=table.size)
            if len(self._cluster_of):
                groups = rng.permutation(self._cluster_groups)[self._cluster_of]
                table += self._table(self._whole._replace(groups=groups))
            for counted in self._counted:
                left = counted.sum(axis=0)
                for group, size in enumerate(counted.sum(axis=1)[:-1]):
                    drawn = rng.multivariate_hypergeometric(left, size)
                    table[group] += drawn
                    left -= drawn
                table[-1] += left
        return tables

    def _table(self, rows: Rows) -> Ints:
        cells = rows.groups * self.shape[1] + rows.kinds
        totals = np.bincount(cells, rows.counts, self.shape[0] * self.shape[1])
        return totals.astype(np.int64).reshape(self.shape)
