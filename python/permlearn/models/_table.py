"""Reads the columns of a user's table of matches or choices. Errors name the column and the row."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permlearn._core.batch import show
from permlearn._tables.cells import Cells
from permlearn._tables.names import Names
from permlearn._tables.numbers import NumberFormat
from permlearn._utils.params import check_sample_weight
from permlearn._utils.tables import as_pandas, check_same_rows, row_labels, without_masks
from permlearn._utils.typing import Array, Floats, Ints

_SHOWN_COLUMNS = 30


def as_list(names: Any) -> list[Hashable]:
    """An argument that names no column, one, or several."""
    if names is None:
        return []
    return list(names) if pd.api.types.is_list_like(names) else [names]


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    rows: Ints
    """The positions of the rows to read, in reading order."""

    @classmethod
    def of(cls, X: Any) -> "Table":
        frame = as_pandas(X, exact=True)
        if not isinstance(frame, pd.DataFrame):
            raise ValueError(f"X must be a DataFrame with named columns; got {type(X).__name__}.")
        if len(frame) == 0:
            raise ValueError("X has no rows.")
        return cls(frame, np.arange(len(frame)))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Array) -> "Table":
        return Table(self.frame, self.rows[rows])

    def row(self, at: int) -> str:
        position = int(self.rows[at])
        if self.frame.index.name == "line":  # The command numbers its rows as the file does.
            return f"line {self.frame.index[position]}"
        label = show(self.frame.index[position])
        return f"row {label}" if label == str(position) else f"row {label} (position {position})"

    def column(self, name: Hashable) -> pd.Series:
        """With all the rows of the frame."""
        if name not in self.frame.columns:
            columns = ", ".join(map(show, self.frame.columns[:_SHOWN_COLUMNS]))
            more = ", …" if self.frame.shape[1] > _SHOWN_COLUMNS else ""
            raise ValueError(f"X has no column {name!r}. Its columns are {columns}{more}.")
        column = self.frame[name]
        if column.ndim > 1:
            raise ValueError(f"X has {column.shape[1]} columns called {name!r}.")
        return column

    def refuse(self, is_bad: Any, name: Hashable, expected: str) -> None:
        if is_bad.any():
            at = int(is_bad.argmax())
            cell = self.column(name).iloc[self.rows[at]]
            found = "is empty" if _is_blank(cell) else f"holds {show(cell)}"
            raise ValueError(f"Column {name!r} {found} in {self.row(at)}, but needs {expected}.")

    def labels(self, name: Hashable) -> tuple[Ints, pd.Index]:
        """Each row's number among the distinct values that these rows have, or −1 if empty."""
        try:
            codes, distinct = pd.factorize(self.column(name))
        except TypeError as error:
            raise ValueError(f"Column {name!r} must hold single values: {error}.") from None
        codes = codes[self.rows]
        is_kept = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:] > 0
        if distinct.dtype.kind not in "fiubM":
            is_kept &= ~np.array([_is_blank(value) for value in distinct.tolist()], bool)
        new_codes = np.where(is_kept, is_kept.cumsum() - 1, -1)
        # The code −1 of an empty cell picks the −1 at the end.
        return np.append(new_codes, [-1])[codes], distinct[is_kept]

    def keys(self, names: Sequence[Hashable]) -> Ints:
        """Number the combinations of these columns' values, in order of appearance."""
        keys = np.zeros(len(self), np.int64)
        for name in names:
            codes, distinct = self.labels(name)
            self.refuse(codes < 0, name, "a label")
            keys = pd.factorize(keys * len(distinct) + codes)[0]
        return keys

    def cells(self, name: Hashable) -> Cells:
        self.labels(name)  # This refuses lists.
        return Cells(self.column(name).iloc[self.rows])

    def numbers(
        self, name: Hashable, written: NumberFormat | None = None, allows_gaps: bool = False
    ) -> Floats:
        written = written or NumberFormat()
        column = self.column(name)
        if column.dtype.kind in "fiubmMc":
            values = _as_numbers(column)[self.rows]
        elif (cells := self.cells(name)).numbers is not None:
            values = cells.numbers
        else:
            values = cells.read(written.for_new_rows(cells.stripped).read)
        expected = f"an amount in {written.unit!r}" if written.unit else "a finite number"
        is_bad = ~np.isfinite(values)
        if allows_gaps and is_bad.any():
            is_bad &= self.labels(name)[0] >= 0
        self.refuse(is_bad, name, expected)
        return values

    def dummies(self, name: Hashable, levels: Names) -> Floats:
        """A column of 0 and 1 for each level but the first."""
        codes, distinct = self.labels(name)
        found = np.append(levels.find(distinct.tolist()), [-1])[codes]
        known = ", ".join(map(show, levels.names[:_SHOWN_COLUMNS]))
        self.refuse(found < 0, name, f"one of {known}")
        return np.asarray(found[:, np.newaxis] == np.arange(1, len(levels)), float)

    def outcomes(self, y: Any, sample_weight: Any) -> tuple[Floats, Floats]:
        """y as numbers, with NaN where it is empty, and the rows' weights."""
        given = {"X": self.frame, "y": y, "sample_weight": sample_weight}
        check_same_rows({name: row_labels(value) for name, value in given.items()})
        y = without_masks(as_pandas(y))
        if np.shape(y) not in ((len(self),), (len(self), 1)):
            raise ValueError(
                f"y must have a value for each of the {len(self):,} rows of X; got shape "
                f"{np.shape(y)}."
            )
        cells = pd.DataFrame(y).iloc[:, 0]
        values = _as_numbers(cells)
        for at in np.flatnonzero(~np.isfinite(values) & cells.notna().to_numpy()).tolist():
            if not _is_blank(cells.iloc[at]):
                raise ValueError(f"y holds {show(cells.iloc[at])} in {self.row(at)}, not a number.")
        return values, check_sample_weight(sample_weight, len(self))


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True


def _as_numbers(column: pd.Series) -> Floats:
    if column.dtype.kind in "mMc":
        return np.full(len(column), np.nan)
    if column.dtype.kind not in "fiub":
        column = pd.to_numeric(column.astype(object), errors="coerce")
    return np.asarray(column.to_numpy(float, na_value=np.nan))
