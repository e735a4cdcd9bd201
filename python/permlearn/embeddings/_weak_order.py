"""A sign for each ordered pair of items, so that ties can be told."""

import numpy as np

from permlearn import _native
from permlearn._stored.format import public
from permlearn._utils.typing import Array, Floats
from permlearn.embeddings._pairwise import PairwiseEmbedding


@public("permlearn.embeddings")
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
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    KemenyEmbedding : Predicts no ties, and decodes faster.
    permlearn.metrics.tau_x_score : The measure that this embedding aims at.

    References
    ----------
    Emond and Mason, "A New Rank Correlation Coefficient with Application to the Consensus Ranking
    Problem", 2002.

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
