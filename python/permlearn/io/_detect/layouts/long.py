"""A long table: columns headed ranker, item and rank."""

from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.exceptions import AmbiguousFileError, NoRankingsError
from permlearn.io._cells import show
from permlearn.io._detect import words
from permlearn.io._detect.detector import Candidate, Detector, Fit
from permlearn.io._detect.numbering import require_direction
from permlearn.io._entries import Entries
from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import SAMPLE_ROWS, Column, Heading, Table, find_columns, show_names

_RANKERS_TO_JUDGE = 2000
_CELLS_TO_JUDGE = 10**6
# If nearly all rankers repeat an item, the repeats are further rankings and not slips.
_NEARLY_ALL = 0.9


class Detect(Detector):
    name = "long"
    meaning = "the columns are the ranker, the item and its rank"
    n_columns = tuple(range(3, 10))  # Several columns may name the ranker together.
    takes_scores = True

    def candidates(self, table: Table, options: Options) -> list[Candidate]:
        is_named = set(words.LONG) <= {name_key(column.name) for column in table}
        return [Candidate(self, find_columns(table, words.LONG))] if is_named else []

    def fit(self, columns: list[Column], options: Options) -> Fit:
        keys = tuple(name_key(column.name) for column in columns)
        if keys == words.LONG:
            return Fit.YES
        ends_in_rank = len(keys) == 3 and keys[2] in words.RANK
        return Fit.MAYBE if ends_in_rank and all(c.holds_ranks for c in columns) else Fit.NO

    def default_columns(self, table: Table, options: Options) -> list[Column]:
        raise NoRankingsError(
            f"{option('layout', self.name)} needs {option('columns')} to name the ranker, the item "
            f"and the rank, in that order, from {show_names(table)}."
        )

    def might_fit(self, table: Table) -> bool:
        if any(name_key(column.name) in words.RANK for column in table):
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

    def plan(self, columns: list[Column], others: Table, options: Options) -> Plan:
        # Use the cells as written: a code for "unranked", such as 0, may be somebody's id.
        *parts, item = (column.written or column for column in columns[:-1])
        for column in (*parts, item):
            if column.is_empty.any():
                row = int(column.is_empty.argmax())
                raise column.error(row, "is empty. Every row needs a ranker and an item.")
        ranker = _joined(parts)
        rankers = _ranker_numbers(ranker, item, columns[-1])
        if options.higher_is_better is None:
            splitting = parts + others if len(parts) > 1 else others
            _refuse_pooled_rankings(rankers, [ranker, item, columns[-1]], splitting)
        return Plan(self.name, [*parts, item, columns[-1]], labels=ranker, rankers=rankers)

    def review(self, found: Found, plan: Plan, options: Options) -> Found:
        entries = found.places
        assert isinstance(entries, Entries)
        if entries.names:
            ranks = _first_rankings(entries)
            require_direction(plan.columns[-1:], ranks, len(entries.names), options)
        return found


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
    if len(times) and (
        is_pooled.mean() > 0.5 or (splits and (times["max"] > 1).mean() > _NEARLY_ALL)
    ):
        names = [column.name for column in (columns[0], *splits[:1], *columns[1:])]
        example = f", as in {option('columns', names)}" if splits else ""
        raise AmbiguousFileError(
            f"A ranker in {show(columns[0].name)} has each rank several times. If those are "
            "several rankings, list what tells them apart with the ranker in "
            f"{option('columns')}{example}. If they are ties, pass "
            f"{option('higher_is_better', False)}."
        )


def _first_rankings(entries: Entries) -> Floats:
    n_items = len(entries.names)
    n_rows = int(np.clip(_CELLS_TO_JUDGE // n_items, 1, min(_RANKERS_TO_JUDGE, entries.n_rows)))
    first = entries.only(entries.rows < n_rows)
    ranks = np.full((n_rows, n_items), np.nan)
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
