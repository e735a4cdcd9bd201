"""The K_U family. With ties, each is its mean over the full rankings that agree."""

from typing import Any

import numpy as np

from permlearn import _native
from permlearn._core.batch import Rankings
from permlearn._core.discounts import named_discount
from permlearn._core.gram import empty_gram
from permlearn._stored.format import public
from permlearn._utils.params import check_integer, check_option
from permlearn._utils.typing import Floats
from permlearn.kernels._base import SummedKernel
from permlearn.kernels._weight_function import fill_sums, own_sum


@public("permlearn.kernels")
class TopKKendallKernel(SummedKernel):
    """The concordant pairs among the items that both rankings put in their top `k`.

    Parameters
    ----------
    k : int
        From 2 to the number of items.
    normalize : bool, default=True
        Divide by the value between a full ranking and itself.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    AverageKendallKernel : The mean over every k.

    References
    ----------
    Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.

    Examples
    --------
    >>> TopKKendallKernel(3, normalize=False)([[1, 2, 3, 4]], [[1, 2, 4, 3]])
    array([[1.]])
    """

    def __init__(self, k: int, *, normalize: bool = True, n_jobs: int | None = None) -> None:
        self.k = k
        self.normalize = normalize
        self.n_jobs = n_jobs

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        in_top = np.arange(n_items) < check_integer(self.k, "k", 2, n_items)
        return _native.Kernel.multiplicative(in_top.astype(np.float64))


@public("permlearn.kernels")
class AverageKendallKernel(SummedKernel):
    """The mean of the top-k sums over every k, which favours the top without a parameter.

    A concordant pair whose worse item is j weighs (K + 1 − max(σ(j), σ′(j))) / K.

    Parameters
    ----------
    normalize : bool, default=True
        Divide by the value between a full ranking and itself.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    TopKKendallKernel : For one k.
    AdditiveKendallKernel : With a discount of your choice.

    References
    ----------
    Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.

    Examples
    --------
    >>> AverageKendallKernel(normalize=False)([[1, 2, 4, 3]], [[3, 2, 4, 1]])
    array([[0.75]])
    """

    def __init__(self, *, normalize: bool = True, n_jobs: int | None = None) -> None:
        self.normalize = normalize
        self.n_jobs = n_jobs

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        return _native.Kernel.average()


class _DiscountedKernel(SummedKernel):
    def __init__(
        self, discount: Any = "hyperbolic", *, normalize: bool = True, n_jobs: int | None = None
    ) -> None:
        self.discount = discount
        self.normalize = normalize
        self.n_jobs = n_jobs

    def _discounts(self, n_items: int) -> Floats:
        if not isinstance(self.discount, str):
            return self._check_weights(self.discount, "discount", n_items, order=1)
        return named_discount(
            check_option(self.discount, "discount", ("hyperbolic", "log")), n_items
        )


@public("permlearn.kernels")
class AdditiveKendallKernel(_DiscountedKernel):
    """K_U with U[a, b] = u(a) + u(b): a pair matters if either item is near the top.

    Parameters
    ----------
    discount : {"hyperbolic", "log"} or array-like of shape (n_items,), default="hyperbolic"
        u(a) = 1 / (a + 1), or 1 / log₂(a + 1), or a number for each position, best first.
    normalize : bool, default=True
        Divide by the value between a full ranking and itself.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    MultiplicativeKendallKernel : Both items must be near the top.
    WeightedKendallKernel : Any weights, in quadratic time.

    References
    ----------
    Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.

    Examples
    --------
    >>> AdditiveKendallKernel()([[1, 2, 3, 4]], [[2, 1, 3, 4], [1, 2, 4, 3]]).round(2)
    array([[0.71, 0.92]])
    """

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        return _native.Kernel.additive(self._discounts(n_items))


@public("permlearn.kernels")
class MultiplicativeKendallKernel(_DiscountedKernel):
    """K_U with U[a, b] = u(a) · u(b): a pair matters if both items are near the top.

    Parameters
    ----------
    discount : {"hyperbolic", "log"} or array-like of shape (n_items,), default="hyperbolic"
        u(a) = 1 / (a + 1), or 1 / log₂(a + 1), or a number for each position, best first.
    normalize : bool, default=True
        Divide by the value between a full ranking and itself.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    AdditiveKendallKernel : One item near the top is enough.
    WeightedKendallKernel : Any weights, in quadratic time.

    References
    ----------
    Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.

    Examples
    --------
    >>> MultiplicativeKendallKernel()([[1, 2, 3, 4]], [[2, 1, 3, 4], [1, 2, 4, 3]]).round(2)
    array([[0.54, 0.95]])
    """

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        return _native.Kernel.multiplicative(self._discounts(n_items))


@public("permlearn.kernels")
class WeightedKendallKernel(SummedKernel):
    """K_U for any matrix U, or K_W for a function W, in O(K²) a pair.

    Parameters
    ----------
    weights : array-like of shape (n_items, n_items), or callable
        The matrix U, of which the part above the diagonal counts. Or a vectorised positive definite
        function ``W(a, b, a2, b2)`` of positions from 1, used in place of U[a, b] · U[a2, b2]. A
        function takes no ties, runs on one thread, and pickles only if it can be imported.
    normalize : bool, default=True
        Divide by the value between a full ranking and itself.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    AdditiveKendallKernel, MultiplicativeKendallKernel : Special cases in O(K log K).
    permlearn.LearnedWeightsClassifier : Learns the weights.

    References
    ----------
    Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.

    Examples
    --------
    >>> U = [[0, 3, 2], [0, 0, 1], [0, 0, 0]]
    >>> WeightedKendallKernel(U, normalize=False)([[1, 2, 3]], [[1, 3, 2]])
    array([[12.]])
    >>> WeightedKendallKernel(lambda a, b, a2, b2: 1.0 * (b == b2))([[1, 2, 3]], [[2, 1, 3]])
    array([[0.666...]])
    """

    def __init__(self, weights: Any, *, normalize: bool = True, n_jobs: int | None = None) -> None:
        self.weights = weights
        self.normalize = normalize
        self.n_jobs = n_jobs

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        return _native.Kernel.matrix(self._check_weights(self.weights, "weights", n_items, order=2))

    def _as_supported(self, rankings: Rankings) -> Rankings:
        if callable(self.weights):
            rankings.require_full("WeightedKendallKernel with a function")
        return super()._as_supported(rankings)

    def _gram(self, x: Rankings, y: Rankings | None) -> Floats:
        if not callable(self.weights):
            return super()._gram(x, y)
        divisor = self._divisor_from(own_sum(self.weights, x.n_items))
        out = empty_gram(x, y)
        fill_sums(self.weights, x.values, (x if y is None else y).values, out)
        out /= divisor
        return out

    def _diagonal(self, x: Rankings) -> Floats:
        if not callable(self.weights):
            return super()._diagonal(x)
        own = own_sum(self.weights, x.n_items)
        return np.full(len(x), own / self._divisor_from(own))
