"""A column for each ranker lists items. It is never detected, but may be suggested."""

from dataclasses import replace

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn.io._detect.detector import Detector, all_differ, without_row_numbers
from permlearn.io._detect.gaps import without_gaps
from permlearn.io._entries import Entries
from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Column, Table


class Detect(Detector):
    name = "lists"
    meaning = "each column lists items, best first"

    def might_fit(self, table: Table) -> bool:
        lists = without_row_numbers(table)
        return len(lists) > 1 and all(not c.is_numeric and all_differ(c) for c in lists)

    def default_columns(self, table: Table, options: Options) -> list[Column]:
        table = without_row_numbers(table)
        return [column for column in table if not _holds_notes(column, table)] or table

    def lacks_header(self, columns: list[Column]) -> bool:
        # Lists need not share their top items, so one item among the headings is enough.
        items = {name_key(cell) for column in columns for cell in column.sample}
        return any(name_key(c.name) in items and not is_number(c.name) for c in columns)

    def review(self, found: Found, plan: Plan, options: Options) -> Found:
        found = without_gaps(found, is_padded=True)
        assert isinstance(found.places, Entries)
        return replace(found, places=found.places.merged())


def _holds_notes(column: Column, table: Table) -> bool:
    """Whether its cells repeat, as no list's do, and none of them is in another column."""
    if all_differ(column):
        return False
    elsewhere = {name_key(text) for other in table if other is not column for text in other.texts}
    return elsewhere.isdisjoint(map(name_key, column.sample))
