"""What a layout must do: recognise itself, read itself, and say what is wrong."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from permlearn._core.lists import Lists
from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number, number, numbers
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.io._cells import is_display_order, named_items, show
from permlearn.io._mentions import Mentions
from permlearn.io._options import Options
from permlearn.io._table import UNNAMED, Column, Table, show_names

_COUNT_NAME = re.compile(
    r"n|((n|num|no|number)\W?(of)?[ _]?)?(counts?|weights?|freq(uency)?|votes|voters|ballots)"
)


class Places(Protocol):
    """The rankings as flat entries, before they become a dense or sparse result."""

    @property
    def names(self) -> Sequence[str]: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    def numbers(self, duplicates: str) -> Floats: ...
    def dense(self, duplicates: str) -> Array: ...
    def lists(self, duplicates: str) -> Lists: ...


class Matches(NamedTuple):
    headings: tuple[str, str]
    sides: Array
    """Two rows of items, with −1 for an empty cell."""
    shares: Floats
    """The first side's share of each result (1, 0.5 or 0), or NaN."""
    lines: Array


@dataclass(frozen=True)
class Found:
    places: Places
    others: Table
    """The other columns, with a row for each ranking."""
    index: Sequence[object] | None = None
    """Who gave each ranking, if the rows of the table are not the rankings."""
    matches: Matches | None = None


class BaseLayout(ABC):
    meaning: str
    """Ends the sentence "Pass this layout if …"."""
    n_columns: tuple[int, ...] = ()
    """How many columns it can take; empty for any number."""
    takes_scores = False
    shows_few_items = False
    """Whether a row names the items that it is about, so that a gap can only mean "not shown"."""

    def __init__(self, name: str) -> None:
        self.name = name

    def detect(self, table: Table) -> list[list[Column]]:
        """The sets of columns whose headings or content point to this layout."""
        return []

    def claims(self, columns: list[Column]) -> int:
        """How well the caller's columns fit this layout: 0 for no, 1 for maybe, 2 for yes."""
        return 0

    def doubt(self, columns: list[Column], table: Table, options: Options) -> str:
        """Why the content does not fit, unless the caller names the layout; "" if it does."""
        return ""

    def might_fit(self, table: Table) -> bool:
        """Whether an error should suggest this layout for the whole table."""
        return False

    def picks_from_all(self, columns: list[Column]) -> bool:
        """Whether each row chose from all the items, so that those it leaves out are worse."""
        headings = (f"{column.name} {column.heading.choice}".casefold() for column in columns)
        return not self.shows_few_items and all(
            re.search(r"choice|\bpref(erence|\b|\d|_)", one) for one in headings
        )

    def default_columns(self, table: Table) -> list[Column]:
        """Those to read when the caller names the layout and nothing is detected."""
        columns = table[1:] if table[0].name.startswith(UNNAMED) and len(table) > 1 else table
        for column in columns:
            key = name_key(column.name)
            if is_count(column) or re.fullmatch(r"(.*[ _])?id|index", key) or is_display_order(key):
                also = (
                    f" If it counts the rows, pass {option('weights', column.name)}."
                    if is_count(column)
                    else ""
                )
                raise ValueError(
                    f"The column {show(column.name)} seems to be no part of a ranking. Name those "
                    f"that are with {option('columns')}, from {show_names(table)}.{also}"
                )
        return columns

    def lacks_header(self, columns: list[Column]) -> bool:
        """Whether the headings look like one more row of these columns."""
        names = [column.name for column in columns]
        if all(is_number(name) or name.startswith(UNNAMED) for name in names):
            # pandas numbers its columns from 0.
            are_numbered = names == [str(j) for j in range(len(names))]
            is_data = not are_numbered or any("0" in column.sample for column in columns)
            return is_data and all(column.holds_ranks for column in columns)
        items = {item for c in columns for cell in set(c.sample) for item in named_items(cell)}
        return all(named_items(name) & items for name in names)

    @abstractmethod
    def read(self, columns: list[Column], others: Table, options: Options) -> Found: ...


def is_count(column: Column) -> bool:
    """Whether it is named like a count of the rows, and mostly holds whole numbers."""
    key = name_key(column.name)
    if not _COUNT_NAME.fullmatch(key):
        return False
    texts = [text for text in column.sample if is_number(text)]
    fractions = [
        text
        for text, value in zip(texts, numbers(texts, column.decimal)[0], strict=True)
        if np.isfinite(value) and value % 1
    ]
    # "1.200" may be a count with a thousands separator. Accept it here; reading the weights will
    # ask.
    are_marked = "weight" not in key and all(
        re.fullmatch(r"[0-9]+[.,][0-9]{3}", text) for text in fractions
    )
    return 2 * len(texts) > len(column.sample) and (are_marked or not fractions)


def refuse_summary_row(labels: Column) -> None:
    """Raise if the last row is labelled as a total."""
    last = len(labels.lines) - 1
    label = name_key(labels.take(slice(last, None)).texts[0])
    is_summary = re.fullmatch(r"((grand )?totals?|sum|average|mean):?", label)
    if is_summary and label not in map(name_key, labels.take(slice(last)).texts):
        raise labels.error(last, "marks a summary, not a ranking. Delete the row.")


def refuse_other_rows(columns: list[Column], others: Table) -> None:
    """Raise if a table of rankings has a row of totals, or a first row of units."""
    for labels in others[:1]:
        refuse_summary_row(labels)
    if not all(
        np.isnan(number(column.values[int(column.codes[0])].as_py()) or 0) for column in columns
    ):
        return
    for column in others:
        if not column.is_empty[0] and len(column.sample) > 1:
            first, *rest = column.sample
            if number(first) is None and not is_number(first) and all(map(is_number, rest)):
                raise column.error(0, "looks like part of the header. Delete the row.")


def refuse_second_header(mentions: Mentions, column: Column, layout: str) -> None:
    """Raise if the first row is a second header: only its items never recur."""
    counts = None if mentions.repeats is None else np.bincount(mentions.repeats)[mentions.rows]
    uses = np.bincount(mentions.items, counts, len(mentions.names))
    first_row = 0 if mentions.repeats is None else mentions.repeats[0]
    is_own = np.isin(np.arange(len(uses)), mentions.items[mentions.rows == first_row])
    if (
        is_own.any()
        and not is_own.all()
        and (uses[is_own] == 1).all()
        and (uses[~is_own] > 1).all()
    ):
        raise column.error(
            0,
            "shares no item with the other rows, and looks like part of the header. "
            f"Delete the row or, if it is a ranking, pass {option('layout', layout)}.",
        )


def without_row_numbers(table: Table) -> Table:
    """Without a first column that only numbers the rows, if names follow it."""
    first = table[0]
    is_counter = re.fullmatch(r"unnamed: 0|#|no|rank|pos(ition)?|place|index", name_key(first.name))
    return (
        table[1:]
        if is_counter and len(table) > 1 and first.is_numeric and not table[1].is_numeric
        else table
    )
