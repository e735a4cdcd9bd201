"""Reads one column of features: numbers, dates or text, in any of pandas' types."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permlearn._utils.dates import find_date_format, read_dates
from permlearn._utils.typing import Floats, Ints

_TRUTHS = {"True": 1, "False": 0}
# A text column with at most this many distinct numbers among its values is treated as categories.
_FEW_NUMBERS = 5
# Such as $20,371.50 or 12 %. Three digits after a point do not match, as they may be thousands.
_AMOUNT, _AMOUNT_SIGNS = "amount", r"[$€£¥%,\s]"
_AMOUNT_TEXT = r"\s*-?[$€£¥]?\s?-?(\d{1,3}(,\d{3})+|\d+)(\.\d\d?)?\s?[%€]?\s*"
_ID_WORDS = {"id", "uid", "uuid", "idx", "rowid", "rownum"}
# A column whose name has only these words holds row numbers: "index", but not "body mass index".
_ROW_WORDS = {
    *("row", "index", "no", "nr", "num", "number", "n", "unnamed", "line", "record", "case"),
    *("obs", "serial", "key", "identifier", "respondent", "participant", "response", "subject"),
}


class Kind(NamedTuple):
    """A mixed column, such as ages with a "prefer not to say", is both number and text."""

    is_number: bool
    is_date: bool
    is_text: bool


def text_format(column: pd.Series) -> str | None:
    """How a column of text writes its dates or amounts, if `numbers_among` cannot read them."""
    if pd.api.types.infer_dtype(column, skipna=True) != "string":
        return None
    distinct = pd.Index(column.dropna().unique(), dtype=object)
    texts = distinct[distinct.str.contains(r"\d")]
    if len(texts) <= max(_FEW_NUMBERS, len(distinct) / 2) or kind_of(texts.to_series()).is_number:
        return None
    if texts.str.fullmatch(_AMOUNT_TEXT).all():
        return _AMOUNT
    return find_date_format(column.name, texts)


def in_plain_text(column: pd.Series, text_format: str | None) -> pd.Series:
    """With the cells in that format rewritten as plain numbers or ISO dates."""
    if text_format is None or as_numbers(column) is not None:
        return column
    texts = pd.Index(column.astype(str), dtype=object)
    if text_format == _AMOUNT:
        plain = texts.str.replace(_AMOUNT_SIGNS, "", regex=True)
        plain = plain.where(texts.str.fullmatch(_AMOUNT_TEXT, na=False))
    else:
        plain = read_dates(texts, text_format).strftime("%Y-%m-%dT%H:%M:%S")
    return column.astype(object).where(plain.isna(), plain.to_numpy(object))


def kind_of(column: pd.Series) -> Kind:
    if as_numbers(column) is not None:
        return Kind(True, _holds_dates(column), False)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        distinct = pd.Series(column.dropna().astype(str).unique())
        for is_date in (False, True):
            n_read = np.count_nonzero(~np.isnan(numbers_among(distinct, is_date)))
            if n_read == len(distinct) or n_read > max(_FEW_NUMBERS, len(distinct) / 2):
                return Kind(True, is_date, True)
    return Kind(False, False, True)


def is_identifier(column: pd.Series, is_number: bool) -> bool:
    """Whether the values are all different, and are text or whole numbers."""
    present = column.dropna()
    if is_number and (numbers_among(present) % 1 > 0).any():
        return False
    return bool(len(present) > 1 and (present if is_number else present.astype(str)).is_unique)


def names_rows(name: Any) -> bool:
    """Whether the name suggests a column of row numbers."""
    if not isinstance(name, str):
        return False
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)]
    if not words:
        return name.strip() in ("", "#")
    return bool({words[0], words[-1]} & _ID_WORDS) or (set(words) <= _ROW_WORDS and words != ["n"])


def as_numbers(column: pd.Series) -> Floats | None:
    """The column as numbers with NaN, or None if it holds text or categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    missing = column.isna().to_numpy()
    present, values = column[~missing].infer_objects(), np.full(len(column), np.nan)
    if missing.all():
        return values
    if present.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real features.")
    if _holds_dates(present):
        present = _since_1970(present)
    if present.dtype.kind == "m":
        present = pd.Series(present.to_numpy("timedelta64[us]") / np.timedelta64(1, "s"))
    kinds = ("decimal", "mixed-integer-float")
    if present.dtype.kind not in "fiub" and pd.api.types.infer_dtype(present) not in kinds:
        return None
    values[~missing] = present.to_numpy(dtype=float)
    return values


def require_numbers(name: Any, column: pd.Series, is_date: bool) -> Floats:
    """Read a column that was numbers or dates in training, or raise. Dask may have made it text."""
    values = as_numbers(column)
    if values is None:
        values = numbers_among(column.astype(object).map(_truth), is_date)
        is_bad = column.notna().to_numpy() & np.isnan(values)
    else:
        is_bad = np.isinf(values)
    if is_bad.any():
        row = int(is_bad.argmax())
        raise ValueError(
            f"X holds {column.tolist()[row]!r} in row {column.index[row]}, column {name!r}, where "
            f"{'a date' if is_date else 'a finite number'} or NaN is expected."
        )
    return values


def numbers_among(column: pd.Series, is_date: bool = False) -> Floats:
    """The finite numbers or ISO dates in a column, as text or not, with NaN for the other cells."""
    if not is_date:
        values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
        return np.where(np.isfinite(values), values, np.nan)
    if _holds_dates(column) and (seconds := as_numbers(column)) is not None:
        return seconds
    texts = column.astype(str).str.strip()
    texts = texts.where(texts.str.match(r"\d{4}-\d\d", na=False))
    dates = pd.to_datetime(texts, errors="coerce", utc=True, format="ISO8601")
    return np.asarray(as_numbers(dates))


def labels_of(column: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's code, and the text that each code stands for. A gap is the empty text."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # Lists and dictionaries cannot be hashed.
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    # A gap turns pandas' integers into floats, which must stay the same category.
    labels = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in distinct]
    return np.where(codes < 0, len(labels), codes), [*labels, ""]


def _truth(cell: Any) -> Any:
    return _TRUTHS.get(cell, cell) if isinstance(cell, str) else cell


def _holds_dates(column: pd.Series) -> bool:
    kinds = ("date", "datetime", "datetime64", "period")
    return column.dtype.kind == "M" or pd.api.types.infer_dtype(column, skipna=True) in kinds


def _since_1970(dates: pd.Series) -> pd.Series:
    if isinstance(dates.dtype, pd.PeriodDtype):
        dates = dates.dt.start_time
    elif not isinstance(dates.dtype, np.dtype | pd.DatetimeTZDtype) or dates.dtype == object:
        dates = pd.Series([getattr(date, "start_time", date) for date in dates], dtype=object)
    return pd.to_datetime(dates, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
