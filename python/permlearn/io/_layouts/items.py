"""A row for each item, named in one column, and a column for each ranker or task."""

import numpy as np

from permlearn._tables.numbers import number
from permlearn._utils.spelling import option
from permlearn.io import _numbering
from permlearn.io._layout import BaseLayout, Found, refuse_summary_row, without_row_numbers
from permlearn.io._mentions import Mentions
from permlearn.io._options import Options
from permlearn.io._table import Column, Table


class Layout(BaseLayout):
    meaning = "each row is an item, named in one column, and each other column ranks them"
    takes_scores = True

    def might_fit(self, table: Table) -> bool:
        names = _names_among(table)
        rest = [column for column in table if column is not names]
        are_names = not names.is_numeric and len(set(names.sample)) == len(names.sample)
        return are_names and any(column.holds_ranks for column in rest)

    def default_columns(self, table: Table) -> list[Column]:
        return [
            column for column in without_row_numbers(table) if column is not _names_among(table)
        ]

    def lacks_header(self, columns: list[Column]) -> bool:
        # Rankers may be years, so a numeric heading is data only if it is like the numbers below.
        for column in columns:
            value, below = number(column.name), column.rank_values[~np.isnan(column.rank_values)]
            if (
                value is None
                or not len(below)
                or not abs(value - below.mean()) <= 2 * np.ptp(below) + 1
            ):
                return False
        return [column.name for column in columns] != [str(j + 1) for j in range(len(columns))]

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        if not others:
            raise ValueError(f"{option('columns')} must leave out the column that names the items.")
        names = _names_among(others)
        names = (names.written or names).coded()
        if names.is_empty.any():
            raise names.error(
                int(names.is_empty.argmax()), "is empty. Every row needs its item's name."
            )
        if names.is_numeric and (are_scores := names.as_numbers() % 1 > 0).any():
            raise names.error(int(are_scores.argmax()), "is no name. Put the items' column first.")
        refuse_summary_row(names)
        ranks, n_rows = np.array([column.as_ranks() for column in columns]), len(names.codes)
        _numbering.require_direction(columns, ranks, n_rows, options)
        mentions = Mentions(
            np.repeat(np.arange(len(columns)), n_rows),
            np.tile(names.codes, len(columns)),
            (-ranks if options.higher_is_better else ranks).ravel(),
            names.as_names(),
            len(columns),
            lambda _, i, problem: names.error(i % n_rows, problem),
        )
        return Found(mentions.merged(sort=False), [], [column.name for column in columns])


def _names_among(table: Table) -> Column:
    """The first column of text whose cells all differ, or else the first."""
    texts = [column for column in table if not column.holds_ranks]
    distinct = [column for column in texts if len(set(column.sample)) == len(column.sample)]
    return (distinct or texts or without_row_numbers(table))[0]
