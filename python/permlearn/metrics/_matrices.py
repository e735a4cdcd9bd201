"""The metrics between every two rankings."""

from typing import Any

from permlearn import _native
from permlearn._core.checks import check_sides
from permlearn._core.gram import gram
from permlearn._stored.format import public
from permlearn._utils.params import check_flag
from permlearn._utils.typing import Floats


@public("permlearn.metrics")
def pairwise_kendall_distances(
    X: Any, Y: Any = None, *, normalize: bool = True, n_jobs: int | None = None
) -> Floats:
    """The Kendall distance between every two rankings, on the items that both rank.

    Parameters
    ----------
    X : array-like of shape (n_x, n_items)
        The rankings, which may have ties and unranked items.
    Y : array-like of shape (n_y, n_items), optional
        By default, `X`.
    normalize : bool, default=True
        Divide by the number of pairs that both rank; NaN if there is none.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    Returns
    -------
    ndarray of shape (n_x, n_y)

    See Also
    --------
    kendall_distance : Compares row with row.
    pairwise_kendall_tau_b : The matrix of correlations.

    References
    ----------
    Kendall, "A New Measure of Rank Correlation", 1938.

    Examples
    --------
    >>> pairwise_kendall_distances([[1, 2, 3], [3, 2, 1]], normalize=False)
    array([[0., 3.],
           [3., 0.]])
    """
    distance = _native.Kernel.distance(check_flag(normalize, "normalize"))
    return gram(distance, *check_sides(X, Y), n_jobs)


@public("permlearn.metrics")
def pairwise_kendall_tau_b(X: Any, Y: Any = None, *, n_jobs: int | None = None) -> Floats:
    """τ_b between every two rankings, as ``scipy.stats.kendalltau(…, nan_policy="omit")``.

    Parameters
    ----------
    X : array-like of shape (n_x, n_items)
        The rankings, which may have ties and unranked items.
    Y : array-like of shape (n_y, n_items), optional
        By default, `X`.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    Returns
    -------
    ndarray of shape (n_x, n_y)
        NaN where either ranking orders none of the pairs that both rank.

    See Also
    --------
    permlearn.kernels.KendallKernel : Positive semidefinite also with unranked items.
    kendall_tau_score : Compares row with row.

    References
    ----------
    Kendall, "The Treatment of Ties in Ranking Problems", 1945.

    Examples
    --------
    >>> pairwise_kendall_tau_b([[1, 1, 2, 3]], [[1, 2, 2, 3]])
    array([[0.8]])
    """
    return gram(_native.Kernel.tau_b(), *check_sides(X, Y), n_jobs)
