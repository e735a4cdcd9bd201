"""Simultaneous intervals for the ranks of estimates (Mogstad, Romano, Shaikh and Wilhelm 2024).

Each ordered pair has the hypothesis that j is not above k. The stepdown method rejects those whose
standardised difference exceeds the quantile of the largest such noise among the hypotheses that
are still open, and repeats. An item's rank then lies between those known to be above and below it.
"""

import numpy as np
from scipy.special import ndtr

from permlearn._utils.typing import Floats, Ints, Mask

# 20,000 draws place a critical value to about half a percent, and 2,000 to about 1.5%.
_MOST_DRAWS, _LEAST_DRAWS = 20_000, 2000
# Draws times pairs for one step: about a third of a second.
_MOST_WORK = 2e8


def rank_intervals(estimates: Floats, covariance: Floats, confidence: float) -> tuple[Ints, Ints]:
    """The best and the worst rank of each, the largest estimate being first."""
    variances = covariance.diagonal()
    errors = np.sqrt((variances[:, np.newaxis] + variances - 2 * covariance).clip(1e-300))
    leads = (estimates[:, np.newaxis] - estimates) / errors
    n_draws = int(min(_MOST_DRAWS, _MOST_WORK / len(estimates) ** 2))
    if n_draws < _LEAST_DRAWS:
        is_above = _by_holm(leads, confidence)
    else:
        is_above = _by_simulation(leads, errors, _noise(covariance, n_draws), confidence)
    return 1 + is_above.sum(axis=0), len(estimates) - is_above.sum(axis=1)


def _noise(covariance: Floats, n_draws: int) -> Floats:
    spectrum, vectors = np.linalg.eigh(covariance)
    root = (vectors * np.sqrt(spectrum.clip(0))) @ vectors.T
    return np.asarray(root @ np.random.default_rng(0).standard_normal((len(root), n_draws)))


def _by_simulation(leads: Floats, errors: Floats, noise: Floats, confidence: float) -> Mask:
    is_open = ~np.eye(len(leads), dtype=bool)
    while True:
        largest = np.zeros(noise.shape[1])
        for item, others in enumerate(is_open):
            differences = (noise[item] - noise[others]) / errors[item, others, np.newaxis]
            largest = np.maximum(largest, differences.max(axis=0, initial=0))
        rejected = is_open & (leads > np.quantile(largest, confidence))
        if not rejected.any():
            return ~is_open & ~np.eye(len(leads), dtype=bool)
        is_open &= ~rejected


def _by_holm(leads: Floats, confidence: float) -> Mask:
    """The same steps with Bonferroni's bound for the quantile: a little wider, and no draws."""
    n_pairs, is_above = len(leads) * (len(leads) - 1), np.zeros(leads.shape, dtype=bool)
    pvalues, n_rejected = ndtr(-leads), -1
    while n_rejected < (n_rejected := int(is_above.sum())):
        is_above = pvalues < (1 - confidence) / (n_pairs - n_rejected)
    return is_above
