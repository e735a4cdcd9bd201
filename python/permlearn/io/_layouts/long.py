"""A row for each ranker, item and rank."""

from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.io import _numbering
from permlearn.io._cells import show
from permlearn.io._layout import BaseLayout, Found
from permlearn.io._mentions import Mentions
from permlearn.io._options import Options
from permlearn.io._table import SAMPLE_ROWS, Column, Heading, Table, find_columns, show_names

_NAMES = ("ranker", "item", "rank")
_RANKERS_TO_JUDGE, _CELLS_TO_JUDGE = 2000, 10**6


class Layout(BaseLayout):
    meaning = "the columns are the ranker, the item and its rank"
    n_columns = tuple(range(3, 10))  # Several columns may name the ranker together.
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
        if any(name_key(column.name) in ("rank", "position", "place") for column in table):
            return True
        # In this layout each ranker and each item recurs, but no pair of them does.
        top = [column.take(slice(SAMPLE_ROWS)).identities() for column in table[:20]]
        recurring = [at for at, own in enumerate(top) if 0 < own.max() < len(own) - 1]
        return any(
            len(set(zip(top[a], top[b], strict=True))) == len(top[a])
            and not (table[a].is_numeric and table[b].is_numeric)
            and any(c.is_numeric for at, c in enumerate(table) if at not in (a, b))
            for a, b in combinations(recurring, 2)
        )

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        # Use the cells as written: a code for "unranked", such as 0, may be a ranker's or an item's
        # id.
        (*parts, item), rank = (column.written or column for column in columns[:-1]), columns[-1]
        for column in (*parts, item):
            if column.is_empty.any():
                raise column.error(
                    int(column.is_empty.argmax()), "is empty. Every row needs a ranker and an item."
                )
        item = item.without([mark for mark in options.missing if not is_number(mark)]).coded()
        ranker, others = _joined(parts), parts * (len(parts) > 1) + others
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
        if mentions.names:
            if options.higher_is_better is None:
                _refuse_pooled_rankings(rankings, [ranker, item, rank], others)
            _numbering.require_direction(
                [rank], _first_rankings(mentions), len(mentions.names), options
            )
        features = [found for c in others if (found := _per_ranker(c, rankings, first_rows))]
        rankers = ranker.take(first_rows)
        index = pd.Index(rankers.as_feature(), name=ranker.name)
        return Found(
            mentions,
            features,
            index if index.is_unique else pd.Index(rankers.as_text(), name=ranker.name),
        )


def _joined(parts: list[Column]) -> Column:
    """One column whose cells have those of all the parts."""
    if len(parts) == 1:
        return parts[0]
    codes = pd.MultiIndex.from_arrays([part.identities() for part in parts]).factorize()[0]
    firsts = np.unique(codes, return_index=True)[1]
    cells = [part.values.take(part.codes[firsts]) for part in parts]
    values = pc.binary_join_element_wise(*cells, pa.scalar(" / ", pa.large_string()))
    return Column(Heading(" / ".join(part.name for part in parts)), values, codes, parts[0].lines)


def _refuse_pooled_rankings(rankings: Array, columns: list[Column], others: Table) -> None:
    """Raise if a ranker has each rank several times, as with one ranking for each query."""
    rows = np.flatnonzero(rankings < _RANKERS_TO_JUDGE)[:_CELLS_TO_JUDGE]
    cells = pd.DataFrame(
        {"ranker": rankings[rows], "rank": columns[2].rank_values[columns[2].codes[rows]]}
    )
    times = cells.value_counts().groupby("ranker").agg(["min", "max", "size"])
    is_pooled = (times["size"] > 1) & (times["min"] > 1)
    splits = [
        c
        for c in others
        if cells.duplicated().any()
        and not cells.assign(c=c.take(rows).identities()).duplicated().any()
        and 2 * len(set(c.sample)) <= len(c.sample)
    ]
    if len(times) and (is_pooled.mean() > 0.5 or (splits and (times["max"] > 1).mean() > 0.9)):
        names = [column.name for column in (columns[0], *splits[:1], *columns[1:])]
        example = f", as in {option('columns', names)}" if splits else ""
        raise ValueError(
            f"A ranker in {show(columns[0].name)} has each rank several times. If those are "
            "several rankings, list what tells them apart with the ranker in "
            f"{option('columns')}{example}. If they are ties, pass "
            f"{option('higher_is_better', False)}."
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
    """Number the rankers.

    Ann and ANN are one, unless they share an item or a rank, as distinct ids would.
    """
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
