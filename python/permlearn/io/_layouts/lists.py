"""A column for each ranker lists items, best first. The lists may differ in length."""

from permlearn.io._entries import Entries, named_in
from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Table


def read(plan: Plan, others: Table, options: Options) -> Found:
    def blame(entries: Entries, entry: int, problem: str) -> ValueError:
        return plan.columns[int(entries.rows[entry])].error(entries.places[entry], problem)

    places, rankers, items, names = named_in(plan.columns)
    entries = Entries(rankers, items, places, names, len(plan.columns), blame)
    return Found(entries, [], [column.name for column in plan.columns])
