"""What the cells of a result mean.

They are read as *leads*: 1 if the first side won, −1 if the second did, and 0 for a draw. Each
convention reads a whole column. One must fit all its cells, and all that fit must agree.
"""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from permlearn._tables.dates import could_be_dates
from permlearn._tables.names import name_key
from permlearn._tables.numbers import number
from permlearn._utils.typing import Floats
from permlearn.io._detect import words
from permlearn.io._detect.sides import Sides, words_of
from permlearn.io._table import SAMPLE_ROWS, Column

UNREAD = 9.0
"""In place of a lead, for a cell that a convention cannot read."""

_GOALS = r"([0-9]+(?:[.,]5)?)"
_SCORE = re.compile(rf"\[?{_GOALS} *[-–—−:] *{_GOALS}\]?( *\(.*\)| *(aet|a\.e\.t|et|[0-9]?ot|so))?")
_LISTED_SCORE = re.compile(r"\[([0-9]+), *([0-9]+)\]")
_SET = re.compile(r"([0-9]{1,2})[-–:]([0-9]{1,2})(?:\([0-9-]+\))?")
_CLOCK = re.compile(r"[0-9]{1,3}:[0-5][0-9]")
_YEARS = re.compile(r"[0-9]{4}")
_COMPARISON = re.compile(r"\[*([^<>=\[\]]+?) *(>+|<+|=) *([^<>=\[\]]+)\]*")
_VERDICT = re.compile(r"([a-z]+)(?:/([a-z]+)|[ ,]*\(?[0-9]+ *[-–:] *[0-9]+.*| *\(.*\))?")
_LONGEST_RESULT = 200


class Reading(NamedTuple):
    convention: str
    """"names", "sides", "verdicts", or one of the values of the option `outcome`."""
    leads: Floats

    @property
    def n_unread(self) -> int:
        return int(np.count_nonzero(self.leads == UNREAD))


class ResultCells:
    """A column that may hold results, and each way to read it."""

    def __init__(self, sides: Sides, column: Column, owner: int | None = None) -> None:
        """`owner` is the side whose W, L, 1 and 0 these are: by default the team, or the first."""
        self.sides = sides
        self.column = column.coded()
        self.sign = -1 if (sides.team if owner is None else owner) else 1
        self.keys = [name_key(text.removesuffix(".0")) for text in self.column.texts]

    @cached_property
    def _plain_keys(self) -> list[str]:
        return [re.sub("1[/⁄]2", "0.5", key[:_LONGEST_RESULT]) for key in self.keys]

    @cached_property
    def values(self) -> set[float]:
        """The numbers among the cells."""
        found = map(_as_number, self._plain_keys)
        return {value for value in found if value is not None and not np.isnan(value)}

    def _by(self, read: Callable[[str], float]) -> Floats:
        leads = [_shared_meaning(key) for key in self._plain_keys]
        own = [
            read(key) if lead == UNREAD else lead
            for key, lead in zip(self._plain_keys, leads, strict=True)
        ]
        return np.asarray(np.array(own, float)[self.column.codes])

    def names(self, *, or_headings: bool = True) -> Reading:
        """The winner's name, or else its heading, as in `model_a` or `home win`."""
        numbers, (first, second) = self.sides.name_numbers
        winners = np.array([numbers.get(key, -2) for key in self.keys])[self.column.codes]
        aliases = self.sides.aliases if or_headings else (frozenset[str](), frozenset[str]())
        others = self._by(lambda key: _by_side(key, aliases, self.sides.stem))
        return Reading("names", np.select([first == winners, second == winners], [1, -1], others))

    def initials(self) -> Reading:
        return Reading("sides", self._by(lambda key: _by_side(key, self.sides.initials)))

    def side_words(self) -> list[Reading]:
        """Words such as left and right, unless the headings give them a meaning of their own."""
        taken = frozenset().union(*self.sides.marks)
        if self.sides.opposites:
            taken = taken.union(*self.sides.initials)
        pairs = [pair for pair in words.SIDE_PAIRS if taken.isdisjoint(pair)]
        return [self._side_words(frozenset([a]), frozenset([b])) for a, b in pairs]

    def _side_words(self, first: frozenset[str], second: frozenset[str]) -> Reading:
        return Reading("sides", self._by(lambda key: _by_side(key, (first, second))))

    def verdicts(self) -> Reading:
        return Reading("verdicts", self._by(lambda key: _by_verdict(key, self.sign)))

    def scores(self) -> Reading:
        return Reading("scores", self._by(_by_score))

    def shares(self) -> Reading:
        """1, 0.5 and 0; true and false; or 1, 0 and −1."""
        leads = {1: 1, 0: 0, -1: -1} if -1 in self.values else {1: 1, 0.5: 0, 0: -1}
        signed: dict[float | None, float] = {k: lead * self.sign for k, lead in leads.items()}
        return Reading(
            "share", self._by(lambda key: signed.get(words.FLAGS.get(key, _as_number(key)), UNREAD))
        )

    def indices(self, *, zero_is_draw: bool) -> Reading:
        """The winner's number: from 0 if there is no 2, and otherwise from 1."""
        counts_from_zero = 0 in self.values and 2 not in self.values
        if counts_from_zero or any("0" in marks for marks in self.sides.marks):
            leads = {0: 1, 0.5: 0, 1: -1}
        else:
            leads = {1: 1, 1.5: 0, 2: -1}
            if zero_is_draw:
                leads[0] = 0
        # Sides that are numbered keep their numbers, whichever column is first.
        is_numbered = all(any(map(str.isdigit, marks)) for marks in self.sides.marks)
        sign = -1 if is_numbered and self.sides.are_reversed else 1
        signed: dict[float | None, float] = {value: lead * sign for value, lead in leads.items()}
        return Reading("index", self._by(lambda key: signed.get(_as_number(key), UNREAD)))

    @property
    def are_times(self) -> bool:
        """Whether the cells could all be times of day, durations or seasons."""
        keys = [key for key in self.keys[:SAMPLE_ROWS] if key]
        if all(map(_CLOCK.fullmatch, keys)):
            return True
        return all(map(_YEARS.match, keys)) and bool(could_be_dates(keys).all())


