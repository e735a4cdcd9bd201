"""Turns a table with text, dates and gaps into standardised numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import check_array

from permlearn._utils.typing import Array, Floats

_MAX_CATEGORIES = 50
# Text with no more different numbers than this works as well as categories.
_FEW_NUMBERS = 5
# Beyond this many standard deviations a value grows only as its logarithm.
_LINEAR_RANGE = 4


class FeatureEncoder(TransformerMixin, BaseEstimator):
    """Numbers are imputed, flagged where missing and scaled; any other column is one-hot.

    A text column of mostly numbers, such as ages with a "prefer not to say", becomes one of each.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        table = as_table(X)
        self.is_text_ = np.array([_numbers(column) is None for _, column in table.items()])
        self.is_mixed_ = np.array([_is_mixed(column) for _, column in table.items()])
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
        kinds = zip(table.items(), self.is_text_, self.is_mixed_, strict=True)
        for (name, column), is_text, is_mixed in kinds:
            if is_mixed:
                numbers.append(_numbers_among(column))
                column = column.astype(object).where(np.isnan(numbers[-1]))
            if is_text:
                text.append([_label(cell) for cell in column])
                continue
            values = _numbers(column)
            if values is None or np.isinf(values).any():
                row = int((column.notna() & np.isnan(_numbers_among(column))).argmax())
                raise ValueError(
                    f"X holds {column.tolist()[row]!r} in row {column.index[row]}, column "
                    f"{name!r}, where a finite number or NaN is expected."
                )
            numbers.append(values)
        return np.transpose(numbers), np.array(text, dtype=object).T


def as_table(X: Any) -> pd.DataFrame:
    """Any two-dimensional features as a frame, with each column's own type."""
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: X[name].to_numpy() for name in X.columns})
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
    present = column[~missing].infer_objects()
    values = np.full(len(column), np.nan)
    if present.dtype.kind in "mM":
        zero = pd.Timedelta(0) if present.dtype.kind == "m" else pd.Timestamp(0, tz=present.dt.tz)
        present = (present - zero).dt.total_seconds()
    kinds = ("decimal", "mixed-integer-float", "empty")
    if present.dtype.kind not in "fiub" and pd.api.types.infer_dtype(present) not in kinds:
        return values if missing.all() else None
    values[~missing] = present.to_numpy(dtype=float)
    return values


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
