"""Picks the faster of scikit-learn's neighbour search and SciPy's k-d tree."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from permlearn._stored.format import Part
from permlearn._utils.params import n_threads
from permlearn._utils.typing import Array, Floats

_LEAST_TREE_ROWS = 2000
_MOST_TREE_FEATURES = 32
# A table of up to this size stays in the cache in any order.
_CACHED_BYTES = 2_000_000


class TreeIndex(Part, stored_as="tree"):
    """SciPy's tree, which is about twice as fast as scikit-learn's, behind the same call.

    The tree reaches its rows through indices, and in a large table each is a cache miss. So the
    rows are stored leaf by leaf, and queries that lie close together are made one after another.
    """

    def __init__(self, X: Array, n_jobs: int | None) -> None:
        self._rows = _tree_of(X).indices if X.nbytes > _CACHED_BYTES else np.arange(len(X))
        self._tree, self._n_jobs = _tree_of(X[self._rows]), n_jobs

    def _state(self) -> dict[str, Any]:
        # The tree is rebuilt on loading, so that a pickle does not depend on SciPy's version.
        return {"X": self._tree.data[np.argsort(self._rows)], "n_jobs": self._n_jobs}

    def _restore(self, state: dict[str, Any]) -> None:
        TreeIndex.__init__(self, **state)

    def kneighbors(self, X: Any, count: int) -> tuple[Floats, Array]:
        points = X.toarray() if issparse(X) else X
        order = KDTree(points, leafsize=4, balanced_tree=False).indices
        distances, rows = self._tree.query(
            points[order], range(1, count + 1), workers=n_threads(self._n_jobs)
        )
        if np.isinf(distances).any():
            raise ValueError("X holds values so large that distances overflow; scale them down.")
        back = np.argsort(order)
        return distances[back], self._rows[rows[back]]


def _tree_of(X: Array) -> KDTree:
    # Rows that lie together are cheap to scan, so larger leaves then beat a deeper descent.
    return KDTree(X, leafsize=96 if X.nbytes > _CACHED_BYTES else 32, balanced_tree=False)


def build_index(X: Any, metric: Any, n_jobs: int | None) -> Any:
    if metric in ("minkowski", "euclidean") and not issparse(X) and _suits_a_tree(X):
        return TreeIndex(X, n_jobs)
    return NearestNeighbors(metric=metric, n_jobs=n_jobs).fit(X)


def _suits_a_tree(X: Array) -> bool:
    """Whether a k-d tree will prune well: it needs many more rows than 2^(effective dimension)."""
    if len(X) < _LEAST_TREE_ROWS or X.shape[1] > _MOST_TREE_FEATURES:
        return False
    covariance = np.atleast_2d(np.cov(X[:: len(X) // _LEAST_TREE_ROWS], rowvar=False))
    return bool(np.trace(covariance) ** 2 < 0.7 * np.log2(len(X)) * (covariance**2).sum())
