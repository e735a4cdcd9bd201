"""Team logs list a match twice, once from each side. This finds the second listings."""

import numpy as np
import pandas as pd

from permlearn._tables.dates import could_be_dates
from permlearn._utils.typing import Floats, Mask
from permlearn.io._detect import words
from permlearn.io._detect.sides import Sides, words_of
from permlearn.io._table import Column, Table

# A season, such as 2019-20, is shorter than any date.
_SHORTEST_DATE = 8


def find_repeats(sides: Sides, leads: Floats, others: Table, mirrored: bool | None) -> Mask | None:
    """The rows that mirror an earlier one on the same id or date, or `None` if there are none.

    Under headings other than `team,opponent` a rematch looks the same, so the caller must ask.
    """
    if mirrored is False or (mirrored is None and sides.team is None):
        return None
    ids = [column for column in others if _is_match_id(column)]
    dates = [column for column in others if _is_date(column)]
    for keys in (ids, dates):
        found = [_repeats(sides, leads, key) for key in keys]
        if found and (most := max(found, key=np.count_nonzero)).any():
            return most
    return _repeats(sides, leads, None) if mirrored and not dates else None


def _is_match_id(column: Column) -> bool:
    heading = set(words_of(column.name))
    if not heading or not heading <= words.MATCH_ID:
        return False
    # An id has digits and is shared by two rows at most, unlike the name of a game such as chess.
    has_digits = any(map(str.isdigit, "".join(column.sample[:20])))
    return has_digits and bool(np.median(np.bincount(column.identities())) <= 2)


def _is_date(column: Column) -> bool:
    if words.DATE & set(words_of(column.name)):
        return True
    cells = column.sample[:20]
    if column.is_numeric or any(len(cell) < _SHORTEST_DATE for cell in cells):
        return False
    return "season" not in words_of(column.name) and bool(could_be_dates(cells).all())


def _repeats(sides: Sides, leads: Floats, key: Column | None) -> Mask:
    _, (first, second) = sides.name_numbers
    is_swapped = first > second
    rows = pd.DataFrame(
        {
            "key": 0 if key is None else key.identities(),
            "low": np.minimum(first, second),
            "high": np.maximum(first, second),
            "lead": np.nan_to_num(np.where(is_swapped, -leads, leads), nan=2).astype(int),
        }
    )
    # Two matches on one day make two pairs: the nth listing from each side belong together.
    rows["turn"] = rows.groupby([*rows.columns, is_swapped]).cumcount()
    is_repeat = rows.duplicated().to_numpy()
    return np.asarray(is_repeat if key is None else is_repeat & ~key.is_empty)
