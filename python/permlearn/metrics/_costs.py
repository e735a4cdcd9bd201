"""The metrics of what it costs to take the item that is predicted first."""

from typing import Any

import numpy as np

from permlearn._core.batch import compares_items, ranks_by_score
from permlearn._core.checks import check_rankings
from permlearn._stored.format import public
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array
from permlearn.metrics._mean import mean_over_rows


def _excess(costs: Array) -> Array:
    return np.asarray(costs - np.fmin.reduce(costs, axis=1, keepdims=True).astype(float))


def _regret_rows(costs: Array, predicted: Array) -> tuple[Array, Array]:
    offered = np.where(np.isnan(costs), np.inf, predicted)
    is_first = offered == offered.min(axis=1, keepdims=True)
    n_first = is_first.sum(axis=1) * compares_items(costs)
    return np.nansum(_excess(costs) * is_first, axis=1), n_first


@public("permlearn.metrics")
def regret(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The cost of the item that is predicted first, less the least cost in its row.

    Parameters
    ----------
    y_true : array-like of shape (n_rankings, n_items) or (n_items,)
        Each item's cost, smaller being better. Items whose cost is NaN are left out of their row.
    y_pred : array-like of the same shape
        The predicted ranks. A tie for first takes the mean of its costs.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    float
        The mean over rows, in the units of the costs.

    See Also
    --------
    closed_gap_score : The same, as a share of what the best single item leaves to gain.

    Examples
    --------
    >>> regret([[10, 70], [50, 20]], [[1, 2], [1, 2]])
    15.0
    """
    return mean_over_rows(_regret_rows, y_true, y_pred, sample_weight)


@public("permlearn.metrics")
def closed_gap_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """1 − regret / the regret of always taking the item that is best on average in `y_true`.

    Parameters
    ----------
    y_true : array-like of shape (n_rankings, n_items) or (n_items,)
        Each item's cost, smaller being better. Items whose cost is NaN are left out of their row.
    y_pred : array-like of the same shape
        The predicted ranks. A tie for first takes the mean of its costs.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    float
        1 if every choice is the best, 0 if they are no better than that one item, and negative if
        worse. Where one item is best in every row, it is 1 for no regret, and otherwise 0.

    See Also
    --------
    regret : In the units of the costs.
    permlearn.embeddings.CostEmbedding : Trains a ranker for this measure.

    Examples
    --------
    >>> closed_gap_score([[10, 70], [50, 20], [40, 30]], [[1, 2], [2, 1], [1, 2]])
    0.75
    """
    ours = regret(y_true, y_pred, sample_weight=sample_weight)
    true = check_rankings(y_true, "y_true", allow_single=True)
    weights = true.check_weights(sample_weight) * true.compares_items()
    weights = weights / weights.max()
    sums, totals = np.zeros((2, true.n_items))
    for rows in row_chunks(len(true), 24 * true.n_items):
        excess = _excess(true.values[rows])
        sums += weights[rows] @ np.nan_to_num(excess)
        totals += weights[rows] @ ~np.isnan(excess)
    means = np.where(totals > 0, sums / totals.clip(np.finfo(float).tiny), np.inf)
    always = np.broadcast_to(ranks_by_score(-means), true.values.shape)
    single = regret(true.values, always, sample_weight=weights)
    if single > 0:
        return 1 - ours / single
    return float(ours == 0)
