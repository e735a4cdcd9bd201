"""Reads a long table, with a row for each entrant of each race or choice."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from permlearn._core.lists import lists_from_entries
from permlearn._scores.contests import Contests
from permlearn._scores.determined import (
    Undetermined,
    contradicting_stray,
    undetermined_covariate,
    undetermined_slope,
)
from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Floats, Ints
from permlearn.models._coding import CovariateCoding, ItemCoding, TableCoding
from permlearn.models._table import Table
from permlearn.models._time import TimeCoding

# The number or lone letter that ends a heading such as "player 1" or "player_a".
_SLOT_SUFFIX = re.compile(r"[\W_]*(\d+|(?<=[\W_])[a-z])$")


class Entrants(NamedTuple):
    """Rows of a table by contest, each contest's best first."""

    table: Table
    contests: Ints
    starts: Ints
    places: Array
    weights: Floats

    @classmethod
    def unranked(cls, table: Table, contest_columns: list[Hashable]) -> "Entrants":
        ones = np.ones(len(table))
        return cls._sorted(table, table.keys(contest_columns), ones, ones)

    @classmethod
    def ranked(
        cls, X: Any, y: Any, sample_weight: Any, contest_columns: list[Hashable]
    ) -> "Entrants":
        """Those of the contests that have weight, and put some entrant before another."""
        table = Table.of(X)
        if y is None:
            raise ValueError("RankOrderedLogit requires y to be passed, but the target y is None.")
        ranks, weights = table.outcomes(y, sample_weight)
        rows = np.flatnonzero(~np.isnan(ranks))
        table = table.take(rows)
        ranks = ranks[rows]
        weights = weights[rows]
        if np.isin(ranks, (0, 1)).all():
            ranks = 2 - ranks
        elif ranks.min() < 1:
            raise ValueError(
                f"y holds {ranks.min():g} in {table.row(int(ranks.argmin()))}, but ranks start at "
                "1. Use NaN for a row that takes no part, or only 0 and 1 to mark the chosen."
            )
        keys = table.keys(contest_columns)
        by_contest = pd.DataFrame({"rank": ranks, "weight": weights}).groupby(keys)
        highest = by_contest.max()
        has_order = highest["rank"] > by_contest["rank"].min()
        is_used = (has_order & (highest["weight"] > 0)).to_numpy()
        if not is_used.any():
            raise ValueError(
                "No contest puts one row before another. The rows of a contest must share "
                f"{', '.join(map(repr, contest_columns))}, and differ in y."
            )
        rows = np.flatnonzero(is_used[keys])
        keys = (is_used.cumsum() - 1)[keys[rows]]
        return cls._sorted(table.take(rows), keys, ranks[rows], weights[rows])

    @classmethod
    def _sorted(cls, table: Table, contests: Ints, ranks: Floats, weights: Floats) -> "Entrants":
        lists = lists_from_entries(contests, np.arange(len(table)), ranks, (contests.max() + 1, 0))
        order = lists.columns
        return cls(table.take(order), contests[order], lists.starts, lists.places, weights[order])

    def in_table_order(self, values: Array) -> pd.Series:
        """A value for each entrant, by the index of a table whose rows are all entrants."""
        return pd.Series(values[np.argsort(self.table.rows)], self.table.frame.index)

    def by_contest(self, values: Array, name: str) -> Array:
        """The one value, or row of values, that all the entries of each contest have."""
        own = values[self.starts[:-1]]
        differs = (values != own[self.contests]).reshape(len(values), -1).any(axis=1)
        if differs.any():
            at = int(differs.argmax())
            first = int(self.starts[self.contests[at]])
            raise ValueError(
                f"{name} must be the same throughout a contest, but differs between "
                f"{self.table.row(first)} and {self.table.row(at)}. If those are two contests, add "
                "the column that tells them apart to contest=."
            )
        return np.asarray(own)


