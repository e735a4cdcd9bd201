"""Scores and distances between rankings.

The row-by-row metrics take arrays or frames of shape (n_rankings, n_items), or two single rankings,
and return the weighted mean over the rows. Items that `y_true` leaves unranked are dropped from
that row of both, and rows with nothing left to judge are skipped. `y_pred` must rank every item.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import make_scorer

from permlearn import _native
from permlearn._core.batch import has_unranked, positions
from permlearn._core.checks import check_rankings, check_sides
from permlearn._core.counting import count_pairs
from permlearn._core.gram import gram
from permlearn._utils.memory import row_chunks
from permlearn._utils.params import check_flag, check_option, check_sample_weight
from permlearn._utils.typing import Array, Floats

__all__ = [
    "get_scorer",
    "hamming_distance",
    "kendall_distance",
    "kendall_tau_score",
    "pairwise_kendall_distances",
    "pairwise_kendall_tau_b",
    "spearman_rho_score",
    "tau_x_score",
]

# For each row, a total and the size that it is a share of. A size of 0 means nothing to judge.
_RowMetric = Callable[[Array, Array], tuple[Array, Array]]


def _mean_over_rows(
    metric: _RowMetric, y_true: Any, y_pred: Any, sample_weight: Any, normalize: bool = True
) -> float:
    true = check_rankings(y_true, "y_true", allow_single=True)
    predicted = check_rankings(y_pred, "y_pred", allow_single=True, like=true.items)
    if len(true) != len(predicted):
        raise ValueError(f"y_true has {len(true)} rows, but y_pred has {len(predicted)}.")
    predicted.require_complete("a metric's prediction")
    weights = check_sample_weight(sample_weight, len(true))
    totals, sizes = np.empty((2, len(true)))
    for rows in row_chunks(len(true), 16 * true.n_items):
        totals[rows], sizes[rows] = metric(true.values[rows], predicted.values[rows])
    judged = (sizes > 0) & (weights > 0)
    if not judged.any():
        raise ValueError(
            "There is nothing to judge: every weighted row of y_true ranks too few items, or ties "
            "them all (tau_x_score can judge ties)."
        )
    values = totals[judged] / (sizes[judged] if check_flag(normalize, "normalize") else 1)
    return float(np.average(values, weights=weights[judged] / weights.max()))


def _on_ranked_items(true: Array, predicted: Array, *, dense: bool) -> tuple[Floats, Floats]:
    if has_unranked(true):
        predicted = np.where(np.isnan(true), np.nan, positions(predicted))
    return positions(true, dense=dense), positions(predicted, dense=dense)


def _tau_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    counts = count_pairs(true, predicted)
    return counts.concordant - counts.discordant, counts.strict_x


def _distance_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    counts = count_pairs(true, predicted)
    return counts.distance, counts.pairs


def _tau_x_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    distance, pairs = _distance_rows(true, predicted)
    return pairs - 2 * distance, pairs


def _rho_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    a, b = _on_ranked_items(true, predicted, dense=False)
    middle = ((~np.isnan(a)).sum(axis=1, keepdims=True) + 1) / 2
    a, b = np.nan_to_num(a - middle), np.nan_to_num(b - middle)
    spread_a, spread_b = (a * a).sum(axis=1), (b * b).sum(axis=1)
    return (a * b).sum(axis=1), np.sqrt(spread_a * np.where(spread_b > 0, spread_b, 1))


def _hamming_rows(true: Array, predicted: Array) -> tuple[Array, Array]:
    a, b = _on_ranked_items(true, predicted, dense=True)
    n_ranked = (~np.isnan(a)).sum(axis=1)
    return n_ranked - (a == b).sum(axis=1), np.where(n_ranked > 1, n_ranked, 0)


def kendall_tau_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Kendall's τ: concordant less discordant pairs, over the pairs that `y_true` orders strictly.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
    sample_weight : array-like of shape (n_rankings,), optional

    Returns
    -------
    float
        The mean over rows, from −1 to 1.

    Examples
    --------
    >>> kendall_tau_score([[1, 2, 3], [1, None, 2]], [[2, 1, 3], [1, 2, 3]])
    0.666...
    """
    return _mean_over_rows(_tau_rows, y_true, y_pred, sample_weight)


