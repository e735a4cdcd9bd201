"""Native counts over checked rankings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from permlearn import _native
from permlearn._core.batch import Rankings, positions
from permlearn._core.lists import Lists
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats, Ints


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


def count_preferences(
    rankings: Rankings | Lists, weights: Floats, *, or_tied: bool = False
) -> Floats:
    """The weight of the rows that put i strictly before j, or with `or_tied` not after it."""
    k = rankings.n_items
    require_memory(
        8 * k * k,
        f"The table of preferences between {k:,} items",
        f"A consensus with {option('method', 'borda')} needs no such table.",
    )
    totals = np.empty((k, k))
    if isinstance(rankings, Lists) and not or_tied:
        _native.list_preferences(rankings, weights, totals)
    else:
        _native.pairwise_preferences(rankings.dense().values, weights, or_tied, totals)
    return totals


def count_against(ranks: Ints, rankings: Rankings | Lists) -> Floats:
    """For each row, its strict preferences that one full ranking goes against."""
    counts = np.zeros(len(rankings))
    if isinstance(rankings, Rankings):
        for rows in row_chunks(*rankings.values.shape):
            values = rankings.values[rows]
            counts[rows] = count_pairs(values, np.tile(ranks, (len(values), 1))).discordant
        return counts
    own = ranks[rankings.columns]
    for alike, entries in rankings.by_length():
        counts[alike] = count_pairs(
            rankings.places[entries].astype(np.int64), own[entries]
        ).discordant
    if rankings.rest_last:
        # All that `ranks` puts ahead of a listed item, less the pairs of two listed ones.
        n_listed = rankings.lengths
        counts += np.bincount(rankings.rows, own - 1, len(counts)) - n_listed * (n_listed - 1) / 2
    return counts


def margins_by_row(rankings: Rankings | Lists) -> Iterator[tuple[slice, Any, Floats]]:
    """Each item's wins less losses within each row, a chunk of rows at a time.

    They come as a matrix, dense or sparse, and a number to add to all of each row. At mid-rank r
    among k ranked items the margin is k + 1 − 2r.
    """
    if isinstance(rankings, Rankings):
        for rows in row_chunks(len(rankings), 4 * rankings.n_items):
            mid_ranks = positions(rankings.values[rows], dense=False)
            n_ranked = (~np.isnan(mid_ranks)).sum(axis=1, keepdims=True)
            yield rows, np.nan_to_num(n_ranked + 1 - 2 * mid_ranks), np.zeros(len(mid_ranks))
        return
    lengths, shape = rankings.lengths, (len(rankings), rankings.n_items)
    n_ranked = np.full(len(lengths), rankings.n_items) if rankings.rest_last else lengths
    # Tied last, an unlisted item loses to every listed one.
    shared = -1.0 * lengths * rankings.rest_last
    margins = np.repeat(n_ranked + 1 - shared, lengths) - 2 * rankings.mid_ranks()
    matrix = csr_array((margins, rankings.columns.astype(np.int64), rankings.starts), shape)
    yield slice(None), matrix, shared
