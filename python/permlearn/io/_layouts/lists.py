"""A column for each ranker lists items, best first. The lists may differ in length."""

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn.io._layout import BaseLayout, Found, without_row_numbers
from permlearn.io._mentions import Mentions, named_in
from permlearn.io._options import Options
from permlearn.io._table import Column, Table


class Layout(BaseLayout):
    meaning = "each column lists items, best first"

    def picks_from_all(self, columns: list[Column]) -> bool:
        return True

    def might_fit(self, table: Table) -> bool:
        lists = without_row_numbers(table)
        return len(lists) > 1 and all(
            not c.is_numeric and len(set(c.sample)) == len(c.sample) for c in lists
        )

    def default_columns(self, table: Table) -> list[Column]:
        return without_row_numbers(table)

    def lacks_header(self, columns: list[Column]) -> bool:
        # The first row is data if even one of its cells is an item: lists need not share their top
        # items.
        items = {name_key(cell) for column in columns for cell in column.sample}
        return any(name_key(c.name) in items and not is_number(c.name) for c in columns)

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        places, rankers, items, names = named_in(columns)
        mentions = Mentions(
            rankers,
            items,
            places,
            names,
            len(columns),
            lambda m, i, problem: columns[m.rows[i]].error(m.places[i], problem),
        )
        mentions = mentions.without_gaps(fills_places=True).merged()
        return Found(mentions, [], [column.name for column in columns])
