"""The forms that arrays and tables come in: masked, pandas, polars and pyarrow."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

# A key in `DataFrame.attrs`. It marks a frame that we made from an array, whose index has no
# meaning.
UNLABELLED = "permlearn_unlabelled"


def without_masks(values: Any) -> Any:
    """With NaN for every masked entry, also inside nested lists. NumPy would drop the masks."""
    if isinstance(values, np.ma.MaskedArray):
        if not np.ma.is_masked(values):
            return values.data
        # Objects, since floats would round large integers.
        cells = values.data if values.dtype.kind == "f" else values.data.astype(object)
        return np.where(values.mask, np.nan, cells)[()]
    if isinstance(values, list | tuple) and any(
        issubclass(kind, np.ma.MaskedArray | list | tuple) for kind in set(map(type, values))
    ):
        return [without_masks(entry) for entry in values]
    return values


def is_foreign_table(table: Any) -> bool:
    """Whether it is a table of polars, pyarrow or the like."""
    is_arrow = hasattr(table, "__arrow_c_stream__") and hasattr(table, "columns")
    return is_arrow and not isinstance(table, pd.DataFrame)


def as_pandas(table: Any, *, exact: bool = False) -> Any:
    """A foreign table as a pandas frame, and anything else as it is.

    Integers with gaps become floats, unless `exact` asks for the slower Python objects.
    """
    if not is_foreign_table(table):
        return table
    # pandas cannot take lists of polars' own strings, which its `to_arrow` converts.
    arrow = table.to_arrow() if hasattr(table, "to_arrow") else pa.table(table)
    for at, field in enumerate(arrow.schema):
        # polars numbers its categories with unsigned integers, which older pyarrow cannot convert.
        if pa.types.is_dictionary(kind := field.type) and kind.index_type != pa.int32():
            signed = pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
            arrow = arrow.set_column(at, field.name, arrow.column(at).cast(signed))
    return arrow.to_pandas(integer_object_nulls=exact)


def as_features(X: Any) -> Any:
    """`X` in a form that scikit-learn reads rightly and whose rows can be sliced."""
    return as_pandas(X) if hasattr(X, "column_names") else without_masks(X)


def take_rows(X: Any, rows: Any) -> Any:
    if isinstance(X, list | tuple) and not isinstance(rows, slice):
        return [X[row] for row in rows]
    are_numbers = type(rows) is np.ndarray and rows.dtype.kind == "i"
    if are_numbers and type(X) is np.ndarray and X.flags.c_contiguous:
        return X.take(rows, axis=0)  # On short rows, it is several times faster than indexing.
    return getattr(X, "iloc", X)[rows]


def count_rows(X: Any) -> int:
    return int(X.shape[0] if hasattr(X, "shape") else len(X))


def row_labels(table: Any) -> pd.Index | None:
    """The index of a frame or a series, unless we made it up for rows that had none."""
    if not isinstance(table, pd.DataFrame | pd.Series):
        return None
    is_made_up = table.attrs.get(UNLABELLED) and table.index.equals(pd.RangeIndex(len(table)))
    return None if is_made_up else table.index


def check_same_rows(indexes: Mapping[str, pd.Index | None]) -> None:
    """Refuse inputs with the same row labels in two orders, since either could be meant."""
    labelled = [(name, index) for name, index in indexes.items() if index is not None]
    for (first, a), (second, b) in combinations(labelled, 2):
        if len(a) != len(b) or a.equals(b):
            continue
        codes = pd.factorize(np.append(a.to_numpy(object), b.to_numpy(object)))[0].reshape(2, -1)
        if (codes[0] != codes[1]).any() and (np.sort(codes[0]) == np.sort(codes[1])).all():
            row = int((codes[0] != codes[1]).argmax())
            raise ValueError(
                f"{first} and {second} have the same index labels in different orders: row {row} "
                f"is {a.tolist()[row]!r} in one and {b.tolist()[row]!r} in the other. Pass "
                f"{second}.loc[{first}.index] to match rows by label, or "
                f"{second}.set_axis({first}.index) to match them by position."
            )
