"""Whether named columns of amounts, such as `$0.02` or `12 ms`, are scores or the items' names."""

from collections import Counter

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
    if options.wants_matches:
        return table
    named = select(table, options.columns)
    if options.layout is None and are_places(named):
        return table
    amounts = [c for c in named if c.amount_format is not None or _is_mostly_amounts(c)]
    is_long = len(named) >= _LONG_COLUMNS and amounts == named[-1:]
    # One column of amounts among several of numbers may be the items of a long table.
    are_enough = len(amounts) > (1 if len(named) >= _LONG_COLUMNS else 0)
    is_wide = are_enough and all(c in amounts or c.holds_ranks for c in named)
    if not (is_long or is_wide):
        return table
    for column in amounts:
        # In a few rows, one odd cell hides a column's format, and its amounts would become items.
        if column.amount_format is None:
            _refuse_words(column)
            _refuse_other_units(column, _commonest_unit(amounts))
    amounts = [column for column in amounts if column.amount_format is not None]
    if len({column.amount_format.unit for column in amounts if column.amount_format}) > 1:
        raise AmbiguousFileError(
            f"The columns {show_names(amounts)} are in different units. Convert them to one, or, "
            f"if the amounts are the items, pass {option('layout', 'positions')}."
        )
    plain = {column: column.without_unit() for column in amounts}
    for column, numbers in plain.items():
        if np.isinf(numbers.loose_ranks).any():
            _refuse_other_units(column, _commonest_unit([column]))
    return [plain.get(column, column) for column in table]


def _is_mostly_amounts(column: Column) -> bool:
    if column.holds_ranks and not np.isinf(column.loose_ranks).any():
        return False
    n_amounts = sum(1 for text in column.sample if _unit(text))
    return n_amounts > 0 and 2 * n_amounts >= len(column.sample)


def _unit(text: str) -> str:
    amount = split_amount(text)
    return "" if amount is None else amount.unit


def _commonest_unit(columns: Table) -> str:
    units = Counter(_unit(text) for column in columns for text in column.sample)
    return max(sorted(filter(None, units)), key=units.__getitem__)


def _refuse_other_units(column: Column, unit: str) -> None:
    column.refuse(
        np.array([_unit(text) not in ("", unit) for text in column.texts]),
        f"is not in {unit!r}, as other cells are. Convert them to one unit, or, if the amounts are "
        f"the items, pass {option('layout', 'positions')} or {option('layout', 'pairs')}.",
    )


def _refuse_words(column: Column) -> None:
    has_no_number = np.array([split_amount(text) is None for text in column.texts])
    column.refuse(
        has_no_number & np.isinf(column.loose_ranks),
        f"is not an amount. If it means unranked, list it in {option('missing')}.",
    )
