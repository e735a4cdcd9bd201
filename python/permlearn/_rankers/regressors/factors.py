"""Cholesky factors of kernel matrices, and products with them, which take half the usual time.

The wheels of NumPy and SciPy each bring a BLAS, whose threads spin while they wait for work. Taking
turns between the two is slower than using one thread, so ridge's solvers multiply with `product`,
which is SciPy's, and not with `@`.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from permlearn._utils.typing import Array, Floats, Ints

# A landmark adds nothing if the others explain all but this share of the kernel's diagonal.
_LEAST_PIVOT = 1e-10
# An eigenvalue below this share of the largest is rounding error.
LEAST_EIGENVALUE = 1e-12
# Whitening multiplies a rounding error by ‖R_j‖, and the feature itself is about 1/‖R_j‖. Up to
# this ‖R_j‖², single precision leaves every feature two good digits.
_MOST_AMPLIFICATION = 1e5
# Sums of squares of kernel values up to this size stay within single precision's range.
_MOST_SINGLE_SIZE = 1e10
# More than the relative error of a long sum in single precision.
_SINGLE_ROUNDING = 1e-5
# Up to this many rows, halving a triangle saves less than the calls cost.
_SMALL_TRIANGLE = 70


class Whitener(NamedTuple):
    """Turns kernel values against the landmarks into Nyström features."""

    kept: Ints
    """The landmarks that are needed."""
    matrix: Floats
    """R, with a row for each feature, such that RᵀR is the inverse of their kernel matrix."""
    is_triangular: bool
    suits_single_precision: bool

    @classmethod
    def of(cls, gram: Floats, is_semidefinite: bool) -> "Whitener":
        size = gram.diagonal().max()
        if not (is_semidefinite and size > 0):
            return cls(np.arange(len(gram)), principal_whitener(gram).T, False, False)
        factor, pivots, rank, _ = linalg.lapack.dpstrf(gram, tol=_LEAST_PIVOT * size, lower=True)
        root = _inverse_triangle(np.asfortranarray(np.tril(factor[:rank, :rank])))
        amplification = size * np.einsum("ij,ij->i", root, root).max()
        is_in_range = 1 / _MOST_SINGLE_SIZE < size < _MOST_SINGLE_SIZE
        return cls(
            pivots[:rank] - 1, root, True, is_in_range and amplification <= _MOST_AMPLIFICATION
        )

    @property
    def rank(self) -> int:
        return len(self.matrix)

    def precision_for(self, dtype: Any) -> Any:
        """The precision that the kernel's values need, for features in `dtype`."""
        return dtype if self.suits_single_precision else np.float64

    def whitened(self, similarities: Floats, dtype: Any) -> Array:
        """The features of some rows. `similarities` may be overwritten."""
        if not self.is_triangular:
            return np.asarray(product(similarities, self.matrix.T), dtype)
        similarities = np.require(similarities, self.precision_for(dtype), ["C", "W"])
        return np.asarray(times_root(similarities, self.matrix), dtype)

    def unwhitened(self, slopes: Floats) -> Floats:
        """From coefficients of the features to coefficients of the kernel values."""
        return product(self.matrix.T, slopes)


def principal_whitener(gram: Floats) -> Floats:
    """A whitener from the positive eigenvalues, with a column for each feature."""
    spectrum, vectors = np.linalg.eigh(gram)
    kept = spectrum > LEAST_EIGENVALUE * abs(spectrum).max()
    return np.asarray(vectors[:, kept] / np.sqrt(spectrum[kept]))


def solve(matrix: Floats, alpha: float, right: Floats) -> Floats:
    """Solve (matrix + alpha·I) x = right for a symmetric matrix, which is changed."""
    if len(matrix) == 0:
        return right
    matrix[np.diag_indices(len(matrix))] += alpha
    try:
        return np.asarray(linalg.cho_solve(linalg.cho_factor(matrix.T), right))
    except linalg.LinAlgError:  # The kernel is indefinite, or alpha is too small to matter.
        return np.asarray(linalg.lstsq(matrix, right)[0])


def inverse_root(matrix: Floats, alpha: float) -> Floats:
    """The lower triangular R with RᵀR = (matrix + alpha·I)⁻¹. The symmetric matrix is changed."""
    if len(matrix) == 0:
        return matrix
    matrix.flat[:: len(matrix) + 1] += alpha
    factor, failure = linalg.lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failure:
        raise linalg.LinAlgError("The matrix is not positive definite.")
    return _inverse_triangle(factor)


def steady_inverse_root(gram: Floats, alpha: float) -> Floats:
    """The same for a sum of outer products, which only rounding errors can make indefinite."""
    try:
        return inverse_root(gram.copy(), alpha)
    except linalg.LinAlgError:
        return inverse_root(gram + _SINGLE_ROUNDING * np.diag(gram.diagonal()), alpha)


def product(left: Array, right: Array) -> Array:
    """left · right, in C order, by SciPy's BLAS."""
    if left.size == 0 or right.size == 0:
        return np.asarray(left @ right)
    multiply = linalg.get_blas_funcs("gemm", [left, right])
    # BLAS takes Fortran order, so it computes rightᵀ · leftᵀ. Its flags save copying either side.
    transposes_left = left.flags.f_contiguous
    transposes_right = right.flags.f_contiguous
    first = right if transposes_right else right.T
    second = left if transposes_left else left.T
    return np.asarray(
        multiply(1.0, first, second, trans_a=transposes_right, trans_b=transposes_left).T
    )


def times_square(root: Floats, right: Floats) -> Floats:
    """RᵀR · right, for a lower triangular R."""
    if len(root) == 0:
        return right
    half = linalg.blas.dtrmm(1.0, root, right, lower=True)
    return np.asarray(
        linalg.blas.dtrmm(1.0, root, half, lower=True, trans_a=True, overwrite_b=True)
    )


def times_root(features: Array, root: Floats) -> Array:
    """features · Rᵀ for a lower triangular R, in place and in the features' precision."""
    if features.size == 0:
        return features
    multiply = linalg.get_blas_funcs("trmm", [features])
    root = root.astype(features.dtype, order="F", copy=False)
    return np.asarray(multiply(1.0, root, features.T, lower=True, overwrite_b=True).T)


def upper_gram(features: Array) -> Array:
    """The upper triangle of featuresᵀ · features, with zeros below it."""
    if features.size == 0:
        return np.zeros((features.shape[1],) * 2)
    square = linalg.get_blas_funcs("syrk", [features])
    return np.asarray(square(1.0, features.T, lower=True).T)


def _inverse_triangle(factor: Floats) -> Floats:
    """In place, by halves: that is twice as fast as LAPACK's routine in OpenBLAS.

    The inverse of [[A, 0], [B, C]] is [[A⁻¹, 0], [−C⁻¹·B·A⁻¹, C⁻¹]].
    """
    if len(factor) <= _SMALL_TRIANGLE:
        factor[:] = linalg.lapack.dtrtri(factor, lower=True)[0]
        return factor
    half = len(factor) // 2
    first = _inverse_triangle(factor[:half, :half])
    second = _inverse_triangle(factor[half:, half:])
    corner = linalg.blas.dtrmm(-1.0, first, factor[half:, :half], side=True, lower=True)
    factor[half:, :half] = linalg.blas.dtrmm(1.0, second, corner, lower=True, overwrite_b=True)
    return factor
