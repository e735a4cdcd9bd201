"""What the other headings of a table of matches say, given its sides."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from permlearn.io._detect import words
from permlearn.io._detect.outcomes import are_flags
from permlearn.io._detect.sides import Sides, words_of
from permlearn.io._table import Column, Table

RESULT_WORDS = words.RESULT | words.NAMES_WINNER | words.NAMES_LOSER
_LIST = re.compile(r"\[[^,]*,")


class Pair(NamedTuple):
    """Two columns that say the same of each side, such as `home_elo` and `away_elo`."""

    subject: frozenset[str]
    first: Column
    second: Column


class Headings:
    def __init__(self, sides: Sides, others: Table) -> None:
        self.sides = sides
        self.others = others

    @cached_property
    def pairs(self) -> list[Pair]:
        owned: dict[frozenset[str], dict[int | None, Column]] = defaultdict(dict)
        for column in self.others:
            side, subject = self.sides.owner(column)
            owned[subject].setdefault(side, column)
        found = []
        for subject, columns in owned.items():
            # Beside `opponent_score`, a plain `score` is the team's.
            if self.sides.team is not None and None in columns:
                columns.setdefault(self.sides.team, columns[None])
            # `score3` shows that `score1` and `score2` are not the sides'.
            if 0 in columns and 1 in columns and subject | {"3"} not in owned:
                found.append(Pair(subject, columns[0], columns[1]))
        return found

    @cached_property
    def pairs_of_wins(self) -> list[Pair]:
        return [
            p
            for p in self.pairs
            if p.subject and p.subject <= words.WINS and holds_whole_numbers(p)
        ]

    @cached_property
    def draw_flags(self) -> list[Column]:
        return [column for column in self.others if says_draw(column) and are_flags(column)]

    def means_result(self, column: Column) -> bool:
        heading = words_of(column.name)
        if "".join(heading) in words.RESULT:  # W/L
            return True
        side, subject = self.sides.owner(column)
        if side is not None and not self._only_says_name(heading):
            return False
        subject = frozenset(heading) - words.NAMES - self.sides.stem - words.RESULT_FILLERS
        if subject <= words.FINAL and (column.is_numeric or are_flags(column)):
            return False  # `is_final` says which match this is.
        # `winning_score` starts with the winner's, whichever side that is.
        allowed = (words.RESULT | words.SCORE | words.FINAL, RESULT_WORDS | words.FINAL)
        return bool(subject) and any(subject <= own for own in allowed)

    def _only_says_name(self, heading: tuple[str, ...]) -> bool:
        """In `winning_team` beside `team,opponent`, the word "team" does not mean that side."""
        referring = set(heading) & frozenset().union(*self.sides.aliases, *words.POSITIONS)
        return bool(referring) and referring <= words.NAMES

    def may_be_unheaded_result(self, column: Column) -> bool:
        if column.is_numeric or are_flags(column) or _LIST.match(column.sample[0]):
            return False
        heading = frozenset(words_of(column.name)) - self.sides.stem
        is_paired = any(column in (pair.first, pair.second) for pair in self.pairs)
        return not is_paired and heading.isdisjoint(words.NOT_THE_RESULT)


def says_result(column: Column) -> bool:
    """Whether its heading has a word such as "winner" or "result"."""
    return not RESULT_WORDS.isdisjoint(words_of(column.name))


def says_draw(column: Column) -> bool:
    subject = set(words_of(column.name)) - words.RESULT_FILLERS - words.NAMES_WINNER
    return len(subject) == 1 and subject <= words.DRAWS


def holds_whole_numbers(pair: Pair) -> bool:
    return all(
        column.is_numeric and column.sample and not (column.as_numbers() % 1 > 0).any()
        for column in (pair.first, pair.second)
    )
