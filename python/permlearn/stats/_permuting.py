"""Reassigns the rows to the groups at random, for a permutation test.

One such assignment is a table of how often each group has each distinct ranking.
"""

import math
from collections.abc import Iterator
from itertools import chain, combinations, islice, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array, Ints, Mask

# Shuffling an observation costs about an eighth of drawing a cell of the table of counts.
_OBSERVATIONS_PER_CELL = 8


class Rows(NamedTuple):
    """Each row's group, the number of its ranking, and its count.

    A count may be a survey weight, if the row is in a cluster that moves as a whole.
    """

    groups: Ints
    kinds: Ints
    counts: Array

    def take(self, at: Mask | Ints) -> "Rows":
        return Rows(*(field[at] for field in self))


class Permuter:
    """Observations change groups only within their stratum.

    A cluster that lies in one group moves as a whole. One that spans several is a stratum.
    """

    def __init__(
        self, rows: Rows, strata: Ints | None = None, clusters: Ints | None = None
    ) -> None:
        self.shape = int(rows.groups.max()) + 1, int(rows.kinds.max()) + 1
        self.observed = self._table(rows)
        strata = np.zeros_like(rows.groups) if strata is None else strata
        self._rows = rows
        self._strata_of_rows = strata
        self._can_list = clusters is None and self.shape[0] == 2
        is_whole = np.zeros(len(strata), bool)
        self._cluster_of = np.empty(0, np.int64)
        if clusters is not None:
            is_whole = pd.Series(rows.groups).groupby(clusters).transform("nunique").to_numpy() == 1
            strata = clusters * (strata.max() + 1) + strata
            self._cluster_of = pd.factorize(clusters[is_whole])[0]
        self._whole = rows.take(is_whole)
        self._cluster_groups = self._whole.groups[np.unique(self._cluster_of, return_index=True)[1]]

        order = np.flatnonzero(~is_whole)[np.argsort(strata[~is_whole], kind="stable")]
        loose = rows.take(order)
        strata = pd.factorize(strata[order])[0]
        sizes = np.bincount(strata, loose.counts)
        is_counted = sizes > _OBSERVATIONS_PER_CELL * self.observed.size
        self._counted = [self._table(loose.take(strata == at)) for at in np.flatnonzero(is_counted)]
        repeats = loose.counts.astype(np.int64) * ~is_counted[strata]
        single = np.repeat(np.arange(len(strata)), repeats)
        self._offsets = loose.groups[single] * self.shape[1]
        self._kinds = loose.kinds[single]
        self._strata = strata[single]

    def tables(self, n_resamples: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
        """Chunks of assignments, of which the observed is one. Each takes `size` floats to test.

        They are all that there are, if those are no more than `n_resamples`.
        """
        if self._can_list and (n_all := self._count_splits(n_resamples)) <= n_resamples:
            splits = self._all_splits()
            for part in row_chunks(n_all, size):
                yield np.array(list(islice(splits, part.stop - part.start)))
            return
        yield self.observed[np.newaxis]
        for part in row_chunks(n_resamples, size):
            yield self._draw(part.stop - part.start, rng)

    def _count_splits(self, most: int) -> int:
        """The ways to split the strata between two groups, or some number above `most`."""
        sizes = np.zeros((self._strata_of_rows.max() + 1, 2), np.int64)
        np.add.at(sizes, (self._strata_of_rows, self._rows.groups), self._rows.counts)
        smaller = sizes.min(axis=1)
        # A stratum has at least 2^smaller splits, and counting a huge number exactly is slow.
        if smaller.sum() > math.log2(most):
            return most + 1
        return math.prod(map(math.comb, sizes.sum(axis=1).tolist(), smaller.tolist()))

    def _all_splits(self) -> Iterator[Array]:
        """Start with each stratum in the group that has most of it, and move the others' share."""
        start = self.observed.copy()
        choices = []
        strata = self._strata_of_rows
        for stratum in np.intersect1d(*(strata[self._rows.groups == group] for group in (0, 1))):
            own = self._table(self._rows.take(strata == stratum))
            smaller = int(own.sum(axis=1).argmin())
            start[smaller] -= own[smaller]
            start[1 - smaller] += own[smaller]
            members = [(smaller, kind) for kind in np.repeat(range(self.shape[1]), own.sum(axis=0))]
            choices.append(combinations(members, own[smaller].sum()))
        for chosen in product(*choices):
            table = start.copy()
            for group, kind in chain.from_iterable(chosen):
                table[group, kind] += 1
                table[1 - group, kind] -= 1
            yield table

    def _draw(self, n_draws: int, rng: np.random.Generator) -> Array:
        tables = np.empty((n_draws, *self.shape), self.observed.dtype)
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

    def _table(self, rows: Rows) -> Array:
        cells = rows.groups * self.shape[1] + rows.kinds
        totals = np.bincount(cells, rows.counts, self.shape[0] * self.shape[1])
        return totals.astype(rows.counts.dtype).reshape(self.shape)
