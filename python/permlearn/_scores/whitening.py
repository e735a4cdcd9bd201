"""Whitens the covariates, so that the optimiser and the faint penalty work alike for any units.

A *basis* B maps the columns to their whitened form, Z·B, and the fitted parameters back to the
coefficients, B·x.
"""

import numpy as np

from permlearn._scores.contests import Contests
from permlearn._utils.typing import Floats, Mask

# A value is stray if it is this many times the median size of its column's values other than 0.
_STRAY = 100


def within_contests(contests: Contests) -> Floats:
    """Centre the covariates within each contest.

    A column that is constant there becomes exactly 0.
    """
    if not contests.covariates.size:
        return contests.covariates
    values = _from_winner(contests)
    return np.asarray(values - contests.by_entry(contests.contest_means(values)))


def across_contests(contests: Contests) -> tuple[Floats, Floats]:
    """The means of the `by_item` columns, and the columns less those. A constant becomes 0."""
    offsets = contests.by_item - contests.by_item[0]
    mean = contests.weights @ offsets / contests.weights.sum()
    return contests.by_item[0] + mean, offsets - mean


def stray_factors(centred: Floats) -> Floats:
    """For each row, how many times too large its stray values are; 1 if it has none."""
    factors = np.ones(len(centred))
    for sizes in abs(centred.T):
        if sizes.any():
            ratios = sizes / np.median(sizes[sizes > 0])
            factors = np.maximum(factors, np.where(ratios > _STRAY, ratios, 1))
    return factors


def stray_contests(contests: Contests, centred: Floats) -> Mask:
    """Which contests have a covariate with a stray value."""
    return np.asarray(np.maximum.reduceat(stray_factors(centred), contests.starts[:-1]) > 1)


def whitened_covariates(contests: Contests, basis: Floats) -> Floats:
    centred = within_contests(contests)
    # A stray value drags its contest's mean along, and the other entries would lose their digits to
    # it. The winner's value serves as well for an origin.
    is_stray = stray_contests(contests, centred)
    if is_stray.any():
        from_winner = _from_winner(contests)
        centred = np.where(contests.by_entry(is_stray)[:, np.newaxis], from_winner, centred)
    return np.asarray(centred @ basis)


def correlations(centred: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The columns' correlations, and their standard deviations. No column may be all 0.

    A row with a stray value is scaled down to an ordinary size, or that one value would set the
    unit of its column, and with it the strength of the penalty. Scaling whole rows keeps every
    linear relation between the columns.
    """
    ordinary = centred / stray_factors(centred)[:, np.newaxis]
    sizes = abs(ordinary).max(axis=0, initial=0)
    scaled = ordinary / sizes
    gram = (scaled.T * (weights / weights.sum())) @ scaled
    spreads = np.sqrt(gram.diagonal())
    return gram / np.outer(spreads, spreads), sizes * spreads


def whitening_basis(centred: Floats, weights: Floats) -> Floats:
    if not centred.shape[1]:
        return np.empty((0, 0))
    gram, spreads = correlations(centred, weights)
    return np.asarray((np.linalg.inv(np.linalg.cholesky(gram)) / spreads).T)


def _from_winner(contests: Contests) -> Floats:
    return contests.covariates - contests.by_entry(contests.covariates[contests.starts[:-1]])
