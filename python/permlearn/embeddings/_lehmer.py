"""A digit for each item."""

import numpy as np

from permlearn import _native
from permlearn._stored.format import public
from permlearn._utils.params import check_option, n_threads
from permlearn._utils.typing import Array, Floats, Ints
from permlearn.embeddings._base import Embedding

_TIE_WEIGHTS = {"average": 0.5, "strict": 0.0, "weak": 1.0}


@public("permlearn.embeddings")
class LehmerEmbedding(Embedding):
    """The Lehmer code: for each item, how many earlier columns are ranked behind it.

    It has one column an item, and decodes by rounding (halves down) in O(K log K). Unlike the
    other embeddings it depends on the order of the columns, so for many items prefer
    `PositionEmbedding`.

    Parameters
    ----------
    ties : {"average", "strict", "weak"}, default="average"
        An earlier column that is tied with the item counts ½, 0 or 1.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    PositionEmbedding : As small, and independent of the order of the columns.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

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
