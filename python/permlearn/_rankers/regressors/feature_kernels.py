"""The `kernel` argument of the ridge rankers: a name, "precomputed" or a kernel object."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.preprocessing import StandardScaler

from permlearn import _native
from permlearn._rankers.offsets import find_origin, shifted
from permlearn._rankers.regressors import factors
from permlearn._tables.rows import capped, distinct_rows
from permlearn._tables.scaling import without_strays
from permlearn._utils.params import check_finite, check_option
from permlearn._utils.typing import Array, Floats
from permlearn._utils.warn import warn
from permlearn.kernels import MallowsKernel
from permlearn.kernels._base import RankingKernel

_SQUARED_SCALE = ("rbf", "poly", "polynomial", "sigmoid")
_LINEAR_SCALE = ("laplacian", "chi2")
# These need positive features, which must not be centred.
NEED_POSITIVE = ("chi2", "additive_chi2")
# exp(−gamma · Euclidean distance), which only the blend uses.
EXPONENTIAL = "exponential"
_SEMIDEFINITE = ("rbf", EXPONENTIAL, "laplacian", "linear", "cosine", "poly", "polynomial", "chi2")
# Four times this must not overflow.
_LARGEST_SQUARE = 1e307
# The values of this many rows stay in the cache until they are rounded to single precision.
_CACHED_ROWS = 256
_SIZE_SAMPLE = 100
_GAMMA_FACTORS = np.geomspace(0.003, 30, 9)

Similarity = Callable[[Any], Floats]
"""The kernel between its argument's rows and some that are fixed."""
Product = Callable[[Array, Array], Array]
"""A matrix product. `factors` says why it matters whose it is."""


def is_semidefinite(kernel: Any) -> bool:
    return isinstance(kernel, str) and kernel in _SEMIDEFINITE


def check_kernel(kernel: Any) -> None:
    if not callable(kernel):
        check_option(kernel, "kernel", [*sorted(kernel_metrics()), "precomputed"])


def warn_if_unused(name: str, value: Any, kernel: Any) -> None:
    """For the option `gamma` or `gammas`."""
    takes_gamma = isinstance(kernel, MallowsKernel) or kernel in _SQUARED_SCALE + _LINEAR_SCALE
    if value is not None and not takes_gamma:
        warn(
            f"{name} has no effect with kernel={kernel!r}. It is for MallowsKernel on its own and "
            f"for {', '.join(map(repr, _SQUARED_SCALE + _LINEAR_SCALE))}."
        )


