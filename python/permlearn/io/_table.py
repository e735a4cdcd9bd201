"""A table as it was found in a file, before any column is taken for a ranking."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from permlearn._tables.cells import Cells
from permlearn._tables.kinds import amount_format
from permlearn._tables.names import name_key, tidy
from permlearn._tables.numbers import (
    FAILED_FORMULAS,
    MISSING_NUMBERS,
    NumberFormat,
    is_number,
    number,
    numbers,
    split_amount,
)
from permlearn._utils.memory import require_memory
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats, Mask
from permlearn.exceptions import BadCellError, NoRankingsError
from permlearn.io import _cells
from permlearn.io._detect.text import place

Record: TypeAlias = tuple[int, list[str]]  # The line on which a row starts, and its cells.

UNNAMED = "Unnamed: "
SAMPLE_ROWS = 200
_ROWS_TO_JUDGE = 2000
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_LARGEST_EXACT_INTEGER = 2**53
# Numbers with a leading zero, or with 16 digits or more, would lose digits, so they stay text.
_IDENTIFIER = r"^(0[0-9]+|[0-9]{16,})$"


def spread_rows(n_rows: int, most: int = _ROWS_TO_JUDGE) -> Array:
    """The first row and others from all over a table, which may be sorted or have a period."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.unique((np.arange(most) * _GOLDEN_RATIO % 1 * n_rows).astype(np.int64))


