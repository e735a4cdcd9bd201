"""Reads a table with a row for each match."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permlearn._scores.contests import Contests
from permlearn._scores.davidson import match_chances
from permlearn._scores.determined import Undetermined, contradicting_stray, undetermined_covariate
from permlearn._scores.score_fit import ScoreFit
from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Floats, Ints
from permlearn.models._coding import CovariateCoding, ItemCoding, TableCoding
from permlearn.models._table import Table
from permlearn.models._time import TimeCoding

# No advantage of ground or of the first move wins this share of the decided matches. A table in
# which one side does is sorted by the result, but for a few slips.
_NEARLY_ALL = 0.95
# With fewer rows than this, one side or one sign may have them all by chance.
_LEAST_ROWS = 20


class Played(NamedTuple):
    """The matches that have a result and a weight."""

    table: Table
    shares: Floats
    """The first side's: 1, 0.5 or 0."""
    weights: Floats

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any) -> "Played":
        table = Table.of(X)
        shares, weights = table.outcomes(np.ones(len(table)) if y is None else y, sample_weight)
        if (is_bad := ~np.isin(shares, (0, 0.5, 1)) & ~np.isnan(shares)).any():
            raise ValueError(
                f"y holds {shares[is_bad][0]:g} in {table.row(int(is_bad.argmax()))}, but must be "
                "the first side's share: 1 for a win, 0.5 for a draw and 0 for a loss. From two "
                "columns of goals, that is (numpy.sign(first - second) + 1) / 2."
            )
        rows = np.flatnonzero(~np.isnan(shares) & (weights > 0))
        if len(rows) == 0:
            raise ValueError("No row of X has a result in y.")
        return cls(table.take(rows), shares[rows], weights[rows])

    @property
    def tie_sizes(self) -> Ints | None:
        return np.array([2]) if (self.shares == 0.5).any() else None

    @property
    def is_sorted_by_result(self) -> bool:
        """Whether the table lists the winner first, or the loser."""
        wins = self.weights @ (self.shares == 1)
        losses = self.weights @ (self.shares == 0)
        return bool(max(wins, losses) >= _NEARLY_ALL * (wins + losses))

    def margins(self, column: Hashable) -> Floats:
        """The size of each win, or NaN. A win by 0, as after a shoot-out, is a narrow one."""
        margins = self.table.numbers(column, allows_gaps=True)
        signs = np.sign(margins)
        contradicts = (abs(signs) == 1) & (signs != 2 * self.shares - 1)
        if contradicts.any():
            at = int(contradicts.argmax())
            result = {1: "won", 0.5: "drew", 0: "lost"}[self.shares[at]]
            raise ValueError(
                f"Column {column!r} holds {margins[at]:g} in {self.table.row(at)}, where the first "
                f"side {result}. A margin is the first side's score less the second's; leave it "
                "empty where the score did not decide the match."
            )
        return np.where(self.shares == 0.5, np.nan, abs(margins))


