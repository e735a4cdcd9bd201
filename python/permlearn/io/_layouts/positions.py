"""A column for each place holds an item's name, as on a ballot."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn._utils.spelling import option
from permlearn._utils.warn import warn
from permlearn.io._cells import numbered, show
from permlearn.io._layout import BaseLayout, Found, refuse_other_rows, refuse_second_header
from permlearn.io._mentions import Mentions, named_in
from permlearn.io._options import Options
from permlearn.io._outcomes import says_outcome
from permlearn.io._place_names import are_places, place_groups, place_numbers
from permlearn.io._sides import Sides
from permlearn.io._table import Column, Table, show_names

_MARKS = ("undervote", "skipped", "overvote")


class Layout(BaseLayout):
    meaning = "each column is a place and holds an item"

    def detect(self, table: Table) -> list[list[Column]]:
        return place_groups(table)

    def claims(self, columns: list[Column]) -> int:
        if all(column.holds_ranks for column in columns):
            return int(are_places(columns))
        return int(not any(c.holds_ranks and any(map(is_number, c.sample)) for c in columns))

    def doubt(self, columns: list[Column], table: Table, options: Options) -> str:
        items = {name_key(cell) for column in columns for cell in column.sample}
        for column in table:
            if (
                column not in columns
                and says_outcome(column)
                and items & set(map(name_key, column.sample))
            ):
                return f"{show(column.name)} looks like the winner among the items on offer"
        return ""

    def might_fit(self, table: Table) -> bool:
        texts = [column for column in table[:20] if not column.is_numeric]
        return any(Sides(*pair).shared_names() > 0.3 for pair in pairwise(texts))

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        numbers = place_numbers(columns)
        if len(set(numbers)) < len(numbers):
            raise ValueError(
                f"Two of the columns {show_names(columns)} stand for the same place. "
                f"Name one for each place with {option('columns')}."
            )
        columns = [columns[j] for j in np.argsort(numbers)]
        rows, places, items, names = named_in(columns)
        mentions = Mentions(
            rows,
            items,
            places,
            names,
            len(columns[0].codes),
            lambda m, i, problem: columns[m.places[i]].error(m.rows[i], problem),
        )
        mentions = _with_ties(_without_marks(mentions).without_gaps(fills_places=True)).merged()
        refuse_other_rows(columns, others)
        if options.columns is None:
            _refuse_stray_place(mentions, columns, others)
        if options.layout is None:
            refuse_second_header(mentions, columns[0], self.name)
        return Found(mentions, others)


def _without_marks(mentions: Mentions) -> Mentions:
    keys = np.array([name_key(name) for name in mentions.names], object)
    if not np.isin(keys, _MARKS).any():
        return mentions
    if n_overvotes := int((keys == "overvote")[mentions.items].sum()):
        message = f"{n_overvotes} cell(s) hold an overvote. Those places are left empty."
        warn(message)
    return mentions.only(~np.isin(keys, _MARKS)[mentions.items])


def _with_ties(mentions: Mentions) -> Mentions:
    """`Ada|Ben` is a tie if its parts also stand alone."""
    alone = {name_key(name): at for at, name in enumerate(mentions.names)}
    parts = {
        at: list(map(name_key, n.split("|"))) for at, n in enumerate(mentions.names) if "|" in n
    }
    ties = {
        at: [alone[key] for key in keys] for at, keys in parts.items() if alone.keys() >= set(keys)
    }
    if not ties:
        return mentions
    members = pd.Series([ties.get(at, [at]) for at in range(len(mentions.names))])
    items = members.iloc[mentions.items].reset_index(drop=True).explode()
    rows, places = mentions.rows[items.index], mentions.places[items.index]
    return replace(mentions, rows=rows, items=items.to_numpy(np.int32), places=places)


def _refuse_stray_place(mentions: Mentions, columns: list[Column], others: Table) -> None:
    """Raise for an unread column such as "Last choice", which looks like one more place."""
    pattern = numbered(columns[0].heading.choice or columns[0].name)[0]
    stem = re.sub(r"\(.*|[#°]", " ", pattern).strip(" .") if are_places(columns) else ""
    known = set(map(name_key, mentions.names))
    for column in others:
        if stem and stem in name_key(column.name) and known & set(map(name_key, column.sample)):
            raise ValueError(
                f"The column {show(column.name)} looks like another place. List the places, best "
                f"first, in {option('columns')}."
            )
