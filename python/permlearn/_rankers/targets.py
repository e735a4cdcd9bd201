"""Training rankings as regression targets, embedded a chunk at a time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from permlearn._core.batch import Rankings, positions
from permlearn._core.lists import Lists, lists_of
from permlearn._tables.rows import capped, row_hashes
from permlearn._utils.memory import row_chunks
from permlearn._utils.tables import take_rows
from permlearn._utils.typing import Array, Floats, Ints, Mask
from permlearn.embeddings import CostEmbedding, PositionEmbedding
from permlearn.embeddings._base import Embedding
from permlearn.embeddings._pairwise import PairwiseEmbedding

# The embedding's principal axes are estimated from this many rows: exactly, up to this many
# columns.
_AXIS_ROWS = 2000
_FEW_COLUMNS = 150
_TUNING_ITEMS = 16
# Where rows are held out one at a time, counts are written out as rows: about this many at most.
_MOST_WRITTEN_OUT = 10_000
# What is left of a total after a subtraction is rounding error, if it is below this share of it.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class WeightedRows(ABC):
    """Rankings to learn from. `observations` has decided what their weights mean."""

    weights: Floats
    counts: Floats
    """Into how many separate observations each row's weight divides."""

    def __len__(self) -> int:
        return len(self.weights)

    @property
    @abstractmethod
    def lists(self) -> Lists: ...

    @abstractmethod
    def take(self, rows: Array | slice) -> Self: ...

    @abstractmethod
    def ranking_codes(self) -> Array:
        """A number that equal rankings share, whatever values they came as."""

    def codes_of(self, rows: Ints) -> Array:
        return self.take(rows).ranking_codes()

    def capped_weights(self) -> Floats:
        """For tuning, which a few heavy observations must not decide."""
        each = self.weights / self.counts
        limited = capped(each)
        return self.weights if limited is each else limited * self.counts

    def shuffled_observations(self, rng: np.random.RandomState) -> tuple[Ints, Self]:
        """A row for each observation, in random order, with capped weights whose mean is 1."""
        share = min(max(_MOST_WRITTEN_OUT, 2 * len(self)) / self.counts.sum(), 1)
        pieces = np.rint(self.counts * share).clip(1).astype(int)
        rows = rng.permutation(np.arange(len(self)).repeat(pieces))
        weights = (self.capped_weights() / pieces)[rows]
        ones = np.ones(len(rows))
        return rows, replace(self.take(rows), weights=weights / weights.mean(), counts=ones)


@dataclass(frozen=True)
class ListTargets(WeightedRows):
    """For the score regressor, which needs no embedding, and so no dense table."""

    rankings: Lists

    @property
    def lists(self) -> Lists:
        return self.rankings

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.weights[rows], self.counts[rows], self.rankings.take(rows))

    def ranking_codes(self) -> Array:
        return self.rankings.hashes()


@dataclass(frozen=True)
class Targets(WeightedRows):
    embedding: Embedding
    rankings: Array

    @cached_property
    def width(self) -> int:
        return self.embedding._width(self.rankings.shape[1])

    @cached_property
    def lists(self) -> Lists:
        return lists_of(Rankings(self.rankings, "y"))

    def take(self, rows: Array | slice) -> Self:
        rankings = take_rows(self.rankings, rows)
        return type(self)(self.weights[rows], self.counts[rows], self.embedding, rankings)

    def ranking_codes(self) -> Array:
        if isinstance(self.embedding, CostEmbedding):
            return row_hashes([self.rankings])
        chunks = row_chunks(*self.rankings.shape)
        return np.concatenate([row_hashes([positions(self.rankings[rows])]) for rows in chunks])

    def extremes(self) -> tuple[float, float]:
        """The least and the greatest entry that is known."""
        if isinstance(self.embedding, PairwiseEmbedding):
            return -1.0, 1.0
        ends = []
        for rows in row_chunks(len(self), 3 * self.width):
            values, weights = self.embed(rows)
            known = values[np.broadcast_to(weights > 0, values.shape)]
            ends += [known.min(), known.max()] if len(known) else []
        return float(min(ends, default=0)), float(max(ends, default=0))

    def embed(self, rows: Array | slice = slice(None)) -> tuple[Floats, Floats]:
        """The embedded rows, and their weights for each entry, which are 0 where it is unknown.

        If every entry is known, the weights are a single column.
        """
        rankings = take_rows(self.rankings, rows)
        weights = self.weights[rows, np.newaxis]
        known = self.embedding._known(rankings)
        return self.embedding._embed(rankings), weights if known is None else weights * known

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        sums, totals = np.zeros((2, self.width))
        for rows in row_chunks(len(self), 3 * self.width):
            values, weights = self.embed(rows)
            sums += weights[:, 0] @ values if weights.shape[1] == 1 else (values * weights).sum(0)
            totals += weights.sum(axis=0)
        return sums, totals

    @property
    def total_weights(self) -> Floats:
        """For each column, the total weight of the rows where it is known."""
        return self._sums[1]

    @cached_property
    def mean(self) -> Floats:
        """Each column's mean over the rows where it is known, or 0 if there are none."""
        return ratio(*self._sums)

    @cached_property
    def has_unknowns(self) -> bool:
        return self.embedding._has_unknowns(self.rankings)

    def known_share(self) -> Floats | float:
        """For each column, the share of the weight in the rows where it is known."""
        return self.total_weights / self.weights.sum() if self.has_unknowns else 1.0

    def mean_without(self, values: Floats, weights: Floats) -> Floats:
        """The leave-one-out mean for each of these embedded rows."""
        sums, totals = self._sums
        others = totals - weights
        return ratio(sums - values * weights, np.where(others > _ROUNDING * totals, others, 0))

    def centred(self, rows: Array | slice = slice(None)) -> Floats:
        values, weights = self.embed(rows)
        values -= self.mean
        if self.has_unknowns:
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
        sample = np.hstack([one / size for one, size in zip(samples, sizes, strict=True)])
        axes = None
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
