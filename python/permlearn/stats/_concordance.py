"""Whether the rankings agree at all."""

from typing import Any

import numpy as np
from scipy.special import bdtr, chdtrc

from permlearn._core.batch import Batch
from permlearn._core.checks import check_batch
from permlearn._core.connections import item_groups
from permlearn._core.lists import Lists, lists_of
from permlearn._scores.optimize import by_diagonal, solve_linear
from permlearn._scores.schedule import Schedule
from permlearn._scores.spread import Spread
from permlearn._stored.format import public
from permlearn._utils.memory import row_chunks
from permlearn._utils.params import are_counts
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Floats
from permlearn.stats._results import TestResult

# With fewer rows than this for each item, the χ² approximation is poor, so a permutation test is
# used. It is skipped beyond this many entries, and where the χ² p-value, which is conservative in
# its tail, is smaller than the shuffles can resolve.
_FEW_ROWS = 10
_MOST_SHUFFLED_ENTRIES = 2000
_SHUFFLES = 9999
_RESOLVED = 1e-3
# A shuffle that equals the observed statistic but for rounding is as extreme as it.
_TIE_TOLERANCE = 1e-7


@public("permlearn.stats")
def kendall_w(Y: Any, *, sample_weight: Any = None) -> TestResult:
    """Measure how far the rankings agree, from 0 to 1, and test whether they do at all.

    The test is Friedman's, corrected for ties, and with unranked items that of Skillings and Mack.
    W is its statistic over Σ (items ranked in the row − 1). The p-value is exact for two items,
    from shuffling each row where there are under 10 rows for each item, and otherwise from χ².

    Parameters
    ----------
    Y : array-like or SparseRankings of shape (n_rankings, n_items)
        May have ties and unranked items.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row was seen.

    Returns
    -------
    TestResult
        With ``statistic``, Kendall's concordance W, and ``pvalue``, against rankings drawn at
        random.

    See Also
    --------
    describe : What they agree on.
    compare_groups : Whether groups agree on different things.

    References
    ----------
    Kendall and Babington Smith, "The Problem of m Rankings", 1939. Skillings and Mack, "On the Use
    of a Friedman-Type Statistic in Balanced and Unbalanced Block Designs", 1981.

    Examples
    --------
    >>> round(kendall_w([[1, 2, 3], [1, 3, 2], [1, 2, 3]]).statistic, 3)
    0.778
    """
    batch = check_batch(Y)
    return concordance(batch, batch.check_weights(sample_weight))


def concordance(batch: Batch, weights: Floats) -> TestResult:
    rows = np.flatnonzero(weights * batch.compares_items())
    most = weights[rows] @ (batch.n_ranked()[rows] - 1)
    rows = rows[batch.orders_items()[rows]]
    if len(rows) == 0:
        raise ValueError("Every row of Y ties all its items, so there is no order to agree on.")
    batch = batch.take(rows)
    weights = weights[rows]
    k = batch.n_items
    n_entries = weights @ batch.n_ranked()
    statistic, freedom = (_friedman if batch.n_ranked().min() == k else _skillings_mack)(
        batch, weights
    )
    pvalue = float(chdtrc(freedom, statistic))
    if are_counts(weights) and freedom == 1 and batch.n_ranked().max() == 2:
        # With two items this is the sign test: each row is a coin toss.
        n = int(weights.sum())
        pvalue = min(2 * float(bdtr(round((n - np.sqrt(statistic * n)) / 2), n, 0.5)), 1.0)
    elif (
        are_counts(weights)
        and n_entries < min(_FEW_ROWS * k, _MOST_SHUFFLED_ENTRIES)
        and pvalue > _RESOLVED
    ):
        written_out = batch.take(np.repeat(np.arange(len(batch)), weights.astype(int)))
        pvalue = _by_shuffling(lists_of(written_out).written_out(), statistic)
    return TestResult(min(float(statistic / most), 1.0), pvalue)


def _friedman(batch: Batch, weights: Floats) -> tuple[float, int]:
    """Friedman's statistic: the squared total margins, over the squared margins in rows."""
    lists = lists_of(batch)
    k = batch.n_items
    shares = weights / weights.sum()
    squares = np.bincount(lists.rows, (k + 1 - 2 * lists.mid_ranks()) ** 2, len(lists))
    within = shares @ (squares + (k - lists.lengths) * lists.lengths**2.0)
    return float(weights.sum() * (k - 1) * np.square(batch.margins(shares)).sum() / within), k - 1


def _skillings_mack(batch: Batch, weights: Floats) -> tuple[float, int]:
    """Aᵀ·Σ⁻¹·A, for the items' sums A of `_scaled_ranks`, and their covariance Σ."""
    lists = lists_of(batch)
    groups = item_groups(lists, ties_join=True)
    scaled, covariance = _scaled_ranks(lists, weights / weights.max())
    sums = sum_by(lists.columns, (weights / weights.max())[lists.rows] * scaled, lists.n_items)
    solved = sums
    # Sums that are only rounding error would not lie in the range of the singular Σ.
    if abs(sums).max() > 1e-12 * abs(scaled).max():
        solved = solve_linear(covariance.__matmul__, sums, by_diagonal(covariance.diagonal), 1e-9)
    return float(weights.max() * (sums @ solved)), int(lists.n_items - groups.max() - 1)


def _scaled_ranks(lists: Lists, weights: Floats) -> tuple[Floats, Spread]:
    """Each entry's centred mid-rank over √(m + 1), and the covariance of the items' sums of those.

    Shuffled within a row of m entries, each has their mean square as its variance, and any two have
    −1/(m − 1) of that as their covariance.
    """
    lengths = lists.lengths[lists.rows]
    scaled = (lists.mid_ranks() - (lengths + 1) / 2) / np.sqrt(lengths + 1)
    variances = weights * np.bincount(lists.rows, scaled**2) / lists.lengths
    return scaled, Spread(Schedule(lists, weights).design, lists.starts, variances[lists.rows])


def _by_shuffling(lists: Lists, statistic: float) -> float:
    scaled, covariance = _scaled_ranks(lists, np.ones(len(lists)))
    inverse = np.linalg.pinv(covariance.matrix().toarray(), 1e-10, hermitian=True)
    design = Schedule(lists, np.ones(len(lists))).design
    rng = np.random.default_rng(0)
    as_extreme = 1
    for part in row_chunks(_SHUFFLES, 4 * len(scaled)):
        keys = lists.rows + rng.random((part.stop - part.start, len(scaled)))
        sums = scaled[np.argsort(keys)] @ design
        as_extreme += int(
            ((sums @ inverse * sums).sum(axis=1) >= statistic * (1 - _TIE_TOLERANCE)).sum()
        )
    return as_extreme / (_SHUFFLES + 1)
