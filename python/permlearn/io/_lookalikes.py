"""Refuse, or warn of, the parts of a table that would pass for what they are not."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats
from permlearn.io._cells import is_number, name_key, number, show
from permlearn.io._detect import Reading, place_of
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
            f"Delete the row or, if it is a ranking, pass {option('layout', reading.layout)}.",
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


def refuse_stray_place(items: Sequence[str], reading: Reading, features: Table) -> None:
    """A column such as "Last choice", which is named like the places and holds their items."""
    found = place_of(reading.columns[0]) if reading.layout == "positions" else None
    stem = found[0].rpartition(":")[2].strip() if found else ""
    known = set(map(name_key, items))
    for column in features:
        if stem and stem in name_key(column.name) and known & set(map(name_key, column.sample)):
            raise ValueError(
                f"The column {show(column.name)} looks like another place. List the places, best "
                f"first, in {option('columns')}."
            )


def warn_of_codes(places: Floats, reading: Reading, *, is_whole: bool) -> None:
    """Values that are no ranks, such as -99 for "no answer", or ratings where 10 is best."""
    if reading.layout != "ranks":
        return
    most = places.shape[1] if is_whole else np.inf
    if not (np.fmin.reduce(places, axis=None) < 1 or np.fmax.reduce(places, axis=None) > most):
        return
    counts_from_zero = not (np.fmin.reduce(places, axis=1) > 0).any()
    odd = (places < (0 if counts_from_zero else 1)) | (places > most)
    if odd.any():
        row, column = np.unravel_index(odd.argmax(), odd.shape)
        problem = (
            f"is no rank of {places.shape[1]} items, but is read as one: smaller is preferred. "
            f'If it means "no answer", empty such cells. Pass {option("layout", "ranks")} '
            f"to silence this."
        )
        warnings.warn(str(reading.columns[column].error(int(row), problem)), stacklevel=4)
