"""Finds the two columns that name the sides of a match, and the columns that belong to each."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import combinations, islice

import numpy as np

from permlearn._tables.headings import heading_words
from permlearn._tables.names import name_key
from permlearn._utils.typing import Array
from permlearn.exceptions import AmbiguousFileError
from permlearn.io._cells import show_all
from permlearn.io._detect import words
from permlearn.io._detect.text import names_a_place, numbered
from permlearn.io._table import Column, Heading, Table, find_columns, spread_rows

# Every pair of columns is tried, so a very wide table is searched only this far.
_MOST_COLUMNS = 150
_ROWS_TO_COMPARE = 1000
# Two columns draw on one pool if this share of the names in one is in the other too.
_LEAST_SHARED = 0.3
# A side may meet itself by a slip, but a column such as `winner` repeats a side far more often.
_MOST_EQUAL = 0.05
_SIDE_WORDS = frozenset().union(*(side for pair in words.OPPOSITES for side in pair))


@lru_cache(2**14)
def words_of(heading: str) -> tuple[str, ...]:
    """A heading's words, with abbreviations spelt out and `teama` taken apart."""
    text = " ".join(heading_words(heading)).replace("full time", "ft")
    return tuple(part for word in text.split() for part in _parts(word))


def _parts(word: str) -> list[str]:
    if word in words.ABBREVIATIONS:
        return words.ABBREVIATIONS[word].split()
    for noun in words.RUN_TOGETHER:
        if word.startswith(noun) and word[len(noun) :] in _SIDE_WORDS:
            return [noun, word[len(noun) :]]
        if word.endswith(noun) and len(word) > len(noun) + 1 and word[: -len(noun)] in _SIDE_WORDS:
            return [word[: -len(noun)], noun]
    return [word]


@dataclass(frozen=True)
class Sides:
    first: Column
    second: Column

    @property
    def columns(self) -> tuple[Column, Column]:
        return self.first, self.second

    @cached_property
    def _words(self) -> tuple[Counter[str], Counter[str]]:
        return Counter(words_of(self.first.name)), Counter(words_of(self.second.name))

    @cached_property
    def stem(self) -> frozenset[str]:
        """The words that the two headings share."""
        return frozenset(self._words[0] & self._words[1])

    @cached_property
    def marks(self) -> tuple[frozenset[str], frozenset[str]]:
        """The words that tell the two headings apart, such as "home" and "away"."""
        first, second = self._words
        return frozenset(first - second), frozenset(second - first)

    @cached_property
    def opposites(self) -> tuple[frozenset[str], frozenset[str]] | None:
        """If the marks are a known pair: all the words for the first side, and for the second."""
        first, second = (marks - words.NAMES for marks in self.marks)
        for pair in words.OPPOSITES:
            for one, other in (pair, pair[::-1]):
                if _says(first, one) and _says(second, other):
                    return one, other
        return None

    @cached_property
    def aliases(self) -> tuple[frozenset[str], frozenset[str]]:
        """The words by which another heading, or a cell, may refer to each side."""
        first, second = self.opposites or (frozenset(), frozenset())
        own = [first | self.marks[0], second | self.marks[1]]
        if self.team is not None:
            own[self.team] |= words.OWN | words.SCORED
            own[1 - self.team] |= words.OPPONENT | words.CONCEDED
        # In `team,opponent_team`, the word "team" alone does not tell the sides apart.
        return own[0] - own[1], own[1] - own[0]

    @cached_property
    def initials(self) -> tuple[frozenset[str], frozenset[str]]:
        """Such as H and A, for home and away."""
        first, second = (frozenset(word[0] for word in marks) for marks in self.marks)
        if self.opposites in ((words.HOME, words.AWAY), (words.AWAY, words.HOME)):
            first, second = (
                frozenset("h" if side is words.HOME else "av") | own
                for side, own in zip(self.opposites or (), (first, second), strict=True)
            )
        return first - second, second - first

    @cached_property
    def team(self) -> int | None:
        """Under headings such as `team,opponent`, which side is the team."""
        first, second = (bool(marks & words.OPPONENT) for marks in self.marks)
        return None if first == second else int(first)

    @property
    def lead(self) -> int:
        """1 if the headings say that the first won, −1 if the second, and otherwise 0."""
        order = (words.WINNER, words.LOSER)
        return (self.opposites == order) - (self.opposites == order[::-1])

    @property
    def are_reversed(self) -> bool:
        """Whether the side that is usually named first comes second, as in `black,white`."""
        return self.team == 1 or (self.opposites or ())[::-1] in words.OPPOSITES

    @property
    def are_places(self) -> bool:
        pattern, numbers = numbered(self.first.name)
        return bool(numbers) and (names_a_place(pattern) or pattern == "l#")

    @property
    def are_text(self) -> bool:
        """Whether they hold names. A stray word among numbers does not make them so."""
        return not (self.first.holds_ranks and self.second.holds_ranks)

    @property
    def say_only_names(self) -> bool:
        """Whether the headings say nothing else, as `model_a` does and `coach_a` does not."""
        return self.stem <= words.NAMES

    @cached_property
    def name_numbers(self) -> tuple[dict[str, int], list[Array]]:
        """A number for each name, and each side's numbers by row, with −1 for an empty cell."""
        numbers: dict[str, int] = {}
        by_row = []
        for side in (self.first.coded(), self.second.coded()):
            keys = map(name_key, side.as_names())
            own = [numbers.setdefault(key, len(numbers)) if key else -1 for key in keys]
            by_row.append(np.array(own)[side.codes])
        return numbers, by_row

    def take(self, rows: Array) -> "Sides":
        return Sides(self.first.take(rows), self.second.take(rows))

    def owner(self, column: Column) -> tuple[int | None, frozenset[str]]:
        """The side that a heading refers to, if any, and the rest of its words."""
        heading = frozenset(words_of(column.name))
        references = [self.aliases, self.initials]
        if not self.are_reversed and not any(map(_is_positional, self.marks)):
            references.append(words.POSITIONS)
        for first, second in references:
            # In `opponent_team_score`, the word "team" does not mean the other side.
            for said in (heading - words.NAMES, heading):
                if bool(said & first) != bool(said & second):
                    return int(bool(said & second)), self._without_names(heading - first - second)
        return None, self._without_names(heading)

    def _without_names(self, heading: frozenset[str]) -> frozenset[str]:
        return heading - self.stem - words.NAMES


