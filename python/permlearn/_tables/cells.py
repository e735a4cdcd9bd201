"""The cells of one column, whatever pandas type holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from permlearn._tables.dates import holds_dates, seconds_since_1970
from permlearn._tables.numbers import is_missing
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Array, Floats, Ints, Mask

_LONGEST_SHOWN = 60


@dataclass(frozen=True, eq=False)
class Cells:
    """A column, with each distinct value listed once so that it is read only once."""

    column: pd.Series
    observations: Floats | None = None
    """How many each row stands for; one by default."""

    @property
    def name(self) -> Any:
        return self.column.name

    @cached_property
    def numbers(self) -> Floats | None:
        """The rows' values, if their type is a number, a date or a duration."""
        return typed_numbers(self.column)

    @cached_property
    def _factorized(self) -> tuple[Ints, list[Any]]:
        try:
            # As an array, since an index would convert the text to Arrow, which a surrogate fails.
            cells = self.column.to_numpy() if self.column.dtype == object else self.column
            codes, distinct = pd.factorize(cells)
        except (TypeError, NotImplementedError):  # Lists and dictionaries cannot be hashed.
            cells = pd.Series(self.column.tolist(), dtype=object)
            codes, distinct = pd.factorize(cells.map(str, na_action="ignore"))
        return codes, distinct.tolist()

    @property
    def codes(self) -> Ints:
        """Each row's index in `texts`, or −1 for a gap."""
        return self._factorized[0]

    @cached_property
    def texts(self) -> list[str]:
        # A gap turns pandas' integers into floats, which must stay the same text.
        return [
            str(int(value) if isinstance(value, float) and value.is_integer() else value)
            for value in self._factorized[1]
        ]

    @cached_property
    def stripped(self) -> list[str]:
        return [text.strip() for text in self.texts]

    @cached_property
    def counts(self) -> Floats:
        """The number of observations of each text."""
        weights = np.ones(len(self.codes)) if self.observations is None else self.observations
        return sum_by(self.codes + 1, weights, len(self.texts) + 1)[1:]

    @cached_property
    def is_filled(self) -> Mask:
        """Which texts are not marks for a gap, such as N/A."""
        return np.array([not is_missing(text) for text in self.stripped], bool)

    def share(self, is_counted: Mask) -> float:
        """Of the cells that are filled, the share that hold these texts."""
        total = self.counts[self.is_filled].sum()
        return float(self.counts[is_counted & self.is_filled].sum() / total) if total else 0.0

    def by_row(self, values: Array, gap: Any = np.nan) -> Array:
        """From a value for each text, the value for each row."""
        return np.asarray(np.append(values, [gap])[self.codes])

    def read(self, reader: Callable[[list[str]], Floats]) -> Floats:
        """Each row's value, by a function that reads the distinct texts."""
        return self.by_row(reader(self.stripped))

    def error(self, is_bad: Mask, problem: str) -> ValueError:
        """An error that names the first of these rows."""
        at = int(is_bad.argmax())
        cell = repr(self.column.iloc[[at]].tolist()[0])
        if len(cell) > _LONGEST_SHOWN:
            cell = cell[:_LONGEST_SHOWN] + "…"
        unit = "line" if self.column.index.name == "line" else "row"
        place = f"{unit} {self.column.index[at]}, column {self.name!r}"
        return ValueError(f"X holds {cell} in {place}, {problem}")


def typed_numbers(column: pd.Series) -> Floats | None:
    """The column as numbers with NaN, dates in seconds, or `None` for text and categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    is_gap = column.isna().to_numpy()
    values = np.full(len(column), np.nan)
    if is_gap.all():
        return values
    if pd.api.types.infer_dtype(column, skipna=True) == "string":
        return None
    present = column[~is_gap].infer_objects()
    if present.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real features.")
    if holds_dates(present):
        values[~is_gap] = seconds_since_1970(present)
    elif present.dtype.kind == "m":
        values[~is_gap] = present.to_numpy("timedelta64[us]") / np.timedelta64(1, "s")
    elif present.dtype.kind in "fiub" or _holds_mixed_numbers(present):
        values[~is_gap] = present.to_numpy(dtype=float)
    else:
        return None
    return values


def _holds_mixed_numbers(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("decimal", "mixed-integer-float")
