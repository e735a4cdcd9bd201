"""The forms that arrays and tables come in: masked, pandas, polars and pyarrow."""

from typing import Any

import numpy as np
import pandas as pd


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
    return hasattr(table, "columns") and not isinstance(table, pd.DataFrame)


def as_pandas(table: Any, *, exact: bool = False) -> Any:
    """A foreign table as a pandas frame, and anything else as it is.

    Integers with gaps become floats, unless `exact` asks for the slower Python objects.
    """
    if hasattr(table, "column_names"):
        return table.to_pandas(integer_object_nulls=exact)
    if not is_foreign_table(table):
        return table
    # Column by column, since polars' own conversion needs pyarrow.
    return pd.DataFrame({name: _as_series(table[name], exact) for name in table.columns})


def _as_series(column: Any, exact: bool) -> pd.Series:
    if type(column.dtype).__name__ == "Enum":
        kind = pd.CategoricalDtype(list(column.dtype.categories), ordered=True)
        return pd.Series(column.to_list(), dtype=kind)
    return pd.Series(column.to_list(), dtype=object) if exact else pd.Series(column.to_numpy())


def as_features(X: Any) -> Any:
    """`X` in a form that scikit-learn reads rightly and whose rows can be sliced."""
    return as_pandas(X) if hasattr(X, "column_names") else without_masks(X)


def take_rows(X: Any, rows: Any) -> Any:
    if isinstance(X, list | tuple) and not isinstance(rows, slice):
        return [X[row] for row in rows]
    return getattr(X, "iloc", X)[rows]
