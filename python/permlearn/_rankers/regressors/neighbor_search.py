"""The searches for nearest neighbours. Each stores only its rows, and is built again on loading."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from permlearn import _native
from permlearn._rankers.offsets import find_origin, shifted
from permlearn._stored.format import Part
from permlearn._utils.memory import require_memory
from permlearn._utils.typing import Floats, Ints

_EUCLIDEAN = ("minkowski", "euclidean", "l2")
# scikit-learn computes these from inner products, which a large offset would swamp.
FROM_PRODUCTS = (*_EUCLIDEAN, "sqeuclidean", "nan_euclidean")
_POWERS = {"manhattan": 1, "cityblock": 1, "l1": 1, "chebyshev": np.inf, "infinity": np.inf}
# On few features and many rows, SciPy's tree is about twice as fast as scikit-learn's.
_LEAST_TREE_ROWS = 2000
_MOST_TREE_FEATURES = 8
# A table of up to this size stays in the cache in any order.
_CACHED_BYTES = 2_000_000


class Search(Part, ABC):
    X: Any
    _built: Any

    def nearest(self, X: Any, count: int, threads: int) -> tuple[Floats, Ints]:
        """Each query's distances from its `count` nearest rows, nearest first, and those rows."""
        what = f"Finding {count:,} neighbours for each of {X.shape[0]:,} rows"
        require_memory(40 * X.shape[0] * count, what, "Ask for fewer neighbours.")
        distances, rows = self._query(X, count, threads)
        if not np.isfinite(distances[:, -1]).all() and not np.isnan(distances).any():
            raise ValueError("X holds values so large that distances overflow; scale them down.")
        return distances, np.ascontiguousarray(rows, np.int64)

    @abstractmethod
    def _build(self, threads: int) -> Any: ...

    @abstractmethod
    def _query(self, X: Any, count: int, threads: int) -> tuple[Floats, Ints]: ...

    def _state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_built"}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._built = self._build(1)


class EuclideanSearch(Search, stored_as="euclidean_search"):
    """The native search. `rust/src/neighbors` explains it."""

    def __init__(self, X: Floats, threads: int) -> None:
        self.X = np.ascontiguousarray(X, float)
        self._built = self._build(threads)

    def _build(self, threads: int) -> Any:
        what = f"An index of {len(self.X):,} rows of {self.X.shape[1]:,} features"
        require_memory(8 * self.X.size + 24 * len(self.X), what, "Use fewer rows or features.")
        return _native.NeighborIndex(self.X, threads)

    def _query(self, X: Any, count: int, threads: int) -> tuple[Floats, Ints]:
        queries = np.ascontiguousarray(X.toarray() if issparse(X) else X, float)
        distances = np.empty((len(queries), count))
        rows = np.empty(distances.shape, np.int64)
        self._built.search(self.X, queries, distances, rows, threads)
        return distances, rows


class MinkowskiSearch(Search, stored_as="minkowski_search"):
    """SciPy's k-d tree, for any power.

    It reaches its rows through indices, and in a large table each is a cache miss. So the rows are
    stored leaf by leaf, and queries that lie close together are made one after another.
    """

    def __init__(self, X: Floats, power: float) -> None:
        self.X = X
        self.power = power
        self.origin = None
        self._built = self._build(1)

    def _build(self, threads: int) -> Any:
        if self.X.nbytes <= _CACHED_BYTES:
            return KDTree(self.X, leafsize=32, balanced_tree=False), np.arange(len(self.X))
        # Rows that lie together are cheap to scan, so larger leaves then beat a deeper descent.
        order = KDTree(self.X, leafsize=96, balanced_tree=False).indices
        return KDTree(self.X[order], leafsize=96, balanced_tree=False), order

    def _query(self, X: Any, count: int, threads: int) -> tuple[Floats, Ints]:
        tree, stored_rows = self._built
        queries = shifted(X.toarray() if issparse(X) else X, self.origin)
        order = KDTree(queries, leafsize=4, balanced_tree=False).indices
        ranks = range(1, count + 1)
        distances, rows = tree.query(queries[order], ranks, p=self.power, workers=threads)
        back = np.argsort(order)
        # A row that is infinitely far has the index past the last.
        return distances[back], stored_rows.take(rows[back], mode="clip")


class GeneralSearch(Search, stored_as="general_search"):
    """scikit-learn's search, for sparse rows and every other metric."""

    def __init__(self, X: Any, metric: Any) -> None:
        self.origin = find_origin(X) if metric in FROM_PRODUCTS else None
        self.X = shifted(X, self.origin)
        self.metric = metric
        self._built = self._build(1)

    def _build(self, threads: int) -> Any:
        return NearestNeighbors(metric=self.metric).fit(self.X)

    def _query(self, X: Any, count: int, threads: int) -> tuple[Floats, Ints]:
        self._built.n_jobs = threads
        distances, rows = self._built.kneighbors(shifted(X, self.origin), count)
        return distances, rows


def build_search(X: Any, metric: Any, threads: int) -> Search:
    if isinstance(metric, str) and not issparse(X):
        if metric in _EUCLIDEAN:
            return EuclideanSearch(X, threads)
        if metric in _POWERS and len(X) >= _LEAST_TREE_ROWS and X.shape[1] <= _MOST_TREE_FEATURES:
            return MinkowskiSearch(X, _POWERS[metric])
    return GeneralSearch(X, metric)
