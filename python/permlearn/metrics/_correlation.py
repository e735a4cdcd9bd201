"""Correlations between the columns of a table."""

from typing import Any

import numpy as np
import pandas as pd

from permlearn import _native
from permlearn._core.batch import Rankings
from permlearn._core.cells import unpack
from permlearn._core.gram import gram
from permlearn._stored.format import public
from permlearn._utils.params import check_integer, check_option
from permlearn._utils.tables import as_pandas
from permlearn._utils.typing import Floats


@public("permlearn.metrics")
def correlation(
    table: Any, *, method: str = "kendall", min_periods: int = 1, n_jobs: int | None = None
) -> pd.DataFrame:
    """The rank correlation of every two columns, as ``table.corr("kendall")`` gives it.

    Parameters
    ----------
    table : DataFrame or array-like of shape (n_rows, n_columns)
        Numbers, or ordered categories. Two columns are compared on the rows where both are finite.
    method : {"kendall", "spearman"}, default="kendall"
        "kendall" is τ_b. "spearman" is left to pandas, which is fast at it.
    min_periods : int, default=1
        Two columns with fewer rows in common get NaN.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    Returns
    -------
    DataFrame of shape (n_columns, n_columns)

    See Also
    --------
    pairwise_kendall_tau_b : The same between rows.

    Examples
    --------
    >>> import pandas as pd
    >>> correlation(pd.DataFrame({"age": [20, 35, 50, 65, 80], "naps": [1, 0, 2, 3, 4]}))
          age  naps
    age   1.0   0.8
    naps  0.8   1.0
    """
    check_option(method, "method", ("kendall", "spearman"))
    least = check_integer(min_periods, "min_periods", 0)
    table = as_pandas(table)
    if not isinstance(table, pd.DataFrame):
        cells, names, _ = unpack(table, "table")
        if cells.ndim != 2:
            raise ValueError(f"table must have rows and columns; got shape {cells.shape}.")
        table = pd.DataFrame(cells, columns=names)
    columns = np.empty(table.shape[::-1])
    for numbers, (name, column) in zip(columns, table.items(), strict=True):
        numbers[:] = _as_numbers(name, column)
    is_known = np.isfinite(columns)
    columns[~is_known] = np.nan
    if method == "spearman":
        return pd.DataFrame(columns.T, columns=table.columns).corr("spearman", least)
    taus = np.full((len(columns), len(columns)), np.nan)
    if len(table) > 1 and len(columns):
        taus = gram(_native.Kernel.tau_b(), Rankings(columns, "table"), None, n_jobs)
    np.fill_diagonal(taus, np.where(is_known.sum(axis=1) >= least, 1, np.nan))
    if least > 2:  # With fewer than two rows in common, τ is NaN already.
        known = is_known.astype(np.float32)
        taus[known @ known.T < least] = np.nan
    return pd.DataFrame(taus, table.columns, table.columns, copy=False)


def _as_numbers(name: Any, column: pd.Series) -> Floats:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        return np.where(column.isna(), np.nan, column.cat.codes)
    if column.dtype.kind in "mM":
        return np.asarray(column.rank(), float)
    try:
        if column.dtype.kind == "c":
            raise TypeError("they are complex")
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The column {name!r} holds neither numbers nor ordered categories: {error}."
        ) from None