def _as_number(key: str) -> float | None:
    return number(key.replace(",", "."))


def _shared_meaning(key: str) -> float:
    """Draws and gaps are written alike under every convention."""
    if words.DRAW.fullmatch(key):
        return 0
    value = _as_number(key)
    return np.nan if key == "*" or (value is not None and np.isnan(value)) else UNREAD


def _by_side(
    key: str, aliases: tuple[frozenset[str], frozenset[str]], stem: frozenset[str] = frozenset()
) -> float:
    def lead(text: str) -> float:
        said = frozenset(words_of(text))
        for own, value in zip(aliases, (1, -1), strict=True):
            if said & own and said - own <= stem | words.NAMES | words.SIDE_WON:
                return value
        return UNREAD

    if comparison := _COMPARISON.fullmatch(key):
        left = lead(comparison[1])
        right = lead(comparison[3])
        direction = {">": 1, "<": -1, "=": 0}[comparison[2][0]]
        return left * direction if left == -right else UNREAD
    return lead(key) if any(map(str.isalpha, key)) else UNREAD


def _by_verdict(key: str, sign: int) -> float:
    """`W`, `lost`, `L 17-21`, or one for each side, as in `W/L`."""
    if not (found := _VERDICT.fullmatch(key)):
        return UNREAD
    own, other = (_verdict_word(word or "") for word in found.groups())
    if own == UNREAD or (found[2] and other != -own):
        return UNREAD
    return own * sign


def _verdict_word(word: str) -> float:
    if words.DRAW.fullmatch(word):
        return 0
    if word in words.WON:
        return 1
    return -1 if word in words.LOST else UNREAD


def split_score(key: str) -> tuple[float, float] | None:
    """The two sides' scores in a cell such as `2-1`. Of several sets, those that each has won."""
    if found := _SCORE.fullmatch(key) or _LISTED_SCORE.fullmatch(key):
        return float(found[1].replace(",", ".")), float(found[2].replace(",", "."))
    sets = [_SET.fullmatch(part) for part in re.split("[ ,;]+", key)]
    margins = [int(one[1]) - int(one[2]) for one in sets if one]
    won = sum(margin > 0 for margin in margins)
    lost = sum(margin < 0 for margin in margins)
    return (won, lost) if len(margins) == len(sets) and won != lost else None


def _by_score(key: str) -> float:
    score = split_score(key)
    return UNREAD if score is None else float(np.sign(score[0] - score[1]))


def scores_in(column: Column) -> Floats:
    """For a column of cells such as `2-1`, a column of numbers for each side."""
    column = column.coded()
    scores = [split_score(name_key(text)) or (np.nan, np.nan) for text in column.texts]
    return np.asarray(np.array(scores, float)[column.codes])


def are_flags(column: Column) -> bool:
    """Whether the cells are mostly true or false, however those are written."""
    keys = [name_key(text.removesuffix(".0")) for text in column.sample]
    n_flags = sum(key in words.FLAGS for key in keys)
    return n_flags == len(keys) > 0 or (not column.is_numeric and 2 * n_flags > len(keys))


def as_flags(column: Column) -> Floats:
    """1 for true and 0 for false, and NaN where empty."""
    keys = map(name_key, column.as_names())
    flags = np.array([words.FLAGS.get(key, UNREAD) if key else np.nan for key in keys])
    column.refuse(flags == UNREAD, "is neither true nor false. Write 1 or 0.")
    return np.asarray(flags[column.codes])
