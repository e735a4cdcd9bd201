"""Reads who won a match, as a *lead*: 1 for the first side, −1 for the second, 0 for a draw."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from permlearn._tables.headings import heading_words
from permlearn._tables.names import name_key
from permlearn._tables.numbers import number
from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats
from permlearn.io._sides import Sides
from permlearn.io._table import SAMPLE_ROWS, Column, Table

_UNREAD = 9.0
_OUTCOME_WORDS = {
    "winner",
    "result",
    "outcome",
    "verdict",
    "preference",
    "ftr",
    "won",
    "win",
    "wins",
}
_OUTCOME_WORDS |= {"preferred", "chosen", "judgment", "judgement"}
_SCORE_WORDS = {
    "score",
    "scores",
    "goal",
    "goals",
    "point",
    "points",
    "pts",
    "runs",
    "winner",
    "win",
    "wins",
}
_DRAW = re.compile(r"(draw|drawn|d|x|tie|tied|both[ _]?(bad|good)|equal|=)( *\(.*\))?")
_SCORES = re.compile(r"([0-9]+(?:[.,]5)?) *[-–:] *([0-9]+(?:[.,]5)?)( *\(.*\))?")
_VERDICT = re.compile(r"\[*([^<>=\[\]]+?) *(>+|<+|=) *([^<>=\[\]]+)\]*")
_FLAGS = {"true": 1.0, "yes": 1.0, "y": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "0": 0.0}
# Words for the first side and the second, whatever the headings are.
_WORDS = [
    ("left", "right"),
    ("first", "second"),
    ("a", "b"),
    ("w", "l"),
    ("win", "loss"),
    ("won", "lost"),
]


def says_outcome(column: Column) -> bool:
    return bool(_OUTCOME_WORDS & set(heading_words(column.name)))


def are_flags(column: Column) -> bool:
    return bool(column.sample) and set(map(name_key, column.sample)) <= _FLAGS.keys()


def as_flags(column: Column) -> Floats:
    """1 for true and 0 for false, however they are written, and NaN where empty."""
    flags = np.array(
        [_FLAGS.get(name_key(text), _UNREAD) if text else np.nan for text in column.as_names()]
    )
    column.refuse(flags == _UNREAD, "is neither true nor false. Write 1 or 0.")
    return np.asarray(flags[column.codes])


def find_outcomes(sides: Sides, table: Table) -> list[list[Column]]:
    """The columns, or pairs of score columns, most likely to say who won.

    More than one means a conflict.
    """
    others, top = [c for c in table if c not in sides and c.sample], slice(SAMPLE_ROWS)
    sample = Sides(*(side.take(top) for side in sides))
    named: list[tuple[list[Column], Floats]] = []
    unnamed = named.copy()
    for column in others:
        is_said = says_outcome(column)
        if is_said or not (column.is_numeric or len(column.sample[0]) > 200):
            readings = _readings(sample, column.take(top), is_said, sides.are_places)
            best = min(readings, key=lambda leads: (leads == _UNREAD).sum())
            if (best == _UNREAD).mean() <= (0.5 if is_said else 0) and (abs(best) == 1).any():
                (named if is_said else unnamed).append(([column], best))
    scores = [
        (list(pair), lead_by_scores(sample, *(one.take(top) for one in pair)))
        for pair in score_columns(sides, others)
    ]
    # Under "winner_a" and "winner_b", a draw is a 0 in both.
    named = [one for one in scores if says_outcome(one[0][0])] or named
    if not (found := named or unnamed or scores):
        return [
            [column]
            for column in others
            if says_outcome(column) and sides.are_opposites and not column.is_numeric
        ][:1]
    are_same = all(np.array_equal(leads, found[0][1], equal_nan=True) for _, leads in found)
    return [columns for columns, _ in found[: 1 if are_same else None]]


def score_columns(sides: Sides, others: Table) -> list[Sides]:
    """Pairs of columns named for the sides, such as `home_score` and `away_score`."""
    scores = [c for c in others if _SCORE_WORDS & set(heading_words(c.name)) and c.holds_ranks]
    pairs = map(Sides._make, combinations(scores, 2))
    return [pair for pair in pairs if _direction(sides, pair) and _SCORE_WORDS & set(pair.stem)]


def lead_by_scores(sides: Sides, *scores: Column) -> Floats:
    first, second = (column.as_ranks() for column in scores)
    return np.asarray(np.sign(first - second) * (_direction(sides, Sides(*scores)) or 1))


def lead_by_outcome(sides: Sides, outcome: Column, higher_is_better: bool | None) -> Floats:
    """Read an outcome column.

    One convention must fit all its cells, and all that fit must agree.
    """
    readings = list(_readings(sides, outcome.coded(), True, False))
    whole = [leads for leads in readings if (leads != _UNREAD).all()]
    if not whole:
        is_unread = min((leads == _UNREAD for leads in readings), key=np.sum)
        raise outcome.error(
            int(is_unread.argmax()),
            "is no outcome. Write the winner's name or column, draw, a score such as 2-1, or 1, 0 "
            f"or 0.5 for the first item; or list it in {option('missing')}.",
        )
    if whole[0] is readings[0] and not outcome.is_numeric:  # An item may be called "a" or "left".
        return whole[0]
    if higher_is_better is not None and outcome.is_numeric and len(whole) > 1:
        return whole[-1 if higher_is_better else 0]
    if (differ := np.any([abs(leads - whole[0]) > 0 for leads in whole], axis=0)).any():
        raise outcome.error(
            int(differ.argmax()),
            "may be the winner's number or the first item's score. Pass "
            f"{option('higher_is_better', True)} for a score, or else "
            f"{option('higher_is_better', False)}.",
        )
    return whole[0]


def lead_of_winner(sides: Sides, others: Table) -> Floats:
    """The leads for `winner,loser` columns: 1, unless another column marks a draw."""
    leads = np.full(len(sides.first.codes), float(sides.lead or 1))
    for column in others:
        if re.fullmatch("(is )?(draw|tie)[dns]?", " ".join(heading_words(column.name))):
            leads[as_flags(column) == 1] = 0
        elif says_outcome(column) and len(heading_words(column.name)) == 1:
            found = min(
                _readings(Sides(*sides[:: sides.lead or 1]), column.coded(), True, False),
                key=lambda r: (r == _UNREAD).sum(),
            )
            leads[found == 0] = 0
            is_against = found == -1
            if is_against.any() and (column.is_numeric or not sides.lead):
                problem = f"says that the other side won. Name it last in {option('columns')}."
                raise column.error(int(is_against.argmax()), problem)
    for pair in score_columns(sides, others):
        # Ranking points may also be equal, but unlike a match score they sometimes favour the
        # loser.
        if not ((by_scores := lead_by_scores(sides, *pair)) * leads < 0).any():
            leads[by_scores == 0] = 0
    return leads


def _direction(sides: Sides, scores: Sides) -> int:
    """1 if the scores are named for the sides in their order, −1 if the other way round, else 0."""
    own, theirs = ([mark[:1] for mark in pair.marks] for pair in (sides, scores))
    return (own == theirs) - (own == theirs[::-1])


def _readings(sides: Sides, outcome: Column, is_said: bool, only_names: bool) -> Iterator[Floats]:
    """Each row's lead under every convention for outcomes. The last is the first side's share.

    Ambiguous words and numbers count only if the column is known to be the outcome (`is_said`).
    """
    keys = [re.sub("1[/⁄]2", "0.5", name_key(text)) for text in outcome.as_names()]
    values = [np.nan if key == "*" else number(key.replace(",", ".")) for key in keys]
    common = [
        0 if _DRAW.fullmatch(key) else np.nan if value is not None and np.isnan(value) else _UNREAD
        for key, value in zip(keys, values, strict=True)
    ]

    def by(read: Callable[[str], float]) -> Floats:
        own = [
            read(key) if lead == _UNREAD else lead for key, lead in zip(keys, common, strict=True)
        ]
        return np.asarray(np.array(own, float)[outcome.codes])

    numbers = {name_key(text): at for at, text in enumerate(outcome.as_names())}
    winners = np.array([numbers[name_key(text)] for text in outcome.as_names()])[outcome.codes]
    named = [
        np.array([numbers.get(name_key(name), -1) if name else -1 for name in side.as_names()])[
            side.codes
        ]
        == winners
        for side in (sides.first.coded(), sides.second.coded())
    ]
    marks, headings = sides.marks, [" ".join(heading_words(side.name)) for side in sides]
    by_side = by(partial(_by_words, [(headings[0], marks[0]), (headings[1], marks[1])]))
    if only_names and not is_said:
        yield np.select(named, [1.0, -1.0], _UNREAD)
        return
    yield np.select(named, [1.0, -1.0], by_side)
    initials = [mark[:1] for mark in marks]
    if initials[0] != initials[1] and (is_said or sides.are_opposites):
        yield by(partial(_by_words, initials))
    by_scores = by(_by_scores)
    # Ranges such as the ages 18-25 look like scores, but the second number is always larger.
    if is_said or (by_scores != -1).any():
        yield by_scores
    if is_said:
        taken = {*marks, *(initials if sides.are_opposites else ())}
        yield from (by(partial(_by_words, words)) for words in _WORDS if not taken & set(words))
        if not {"0", "1", "2"} & set(marks):
            yield by(
                lambda key: {1: 1, 1.5: 0, 2: -1}.get(number(key.replace(",", ".")) or 0, _UNREAD)
            )
        # A heading such as "away_win" gives the second side's share.
        words = set(heading_words(outcome.name))
        sign = -1 if marks[1] in words and marks[0] not in words else 1
        yield by(lambda key: {1: sign, 0.5: 0, 0: -sign}.get(_share(key), _UNREAD))


def _share(key: str) -> float:
    value = _FLAGS.get(key, number(key.replace(",", ".")))
    return _UNREAD if value is None else value


def _by_words(words: Sequence[str | tuple[str, ...]], key: str) -> float:
    """`words` has a word, or several, for each side."""

    def lead(text: str) -> float:
        plain = " ".join(heading_words(text))
        for own, value in zip(words, (1, -1), strict=True):
            spellings = {own} if isinstance(own, str) else set(own)
            bare = re.sub(r" (wins?|won)$", "", plain)
            if bare and bare.replace(" ", "") in {one.replace(" ", "") for one in spellings}:
                return value
        return _UNREAD

    if verdict := _VERDICT.fullmatch(key):
        left, right = lead(verdict[1]), lead(verdict[3])
        return left * {">": 1, "<": -1, "=": 0}[verdict[2][0]] if left == -right else _UNREAD
    if (value := number(key.replace(",", "."))) is not None:  # The midpoint of two numbered sides.
        ends = [number(own if isinstance(own, str) else own[-1]) for own in words]
        if ends[0] is None or ends[1] is None:
            return _UNREAD
        return {ends[0]: 1, (ends[0] + ends[1]) / 2: 0, ends[1]: -1}.get(value, _UNREAD)
    return lead(key)


def _by_scores(key: str) -> float:
    found = _SCORES.fullmatch(key)
    first, second = (float(found[at].replace(",", ".")) for at in (1, 2)) if found else (0, 0)
    return float(np.sign(first - second)) if found else _UNREAD
