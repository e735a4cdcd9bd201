"""The metrics that compare each row with its prediction, over all of its items alike."""

from functools import partial
from typing import Any

import numpy as np

from permlearn._core.batch import has_unranked, positions
from permlearn._core.counting import count_pairs
from permlearn._stored.format import public
from permlearn._utils.params import check_share
from permlearn._utils.typing import Array, Floats
from permlearn.metrics._mean import mean_over_rows


def _on_ranked_items(true: Array, predicted: Array, *, dense: bool) -> tuple[Floats, Floats]:
    if has_unranked(true):
        predicted = np.where(np.isnan(true), np.nan, positions(predicted))
    return positions(true, dense=dense), positions(predicted, dense=dense)


def _tau_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    counts = count_pairs(true, predicted)
    return counts.concordant - counts.discordant, counts.strict_x


def _distance_rows(true: Array, predicted: Array, tie_penalty: float = 0.5) -> tuple[Array, Array]:
    counts = count_pairs(true, predicted)
    return counts.distance(tie_penalty), counts.pairs


def _tau_x_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    distance, pairs = _distance_rows(true, predicted)
    return pairs - 2 * distance, pairs


def _rho_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    a, b = _on_ranked_items(true, predicted, dense=False)
    middle = ((~np.isnan(a)).sum(axis=1, keepdims=True) + 1) / 2
    a = np.nan_to_num(a - middle)
    b = np.nan_to_num(b - middle)
    spread_a = (a * a).sum(axis=1)
    spread_b = (b * b).sum(axis=1)
    return (a * b).sum(axis=1), np.sqrt(spread_a * np.where(spread_b > 0, spread_b, 1))


def _hamming_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    a, b = _on_ranked_items(true, predicted, dense=True)
    n_ranked = (~np.isnan(a)).sum(axis=1)
    return n_ranked - (a == b).sum(axis=1), np.where(n_ranked > 1, n_ranked, 0)


@public("permlearn.metrics")
def kendall_tau_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Kendall's τ: concordant less discordant pairs, over the pairs that `y_true` orders strictly.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
        The true and the predicted ranks. Items that `y_true` leaves unranked are left out.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    float
        The mean over rows, from −1 to 1.

    See Also
    --------
    tau_x_score : Also rewards predicting a tie.
    ap_correlation_score : Weighs the top most.
    pairwise_kendall_tau_b : Compares every two rankings.

    References
    ----------
    Kendall, "A New Measure of Rank Correlation", 1938.

    Examples
    --------
    >>> kendall_tau_score([[1, 2, 3], [1, None, 2]], [[2, 1, 3], [1, 2, 3]])
    0.666...
    """
    return mean_over_rows(_tau_rows, y_true, y_pred, sample_weight)


@public("permlearn.metrics")
def tau_x_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Emond and Mason's τ_x, which is Kendall's τ with credit for predicting a tie.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
        The true and the predicted ranks. Items that `y_true` leaves unranked are left out.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    float
        The mean product of the weak-order embeddings, from −1 to 1.

    See Also
    --------
    kendall_tau_score : Ignores the pairs that the truth ties.

    References
    ----------
    Emond and Mason, "A New Rank Correlation Coefficient with Application to the Consensus Ranking
    Problem", 2002.

    Examples
    --------
    >>> tau_x_score([1, 1, 2, 3], [1, 2, 2, 3])
    0.666...
    """
    return mean_over_rows(_tau_x_rows, y_true, y_pred, sample_weight)


@public("permlearn.metrics")
def spearman_rho_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Spearman's ρ: the correlation of the mid-ranks, and 0 for a prediction that ties everything.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
        The true and the predicted ranks. Items that `y_true` leaves unranked are left out.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    float
        The mean over rows, from −1 to 1.

    See Also
    --------
    kendall_tau_score : Counts pairs instead.

    References
    ----------
    Spearman, "The Proof and Measurement of Association between Two Things", 1904.

    Examples
    --------
    >>> spearman_rho_score([1, 2, 3], [2, 1, 3])
    0.5
    """
    return mean_over_rows(_rho_rows, y_true, y_pred, sample_weight)


@public("permlearn.metrics")
def kendall_distance(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    normalize: bool = True,
    tie_penalty: float = 0.5,
) -> float:
    """The discordant pairs, with a penalty for each pair that is tied on one side only.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
        The true and the predicted ranks. Items that `y_true` leaves unranked are left out.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.
    normalize : bool, default=True
        Divide by the row's number of pairs.
    tie_penalty : float, default=0.5
        From 0 to 1: the p of Fagin's K^(p). For top-k lists, apply ``fill_unranked`` first.

    Returns
    -------
    float
        The mean over rows.

    See Also
    --------
    kendall_tau_score : As a correlation.
    pairwise_kendall_distances : Compares every two rankings.

    References
    ----------
    Fagin, Kumar and Sivakumar, "Comparing Top k Lists", 2003.

    Examples
    --------
    >>> kendall_distance([1, 2, 3], [2, 1, 2], normalize=False)
    1.5
    """
    metric = partial(_distance_rows, tie_penalty=check_share(tie_penalty, "tie_penalty"))
    return mean_over_rows(metric, y_true, y_pred, sample_weight, normalize)


@public("permlearn.metrics")
def hamming_distance(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, normalize: bool = True
) -> float:
    """The items whose dense positions differ.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
        The true and the predicted ranks. Items that `y_true` leaves unranked are left out.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.
    normalize : bool, default=True
        Divide by the row's number of items.

    Returns
    -------
    float
        The mean over rows.

    See Also
    --------
    kendall_distance : Also counts how far off an item is.

    Examples
    --------
    >>> hamming_distance([1, 2, 3, 4], [2, 1, 3, 4])
    0.5
    """
    return mean_over_rows(_hamming_rows, y_true, y_pred, sample_weight, normalize)
