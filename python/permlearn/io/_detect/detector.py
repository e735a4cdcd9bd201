"""What detection must know of each layout."""

from dataclasses import dataclass
from enum import IntEnum

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn._utils.spelling import option
from permlearn.exceptions import NoRankingsError
from permlearn.io._cells import show
from permlearn.io._detect import words
from permlearn.io._detect.counts import is_named_as_count
from permlearn.io._detect.text import is_display_order, named_items
from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import UNNAMED, Column, Table, show_names


class Strength(IntEnum):
    """Only the strongest candidates are considered, and there must be just one of them."""

    FAINT = 0
    """Such columns are more often something else."""
    WEAK = 1
    """Columns that have nothing to do with rankings might look like this."""
    CLEAR = 2
    """The headings say so, or the cells could hardly be anything else."""
    DECLARED = 3
    """The file's format says so."""


class Fit(IntEnum):
    """How well the columns that the caller has named fit a layout."""

    NO = 0
    MAYBE = 1
    YES = 2


@dataclass(frozen=True)
class Candidate:
    """One way to read a table."""

    detector: "Detector"
    columns: list[Column]
    strength: Strength = Strength.CLEAR
    plan: Plan | None = None
    """If finding the candidate has already settled it."""
    problem: ValueError | None = None
    """Raised if this candidate is the one chosen."""
    explains: frozenset[Column] = frozenset()
    """Other columns that it accounts for, so that they are no ranking of their own."""


class Detector:
    name: str
    meaning: str
    """Ends the sentence "Pass this layout if …"."""
    n_columns: tuple[int, ...] = ()
    """How many columns it can take; empty for any number."""
    takes_scores = False
    shows_few_items = False
    """Whether a row names the items that it is about, so that a gap can only mean "not shown"."""

    def candidates(self, table: Table, options: Options) -> list[Candidate]:
        """The readings to which the headings or the content point."""
        return []

    def fit(self, columns: list[Column], options: Options) -> Fit:
        return Fit.NO

    def objection(self, columns: list[Column], table: Table, options: Options) -> str:
        """Why the content does not fit, unless the caller names the layout; "" if it does."""
        return ""

    def might_fit(self, table: Table) -> bool:
        """Whether an error should suggest this layout for the whole table."""
        return False

    def default_columns(self, table: Table, options: Options) -> list[Column]:
        """Those to read when the caller names the layout and nothing is detected."""
        columns = table[1:] if table[0].name.startswith(UNNAMED) and len(table) > 1 else table
        for column in columns:
            key = name_key(column.name)
            is_count = is_named_as_count(column)
            if is_count or words.IDENTIFIER.fullmatch(key) or is_display_order(key):
                message = (
                    f"The column {show(column.name)} seems to be no part of a ranking. Name those "
                    f"that are with {option('columns')}, from {show_names(table)}."
                )
                if is_count:
                    message += f" If it counts the rows, pass {option('weights', column.name)}."
                raise NoRankingsError(message)
        return columns

    def lacks_header(self, columns: list[Column]) -> bool:
        """Whether the headings look like one more row of these columns."""
        names = [column.name for column in columns]
        if all(is_number(name) or name.startswith(UNNAMED) for name in names):
            # pandas numbers its columns from 0.
            are_numbered = names == [str(j) for j in range(len(names))]
            is_data = not are_numbered or any("0" in column.sample for column in columns)
            return is_data and all(column.holds_ranks for column in columns)
        items = {item for c in columns for cell in set(c.sample) for item in named_items(cell)}
        return all(named_items(name) & items for name in names)

    def plan(self, columns: list[Column], others: Table, options: Options) -> Plan:
        """All that the layout needs to know, to read these columns."""
        return Plan(self.name, columns)

    def complete(self, plan: Plan, table: Table, options: Options) -> Plan:
        """Add what depends on the whole table, also on columns that have a role, such as a time."""
        return plan

    def review(self, found: Found, plan: Plan, options: Options) -> Found:
        """Settle what only the parsed cells can show, such as whether NA is a name."""
        return found


def without_row_numbers(table: Table) -> Table:
    """Without a first column that only numbers the rows, if names follow it."""
    first = table[0]
    is_counter = words.ROW_NUMBER.fullmatch(name_key(first.name)) and first.is_numeric
    return table[1:] if is_counter and len(table) > 1 and not table[1].is_numeric else table


def all_differ(column: Column) -> bool:
    return len(set(column.sample)) == len(column.sample)