@dataclass(frozen=True, eq=False)
class EntrantCoding(TableCoding, Part, stored_as="entrant_coding"):
    contest_columns: list[Hashable]
    kinds: Ints | None
    """If the items are of several kinds, such as drivers and constructors: for each item, the
    index of the first column of its kind."""

    @classmethod
    def learn(
        cls,
        entrants: Entrants,
        contest_columns: list[Hashable],
        item_columns: list[Hashable],
        covariates: list[Hashable],
        by_item: list[Hashable],
        time: Hashable,
    ) -> tuple["EntrantCoding", Contests]:
        table = entrants.table
        items, teams = _learn_items(entrants, item_columns)
        coding = cls(
            items,
            CovariateCoding.learn(table, covariates),
            CovariateCoding.learn(table, by_item),
            None if time is None else TimeCoding.learn(table, time),
            contest_columns,
            _kinds(teams, len(items.names)),
        )
        contests = coding.contests(entrants, teams)
        if coding.time is not None and contests.times is not None:
            coding.time.refuse_strays(table.take(entrants.starts[:-1]), contests.times)
        return coding, contests

    def undetermined(
        self, entrants: Entrants, contests: Contests, is_penalised: bool
    ) -> Undetermined | None:
        """The first column whose coefficient these contests cannot determine."""
        if_constant = "it is the same throughout each contest, which suits only by_item="
        names = self.covariates.names
        return (
            undetermined_covariate(contests, names, if_constant, is_penalised)
            or undetermined_slope(contests, self.by_item.names, self.items.names)
            or contradicting_stray(contests, None, names, entrants.table.row)
        )

    def contests(self, entrants: Entrants, teams: Array | None = None) -> Contests:
        table = entrants.table
        columns = self.items.columns
        if teams is None:
            teams = self.items.numbers(table) if columns else np.empty((len(table), 0), np.int32)
        covariates = self.covariates.values(table)
        by_item = self.by_item.values(table)
        if columns:
            table.refuse((teams < 0).all(axis=1), columns[0], "an item")
            _refuse_repeats(entrants, teams, covariates, columns)
        for name, values in zip(self.by_item.names, by_item.T, strict=True):
            entrants.by_contest(values, f"The by_item column {name!r}")
        times = None
        if self.time is not None:
            times = entrants.by_contest(self.time.values(table), f"Column {self.time.column!r}")
        return Contests(
            entrants.starts,
            entrants.places,
            teams,
            len(self.items.names),
            covariates,
            by_item[entrants.starts[:-1]],
            entrants.by_contest(entrants.weights, "sample_weight"),
            times,
        )


def _learn_items(entrants: Entrants, columns: list[Hashable]) -> tuple[ItemCoding, Array]:
    items, teams = ItemCoding.learn(entrants.table, columns, entrants.contests)
    # Columns such as "player 1" and "player 2" share one set of items. But a driver and a
    # constructor with the same name are different items, which shows when both are in one contest.
    stems = {_SLOT_SUFFIX.sub("", str(name).lower()) for name in columns}
    if len(stems) > 1:
        keys = entrants.contests[:, np.newaxis] * len(items.names) + teams
        by_column = [pd.unique(own[has]) for own, has in zip(keys.T, teams.T >= 0, strict=True)]
        if not pd.Index(np.concatenate(by_column)).is_unique:
            return ItemCoding.learn(entrants.table, columns, entrants.contests, is_prefixed=True)
    return items, teams


def _kinds(teams: Array, n_items: int) -> Ints | None:
    """Columns that share an item are of one kind."""
    if teams.shape[1] < 2:
        return None
    has_item = np.array([np.bincount(own[own >= 0], minlength=n_items) > 0 for own in teams.T])
    of_column = connected_components(has_item @ has_item.T, directed=False)[1]
    first_columns = np.unique(of_column, return_index=True)[1]
    kinds = first_columns[of_column[has_item.argmax(axis=0)]]
    return kinds if np.ptp(kinds) else None


def _refuse_repeats(
    entrants: Entrants, teams: Array, covariates: Floats, columns: list[Hashable]
) -> None:
    """Refuse an item that is in a contest twice, unless a covariate such as its price differs."""
    is_repeat = pd.DataFrame(np.column_stack([entrants.contests, teams, covariates])).duplicated()
    if is_repeat.any():
        at = int(is_repeat.argmax())
        table = entrants.table
        names = [table.column(name).iloc[[table.rows[at]]].item() for name in columns]
        raise ValueError(
            f"{', '.join(map(repr, names))} (column {', '.join(map(repr, columns))}) is in its "
            f"contest a second time in {table.row(at)}. Leave that row out, or add the column that "
            "tells the two apart to contest= or item=."
        )
