"""The one place where users' arrays, frames and lists become rankings."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from permlearn import _native
from permlearn._core.batch import Items, Rankings, as_names, first_place, show
from permlearn._utils.memory import require_memory
from permlearn._utils.typing import Array, Mask


def check_rankings(
    Y: Any, label: str = "Y", *, allow_single: bool = False, like: Items | None = None
) -> Rankings:
    """Read `Y` as rankings, or raise a `ValueError` that names the first bad row and value.

    With `like`, they must rank those items, and their columns are put in that order.
    """
    if issparse(Y):
        raise ValueError(f"{label} is sparse, but a zero is a rank like any other: pass it dense.")
    array, names, index = _unpack(Y, label)
    if array.ndim == 1 and allow_single:
        array = array[np.newaxis]
    if array.ndim != 2:
        raise ValueError(
            f"{label} must be a 2-D array, with a row for each ranking and a column for each item; "
            f"got {'None' if Y is None else f'shape {array.shape}'}. Reshape your data: a single "
            "ranking is [ranking], and permlearn.rankings.from_orderings reads lists of items."
        )
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {label} must hold real ranks.")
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
    require_memory(8 * array.size, f"{label}, of shape {array.shape},", "Pass fewer rows at once.")
    unread = Rankings(array, label, names, index)
    if like is not None:
        unread = _aligned(unread, like)
    return Rankings(_to_numbers(unread), label, unread.names, index)


def _aligned(rankings: Rankings, like: Items) -> Rankings:
    label, own = rankings.label, rankings.names
    if like.names is None or own is None:
        if rankings.n_items != like.count:
            raise ValueError(
                f"{label} has {rankings.n_items} features, but {like.owner} is expecting "
                f"{like.count} features as input: one column for each item."
            )
        return rankings
    names = as_names(like.names)
    columns = own.get_indexer(names)
    if len(names) != len(own) or (columns < 0).any():
        raise ValueError(
            f"{label} and {like.owner} must name the same items, but only {label} has "
            f"{list(own[~own.isin(names)][:5])} and only {like.owner} has "
            f"{list(names[columns < 0][:5])}."
        )
    if (np.diff(columns) == 1).all():
        return rankings
    return replace(rankings, values=rankings.values.take(columns, axis=1), names=names)


def _unpack(Y: Any, label: str) -> tuple[Array, pd.Index | None, pd.Index | None]:
    if isinstance(Y, list | tuple) and Y and all(isinstance(row, pd.Series) for row in Y):
        Y = pd.DataFrame(list(Y))
    if isinstance(Y, pd.DataFrame):
        return Y.to_numpy(), as_names(Y.columns), Y.index
    if isinstance(Y, pd.Series):
        return Y.to_numpy(), as_names(Y.index), None
    if hasattr(Y, "columns") and hasattr(Y, "to_numpy"):
        return Y.to_numpy(), as_names(Y.columns), None
    if isinstance(Y, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(Y), np.array(None), Y.data), None, None
    try:
        return np.asarray(Y), None, None
    except ValueError:
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in Y]
        for row, length in enumerate(lengths):
            if length != lengths[0]:
                raise ValueError(
                    f"{label} is ragged: row {row}, {Y[row]!r}, has {length} values, but row 0 has "
                    f"{lengths[0]}. Use NaN for unranked items, or "
                    "permlearn.rankings.from_orderings for lists of items."
                ) from None
        return pd.DataFrame(list(Y), dtype=object).to_numpy(), None, None


def _to_numbers(unread: Rankings) -> Array:
    array = unread.values
    if array.dtype.kind in "OUST":
        cells = array.astype(str if array.dtype.kind == "S" else object).ravel()
        numbers = np.asarray(pd.to_numeric(cells, errors="coerce"))
        unreadable = pd.isna(numbers) & ~pd.isna(cells)
        # NumPy writes NaN as text when it shares a list with text.
        unreadable[unreadable] = [str(cell) != "nan" for cell in cells[unreadable]]
        _refuse_any(unreadable.reshape(array.shape), unread)
        array = numbers.reshape(array.shape)
    if array.dtype.kind not in "fiub":
        _refuse_any(np.ones(array.shape, dtype=bool), unread)
    if array.dtype == np.uint64 and array.max() >= 2**63:
        array = (array ^ np.uint64(2**63)).view(np.int64)
    dtype = np.float64 if array.dtype.kind == "f" else np.int64
    values = np.ascontiguousarray(array, dtype)  # np.require would slow small calls.
    if not values.flags.aligned:
        values = values.copy()
    if dtype is np.float64:
        extremes = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if np.isinf(extremes).any():
            _refuse_any(np.isinf(values), unread)
    return values


def _refuse_any(bad: Mask, unread: Rankings) -> None:
    if bad.any():
        row, column = first_place(bad)
        raise ValueError(
            f"{unread.label} holds {show(unread.values[row, column])} in row {row}, "
            f"{unread.item(column)}. A rank must be a finite number, or NaN if unranked; "
            "permlearn.rankings.from_orderings reads lists of items."
        )


def check_sides(X: Any, Y: Any) -> tuple[Rankings, Rankings | None]:
    """The two sides of a pairwise matrix; the second is `None` if it is the first."""
    x = check_rankings(X, "X", allow_single=True)
    if Y is None or Y is X:
        return x, None
    return x, check_rankings(Y, "Y", allow_single=True, like=x.items)
