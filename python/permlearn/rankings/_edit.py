"""Edit rankings, and total their preferences."""

from dataclasses import replace
from typing import Any

import numpy as np

from permlearn._core.batch import between_items, map_to_ranks, positions
from permlearn._core.checks import check_batch, check_lists, check_rankings
from permlearn._core.lists import Lists, lists_from_entries
from permlearn._core.sparse import SparseRankings, as_sparse
from permlearn._stored.format import public
from permlearn._utils.params import as_random_state, check_integer
from permlearn._utils.typing import Array, Seed


@public("permlearn.rankings")
def fill_unranked(Y: Any) -> Any:
    """Tie the unranked items last, as a top-k list means them.

    A row that ranks nothing stays blank.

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

    def fill(chunk: Array) -> Array:
        ranks = positions(chunk)
        return np.where(np.isnan(ranks), np.fmax.reduce(ranks, axis=1, keepdims=True) + 1, ranks)

    return rankings.wrap(map_to_ranks(rankings.values, fill))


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
    ndarray, DataFrame or SparseRankings
        In the form that `Y` has.

    See Also
    --------
    fill_unranked : For lists that are short already.

    Examples
    --------
    >>> top_k([[4, 1, 3, 2]], 2)
    array([[3, 1, 3, 2]])
    """
    k = check_integer(k, "k", 1)
    if isinstance(Y, SparseRankings):
        return as_sparse(_top_k_of_lists(check_lists(Y), k))
    rankings = check_rankings(Y)
    k = min(k, rankings.n_items)

    def cut(chunk: Array) -> Array:
        ranks = positions(chunk)
        last_kept = np.partition(ranks, k - 1, axis=1)[:, [k - 1]]
        return np.where(ranks > last_kept, last_kept + 1, ranks)

    return rankings.wrap(map_to_ranks(rankings.values, cut))


def _top_k_of_lists(lists: Lists, k: int) -> Lists:
    rows = lists.rows
    is_long = lists.lengths > k
    last_kept = lists.n_groups
    last_kept[is_long] = lists.places[lists.starts[:-1][is_long] + min(k, lists.n_items) - 1]
    # With the rest tied last, the items that are cut off join it.
    stays = (lists.places <= last_kept[rows]) | (not lists.rest_last)
    return _with_ranks(lists, np.minimum(lists.places, last_kept[rows] + 1), stays)


def _with_ranks(lists: Lists, ranks: Array, stays: Any = slice(None)) -> Lists:
    """The same rows, with other ranks for the entries that stay."""
    entries = lists.rows[stays], lists.columns[stays], ranks[stays]
    new = lists_from_entries(*entries, (len(lists), lists.n_items))
    return replace(lists, starts=new.starts, columns=new.columns, places=new.places)


@public("permlearn.rankings")
def break_ties(Y: Any, random_state: Seed = None) -> Any:
    """Break every tie uniformly at random.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        Unranked items stay unranked.
    random_state : int, RandomState or Generator, optional
        Seeds the draws.

    Returns
    -------
    ndarray, DataFrame or SparseRankings
        In the form that `Y` has.

    See Also
    --------
    fill_unranked : Removes the unranked items, which some kernels also refuse.

    Examples
    --------
    >>> sorted(break_ties([[1, 1, 2]], random_state=0)[0].tolist())
    [1, 2, 3]
    """
    rng = as_random_state(random_state)
    if isinstance(Y, SparseRankings):
        lists = check_lists(Y).written_out()
        lots = rng.random_sample(len(lists.places))
        return as_sparse(_with_ranks(lists, np.argsort(np.lexsort((lots, lists.places)))))
    rankings = check_rankings(Y)

    def draw_lots(chunk: Array) -> Array:
        lots = rng.random_sample(chunk.shape).argsort(axis=1)
        return np.asarray(positions(chunk) * rankings.n_items + lots)

    return rankings.wrap(map_to_ranks(rankings.values, draw_lots))


@public("permlearn.rankings")
def pairwise_preferences(Y: Any, sample_weight: Any = None) -> Any:
    """Total the weight of the rankings that put each item strictly before each other.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        The rankings, which may have ties and unranked items.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    ndarray or DataFrame of shape (n_items, n_items)
        Row i and column j hold the weight for i before j. A DataFrame if the items have names.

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
    return between_items(
        rankings.preferences(rankings.check_weights(sample_weight)), rankings.names
    )
