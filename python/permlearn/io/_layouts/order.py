"""One cell lists the items, best first: `b>a=c`, `b>{a,c}`, `B;A;C;`, `b,a,c` or `b a c`."""

import numpy as np

from permlearn._tables.names import name_key
from permlearn.io._options import Options
from permlearn.io._orderings import split_cells
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Table


def read(plan: Plan, others: Table, options: Options) -> Found:
    entries = split_cells(plan.columns[0], plan.separator)
    if marks := set(map(name_key, options.missing)):
        is_item = np.array([name_key(name) not in marks for name in entries.names], bool)
        entries = entries.only(is_item[entries.items])
    return Found(entries, others)
