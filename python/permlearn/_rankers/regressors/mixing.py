"""Finds the convex combination of the members' estimates with the least squared error."""

from itertools import compress

import numpy as np
from scipy.optimize import nnls

from permlearn._utils.typing import Floats

# One blend for all columns is averaged over this many resamples, since a few rows can decide it.
_RESAMPLES = 50
# A pair's own blend is shrunk toward the common one, which counts as this many rows that rank
# it. So with few rows the pairs agree, and with thousands each takes the members that suit it.
_PRIOR_ROWS = 300
# Each pair takes a call to the solver. With more pairs than this, they share one blend.
_MOST_PAIRS = 500


def mixing_shares(
    estimates: list[Floats],
    values: Floats,
    weights: Floats,
    is_pairwise: bool,
    rng: np.random.RandomState,
) -> Floats:
    """The members' weights: a row for each member, and a column for each pair or one for all.

    Columns that are not pairs are compared with one another when decoding, so they share a blend.
    """
    # A member with non-finite estimates gets the weight 0.
    is_finite = np.array([np.isfinite(estimate).all() for estimate in estimates])
    errors = np.stack([(one - values) * np.sqrt(weights) for one in compress(estimates, is_finite)])
    if is_pairwise and values.shape[1] <= _MOST_PAIRS:
        grams = np.einsum("arc,brc->cab", errors, errors)
        rows_per_pair = np.count_nonzero(np.broadcast_to(weights, values.shape)) / len(grams)
        grams += grams.mean(axis=0) * _PRIOR_ROWS / max(rows_per_pair, 1)
        mixtures = np.column_stack([_best_mixture(gram) for gram in grams])
    else:
        by_row = errors.transpose(1, 0, 2) @ errors.transpose(1, 2, 0)
        grams = np.tensordot(rng.exponential(size=(_RESAMPLES, len(values))), by_row, 1)
        mixtures = np.mean([_best_mixture(gram) for gram in grams], axis=0)[:, np.newaxis]
    shares = np.zeros((len(estimates), mixtures.shape[1]))
    shares[is_finite] = mixtures
    return shares


def _best_mixture(gram: Floats) -> Floats:
    """Minimise wᵀ·gram·w over the w ≥ 0 that sum to 1.

    With RᵀR = gram, NNLS minimises ‖R·w‖² + (Σw − 1)². For any sum of w its best direction is the
    one that is wanted, so only the scale has to be restored.
    """
    spectrum, vectors = np.linalg.eigh(gram)
    root = np.sqrt(spectrum.clip(0) / (spectrum[-1] or 1))[:, np.newaxis] * vectors.T
    shares = nnls(np.vstack([root, np.ones(len(gram))]), np.eye(len(gram) + 1)[-1])[0]
    return np.asarray(shares / shares.sum())
