"""Refuse the rows above and below a table's data that would pass for rankings."""

import re

import numpy as np

from permlearn._typing import Floats
from permlearn.io._cells import is_number, name_key, number
from permlearn.io._detect import Reading
from permlearn.io._table import Table

_SUMMARY = re.compile(r"((grand )?totals?|sum|average|mean):?")


def refuse_summary_row(features: Table) -> None:
    """A last row that is labelled as a total."""
    for column in features[:1]:
        last = len(column.lines) - 1
        label = name_key(column.take(slice(last, None)).texts[0])
        if _SUMMARY.fullmatch(label) and label not in map(name_key, column.take(slice(last)).texts):
            raise column.error(last, "marks a summary, not a ranking. Delete the row.")


def refuse_second_header(places: Floats, reading: Reading) -> None:
    """A first row whose items are all its own."""
    if reading.layout not in ("order", "positions") or reading.columns[0].declared_items:
        return
    in_first = ~np.isnan(places[0])
    if in_first.all() or not in_first.any():
        return
    uses_below = np.count_nonzero(~np.isnan(places[1:]), axis=0)
    if not uses_below[in_first].any() and (uses_below[~in_first] > 1).all():
        raise reading.columns[0].error(
            0,
            "shares no item with the other rows, and looks like part of the header. "
            f'Delete the row or, if it is a ranking, pass layout="{reading.layout}".',
        )


def refuse_units_row(places: Floats, features: Table) -> None:
    """A first row that ranks nothing, and has a word where the other rows have numbers."""
    if not np.isnan(places[0]).all():
        return
    for column in features:
        if not column.is_empty[0] and len(column.sample) > 1:
            first, *rest = column.sample
            if number(first) is None and not is_number(first) and all(map(is_number, rest)):
                raise column.error(0, "looks like part of the header. Delete the row.")
