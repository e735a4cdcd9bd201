"""Embeddings of rankings, as scikit-learn transformers.

``transform`` embeds. ``inverse_transform`` decodes: for any real vector, it finds the ranking whose
embedding is nearest. A ranking with ties or unranked items embeds as the mean over the full
rankings that agree with it, except where a class says otherwise. Fitting is optional; it fixes the
number of items and their names.

References
----------
Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.
"""

import numpy as np

from permlearn import _native
from permlearn._embedding_base import Embedding, PairwiseEmbedding
from permlearn._params import check_option, n_threads
from permlearn._typing import Array, Floats, Ints

__all__ = ["HammingEmbedding", "KemenyEmbedding", "LehmerEmbedding", "WeakOrderEmbedding"]

_TIE_WEIGHTS = {"average": 0.5, "strict": 0.0, "weak": 1.0}


class KemenyEmbedding(PairwiseEmbedding):
    """One sign for each pair of items, decoded exactly by branch and bound.

    The columns are the pairs i < j in ``numpy.triu_indices`` order: +1 where i is preferred, −1
    where j is, and 0 for a tie. The squared distance is 4 × the Kendall distance.

    Parameters
    ----------
    missing : {"ignore", "average"}, default="ignore"
        A pair with an unranked item is 0, or its mean over the places that the item could take.
    max_work : float or None, default=1.0
        The decoder's budget, in which 1.0 is about 0.1 s a row. None is unlimited.
    n_jobs : int, optional

    Examples
    --------
    >>> KemenyEmbedding().transform([[2, 1, 3]])
    array([[-1.,  1.,  1.]])
    >>> KemenyEmbedding().inverse_transform([[0.9, -0.2, 0.7]])
    array([[1, 2, 3]])
    """

    _predicts_ties = False

    def __init__(
        self, missing: str = "ignore", max_work: float | None = 1.0, n_jobs: int | None = None
    ) -> None:
        self.missing = missing
        self.max_work = max_work
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        check_option(self.missing, "missing", ("ignore", "average"))

    def _width(self, n_items: int) -> int:
        return n_items * (n_items - 1) // 2

    def _pairs(self, n_items: int) -> tuple[Array, ...]:
        return np.triu_indices(n_items, 1)

    def _has_unknowns(self, values: Array) -> bool:
        return self.missing == "ignore" and super()._has_unknowns(values)

    def _fill(self, values: Array, out: Floats, threads: int) -> None:
        _native.embed_kemeny(values, self.missing == "average", out, threads)


class WeakOrderEmbedding(PairwiseEmbedding):
    """An embedding in which a tie is a value of its own, so that decoded rankings have ties.

    The columns are the pairs i ≠ j in row-major order: +1 where i is ahead of j or tied with it, −1
    where it is behind, and 0 where either is unranked. The nearest ranking is the best under τ_x.

    Parameters
    ----------
    max_work : float or None, default=1.0
        The decoder's budget, in which 1.0 is about 0.1 s a row. None is unlimited. The default
        proves any row of 15 items; a row that is not proved gives a ``ConvergenceWarning``.
    n_jobs : int, optional

    Examples
    --------
    >>> embedded = WeakOrderEmbedding().transform([[1, 1, 2], [1, 1, 2], [1, 2, 3]])
    >>> WeakOrderEmbedding().inverse_transform([embedded.mean(axis=0)])
    array([[1, 1, 2]])
    """

    _predicts_ties = True

    def __init__(self, max_work: float | None = 1.0, n_jobs: int | None = None) -> None:
        self.max_work = max_work
        self.n_jobs = n_jobs

    def _width(self, n_items: int) -> int:
        return n_items * (n_items - 1)

    def _pairs(self, n_items: int) -> tuple[Array, ...]:
        return np.nonzero(~np.eye(n_items, dtype=bool))

    def _fill(self, values: Array, out: Floats, threads: int) -> None:
        _native.embed_weak_order(values, out, threads)


class HammingEmbedding(Embedding):
    """One indicator for each item and position, decoded by the Hungarian method.

    The columns are item-major. The squared distance is 2 × the Hamming distance.

    Parameters
    ----------
    n_jobs : int, optional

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

    def _decode(self, vectors: Floats, n_items: int) -> tuple[Ints, Floats]:
        columns = np.empty((len(vectors), n_items), dtype=np.int64)
        _native.solve_assignments(vectors, True, columns, n_threads(self.n_jobs))
        return columns + 1, np.empty(0)


class LehmerEmbedding(Embedding):
    """The Lehmer code: for each item, how many earlier columns are ranked behind it.

    It has one column an item, and decodes by rounding (halves down) in O(K log K), so it suits very
    many items. Unlike the other embeddings, it depends on the order of the columns.

    Parameters
    ----------
    ties : {"average", "strict", "weak"}, default="average"
        An earlier column that is tied with the item counts ½, 0 or 1.
    n_jobs : int, optional

    Examples
    --------
    >>> LehmerEmbedding().transform([[2, 1, 4, 5, 7, 3, 6, 9, 8]])
    array([[0., 1., 0., 0., 0., 3., 1., 0., 1.]])
    >>> LehmerEmbedding().inverse_transform([[0.0, 0.8, 0.3]])
    array([[2, 1, 3]])
    """

    def __init__(self, ties: str = "average", n_jobs: int | None = None) -> None:
        self.ties = ties
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        check_option(self.ties, "ties", _TIE_WEIGHTS)

    def _width(self, n_items: int) -> int:
        return n_items

    def _column_names(self, items: list[str]) -> list[str]:
        return items

    def _fill(self, values: Array, out: Floats, threads: int) -> None:
        _native.embed_lehmer(values, _TIE_WEIGHTS[self.ties], out, threads)

    def _decode(self, vectors: Floats, n_items: int) -> tuple[Ints, Floats]:
        ranks = np.empty(vectors.shape, dtype=np.int64)
        _native.decode_lehmer(vectors, ranks, n_threads(self.n_jobs))
        return ranks, np.empty(0)


_BY_NAME: dict[str, type[Embedding]] = {
    "kemeny": KemenyEmbedding,
    "hamming": HammingEmbedding,
    "lehmer": LehmerEmbedding,
    "weak_order": WeakOrderEmbedding,
}
