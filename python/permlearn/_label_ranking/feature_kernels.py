"""The `kernel` argument of the ridge rankers: a name, "precomputed" or a kernel object."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.preprocessing import StandardScaler

from permlearn._label_ranking.offsets import find_origin, shifted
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
_SIZE_SAMPLE = 100
_GAMMA_FACTORS = np.geomspace(0.003, 30, 9)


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


def size(kernel: Any, gamma: float | None, X: Any, rows: Array) -> float:
    """The typical value on the kernel's diagonal, which sets the scale of alpha."""
    sample = np.arange(len(rows))[:: -(-len(rows) // _SIZE_SAMPLE)]
    values = abs(between_rows(kernel, gamma, X, rows, sample, sample))
    return float(values.diagonal().mean() or values.mean() or 1)


def basis(kernel: Any, X: Any, rows: Array) -> Any:
    """What `evaluate` compares against: some training rows, or their columns if precomputed."""
    return rows if kernel == "precomputed" else X[rows]


def evaluate(kernel: Any, gamma: float | None, X: Any, against: Any) -> Floats:
    if kernel == "precomputed":
        values = X[:, against]
    elif isinstance(kernel, RankingKernel):
        if gamma is not None and isinstance(kernel, MallowsKernel):
            kernel = clone(kernel).set_params(gamma=gamma)
        values = kernel(X, against)
    else:
        if kernel == "rbf" or (isinstance(kernel, Kernel) and kernel.is_stationary()):
            origin, is_square = find_origin(against), X is against
            against = shifted(against, origin)
            X = against if is_square else shifted(X, origin)
        if kernel in NEED_POSITIVE and not issparse(X):
            # scikit-learn's χ² kernels fail on read-only arrays, which pandas gives.
            X, against = np.require(X, requirements="W"), np.require(against, requirements="W")
        options = {} if gamma is None or callable(kernel) else {"gamma": gamma}
        values = pairwise_kernels(X, against, metric=kernel, filter_params=True, **options)
    return check_finite(values.toarray() if issparse(values) else values, "The kernel matrix")


def between_rows(
    kernel: Any, gamma: float | None, X: Any, rows: Array, first: Array, second: Array
) -> Floats:
    """The kernel between `rows[first]` and `rows[second]` of the training features."""
    against = basis(kernel, X, rows[second])
    is_square = first is second and kernel != "precomputed"
    return evaluate(kernel, gamma, against if is_square else X[rows[first]], against)


def gamma_grid(
    kernel: Any, given: list[float] | None, X: Any, rows: Array, weights: Floats
) -> list[float | None]:
    """The gammas to try, or `[None]` if there is nothing to tune."""
    if kernel not in _SQUARED_SCALE + _LINEAR_SCALE:
        return [*given] if given and isinstance(kernel, MallowsKernel) else [None]
    if given:
        return [*given]
    features = X[rows] if issparse(X) else without_strays(X[rows], capped(weights))
    variances = fit_scaler(features, weights)[1].var_
    spread = np.sum(variances if kernel in _SQUARED_SCALE else np.sqrt(variances))
    return [float(factor / (spread or 1)) for factor in _GAMMA_FACTORS]


def fit_scaler(X: Any, weights: Floats) -> tuple[Floats, StandardScaler]:
    """An origin, and a scaler for the features relative to it, with extreme weights capped."""
    _, rows, totals = distinct_rows([X], weights)
    origin = find_origin(X)
    scaler = StandardScaler(with_mean=False)
    scaler.fit(shifted(X[rows], origin), sample_weight=totals / totals.max())
    return np.zeros(X.shape[1]) if origin is None else origin, scaler


def whitener(gram: Floats) -> Floats:
    """The matrix that turns kernel values against the landmarks into Nyström features."""
    spectrum, vectors = np.linalg.eigh(gram)
    kept = spectrum > 1e-12 * abs(spectrum).max()
    return np.asarray(vectors[:, kept] / np.sqrt(spectrum[kept]))
