"""A row for each ranker, item and rank."""

import numpy as np
import pandas as pd

from permlearn._utils.names import name_key
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.io import _numbering
from permlearn.io._cells import is_number
from permlearn.io._layout import BaseLayout, Found
from permlearn.io._mentions import Mentions
from permlearn.io._options import Options
from permlearn.io._table import Column, Table, find_columns, show_names

_NAMES = ("ranker", "item", "rank")
_RANKERS_TO_JUDGE, _CELLS_TO_JUDGE = 2000, 10**6


class Layout(BaseLayout):
    meaning = "the columns are the ranker, the item and its rank"
    n_columns = (3,)
    takes_scores = True

    def detect(self, table: Table) -> list[list[Column]]:
        is_named = set(_NAMES) <= {name_key(column.name) for column in table}
        return [find_columns(table, _NAMES)] if is_named else []

    def claims(self, columns: list[Column]) -> int:
        keys = tuple(name_key(column.name) for column in columns)
        if len(keys) != 3 or keys == _NAMES:
            return 2 * (keys == _NAMES)
        return int(keys[2] in ("rank", "position", "place") and all(c.holds_ranks for c in columns))

    def default_columns(self, table: Table) -> list[Column]:
        raise ValueError(
            f"{option('layout', self.name)} needs {option('columns')} to name the ranker, the item "
            f"and the rank, in that order, from {show_names(table)}."
        )

    def might_fit(self, table: Table) -> bool:
        return any(name_key(column.name) in ("rank", "position", "place") for column in table)

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        # A number that means "unranked" may well be a ranker's or an item's own.
        ranker, item, rank = (
            columns[0].written or columns[0],
            columns[1].written or columns[1],
            columns[2],
        )
        for column in (ranker, item):
            if column.is_empty.any():
                raise column.error(
                    int(column.is_empty.argmax()), "is empty. Every row needs a ranker and an item."
                )
        item = item.without([mark for mark in options.missing if not is_number(mark)]).coded()
        rankings = _ranker_numbers(ranker, item, rank)
        # A ranker's number first appears where the running maximum rises.
        numbers = np.arange(rankings.max() + 1, dtype=np.int32)
        first_rows = np.searchsorted(np.maximum.accumulate(rankings), numbers)
        ranks, named = (
            -rank.as_ranks() if options.higher_is_better else rank.as_ranks(),
            ~item.is_empty,
        )

        def blame(_: Mentions, mention: int, problem: str) -> ValueError:
            return item.error(int(np.flatnonzero(named)[mention]), problem)

        mentions = (
            Mentions(rankings, item.codes, ranks, item.as_names(), len(numbers), blame)
            .only(named)
            .merged()
        )
        if not options.higher_is_better and mentions.names:
            _numbering.warn_of_codes([rank], _first_rankings(mentions), len(mentions.names))
        features = [found for c in others if (found := _per_ranker(c, rankings, first_rows))]
        rankers = ranker.take(first_rows)
        index = pd.Index(rankers.as_feature(), name=ranker.name)
        return Found(
            mentions,
            features,
            index if index.is_unique else pd.Index(rankers.as_text(), name=ranker.name),
        )


def _first_rankings(mentions: Mentions) -> Floats:
    n_rows = int(
        np.clip(_CELLS_TO_JUDGE // len(mentions.names), 1, min(_RANKERS_TO_JUDGE, mentions.n_rows))
    )
    first, ranks = (
        mentions.only(mentions.rows < n_rows),
        np.full((n_rows, len(mentions.names)), np.nan),
    )
    ranks[first.rows, first.items] = first.places
    return ranks


def _ranker_numbers(ranker: Column, item: Column, rank: Column) -> Array:
    """Ann and ANN are one ranker unless they share an item or a rank, as two coded ids would."""
    exact = ranker.identities()
    folded = exact if ranker.is_numeric else ranker.identities(fold_case=True)
    if exact.max() == folded.max():
        return exact
    for column in (item, rank):
        cells = pd.DataFrame({"exact": exact, "folded": folded, "value": column.identities()})
        if cells.drop_duplicates().duplicated(["folded", "value"]).any():
            return exact
    return folded


def _per_ranker(column: Column, rankings: Array, first_rows: Array) -> Column | None:
    """The column with one row for each ranker, or None if it varies within one."""
    filled = np.flatnonzero(~column.is_empty)
    rows = first_rows.copy()
    rows[rankings[filled]] = filled  # People often fill such a cell on just one of the rows.
    values = column.identities()
    return column.take(rows) if (values[filled] == values[rows[rankings[filled]]]).all() else None
