"""Whether the rankings agree at all."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from permlearn._core.batch import weigh_only
from permlearn._core.checks import check_rankings
from permlearn._core.counting import margins_by_row
from permlearn._utils.params import check_sample_weight
from permlearn._utils.storing import public
from permlearn.stats._results import TestResult


@public("permlearn.stats")
def kendall_w(Y: Any, *, sample_weight: Any = None) -> TestResult:
    """Measure how far the rankings agree, from 0 to 1, and test whether they do at all.

    Parameters
    ----------
    Y : array-like or SparseRankings of shape (n_rankings, n_items)
        May have ties, but no unranked items; see `permlearn.rankings.fill_unranked`.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row was seen.

    Returns
    -------
    TestResult
        With ``statistic``, Kendall's concordance W corrected for ties, and ``pvalue``, that of
        Friedman's χ² test against rankings drawn at random.

    See Also
    --------
    describe : What they agree on.
    compare_groups : Whether groups agree on different things.

    References
    ----------
    Kendall and Babington Smith, "The Problem of m Rankings", 1939.

    Examples
    --------
    >>> round(kendall_w([[1, 2, 3], [1, 3, 2], [1, 2, 3]]).statistic, 3)
    0.778
    """
    rankings = check_rankings(Y)
    weights = check_sample_weight(sample_weight, len(rankings))
    is_answer = (weights > 0) & ~np.isnan(rankings.values).all(axis=1)
    if not is_answer.all():
        # In place of dropping rows, so that an error names the caller's own.
        rankings = replace(rankings, values=np.where(is_answer[:, np.newaxis], rankings.values, 0))
        weights = weigh_only(weights, is_answer)
    rankings.require_complete("kendall_w")
    # W is the variance of the items' mean ranks over the mean variance within a row. Ties shrink
    # the latter, which is all that the usual correction says.
    shares, means, within = weights / weights.sum(), np.zeros(rankings.n_items), 0.0
    for rows, centred, _ in margins_by_row(rankings):
        means += shares[rows] @ centred
        within += shares[rows] @ np.square(centred).sum(axis=1)
    if not within:
        raise ValueError("Every row of Y ties all its items, so there is no order to agree on.")
    statistic, freedom = min(float(means @ means / within), 1.0), rankings.n_items - 1
    return TestResult(statistic, float(chdtrc(freedom, weights.sum() * freedom * statistic)))