def _says(marks: frozenset[str], side: frozenset[str]) -> bool:
    # A team needs no word of its own beside its opponent.
    return marks <= side and (bool(marks) or side is words.OWN)


def _is_positional(marks: frozenset[str]) -> bool:
    return any(mark.isdigit() or len(mark) == 1 for mark in marks)


class Likelihood(IntEnum):
    """How surely two columns are the sides. Only the likeliest pairs are tried."""

    OTHER_NUMBERS = 1
    """`wrestler_1,wrestler_2`, over numbers."""
    APART = 2
    """`answer_a,answer_b`, which share no names."""
    POOLED = 3
    """Any two columns of names from one pool."""
    IDS = 4
    """`WTeamID,LTeamID`."""
    NAMED = 5
    """`home_team,away_team`."""
    BARE = 6
    """`white,black`, which goes before `white_team,black_team`."""


class _Cells:
    """Some rows of a column, for comparing it with others."""

    def __init__(self, column: Column) -> None:
        rows = spread_rows(len(column.codes), _ROWS_TO_COMPARE)
        some = replace(column, loaded=None).take(rows).coded()
        keys = [name_key(text[:200]).removesuffix(".0") for text in some.texts]
        self.keys = np.array(keys, object)[some.codes]
        self.names = set(keys) - {""}

    def shares_pool_with(self, other: "_Cells") -> bool:
        fewest = min(len(self.names), len(other.names))
        return len(self.names & other.names) >= _LEAST_SHARED * max(fewest, 1)

    def share_equal_to(self, other: "_Cells") -> float:
        return float(np.mean((self.keys == other.keys) & (self.keys != "")))


class _Pools(dict[Column, _Cells]):
    def __missing__(self, column: Column) -> _Cells:
        self[column] = _Cells(column)
        return self[column]


def share_a_pool(first: Column, second: Column) -> bool:
    return _Cells(first).shares_pool_with(_Cells(second))


def find_sides(table: Table) -> tuple[list[Sides], Likelihood | None]:
    """The pairs of columns that are likeliest to name opponents, and how likely they are."""
    columns = list(islice(filter(_may_name_sides, table[: 2 * _MOST_COLUMNS]), _MOST_COLUMNS))
    patterns = Counter(numbered(column.name)[0] for column in columns)
    headings = {frozenset(words_of(column.name)) for column in columns}
    pools = _Pools()
    found = []
    for first, second in combinations(columns, 2):
        # `choice3` continues `choice1` and `choice2`, so those are no match.
        pattern, numbers = numbered(first.name)
        has_third = bool(numbers) and patterns[pattern] > 2
        heading = frozenset(words_of(second.name))
        for mark, third in words.THIRD.items():
            has_third |= mark in heading and heading - {mark} | {third} in headings
        if not has_third and (likelihood := _likelihood(Sides(first, second), pools)):
            found.append((likelihood, Sides(first, second)))
    best = max((likelihood for likelihood, _ in found), default=None)
    least = Likelihood.NAMED if best == Likelihood.BARE else best
    # `winner,loser` is no reason to pass over `home_team,away_team`, which say who was at home.
    likeliest = [sides for likelihood, sides in found if likelihood == best]
    if all(sides.lead for sides in likeliest):
        likeliest += [sides for likelihood, sides in found if likelihood == least != best]
    pooled = [one for one in likeliest if pools[one.first].shares_pool_with(pools[one.second])]
    likeliest = pooled or likeliest
    return [one for one in likeliest if not any(_yields(one, rival) for rival in likeliest)], best


