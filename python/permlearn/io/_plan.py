"""What detection decides, and what a layout makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from permlearn._core.lists import Lists
from permlearn._utils.typing import Array, Floats
from permlearn.io._table import Column, Table


@dataclass(frozen=True)
class Result:
    """Who won in each row of a table of matches."""

    columns: tuple[Column, ...]
    """Those that say so; none if the order of the sides does."""
    leads: Floats
    """1 where the first side won, −1 where the second did, 0 for a draw, and NaN if not played."""
    outcome: str | None = None
    """What the numbers are, as the option `outcome` says it."""
    wins: Floats | None = None
    """If a row is many matches: a column each for the first side's wins, draws and losses."""


@dataclass(frozen=True)
class MatchPlan:
    result: Result
    scores: tuple[Column, ...] = ()
    """The columns with the first side's score and the second's, or the one that has both."""
    restating: tuple[Column, ...] = ()
    """Other columns that give the result away."""
    repeats: Array | None = None
    """Which rows only repeat another row, from the other side."""


@dataclass(frozen=True)
class Plan:
    """How to read a table. A layout carries it out, and guesses nothing."""

    layout: str
    columns: list[Column]
    """Those that hold the rankings, in the order that the layout gives them."""
    separator: str | None = None
    """What stands between the items of one cell, or `None` if the cell is a list."""
    items: Sequence[str] = ()
    """In the layout "ranks", the item of each column."""
    labels: Column | None = None
    """The column that names the items of a leaderboard, or the rankers of a long table."""
    rankers: Array | None = None
    """In a long table, the number of each row's ranker."""
    match: MatchPlan | None = None


class Places(Protocol):
    """The rankings as flat entries, before they become a dense or sparse result."""

    @property
    def names(self) -> Sequence[str]: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    def numbers(self, duplicates: str) -> Floats: ...
    def dense(self, duplicates: str) -> Array: ...
    def lists(self, duplicates: str) -> Lists: ...


class Matches(NamedTuple):
    sides: Array
    """Two rows of items, with −1 for an empty cell."""
    shares: Floats
    """The first side's share of each result (1, 0.5 or 0), or NaN."""


@dataclass(frozen=True)
class Found:
    """The rankings that a layout has read."""

    places: Places
    others: Table
    """The other columns, with a row for each ranking."""
    index: Sequence[object] | None = None
    """Who gave each ranking, if the rows of the table are not the rankings."""
    rows: Array | None = None
    """Each ranking's row in the table, if some rows are left out or repeated."""
    counts: Floats | None = None
    """How many times each ranking was seen, if the layout itself says."""
    matches: Matches | None = None
    gap_marks: tuple[str, ...] = ()
    """Cells such as NA that could have been names, and were taken for gaps."""
