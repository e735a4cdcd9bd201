"""Convert between ranks, lists of items, and the outcomes of matches."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permlearn._core.batch import as_names, show
from permlearn._core.checks import check_lists
from permlearn._core.lists import Lists, lists_from_entries
from permlearn._core.sparse import SparseRankings, as_sparse, check_items
from permlearn._stored.format import public
from permlearn._tables.names import natural_order
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_flag
from permlearn._utils.tables import as_pandas, check_same_rows, row_labels, without_masks
from permlearn._utils.typing import Array

# The places of a winner and a loser packed into one word, which fills the array several times
# faster.
_WON = np.array([1, 2], np.uint32).view(np.uint64)[0]


@public("permlearn.rankings")
def from_orderings(
    orderings: Any, items: Iterable[Hashable] | None = None, *, sparse: bool = False
) -> Any:
    """Turn lists of items, best first, into ranks.

    Parameters
    ----------
    orderings : iterable of lists
        A nested list, tuple or set is a tie. Omitted items are unranked, and None or NaN pads a
        short list. A DataFrame is read row by row.
    items : iterable, optional
        The columns. By default, every item that appears, in natural sort order.
    sparse : bool, default=False
        Return `SparseRankings`, whose size follows the lists and not the number of items.

    Returns
    -------
    DataFrame or SparseRankings of shape (n_rankings, n_items)

    See Also
    --------
    to_orderings : The inverse.
    from_comparisons : For matches between two items.

    Examples
    --------
    >>> from_orderings([["b", "a", "c"], [("a", "c")]])
         a    b    c
    0  2.0  1.0  3.0
    1  1.0  NaN  1.0
    """
    index = row_labels(orderings)
    orderings = as_pandas(orderings, exact=True)
    if isinstance(orderings, pd.DataFrame):
        orderings = orderings.astype(object)
    if hasattr(orderings, "to_numpy"):
        orderings = orderings.to_numpy()
    rows = [_places(ordering, row) for row, ordering in enumerate(orderings)]
    if items is None:
        items = natural_order({item for places in rows for item in places})
    names = check_items(items)
    column_of = {item: column for column, item in enumerate(names)}
    for row, places in enumerate(rows):
        for item in places:
            if item not in column_of:
                raise ValueError(f"Ordering in row {row} names {item!r}, which is not in items.")
    lists = lists_from_entries(
        np.repeat(np.arange(len(rows)), np.fromiter(map(len, rows), int)),
        np.fromiter((column_of[item] for places in rows for item in places), int),
        np.fromiter((place for places in rows for place in places.values()), int),
        (len(rows), len(names)),
    )
    rankings = as_sparse(replace(lists, names=names, index=index))
    if check_flag(sparse, "sparse"):
        return rankings
    what = f"A table of {len(rows):,} rankings of {len(names):,} items"
    require_memory(8 * len(rows) * len(names), what, "Pass sparse=True.")
    return rankings.to_frame()


@public("permlearn.rankings")
def from_comparisons(
    winners: Any, losers: Any, *, draws: Any = None, items: Iterable[Hashable] | None = None
) -> SparseRankings:
    """Turn matches between two items into rankings, one row for each.

    Parameters
    ----------
    winners : array-like of shape (n_comparisons,)
        The item that won each match. In a draw it is either of the two.
    losers : array-like of shape (n_comparisons,)
        The other item.
    draws : array-like of bool, of shape (n_comparisons,), optional
        Which matches were drawn.
    items : iterable, optional
        The columns. By default, every item that appears, in natural sort order.

    Returns
    -------
    SparseRankings of shape (n_comparisons, n_items)

    See Also
    --------
    permlearn.models.PlackettLuce : Rate the items from them.

    Examples
    --------
    >>> from_comparisons(["a", "c"], ["b", "a"], draws=[False, True]).to_frame()
         a    b    c
    0  1.0  2.0  NaN
    1  1.0  NaN  1.0
    """
    given = {"winners": winners, "losers": losers, "draws": draws}
    check_same_rows({name: row_labels(column) for name, column in given.items()})
    won = _coded(winners, "winners")
    lost = _coded(losers, "losers")
    n_rows = len(won.codes)
    if len(lost.codes) != n_rows:
        raise ValueError(f"There are {n_rows} winners, but {len(lost.codes)} losers.")
    if items is None:
        items = natural_order(won.items.union(lost.items, sort=False))
    names = check_items(items)
    columns = np.empty((n_rows, 2), np.uint32)
    places = np.full(n_rows, _WON).view(np.uint32).reshape(n_rows, 2)
    for side, (codes, used, distinct) in enumerate([won, lost]):
        found = names.get_indexer(distinct)
        if (found < 0).any():
            row = np.isin(codes, used[found < 0]).argmax()
            item = distinct[np.searchsorted(used, codes[row])]
            raise ValueError(f"Row {row} names {show(item)}, which is not in items.")
        column_of = np.zeros(used.max(initial=0) + 1, np.uint32)
        column_of[used] = found
        columns[:, side] = codes if np.array_equal(used, found) else column_of.take(codes)
    if (is_alone := columns[:, 0] == columns[:, 1]).any():
        row = is_alone.argmax()
        raise ValueError(f"Row {row} compares {show(names[columns[row, 0]])} with itself.")
    if draws is not None:
        drawn = np.asarray(without_masks(draws))
        if drawn.shape != (n_rows,) or pd.api.types.infer_dtype(drawn, skipna=False) != "boolean":
            raise ValueError(
                f"draws must be {n_rows} booleans; got shape {drawn.shape} of {drawn.dtype}."
            )
        drawn = drawn.astype(bool)
        places[drawn] = 1
        columns[drawn] = np.sort(columns[drawn])
    starts = np.arange(0, 2 * n_rows + 1, 2)
    lists = Lists(starts, columns.ravel(), places.ravel(), len(names), names=names)
    return as_sparse(replace(lists, index=row_labels(winners)))


class _Side(NamedTuple):
    """One side of the matches: each row's code, the codes in use, and their items."""

    codes: Array
    used: Array
    items: pd.Index


