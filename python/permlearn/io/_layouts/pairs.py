"""A row for each match between two items."""

from dataclasses import replace

import numpy as np

from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.io._entries import Entries, named_in
from permlearn.io._options import Options
from permlearn.io._plan import Found, Matches, MatchPlan, Plan
from permlearn.io._table import Column, Table


def read(plan: Plan, others: Table, options: Options) -> Found:
    assert plan.match is not None
    # Beside a result, use the sides as written: a code for "missing" may be an item's id.
    sides = [(c.written or c) if len(plan.columns) > 2 else c for c in plan.columns[:2]]
    rows, leads, counts = _matches(plan.match)
    if rows is not None:
        sides = [side.take(rows) for side in sides]
        others = [column.take(rows) for column in others]

    def blame(entries: Entries, entry: int, problem: str) -> ValueError:
        return sides[1].error(entries.rows[entry], problem)

    filled, sources, items, names = named_in(sides)
    entries = Entries(filled, items, sources, names, len(leads), blame).merged(least_meetings=1)
    pairs = np.full((2, len(leads)), -1)
    pairs[sources, filled] = entries.items
    leads = _checked(leads, pairs, sides, options)
    entries = replace(entries, places=leads[filled] * (2 * sources - 1))
    return Found(entries, others, rows=rows, counts=counts, matches=Matches(pairs, (leads + 1) / 2))


def _matches(match: MatchPlan) -> tuple[Array | None, Floats, Floats | None]:
    """Each match's row, unless every row is one; its lead; and its count, if rows have counts."""
    leads = match.result.leads
    wins = match.result.wins
    if wins is None and match.repeats is None:
        return None, leads, None
    is_kept = np.ones(len(leads), bool) if match.repeats is None else ~match.repeats
    if wins is None:
        return np.flatnonzero(is_kept), leads[is_kept], None
    rows, outcomes = np.nonzero((wins > 0) & is_kept[:, np.newaxis])
    return rows, 1 - outcomes.astype(float), wins[rows, outcomes]


def _checked(leads: Floats, pairs: Array, sides: list[Column], options: Options) -> Floats:
    """The leads, with NaN where a row lacks two different sides."""
    is_played = ~np.isnan(leads) & (pairs.max(axis=0) >= 0)
    for side in sides:
        if (lacks_side := (side.written or side).is_empty & is_played).any():
            raise side.error(int(lacks_side.argmax()), "is empty. A comparison needs two items.")
    is_blank = sides[0].is_empty | sides[1].is_empty
    is_alone = (pairs[0] == pairs[1]) & ~is_blank
    if is_alone.any() and options.duplicates == "raise":
        raise sides[1].error(
            int(is_alone.argmax()),
            f"meets itself. Correct it, or pass {option('duplicates', 'first')} to ignore it.",
        )
    return np.where(is_blank | is_alone, np.nan, leads)
