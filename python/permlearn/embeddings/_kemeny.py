"""A sign for each pair of items."""

import numpy as np

from permlearn import _native
from permlearn._stored.format import public
from permlearn._utils.params import check_option
from permlearn._utils.typing import Array, Floats
from permlearn.embeddings._pairwise import PairwiseEmbedding


@public("permlearn.embeddings")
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
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    WeakOrderEmbedding : Predicts ties.
    PositionEmbedding : One column for each item, for many items.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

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
