"""The unweighted kernels, which take ties and unranked items."""

from permlearn import _native
from permlearn._utils.params import check_flag, check_number, check_option
from permlearn._utils.storing import public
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
        By default, 1 over the number of pairs of items.
    n_jobs : int, optional

    Examples
    --------
    >>> MallowsKernel(gamma=1.0)([[1, 2, 3]], [[1, 2, 3], [2, 1, 3]]).round(2)
    array([[1.  , 0.37]])
    """

    def __init__(self, gamma: float | None = None, *, n_jobs: int | None = None) -> None:
        self.gamma = gamma
        self.n_jobs = n_jobs

    def _native_kernel(self, n_items: int) -> _native.Kernel:
        if self.gamma is None:
            return _native.Kernel.mallows(2 / (n_items * (n_items - 1)))
        return _native.Kernel.mallows(check_number(self.gamma, "gamma"))
