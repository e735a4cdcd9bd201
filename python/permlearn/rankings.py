"""Convert and edit rankings.

A set of rankings has a row for each ranking and a column for each item. Smaller is preferred, equal
values are tied, and NaN is unranked. An *ordering* is a list of items, best first.
"""

from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from permlearn._core.batch import as_names, dense_ranks, map_to_ranks, positions
from permlearn._core.checks import check_rankings
from permlearn._core.counting import count_preferences
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.names import natural_key
from permlearn._utils.params import check_integer, check_sample_weight
from permlearn._utils.tables import as_pandas
from permlearn._utils.typing import Array, Floats, Seed

__all__ = [
    "break_ties",
    "fill_unranked",
    "from_orderings",
    "pairwise_preferences",
    "to_orderings",
    "top_k",
]


def from_orderings(orderings: Any, items: Iterable[Hashable] | None = None) -> pd.DataFrame:
    """Turn lists of items, best first, into ranks.

    Parameters
    ----------
    orderings : iterable of lists
        A nested list, tuple or set is a tie. Omitted items are unranked, and None or NaN pads a
        short list. A DataFrame is read row by row.
    items : iterable, optional
        The columns. By default, every item that appears, in natural sort order.

    Returns
    -------
    DataFrame of shape (n_rankings, n_items)

    Examples
    --------
    >>> from_orderings([["b", "a", "c"], [("a", "c")]])
         a    b    c
    0  2.0  1.0  3.0
    1  1.0  NaN  1.0
    """
    index = orderings.index if isinstance(orderings, pd.DataFrame | pd.Series) else None
    orderings = as_pandas(orderings, exact=True)
    if isinstance(orderings, pd.DataFrame):
        orderings = orderings.astype(object)
    if hasattr(orderings, "to_numpy"):
        orderings = orderings.to_numpy()
    rows = [_places(ordering, row) for row, ordering in enumerate(orderings)]
    if items is None:
        items = sorted({item for places in rows for item in places}, key=natural_key)
    names = as_names(items)
    if names.has_duplicates:
        raise ValueError(f"items names {names[names.duplicated()][0]!r} twice.")
    if len(names) < 2:
        raise ValueError(f"A ranking needs at least two items; got {list(names)}.")
    require_memory(
        16 * len(rows) * len(names),
        f"A table of {len(rows):,} rankings of {len(names):,} items",
        "Keep fewer items, or convert the orderings in batches.",
    )
    column_of = {item: column for column, item in enumerate(names)}
    ranks = np.full((len(rows), len(names)), np.nan)
    for row, places in enumerate(rows):
        for item, place in places.items():
            if item not in column_of:
                raise ValueError(f"Ordering in row {row} names {item!r}, which is not in items.")
            ranks[row, column_of[item]] = place
    return pd.DataFrame(dense_ranks(ranks), index, names, copy=False)


def _places(ordering: Any, row: int) -> dict[Hashable, int]:
    if isinstance(ordering, str | bytes | set | frozenset | Mapping) or not np.iterable(ordering):
        raise ValueError(
            f"Each ordering must be a list of items, best first, but row {row} is {ordering!r}."
        )
    places = {}
    for place, entry in enumerate(ordering):
        is_tie = isinstance(entry, list | tuple | set | frozenset) or getattr(entry, "ndim", 0) > 0
        for member in entry if is_tie else [entry]:
            if member is np.ma.masked:
                continue
            item = member.item() if isinstance(member, np.generic) else member
            if not isinstance(item, Hashable):
                raise ValueError(f"Ordering in row {row} holds {item!r}, which cannot be an item.")
            if item in places:
                raise ValueError(f"Ordering in row {row} names {item!r} twice.")
            if pd.isna(item) is not True:
                places[item] = place
    return places


def to_orderings(Y: Any) -> list[list[Any]]:
    """Turn ranks into lists of items, best first.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)

    Returns
    -------
    list of lists
        Column names, or column indices for an array. Ties are tuples; unranked items are left out.

    Examples
    --------
    >>> to_orderings([[2, 1, 2, None]])
    [[1, (0, 2)]]
    """
    rankings = check_rankings(Y)
    names = list(range(rankings.n_items) if rankings.names is None else rankings.names)
    what = f"Listing {len(rankings):,} rankings of {rankings.n_items:,} items"
    require_memory(len(rankings) * (80 + 10 * rankings.n_items), what, "Pass fewer rows at once.")
    orderings = []
    chunks = (rankings.values[rows] for rows in row_chunks(len(rankings), 8 * rankings.n_items))
    for ranks in chain.from_iterable(
        np.nan_to_num(positions(c)).astype(int).tolist() for c in chunks
    ):
        buckets: list[list[Any]] = [[] for _ in range(max(ranks) + 1)]
        for name, rank in zip(names, ranks, strict=True):
            buckets[rank].append(name)
        orderings.append([tied[0] if len(tied) == 1 else tuple(tied) for tied in buckets[1:]])
    return orderings


def fill_unranked(Y: Any) -> Any:
    """Tie the unranked items last, as a top-k list means them.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)

    Returns
    -------
    ndarray, or DataFrame for a DataFrame

    Examples
    --------
    >>> fill_unranked([[2, None, 1, None]])
    array([[2, 3, 1, 3]])
    """
    rankings = check_rankings(Y)
    last = rankings.n_items + 1
    return rankings.wrap(
        map_to_ranks(rankings.values, lambda chunk: np.nan_to_num(positions(chunk), nan=last))
    )


def top_k(Y: Any, k: int) -> Any:
    """Tie last every item that has `k` or more items strictly ahead of it.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        Unranked items stay unranked.
    k : int

    Returns
    -------
    ndarray, or DataFrame for a DataFrame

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


def break_ties(Y: Any, random_state: Seed = None) -> Any:
    """Break every tie uniformly at random.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        Unranked items stay unranked.
    random_state : int or RandomState, optional

    Returns
    -------
    ndarray, or DataFrame for a DataFrame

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


def pairwise_preferences(Y: Any, sample_weight: Any = None) -> Floats:
    """Total the weight of the rankings that put each item strictly before each other.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
    sample_weight : array-like of shape (n_rankings,), optional

    Returns
    -------
    ndarray of shape (n_items, n_items)
        Entry ``[i, j]`` is the weight for i before j.

    Examples
    --------
    >>> pairwise_preferences([[1, 2], [2, 1], [1, 1]], sample_weight=[3, 1, 5])
    array([[0., 3.],
           [1., 0.]])
    """
    rankings = check_rankings(Y)
    return count_preferences(rankings, check_sample_weight(sample_weight, len(rankings)))
