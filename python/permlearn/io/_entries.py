"""An *entry* is one item at one place of one ranking. Most layouts are read as entries first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from permlearn._core.batch import dense_ranks
from permlearn._core.lists import Lists, lists_from_entries
from permlearn._tables.names import Names, name_key, spellings_that_meet
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats, Mask
from permlearn.io._cells import show, show_all
from permlearn.io._table import Column

_BLOCK = 2**17  # Small enough for the processor's cache, so that long files are no slower per row.


@dataclass(frozen=True)
class Entries:
    """Entry i puts `names[items[i]]` at `places[i]`, or NaN, in the ranking `rows[i]`."""

    rows: Array
    items: Array
    places: Array
    names: Sequence[str]
    n_rows: int
    blame: Callable[["Entries", int, str], ValueError]
    """Builds the error for a bad entry, naming its line and value."""
    repeats: Array | None = None
    """For each ranking of the result, its row here; `None` if they are the same."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows if self.repeats is None else len(self.repeats), len(self.names)

    def error(self, entry: int, problem: str) -> ValueError:
        return self.blame(self, entry, problem)

    def only(self, kept: Mask) -> "Entries":
        if kept.all():
            return self
        return replace(self, rows=self.rows[kept], items=self.items[kept], places=self.places[kept])

    def merged(self, *, sort: bool = True, least_meetings: int = 2) -> "Entries":
        """With one name for each item, its commonest spelling, and the names in natural order.

        Spellings that share `least_meetings` rankings are different items. On a ballot, one such
        meeting is more likely a slip.
        """
        # In blocks, as bincount first widens all of its input.
        blocks = np.array_split(self.items, 1 + len(self.items) // max(_BLOCK, len(self.names)))
        counts = np.asarray(sum(np.bincount(block, minlength=len(self.names)) for block in blocks))
        apart = spellings_that_meet(self.names, self.rows, self.items, least_meetings)
        names = Names.learn(self.names, counts, codes_keep_case=False, apart=apart, sort=sort)
        items = names.find(self.names).astype(np.int32)[self.items]
        return replace(self, items=items, names=names.names)

    def matched(self, declared: Mapping[str, str]) -> "Entries":
        """With the declared items' names; any other item is an error."""
        position = {name_key(name): i for i, name in enumerate(declared)}
        if len(position) < len(declared) or "" in position:
            raise ValueError(
                f"The items {show_all(list(declared))} need names that differ. Rename them."
            )
        items = np.array([position.get(name_key(name), -1) for name in self.names], np.int32)[
            self.items
        ]
        if (items < 0).any():
            first = int((items < 0).argmax())
            raise self.error(
                first,
                f"names the undeclared item {show(self.names[self.items[first]].strip())}. "
                f"Correct it, or add it to the header's items, {show_all(list(declared))}.",
            )
        return replace(self, items=items, names=list(declared.values()))

    def numbers(self, duplicates: str) -> Floats:
        return self._repeated(self._table(duplicates))

    def dense(self, duplicates: str) -> Array:
        return self._repeated(dense_ranks(self._table(duplicates)))

    def _repeated(self, table: Array) -> Array:
        return table if self.repeats is None else table[self.repeats]

    def _table(self, duplicates: str) -> Floats:
        places = np.full(self.n_rows * len(self.names), np.nan)
        n_items = len(self.names)
        for start in range(0, len(self.rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            cells = self.rows[block].astype(np.int64) * n_items + self.items[block]
            np.fmin.at(places, cells, self.places[block].astype(float))
        if duplicates == "raise" and (places == places).sum() < (self.places == self.places).sum():
            self._firsts(duplicates)
        return places.reshape(self.n_rows, n_items)

    def lists(self, duplicates: str) -> Lists:
        kept = self._firsts(duplicates)
        entries = self.rows[kept], self.items[kept], self.places[kept]
        lists = lists_from_entries(*entries, (self.n_rows, len(self.names)))
        return lists if self.repeats is None else lists.take(self.repeats)

    def _firsts(self, duplicates: str) -> Array:
        """The entries that give an item its best place in a ranking."""
        placed = np.flatnonzero(self.places == self.places)
        cells = self.rows[placed].astype(np.int64) * len(self.names) + self.items[placed]
        is_repeat = pd.Index(cells).duplicated()
        if not is_repeat.any():
            return placed
        if duplicates == "raise":
            first = int(placed[is_repeat][self.rows[placed[is_repeat]].argmin()])
            raise self.error(
                first,
                f"names the item {show(self.names[self.items[first]])} a second time in one "
                f"ranking. Correct it, or pass {option('duplicates', 'first')} to keep its first "
                "place.",
            )
        order = np.argsort(self.places[placed], kind="stable")
        return np.asarray(placed[order[~pd.Index(cells[order]).duplicated()]])


def named_in(columns: Sequence[Column]) -> tuple[Array, Array, Array, list[str]]:
    """For each filled cell: its row, its column and its item. Then the items' names."""
    columns = [column.coded() for column in columns]
    filled = [np.flatnonzero(~column.is_empty).astype(np.int32) for column in columns]
    offsets = np.cumsum([0] + [len(column.values) for column in columns], dtype=np.int32)
    items = [
        c.codes[rows] + offset for c, rows, offset in zip(columns, filled, offsets, strict=False)
    ]
    sources = np.repeat(np.arange(len(columns), dtype=np.int32), list(map(len, filled)))
    names = [name for column in columns for name in column.as_names()]
    return np.concatenate(filled), sources, np.concatenate(items), names


def by_place(columns: Sequence[Column]) -> Entries:
    """The entries of columns that each hold the name of one place's item."""

    def blame(entries: Entries, entry: int, problem: str) -> ValueError:
        return columns[int(entries.places[entry])].error(entries.rows[entry], problem)

    rows, places, items, names = named_in(columns)
    return Entries(rows, items, places, names, len(columns[0].codes), blame)
