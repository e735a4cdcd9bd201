"""The metrics that weigh the top most. Each is its mean over the ways to break ties."""

from functools import partial
from typing import Any

import numpy as np

from permlearn import _native
from permlearn._core.batch import positions, tie_spans
from permlearn._stored.format import public
from permlearn._utils.params import check_share
from permlearn._utils.typing import Array, Floats, Ints, Mask
from permlearn.metrics._mean import mean_over_rows


@public("permlearn.metrics")
def rank_biased_overlap(
    y_true: Any, y_pred: Any, *, p: float = 0.9, sample_weight: Any = None
) -> float:
    """Extrapolated rank-biased overlap: how much two lists share, with the top counting most.

    Here each row is a list. An unranked item is not on it, on either side, and the lengths may
    differ. Ties are averaged over, so a ranking with ties scores below 1 against itself.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
        The true and the predicted ranks. Rows in which `y_true` lists nothing are skipped.
    p : float, default=0.9
        The chance of reading on to the next item, so a reader sees 1/(1 − p) items on average.
    sample_weight : array-like of shape (n_rankings,), optional
        The weight of each row.

    Returns
    -------
    float
        The mean over rows, from 0 for disjoint lists to 1.

    See Also
    --------
    ap_correlation_score : Top-weighted too, for rankings of the same items.

    References
    ----------
    Webber, Moffat and Zobel, "A Similarity Measure for Indefinite Rankings", 2010, equation 32.

    Examples
    --------
    >>> round(rank_biased_overlap([1, 2, 3, None], [2, 1, None, 3], p=0.5), 3)
    0.417
    """
    metric = partial(_overlap_rows, p=check_share(p, "p", strictly=True))
    return mean_over_rows(metric, y_true, y_pred, sample_weight, takes_gaps=True)


@public("permlearn.metrics")
def ap_correlation_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """τ_AP: Kendall's τ with each predicted position counting equally against those ahead of it.

    A mistake at the top of the prediction therefore costs most. It takes O(K log K). Ties are
    averaged over, so a ranking with ties scores below 1 against itself.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
        The true and the predicted ranks. The measure is not symmetric.
    sample_weight : array-like of shape (n_rankings,), optional
        The weight of each row.

    Returns
    -------
    float
        The mean over rows, from −1 to 1.

    See Also
    --------
    rank_biased_overlap : For lists that need not hold the same items.
    kendall_tau_score : With all pairs counting equally.

    References
    ----------
    Yilmaz, Aslam and Robertson, "A New Rank Correlation Coefficient for Information Retrieval",
    2008.

    Examples
    --------
    >>> round(ap_correlation_score([1, 2, 3, 4], [2, 1, 3, 4]), 3)
    0.333
    """
    return mean_over_rows(_ap_rows, y_true, y_pred, sample_weight)


def _overlap_rows(true: Array, predicted: Array, p: float) -> tuple[Array, Array]:
    lengths = np.array([(~np.isnan(side)).sum(axis=1, keepdims=True) for side in (true, predicted)])
    short = np.maximum(lengths.min(axis=0), 1)
    long = np.maximum(lengths.max(axis=0), 1)
    overlaps = _expected_overlaps(true, predicted)
    depths = np.arange(1, true.shape[1] + 1)
    # Beyond its end, the shorter list is assumed to keep the overlap that it has so far.
    so_far = np.take_along_axis(overlaps, short - 1, axis=1) / short
    agreements = (overlaps + so_far * np.maximum(depths - short, 0)) / depths
    # The last depth also takes the weight of all deeper ones.
    shares = p ** (depths - 1.0) * np.where(depths < long, 1 - p, depths == long)
    has_truth = lengths[0, :, 0] > 0
    return (agreements * shares).sum(axis=1).clip(0, 1), has_truth.astype(float)


def _expected_overlaps(first: Array, second: Array) -> Floats:
    """For each depth d, the expected number of items in the top d of both lists.

    In each list, an item is certainly in the top d if its tie ends by d. The items of the tie that
    spans d all have the same probability. The lists are independent, so the four combinations add
    up.
    """
    on_both = ~np.isnan(first) & ~np.isnan(second)
    depths = np.arange(1, first.shape[1] + 1)
    cases: list[list[tuple[Ints, Ints, Floats | int]]] = []
    for side in (first, second):
        starts, ends = tie_spans(side)
        tie_start = np.sort(starts, axis=1)
        tie_end = np.sort(ends, axis=1)
        chances = (depths - tie_start) / (tie_end - tie_start)
        cases.append([(ends, np.full_like(ends, len(depths) + 1), 1), (starts + 1, ends, chances)])
    overlaps = np.zeros(first.shape)
    for from_a, to_a, chance_a in cases[0]:
        for from_b, to_b, chance_b in cases[1]:
            spans = np.maximum(from_a, from_b), np.minimum(to_a, to_b)
            overlaps += chance_a * chance_b * _coverage(*spans, on_both)
    return overlaps


def _coverage(starts: Ints, ends: Ints, counted: Mask) -> Ints:
    """For each row and depth from 1, how many of its counted spans hold that depth."""
    n_rows = len(starts)
    width = starts.shape[1] + 2
    counted = counted & (starts < ends)
    offsets = width * np.arange(n_rows)[:, np.newaxis]
    opened, closed = (
        np.bincount((at + offsets)[counted], None, n_rows * width) for at in (starts, ends)
    )
    return (opened - closed).reshape(n_rows, width).cumsum(axis=1)[:, 1:-1]


def _ap_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    truth = positions(true)
    predicted = np.where(np.isnan(truth), np.nan, positions(predicted))
    n_ranked = (~np.isnan(truth)).sum(axis=1)
    ahead = np.arange(true.shape[1])
    # With the columns in predicted order, a Lehmer digit counts the items wrongly ahead of one.
    # Listing a predicted tie once each way round makes the pairs within it cancel.
    wrong = np.zeros(truth.shape)
    for direction in (1, -1):
        listed = np.lexsort((direction * truth, predicted))
        digits = np.empty(truth.shape)
        _native.embed_lehmer(np.take_along_axis(truth, listed, axis=1), 0.5, digits, 1)
        wrong += digits / 2
    # A position weighs 1 over the number ahead of it, and a tie has the mean of its positions.
    starts, ends = (np.sort(bounds, axis=1) for bounds in tie_spans(predicted))
    harmonic = np.concatenate([[0, 0], np.cumsum(1 / ahead[1:])])
    shares = (
        (harmonic[ends] - harmonic[starts]) / (ends - starts) * (ahead < n_ranked[:, np.newaxis])
    )
    return (shares * (ahead - 2 * wrong)).sum(axis=1), np.maximum(n_ranked - 1, 0)
