"""The unweighted kernels, which take ties and unranked items."""

from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from permlearn import _native
from permlearn._stored.format import public
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_flag, check_number, check_option
from permlearn._utils.typing import Floats
from permlearn.kernels._base import RankingKernel


@public("permlearn.kernels")
class KendallKernel(RankingKernel):
    """Kendall's τ as a kernel: ⟨φ, φ′⟩ / P, for the Kemeny embedding φ and P pairs of items.

    Parameters
    ----------
    missing : {"ignore", "average"}, default="ignore"
        A pair with an unranked item is 0, or its mean over the places that the item could take.
    normalize : bool, default=True
        If False, (⟨φ, φ′⟩ + P) / 2: for full rankings, the number of concordant pairs.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    MallowsKernel : A nonlinear kernel of the same pairs.
    AverageKendallKernel : Weighs the top most.
    permlearn.metrics.pairwise_kendall_tau_b : Corrected for ties, as a correlation.

    References
    ----------
    Jiao and Vert, "The Kendall and Mallows Kernels for Permutations", 2015.

    Examples
    --------
    >>> KendallKernel()([[1, 2, 3]], [[2, 1, 3], [3, 2, 1]]).round(2)
    array([[ 0.33, -1.  ]])
    """

    def __init__(
        self, missing: str = "ignore", *, normalize: bool = True, n_jobs: int | None = None
    ) -> None:
        self.missing = missing
        self.normalize = normalize
        self.n_jobs = n_jobs

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        missing = check_option(self.missing, "missing", ("ignore", "average"))
        return _native.Kernel.kendall(check_flag(self.normalize, "normalize"), missing == "average")


@public("permlearn.kernels")
class MallowsKernel(RankingKernel):
    """exp(−gamma · d), where d = ½‖φ − φ′‖₁ is the Kendall distance of the Kemeny embeddings.

    Parameters
    ----------
    gamma : float, optional
        By default, 1 over the number of pairs of items; or, if `gamma_bounds` are given, their
        geometric mean.
    gamma_bounds : pair of float or "fixed", default="fixed"
        The range within which a Gaussian process tunes `gamma`.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    See Also
    --------
    KendallKernel : The linear kernel of the same pairs.
    permlearn.metrics.pairwise_kendall_distances : The distances themselves.

    References
    ----------
    Jiao and Vert, "The Kendall and Mallows Kernels for Permutations", 2015.

    Examples
    --------
    >>> MallowsKernel(gamma=1.0)([[1, 2, 3]], [[1, 2, 3], [2, 1, 3]]).round(2)
    array([[1.  , 0.37]])
    """

    def __init__(
        self, gamma: float | None = None, *, gamma_bounds: Any = "fixed", n_jobs: int | None = None
    ) -> None:
        self.gamma = gamma
        self.gamma_bounds = gamma_bounds
        self.n_jobs = n_jobs

    @property
    def hyperparameter_gamma(self) -> Hyperparameter:
        return Hyperparameter("gamma", "numeric", self._bounds() or "fixed")

    @property
    def theta(self) -> Floats:
        """The logarithm of gamma, or nothing if that is fixed."""
        bounds = self._bounds()
        if bounds is None:
            return np.empty(0)
        if self.gamma is None:
            return np.asarray(np.log(bounds).mean(keepdims=True))
        return np.log([check_number(self.gamma, "gamma", positive=True)])

    @theta.setter
    def theta(self, theta: Floats) -> None:
        Kernel.theta.fset(self, theta)

    def _bounds(self) -> tuple[float, float] | None:
        bounds = self.gamma_bounds
        if isinstance(bounds, str) and bounds == "fixed":
            return None
        if np.shape(bounds) == (2,):
            low, high = (check_number(bound, "gamma_bounds", positive=True) for bound in bounds)
            if low <= high:
                return low, high
        raise ValueError(f'gamma_bounds must be "fixed" or a pair (low, high); got {bounds!r}.')

    def _gradient(self, values: Floats) -> Floats:
        if self._bounds() is None:
            return super()._gradient(values)
        require_memory(values.nbytes, "The kernel's gradient", "Pass fewer rows.")
        # With k = exp(−gamma·d), the derivative by log gamma is −gamma·d·k = k·log k.
        return np.asarray(xlogy(values, values))[:, :, np.newaxis]

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        is_fixed = self._bounds() is None
        if self.gamma is not None:
            return _native.Kernel.mallows(check_number(self.gamma, "gamma"))
        default = 2 / (n_items * (n_items - 1)) if is_fixed else np.exp(self.theta[0])
        return _native.Kernel.mallows(default)