def _coded(side: Any, label: str) -> _Side:
    if isinstance(side, str | bytes | set | Mapping) or not np.iterable(side):
        raise ValueError(f"{label} must list an item for each comparison; got {side!r}.")
    side = without_masks(side) if np.ma.isMaskedArray(side) else side
    if not isinstance(side, pd.Series | pd.Index | pd.Categorical):
        side = np.asarray(side) if hasattr(side, "__array__") else np.fromiter(side, object)
    if side.ndim != 1:
        raise ValueError(f"{label} must be one-dimensional; got shape {side.shape}.")
    if isinstance(side.dtype, np.dtype) and side.dtype.kind in "iu" and len(side):
        side = np.asarray(side)
        if side.min() >= 0 and (largest := int(side.max())) < len(side):
            # Small whole numbers are their own codes, which saves hashing them.
            is_used = np.zeros(largest + 1, dtype=bool)
            is_used[side] = True
            used = np.flatnonzero(is_used)
            return _Side(side, used, pd.Index(used))
    try:
        codes, distinct = pd.factorize(side)
    except TypeError as error:
        raise ValueError(f"{label} holds a value that cannot be an item: {error}.") from None
    if (codes < 0).any():
        raise ValueError(f"{label} has no item in row {codes.argmin()}.")
    return _Side(codes, np.arange(len(distinct)), as_names(distinct.tolist()))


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


@public("permlearn.rankings")
def to_orderings(Y: Any) -> list[list[Any]]:
    """Turn ranks into lists of items, best first.

    Parameters
    ----------
    Y : array-like of shape (n_rankings, n_items)
        The rankings, which may have ties and unranked items.

    Returns
    -------
    list of lists
        Column names, or column indices for an array. Ties are tuples; unranked items are left out.

    See Also
    --------
    from_orderings : The inverse.

    Examples
    --------
    >>> to_orderings([[2, 1, 2, None]])
    [[1, (0, 2)]]
    """
    return orderings_of(check_lists(Y))


def orderings_of(lists: Lists) -> list[list[Any]]:
    what = f"Listing {len(lists):,} rankings of {lists.n_items:,} items"
    n_entries = len(lists) * lists.n_items if lists.rest_last else len(lists.columns)
    require_memory(120 * len(lists) + 120 * n_entries, what, "Pass fewer rows at once.")
    lists = lists.written_out()
    names = np.fromiter(lists.item_list(), object)[lists.columns].tolist()
    bounds = lists.group_bounds()
    groups = [
        names[start] if end - start == 1 else tuple(names[start:end])
        for start, end in pairwise(bounds.tolist())
    ]
    return [groups[a:b] for a, b in pairwise(np.searchsorted(bounds, lists.starts).tolist())]
