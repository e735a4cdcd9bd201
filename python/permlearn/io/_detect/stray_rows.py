"""Rows that are no rankings: totals, units and a second header."""

import numpy as np

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number, number
from permlearn._utils.spelling import option
from permlearn.io._detect import words
from permlearn.io._entries import Entries
from permlearn.io._table import Column, Table


def refuse_summary_row(labels: Column) -> None:
    """Raise if the last row is labelled as a total."""
    last = len(labels.lines) - 1
    label = name_key(labels.cell(last))
    is_summary = words.SUMMARY.fullmatch(label)
    if is_summary and label not in map(name_key, labels.take(slice(last)).texts):
        raise labels.error(last, "marks a summary, not a ranking. Delete the row.")


def refuse_stray_rows(columns: list[Column], others: Table) -> None:
    """Raise if a table of rankings has a row of totals, or a first row of units."""
    for labels in others[:1]:
        refuse_summary_row(labels)
    if not all(np.isnan(number(column.cell(0)) or 0) for column in columns):
        return
    for column in others:
        if not column.is_empty[0] and len(column.sample) > 1:
            first, *rest = column.sample
            if number(first) is None and not is_number(first) and all(map(is_number, rest)):
                raise column.error(0, "looks like part of the header. Delete the row.")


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
