"""Dates that are written as text, and dates as numbers.

A cell's *shape* is its text with 0 for every digit. A shape gives the format, so no cell has to
speak for another, apart from whether the day or the month comes first. That is put to a vote.
"""

import calendar
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from permlearn._stored.format import Part
from permlearn._utils.typing import Floats

ISO = "ISO8601"
# A column is of a kind if this share of its cells fit.
LEAST_FITTING_SHARE = 0.9
_LONGEST_DATE = 48
# pandas reads two digits as 1969 to 2068. Dates that seem to span more than this have wrapped.
_MOST_SHORT_YEARS = 60
SECONDS_PER_YEAR = 365.25 * 86_400
# One date that fits only one order may be a slip. It settles the order among up to this many.
_MOST_SETTLED_BY_ONE = 20

_MONTH = r"(?P<month>[A-Za-z]{3,9})"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>0000|00)"
_WEEKDAY = r"(?:(?P<weekday>(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*)\.?,? )?"
_CLOCK = (
    r"(?:(?:T|,? | at )(?P<hour>00?)(?::(?P<minute>00)(?::(?P<second>00)(?:\.(?P<fraction>0+))?)?"
    r"|(?= ?[AP]M))(?: ?(?P<noon>[AP]M))?(?: ?(?:UTC|GMT)?(?P<zone>Z|[+-]00:?00)?))?"
)
_SHAPES = [
    re.compile(_WEEKDAY + date + _CLOCK, re.IGNORECASE)
    for date in (
        r"(?P<year>0000)(?:[-/.]|年) ?(?P<month>00?)(?:[-/.]|月) ?(?P<day>00?)[.日]?",
        r"(?P<first>00?)(?P<mark>[-/.]|\. )(?P<then>00?)(?P=mark)(?P<year>0000)",
        r"(?P<first>00?)(?P<mark>[-/])(?P<then>00?)(?P=mark)(?P<year>00)",
        # With one digit, this would take the version 1.2.10 for a date.
        r"(?P<first>00)\.(?P<then>00)\.(?P<year>00)",
        rf"{_DAY}(?:[-/ ]|\. | of )?{_MONTH}\.?,?[-/ ]?{_YEAR}",
        rf"{_MONTH}\.?[-/ ]{_DAY}(?:,? |[-/,]){_YEAR}",
        rf"(?P<year>0000)[-/ ]{_MONTH}[-/ ]{_DAY}",
        rf"{_MONTH}(?:\.?,? (?=0000)|-){_YEAR}",
        r"(?P<month>00?)/(?P<year>0000)",
        r"(?P<year>0000)[-/](?P<month>00)",
    )
]
# Unix tools put the year last.
_SHAPES.append(re.compile(rf"{_WEEKDAY}{_MONTH} +{_DAY}{_CLOCK} (?P<year>0000)", re.IGNORECASE))
_ISO_SHAPE = re.compile(r"0000-00-00([T ]00(:?00){0,2}(\.0+)? ?(Z|[+-]00(:?00)?)?)?")
_CODES = {"day": "%d", "minute": "%M", "second": "%S", "fraction": "%f", "noon": "%p", "zone": "%z"}
_SEPTEMBER = re.compile(r"Sept\b")
_SEASON = r"^(\d{4}) ?[-/–] ?(\d\d|\d{4})$"