@dataclass(frozen=True, eq=False)
class MatchCoding(TableCoding, Part, stored_as="match_coding"):
    n_first: int
    """How many of the items' columns are the first side's."""

    @classmethod
    def learn(
        cls,
        played: Played,
        sides: tuple[list[Hashable], list[Hashable]],
        covariates: list[Hashable],
        time: Hashable,
        margin: Hashable,
    ) -> tuple["MatchCoding", Contests]:
        table = played.table
        first, second = sides
        items, players = ItemCoding.learn(table, first + second, np.arange(len(table)))
        coding = cls(
            items,
            CovariateCoding.learn(table, covariates, takes_categories=False),
            CovariateCoding([], {}),
            None if time is None else TimeCoding.learn(table, time),
            len(first),
        )
        contests = coding._contests(played, players)
        if coding.time is not None and contests.times is not None:
            coding.time.refuse_strays(table, contests.times)
        if margin is not None:
            contests = replace(contests, margins=played.margins(margin))
        return coding, contests

    def undetermined(
        self, played: Played, contests: Contests, is_penalised: bool = True
    ) -> Undetermined | None:
        """The first covariate whose coefficient these matches cannot determine."""
        names = self.covariates.names
        if names and played.is_sorted_by_result:
            values = self.covariates.values(played.table)[played.shares != 0.5]
            n_positive = (values > 0).sum(axis=0)
            n_negative = (values < 0).sum(axis=0)
            n_alike = np.maximum(n_positive, n_negative)
            least = np.maximum(_NEARLY_ALL * (n_positive + n_negative), _LEAST_ROWS)
            if (restates := n_alike >= least).any():
                reason = (
                    "one side wins nearly every match, as when the winner is listed first, so a "
                    "column of one sign only restates the result"
                )
                return Undetermined(names[int(restates.argmax())], reason)
        if found := undetermined_covariate(contests, names, "it is 0 in every match", is_penalised):
            return found
        return contradicting_stray(
            contests, played.tie_sizes, names, lambda entry: played.table.row(entry // 2)
        )

    def without(self, covariate: Hashable, contests: Contests) -> tuple["MatchCoding", Contests]:
        """The coding and its contests, with a covariate left out."""
        columns = self.covariates.columns
        kept = [at for at, name in enumerate(columns) if name != covariate]
        formats = {new: self.covariates.formats[old] for new, old in enumerate(kept)}
        covariates = CovariateCoding([columns[at] for at in kept], formats)
        contests = replace(contests, covariates=contests.covariates[:, kept])
        return replace(self, covariates=covariates), contests

    def leads(self, fit: ScoreFit, table: Table) -> Floats:
        """The forecast of the first side's lead in each match."""
        ones = np.ones(len(table))
        scores = fit.forecast(self._contests(Played(table, ones, ones), self.items.numbers(table)))
        return scores[::2] - scores[1::2]

    def chances(self, fit: ScoreFit, table: Table) -> pd.DataFrame:
        chances = match_chances(self.leads(fit, table), fit.tie_weights.get(2, 0.0))
        return pd.DataFrame(np.transpose(chances), table.frame.index, ["win", "draw", "loss"])

    def _contests(self, played: Played, players: Array) -> Contests:
        table, shares, weights = played
        n = len(table)
        self._check_sides(table, players)
        sides = np.split(players, [self.n_first], axis=1)
        teams = np.full((n, 2, max(side.shape[1] for side in sides)), -1, np.int32)
        for at, side in enumerate(sides):
            teams[:, at, : side.shape[1]] = side
        # Move empty cells to one end, so that teams of equal size fill the same slots.
        if teams.min() < 0:
            teams = -np.sort(-teams, axis=2)
            teams = teams[:, :, (teams >= 0).any(axis=(0, 1))]
        is_lost = shares == 0
        teams[is_lost] = teams[is_lost, ::-1]
        values = self.covariates.values(table)
        covariates = np.zeros((2 * n, values.shape[1]))
        covariates[2 * np.arange(n) + is_lost] = values
        places = np.ones(2 * n, np.uint32)
        places[1::2] += shares != 0.5
        return Contests(
            starts=np.arange(0, 2 * n + 1, 2),
            places=places,
            teams=teams.reshape(2 * n, -1),
            n_items=len(self.items.names),
            covariates=covariates,
            by_item=np.empty((n, 0)),
            weights=weights,
            times=None if self.time is None else self.time.values(table),
        )

    def _check_sides(self, table: Table, players: Array) -> None:
        columns = self.items.columns
        for side in (slice(self.n_first), slice(self.n_first, None)):
            table.refuse((players[:, side] < 0).all(axis=1), columns[side][0], "a player or a team")
        for at in range(1, len(columns)):
            is_same = (players[:, :at] == players[:, [at]]) & (players[:, [at]] >= 0)
            if is_same.any():
                row, other = np.argwhere(is_same)[0]
                name = table.column(columns[at]).iloc[[table.rows[row]]].tolist()[0]
                raise ValueError(
                    f"{name!r} is in both {columns[other]!r} and {columns[at]!r} in "
                    f"{table.row(row)}, but cannot play against itself, or beside itself."
                )
