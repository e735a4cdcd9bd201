"""Label ranking by nearest neighbours."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from permlearn._label_ranking.base import check_aligned, check_targets
from permlearn._label_ranking.embedded import EmbeddingRanker
from permlearn._label_ranking.neighbor_search import build_index
from permlearn._label_ranking.observations import observe
from permlearn._label_ranking.offsets import find_origin, shifted
from permlearn._label_ranking.table_ranker import TableRanker
from permlearn._label_ranking.targets import Targets, mixing_matrix, ratio
from permlearn._stored.format import public
from permlearn._tables.encoder import Treatment
from permlearn._tables.rows import capped, number_rows
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import row_chunks
from permlearn._utils.params import check_candidates, check_finite, check_integer, check_option
from permlearn._utils.typing import Array, Floats

_EUCLIDEAN_METRICS = ("minkowski", "euclidean", "l2", "sqeuclidean", "nan_euclidean")
# Features are scaled only for these metrics. Others give them a meaning, such as angles or sets.
_SCALED_METRICS = (
    *_EUCLIDEAN_METRICS,
    *("manhattan", "cityblock", "l1", "chebyshev", "infinity", "p", "cosine", "correlation"),
)
_DEFAULT_CANDIDATES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50)


class _BaseNeighborsRanker(TableRanker, EmbeddingRanker):
    """The neighbour index stores each distinct row of features, called a *place*, once.

    A place with n observations counts as n of the k neighbours. If fewer than n are still needed,
    each observation gets an equal fraction, so the order of the training rows does not matter.
    """

    weights: Any
    metric: Any
    scale: Any
    n_neighbors_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _may_scale(self) -> bool:
        return bool(self.metric != "precomputed")

    def _reads_tables(self) -> bool:
        return isinstance(self.metric, str) and self._may_scale()

    def _treatment(self) -> Treatment:
        scale = False if self.scale == "auto" and self.metric not in _SCALED_METRICS else self.scale
        return Treatment(scale, keeps_gaps=self.metric == "nan_euclidean", keeps_strays=not scale)

    def _check_matrix(self, X: Any, reset: bool) -> Any:
        finite = "allow-nan" if self.metric == "nan_euclidean" else True
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=finite)

    def _store(self, X: Any, y: Any, sample_weight: Any, n_needed: int, is_tuned: bool) -> Any:
        """Index the distinct rows, and return them. Copies are merged if `n_needed` rows remain."""
        if not callable(self.weights):
            check_option(self.weights, "weights", ("uniform", "distance"))
        check_aligned(X, y, sample_weight)
        X = self._check_training_features(X)
        if self.metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"Precomputed distances must be a square matrix; got shape {X.shape}.")
        targets = self._fit_targets(*check_targets(self, X.shape[0], y, sample_weight))
        X = self._fit_features(X, targets.weights, targets)
        seen = observe(X, targets.ranking_codes(), targets.weights, near=is_tuned)
        rows, weights, counts = replace(
            seen, are_copies=seen.are_copies and seen.size >= n_needed
        ).merged()
        place, firsts = number_rows([X[rows]])
        by_place = np.argsort(place, kind="stable")
        self._rows, self._starts = rows[firsts], np.append(0, np.bincount(place).cumsum())
        self._rankings = targets.rankings[rows[by_place]]
        self._weights, self._counts = weights[by_place], counts[by_place]
        if len(self._rows) < len(targets):
            X = X[self._rows]
        # With unranked items: the training mean, for the pairs that no neighbour ranks.
        self._mean = targets.mean if targets.has_unknowns else None
        self._origin = find_origin(X) if self.metric in _EUCLIDEAN_METRICS else None
        self._index = build_index(self._query(X), self.metric, self.n_jobs)
        return X

    @property
    def _targets(self) -> Targets:
        return Targets(self._embedding, self._rankings, self._weights)

    def _query(self, X: Any) -> Any:
        has_dropped_columns = self.metric == "precomputed" and X.shape[1] > len(self._rows)
        return X[:, self._rows] if has_dropped_columns else shifted(X, self._origin)

    def _floats_per_row(self, width: int) -> int:
        return 2 * width + 6 * min(self.n_neighbors_, len(self._rows))

    def _regress(self, X: Any) -> Floats:
        if self.n_neighbors_ > self._counts.sum():
            raise ValueError(
                f"n_neighbors={self.n_neighbors_}, but only {self._counts.sum():.0f} training rows "
                "have any weight."
            )
        count, sizes = self.n_neighbors_, np.add.reduceat(self._counts, self._starts[:-1])
        distances, places = self._index.kneighbors(self._query(X), min(count, len(sizes)))
        estimates = np.empty((len(places), self._width()))
        for rows, sums, slots in self._place_sums(places):
            votes = self._votes(distances[rows], sizes[places[rows]], count)
            ballot = mixing_matrix(votes, slots, len(sums[0]))
            estimates[rows] = _mean_or_nan(ballot @ sums[0], ballot @ sums[1])
        if not np.isnan(estimates).any():
            return estimates
        fallback = self._targets.mean if self._mean is None else self._mean
        return np.where(np.isnan(estimates), fallback, estimates)

    def _place_sums(self, places: Array) -> Iterator[tuple[slice, tuple[Floats, Floats], Array]]:
        """For each chunk of queries, yield the sums at the places that it needs, and their indices.

        The sums are of the weighted embedding and of the weights. Only those places' rows are
        embedded, a chunk at a time.
        """
        targets = self._targets
        for rows in row_chunks(len(places), (places.shape[1] + 2) * targets.width):
            used, slots = np.unique(places[rows], return_inverse=True)
            lengths = self._starts[used + 1] - self._starts[used]
            if lengths.max() == 1:
                values, weights = targets.embed(self._starts[used])
                yield rows, (values * weights, weights), slots.reshape(places[rows].shape)
                continue
            owners = np.repeat(np.arange(len(used)), lengths)
            members = (
                np.arange(len(owners)) + (self._starts[used] + lengths - lengths.cumsum())[owners]
            )
            sums, totals = np.zeros((2, len(used), targets.width))
            for part in row_chunks(len(members), 3 * targets.width):
                values, weights = targets.embed(members[part])
                column = owners[part, np.newaxis]
                adding = mixing_matrix(np.ones(column.shape), column, len(used)).T
                sums += adding @ (values * weights)
                totals += adding @ weights
            yield rows, (sums, totals), slots.reshape(places[rows].shape)

    def _votes(self, distances: Floats, sizes: Floats, count: int) -> Floats:
        """Each place's weight, from its distance and its share in the `count` nearest."""
        shares = ((count - sizes.cumsum(axis=1) + sizes) / sizes.clip(1)).clip(0, 1)
        if callable(self.weights):
            return np.asarray(
                shares * check_finite(self.weights(distances), "The result of weights")
            )
        if self.weights == "uniform":
            return np.asarray(shares)
        # Exact matches dominate, but the other neighbours still decide pairs that those do not
        # rank.
        farthest = distances[:, -1:]
        return np.asarray(
            shares / np.maximum(distances / np.where(farthest > 0, farthest, 1), 1e-100)
        )


