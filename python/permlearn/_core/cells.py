"""Turns the cells of users' arrays, frames and lists into numbers that keep their order."""

from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from permlearn import _native
from permlearn._core.batch import Rankings, as_names, first_place, show
from permlearn._utils.tables import as_pandas, is_foreign_table, row_labels, without_masks
from permlearn._utils.typing import Array, Mask

# From here on, float64 cannot represent every integer.
_INEXACT = 2.0**53


def unpack(Y: Any, label: str) -> tuple[Array, pd.Index | None, pd.Index | None]:
    """The cells, the items' names and the rows' index."""
    if isinstance(Y, list | tuple) and Y and all(isinstance(row, pd.Series) for row in Y):
        Y = pd.DataFrame([_read_categories(row, label) for row in Y])
    if is_foreign_table(Y):
        return *unpack(as_pandas(Y), label)[:2], None
    if isinstance(Y, pd.DataFrame):
        return _read_categories(Y, label).to_numpy(), as_names(Y.columns), row_labels(Y)
    if isinstance(Y, pd.Series | pd.Categorical):
        names = as_names(Y.index) if isinstance(Y, pd.Series) else None
        return _read_categories(pd.Series(Y), label).to_numpy(), names, None
    Y = without_masks(Y)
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


def _read_categories(table: Any, label: str) -> Any:
    """Replace ordered text categories by their codes. Categories of digits keep their values."""
    table = _without_arrow_categories(table)
    dtypes = {table.dtype} if isinstance(table, pd.Series) else set(table.dtypes)
    scales = [
        dtype.categories
        for dtype in dtypes
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    ]
    for scale in scales:
        digits = pd.to_numeric(scale.astype(object), errors="coerce")
        if digits.isna().any():
            if len(dtypes) > 1:
                raise ValueError(
                    f"{label} has the ordered categories {list(scale)} in only some columns. "
                    "Give every column the same categories, best first."
                )
            if isinstance(table, pd.Series):
                return table.cat.codes.where(table.notna())
            return table.apply(_read_categories, label=label)
        if not digits.is_monotonic_increasing:
            raise ValueError(
                f"The digits and the order of the categories {list(scale)} in {label} disagree. "
                "Pass .astype(float) to go by the digits, or each column's .cat.codes to go by "
                "the order."
            )
    return table


def _without_arrow_categories(table: Any) -> Any:
    """Convert Arrow's ordered dictionary columns to pandas' ordered categoricals."""
    dtypes = [table.dtype] if isinstance(table, pd.Series) else set(table.dtypes)
    arrow_types = (getattr(dtype, "pyarrow_dtype", None) for dtype in dtypes)
    if not any(getattr(arrow_type, "ordered", False) for arrow_type in arrow_types):
        return table
    if isinstance(table, pd.DataFrame):
        return table.apply(_without_arrow_categories)
    return pa.array(table).to_pandas().set_axis(table.index)


def to_numbers(unread: Rankings, source: Any) -> Array:
    """C-ordered int64, or float64 with NaN. `source` is what `unpack` was given."""
    array = unread.values
    # True marks what was chosen, so it must become the smaller number.
    if array.dtype.kind == "b":
        array = ~array
    elif array.dtype.kind == "O" and _is_boolean(array):
        array = 1 - np.where(pd.isna(array), np.nan, array)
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
        # Flipping the top bit subtracts 2⁶³, which keeps the order and fits int64.
        array = (array ^ np.uint64(2**63)).view(np.int64)
    dtype = np.float64 if array.dtype.kind == "f" else np.int64
    values = np.ascontiguousarray(array, dtype)  # np.require would slow small calls.
    if not values.flags.aligned:
        values = values.copy()
    if dtype is np.int64 or not _native.any_reaches(values.view(float).ravel(), _INEXACT):
        return values
    _refuse_any(np.isinf(values), unread)
    if not (type(source) is np.ndarray and source.dtype.kind == "f"):
        return _with_exact_ranks(values, source)
    return values


def _is_boolean(cells: Array) -> bool:
    return bool(pd.api.types.infer_dtype(cells.ravel(), skipna=True) == "boolean")


def _with_exact_ranks(rounded: Array, source: Any) -> Array:
    """Where float64 made distinct values equal, rank the row from its original cells."""
    source = without_masks(as_pandas(source, exact=True))
    source = source.astype(object) if isinstance(source, pd.DataFrame | pd.Series) else source
    cells = np.array(source, dtype=object).reshape(rounded.shape)
    ranks = rounded.copy()
    for row in np.flatnonzero((abs(rounded) >= _INEXACT).any(axis=1)):
        ranked = ~np.isnan(rounded[row])
        exact = list(map(_exact_value, cells[row, ranked], rounded[row, ranked]))
        distinct, places = np.unique(np.array(exact, dtype=object), return_inverse=True)
        # Other rows keep their values, which matters if they are costs.
        if len(distinct) > len(np.unique(rounded[row, ranked])):
            ranks[row, ranked] = places
    return ranks


def _exact_value(cell: Any, rounded: float) -> Decimal:
    if isinstance(cell, Integral):
        return Decimal(int(cell))
    return Decimal(cell if isinstance(cell, str | Decimal) else rounded)


def _refuse_any(bad: Mask, unread: Rankings) -> None:
    if bad.any():
        row, column = first_place(bad)
        remedy = "permlearn.rankings.from_orderings reads lists of items."
        is_text = bad.any(axis=0) & (bad | pd.isna(unread.values)).all(axis=0)
        is_beside_numbers = is_text[column] and not bad.any(axis=0).all()
        if unread.names is not None and unread.values.dtype.kind == "O" and is_beside_numbers:
            labels = unread.names[is_text].tolist()
            keys = labels if len(labels) > 1 else labels[0]
            remedy = f"if that column names the rows, pass {unread.label}.set_index({keys!r})."
        raise ValueError(
            f"{unread.label} holds {show(unread.values[row, column])} in row {row}, "
            f"{unread.item(column)}. A rank must be a finite number, or NaN if unranked; {remedy}"
        )
