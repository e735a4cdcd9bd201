"""The column that says when each contest was held."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permlearn._stored.format import Part
from permlearn._tables.cells import Cells
from permlearn._tables.dates import SECONDS_PER_YEAR, DateFormat, holds_dates
from permlearn._tables.numbers import NumberFormat
from permlearn._utils.text import show_time
from permlearn._utils.typing import Floats
from permlearn.models._table import Table

# Whole numbers that spell dates in this range, such as 20240131, are dates.
_DIGIT_DATES = 1800_01_01, 2199_12_31
# A time is mistyped if only a few contests lie beyond a long gap. Either end may have this share of
# the contests, or two, past a gap longer than the rest of the history: at least this many years
# for dates, and this many times as long for numbers, whose unit is unknown.
_STRAY_SHARE = 0.02
_FAR_YEARS = 10
_FAR_SPANS = 3
# A stray at the late end makes everyone else seem idle, so one or two contests there are refused
# sooner: after this many times the longest other gap, if that exceeds a year's break between
# seasons or, for numbers, this share of the history.
_LATE_GAPS = 3
_LATE_YEARS = 1.1
_LATE_SPANS = 0.5
# Fewer contests than this have no pattern to stray from.
_LEAST_CONTESTS = 20


@dataclass(frozen=True, eq=False)
class TimeCoding(Part, stored_as="time_coding"):
    """Numbers are used as they are, and dates as years since 1970."""

    column: Hashable
    dates: DateFormat | None
    """`None` if the times are numbers."""

    @classmethod
    def learn(cls, table: Table, column: Hashable) -> "TimeCoding":
        table.refuse(table.labels(column)[0] < 0, column, "a date or a number")
        cells = table.cells(column)
        if holds_dates(cells.column):
            return cls(column, DateFormat())
        numbers = NumberFormat().read(cells.stripped)
        is_date = (numbers >= _DIGIT_DATES[0]) & (numbers <= _DIGIT_DATES[1])
        if cells.share(~np.isnan(numbers) & ~is_date) > 0.5:
            return cls(column, None)
        return cls(column, DateFormat.learn(column, cells.stripped))

    def values(self, table: Table) -> Floats:
        if self.dates is None:
            return table.numbers(self.column)
        cells = table.cells(self.column)
        seconds = cells.numbers if holds_dates(cells.column) else _from_text(cells, self.dates)
        assert seconds is not None
        table.refuse(np.isnan(seconds), self.column, "a date, such as 2024-01-31")
        return seconds / SECONDS_PER_YEAR

    def moment(self, given: Any, name: str, latest: float = np.inf) -> float:
        """The one time that a user has `given` as `name`, which may not be after `latest`."""
        # Among dates, a bare year is its first day.
        is_year = self.dates is not None and re.fullmatch(r"\d{4}", str(given))
        cell = pd.DataFrame({self.column: [f"{given}-01-01" if is_year else given]})
        try:
            [time] = self.values(Table.of(cell))
        except ValueError:
            expected = "a number" if self.dates is None else "a date, such as 2024-01-31"
            raise ValueError(
                f"{name} must be {expected}, as in column {self.column!r}; got {given!r}."
            ) from None
        if time > latest:
            raise ValueError(f"{name} is {given}, but the last result is from {self.text(latest)}.")
        return float(time)

    def refuse_strays(self, table: Table, times: Floats) -> None:
        """Refuse a time far from all the others. `table` has a row for each of `times`."""
        if len(times) < _LEAST_CONTESTS:
            return
        ordered = np.sort(times)
        gaps = np.diff(ordered)
        n_few = max(int(_STRAY_SHARE * len(times)), 2)
        span = ordered[-1 - n_few] - ordered[n_few]
        if self.dates is None:
            far = _FAR_SPANS * span or np.inf
            late = _LATE_SPANS * span or np.inf
        else:
            far = max(span, _FAR_YEARS)
            late = _LATE_YEARS
        late = max(late, _LATE_GAPS * gaps[n_few:-2].max())
        if gaps[-n_few:].max() > far or gaps[-2:].max() > late:
            at = int(times.argmax())
        elif gaps[:n_few].max() > far:
            at = int(times.argmin())
        else:
            return
        raise ValueError(
            f"Column {self.column!r} holds {self.text(times[at])} in "
            f"{table.row(at)}, far from the other rows, which run from about "
            f"{self.text(ordered[n_few])} to {self.text(ordered[-1 - n_few])}. Correct it, or "
            "leave the row out."
        )

    def text(self, time: float) -> str:
        return show_time(self.shown(np.array([time]))[0])

    def shown(self, times: Floats) -> Any:
        """Times as the user knows them."""
        if self.dates is None:
            return times
        seconds = np.round(times * SECONDS_PER_YEAR).astype(np.int64)
        return pd.DatetimeIndex(seconds.astype("datetime64[s]"))


def _from_text(cells: Cells, dates: DateFormat) -> Floats:
    texts = [_with_hyphens(text) for text in cells.stripped]
    return cells.by_row(dates.for_new_rows(cells.name, texts).read(texts))


def _with_hyphens(text: str) -> str:
    return f"{text[:4]}-{text[4:6]}-{text[6:]}" if len(text) == 8 and text.isdigit() else text
