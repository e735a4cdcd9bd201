"""The exact decoders on their own. Each takes one square matrix or a stack of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permlearn import _native
from permlearn._core import solver
from permlearn._stored.paths import renamed_in
from permlearn._utils.params import as_floats, check_finite, n_threads
from permlearn._utils.typing import Floats, Ints

__all__ = ["KemenyResult", "solve_assignment", "solve_kemeny"]
__getattr__ = renamed_in(__name__)


@dataclass(frozen=True, eq=False)
class KemenyResult:
    """What `solve_kemeny` returns. For a stack, each field has a first axis over the problems.

    Attributes
    ----------
    ranks : ndarray
        Each item's position, from 1.
    cost : float or ndarray
        The weight of the preferences that the ranking goes against.
    lower_bound : float or ndarray
        No ranking costs less.
    optimal : bool or ndarray
        Whether the cost is proved to be the least.

    See Also
    --------
    solve_kemeny : Returns it.

    Examples
    --------
    >>> solve_kemeny([[0, 1], [4, 0]])
    KemenyResult(ranks=array([2, 1]), cost=1.0, lower_bound=1.0, optimal=True)
    """

    ranks: Ints
    cost: Any
    lower_bound: Any
    optimal: Any


def _square_matrices(values: Any, name: str, least: int) -> Floats:
    array = as_floats(values, name)
    if array.ndim not in (2, 3) or array.shape[-1] != array.shape[-2] or array.shape[-1] < least:
        raise ValueError(
            f"{name} must be a square matrix of side at least {least}, or a stack of them; "
            f"got shape {array.shape}."
        )
    return array


def solve_kemeny(
    preferences: Any,
    *,
    max_work: float | None = 1.0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> KemenyResult:
    """Find the ranking that goes against the least weight of preferences.

    It minimises ``cost``, the sum of ``preferences[j, i]`` over the pairs with i placed before j.
    This is the Kemeny, linear ordering or minimum feedback arc set problem.

    Parameters
    ----------
    preferences : array-like of shape (n_items, n_items) or (n_problems, n_items, n_items)
        ``preferences[i, j]`` is the weight for i before j, and may be negative. The diagonal is
        ignored. A DataFrame's rows are matched to its columns by name, if they share their names.
    max_work : float or None, default=1.0
        A deterministic budget for each problem, in which 1.0 is about 10 s. None is unlimited.
    time_limit : float, optional
        Seconds for the whole call.
    n_jobs : int, optional
        Threads, over which a stack is shared.

    Returns
    -------
    KemenyResult
        If a limit ends the search, ``optimal`` is False, the bound is still true, and a
        ``ConvergenceWarning`` is issued.

    See Also
    --------
    permlearn.consensus : The same from rankings, with the items' names.
    permlearn.rankings.pairwise_preferences : Makes the table from rankings.

    References
    ----------
    Grötschel, Jünger and Reinelt, "A Cutting Plane Algorithm for the Linear Ordering Problem",
    1984.

    Examples
    --------
    >>> result = solve_kemeny([[0, 1, 4], [4, 0, 2], [1, 3, 0]])
    >>> result.ranks, result.cost, result.optimal
    (array([2, 1, 3]), 5.0, True)
    """
    if isinstance(preferences, pd.DataFrame) and set(preferences.index) == set(preferences.columns):
        preferences = preferences.loc[preferences.columns]
    matrices = _square_matrices(preferences, "preferences", 2)
    k = matrices.shape[-1]
    if not np.isfinite(matrices).all():
        # The diagonal is ignored, so it alone may be NaN or infinite.
        matrices = check_finite(np.where(np.eye(k, dtype=bool), 0, matrices), "preferences")
    found = solver.solve_orderings(
        matrices.reshape(-1, k * k),
        k,
        "matrix",
        ties=False,
        work=solver.WORK_PER_PROBLEM * solver.check_limit(max_work, "max_work"),
        time_limit=solver.check_limit(time_limit, "time_limit"),
        n_jobs=n_jobs,
    )
    solver.warn_unproved(found.gaps(), len(found.cost))
    return KemenyResult(*(found if matrices.ndim == 3 else found.only()))


def solve_assignment(costs: Any, *, n_jobs: int | None = None) -> Ints:
    """Give each row its own column at the least total cost (the Hungarian method).

    Parameters
    ----------
    costs : array-like of shape (n, n) or (n_problems, n, n)
        ``costs[i, j]`` is the cost of giving row i the column j.
    n_jobs : int, optional
        Threads, over which a stack is shared.

    Returns
    -------
    ndarray of shape (n,) or (n_problems, n)
        Each row's column, from 0.

    See Also
    --------
    permlearn.embeddings.HammingEmbedding : Decodes with it.

    References
    ----------
    Kuhn, "The Hungarian Method for the Assignment Problem", 1955.

    Examples
    --------
    >>> solve_assignment([[4, 1, 3], [2, 0, 5], [3, 2, 2]])
    array([1, 0, 2])
    """
    matrices = _square_matrices(costs, "costs", 1)
    k = matrices.shape[-1]
    columns = np.empty(matrices.shape[:-1], dtype=np.int64)
    try:
        _native.solve_assignments(
            matrices.reshape(-1, k * k), False, columns.reshape(-1, k), n_threads(n_jobs)
        )
    except ValueError:
        # Only now find the bad cell, since that takes a pass that valid input does not need.
        check_finite(matrices, "costs")
        raise
    return columns
