"""Edit rankings, and total their preferences."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from permlearn._core.batch import map_to_ranks, positions
from permlearn._core.checks import check_batch, check_lists, check_rankings
from permlearn._core.counting import count_preferences
from permlearn._core.sparse import SparseRankings, as_sparse
from permlearn._utils.params import check_integer, check_sample_weight
from permlearn._utils.storing import public
from permlearn._utils.typing import Array, Floats, Seed


@public("permlearn.rankings")
def fill_unranked(Y: Any) -> Any:
    """Tie the unranked items last, as a top-k list means them.

    A blank row then ties every item, and counts as an answer. If it is none, drop it first.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        The rankings, which may have ties and unranked items.

    Returns
    -------
    ndarray, DataFrame or SparseRankings
        In the form that `Y` has.

    See Also
    --------
    top_k : Cuts full rankings down to top-k lists.

    Examples
    --------
    >>> fill_unranked([[2, None, 1, None]])
    array([[2, 3, 1, 3]])
    """
    if isinstance(Y, SparseRankings):
        return as_sparse(replace(check_lists(Y), rest_last=True))
    rankings = check_rankings(Y)
    last = rankings.n_items + 1
    return rankings.wrap(
        map_to_ranks(rankings.values, lambda chunk: np.nan_to_num(positions(chunk), nan=last))
    )


@public("permlearn.rankings")
def top_k(Y: Any, k: int) -> Any:
    """Tie last every item that has `k` or more items strictly ahead of it.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        Unranked items stay unranked.
    k : int
        How many places keep their order.

    Returns
    -------
    ndarray, or DataFrame for a DataFrame

    See Also
    --------
    fill_unranked : For lists that are short already.

    Examples
    --------
    >>> top_k([[4, 1, 3, 2]], 2)
    array([[3, 1, 3, 2]])
    """
    rankings = check_rankings(Y)
    k = min(check_integer(k, "k", 1), rankings.n_items)

    def cut(chunk: Array) -> Array:
        ranks = positions(chunk)
        last_kept = np.partition(ranks, k - 1, axis=1)[:, [k - 1]]
        return np.where(ranks > last_kept, last_kept + 1, ranks)

    return rankings.wrap(map_to_ranks(rankings.values, cut))


@public("permlearn.rankings")
def break_ties(Y: Any, random_state: Seed = None) -> Any:
    """Break every tie uniformly at random.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        Unranked items stay unranked.
    random_state : int or RandomState, optional
        Seeds the draws.

    Returns
    -------
    ndarray, or DataFrame for a DataFrame

    See Also
    --------
    fill_unranked : Removes the unranked items, which some kernels also refuse.

    Examples
    --------
    >>> sorted(break_ties([[1, 1, 2]], random_state=0)[0].tolist())
    [1, 2, 3]
    """
    rankings = check_rankings(Y)
    rng = check_random_state(random_state)

    def draw_lots(chunk: Array) -> Array:
        lots = rng.random_sample(chunk.shape).argsort(axis=1)
        return np.asarray(positions(chunk) * rankings.n_items + lots)

    return rankings.wrap(map_to_ranks(rankings.values, draw_lots))


@public("permlearn.rankings")
def pairwise_preferences(Y: Any, sample_weight: Any = None) -> Floats:
    """Total the weight of the rankings that put each item strictly before each other.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        The rankings, which may have ties and unranked items.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    ndarray of shape (n_items, n_items)
        Entry ``[i, j]`` is the weight for i before j.

    See Also
    --------
    permlearn.solvers.solve_kemeny : Finds the order that best fits this table.
    permlearn.plot.plot_preferences : Draws it.

    Examples
    --------
    >>> pairwise_preferences([[1, 2], [2, 1], [1, 1]], sample_weight=[3, 1, 5])
    array([[0., 3.],
           [1., 0.]])
    """
    rankings = check_batch(Y)
    return count_preferences(rankings, check_sample_weight(sample_weight, len(rankings)))
