"""Reads who made each choice, for a model of each person's tastes."""

from collections.abc import Hashable

import numpy as np

from permlearn._utils.typing import Ints
from permlearn.models._coding import ItemCoding
from permlearn.models._entrants import Entrants
from permlearn.models._table import Table


def learn_people(entrants: Entrants, column: Hashable) -> tuple[ItemCoding, Ints]:
    """The people's names, and each contest's person."""
    table = _first_rows(entrants, column)
    coding, numbers = ItemCoding.learn(table, [column], np.arange(len(table)))
    people = numbers[:, 0].astype(np.int64)
    if np.bincount(people).max() < 2:
        raise ValueError(
            f"Nobody in column {column!r} has two contests, so differences between people cannot "
            "be told from chance. Leave person out."
        )
    if len(coding.names) < 2:
        raise ValueError(f"Column {column!r} has only one person. Leave person out.")
    return coding, people


def find_people(entrants: Entrants, coding: ItemCoding) -> Ints:
    """Each contest's person. New people are numbered after the known ones."""
    [column] = coding.columns
    return coding.numbers(_first_rows(entrants, column))[:, 0].astype(np.int64)


def clusters_of_people(clusters: Ints, people: Ints, coding: ItemCoding, column: Hashable) -> Ints:
    """Each person's cluster, from each contest's."""
    own = np.empty(len(coding.names), np.int64)
    own[people] = clusters
    if (is_split := own[people] != clusters).any():
        raise ValueError(
            f"{coding.names[people[is_split.argmax()]]!r} is in two clusters of column {column!r}, "
            "but a cluster must hold whole people. With person=, errors are by person without it."
        )
    return own


def _first_rows(entrants: Entrants, column: Hashable) -> Table:
    """A row for each contest, once it is clear that each has one person."""
    table = entrants.table
    codes = table.labels(column)[0]
    table.refuse(codes < 0, column, "a person")
    entrants.by_contest(codes, f"The person in column {column!r}")
    return table.take(entrants.starts[:-1])