def tau_x_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Emond and Mason's τ_x, which is Kendall's τ with credit for predicting a tie.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
    sample_weight : array-like of shape (n_rankings,), optional

    Returns
    -------
    float
        The mean product of the weak-order embeddings, from −1 to 1.

    Examples
    --------
    >>> tau_x_score([1, 1, 2, 3], [1, 2, 2, 3])
    0.666...
    """
    return _mean_over_rows(_tau_x_rows, y_true, y_pred, sample_weight)


def spearman_rho_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Spearman's ρ: the correlation of the mid-ranks, and 0 for a prediction that ties everything.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
    sample_weight : array-like of shape (n_rankings,), optional

    Returns
    -------
    float
        The mean over rows, from −1 to 1.

    Examples
    --------
    >>> spearman_rho_score([1, 2, 3], [2, 1, 3])
    0.5
    """
    return _mean_over_rows(_rho_rows, y_true, y_pred, sample_weight)


def kendall_distance(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, normalize: bool = True
) -> float:
    """The discordant pairs, with a pair that is tied on one side only counting ½.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
    sample_weight : array-like of shape (n_rankings,), optional
    normalize : bool, default=True
        Divide by the row's number of pairs.

    Returns
    -------
    float
        The mean over rows.

    Examples
    --------
    >>> kendall_distance([1, 2, 3], [2, 1, 2], normalize=False)
    1.5
    """
    return _mean_over_rows(_distance_rows, y_true, y_pred, sample_weight, normalize)


def hamming_distance(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, normalize: bool = True
) -> float:
    """The items whose dense positions differ.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
    sample_weight : array-like of shape (n_rankings,), optional
    normalize : bool, default=True
        Divide by the row's number of items.

    Returns
    -------
    float
        The mean over rows.

    Examples
    --------
    >>> hamming_distance([1, 2, 3, 4], [2, 1, 3, 4])
    0.5
    """
    return _mean_over_rows(_hamming_rows, y_true, y_pred, sample_weight, normalize)


def pairwise_kendall_distances(
    X: Any, Y: Any = None, *, normalize: bool = True, n_jobs: int | None = None
) -> Floats:
    """The Kendall distance between every two rankings, on the items that both rank.

    Parameters
    ----------
    X : array-like of shape (n_x, n_items)
    Y : array-like of shape (n_y, n_items), optional
        By default, `X`.
    normalize : bool, default=True
        Divide by the number of pairs that both rank; NaN if there is none.
    n_jobs : int, optional

    Returns
    -------
    ndarray of shape (n_x, n_y)

    Examples
    --------
    >>> pairwise_kendall_distances([[1, 2, 3], [3, 2, 1]], normalize=False)
    array([[0., 3.],
           [3., 0.]])
    """
    distance = _native.Kernel.distance(check_flag(normalize, "normalize"))
    return gram(distance, *check_sides(X, Y), n_jobs)


def pairwise_kendall_tau_b(X: Any, Y: Any = None, *, n_jobs: int | None = None) -> Floats:
    """τ_b between every two rankings, as ``scipy.stats.kendalltau(…, nan_policy="omit")``.

    Parameters
    ----------
    X : array-like of shape (n_x, n_items)
    Y : array-like of shape (n_y, n_items), optional
        By default, `X`.
    n_jobs : int, optional

    Returns
    -------
    ndarray of shape (n_x, n_y)
        NaN where either ranking orders none of the pairs that both rank.

    Examples
    --------
    >>> pairwise_kendall_tau_b([[1, 1, 2, 3]], [[1, 2, 2, 3]])
    array([[0.8]])
    """
    return gram(_native.Kernel.tau_b(), *check_sides(X, Y), n_jobs)


_SCORERS = {
    "kendall_tau": partial(make_scorer, kendall_tau_score),
    "tau_x": partial(make_scorer, tau_x_score),
    "spearman_rho": partial(make_scorer, spearman_rho_score),
    "neg_kendall_distance": partial(make_scorer, kendall_distance, greater_is_better=False),
    "neg_hamming_distance": partial(make_scorer, hamming_distance, greater_is_better=False),
}


def get_scorer(name: str) -> Any:
    """A scorer for scikit-learn's ``scoring=``; greater is always better.

    Parameters
    ----------
    name : str
        "kendall_tau", "tau_x", "spearman_rho", "neg_kendall_distance" or "neg_hamming_distance".

    Returns
    -------
    callable
        ``scorer(estimator, X, y)``.

    Examples
    --------
    >>> get_scorer("tau_x")
    make_scorer(tau_x_score, ...)
    """
    return _SCORERS[check_option(name, "name", _SCORERS)]()
