"""Finds the two columns of a table that name the sides of a match."""

import re
from itertools import combinations
from typing import NamedTuple

from permlearn._tables.headings import heading_words
from permlearn._tables.names import name_key
from permlearn.io._cells import names_a_place, numbered
from permlearn.io._table import SAMPLE_ROWS, Column, Table

_WINNERS = {"winner", "winning", "won", "chosen", "preferred", "w"}
_LOSERS = {"loser", "losing", "lost", "rejected", "l"}
# Headings that differ in just these words are two sides, even if no name is seen in both columns.
_OPPOSITES = "a/b 1/2 0/1 x/y left/right home/away home/visitor white/black red/blue first/second"
_NAME_WORDS = {"name", "team", "player", "model", "item", "fighter", "system"}
_MEASURES = re.compile(r"score|goals?|points?|pts|rank|rating|elo|odds|seed|age|len(gth)?")
_MOST_COLUMNS = 80


class Sides(NamedTuple):
    first: Column
    second: Column

    @property
    def marks(self) -> tuple[str, str]:
        """The words that tell the two headings apart, such as "home" and "away"."""
        a, b = (heading_words(side.name) for side in self)
        return " ".join(w for w in a if w not in b), " ".join(w for w in b if w not in a)

    @property
    def stem(self) -> list[str]:
        return [w for w in heading_words(self.first.name) if w in heading_words(self.second.name)]

    @property
    def lead(self) -> int:
        """1 if the headings say that the first won, −1 if the second, and otherwise 0."""
        a, b = (set(mark.split()) for mark in self.marks)
        return bool(a & _WINNERS and b & _LOSERS) - bool(b & _WINNERS and a & _LOSERS)

    @property
    def are_opposites(self) -> bool:
        a, b = self.marks
        return bool(
            self.lead or "opponent" in (a, b) or {f"{a}/{b}", f"{b}/{a}"} & set(_OPPOSITES.split())
        )

    @property
    def are_places(self) -> bool:
        pattern, numbers = numbered(self.first.name)
        return bool(numbers) and (names_a_place(pattern) or pattern == "l#")

    def shared_names(self) -> float:
        """The share of the names in one column that the other has too."""
        a, b = (set(map(name_key, side.sample)) for side in self)
        return len(a & b) / max(min(len(a), len(b)), 1)

    def share_equal(self) -> float:
        a, b = (side.values.take(side.codes[:SAMPLE_ROWS]).to_pylist() for side in self)
        return sum(x == y != "" for x, y in zip(a, b, strict=True)) / len(a)


def find_sides(table: Table) -> list[tuple[tuple[bool, ...], Sides]]:
    """Each pair of columns that may name opponents, with a key that is larger if likelier."""
    found: list[tuple[tuple[bool, ...], Sides]] = []
    filled = [column for column in table[:_MOST_COLUMNS] if column.sample]
    for sides in map(Sides._make, combinations(filled, 2)):
        is_text = not (sides.first.is_numeric and sides.second.is_numeric)
        if {"best", "worst"} & set(sides.marks):
            continue
        if sides.are_opposites:
            are_measures = any(map(_MEASURES.fullmatch, sides.stem)) or "." in "".join(
                sides.first.sample
            ).replace(".0", "")
            if not is_text and (sides.are_places or are_measures):
                continue
        elif sides.first.is_numeric or sides.second.is_numeric or sides.shared_names() < 0.3:
            continue
        is_named = not sides.stem or bool(_NAME_WORDS & set(sides.stem))
        are_apart = sides.share_equal() < 0.05
        if are_apart or (is_named and sides.are_opposites):
            key = sides.are_opposites, is_named, is_text, are_apart, sides.shared_names() > 0
            found.append((key, sides))
    return found