@dataclass(frozen=True)
class DateFormat(Part, stored_as="date_format"):
    """What a column's cells do not say one by one."""

    day_first: bool | None = None
    """`None` if no date could have its day and month either way round."""
    has_seasons: bool = False
    """Whether 2011-12 is a season, and not a December."""
    only: str | None = None
    """If given, the one format that is read, apart from ISO dates."""

    @classmethod
    def learn(cls, name: Any, texts: Sequence[str]) -> "DateFormat":
        """From a column's distinct texts. It raises if they have two readings."""
        return cls()._voted(name, texts, is_new=False)

    def for_new_rows(self, name: Any, texts: Sequence[str]) -> "DateFormat":
        """New rows are another file. This format only settles what they leave open."""
        return self if self.only else self._voted(name, texts, is_new=True)

    def read(self, texts: Sequence[str]) -> Floats:
        """Seconds since 1970, or NaN for a text that is no date."""
        cells = _as_series(texts)
        if self.only:
            seconds = _parse(cells, self.only)
            iso = _parse(cells.where(cells.str.match(r"\d{4}-\d\d")), ISO)
            return np.where(np.isnan(seconds), iso, seconds)
        seconds = _read(cells, self.day_first is not False)
        if self.has_seasons:
            starts = _season_starts(cells)
            seconds = np.where(np.isnan(starts), seconds, starts)
        return seconds

    def _voted(self, name: Any, texts: Sequence[str], is_new: bool) -> "DateFormat":
        cells = _as_series(texts)
        is_season = ~np.isnan(_season_starts(cells))
        n_months = np.count_nonzero(~np.isnan(_read(cells[~is_season], True)))
        # 2011-12 is a month among months, and otherwise a season.
        has_seasons = self.has_seasons if is_new else bool(is_season.sum() > n_months)
        if is_new and np.isnan(_read(cells[is_season], True)).any():
            has_seasons = True
        day_first = self._vote_on_order(name, cells)
        if not is_new:
            _require_century(name, cells, day_first is not False)
        return DateFormat(day_first, has_seasons)

    def _vote_on_order(self, name: Any, cells: pd.Series) -> bool | None:
        cells = cells[cells.str.match(r"\D*\d\d?[-/.] ?\d\d?[-/.] ?\d\d")]
        by_day = _read(cells, True)
        by_month = _read(cells, False)
        fits_day = ~np.isnan(by_day)
        fits_month = ~np.isnan(by_month)
        n_dates = np.count_nonzero(fits_day | fits_month)
        only_day = fits_day & ~fits_month
        only_month = fits_month & ~fits_day
        most, least = sorted([only_day.sum(), only_month.sum()], reverse=True)
        if least > max((1 - LEAST_FITTING_SHARE) * n_dates, 1) or least == most > 0:
            examples = f"{cells[only_day].iloc[0]!r} and {cells[only_month].iloc[0]!r}"
            raise _unclear(name, examples, "have the day first in some rows, and not in others")
        if most > 1 or (most == 1 and n_dates <= _MOST_SETTLED_BY_ONE):
            return bool(only_day.sum() > only_month.sum())
        is_open = fits_day & fits_month & (by_day != by_month)
        if self.day_first is None and is_open.any():
            example = repr(cells[is_open].iloc[0])
            raise _unclear(name, example, "may have the day or the month first")
        return self.day_first


def could_be_dates(texts: Sequence[str]) -> Any:
    """Which texts are a date or a season, under some reading."""
    cells = _as_series(texts)
    is_date = ~np.isnan(_read(cells, True))
    is_date[~is_date] = ~np.isnan(_read(cells[~is_date], False))
    return is_date | ~np.isnan(_season_starts(cells))


def holds_dates(column: pd.Series) -> bool:
    """Whether the cells are dates by their type."""
    kinds = ("date", "datetime", "datetime64", "period")
    return column.dtype.kind == "M" or pd.api.types.infer_dtype(column, skipna=True) in kinds


def seconds_since_1970(dates: pd.Series) -> Floats:
    """For cells that are dates by their type."""
    if isinstance(dates.dtype, pd.PeriodDtype):
        dates = dates.dt.start_time
    elif not isinstance(dates.dtype, np.dtype | pd.DatetimeTZDtype) or dates.dtype == object:
        dates = pd.Series([getattr(date, "start_time", date) for date in dates], dtype=object)
    moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _as_series(texts: Sequence[str]) -> pd.Series:
    """Text that is too long for a date is blanked, which spares the regular expressions."""
    short = [text.strip() if len(text) <= _LONGEST_DATE else "" for text in texts]
    # Spreadsheets put a narrow space before PM, and shorten September in their own way.
    plain = [_SEPTEMBER.sub("Sep", text.replace("\u202f", " ")) for text in short]
    return pd.Series(plain, dtype=object)


