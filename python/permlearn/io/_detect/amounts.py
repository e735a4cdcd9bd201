"""Whether named columns of amounts, such as `$0.02` or `12 ms`, are scores or the items' names."""

import numpy as np

from permlearn._tables.numbers import split_amount
from permlearn._utils.spelling import option
from permlearn.exceptions import AmbiguousFileError
from permlearn.io._detect.places import are_places
from permlearn.io._detect.selection import select
from permlearn.io._options import Options
from permlearn.io._table import Column, Table, show_names

# The third column of a long table is its score.
_LONG_COLUMNS = 3


def with_amounts_as_scores(table: Table, options: Options) -> Table:
    """The table, with the named columns of amounts as plain numbers unless they are places."""
    if options.columns is None or options.layout not in (None, "ranks", "items", "long"):
        return table
    named = select(table, options.columns)
    if options.layout is None and are_places(named):
        return table
    if all(map(_is_mostly_amounts, named)):
        # In a few rows, one word would hide a column's format, and its amounts would become items.
        for column in named:
            _refuse_words(column)
    amounts = [column for column in named if column.amount_format is not None]
    is_long = len(named) >= _LONG_COLUMNS and amounts == named[-1:]
    is_wide = len(amounts) > 1 and all(c in amounts or c.holds_ranks for c in named)
    if not (is_long or is_wide):
        return table
    if len({column.amount_format.unit for column in amounts if column.amount_format}) > 1:
        raise AmbiguousFileError(
            f"The columns {show_names(amounts)} are in different units. Convert them to one, or, "
            f"if the amounts are the items, pass {option('layout', 'positions')}."
        )
    return [column.without_unit() if column in amounts else column for column in table]


def _is_mostly_amounts(column: Column) -> bool:
    n_amounts = sum(1 for one in map(split_amount, column.sample) if one and one.unit)
    return n_amounts > 0 and 2 * n_amounts >= len(column.sample)


def _refuse_words(column: Column) -> None:
    if column.amount_format is None:
        has_no_number = np.array([split_amount(text) is None for text in column.texts])
        column.refuse(
            has_no_number & np.isinf(column.loose_ranks),
            f"is not an amount. If it means unranked, list it in {option('missing')}.",
        )
