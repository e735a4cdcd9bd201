"""A leaderboard, with a row for each item. It is never detected, but may be suggested."""

import numpy as np

from permlearn._tables.numbers import number
from permlearn._utils.spelling import option
from permlearn.exceptions import NoRankingsError
from permlearn.io._detect.detector import Detector, all_differ, without_row_numbers
from permlearn.io._detect.numbering import require_direction
from permlearn.io._detect.stray_rows import refuse_summary_row
from permlearn.io._options import Options
from permlearn.io._plan import Plan
from permlearn.io._table import Column, Table


class Detect(Detector):
    name = "items"
    meaning = "each row is an item, named in one column, and each other column ranks them"
    takes_scores = True

    def might_fit(self, table: Table) -> bool:
        names = _names_among(table)
        has_ranks = any(column.holds_ranks for column in table if column is not names)
        return not names.is_numeric and all_differ(names) and has_ranks

    def default_columns(self, table: Table, options: Options) -> list[Column]:
        names = _names_among(table)
        rest = [column for column in without_row_numbers(table) if column is not names]
        # Other columns of text are notes, such as who made a model.
        return [column for column in rest if column.holds_ranks or column.is_ordered] or rest

    def lacks_header(self, columns: list[Column]) -> bool:
        are_numbered = [c.name for c in columns] == [str(j + 1) for j in range(len(columns))]
        return not are_numbered and all(map(_heading_is_data, columns))

    def plan(self, columns: list[Column], others: Table, options: Options) -> Plan:
        if not others:
            raise NoRankingsError(
                f"{option('columns')} must leave out the column that names the items."
            )
        names = _names_among(others)
        names = (names.written or names).coded()
        if names.is_empty.any():
            row = int(names.is_empty.argmax())
            raise names.error(row, "is empty. Every row needs its item's name.")
        if names.is_numeric and (are_scores := names.as_numbers() % 1 > 0).any():
            raise names.error(int(are_scores.argmax()), "is no name. Put the items' column first.")
        refuse_summary_row(names)
        ranks = np.array([column.as_ranks() for column in columns])
        require_direction(columns, ranks, len(names.codes), options)
        return Plan(self.name, columns, labels=names)


def _heading_is_data(column: Column) -> bool:
    """Rankers may be years, so a numeric heading is data only if it is like the numbers below."""
    if (value := number(column.name)) is None:
        return False
    below = column.rank_values[~np.isnan(column.rank_values)]
    return bool(len(below) and abs(value - below.mean()) <= 2 * np.ptp(below) + 1)


def _names_among(table: Table) -> Column:
    """The first column of text whose cells all differ, or else the first."""
    texts = [column for column in table if not (column.holds_ranks or column.is_ordered)]
    return (list(filter(all_differ, texts)) or texts or without_row_numbers(table))[0]
