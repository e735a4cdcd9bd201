"""A column for each place holds an item's name, as on a ballot."""

from permlearn.io._entries import by_place
from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Table


def read(plan: Plan, others: Table, options: Options) -> Found:
    return Found(by_place(plan.columns), others)