def _mean_or_nan(sums: Floats, totals: Floats) -> Floats:
    return np.asarray(sums / np.where(totals > 0, totals, np.nan))


@public("permlearn")
class KNeighborsLabelRanker(_BaseNeighborsRanker):
    """Predict the ranking nearest to the mean embedding of the nearest neighbours.

    With the Kemeny embedding, that is the neighbours' exact Kemeny consensus. Each pair is averaged
    over the neighbours that rank it or, if none does, over all the training rows. Only the rankings
    are stored, never their embedding.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many observations vote. Copies of a row are one, with their total weight. Where equal
        features recur by chance, all the rows that have them share the places that are left.
    embedding : str or transformer, default="kemeny"
        "kemeny", "position" (for many items), "weak_order" (to predict ties), "cost" (if `y` holds
        costs), "hamming", "lehmer", or any object with ``transform`` and ``inverse_transform``.
    weights : {"uniform", "distance"} or callable, default="uniform"
        As in ``KNeighborsRegressor``. Sample weights multiply these, and a row of weight 0 is
        never a neighbour.
    metric : str or callable, default="minkowski"
        As in ``NearestNeighbors``, "precomputed" included.
    scale : "auto" or bool, default="auto"
        Whether to standardise the features. Where their spreads differ, "auto" goes by held-out
        error. False leaves the numbers as they are, stray values too.
    n_jobs : int, optional
        Threads for the search and the decoder.

    Attributes
    ----------
    embedding_ : embedding
        The fitted embedding.
    scaled_ : bool
        Whether the features are standardised.
    feature_kinds_ : dict
        What each column of `X` was taken for: "number", "date", "category", "text", "vector" or
        "identifier".
    feature_limits_ : dict
        For each feature that had a few stray values, such as 999, the range that it is clipped to.
    ignored_features_ : list
        The columns of `X` that only identify rows. New rows need not have them.
    n_items_ : int
        The number of items.
    item_names_ : ndarray or None
        Their names, if `y` had any.

    See Also
    --------
    KNeighborsLabelRankerCV : Chooses the number of neighbours.
    AutoLabelRanker : Usually more accurate.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

    Examples
    --------
    >>> X, Y = [[0], [1], [2], [9]], [[1, 2, 3], [1, 3, 2], [2, 1, 3], [3, 2, 1]]
    >>> KNeighborsLabelRanker(3).fit(X, Y).predict([[1]])
    array([[1, 2, 3]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        embedding: Any = "kemeny",
        weights: Any = "uniform",
        metric: Any = "minkowski",
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.embedding = embedding
        self.weights = weights
        self.metric = metric
        self.scale = scale
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store features `X` and rankings `y`.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The features: numbers, dates, categories, text or vectors, with or without gaps.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        self.n_neighbors_ = check_integer(self.n_neighbors, "n_neighbors", 1)
        self._store(X, y, sample_weight, self.n_neighbors_, is_tuned=False)
        return self


@public("permlearn")
class KNeighborsLabelRankerCV(_BaseNeighborsRanker):
    """`KNeighborsLabelRanker` that picks the number of neighbours from one neighbour search.

    It minimises the leave-one-out squared error of the embedding. Copies of a row count as one
    neighbour with their total weight. With unranked items, the estimates are first shrunk by the
    best common factor, which no ranking depends on: otherwise knowing nothing would score best.

    Parameters
    ----------
    n_neighbors : sequence of int, default=(1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50)
        Candidates. Those that the training set is too small for are skipped.
    embedding, weights, metric, scale, n_jobs
        As in `KNeighborsLabelRanker`.

    Attributes
    ----------
    n_neighbors_ : int
        The number of neighbours that was chosen.
    embedding_ : embedding
        The fitted embedding.
    scaled_ : bool
        Whether the features are standardised.
    feature_kinds_ : dict
        What each column of `X` was taken for: "number", "date", "category", "text", "vector" or
        "identifier".
    feature_limits_ : dict
        For each feature that had a few stray values, such as 999, the range that it is clipped to.
    ignored_features_ : list
        The columns of `X` that only identify rows. New rows need not have them.
    n_items_ : int
        The number of items.
    item_names_ : ndarray or None
        Their names, if `y` had any.

    See Also
    --------
    KNeighborsLabelRanker : With a fixed number of neighbours.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[1, 2], [1, 2], [2, 1], [2, 1]]
    >>> KNeighborsLabelRankerCV().fit(X, Y).n_neighbors_
    1
    """

    def __init__(
        self,
        n_neighbors: Any = _DEFAULT_CANDIDATES,
        *,
        embedding: Any = "kemeny",
        weights: Any = "uniform",
        metric: Any = "minkowski",
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.embedding = embedding
        self.weights = weights
        self.metric = metric
        self.scale = scale
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store features `X` and rankings `y`, and pick the number of neighbours.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The features: numbers, dates, categories, text or vectors, with or without gaps.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        candidates = check_candidates(self.n_neighbors, "n_neighbors")
        counts = sorted({check_integer(count, "n_neighbors", 1) for count in candidates})
        X = self._store(X, y, sample_weight, counts[0] + 1, is_tuned=True)
        n_observations = int(self._counts.sum())
        if counts[0] >= n_observations:
            raise ValueError(
                f"Leaving one row out with n_neighbors={counts[0]} needs more rows than that; "
                f"got n_samples={n_observations}."
            )
        counts = [count for count in counts if count < n_observations]
        targets, judged = self._targets, capped(self._weights / self._counts) * self._counts
        # With estimates e of the values v, the error of c·e is Σv² − 2c·Σve + c²·Σe².
        products, squares = np.zeros((2, len(counts)))
        has_unknowns = targets.has_unknowns
        for rows, values, own, means in self._left_out(X, counts):
            fallback = targets.mean_without(values, own) if has_unknowns else 0
            weights = judged[rows, np.newaxis] * (own > 0)
            for number, mean in enumerate(means):
                np.copyto(mean, fallback, where=np.isnan(mean))
                products[number] += (weights * mean * values).sum()
                squares[number] += (weights * mean * mean).sum()
        factors = ratio(products, squares).clip(0) if has_unknowns else 1
        self.n_neighbors_ = counts[(factors * (factors * squares - 2 * products)).argmin()]
        return self

    def _left_out(
        self, X: Any, counts: list[int]
    ) -> Iterator[tuple[Array, Floats, Floats, list[Floats]]]:
        """Yield leave-one-out results for chunks of the stored rows.

        Each has the rows' embedding, the weight of one observation, and the estimates without that
        observation for each number of neighbours.
        """
        targets, all_sizes = self._targets, np.add.reduceat(self._counts, self._starts[:-1])
        homes = np.repeat(np.arange(len(all_sizes)), np.diff(self._starts))
        for chunk in row_chunks(len(targets), (len(counts) + 5) * targets.width + 6 * counts[-1]):
            distances, places = self._around(X, homes[chunk], all_sizes, counts[-1])
            for part, sums, slots in self._place_sums(places):
                rows = np.arange(chunk.start, chunk.stop)[part]
                is_home = places[part] == homes[rows, np.newaxis]
                values, own = targets.embed(rows)
                own = own / self._counts[rows, np.newaxis]
                sizes, means = all_sizes[places[part]] - is_home, []
                for count in counts:
                    votes = self._votes(distances[part, :count], sizes[:, :count], count)
                    ballot = mixing_matrix(votes, slots[:, :count], len(sums[0]))
                    left_out = (votes * is_home[:, :count]).sum(axis=1, keepdims=True) * own
                    totals = ballot @ sums[1] - left_out
                    # Zero out the rounding error of the subtraction.
                    totals[totals <= 1e-9 * left_out] = 0
                    means.append(_mean_or_nan(ballot @ sums[0] - left_out * values, totals))
                yield rows, values, own, means

    def _around(self, X: Any, homes: Array, sizes: Floats, count: int) -> tuple[Floats, Array]:
        """The nearest places to each row.

        The row's own place counts only if other rows share it.
        """
        if len(sizes) == 1:
            return np.zeros((len(homes), 1)), np.zeros((len(homes), 1), int)
        distances, places = self._index.kneighbors(
            self._query(X[homes]), min(count + 1, len(sizes))
        )
        is_dropped = (places == homes[:, np.newaxis]) & (sizes[homes, np.newaxis] == 1)
        # Move a dropped place to the end, beyond the neighbours that are used.
        order = np.argsort(is_dropped, axis=1, kind="stable")
        distances = np.where(is_dropped, distances[:, -1:], distances)
        return np.take_along_axis(distances, order, 1), np.take_along_axis(places, order, 1)
