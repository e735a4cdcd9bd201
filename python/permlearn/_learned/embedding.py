"""The embedding Φ^U(σ)[i₁, …, i_d] = U[σ(i₁), …, σ(i_d)], and the weights to start from."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal

from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array, Floats

_LANCZOS_STEPS = 200
# The start gets this much noise, so that it has a part along every eigenvector.
_NOISE = 1e-3
# The residual, as a share of the eigenvalue, at which the search stops.
_TOLERANCE = 1e-9


def embed(weights: Floats, places: Array, out: Floats | None = None) -> Floats:
    """Φ^U of each ranking, flattened. `places` holds positions from 0."""
    n, k = places.shape
    out = np.empty((n, weights.size)) if out is None else out
    for rows in row_chunks(n, 2 * weights.size):
        index = places[rows]
        for _ in range(weights.ndim - 1):
            index = (k * index[:, :, np.newaxis] + places[rows, np.newaxis]).reshape(len(index), -1)
        out[rows] = weights.ravel()[index]
    return out


def kendall_weights(n_items: int, order: int) -> Floats:
    """1 on increasing tuples of positions; for order 1, the position itself."""
    if order == 1:
        return np.arange(1.0, n_items + 1)
    increasing = (np.diff(np.indices((n_items,) * order), axis=0) > 0).all(axis=0)
    return np.asarray(increasing, dtype=np.float64)


def singular_weights(places: Array, contrasts: Floats, start: Floats) -> Floats:
    """The leading left singular vector of the matrices M_c = Σₙ contrasts[n, c] Πₙ ⊗ … ⊗ Πₙ.

    The leading singular value is usually repeated. Of its vectors, this is about the nearest to
    `start`, which makes the choice deterministic.
    """
    places, copy_of = np.unique(places, axis=0, return_inverse=True)
    contrasts = np.array([np.bincount(copy_of.ravel(), column) for column in contrasts.T])
    contrasts /= abs(contrasts).max() or 1
    inverses = np.argsort(places, axis=1)

    def total(weights: Floats, rankings: Array, factors: Floats) -> Floats:
        chunks = row_chunks(len(rankings), 2 * start.size)
        return np.asarray(sum(factors[..., r] @ embed(weights, rankings[r]) for r in chunks))

    def multiply(vector: Floats) -> Floats:
        # Mᵀ permutes by σ and M by σ⁻¹, so that neither K^d × K^d matrix is formed.
        halves = total(vector.reshape(start.shape), places, contrasts).reshape(-1, *start.shape)
        parts = (total(half, inverses, row) for half, row in zip(halves, contrasts, strict=True))
        return np.asarray(sum(parts))

    # A little fixed noise, in case `start` is orthogonal to every leading vector.
    noise = np.random.RandomState(0).standard_normal(start.size)
    vector = _leading_eigenvector(multiply, _unit(_unit(start.ravel()) + _NOISE * _unit(noise)))
    return vector.reshape(start.shape)


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / np.linalg.norm(vector))


def _leading_eigenvector(multiply: Callable[[Floats], Floats], start: Floats) -> Floats:
    """Lanczos without restarts. ARPACK restarts at random, which repeated eigenvalues expose."""
    basis = start[np.newaxis]
    diagonal = []
    off_diagonal: list[float] = []
    for _ in range(_LANCZOS_STEPS):
        product = multiply(basis[-1])
        diagonal.append(basis[-1] @ product)
        # Orthogonalising twice removes what rounding left the first time.
        for _ in range(2):
            product -= basis @ product @ basis
        values, vectors = eigh_tridiagonal(diagonal, off_diagonal)
        leading = vectors[:, -1]
        norm = np.linalg.norm(product)
        if norm * abs(leading[-1]) <= _TOLERANCE * values[-1] * min(1, abs(leading[0]) / _NOISE):
            break
        off_diagonal.append(float(norm))
        basis = np.vstack([basis, product / norm])
    return np.asarray(np.copysign(1, leading[0]) * leading @ basis[: len(leading)])
