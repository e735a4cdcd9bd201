"""A row for each ranker, item and rank."""

import numpy as np
import pandas as pd

from permlearn._tables.numbers import is_number
from permlearn._utils.typing import Array
from permlearn.io._entries import Entries
from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Column, Table, comparable_ranks, find_columns


def read(plan: Plan, others: Table, options: Options) -> Found:
    assert plan.labels is not None
    assert plan.rankers is not None
    *parts, item, rank = plan.columns
    item = item.without([mark for mark in options.missing if not is_number(mark)]).coded()
    is_named = ~item.is_empty
    # A ranker's number first appears where the running maximum rises.
    numbers = np.arange(plan.rankers.max() + 1, dtype=np.int32)
    first_rows = np.searchsorted(np.maximum.accumulate(plan.rankers), numbers)
    [values] = comparable_ranks([rank], exact=not options.costs)
    ranks = (-values if options.higher_is_better else values)[rank.codes]

    def blame(_: Entries, entry: int, problem: str) -> ValueError:
        return item.error(int(np.flatnonzero(is_named)[entry]), problem)

    entries = Entries(plan.rankers, item.codes, ranks, item.as_names(), len(numbers), blame)
    # A ranker of one column is only the index, unless the caller has a use for it.
    if len(parts) > 1 or parts[0] in find_columns(parts + others, options.with_roles):
        others = parts + others
    features = [own for c in others if (own := _per_ranker(c, plan.rankers, first_rows))]
    rankers = plan.labels.take(first_rows)
    index = pd.Index(rankers.as_feature(), name=rankers.name)
    if not index.is_unique:
        index = pd.Index(rankers.as_text(), name=rankers.name)
    return Found(entries.only(is_named).merged(), features, index)


def _per_ranker(column: Column, rankings: Array, first_rows: Array) -> Column | None:
    """The column with one row for each ranker, or None if it varies within one."""
    filled = np.flatnonzero(~column.is_empty)
    rows = first_rows.copy()
    rows[rankings[filled]] = filled  # People often fill such a cell on just one of the rows.
    values = column.identities()
    return column.take(rows) if (values[filled] == values[rows[rankings[filled]]]).all() else None
