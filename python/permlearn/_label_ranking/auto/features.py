"""Turns a table with text, dates and gaps into standardised numbers."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import check_array

from permlearn._utils.memory import require_memory
from permlearn._utils.tables import as_pandas, without_masks
from permlearn._utils.typing import Array, Floats, Mask

_TRUTHS = {"True": 1, "False": 0}
_MAX_CATEGORIES = 50
# Text with no more different numbers than this works as well as categories.
_FEW_NUMBERS = 5
# Beyond this many standard deviations a value grows only as its logarithm.
_LINEAR_RANGE = 4


class FeatureEncoder(TransformerMixin, BaseEstimator):
    """Numbers are imputed, flagged where missing and scaled; any other column is one-hot.

    A text column of mostly numbers, such as ages with a "prefer not to say", becomes one of each.
    """

    is_date_: Mask | bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        table = as_table(X)
        self.is_text_ = np.array([_numbers(column) is None for _, column in table.items()])
        self.is_mixed_ = np.array([_is_mixed(column) for _, column in table.items()])
        self.is_date_ = np.array([_holds_dates(column) for _, column in table.items()])
        numbers, text = self._split(table)
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        one_hot = OneHotEncoder(
            sparse_output=False, handle_unknown="ignore", max_categories=_MAX_CATEGORIES
        )
        self.scaler_ = (
            make_pipeline(imputer, StandardScaler()).fit(numbers) if numbers.size else None
        )
        self.one_hot_ = one_hot.fit(text) if text.size else None
        return self

    def transform(self, X: Any) -> Floats:
        numbers, text = self._split(as_table(X))
        blocks = []
        if self.scaler_ is not None:
            scores = np.asarray(self.scaler_.transform(numbers))
            inside = scores.clip(-_LINEAR_RANGE, _LINEAR_RANGE)
            blocks.append(inside + np.sign(scores) * np.log1p(abs(scores - inside)))
        if self.one_hot_ is not None:
            blocks.append(np.asarray(self.one_hot_.transform(text)))
        return np.hstack(blocks)

    def _split(self, table: pd.DataFrame) -> tuple[Floats, Array]:
        numbers, text = [], []
        are_dates = np.broadcast_to(self.is_date_, len(self.is_text_))
        kinds = zip(table.items(), self.is_text_, self.is_mixed_, are_dates, strict=True)
        for (name, column), is_text, is_mixed, is_date in kinds:
            if is_mixed:
                numbers.append(_numbers_among(column))
                column = column.astype(object).where(np.isnan(numbers[-1]))
            if is_text:
                text.append([_label(cell) for cell in column])
                continue
            values = _numbers(column)
            if values is None:
                column = _from_text(column, is_date)
                values = _numbers(column)
            if values is None or np.isinf(values).any():
                unread = column.map(type).eq(str) if is_date else np.isnan(_numbers_among(column))
                row = int((column.notna() & unread).argmax())
                raise ValueError(
                    f"X holds {column.tolist()[row]!r} in row {column.index[row]}, column "
                    f"{name!r}, where {'a date' if is_date else 'a finite number'} or NaN "
                    f"is expected."
                )
            numbers.append(values)
        return np.transpose(numbers), np.array(text, dtype=object).T


def as_table(X: Any) -> pd.DataFrame:
    """Any two-dimensional features as a frame, with each column's own type."""
    X = without_masks(as_pandas(X))
    if issparse(X):
        what = f"Making features of shape {X.shape} dense"
        require_memory(16 * math.prod(X.shape), what, "The ridge and kNN rankers keep them sparse.")
        X = X.toarray()
    if not isinstance(X, pd.DataFrame):
        # A list that mixes text and numbers would otherwise become all text.
        cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        X = pd.DataFrame(check_array(cells, dtype=None, ensure_all_finite=False, input_name="X"))
    if 0 in X.shape:
        raise ValueError(f"X needs at least one row and one feature; got shape {X.shape}.")
    return X


def _numbers(column: pd.Series) -> Floats | None:
    """The column as numbers with NaN, or None if it holds text or categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    missing = column.isna().to_numpy()
    present, values = column[~missing].infer_objects(), np.full(len(column), np.nan)
    if missing.all():
        return values
    if _holds_dates(present):
        present = _since_1970(present)
    if present.dtype.kind == "m":
        present = pd.Series(present.to_numpy("timedelta64[us]") / np.timedelta64(1, "s"))
    kinds = ("decimal", "mixed-integer-float")
    if present.dtype.kind not in "fiub" and pd.api.types.infer_dtype(present) not in kinds:
        return None
    values[~missing] = present.to_numpy(dtype=float)
    return values


def _holds_dates(column: pd.Series) -> bool:
    kinds = ("date", "datetime", "datetime64", "period")
    return column.dtype.kind == "M" or pd.api.types.infer_dtype(column, skipna=True) in kinds


def _since_1970(dates: pd.Series) -> pd.Series:
    if isinstance(dates.dtype, pd.PeriodDtype):
        dates = dates.dt.start_time
    elif not isinstance(dates.dtype, np.dtype | pd.DatetimeTZDtype) or dates.dtype == object:
        dates = pd.Series([getattr(date, "start_time", date) for date in dates], dtype=object)
    return pd.to_datetime(dates, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")


def _from_text(column: pd.Series, is_date: bool) -> pd.Series:
    """Undo what Dask does to a column of objects. A cell that cannot be read stays as it is."""
    cells = column.astype(object)
    if is_date:
        read = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
    else:
        read = pd.to_numeric(cells.map(lambda cell: _TRUTHS.get(cell, cell)), errors="coerce")
    return read.astype(object).where(read.notna(), cells)


def _numbers_among(column: pd.Series) -> Floats:
    """The finite numbers in a column, written as text or not, with NaN for the other cells."""
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
    return np.where(np.isfinite(values), values, np.nan)


def _is_mixed(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype) or _numbers(column) is not None:
        return False
    is_number = ~np.isnan(_numbers_among(pd.Series(column.dropna().astype(str).unique())))
    return bool(is_number.sum() > max(_FEW_NUMBERS, len(is_number) / 2))


def _label(cell: Any) -> str:
    if pd.isna(cell) is True:
        return ""
    # A gap turns pandas' integers into floats, which must stay the same category.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
