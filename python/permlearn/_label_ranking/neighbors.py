"""Label ranking by nearest neighbours."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from permlearn._label_ranking.copies import merge_copies
from permlearn._label_ranking.embedded import EmbeddingRanker
from permlearn._label_ranking.neighbor_search import build_index
from permlearn._label_ranking.offsets import find_origin, shifted
from permlearn._label_ranking.targets import Targets, mixing_matrix, ratio
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import row_chunks
from permlearn._utils.params import check_candidates, check_finite, check_integer, check_option
from permlearn._utils.storing import public
from permlearn._utils.tables import as_features
from permlearn._utils.typing import Array, Floats

_EUCLIDEAN_METRICS = ("minkowski", "euclidean", "l2", "sqeuclidean", "nan_euclidean")
_DEFAULT_CANDIDATES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50)


class _BaseNeighborsRanker(EmbeddingRanker):
    weights: Any
    metric: Any
    n_neighbors_: int
    _origin: Floats | None = None
    # With unranked items: the training mean, for the pairs that no neighbour ranks.
    _mean: Floats | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags

    def _check_features(self, X: Any, reset: bool = False) -> Any:
        finite = "allow-nan" if self.metric == "nan_euclidean" else True
        return validate_data(
            self, as_features(X), reset=reset, accept_sparse="csr", ensure_all_finite=finite
        )

    def _store(self, X: Any, y: Any, sample_weight: Any, tuned_from: int | None = None) -> Any:
        """Index the rows that have weight, and return their features.

        `tuned_from` is the least number of neighbours that tuning will try.
        """
        if not callable(self.weights):
            check_option(self.weights, "weights", ("uniform", "distance"))
        X = self._check_features(X, reset=True)
        if self.metric == "precomputed" and X.shape[1] > X.shape[0]:
            warnings.warn(
                f"Precomputed distances should be a square matrix; got shape {X.shape}. The first "
                f"{X.shape[0]:,} columns are taken for the training rows.",
                stacklevel=4,
            )
        targets = self._fit_targets(X.shape[0], y, sample_weight)
        if tuned_from is not None:
            merged = merge_copies(X, targets)
            targets = merged if np.count_nonzero(merged.weights) > tuned_from else targets
        self._rows = np.flatnonzero(targets.weights)
        self._rankings = targets.rankings[self._rows]
        self._weights = targets.weights[self._rows]
        if len(self._rows) < len(targets):
            X = X[self._rows]
        self._mean = targets.mean if targets.has_unknowns else None
        self._origin = find_origin(X) if self.metric in _EUCLIDEAN_METRICS else None
        self._index = build_index(self._query(X), self.metric, self.n_jobs)
        return X

    def _query(self, X: Any) -> Any:
        has_dropped_columns = self.metric == "precomputed" and X.shape[1] > len(self._rows)
        return X[:, self._rows] if has_dropped_columns else shifted(X, self._origin)

    def _floats_per_row(self, width: int) -> int:
        return 2 * width + 4 * self.n_neighbors_

    def _regress(self, X: Any) -> Floats:
        if self.n_neighbors_ > len(self._rows):
            raise ValueError(
                f"n_neighbors={self.n_neighbors_}, but only {len(self._rows)} training rows have "
                "any weight."
            )
        distances, neighbors = self._index.kneighbors(self._query(X), self.n_neighbors_)
        estimates = self._average(distances, neighbors, [self.n_neighbors_])[0]
        if not np.isnan(estimates).any():
            return estimates
        targets = Targets(self._embedding, self._rankings, self._weights)
        return np.where(
            np.isnan(estimates), targets.mean if self._mean is None else self._mean, estimates
        )

    def _average(self, distances: Floats, neighbors: Array, counts: list[int]) -> list[Floats]:
        """For each count, every row's mean embedding over that many of its neighbours.

        It is NaN where none of them knows the entry.
        """
        targets = Targets(self._embedding, self._rankings, self._weights)
        means = [np.empty((len(neighbors), targets.width)) for _ in counts]
        # Only the neighbours are embedded, and never more of them than a chunk holds.
        for rows in row_chunks(len(neighbors), (neighbors.shape[1] + 2) * targets.width):
            used, slots = np.unique(neighbors[rows], return_inverse=True)
            slots = slots.reshape(neighbors[rows].shape)
            values, weights = targets.embed(used)
            values *= weights
            for count, mean in zip(counts, means, strict=True):
                votes = self._votes(distances[rows, :count])
                ballot = mixing_matrix(votes, slots[:, :count], len(used))
                totals = ballot @ weights
                mean[rows] = ballot @ values / np.where(totals > 0, totals, np.nan)
        return means

    def _votes(self, distances: Floats) -> Floats:
        if callable(self.weights):
            votes = check_finite(self.weights(distances), "The result of weights")
            return np.broadcast_to(votes, distances.shape)
        if self.weights == "uniform":
            return np.ones(distances.shape)
        # Exact matches outvote the rest, who still decide the pairs that the matches leave open.
        farthest = distances[:, -1:]
        return np.asarray(1 / np.maximum(distances / np.where(farthest > 0, farthest, 1), 1e-100))


@public("permlearn")
class KNeighborsLabelRanker(_BaseNeighborsRanker):
    """Predict the ranking nearest to the mean embedding of the nearest neighbours.

    With the Kemeny embedding, that is the neighbours' exact Kemeny consensus. Each pair is averaged
    over the neighbours that rank it or, if none does, over all the training rows. Only the rankings
    are stored, never their embedding.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many training rows vote.
    embedding : str or transformer, default="kemeny"
        "kemeny", "position" (for many items), "weak_order" (to predict ties), "hamming", "lehmer",
        or any object with ``transform`` and ``inverse_transform``.
    weights : {"uniform", "distance"} or callable, default="uniform"
        As in ``KNeighborsRegressor``. Sample weights multiply these, and a row of weight 0 is
        never a neighbour.
    metric : str or callable, default="minkowski"
        As in ``NearestNeighbors``, "precomputed" included.
    n_jobs : int, optional
        Threads for the search and the decoder.

    Attributes
    ----------
    embedding_ : embedding
        The fitted embedding.
    n_items_ : int
        The number of items.
    item_names_ : ndarray or None
        Their names, if `y` had any.

    See Also
    --------
    KNeighborsLabelRankerCV : Chooses the number of neighbours.
    AutoLabelRanker : Usually more accurate, and scales the features.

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
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.embedding = embedding
        self.weights = weights
        self.metric = metric
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store features `X` and rankings `y`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        self.n_neighbors_ = check_integer(self.n_neighbors, "n_neighbors", 1)
        self._store(X, y, sample_weight)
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
    embedding, weights, metric, n_jobs
        As in `KNeighborsLabelRanker`.

    Attributes
    ----------
    n_neighbors_ : int
        The number of neighbours that was chosen.
    embedding_ : embedding
        The fitted embedding.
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
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.embedding = embedding
        self.weights = weights
        self.metric = metric
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store features `X` and rankings `y`, and pick the number of neighbours.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        candidates = check_candidates(self.n_neighbors, "n_neighbors")
        counts = sorted({check_integer(count, "n_neighbors", 1) for count in candidates})
        X = self._store(X, y, sample_weight, tuned_from=counts[0])
        targets = Targets(self._embedding, self._rankings, self._weights)
        if counts[0] >= len(targets):
            raise ValueError(
                f"Leaving one row out with n_neighbors={counts[0]} needs more rows than that; "
                f"got n_samples={len(targets)}."
            )
        counts = [count for count in counts if count < len(targets)]
        # With estimates e of the values v, the error of c·e is Σv² − 2c·Σve + c²·Σe².
        products, squares = np.zeros((2, len(counts)))
        has_unknowns = targets.has_unknowns
        for rows in row_chunks(len(targets), (len(counts) + 5) * targets.width + 4 * counts[-1]):
            means = self._average(*self._other_neighbors(X, rows, counts[-1]), counts)
            values, weights = targets.embed(rows)
            fallback = targets.mean_without(values, weights) if has_unknowns else 0
            for number, mean in enumerate(means):
                np.copyto(mean, fallback, where=np.isnan(mean))
                products[number] += (weights * mean * values).sum()
                squares[number] += (weights * mean * mean).sum()
        factors = ratio(products, squares).clip(0) if has_unknowns else 1
        self.n_neighbors_ = counts[(factors * (factors * squares - 2 * products)).argmin()]
        return self

    def _other_neighbors(self, X: Any, rows: slice, count: int) -> tuple[Floats, Array]:
        distances, neighbors = self._index.kneighbors(self._query(X[rows]), count + 1)
        is_self = neighbors == np.arange(rows.start, rows.stop)[:, np.newaxis]
        # Among many duplicates, a row may not be listed as its own neighbour.
        is_self[:, -1] |= ~is_self.any(axis=1)
        return distances[~is_self].reshape(-1, count), neighbors[~is_self].reshape(-1, count)
