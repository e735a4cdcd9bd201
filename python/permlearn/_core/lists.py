"""A checked batch of sparse rankings: each row lists the items that it ranks, best first."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from permlearn import _native
from permlearn._core.batch import Batch, Rankings
from permlearn._core.counting import count_pairs
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.typing import Array, Floats, Ints, Mask

# With many items, equal rows are merged only if a sample shows at least this share of repeats.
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
    """Whether the items that a row leaves out are tied last. An empty row is blank either way."""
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

    def select(self, is_kept: Mask) -> "Lists":
        columns = (np.cumsum(is_kept) - 1).astype(np.uint32)[self.columns]
        names = self._names_of(is_kept)
        return replace(self, columns=columns, width=len(names), names=names)

    def entries_of(self, rows: Array | slice) -> tuple[Ints, Ints]:
        """The indices of these rows' entries, end to end, and where each row starts among them."""
        lengths = self.starts[1:][rows] - self.starts[:-1][rows]
        starts = np.append(0, np.cumsum(lengths))
        entries = np.repeat(self.starts[:-1][rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return entries, starts

    def take(self, rows: Array | slice) -> "Lists":
        entries, starts = self.entries_of(rows)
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
            if not self.lengths.all():
                values = np.where(self.lengths[:, np.newaxis] > 0, values, np.nan)
        else:
            is_complete = len(self.columns) == shape[0] * shape[1]
            values = np.empty(shape, np.int64) if is_complete else np.full(shape, np.nan)
        values[self.rows, self.columns] = self.places
        return Rankings(values, self.label, self.names, self.index)

    def written_out(self) -> "Lists":
        """The same rankings, with explicit entries for the items that `rest_last` ties last."""
        return lists_of(self.dense()) if self.rest_last else self

    def shortest(self) -> "Lists":
        """Canonical form: drop each complete row's last tied group, and set `rest_last`."""
        if not (self.rest_last or len(self.columns) == len(self) * self.n_items):
            return self
        # A row that ties every item keeps its entries, since an empty one would be blank.
        is_full = (self.lengths == self.n_items) & (self.n_groups > 1)
        is_end = self.places == np.repeat(self.n_groups * is_full, self.lengths)
        lengths = self.lengths - np.bincount(self.rows[is_end], minlength=len(self))
        if (lengths == self.n_items - 1).all():
            return self.written_out()
        starts = np.append(0, np.cumsum(lengths))
        columns = self.columns[~is_end]
        places = self.places[~is_end]
        return replace(self, starts=starts, columns=columns, places=places, rest_last=True)

    @property
    def n_groups(self) -> Ints:
        """Each row's number of groups of tied entries."""
        return np.where(self.lengths > 0, np.append([0], self.places)[self.starts[1:]], 0)

    def group_bounds(self) -> Ints:
        """Where each group of tied entries starts, and where the last ends."""
        is_bound = np.ones(len(self.places) + 1, dtype=bool)
        is_bound[1:-1] = self.places[1:] != self.places[:-1]
        is_bound[self.starts] = True
        return np.flatnonzero(is_bound)

    def mid_ranks(self) -> Floats:
        """Each entry's position from 1. Tied entries get the mean of their positions."""
        bounds = self.group_bounds()
        middles = np.repeat((bounds[:-1] + bounds[1:] + 1) / 2, np.diff(bounds))
        return np.asarray(middles - np.repeat(self.starts[:-1], self.lengths))

    def n_ranked(self) -> Ints:
        return (self.lengths > 0) * self.n_items if self.rest_last else self.lengths

    def orders_items(self) -> Mask:
        has_unlisted_group = self.lengths < self.n_ranked()
        return np.asarray(self.n_groups + has_unlisted_group > 1)

    def times_ranked(self, weights: Floats) -> Floats:
        weights = weights * self.compares_items()
        if self.rest_last:
            return np.full(self.n_items, weights.sum())
        by_entry = np.repeat(weights, self.lengths)
        return np.bincount(self.columns, by_entry, self.n_items).astype(float)

    def count_against(self, ranks: Ints) -> Floats:
        counts = np.zeros(len(self))
        own = ranks[self.columns]
        for alike, entries in self.by_length():
            places = self.places[entries].astype(np.int64)
            counts[alike] = count_pairs(places, own[entries]).discordant
        if self.rest_last:
            # Count every item that `ranks` puts ahead of a listed item, less the pairs of two
            # listed items.
            n_listed = self.lengths
            counts += np.bincount(self.rows, own - 1, len(counts)) - n_listed * (n_listed - 1) / 2
        return counts

    def margins(self, weights: Floats) -> Floats:
        # An unlisted item that is tied last loses to every listed one. To stay linear in the
        # entries, give every item that margin, and then correct the listed ones.
        unlisted = -1.0 * self.lengths * self.rest_last
        extra = np.repeat(self.n_ranked() + 1 - unlisted, self.lengths) - 2 * self.mid_ranks()
        extra *= np.repeat(weights, self.lengths)
        return np.asarray(np.bincount(self.columns, extra, self.n_items) + weights @ unlisted)

    def _fill_preferences(self, weights: Floats, or_tied: bool, out: Floats) -> None:
        if not or_tied:
            _native.list_preferences(self, weights, out)
            return
        # Counted directly: subtracting "strictly after" from all meetings would lose precision.
        for rows in row_chunks(len(self), self.n_items):
            part = self.take(rows).dense().preferences(weights[rows], or_tied=True)
            out[:] = part if rows.start == 0 else out + part

    def incidence(self) -> Any:
        """A sparse table of rows × items, with a 1 for each entry."""
        entries = np.ones(len(self.columns)), self.columns.astype(np.int64), self.starts
        return csr_array(entries, (len(self), self.n_items))

    def meetings(self, weights: Floats) -> Any:
        """The weight of the rows that rank both of two items, as a sparse K × K table."""
        ranked = self.written_out().incidence()
        return ranked.T @ ranked.multiply(weights[:, np.newaxis])

    def by_length(self) -> Iterator[tuple[Array, Ints]]:
        """Yield chunks of rows of equal length (2 or more), each with a table of its entries."""
        order = np.argsort(self.lengths, kind="stable")
        for alike in np.split(order, np.flatnonzero(np.diff(self.lengths[order])) + 1):
            length = int(self.lengths[alike[0]])
            if length < 2:
                continue
            for part in row_chunks(len(alike), 4 * length):
                yield alike[part], self.starts[alike[part], np.newaxis] + np.arange(length)

    def hashes(self) -> Array:
        """A 64-bit hash of each row.

        Two different rankings collide with a probability near 2⁻⁶⁴.
        """
        words = self.places.astype(np.uint64) << np.uint64(32) | self.columns
        sums = np.zeros(len(words) + 1, np.uint64)
        np.cumsum(pd.util.hash_array(words), out=sums[1:])
        return np.diff(sums[self.starts])

    def merged(self, weights: Floats) -> tuple["Lists", Floats]:
        """Drop the rows of weight 0 and, if there are enough repeats, merge equal rows."""
        lists = self
        if not weights.all():
            lists = self.take(np.flatnonzero(weights))
            weights = weights[weights > 0]
        if lists.n_items**2 > len(lists):
            sample = lists.take(slice(None, None, math.ceil(len(lists) / _REPEAT_SAMPLE)))
            n_distinct = len(_native.list_distinct(sample, np.ones(len(sample)))[0])
            if n_distinct > (1 - _LEAST_REPEATS) * len(sample):
                return lists, weights
        firsts, totals = _native.list_distinct(lists, weights)
        return lists.take(firsts), totals


def lists_of(batch: Batch) -> Lists:
    if isinstance(batch, Lists):
        return batch
    rankings = batch.dense()
    parts = []
    for rows in row_chunks(len(rankings), 6 * rankings.n_items):
        values = np.ascontiguousarray(rankings.values[rows])
        columns, places = np.empty((2, *values.shape), np.uint32)
        _native.list_rows(values, columns, places)
        ranked = np.flatnonzero(places > 0)
        lengths = np.bincount(ranked // rankings.n_items, minlength=len(places))
        parts.append((lengths, columns.take(ranked), places.take(ranked)))
    lengths, columns, places = map(np.concatenate, zip(*parts, strict=True))
    return Lists(
        np.append(0, np.cumsum(lengths)),
        columns,
        places,
        rankings.n_items,
        label=rankings.label,
        names=rankings.names,
        index=rankings.index,
    )


def lists_from_entries(rows: Array, columns: Array, ranks: Array, shape: Any) -> Lists:
    """Build lists from entries in any order.

    Ranks must be finite, and no row may repeat an item.
    """
    row_steps = np.diff(rows)
    is_in_order = (row_steps > 0) | ((row_steps == 0) & (ranks[1:] > ranks[:-1]))
    if not is_in_order.all():
        order = np.lexsort((columns, ranks, rows))
        rows = rows[order]
        columns = columns[order]
        ranks = ranks[order]
    lengths = np.bincount(rows, minlength=shape[0])
    starts = np.append(0, np.cumsum(lengths))
    changes = np.append(0, np.cumsum(ranks[1:] != ranks[:-1]))[: len(ranks)]
    places = changes - changes[starts[rows]] + 1
    return Lists(starts, columns.astype(np.uint32), places.astype(np.uint32), int(shape[1]))
