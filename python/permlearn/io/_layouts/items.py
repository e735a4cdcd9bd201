"""A row for each item, named in one column, and a column for each ranker or task."""

import numpy as np

from permlearn.io._entries import Entries
from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Table, comparable_ranks


def read(plan: Plan, others: Table, options: Options) -> Found:
    names = plan.labels
    assert names is not None
    n_rows = len(names.codes)
    values = comparable_ranks(plan.columns, exact=not options.costs)
    ranks = np.concatenate([own[c.codes] for own, c in zip(values, plan.columns, strict=True)])
    entries = Entries(
        np.repeat(np.arange(len(values)), n_rows),
        np.tile(names.codes, len(values)),
        -ranks if options.higher_is_better else ranks,
        names.as_names(),
        len(values),
        lambda _, entry, problem: names.error(entry % n_rows, problem),
    )
    return Found(entries.merged(sort=False), [], [column.name for column in plan.columns])