def size(kernel: Any, gamma: float | None, X: Any) -> float:
    """The typical value on the kernel's diagonal, which sets the scale of alpha."""
    if kernel == "rbf":
        return 1.0
    every = np.arange(X.shape[0])
    sample = every[:: -(-len(every) // _SIZE_SAMPLE)]
    values = abs(TrainingKernel(kernel, gamma, X, every)(sample, sample))
    return float(values.diagonal().mean() or values.mean() or 1)


def basis(kernel: Any, X: Any, rows: Array) -> Any:
    """What `similarity_to` takes: some training rows, or their columns if precomputed."""
    return rows if kernel == "precomputed" else X[rows]


def similarity_to(
    kernel: Any, gamma: float | None, against: Any, dtype: Any = float, product: Product = np.matmul
) -> Similarity:
    """Its values have at least the precision of `dtype`."""
    if isinstance(kernel, str) and kernel in ("rbf", EXPONENTIAL) and not issparse(against):
        gamma = 1 / against.shape[1] if gamma is None else gamma
        return _Decay(against, gamma, kernel == "rbf", dtype, product)
    return partial(_evaluate, kernel, gamma, against=against)


class _Decay:
    """A kernel that falls with the Euclidean distance: one matrix product, and one native pass."""

    def __init__(
        self, against: Floats, gamma: float, is_gaussian: bool, dtype: Any, product: Product
    ) -> None:
        self._origin = find_origin(against)
        self._against = shifted(against, self._origin)
        self._norms = _squared_norms(self._against)
        self._gamma = gamma
        self._is_gaussian = is_gaussian
        self._dtype = dtype
        self._product = product

    def __call__(self, X: Any) -> Floats:
        X = shifted(X.toarray() if issparse(X) else X, self._origin)
        if self._dtype is not np.float32:
            return self._in_double_precision(X)
        values: Array = np.empty((len(X), len(self._against)), self._dtype)
        for start in range(0, len(X), _CACHED_ROWS):
            rows = slice(start, start + _CACHED_ROWS)
            values[rows] = self._in_double_precision(X[rows])
        return values

    def _in_double_precision(self, X: Floats) -> Floats:
        norms = _squared_norms(X)
        values = np.ascontiguousarray(self._product(X, self._against.T))
        _native.decay_with_distance(values, norms, self._norms, self._gamma, self._is_gaussian)
        return values


def _squared_norms(X: Floats) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", X, X)
    if not norms.max(initial=0) < _LARGEST_SQUARE:
        raise ValueError("X holds values so large that distances overflow; scale them down.")
    return norms


def _evaluate(kernel: Any, gamma: float | None, X: Any, against: Any) -> Floats:
    if kernel == "precomputed":
        values = X[:, against]
    elif isinstance(kernel, RankingKernel):
        if gamma is not None and isinstance(kernel, MallowsKernel):
            kernel = clone(kernel).set_params(gamma=gamma)
        values = kernel(X, against)
    else:
        if kernel == "rbf" or (isinstance(kernel, Kernel) and kernel.is_stationary()):
            origin = find_origin(against)
            is_square = X is against
            against = shifted(against, origin)
            X = against if is_square else shifted(X, origin)
        if kernel in NEED_POSITIVE and not issparse(X):
            # scikit-learn's χ² kernels fail on read-only arrays, which pandas gives.
            X = np.require(X, requirements="W")
            against = np.require(against, requirements="W")
        options = {} if gamma is None or callable(kernel) else {"gamma": gamma}
        values = pairwise_kernels(X, against, metric=kernel, filter_params=True, **options)
    return check_finite(values.toarray() if issparse(values) else values, "The kernel matrix")


@dataclass(frozen=True)
class TrainingKernel:
    """The kernel among some `rows` of the training features."""

    kernel: Any
    gamma: float | None
    X: Any
    rows: Array

    def __call__(self, first: Array, second: Array, dtype: Any = float) -> Floats:
        """Between `rows[first]` and `rows[second]`, in at least the precision of `dtype`."""
        against = basis(self.kernel, self.X, self.rows[second])
        is_square = first is second and self.kernel != "precomputed"
        similarity = similarity_to(self.kernel, self.gamma, against, dtype, factors.product)
        return similarity(against if is_square else self.X[self.rows[first]])


def gamma_grid(kernel: Any, given: list[float] | None, X: Any, weights: Floats) -> list[Any]:
    """The gammas to try, or `[None]` if there is nothing to tune."""
    if kernel not in _SQUARED_SCALE + _LINEAR_SCALE:
        return [*given] if given and isinstance(kernel, MallowsKernel) else [None]
    if given:
        return [*given]
    features = X if issparse(X) else without_strays(X, capped(weights))
    variances = fit_scaler(features, weights)[1].var_
    spread = np.sum(variances if kernel in _SQUARED_SCALE else np.sqrt(variances))
    return [float(factor / (spread or 1)) for factor in _GAMMA_FACTORS]


def fit_scaler(X: Any, weights: Floats) -> tuple[Floats, StandardScaler]:
    """An origin, and a scaler for the features relative to it, with extreme weights capped."""
    _, rows, totals, _ = distinct_rows(X, weights)
    origin = find_origin(X)
    scaler = StandardScaler(with_mean=False)
    scaler.fit(shifted(X[rows], origin), sample_weight=totals / totals.max())
    return np.zeros(X.shape[1]) if origin is None else origin, scaler