def _by_format(cells: pd.Series, day_first: bool) -> dict[str, list[int]]:
    """The positions of the cells that have each format."""
    zeros = str.maketrans("123456789", "0" * 9)
    positions = defaultdict(list)
    for at, text in enumerate(cells.tolist()):
        if date_format := _format_of(text.translate(zeros), day_first):
            positions[date_format].append(at)
    return positions


def _read(cells: pd.Series, day_first: bool) -> Floats:
    seconds = np.full(len(cells), np.nan)
    for date_format, positions in _by_format(cells, day_first).items():
        seconds[positions] = _parse(cells.iloc[positions], date_format)
    return seconds


def _parse(cells: pd.Series, date_format: str) -> Floats:
    return seconds_since_1970(pd.to_datetime(cells, errors="coerce", utc=True, format=date_format))


@lru_cache(2**12)
def _format_of(shape: str, day_first: bool) -> str | None:
    """The `strptime` format for a shape, or `None` if no date has it."""
    if "00" not in shape:
        return None
    if _ISO_SHAPE.fullmatch(shape):
        return ISO
    found = next(filter(None, (pattern.fullmatch(shape) for pattern in _SHAPES)), None)
    if found is None:
        return None
    fields = {name: text for name, text in found.groupdict().items() if text and name != "mark"}
    codes = _CODES | {
        "first": "%d" if day_first else "%m",
        "then": "%m" if day_first else "%d",
        "year": "%Y" if fields["year"] == "0000" else "%y",
        "hour": "%I" if "noon" in fields else "%H",
        "weekday": "%a" if len(fields.get("weekday", "")) == 3 else "%A",
    }
    if month := fields.get("month"):
        if month.isalpha() and month[:3].title() not in calendar.month_abbr:
            return None
        named = "%b" if len(month) == 3 else "%B"
        codes["month"] = "%m" if month.isdigit() else named
    for name in sorted(fields, key=found.start, reverse=True):
        shape = shape[: found.start(name)] + codes[name] + shape[found.end(name) :]
    return shape


def _season_starts(cells: pd.Series) -> Floats:
    """The first of July in a season's first year, for the texts that name two adjacent years."""
    years = cells.str.extract(_SEASON).astype(float).to_numpy().reshape(-1, 2)
    following = years[:, 0] + 1
    is_season = (years[:, 1] == following) | (years[:, 1] == following % 100)
    seconds = np.full(len(cells), np.nan)
    seconds[is_season] = _parse(cells[is_season].str[:4] + "-07-01", ISO)
    return seconds


def _require_century(name: Any, cells: pd.Series, day_first: bool) -> None:
    """Raise where a year of two digits may be in another century, or may be the day."""
    formats = _by_format(cells, day_first)
    short = cells.iloc[[at for one, own in formats.items() if "%y" in one for at in own]]
    span = _span(_read(short, day_first))
    if span > _MOST_SHORT_YEARS * SECONDS_PER_YEAR:
        raise _unclear(name, repr(short.iloc[0]), "do not say their century")
    # Read backwards, the days of one year would spread over thirty.
    year_first = _parse(short, "%y-%m-%d")
    if len(short) and not np.isnan(year_first).any() and _span(year_first) < span / 2:
        raise _unclear(name, repr(short.iloc[0]), "may have the day or the year first")


def _span(seconds: Floats) -> float:
    """From the first date to the last, without the one in a hundred that may be mistyped."""
    seconds = seconds[~np.isnan(seconds)]
    if len(seconds) == 0:
        return 0
    return float(np.ptp(np.quantile(seconds, [0.01, 0.99], method="nearest")))


def _unclear(name: Any, examples: str, problem: str) -> ValueError:
    return ValueError(
        f"The dates in column {name!r}, such as {examples}, {problem}. Write them as 2024-01-31, "
        "or convert them with pandas.to_datetime."
    )
