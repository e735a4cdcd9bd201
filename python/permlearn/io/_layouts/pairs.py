"""A row for each comparison of two items: a winner and a loser, an outcome, or two scores."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np

from permlearn._utils.names import name_key
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn._utils.warn import warn
from permlearn.io._cells import number, show
from permlearn.io._layout import BaseLayout, Found, refuse_other_rows
from permlearn.io._mentions import Mentions, named_in
from permlearn.io._options import Options
from permlearn.io._table import Column, Table, find_columns

_HEADINGS = [("winner", "loser"), ("left", "right", "winner"), ("model a", "model b", "winner")]
_NUMBERS: dict[float | None, float] = {1.0: 1.0, 0.5: 0.0, 0.0: -1.0}


class Layout(BaseLayout):
    meaning = "each row is a match between two items"
    n_columns = (2, 3, 4)
    takes_scores = True

    def detect(self, table: Table) -> list[list[Column]]:
        by_key = {_key(column.name): column.name for column in table}
        found = [names for names in _HEADINGS if by_key.keys() >= set(names)]
        return [find_columns(table, map(by_key.__getitem__, names)) for names in found]

    def claims(self, columns: list[Column]) -> int:
        return 2 * (tuple(_key(column.name) for column in columns) in _HEADINGS)

    def might_fit(self, table: Table) -> bool:
        texts = [set(column.sample) for column in table[:20] if not column.is_numeric]
        return any(2 * len(a & b) > len(a | b) > 2 for a, b in combinations(texts, 2))

    def lacks_header(self, columns: list[Column]) -> bool:
        items = {name_key(cell) for column in columns[:2] for cell in column.sample}
        return any(name_key(column.name) in items for column in columns[:2])

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        # Beside an outcome, a number that means "not played" may well be an item's own.
        sides = [c.written or c for c in columns[:2]] if len(columns) > 2 else columns[:2]
        refuse_other_rows(columns, others)
        rows, sources, items, names = named_in(sides)
        n_rows, is_blank = len(sides[0].codes), sides[0].is_empty | sides[1].is_empty
        mentions = Mentions(
            rows,
            items,
            sources,
            names,
            n_rows,
            lambda m, i, problem: sides[1].error(m.rows[i], problem),
        ).merged()
        pairs = np.full((2, n_rows), -1)
        pairs[sources, rows] = mentions.items
        if len(columns) == 2:
            leads = np.ones(n_rows)
            _warn_of_draws(others)
        elif len(columns) == 3:
            leads = _outcomes(columns, pairs, mentions)
        else:
            leads = np.sign(columns[2].as_ranks() - columns[3].as_ranks())
        is_played = ~np.isnan(leads) & (pairs.max(axis=0) >= 0)
        for side in sides:
            if (lacks := (side.written or side).is_empty & is_played).any():
                raise side.error(int(lacks.argmax()), "is empty. A comparison needs two items.")
        if (is_alone := (pairs[0] == pairs[1]) & ~is_blank).any() and options.duplicates == "raise":
            raise sides[1].error(
                int(is_alone.argmax()),
                f"meets itself. Correct it, or pass {option('duplicates', 'first')} to ignore it.",
            )
        places = np.where(is_blank, np.nan, leads)[rows] * (2 * sources - 1)
        return Found(replace(mentions, places=places), others)


def _key(name: str) -> str:
    return name_key(name.replace("_", " "))


def _warn_of_draws(others: Table) -> None:
    for column in others:
        if re.fullmatch("(is )?(draw|tie)[dns]?", _key(column.name)):
            message = f"{show(column.name)} is not read as draws. Those need an outcome column."
            warn(message)


def _outcomes(columns: list[Column], pairs: Array, mentions: Mentions) -> Floats:
    """1 where the first item won, −1 where the second did, 0 for a draw and NaN if unknown."""
    outcome, position = columns[2].coded(), {name_key(n): at for at, n in enumerate(mentions.names)}
    texts = outcome.as_names()
    winners = np.array([position.get(name_key(text), -2) for text in texts])[outcome.codes]
    by_name = np.select([winners == pairs[0], winners == pairs[1]], [1, -1], np.nan)
    words = {"left": 1, "right": -1, "draw": 0, _key(columns[0].name): 1, _key(columns[1].name): -1}
    by_word = np.array(
        [0 if _key(t).startswith("tie") else words.get(_key(t), np.nan) for t in texts]
    )[outcome.codes]
    numbers = [number(text.replace(",", ".").replace("½", "0.5")) for text in texts]
    by_number = np.array([_NUMBERS.get(value, np.nan) for value in numbers])[outcome.codes]
    is_open = np.array([value is not None and np.isnan(value) for value in numbers])[outcome.codes]
    readings = [np.where(np.isnan(first), by_word, first) for first in (by_name, by_number)]
    # Items may be numbers too, so one reading must serve the whole column.
    whole = [reading for reading in readings if (~np.isnan(reading) | is_open).all()]
    if len(whole) == 2 and (differ := (whole[0] != whole[1]) & ~is_open).any():
        raise outcome.error(
            int(differ.argmax()),
            "may be the winner's number or the first item's score. Write left or right.",
        )
    if not whole:
        is_unread = min((np.isnan(reading) & ~is_open for reading in readings), key=np.sum)
        raise outcome.error(
            int(is_unread.argmax()),
            "is no outcome. Write the winner's name or column, left, right, draw or tie, or 1, 0 "
            f"or 0.5 for the first item; or list it in {option('missing')}.",
        )
    return whole[0]
