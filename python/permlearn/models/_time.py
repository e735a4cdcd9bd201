"""The column that says when each contest was held."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permlearn._stored.format import Part
from permlearn._tables.cells import Cells
from permlearn._tables.dates import SECONDS_PER_YEAR, DateFormat, holds_dates
from permlearn._tables.numbers import NumberFormat
from permlearn._utils.typing import Floats
from permlearn.models._table import Table

# Whole numbers that spell dates in this range, such as 20240131, are dates.
_DIGIT_DATES = 1800_01_01, 2199_12_31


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
            return table.numbers(self.column, NumberFormat())
        cells = table.cells(self.column)
        seconds = cells.numbers if holds_dates(cells.column) else _from_text(cells, self.dates)
        assert seconds is not None
        table.refuse(np.isnan(seconds), self.column, "a date, such as 2024-01-31")
        return seconds / SECONDS_PER_YEAR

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
