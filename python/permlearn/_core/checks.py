"""The one place where users' arrays, frames and lists become rankings."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from permlearn import _native
from permlearn._core.batch import Batch, Items, Rankings, as_names, show
from permlearn._core.cells import to_numbers, unpack
from permlearn._core.lists import Lists, lists_of
from permlearn._core.sparse import SparseRankings
from permlearn._utils.typing import Array


def check_rankings(
    Y: Any, label: str = "Y", *, allow_single: bool = False, like: Items | None = None
) -> Rankings:
    """Read `Y` as rankings, or raise a `ValueError` that names the first bad row and value.

    With `like`, they must rank those items, and their columns are put in that order.
    """
    if isinstance(Y, SparseRankings):
        return _check_sparse(Y, label, like).dense()
    if issparse(Y):
        raise ValueError(
            f"{label} is sparse, but a zero is a rank like any other: pass it dense, or say what "
            "its gaps mean with permlearn.rankings.SparseRankings."
        )
    if type(Y).__name__ == "RankingData":
        raise ValueError(
            f"{label} is the reader's whole result. Pass its .rankings, and its .weights as "
            "sample_weight."
        )
    array, names, index = unpack(Y, label)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {label} must hold real ranks.")
    if array.ndim == 1 and allow_single:
        array = array[np.newaxis]
    if array.ndim != 2:
        raise ValueError(
            f"{label} must be a 2-D array, with a row for each ranking and a column for each item; "
            f"got {'None' if Y is None else f'shape {array.shape}'}. Reshape your data: a single "
            "ranking is [ranking], and permlearn.rankings.from_orderings reads lists of items."
        )
    if array.shape[1] < 2 and like is None:
        raise ValueError(
            f"{label} has {array.shape[1]} feature(s) (shape={array.shape}) while a minimum of 2 "
            "is required: a ranking needs at least two items."
        )
    if array.shape[1] > _native.MAX_ITEMS:
        raise ValueError(
            f"{label} has {array.shape[1]:,} items; the limit is {_native.MAX_ITEMS:,}."
        )
    if len(array) == 0:
        raise ValueError(f"{label} holds no rankings (shape={array.shape}).")
    if names is not None and names.has_duplicates:
        raise ValueError(f"{label} names the item {show(names[names.duplicated()][0])} twice.")
    if like is not None and array.shape[1] != like.count:
        # This raises an error that says which items differ.
        _columns_of(like, Rankings(array, label, names))
    rankings = Rankings(to_numbers(Rankings(array, label, names, index), Y), label, names, index)
    return rankings if like is None else _aligned(rankings, like)


def check_batch(Y: Any, label: str = "Y", *, like: Items | None = None) -> Batch:
    """Check rankings, and keep them dense or sparse as they came."""
    if not isinstance(Y, SparseRankings):
        return check_rankings(Y, label, like=like)
    return _check_sparse(Y, label, like)


def check_lists(Y: Any, label: str = "Y", *, like: Items | None = None) -> Lists:
    """As `check_rankings`, but as sparse lists, for work that is linear in the entries."""
    return lists_of(check_batch(Y, label, like=like))


def _check_sparse(Y: SparseRankings, label: str, like: Items | None) -> Lists:
    lists = replace(Y._lists, label=label)
    if len(lists) == 0:
        raise ValueError(f"{label} holds no rankings (shape={Y.shape}).")
    if like is None or (columns := _columns_of(like, lists)) is None:
        return lists
    moved = np.argsort(columns).astype(np.uint32)[lists.columns]
    return replace(lists, columns=moved, names=as_names(like.names))


def _aligned(rankings: Rankings, like: Items) -> Rankings:
    if (columns := _columns_of(like, rankings)) is None:
        return rankings
    return replace(rankings, values=rankings.values.take(columns, 1), names=as_names(like.names))


def _columns_of(like: Items, batch: Batch) -> Array | None:
    """The batch's column for each item of `like`, or `None` if they are in the same order."""
    label = batch.label
    own = batch.names
    if like.names is None or own is None:
        if batch.n_items != like.count:
            raise ValueError(
                f"{label} has {batch.n_items} features, but {like.owner} is expecting "
                f"{like.count} features as input: one column for each item."
            )
        return None
    names = as_names(like.names)
    columns = own.get_indexer(names)
    if len(names) != len(own) or (columns < 0).any():
        raise ValueError(
            f"{label} and {like.owner} must name the same items, but only {label} has "
            f"{list(own[~own.isin(names)][:5])} and only {like.owner} has "
            f"{list(names[columns < 0][:5])}."
        )
    return None if (np.diff(columns) == 1).all() else np.asarray(columns)


def check_sides(X: Any, Y: Any) -> tuple[Rankings, Rankings | None]:
    """Check both arguments of a pairwise matrix.

    The second is returned as `None` if it is the first.
    """
    x = check_rankings(X, "X", allow_single=True)
    if Y is None or Y is X:
        return x, None
    return x, check_rankings(Y, "Y", allow_single=True, like=x.items)
