"""A table as it was found in a file, before any column is taken for a ranking."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats, Mask
from permlearn.io import _cells

Record: TypeAlias = tuple[int, list[str]]  # The line on which a row starts, and its cells.

SAMPLE_ROWS = 200
LARGEST_EXACT_INTEGER = 2**53
_IDENTIFIER = re.compile(r"0[0-9]+|[0-9]{16,}")  # As a number, it would lose digits.


def blocks(length: int, width: int = 1) -> Iterator[slice]:
    """Slices small enough for the processor's cache, so that long files are no slower per row."""
    step = max(2**10, 2**17 // width)
    return (slice(start, start + step) for start in range(0, length, step))


@dataclass(frozen=True)
class Heading:
    """A column's name; in a survey, also its question and the choice that it stands for."""

    name: str
    question: str = ""
    choice: str = ""


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `values[codes[i]]`, so that a text that recurs need only be read once."""

    heading: Heading
    values: Array  # Texts, or floats where pandas could be trusted to convert them.
    codes: Array
    lines: Array
    decimal: str = "."
    as_written: Callable[[], Array] | None = None  # Fetches the texts behind converted values.
    declared_text: bool = False
    declared_items: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        return self.heading.name

    @property
    def is_converted(self) -> bool:
        """Whether the values are floats."""
        return bool(self.values.dtype.kind == "f")

    def take(self, rows: Array | slice) -> "Column":
        """These rows alone, without the values that they do not use."""
        codes, used = pd.factorize(self.codes[rows])
        fetch = self.as_written
        return replace(
            self,
            values=self.values[used],
            codes=codes,
            lines=self.lines[rows],
            as_written=fetch and (lambda: fetch()[used]),
        )

    @cached_property
    def texts(self) -> list[str]:
        """The text for each code."""
        if self.is_converted:
            return ["" if v != v else repr(v).removesuffix(".0") for v in self.values.tolist()]
        return list(self.values)

    @cached_property
    def sample(self) -> list[str]:
        """The first cells that are not empty."""
        filled = np.flatnonzero(~self.is_empty) if self.is_empty.any() else range(len(self.codes))
        first = self.take(np.asarray(filled[:SAMPLE_ROWS]))
        return [first.texts[code] for code in first.codes]

    @cached_property
    def is_empty(self) -> Mask:
        empty: Mask = np.isnan(self.values) if self.is_converted else self.values == ""
        return empty[self.codes] if empty.any() else np.zeros(len(self.codes), bool)

    def identities(self, *, fold_case: bool = False) -> Array:
        """For each row, a number from 0 that equal cells share, in order of first appearance."""
        values = self.values
        if fold_case and not self.is_converted:
            values = np.array([_cells.name_key(text) for text in self.texts], object)
        if not self.is_converted:
            values = pd.factorize(values)[0]
        cells = (
            values if self.is_converted and len(values) == len(self.codes) else values[self.codes]
        )
        # Equal cells tend to come in runs, and only the first of each needs looking up.
        starts = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1]])
        heads = cells[starts]
        rising = (heads[1:] > heads[:-1]).all()
        numbers = np.arange(len(heads)) if rising else pd.factorize(heads, use_na_sentinel=False)[0]
        return np.repeat(numbers.astype(np.int32), np.diff(starts, append=len(cells)))

    def coded(self) -> "Column":
        """The same column with each value listed once, and as it was written."""
        if self.as_written:
            return replace(self, values=self.as_written(), as_written=None).coded()
        codes, values = pd.factorize(self.values, use_na_sentinel=False)
        if len(values) == len(self.values):
            return self
        return replace(self, values=values, codes=codes[self.codes])

    def error(self, row: int, problem: str) -> ValueError:
        """An error that names the line, the column and the value."""
        value = self.take(slice(row, row + 1)).texts[0]
        return ValueError(
            f"Line {self.lines[row]}: {_cells.show(value)} in column {_cells.show(self.name)} "
            f"{problem}"
        )

    def refuse(self, bad_values: Mask, problem: str) -> None:
        """Raise for the first row that holds one of these values."""
        if bad_values.any():
            raise self.error(int(bad_values[self.codes].argmax()), problem)

    @cached_property
    def _numbers(self) -> tuple[Floats, Mask]:
        if self.is_converted:
            return self.values, np.zeros(len(self.values), bool)
        return _cells.numbers(self.texts, self.decimal)

    def as_numbers(self) -> Array:
        """Integers if all are whole, else floats; any other text is an error."""
        values, bad = self._numbers
        self.refuse(bad, "is not a number. Correct it, or leave the cell empty.")
        if (np.abs(values) < LARGEST_EXACT_INTEGER).all() and (values == values.round()).all():
            return values.astype(np.int64)[self.codes]
        return values[self.codes]

    def as_text(self) -> Array:
        """The cells, with NaN for the empty ones."""
        texts = self.as_written() if self.as_written else self.texts
        return np.array([text or np.nan for text in texts], object)[self.codes]

    def as_feature(self) -> Array:
        """Numbers, unless that would lose something."""
        if self.is_converted:
            return self.as_numbers()
        is_text = (
            self.declared_text
            # The sample spares a long column of names from being tried as numbers.
            or _cells.numbers(self.sample, self.decimal)[1].any()
            or any(map(_IDENTIFIER.fullmatch, self.texts))
            or self._numbers[1].any()
            or (bool(self.sample) and np.isnan(self._numbers[0]).all())
        )
        return self.as_text() if is_text else self.as_numbers()

    def rank_values(self) -> Floats:
        """The rank for each code: a number, a place such as `2nd`, or NaN for unranked."""
        values, bad = self._numbers[0].copy(), self._numbers[1].copy()
        for code in np.flatnonzero(bad):
            if place := _cells.place(self.texts[code]):
                values[code], bad[code] = place[1], False
        if not self.is_converted:  # A formula that failed does not mean that an item is unranked.
            bad |= np.isin(self.values, _cells.SPREADSHEET_ERRORS)
        self.refuse(
            bad | np.isinf(values),
            "is not a rank. Write a number, or leave the cell empty for an unranked item; "
            f"if the column is no part of the ranking, name those that are with "
            f"{option('columns')}.",
        )
        return values

    def as_ranks(self) -> Floats:
        return self.rank_values()[self.codes]

    @cached_property
    def holds_ranks(self) -> bool:
        """Whether at least half the cells could be ranks; the rest are then mistakes."""
        could_be = {
            text: _cells.is_number(text) or _cells.number(text) is not None or _cells.place(text)
            for text in set(self.sample)
        }
        return 2 * sum(bool(could_be[text]) for text in self.sample) >= len(self.sample)


Table: TypeAlias = list[Column]


def find_columns(table: Table, names: Iterable[str]) -> list[Column]:
    """The columns of those names, ignoring letter case and stray spaces."""
    by_key = defaultdict(list)
    for column in table:
        by_key[_cells.name_key(column.name)].append(column)
    columns = []
    for name in names:
        similar = by_key[_cells.name_key(name)]
        found = [column for column in similar if column.name == name] or similar
        if not found:
            raise ValueError(
                f"The file has no column {_cells.show(name)}. Its columns are {show_names(table)}."
            )
        if len(found) > 1:
            raise ValueError(f"Several columns are named {_cells.show(name)}. Rename all but one.")
        columns.append(found[0])
    return columns


def show_names(columns: Sequence[Column]) -> str:
    """The columns' names for a message."""
    return _cells.show_all([column.name for column in columns])


def with_unique_names(table: Table) -> Table:
    """With repeated names told apart as pandas does: `x`, `x.1`."""
    renamed: dict[str, Column] = {}
    for column in table:
        name, repeat = column.name, 0
        while name in renamed:
            repeat += 1
            name = f"{column.name}.{repeat}"
        renamed[name] = replace(column, heading=Heading(name)) if repeat else column
    return list(renamed.values())
