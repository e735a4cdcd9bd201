"""Rows that are no rankings: totals, units and a second header."""

import numpy as np

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number, number
from permlearn._utils.spelling import option
from permlearn.io._detect import words
from permlearn.io._entries import Entries
from permlearn.io._table import Column, Table

# A spreadsheet shows a total or a mean rounded, often to two or three digits.
_ROUNDING = 0.01
# The label of a row of totals stands at the left, so a wide ranking need not be searched for it.
_LABELLED_COLUMNS = 3
_SUMMARY_PROBLEM = "marks a summary, not a ranking. Delete the row."


def on_units_row(column: Column) -> str:
    """A sentence on the row of units that was skipped, if there was one."""
    line = column.heading.units_line
    return "" if line is None else f"Line {line} is skipped, as a row of units under the header."


def without_totals(table: Table) -> tuple[Table, list[str]]:
    """New rows without the totals and means below them, and a sentence on each of those."""
    lines = table[0].lines
    is_blank = np.logical_and.reduce([column.is_empty for column in table])
    filled = np.flatnonzero(~is_blank)
    n_data = len(filled)
    while n_data > 1 and _summary_label(table, filled[n_data - 1]) is not None:
        n_data -= 1
    # A row that only has such a label, as in the category "average", is data.
    for first in range(n_data, len(filled)):
        data = slice(filled[first - 1] + 1)
        if all(_sums_up(table, row, data) for row in filled[first:]):
            return [column.take(data) for column in table], [
                f"{table[0].unit.title()} {lines[row]} is skipped, as it sums up the rows above."
                for row in filled[first:]
            ]
    return table, []


def _summary_label(table: Table, row: int) -> Column | None:
    return next((c for c in table if words.SUMMARY.fullmatch(name_key(c.cell(row)))), None)


def _sums_up(table: Table, row: int, data: slice) -> bool:
    """Whether its label is new, and most of its other cells are totals or means."""
    labels = _summary_label(table, row)
    assert labels is not None
    if len(table) == 1 or name_key(labels.cell(row)) in map(name_key, labels.take(data).texts):
        return False
    others = [c for c in table if c is not labels and c.cell(row).strip("-–—")]
    return not others or 2 * sum(_is_total(c, row, data) for c in others) > len(others)


def _is_total(column: Column, row: int, data: slice) -> bool:
    values = column.amounts()
    if values is None:
        values = column.loose_ranks[column.codes]
    above = values[data][np.isfinite(values[data])]
    if len(above) == 0:
        return False
    return bool(np.isclose(values[row], [above.sum(), above.mean()], _ROUNDING).any())


def refuse_summary_row(labels: Column) -> None:
    """Raise if the last row is labelled as a total."""
    last = len(labels.lines) - 1
    label = name_key(labels.cell(last))
    is_summary = words.SUMMARY.fullmatch(label)
    if is_summary and label not in map(name_key, labels.take(slice(last)).texts):
        raise labels.error(last, _SUMMARY_PROBLEM)


def refuse_stray_rows(columns: list[Column], others: Table) -> None:
    """Raise if a table of rankings has a row of totals, or a first row of units."""
    for labels in others[:1]:
        refuse_summary_row(labels)
    _refuse_totals([*columns[:_LABELLED_COLUMNS], *others])
    if not all(np.isnan(number(column.cell(0)) or 0) for column in columns):
        return
    for column in others:
        if not column.is_empty[0] and len(column.sample) > 1:
            first, *rest = column.sample
            if number(first) is None and not is_number(first) and all(map(is_number, rest)):
                raise column.error(0, "looks like part of the header. Delete the row.")


def _refuse_totals(table: Table) -> None:
    """Raise if the numbers of the last row are totals, and its label is where an item may be."""
    last = len(table[0].lines) - 1
    if last == 0 or (labels := _summary_label(table, last)) is None:
        return
    has_numbers = any(is_number(column.cell(last)) for column in table)
    if has_numbers and _sums_up(table, last, slice(last)):
        raise labels.error(last, _SUMMARY_PROBLEM)


def refuse_second_header(entries: Entries, column: Column, layout: str) -> None:
    """Raise if the first row is a second header: only its items never recur."""
    counts = None if entries.repeats is None else np.bincount(entries.repeats)[entries.rows]
    uses = np.bincount(entries.items, counts, len(entries.names))
    first_row = 0 if entries.repeats is None else entries.repeats[0]
    is_own = np.isin(np.arange(len(uses)), entries.items[entries.rows == first_row])
    is_part = is_own.any() and not is_own.all()
    if is_part and (uses[is_own] == 1).all() and (uses[~is_own] > 1).all():
        raise column.error(
            0,
            "shares no item with the other rows, and looks like part of the header. "
            f"Delete the row or, if it is a ranking, pass {option('layout', layout)}.",
        )
