"""Which cells are gaps, and what it means that a row leaves an item out."""

from dataclasses import replace

import numpy as np

from permlearn._tables.names import name_key
from permlearn._utils.typing import Array, Mask
from permlearn.io._detect import words
from permlearn.io._entries import Entries
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Column

# On ballots, NA is a name only if it stands ahead of an item this often. Voters do skip a rank.
_LEAST_ROWS_AHEAD = 3
_LEAST_SHARE_AHEAD = 0.1


def without_gaps(found: Found, *, is_padded: bool) -> Found:
    """Drop the marks that mean "no answer". `NA` and its like stay if they are used as names.

    With `is_padded`, each place has a cell, and short rankings are padded at the end. Otherwise
    nothing needs padding, so `NA` is a name if it ever shares a ranking with an item.
    """
    entries = found.places
    assert isinstance(entries, Entries)
    keys = np.array([name_key(name) for name in entries.names], object)
    unclear = (words.PADDING_OR_NAMES if is_padded else words.GAPS_OR_NAMES).intersection(keys)
    if not unclear and words.GAPS.isdisjoint(keys):
        return found
    is_item = ~np.isin(keys, [*words.GAPS, *unclear])[entries.items]
    last_places = np.full(entries.n_rows, -np.inf)
    np.maximum.at(last_places, entries.rows[is_item], entries.places[is_item].astype(float))
    marks = []
    for key in sorted(unclear):
        is_mark = (keys == key)[entries.items]
        if _is_name(entries, is_mark, last_places, is_padded):
            is_item |= is_mark
        else:
            marks.append(entries.names[int((keys == key).argmax())])
    return replace(found, places=entries.only(is_item), gap_marks=tuple(marks))


def _is_name(entries: Entries, is_mark: Mask, last_places: Array, is_padded: bool) -> bool:
    rows = entries.rows[is_mark]
    if not is_padded:
        return bool((last_places[rows] > -np.inf).any())
    n_ahead = len(np.unique(rows[last_places[rows] > entries.places[is_mark]]))
    return n_ahead >= max(_LEAST_ROWS_AHEAD, _LEAST_SHARE_AHEAD * len(np.unique(rows)))


def meaning_of_gaps(plan: Plan, file_format: str, n_ranked: Array) -> str | None:
    """ "last" if each row picked from all the items, "unknown" if not, and `None` if it is open."""
    if plan.layout in ("pairs", "best_worst"):
        return "unknown"
    # A best–worst survey marks each item that it showed as the best, the worst or neither.
    if plan.layout == "long" and _are_best_worst_marks(plan.columns[-1]):
        return "unknown"
    if plan.layout == "lists":
        return "last"
    if file_format == "preflib":
        # Under "unknown", a row that names one item would say nothing, so these are top-k lists.
        return "last" if (n_ranked == 1).any() else None
    if plan.layout == "order" and np.isin(n_ranked, (0, 2)).all():
        return None  # Comparisons of two items are often headed "preference" too.
    headings = (f"{column.name} {column.heading.choice}".casefold() for column in plan.columns)
    return "last" if all(map(words.BALLOT.search, headings)) else None


def _are_best_worst_marks(column: Column) -> bool:
    return column.is_numeric and set(np.unique(np.nan_to_num(column.as_numbers()))) == {-1, 0, 1}
