"""The weighted τ of Shieh and Vigna."""

from functools import partial
from typing import Any

import numpy as np

from permlearn import _native
from permlearn._core.batch import orders_items
from permlearn._core.checks import check_sides
from permlearn._core.discounts import named_discount
from permlearn._core.gram import gram
from permlearn._stored.format import public
from permlearn._utils.params import check_finite, check_flag, check_option
from permlearn._utils.typing import Array, Floats
from permlearn.metrics._mean import mean_over_rows


@public("permlearn.metrics")
def weighted_tau_score(
    y_true: Any,
    y_pred: Any,
    *,
    discount: Any = "hyperbolic",
    additive: bool = True,
    symmetric: bool = True,
    sample_weight: Any = None,
) -> float:
    """Kendall's τ_b with the pairs near the top counting most, in O(K log K).

    For one row it equals ``scipy.stats.weightedtau(-y_true, -y_pred)``, ties included. Items that
    either side leaves unranked are left out. A prediction that ties every item scores 0.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rankings, n_items) or (n_items,)
        The true and the predicted ranks.
    discount : {"hyperbolic", "log"} or array-like of shape (n_items,), default="hyperbolic"
        The weight of each position a, from 1. "hyperbolic" is 1/a, as in SciPy, and not the
        kernels' 1/(a+1). "log" is 1/log₂(a+1).
    additive : bool, default=True
        Whether a pair weighs the sum of its two discounts, or their product.
    symmetric : bool, default=True
        Take the mean of τ with the positions of `y_true` and τ with those of `y_pred`. If False,
        only those of `y_true` count; with ``additive=False`` that is Shieh's τ.
    sample_weight : array-like of shape (n_rankings,), optional
        The weight of each row.

    Returns
    -------
    float
        The mean over rows, from −1 to 1.

    See Also
    --------
    pairwise_weighted_tau : Between every two rankings.
    permlearn.kernels.AdditiveKendallKernel : Top-weighted too, and positive semidefinite.

    References
    ----------
    Vigna, "A Weighted Correlation Index for Rankings with Ties", 2015.
    Shieh, "A Weighted Kendall's Tau Statistic", 1998.

    Examples
    --------
    >>> [round(weighted_tau_score([1, 2, 3, 4], y), 2) for y in ([2, 1, 3, 4], [1, 2, 4, 3])]
    [0.52, 0.81]
    """
    flags = check_flag(additive, "additive"), check_flag(symmetric, "symmetric")
    metric = partial(_rows, discount, *flags)
    return mean_over_rows(metric, y_true, y_pred, sample_weight, takes_gaps=True)


@public("permlearn.metrics")
def pairwise_weighted_tau(
    X: Any,
    Y: Any = None,
    *,
    discount: Any = "hyperbolic",
    additive: bool = True,
    n_jobs: int | None = None,
) -> Floats:
    """The symmetric weighted τ between every two rankings, on the items that both rank.

    Parameters
    ----------
    X : array-like of shape (n_x, n_items)
        The rankings, which may have ties and unranked items.
    Y : array-like of shape (n_y, n_items), optional
        By default, `X`.
    discount : {"hyperbolic", "log"} or array-like of shape (n_items,), default="hyperbolic"
        As in `weighted_tau_score`: "hyperbolic" is 1/position.
    additive : bool, default=True
        Whether a pair weighs the sum of its two discounts, or their product.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    Returns
    -------
    ndarray of shape (n_x, n_y)
        NaN where either ranking orders none of the pairs that both rank.

    See Also
    --------
    weighted_tau_score : Compares row with row.

    References
    ----------
    Vigna, "A Weighted Correlation Index for Rankings with Ties", 2015.

    Examples
    --------
    >>> pairwise_weighted_tau([[1, 2, 3, 4]], [[2, 1, 3, 4], [1, 2, 4, 3]]).round(2)
    array([[0.52, 0.81]])
    """
    x, y = check_sides(X, Y)
    tau = _native.Kernel.weighted_tau(
        _discounts(discount, x.n_items), check_flag(additive, "additive")
    )
    return gram(tau, x, y, n_jobs)


def _discounts(discount: Any, n_items: int) -> Floats:
    if isinstance(discount, str):
        is_log = check_option(discount, "discount", ("hyperbolic", "log")) == "log"
        return named_discount("log", n_items) if is_log else 1 / np.arange(1.0, n_items + 1)
    values = check_finite(discount, "discount")
    if values.shape != (n_items,) or values.min() < 0 or not values.any():
        raise ValueError(
            f"discount must be {n_items} weights, one for each position, of which none is negative "
            f"and some are positive; got {discount!r}."
        )
    return np.asarray(values / values.max())


def _rows(
    discount: Any, additive: bool, symmetric: bool, true: Array, predicted: Array
) -> tuple[Array, Array]:
    taus = np.empty(len(true))
    _native.weighted_tau_by_row(
        true, predicted, _discounts(discount, true.shape[1]), additive, symmetric, taus
    )
    return np.nan_to_num(taus), orders_items(true).astype(float)
