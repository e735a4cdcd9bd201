"""Training rankings as regression targets, embedded a chunk at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from permlearn._core.batch import positions
from permlearn._tables.rows import row_hashes
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array, Floats, Mask
from permlearn.embeddings import CostEmbedding, PositionEmbedding
from permlearn.embeddings._base import Embedding
from permlearn.embeddings._pairwise import PairwiseEmbedding

# The embedding's principal axes are estimated from this many rows: exactly, up to this many
# columns.
_AXIS_ROWS, _FEW_COLUMNS = 2000, 150
_TUNING_ITEMS = 16


@dataclass(frozen=True)
class Targets:
    embedding: Embedding
    rankings: Array
    weights: Floats
    counts: Floats | None = None
    """How many observations each row stands for; `None` if one each."""

    def __len__(self) -> int:
        return len(self.rankings)

    @property
    def width(self) -> int:
        return self.embedding._width(self.rankings.shape[1])

    def take(self, rows: Array | slice) -> "Targets":
        counts = None if self.counts is None else self.counts[rows]
        return Targets(self.embedding, self.rankings[rows], self.weights[rows], counts)

    def ranking_codes(self) -> Array:
        """Encode equal rankings as equal rows, whatever values they came as.

        Costs keep their values.
        """
        if isinstance(self.embedding, CostEmbedding):
            return row_hashes([self.rankings])
        chunks = row_chunks(*self.rankings.shape)
        return np.concatenate([row_hashes([positions(self.rankings[rows])]) for rows in chunks])

    def held_out_shares(self, rows: Array) -> Floats:
        """The share of each row's weight that one observation has, as a column."""
        return np.ones((len(rows), 1)) if self.counts is None else 1 / self.counts[rows, np.newaxis]

    def embed(self, rows: Array | slice = slice(None)) -> tuple[Floats, Floats]:
        """The embedded rows, and their weights for each entry, which are 0 where it is unknown.

        If every entry is known, the weights are a single column.
        """
        rankings, weights = self.rankings[rows], self.weights[rows, np.newaxis]
        known = self.embedding._known(rankings)
        return self.embedding._embed(rankings), weights if known is None else weights * known

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        sums, totals = np.zeros((2, self.width))
        for rows in row_chunks(len(self), 3 * self.width):
            values, weights = self.embed(rows)
            sums += (values * weights).sum(axis=0)
            totals += weights.sum(axis=0)
        return sums, totals

    @property
    def total_weights(self) -> Floats:
        """For each column, the total weight of the rows where it is known."""
        return self._sums[1]

    @property
    def mean(self) -> Floats:
        """Each column's mean over the rows where it is known, or 0 if there are none."""
        return ratio(*self._sums)

    @property
    def has_unknowns(self) -> bool:
        return self.embedding._has_unknowns(self.rankings)

    def known_share(self) -> Floats | float:
        """For each column, the share of the weight in the rows where it is known."""
        return self.total_weights / self.weights.sum() if self.has_unknowns else 1.0

    def mean_without(self, values: Floats, weights: Floats) -> Floats:
        """The leave-one-out mean for each of these embedded rows."""
        sums, totals = self._sums
        others = totals - weights
        return ratio(sums - values * weights, np.where(others > 1e-12 * totals, others, 0))

    def centred(self, rows: Array | slice = slice(None)) -> Floats:
        values, weights = self.embed(rows)
        values -= self.mean
        values *= weights > 0
        return values

    def leading_components(self, most: int) -> Floats:
        """What the trees split on: the centred embedding's `most` principal components."""
        parts = [self]
        if isinstance(self.embedding, CostEmbedding):
            # Costs alone would let a few timeouts choose every split.
            parts.append(replace(self, embedding=PositionEmbedding()))
        samples = [part.centred(slice(_AXIS_ROWS)) for part in parts]
        sizes = [
            abs(one).max() * (one / abs(one).max()).std() if one.any() else 1 for one in samples
        ]
        sample, axes = (
            np.hstack([one / size for one, size in zip(samples, sizes, strict=True)]),
            None,
        )
        if sample.shape[1] > _FEW_COLUMNS:
            axes = randomized_svd(sample, most, n_iter=2, random_state=0)[2].T
        elif sample.shape[1] > most:
            axes = np.linalg.eigh(sample.T @ sample)[1][:, -most:]

        def on_axes(rows: slice) -> Floats:
            values = np.hstack(
                [part.centred(rows) / size for part, size in zip(parts, sizes, strict=True)]
            )
            return values if axes is None else values @ axes

        return np.vstack(list(map(on_axes, row_chunks(len(self), 4 * sample.shape[1]))))

    def narrowed(self) -> "Targets":
        """Targets that are cheap to tune on: a few of the items, where there are many."""
        n_items = self.rankings.shape[1]
        if n_items <= _TUNING_ITEMS or not isinstance(self.embedding, PairwiseEmbedding):
            return self
        items = np.linspace(0, n_items - 1, _TUNING_ITEMS).astype(int)
        return replace(self, rankings=self.rankings.take(items, axis=1))

    def groups(self) -> list[Array]:
        """Group the columns by the set of rows in which they are known.

        Skip those that never are.
        """
        groups = self.embedding._groups(self.rankings)
        return [group for group in groups if self.total_weights[group[0]] > 0]

    def rows_knowing(self, group: Array, rows: Array | slice = slice(None)) -> Mask:
        known = self.embedding._known(self.rankings[rows], group[:1])
        return np.ones(len(self.weights[rows]), dtype=bool) if known is None else known[:, 0]


def ratio(sums: Floats, totals: Floats) -> Floats:
    """Weighted means, with 0 where there is no weight."""
    return np.asarray(sums / np.where(totals > 0, totals, np.inf))


def mixing_matrix(shares: Floats, columns: Array, n_columns: int) -> Any:
    """The sparse matrix whose row i has `shares[i]` at `columns[i]`."""
    starts = np.arange(0, shares.size + 1, shares.shape[1])
    return csr_array((shares.ravel(), columns.ravel(), starts), (len(shares), n_columns))
