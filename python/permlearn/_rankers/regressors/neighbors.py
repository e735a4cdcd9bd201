"""The mean target of the nearest neighbours, and the choice of their number."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from permlearn import _native
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.regressors.neighbor_search import build_search
from permlearn._rankers.targets import Targets, ratio
from permlearn._tables.rows import number_rows
from permlearn._utils.memory import CHUNK_BYTES, row_chunks
from permlearn._utils.params import check_finite
from permlearn._utils.tables import take_rows
from permlearn._utils.typing import Floats, Ints
from permlearn.embeddings._custom import as_embedding, as_transformer

# An exact match gets this many times the weight of the farthest neighbour. So it dominates, but the
# others still decide the pairs that it does not rank.
_MOST_WEIGHT = 1e100


class _Votes(NamedTuple):
    """`rust/src/neighbors/votes.rs` explains the fields, and those of `_LeftOut`."""

    nearest: Ints
    factors: Floats | None
    sizes: Floats
    sums: Floats
    totals: Floats


class _LeftOut(NamedTuple):
    points: Ints
    targets: Floats
    weights: Floats
    importances: Floats
    fallbacks: Floats | None


class NeighborRegressor(Regressor, stored_as="neighbors"):
    """It searches among *points*: the distinct rows of features, each with all its observations.

    Only the rankings are stored. They are embedded when they are needed, a chunk at a time.
    """

    columns: Ints | None
    """For precomputed distances: each point's column, unless every row is a point."""
    starts: Ints
    """Where each point's rankings start."""
    mean: Floats | None
    """With unranked items: the training mean, for the pairs that no neighbour ranks."""

    def __init__(self, candidates: list[int], weighting: Any, metric: Any, tunes: bool) -> None:
        self.candidates = candidates
        self.n_neighbors = candidates[0]
        self.weighting = weighting
        self.metric = metric
        self.tunes = tunes

    def fit(self, X: Any, targets: Targets, threads: int) -> None:
        points, firsts = number_rows([X])
        self.columns = None
        self.starts = np.arange(len(firsts) + 1)
        if len(firsts) < len(targets):
            self.starts[1:] = np.bincount(points).cumsum()
            targets = targets.take(np.argsort(points, kind="stable"))
            X = take_rows(X, firsts)
            if self.metric == "precomputed":
                self.columns = firsts
                X = X[:, firsts]
        self.embedding = as_transformer(targets.embedding)
        self.rankings = targets.rankings.copy()
        self.weights = targets.weights
        self.counts = targets.counts
        self.mean = targets.mean if targets.has_unknowns else None
        self.search = build_search(X, self.metric, threads)
        if self.tunes:
            self.n_neighbors = self._tune(X, threads)

    def predict(self, X: Any, threads: int) -> Floats:
        if self.n_neighbors > self._n_observations:
            raise ValueError(
                f"n_neighbors={self.n_neighbors}, but only {self._n_observations} training rows "
                "have any weight."
            )
        X = X if self.columns is None else X[:, self.columns]
        distances, nearest = self.search.nearest(
            X, min(self.n_neighbors, len(self._sizes)), threads
        )
        estimates = np.empty((len(nearest), self._width))
        fallback = np.full(self._width, np.nan) if self.mean is None else self.mean
        for rows, votes, _ in self._votes(nearest):
            votes = votes._replace(factors=self._factors(distances[rows]))
            _native.neighbor_means(votes, self.n_neighbors, fallback, estimates[rows], threads)
        # A function of the distances may give all of a row's neighbours the weight 0.
        if callable(self.weighting) and (is_unknown := np.isnan(estimates)).any():
            return np.where(is_unknown, self._targets.mean, estimates)
        return estimates

    def floats_per_row(self) -> int:
        return 6 * min(self.n_neighbors, len(self._sizes))

    @cached_property
    def _targets(self) -> Targets:
        return Targets(self.weights, self.counts, as_embedding(self.embedding), self.rankings)

    @cached_property
    def _width(self) -> int:
        return self._targets.width

    @cached_property
    def _sizes(self) -> Floats:
        """Each point's number of observations."""
        if len(self.counts) == len(self.starts) - 1:
            return self.counts
        return np.asarray(np.add.reduceat(self.counts, self.starts[:-1]))

    @cached_property
    def _n_observations(self) -> int:
        return int(self.counts.sum())

    def _factors(self, distances: Floats) -> Floats | None:
        if callable(self.weighting):
            factors = check_finite(self.weighting(distances), "The result of weights")
            return np.ascontiguousarray(np.broadcast_to(factors, distances.shape))
        if self.weighting == "uniform":
            return None
        farthest = np.where(distances[:, -1:] > 0, distances[:, -1:], 1)
        return np.asarray(1 / np.maximum(distances / farthest, 1 / _MOST_WEIGHT))

    def _votes(self, nearest: Ints) -> Iterator[tuple[slice, _Votes, Ints]]:
        """For each chunk of queries: its rows, its votes, and the points that those are for."""
        n_points = len(self._sizes)
        if nearest.size >= n_points and 8 * n_points * self._width <= CHUNK_BYTES:
            points = np.arange(n_points)
            yield slice(None), _Votes(nearest, None, self._sizes, *self._sums(points)), points
            return
        for rows in row_chunks(len(nearest), (nearest.shape[1] + 2) * self._width):
            # One query's points all differ, and sorting them would take longer than the search.
            points = nearest[rows].ravel()
            slots: Ints = np.arange(len(points))
            if rows.stop - rows.start > 1:
                points, slots = np.unique(points, return_inverse=True)
            slots = slots.reshape(-1, nearest.shape[1])
            yield rows, _Votes(slots, None, self._sizes[points], *self._sums(points)), points

    def _sums(self, points: Ints) -> tuple[Floats, Floats]:
        """The points' weighted sums of the embedding, and of the weights."""
        starts = self.starts[points]
        values, weights = self._targets.embed(starts)
        values *= weights
        if len(self.rankings) == len(self._sizes):
            return values, np.ascontiguousarray(weights)
        # Add each point's other rankings.
        n_others = self.starts[points + 1] - starts - 1
        owners = np.repeat(np.arange(len(points)), n_others)
        others = np.arange(len(owners)) + (starts + 1 + n_others - n_others.cumsum())[owners]
        for part in row_chunks(len(others), 3 * self._width):
            more, more_weights = self._targets.embed(others[part])
            cells = owners[part], np.arange(len(more))
            adding = csr_array((np.ones(len(more)), cells), (len(points), len(more)))
            values += adding @ (more * more_weights)
            weights = weights + adding @ more_weights
        return values, np.ascontiguousarray(weights)

    def _tune(self, X: Any, threads: int) -> int:
        """The candidate with the least leave-one-out error, from one search."""
        if self.candidates[0] >= self._n_observations:
            raise ValueError(
                f"Leaving one row out with n_neighbors={self.candidates[0]} needs more rows than "
                f"that; got n_samples={self._n_observations}."
            )
        counts = [count for count in self.candidates if count < self._n_observations]
        targets = self._targets
        importances = targets.capped_weights()
        importances = importances / importances.max()
        homes = np.repeat(np.arange(len(self._sizes)), np.diff(self.starts))
        n_nearest = min(counts[-1] + 1, len(self._sizes))
        moments = np.zeros((len(counts), 2))
        for chunk in row_chunks(len(targets), 3 * self._width + 3 * n_nearest):
            distances, nearest = self.search.nearest(take_rows(X, homes[chunk]), n_nearest, threads)
            for part, votes, points in self._votes(nearest):
                rows = np.arange(chunk.start, chunk.stop)[part]
                slots = np.full(len(self._sizes), -1)
                slots[points] = np.arange(len(points))
                values, weights = targets.embed(rows)
                weights = np.ascontiguousarray(weights / self.counts[rows, np.newaxis])
                fallbacks = None if self.mean is None else targets.mean_without(values, weights)
                own = _LeftOut(slots[homes[rows]], values, weights, importances[rows], fallbacks)
                moments += self._left_out_moments(votes, distances[part], counts, own, threads)
        # With estimates e of the values v, the error of c·e is Σv² − 2c·Σve + c²·Σe².
        products, squares = moments.T
        factors = 1 if self.mean is None else ratio(products, squares).clip(0)
        return counts[int(np.argmin(factors * (factors * squares - 2 * products)))]

    def _left_out_moments(
        self, votes: _Votes, distances: Floats, counts: list[int], own: _LeftOut, threads: int
    ) -> Floats:
        if votes.totals.shape[1] < own.weights.shape[1]:
            votes = votes._replace(totals=votes.totals.repeat(self._width, axis=1))
        if not callable(self.weighting):
            votes = votes._replace(factors=self._factors(distances))
            return np.array(_native.left_out_moments(votes, counts, own, threads))
        # The function must see what it would in `predict`: only that many, and not the row itself.
        is_dropped = (votes.nearest == own.points[:, np.newaxis]) & (
            votes.sizes[votes.nearest] == 1
        )
        order = np.argsort(is_dropped, axis=1, kind="stable")
        nearest = np.take_along_axis(votes.nearest, order, 1)
        distances = np.take_along_axis(np.where(is_dropped, distances[:, -1:], distances), order, 1)
        moments = []
        for count in counts:
            factors = self._factors(distances[:, :count])
            votes = votes._replace(nearest=nearest[:, :count].copy(), factors=factors)
            moments += _native.left_out_moments(votes, [count], own, threads)
        return np.array(moments)
