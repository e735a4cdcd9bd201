"""An indicator for each item and position."""

import numpy as np

from permlearn import _native
from permlearn._stored.format import public
from permlearn._utils.params import n_threads
from permlearn._utils.typing import Array, Floats, Ints
from permlearn.embeddings._base import Embedding


@public("permlearn.embeddings")
class HammingEmbedding(Embedding):
    """One indicator for each item and position, decoded by the Hungarian method.

    The columns are item-major. The squared distance is 2 × the Hamming distance.

    Parameters
    ----------
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    KemenyEmbedding : Aims at Kendall's τ.
    permlearn.metrics.hamming_distance : The loss that this embedding aims at.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

    Examples
    --------
    >>> HammingEmbedding().transform([[2, 1]])
    array([[0., 1., 1., 0.]])
    >>> HammingEmbedding().inverse_transform([[0.6, 0.5, 0.9, 0.1]])
    array([[2, 1]])
    """

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _width(self, n_items: int) -> int:
        return n_items * n_items

    def _column_names(self, items: list[str]) -> list[str]:
        return [f"{item}@{position + 1}" for item in items for position in range(len(items))]

    def _fill(self, values: Array, out: Floats, threads: int) -> None:
        _native.embed_hamming(values, out, threads)

    def _item_scores(self, vectors: Floats, n_items: int) -> Floats:
        chances = vectors.reshape(-1, n_items, n_items)
        totals = chances.sum(axis=2)
        return n_items - chances @ np.arange(1.0, n_items + 1) / np.where(totals > 0, totals, 1)

    def _decode(self, vectors: Floats, n_items: int) -> tuple[Ints, Floats]:
        columns = np.empty((len(vectors), n_items), dtype=np.int64)
        _native.solve_assignments(vectors, True, columns, n_threads(self.n_jobs))
        return columns + 1, np.empty(0)
