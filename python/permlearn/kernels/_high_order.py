"""Kernels on tuples of more than two items. They take full rankings only."""

from typing import Any

from permlearn import _native
from permlearn._core.batch import Rankings
from permlearn._stored.format import public
from permlearn._utils.params import check_integer
from permlearn.kernels._base import SummedKernel


class _TupleKernel(SummedKernel):
    def _as_supported(self, rankings: Rankings) -> Rankings:
        rankings.require_full(type(self).__name__)
        return rankings


@public("permlearn.kernels")
class HighOrderKernel(_TupleKernel):
    """G_U: the sum of U[σ(i₁), …, σ(i_d)] · U[σ′(i₁), …, σ′(i_d)] over all tuples of items.

    It takes O(K^d) a pair, and equals K_U for a strictly upper triangular matrix.

    Parameters
    ----------
    weights : array-like of shape (n_items,) * d
        The tensor U over positions, of any order d ≥ 1.
    normalize : bool, default=True
        Divide by the value between a full ranking and itself.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    HighOrderKendallKernel : Unweighted, and fast for many items.
    permlearn.LearnedWeightsClassifier : Learns the tensor.

    References
    ----------
    Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.

    Examples
    --------
    With the centred positions as weights, it is Spearman's ρ:

    >>> HighOrderKernel([-1, 0, 1])([[1, 2, 3]], [[2, 1, 3]])
    array([[0.5]])
    """

    def __init__(self, weights: Any, *, normalize: bool = True, n_jobs: int | None = None) -> None:
        self.weights = weights
        self.normalize = normalize
        self.n_jobs = n_jobs

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        return _native.Kernel.tensor(self._check_weights(self.weights, "weights", n_items, None))


@public("permlearn.kernels")
class HighOrderKendallKernel(_TupleKernel):
    """The subsets of `order` items that both rankings order alike, in O(order · K log K).

    Parameters
    ----------
    order : int, default=3
        From 2 to the number of items.
    normalize : bool, default=True
        Divide by the value between a full ranking and itself.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    KendallKernel : Compares pairs, and takes ties.
    HighOrderKernel : With a weight for each tuple of positions.

    References
    ----------
    Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.

    Examples
    --------
    >>> HighOrderKendallKernel(3, normalize=False)([[1, 2, 3, 4]], [[2, 1, 3, 4]])
    array([[2.]])
    """

    def __init__(
        self, order: int = 3, *, normalize: bool = True, n_jobs: int | None = None
    ) -> None:
        self.order = order
        self.normalize = normalize
        self.n_jobs = n_jobs

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        return _native.Kernel.subsets(check_integer(self.order, "order", 2, n_items))
