"""Best–worst scaling (MaxDiff): the items that were shown, and then the best and the worst."""

from dataclasses import replace

import numpy as np

from permlearn._tables.names import name_key
from permlearn._utils.typing import Mask
from permlearn.io._entries import Entries, by_place
from permlearn.io._options import Options
from permlearn.io._orderings import split_cells
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Column, Table


def read(plan: Plan, others: Table, options: Options) -> Found:
    *shown, best, worst = plan.columns
    offered = _offered(shown, plan.separator).merged()
    is_best = _picked(offered, best.coded())
    is_worst = _picked(offered, worst.coded())
    if (is_both := is_best & is_worst).any():
        raise worst.error(offered.rows[is_both.argmax()], "is the best of its row too.")
    is_blank = (best.is_empty & worst.is_empty)[offered.rows]
    places = np.where(is_blank, np.nan, 1.0 * is_worst - is_best)
    return Found(replace(offered, places=places), others)


def _offered(shown: list[Column], separator: str | None) -> Entries:
    if len(shown) > 1:
        return by_place(shown)
    # Rows that list the same items may pick different ones, so each needs its own entries.
    [column] = shown
    rows = np.arange(len(column.codes))
    return split_cells(
        Column(column.heading, column.values.take(column.codes), rows, column.lines), separator
    )


def _picked(offered: Entries, column: Column) -> Mask:
    numbers = {name_key(name): at for at, name in enumerate(offered.names)}
    items = np.array([numbers.get(name_key(name), -1) for name in column.as_names()])
    is_picked = offered.items == items[column.codes][offered.rows]
    is_found = np.bincount(offered.rows, is_picked, offered.n_rows) > 0
    if (is_stray := ~is_found & ~column.is_empty).any():
        raise column.error(int(is_stray.argmax()), "is none of the items shown in its row.")
    return np.asarray(is_picked)
