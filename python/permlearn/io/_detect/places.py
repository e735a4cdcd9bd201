"""Columns that are named for places, such as `1st choice (3 points)` or `Choice 2 of 5 (2401)`.

The place is a number that differs between headings which are otherwise alike.
"""

from collections import defaultdict

from permlearn._tables.names import name_key
from permlearn.io._detect.text import names_a_place, numbered, place_slots
from permlearn.io._table import Column, Table


def place_groups(table: Table) -> list[list[Column]]:
    """The sets of columns that are named for the places of one ranking, the first among them."""
    alike = defaultdict(list)
    groups = defaultdict(list)
    for column in table:
        pattern, numbers = _numbered(column)
        if numbers and names_a_place(pattern):
            alike[name_key(column.heading.question), pattern.replace("°", "#")].append(column)
    for key, columns in alike.items():
        table_of_numbers, slot = _numbers_and_slot(columns)
        if slot is not None and min(numbers[slot] for numbers in table_of_numbers) <= 1:
            # Where places recur, the other numbers tell the questions apart: "Q3 choice 2".
            recur = len({numbers[slot] for numbers in table_of_numbers}) < len(columns)
            for column, numbers in zip(columns, table_of_numbers, strict=True):
                groups[key, tuple(numbers[:slot] + numbers[slot + 1 :]) if recur else ()].append(
                    column
                )
    return [group for group in groups.values() if len(group) > 1]


def are_places(columns: list[Column]) -> bool:
    return [len(group) for group in place_groups(columns)] == [len(columns)]


def place_numbers(columns: list[Column]) -> list[int]:
    """The place that each column is named for or, unless all are, its position in the list."""
    patterns = [_numbered(column) for column in columns]
    if not all(numbers and names_a_place(pattern) for pattern, numbers in patterns):
        return list(range(len(columns)))
    if len({len(numbers) for _, numbers in patterns}) > 1:
        return [numbers[place_slots(pattern)[0]] for pattern, numbers in patterns]
    table_of_numbers, slot = _numbers_and_slot(columns)
    return [numbers[slot or 0] for numbers in table_of_numbers]


def _numbered(column: Column) -> tuple[str, list[int]]:
    return numbered(column.heading.choice or column.name)


def _numbers_and_slot(columns: list[Column]) -> tuple[list[list[int]], int | None]:
    patterns, numbers = zip(*map(_numbered, columns), strict=True)
    varying = (slot for slot in place_slots(patterns[0]) if len({row[slot] for row in numbers}) > 1)
    return list(numbers), next(varying, None)
