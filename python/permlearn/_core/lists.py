"""A checked batch of sparse rankings: each row lists the items that it ranks, best first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from permlearn import _native
from permlearn._core.batch import Batch, Rankings
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.typing import Array, Floats, Ints, Mask

# With many items, rows are merged only if this share of a sample of this size are repeats.
_LEAST_REPEATS = 0.05
_REPEAT_SAMPLE = 20_000


@dataclass(frozen=True)
class Lists(Batch):
    starts: Ints
    """Where each row's entries start, and where the last row's end."""
    columns: Array
    """Each entry's item, as uint32."""
    places: Array
    """Each entry's dense rank from 1, as uint32."""
    width: int
    rest_last: bool = False
    """Whether the items that a row leaves out are tied last, and not unknown."""
    label: str = "Y"
    names: pd.Index | None = None
    index: pd.Index | None = None

    @property
    def n_items(self) -> int:
        return self.width

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def rows(self) -> Ints:
        """Each entry's row."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: Array | slice) -> "Lists":
        lengths = self.starts[1:][rows] - self.starts[:-1][rows]
        starts = np.append(0, np.cumsum(lengths))
        entries = np.repeat(self.starts[:-1][rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return replace(
            self,
            starts=starts,
            columns=self.columns[entries],
            places=self.places[entries],
            index=None if self.index is None else self.index[rows],
        )

    def dense(self) -> Rankings:
        require_memory(
            8 * len(self) * self.n_items,
            f"A dense table of {len(self):,} rankings of {self.n_items:,} items",
            "PlackettLuce, PlackettLuceRanker and the Borda consensus keep them sparse.",
        )
        shape = len(self), self.n_items
        if self.rest_last:
            values = np.repeat(self.n_groups[:, np.newaxis] + 1, self.n_items, axis=1)
        else:
            is_complete = len(self.columns) == shape[0] * shape[1]
            values = np.empty(shape, np.int64) if is_complete else np.full(shape, np.nan)
        values[self.rows, self.columns] = self.places
        return Rankings(values, self.label, self.names, self.index)

    def written_out(self) -> "Lists":
        """The same rankings, with entries for the items that are tied last too."""
        return lists_of(self.dense()) if self.rest_last else self

    def shortest(self) -> "Lists":
        """The same rankings in one form, however they came: top-k lists without their tied ends."""
        if not (self.rest_last or len(self.columns) == len(self) * self.n_items):
            return self
        is_full = self.lengths == self.n_items
        is_end = self.places == np.repeat(self.n_groups * is_full, self.lengths)
        lengths = self.lengths - np.bincount(self.rows[is_end], minlength=len(self))
        if (lengths == self.n_items - 1).all():
            return self.written_out()
        starts, columns, places = (
            np.append(0, np.cumsum(lengths)),
            self.columns[~is_end],
            self.places[~is_end],
        )
        return replace(self, starts=starts, columns=columns, places=places, rest_last=True)

    @property
    def n_groups(self) -> Ints:
        """Each row's number of groups of tied entries."""
        return np.where(self.lengths > 0, np.append(0, self.places)[self.starts[1:]], 0)

    def group_bounds(self) -> Ints:
        """Where each group of tied entries starts, and where the last ends."""
        is_bound = np.ones(len(self.places) + 1, dtype=bool)
        is_bound[1:-1] = self.places[1:] != self.places[:-1]
        is_bound[self.starts] = True
        return np.flatnonzero(is_bound)

    def mid_ranks(self) -> Floats:
        """Each entry's position from 1, a tie having the middle of those that it spans."""
        bounds = self.group_bounds()
        middles = np.repeat((bounds[:-1] + bounds[1:] + 1) / 2, np.diff(bounds))
        return np.asarray(middles - np.repeat(self.starts[:-1], self.lengths))

    def compares_items(self) -> Mask:
        """Which rows rank two items or more."""
        return np.asarray((self.lengths > 1) | self.rest_last)

    def orders_items(self) -> Mask:
        """Which rows put some item strictly before another."""
        return np.asarray(self.n_groups + (self.rest_last & (self.lengths < self.n_items)) > 1)

    def times_ranked(self, weights: Floats) -> Floats:
        """For each item, the weight of the rows that rank it beside another."""
        if self.rest_last:
            return np.full(self.n_items, weights.sum())
        by_entry = np.repeat(weights * self.compares_items(), self.lengths)
        return np.bincount(self.columns, by_entry, self.n_items).astype(float)

    def by_length(self) -> Iterator[tuple[Array, Ints]]:
        """Chunks of rows of one length above 1, with a table of their entries."""
        order = np.argsort(self.lengths, kind="stable")
        for alike in np.split(order, np.flatnonzero(np.diff(self.lengths[order])) + 1):
            length = int(self.lengths[alike[0]])
            for part in row_chunks(len(alike) * (length > 1), 4 * length):
                yield alike[part], self.starts[alike[part], np.newaxis] + np.arange(length)

    def hashes(self) -> Array:
        """A number for each row. Two different rankings share it with a chance near 2⁻⁶⁴."""
        words = self.places.astype(np.uint64) << np.uint64(32) | self.columns
        sums = np.zeros(len(words) + 1, np.uint64)
        np.cumsum(pd.util.hash_array(words), out=sums[1:])
        return np.diff(sums[self.starts])

    def merged(self, weights: Floats) -> tuple["Lists", Floats]:
        """Without the rows of no weight and, where that pays, with equal rows as one."""
        lists = self
        if not weights.all():
            lists, weights = self.take(np.flatnonzero(weights)), weights[weights > 0]
        if lists.n_items**2 > len(lists):
            sample = lists.take(slice(None, None, -(-len(lists) // _REPEAT_SAMPLE)))
            n_distinct = len(_native.list_distinct(sample, np.ones(len(sample)))[0])
            if n_distinct > (1 - _LEAST_REPEATS) * len(sample):
                return lists, weights
        firsts, totals = _native.list_distinct(lists, weights)
        return lists.take(firsts), totals


def lists_of(rankings: Rankings) -> Lists:
    parts = []
    for rows in row_chunks(len(rankings), 6 * rankings.n_items):
        values = np.ascontiguousarray(rankings.values[rows])
        columns, places = np.empty((2, *values.shape), np.uint32)
        _native.list_rows(values, columns, places)
        ranked = np.flatnonzero(places > 0)
        what = f"Listing {len(rankings):,} rankings"
        require_memory(16 * len(ranked) * len(rankings) / len(places), what, "Pass fewer at once.")
        lengths = np.bincount(ranked // rankings.n_items, minlength=len(places))
        parts.append((lengths, columns.take(ranked), places.take(ranked)))
    lengths, columns, places = map(np.concatenate, zip(*parts, strict=True))
    described = rankings.label, rankings.names, rankings.index
    return Lists(
        np.append(0, np.cumsum(lengths)), columns, places, rankings.n_items, False, *described
    )


def lists_from_entries(rows: Array, columns: Array, ranks: Array, shape: Any) -> Lists:
    """From entries in any order, with finite ranks, that name no item twice in a row."""
    if not ((np.diff(rows) > 0) | ((np.diff(rows) == 0) & (ranks[1:] > ranks[:-1]))).all():
        order = np.lexsort((columns, ranks, rows))
        rows, columns, ranks = rows[order], columns[order], ranks[order]
    lengths = np.bincount(rows, minlength=shape[0])
    starts = np.append(0, np.cumsum(lengths))
    changes = np.append(0, np.cumsum(ranks[1:] != ranks[:-1]))[: len(ranks)]
    places = changes - changes[starts[rows]] + 1
    return Lists(starts, columns.astype(np.uint32), places.astype(np.uint32), int(shape[1]))
