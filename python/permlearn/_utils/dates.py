"""Finds the format in which a column of text writes its dates."""

import re
import warnings
from typing import Any

import pandas as pd
from pandas.tseries.api import guess_datetime_format

# pandas guesses no format for a year of two digits.
_SHORT_YEAR = re.compile(r"\d\d?(/)\d\d?/\d\d|\d\d(\.)\d\d\.\d\d")
# pandas reads those as 1969 to 2068. Dates that seem to span more than this have wrapped around.
_MOST_SHORT_YEARS = 60


def read_dates(texts: pd.Index, date_format: str) -> pd.DatetimeIndex:
    """NaT for the texts that do not fit."""
    return pd.to_datetime(texts.str.strip(), errors="coerce", utc=True, format=date_format)


def find_date_format(name: Any, texts: pd.Index) -> str | None:
    """The format of the first text that reads the most of them, or `None` if that is no date."""
    formats = _formats_of(texts[0].strip())
    read = [read_dates(texts, one) for one in formats]
    if not read:
        return None
    if len(read) == 2 and not (read[0].hasnans or read[1].hasnans or read[0].equals(read[1])):
        raise _unclear(name, texts, "may have the day or the month first")
    best, dates = max(zip(formats, read, strict=True), key=lambda pair: pair[1].notna().sum())
    if "%y" in best and dates.year.max() - dates.year.min() > _MOST_SHORT_YEARS:
        raise _unclear(name, texts, "do not say their century")
    return best


def _formats_of(text: str) -> list[str]:
    if short := _SHORT_YEAR.fullmatch(text):
        return [order.replace("/", short[1] or short[2]) for order in ("%d/%m/%y", "%m/%d/%y")]
    # pandas warns when a guessed format contradicts `dayfirst`.
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(text, dayfirst) for dayfirst in (False, True)}
    # A year that comes first is followed by the month.
    return sorted(one for one in guesses if one and "%Y" in one and not re.match("%Y.?%d", one))


def _unclear(name: Any, texts: pd.Index, problem: str) -> ValueError:
    return ValueError(
        f"The dates in column {name!r}, such as {texts[0]!r}, {problem}. Write them as 2024-01-31, "
        "or convert them with pandas.to_datetime."
    )
