"""Positive semidefinite kernels on rankings.

``kernel(X, Y=None)`` gives the float64 Gram matrix. Each class is a scikit-learn Gaussian process
kernel, which ``SVC``, ``KernelRidge``, ``KernelPCA`` and ``Nystroem`` also call once for the whole
matrix. Positions run from 1, the best. For a matrix U of weights on pairs of positions,

    K_U(σ, σ′) = Σ U[σ(i), σ(j)] · U[σ′(i), σ′(j)] over the (i, j) that both put in that order.

With ``normalize=True`` a sum is divided by its value between a full ranking and itself.

References
----------
Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.
"""

from permlearn.kernels._high_order import HighOrderKendallKernel, HighOrderKernel
from permlearn.kernels._kendall import KendallKernel, MallowsKernel
from permlearn.kernels._weighted import (
    AdditiveKendallKernel,
    AverageKendallKernel,
    MultiplicativeKendallKernel,
    TopKKendallKernel,
    WeightedKendallKernel,
)

__all__ = [
    "AdditiveKendallKernel",
    "AverageKendallKernel",
    "HighOrderKendallKernel",
    "HighOrderKernel",
    "KendallKernel",
    "MallowsKernel",
    "MultiplicativeKendallKernel",
    "TopKKendallKernel",
    "WeightedKendallKernel",
]