@dataclass(frozen=True)
class Heading:
    """A column's name, and whatever else its format says of it."""

    name: str
    question: str = ""
    choice: str = ""
    """In a survey, the choice of the question that the column stands for."""
    letters: str = ""
    """In a workbook, the column's address."""
    is_text: bool = False
    is_number: bool = False
    """Whether the format declares text, or numbers."""
    has_points: bool = False
    """Whether the format writes the numbers itself, with a decimal point and no other mark."""
    is_weight: bool = False
    items: Mapping[str, str] | None = None
    """For declared orderings: each item as it is written, and its name."""
    step: str | None = None
    """What stands between their places, if the format says."""
    units_line: int | None = None
    """The line of a row of units under the header, which was skipped."""


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `values[codes[i]]`, so that a repeated text is parsed only once."""

    heading: Heading
    values: Any
    """Tidy texts, as an Arrow array."""
    codes: Array
    lines: Array
    decimal: str = "."
    loaded: pd.Series | None = None
    """The column of a DataFrame that this was made from."""
    written: "Column | None" = None
    """The column before `without` emptied some cells."""
    typed: Floats | None = None
    """The value for each code, if the column's type is a number."""

    @property
    def name(self) -> str:
        return self.heading.name

    @property
    def unit(self) -> str:
        """What a message calls a row."""
        return "line" if self.loaded is None else "row"

    @cached_property
    def is_ordered(self) -> bool:
        """Whether it holds ordered categories, such as medals, which can serve as ranks."""
        return self.loaded is not None and bool(getattr(self.loaded.dtype, "ordered", False))

    def cell(self, row: int) -> str:
        return str(self.values[int(self.codes[row])].as_py())

    def take(self, rows: Array | slice) -> "Column":
        """These rows alone, without the values that they do not use."""
        codes, used = pd.factorize(self.codes[rows])
        loaded = None if self.loaded is None else self.loaded.iloc[rows]
        typed = None if self.typed is None else self.typed[used]
        values = self.values.take(used)
        return Column(
            self.heading, values, codes, self.lines[rows], self.decimal, loaded, typed=typed
        )

    def coded(self) -> "Column":
        """The same column with each value listed once."""
        if self.typed is not None:
            return self
        encoded = self.values.dictionary_encode()
        return replace(
            self, values=encoded.dictionary, codes=encoded.indices.to_numpy()[self.codes]
        )

    def without(self, marks: Sequence[str]) -> "Column":
        """With the cells emptied that hold these marks, in any case or as an equal number."""
        is_marked = np.isin(self._numbers[0], np.array([number(m) for m in marks], float))
        if words := {name_key(mark) for mark in marks if not is_number(mark)}:
            is_marked |= [name_key(text) in words for text in self.texts]
        if not is_marked.any():
            return self
        values = pc.if_else(is_marked, "", self.values)
        typed = None if self.typed is None else np.where(is_marked, np.nan, self.typed)
        return replace(self, values=values, written=self.written or self, typed=typed)

    @cached_property
    def texts(self) -> list[str]:
        """The text for each code."""
        return list(self.values.to_pylist())

    @cached_property
    def sample(self) -> list[str]:
        """Cells that are not empty: the first, and others from all over the column."""
        filled = self.codes[~self.is_empty] if self.is_empty.any() else self.codes
        return list(self.values.take(filled[spread_rows(len(filled), SAMPLE_ROWS)]).to_pylist())

    @cached_property
    def is_empty(self) -> Mask:
        empty = pc.binary_length(self.values).to_numpy() == 0
        return np.asarray(empty[self.codes]) if empty.any() else np.zeros(len(self.codes), bool)

    def identities(self, *, fold_case: bool = False) -> Array:
        """For each row, a number from 0 that equal cells share, in order of first appearance."""
        if self._plain_numbers is not None and not self._holds_identifiers:
            keys = pd.factorize(self._plain_numbers)[0].astype(np.int32)
        else:
            encoded = self.values.dictionary_encode()
            keys = encoded.indices.to_numpy()
            if fold_case:
                keys = pd.factorize(pd.Series(map(name_key, encoded.dictionary.to_pylist())))[0][
                    keys
                ]
        # Equal cells tend to come in runs, and only the first of each needs looking up.
        starts = np.flatnonzero(np.r_[True, self.codes[1:] != self.codes[:-1]])
        numbers = pd.factorize(keys[self.codes[starts]], use_na_sentinel=False)[0]
        return np.repeat(numbers.astype(np.int32), np.diff(starts, append=len(self.codes)))

    def describe(self, row: int, problem: str) -> str:
        """A message that names the line, the column and the value."""
        line = self.lines[row]
        address = f" (cell {self.heading.letters}{line})" if self.heading.letters else ""
        where = f"in column {_cells.show(self.name)}{address}"
        return f"{self.unit.title()} {line}: {_cells.show(self.cell(row))} {where} {problem}"

    def error(self, row: int, problem: str) -> ValueError:
        return BadCellError(self.describe(row, problem))

    def refuse(self, bad_values: Mask, problem: str) -> None:
        """Raise for the first row that holds one of these values."""
        if bad_values.any():
            raise self.error(int(bad_values[self.codes].argmax()), problem)

    @cached_property
    def _plain_numbers(self) -> Floats | None:
        """The values as numbers, if Arrow can cast them all.

        That is far faster than parsing each.
        """
        if self.typed is not None:
            return self.typed
        if self.decimal == "." and len(self.values) <= SAMPLE_ROWS:
            # Cast as few times as possible, since in a wide table the calls dominate the time.
            with suppress(pa.ArrowInvalid):
                return np.asarray(self.values.cast(pa.float64()).to_numpy())
        if not all(number(text, self.decimal) is not None for text in self.sample[:3]):
            return None
        values = pc.if_else(pc.is_in(self.values, _MISSING), _NULL, self.values)
        if self.decimal == ",":
            if pc.any(pc.match_substring(values, ".")).as_py():
                return None
            values = pc.replace_substring(values, ",", ".")
        with suppress(pa.ArrowInvalid):
            if len(values) > SAMPLE_ROWS:
                # Try a sample first, since failing on a whole column is slow.
                values[:SAMPLE_ROWS].cast(pa.float64())
            return np.asarray(values.cast(pa.float64()).to_numpy(zero_copy_only=False))
        return None

    @cached_property
    def _numbers(self) -> tuple[Floats, Mask]:
        """The value for each code, and which are no numbers."""
        if self._plain_numbers is not None:
            return self._plain_numbers, np.zeros(len(self.values), bool)
        return numbers(self.texts, self.decimal)

    @property
    def _holds_identifiers(self) -> bool:
        if (
            self._plain_numbers is not None
            and (self._plain_numbers != self._plain_numbers.round()).all()
        ):
            return False
        is_odd = pc.or_(
            pc.starts_with(self.values, "0"), pc.greater(pc.binary_length(self.values), 15)
        )
        digits = self.values.filter(pc.and_(is_odd, pc.ascii_is_decimal(self.values)))
        return len(digits) > 0 and bool(
            pc.any(pc.match_substring_regex(digits, _IDENTIFIER)).as_py()
        )

    @cached_property
    def is_numeric(self) -> bool:
        """Whether every cell is a number or missing."""
        if self._plain_numbers is not None:
            return True
        # The sample spares a long column of names from being tried as numbers.
        return not (
            numbers(list(set(self.sample)), self.decimal)[1].any() or self._numbers[1].any()
        )

    def as_numbers(self, remedy: str = "Correct it, or leave the cell empty.") -> Array:
        """Integers if all are whole, else floats; any other text is an error."""
        values, bad = self._numbers
        self.refuse(bad, f"is not a number. {remedy}")
        if (abs(values) < _LARGEST_EXACT_INTEGER).all() and (values == values.round()).all():
            values = values.astype(np.int64)
        return values[self.codes]

    def as_text(self) -> Array:
        """The cells, with NaN for the empty ones."""
        size = pc.binary_length(self.values).to_numpy()[self.codes].sum()
        require_memory(2 * size, f"The text of column {_cells.show(self.name)}", "Leave it out.")
        return np.array([text or np.nan for text in self.texts], object)[self.codes]

    def as_feature(self) -> Any:
        """Numbers, unless that would lose something."""
        if (amounts := self.amounts()) is not None:
            return amounts
        if self.loaded is not None:
            return self.loaded.array
        if self.heading.is_number:
            return self.as_numbers()
        is_text = self.heading.is_text or not self.is_numeric or self._holds_identifiers
        if is_text or (np.isnan(self._numbers[0]).all() and self.sample):
            return self.as_text()
        return self.as_numbers()

    @cached_property
    def amount_format(self) -> NumberFormat | None:
        """How the column writes amounts such as `$1,200` or `71.3 kg`, if it holds them."""
        is_declared = self.loaded is not None and self.loaded.dtype == "category"
        if is_declared or self._plain_numbers is not None:
            return None
        sample = self.values.take(self.codes[:: 1 + len(self.codes) // SAMPLE_ROWS]).to_pylist()
        if not any(one and one.unit for one in map(split_amount, {*sample, *self.sample})):
            return None
        return amount_format(Cells(pd.Series(self.as_text(), dtype=object)), self.decimal)

    def amounts(self) -> Floats | None:
        """The numbers of a column of amounts. A cell that is none is a gap."""
        if self.amount_format is None:
            return None
        return self.amount_format.read(self.texts)[self.codes]

    def without_unit(self) -> "Column":
        """With each amount written as a plain number. Any other cell stays as it is."""
        assert self.amount_format is not None
        amounts = self.amount_format.read(self.texts)
        texts = np.where(np.isnan(amounts), self.texts, amounts.astype(str))
        return replace(self, values=pa.array(texts.astype(object), self.values.type), decimal=".")

    def as_labels(self) -> Array:
        """The cells as names, in which 1.1 is not 1.10, with NaN for the missing ones."""
        labels = np.array([_as_name(text) or np.nan for text in self.texts], object)
        if self.is_numeric and not np.isnan(self._numbers[0]).all():
            labels[np.isnan(self._numbers[0])] = np.nan
        return labels[self.codes]

    def refuse_failed_formulas(self) -> None:
        failed = pc.is_in(self.values, pa.array([*FAILED_FORMULAS, "#N/A"], pa.large_string()))
        self.refuse(
            failed.to_numpy(zero_copy_only=False),
            f"is a formula's error. Correct it, or list it in {option('missing')}.",
        )

    def as_names(self) -> list[str]:
        """The name for each code."""
        self.refuse_failed_formulas()
        return list(map(_as_name, self.texts))

    @cached_property
    def loose_ranks(self) -> Floats:
        """The rank for each code: a number or a place such as `2nd`, NaN, or infinity for text."""
        if self.is_ordered and self.loaded is not None:
            ranks = np.full(len(self.values), np.nan)
            ranks[self.codes] = self.loaded.array.codes + 1.0
            return np.where((ranks > 0) & (np.array(self.texts, object) != ""), ranks, np.nan)
        values, is_text = self._numbers
        if self._plain_numbers is not None:
            return values
        values = values.copy()
        for code in np.flatnonzero(is_text):
            found = place(self.texts[code])
            values[code] = np.inf if found is None else found
        # A formula's error value must not read as unranked.
        values[np.isin(np.array(self.texts, object), FAILED_FORMULAS)] = np.inf
        return values

    def require_ranks(self, problem: str) -> None:
        self.refuse(np.isinf(self.loose_ranks), problem)

    @cached_property
    def rank_values(self) -> Floats:
        """As `loose_ranks`, but text is an error."""
        self.require_ranks(
            f"is not a rank. If it means unranked, list it in {option('missing')}; if the column "
            f"is no part of the ranking, name those that are with {option('columns')}."
        )
        return self.loose_ranks

    def as_ranks(self, rows: Array | slice = slice(None)) -> Floats:
        return self.rank_values[self.codes[rows]]

    @cached_property
    def holds_ranks(self) -> bool:
        """Whether at least half the cells could be ranks; the rest are then mistakes."""
        if self._plain_numbers is not None:
            return True
        could_be = {
            text: is_number(text) or (number(text), place(text)) != (None, None)
            for text in set(self.sample)
        }
        return 2 * sum(could_be[text] for text in self.sample) >= len(self.sample)


Table: TypeAlias = list[Column]
_MISSING = pa.array(MISSING_NUMBERS, pa.large_string())
_NULL = pa.scalar(None, pa.large_string())


def comparable_ranks(columns: Sequence[Column], *, exact: bool = True) -> list[Floats]:
    """Each column's `rank_values`, or numbers in the same order that keep long integers apart."""
    values = [column.rank_values for column in columns]
    if not exact or not any((abs(own) >= _LARGEST_EXACT_INTEGER).any() for own in values):
        return values
    numbers = [
        [
            int(t) if t.lstrip("-").isdecimal() else v
            for t, v in zip(c.texts, own.tolist(), strict=True)
        ]
        for c, own in zip(columns, values, strict=True)
    ]
    distinct = sorted({value for own in numbers for value in own if value == value})
    order = {value: at for at, value in enumerate(distinct, 1)}
    return [np.array([order.get(value, np.nan) for value in own], float) for own in numbers]


def _as_name(text: str) -> str:
    """pandas writes item 3 as 3.0 in a column with gaps."""
    return text[:-2] if text.endswith(".0") and is_number(text) else text


def make_column(heading: Heading, cells: Any, lines: Array, decimal: str = ".") -> Column:
    """From an Arrow array of texts, plain or encoded as a dictionary."""
    if pa.types.is_dictionary(cells.type):
        values = cells.dictionary
        codes = cells.indices.to_numpy()
    else:
        values = cells
        codes = np.arange(len(cells), dtype=np.int32)
    if pc.all(pc.string_is_ascii(values), min_count=0).as_py():
        return Column(heading, pc.utf8_trim_whitespace(values), codes, lines, decimal)
    tidied = pa.array(map(tidy, values.to_pylist()), pa.large_string())
    return Column(heading, tidied, codes, lines, decimal)


def find_columns(table: Table, names: Iterable[str]) -> list[Column]:
    """The columns of those names, ignoring letter case and stray spaces."""
    by_key = defaultdict(list)
    for column in table:
        by_key[name_key(column.name)].append(column)
    columns = []
    for name in names:
        similar = by_key[name_key(name)]
        found = [column for column in similar if column.name == name] or similar
        if not found:
            message = (
                f"The file has no column {_cells.show(name)}. Its columns are {show_names(table)}."
            )
            if name.isdigit():
                message += f" If it has no header, pass {option('header', False)}."
            raise NoRankingsError(message)
        if len(found) > 1:
            raise ValueError(f"Several columns are named {_cells.show(name)}. Rename all but one.")
        columns.append(found[0])
    return columns


def show_names(columns: Sequence[Column]) -> str:
    """The columns' names for a message."""
    return _cells.show_all([column.name for column in columns])


def with_unique_names(table: Table, reserved: Sequence[str] = ()) -> Table:
    """With repeated names told apart as pandas does: `x`, `x.1`."""
    renamed: dict[str, Column] = {}
    for column in table:
        name = column.name
        repeat = 0
        while name in renamed or name in reserved:
            repeat += 1
            name = f"{column.name}.{repeat}"
        renamed[name] = (
            replace(column, heading=replace(column.heading, name=name)) if repeat else column
        )
    return list(renamed.values())
