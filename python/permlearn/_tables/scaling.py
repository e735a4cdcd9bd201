"""Centres, spreads and limits of features, which a few stray cells cannot set."""

from typing import NamedTuple

import numpy as np

from permlearn import _native
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Floats, Ints

# Cells at one end are strays if they hold at most this share of the weight, or are one row of 20 or
# more, and a gap of this many times the range of the other cells lies before them. A long tail
# without such a gap is left as it is.
_MOST_STRAY_SHARE = 0.02
_LEAST_ROWS_FOR_A_STRAY = 20
_STRAY_GAP = 3
_SCREENED_ROWS = 200
# Shares of the weight that differ by less than this are equal.
_ROUNDING = 1e-9


class Summary(NamedTuple):
    """Of each column, ignoring NaN. Means and spreads are weighted; a constant has the spread 0."""

    low: Floats
    high: Floats
    n_gaps: Floats
    means: Floats
    spreads: Floats


def summarize(numbers: Floats, weights: Floats) -> Summary:
    rows = np.empty((len(Summary._fields), numbers.shape[1]))
    if numbers.shape[1]:
        _native.summarize_columns(
            np.require(numbers, float, ["C", "A"]), np.require(weights, float, ["C", "A"]), rows
        )
    return Summary(*rows)


def find_limits(numbers: Floats, weights: Floats, summary: Summary) -> Floats | None:
    """Each column's lower and upper limit, which only strays pass; `None` if there are none."""
    share = np.clip(1 / len(numbers), _MOST_STRAY_SHARE, 1 / _LEAST_ROWS_FOR_A_STRAY)
    limits = np.tile([[-np.inf], [np.inf]], numbers.shape[1])
    for at in _may_have_strays(numbers, summary):
        is_known = ~np.isnan(numbers[:, at])
        values, which = np.unique(numbers[is_known, at], return_inverse=True)
        shares = sum_by(which, weights[is_known] / weights[is_known].sum())
        limits[0, at] = -_upper_limit(-values[::-1], shares[::-1], share)
        limits[1, at] = _upper_limit(values, shares, share)
    return limits if np.isfinite(limits).any() else None


def without_strays(numbers: Floats, weights: Floats) -> Floats:
    limits = find_limits(numbers, weights, summarize(numbers, weights))
    return numbers if limits is None else numbers.clip(*limits)


def pooled_spreads(spreads: Floats, owners: Ints) -> Floats:
    """One spread for all the features of a column, so that a vector keeps its geometry.

    The squared distance between two rows sums over a vector's w features. With the variance v in
    each, it varies by about v·√w, so v = 1/√w gives it as much say as one standardised number.
    """
    widths = np.bincount(owners)[owners]
    if (widths == 1).all():
        return spreads
    largest = np.zeros(owners.max() + 1)
    np.maximum.at(largest, owners, spreads)
    units = np.where(largest > 0, largest, 1)[owners]  # So that no square overflows.
    mean_squares = sum_by(owners, (spreads / units) ** 2)[owners] / widths
    return np.asarray(units * np.sqrt(mean_squares) * widths**0.25)


def medians(numbers: Floats, weights: Floats) -> Floats:
    """Each column's weighted median, ignoring NaN."""
    if weights.min() == weights.max() and not np.isnan(numbers).any():
        lower = (len(numbers) - 1) // 2
        upper = len(numbers) // 2
        columns = np.array(numbers.T, order="C")
        columns.partition(lower, axis=1)
        # Halved first, so that no sum overflows.
        return np.asarray(columns[:, lower] / 2 + columns[:, upper:].min(axis=1) / 2)
    order = np.argsort(numbers, axis=0)
    values = np.take_along_axis(numbers, order, axis=0)
    reached = (weights[order] / weights.max() * ~np.isnan(values)).cumsum(axis=0)
    # Where the weight divides evenly between two values, the median lies midway.
    middles = [
        (reached >= reached[-1] * half).argmax(axis=0)
        for half in (0.5 - _ROUNDING, 0.5 + _ROUNDING)
    ]
    return np.asarray(np.nan_to_num((np.take_along_axis(values, np.array(middles), 0) / 2).sum(0)))


def _may_have_strays(numbers: Floats, summary: Summary) -> Ints:
    """A quick screen: the columns whose extremes lie far beyond the bulk of a sample."""
    # Divided, so that no difference overflows.
    sample = np.sort(numbers[:: -(-len(numbers) // _SCREENED_ROWS)].T, axis=1) / 8
    n_known = np.count_nonzero(~np.isnan(sample), axis=1)
    columns = np.arange(len(sample))
    low = sample[columns, n_known // 10]
    high = sample[columns, n_known * 9 // 10 - 1]
    above = summary.high / 8 - high
    below = low - summary.low / 8
    least_gaps = (_STRAY_GAP - 1) * (high - low)
    columns = np.flatnonzero(np.maximum(above, below) > least_gaps)
    # Of those, the ones that have a wide gap, and a third value.
    if len(columns) == 0:
        return columns
    gaps = np.diff(np.sort(numbers.T[columns], axis=1) / 8, axis=1)
    is_split = (gaps > least_gaps[columns, np.newaxis]).any(axis=1)
    return np.asarray(columns[is_split & (np.count_nonzero(gaps > 0, axis=1) > 1)])


def _upper_limit(values: Floats, shares: Floats, most_share: float) -> float:
    """For sorted distinct values: a little above the last that is no stray, or infinity."""
    most_share *= 1 + _ROUNDING
    bottom = values[np.searchsorted(shares.cumsum(), most_share, "right")]
    # Halved, so that no difference overflows.
    ranges = values[:-1] / 2 - bottom / 2
    gaps = np.diff(values / 2)
    shares_above = shares[::-1].cumsum()[::-1][1:]
    is_edge = (shares_above <= most_share) & (ranges > 0) & (gaps / _STRAY_GAP > ranges)
    if not is_edge.any():
        return np.inf
    last = is_edge.argmax()
    return float(values[last] + ranges[last] / 2)
