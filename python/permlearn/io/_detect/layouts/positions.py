"""Ballots: a column for each place."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn._utils.spelling import option
from permlearn._utils.warn import warn
from permlearn.exceptions import AmbiguousFileError
from permlearn.io._cells import show
from permlearn.io._detect import words
from permlearn.io._detect.detector import Candidate, Detector, Fit
from permlearn.io._detect.gaps import without_gaps
from permlearn.io._detect.headings import says_result
from permlearn.io._detect.places import are_places, place_groups, place_numbers
from permlearn.io._detect.sides import share_a_pool
from permlearn.io._detect.stray_rows import refuse_second_header, refuse_stray_rows
from permlearn.io._detect.text import numbered
from permlearn.io._entries import Entries
from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Column, Table, show_names


class Detect(Detector):
    name = "positions"
    meaning = "each column is a place and holds an item"

    def candidates(self, table: Table, options: Options) -> list[Candidate]:
        return [Candidate(self, group) for group in place_groups(table)]

    def fit(self, columns: list[Column], options: Options) -> Fit:
        if all(column.holds_ranks for column in columns):
            return Fit.MAYBE if are_places(columns) else Fit.NO
        has_numbers = any(c.holds_ranks and any(map(is_number, c.sample)) for c in columns)
        return Fit.NO if has_numbers else Fit.MAYBE

    def objection(self, columns: list[Column], table: Table, options: Options) -> str:
        items = {name_key(cell) for column in columns for cell in column.sample}
        for column in filter(says_result, table):
            if column not in columns and items & set(map(name_key, column.sample)):
                return f"{show(column.name)} looks like the winner among the items on offer"
        return ""

    def might_fit(self, table: Table) -> bool:
        texts = [column for column in table[:20] if not column.is_numeric]
        return any(share_a_pool(*pair) for pair in pairwise(texts))

    def plan(self, columns: list[Column], others: Table, options: Options) -> Plan:
        numbers = place_numbers(columns)
        if len(set(numbers)) < len(numbers):
            raise AmbiguousFileError(
                f"Two of the columns {show_names(columns)} stand for the same place. "
                f"Name one for each place with {option('columns')}."
            )
        refuse_stray_rows(columns, others)
        return Plan(self.name, [columns[j] for j in np.argsort(numbers)])

    def review(self, found: Found, plan: Plan, options: Options) -> Found:
        assert isinstance(found.places, Entries)
        found = without_gaps(replace(found, places=_without_marks(found.places)), is_padded=True)
        assert isinstance(found.places, Entries)
        entries = _with_ties(found.places).merged()
        if options.columns is None:
            _refuse_stray_place(entries, plan.columns, found.others)
        if options.layout is None:
            refuse_second_header(entries, plan.columns[0], self.name)
        return replace(found, places=entries)


def _without_marks(entries: Entries) -> Entries:
    keys = np.array([name_key(name) for name in entries.names], object)
    is_mark = np.isin(keys, words.BALLOT_MARKS)
    if not is_mark.any():
        return entries
    if n_overvotes := int((keys == "overvote")[entries.items].sum()):
        warn(f"{n_overvotes} cell(s) hold an overvote. Those places are left empty.")
    return entries.only(~is_mark[entries.items])


def _with_ties(entries: Entries) -> Entries:
    """`Ada|Ben` is a tie if its parts also stand alone."""
    alone = {name_key(name): at for at, name in enumerate(entries.names)}
    ties = {}
    for at, name in enumerate(entries.names):
        if "|" in name and alone.keys() >= set(keys := list(map(name_key, name.split("|")))):
            ties[at] = [alone[key] for key in keys]
    if not ties:
        return entries
    members = pd.Series([ties.get(at, [at]) for at in range(len(entries.names))])
    items = members.iloc[entries.items].reset_index(drop=True).explode()
    return replace(
        entries,
        rows=entries.rows[items.index],
        items=items.to_numpy(np.int32),
        places=entries.places[items.index],
    )


def _refuse_stray_place(entries: Entries, columns: list[Column], others: Table) -> None:
    """Raise for an unread column such as "Last choice", which looks like one more place."""
    pattern = numbered(columns[0].heading.choice or columns[0].name)[0]
    stem = re.sub(r"\(.*|[#°]", " ", pattern).strip(" .") if are_places(columns) else ""
    known = set(map(name_key, entries.names))
    for column in others:
        if stem and stem in name_key(column.name) and known & set(map(name_key, column.sample)):
            raise AmbiguousFileError(
                f"The column {show(column.name)} looks like another place. List the places, best "
                f"first, in {option('columns')}."
            )