def _may_name_sides(column: Column) -> bool:
    if not column.sample or set(words.BEST_AND_WORST) & set(words_of(column.name)):
        return False
    return not column.is_numeric or not any(re.search(r"[.,]\d*[1-9]", t) for t in column.sample)


def _likelihood(sides: Sides, pools: _Pools) -> Likelihood | None:
    if sides.first.is_numeric != sides.second.is_numeric and not sides.opposites:
        return None
    if not sides.are_text:
        return _likelihood_of_numbers(sides, pools)
    if sides.opposites and sides.say_only_names:
        is_bare = not sides.stem and not (sides.marks[0] | sides.marks[1]) & words.NAMES
        return Likelihood.BARE if is_bare and sides.team is None else Likelihood.NAMED
    first = pools[sides.first]
    second = pools[sides.second]
    # Scores and times are drawn from a pool too.
    has_letters = any(map(str.isalpha, "".join(sides.first.sample[:10])))
    is_pooled = has_letters and first.shares_pool_with(second)
    if not (is_pooled or sides.opposites) or first.share_equal_to(second) >= _MOST_EQUAL:
        return None
    if sides.lead and sides.stem & words.NOT_THE_RESULT:
        return None
    return Likelihood.POOLED if is_pooled else Likelihood.APART


def _likelihood_of_numbers(sides: Sides, pools: _Pools) -> Likelihood | None:
    if not sides.opposites or sides.are_places:
        return None
    if sides.stem & (words.MEASURES | words.SCORE | words.NOT_THE_RESULT):
        return None
    if sides.stem and sides.say_only_names:
        return Likelihood.IDS
    are_apart = pools[sides.first].share_equal_to(pools[sides.second]) < _MOST_EQUAL
    return Likelihood.OTHER_NUMBERS if are_apart or not sides.stem else None


def _yields(sides: Sides, rival: Sides) -> bool:
    """As `host_coach,guest_coach` does to `host,guest`, and `host,away` to `home,away`."""
    if len(set(sides.columns) & set(rival.columns)) == 1:
        return _is_mismatched(sides) and not _is_mismatched(rival)
    if rival.marks not in (sides.marks, sides.marks[::-1]) or not rival.say_only_names:
        return False
    return not sides.say_only_names or ("id" in sides.stem and "id" not in rival.stem)


def _is_mismatched(sides: Sides) -> bool:
    marks = sides.marks[0] | sides.marks[1]
    if not sides.opposites:
        return not marks.isdisjoint(words.NOT_THE_RESULT)
    mixes_nouns = sides.team is None and not marks.isdisjoint(words.NAMES)
    return mixes_nouns or any(pair <= marks for pair in words.MISMATCHED)


def find_partners(sides: Sides, table: Table) -> list[Column]:
    """Two more columns of players, who play in the same match: they are never one of its sides."""
    texts = [c for c in table[:_MOST_COLUMNS] if c not in sides.columns and not c.is_numeric]
    partners = [column for column in texts if words.PARTNERS & set(words_of(column.name))]
    if len(partners) > 1 or len(texts) < 2:
        return partners if len(partners) > 1 else []
    players = list(map(_Cells, sides.columns))
    for column in texts:
        cells = _Cells(column)
        is_pooled = any(map(cells.shares_pool_with, players))
        if column not in partners and is_pooled and not any(map(cells.share_equal_to, players)):
            partners.append(column)
    return partners if len(partners) > 1 else []


def sides_of_fixtures(table: Table, headings: list[str]) -> list[Column]:
    """The columns that stand for the sides with these headings, so that home stays home."""
    found, _ = find_sides(table)
    if {name_key(name) for name in headings} <= {name_key(c.name) for c in table} or not found:
        return find_columns(table, headings)
    if len(found) > 1:
        raise AmbiguousFileError(
            f"Several pairs of columns may be the sides. Head them {show_all(headings)}."
        )
    [sides] = found
    played = Sides(
        *(replace(c, heading=Heading(h)) for c, h in zip(sides.columns, headings, strict=True))
    )
    is_swapped = [played.owner(side)[0] for side in sides.columns] == [1, 0]
    return list(sides.columns[::-1] if is_swapped else sides.columns)
