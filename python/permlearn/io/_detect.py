"""Decide which columns hold the rankings, and in which layout, without guessing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.io._cells import is_number, is_ordering, name_key, named_items, place, show
from permlearn.io._header import UNNAMED, is_display_order
from permlearn.io._table import Column, Table, find_columns, show_names

_LONG_NAMES = ("ranker", "item", "rank")
_NOT_AN_ITEM = re.compile(r"(.*[ _])?id|index|count|weight|freq(uency)?")
_ROWS_TO_JUDGE = 2000


class Reading(NamedTuple):
    layout: str
    columns: list[Column]


def choose_reading(
    table: Table, layout: str | None, columns: str | Sequence[str] | None
) -> Reading:
    """The one reading that the table and the options allow."""
    if columns is not None:
        chosen = _select(table, columns)
        return Reading(layout or _layout_of(chosen), chosen)
    # Numbers over numbers are more likely a missing header than the names of places.
    only_numbers = all(is_number(column.name) and column.holds_ranks for column in table)
    readings = [] if only_numbers else _readings(table)
    if layout:
        readings = [reading for reading in readings if reading.layout == layout]
    if len(readings) > 1:
        options = "; ".join(
            f"{option('layout', reading.layout)} with "
            f"{option('columns', [column.name for column in reading.columns])}"
            for reading in readings
        )
        hint = ""
        if readings[0].columns == readings[1].columns:
            hint = ' In "ranks" each column is an item; in "positions" each is a place.'
        raise ValueError(f"The file can be read in more than one way. Choose: {options}.{hint}")
    reading = readings[0] if readings else _whole_table(table, layout)
    _require_header(reading.columns)
    return reading


def place_of(column: Column) -> tuple[str, int] | None:
    """The place that a column is named for, with a stem that the other places share."""
    found = place(column.heading.choice or column.name)
    return found and (f"{name_key(column.heading.question)}:{found[0]}", found[1])


def _are_places(columns: list[Column]) -> bool:
    """Whether all are named for places, the first among them; years, say, are not."""
    numbers = [found[1] for found in map(place_of, columns) if found]
    return len(numbers) == len(columns) and min(numbers) <= 1


def _select(table: Table, columns: str | Sequence[str]) -> list[Column]:
    if not isinstance(columns, str):
        chosen = find_columns(table, map(str, columns))
        if not chosen or len(set(chosen)) < len(chosen):
            raise ValueError(
                f"{option('columns')} must name each column once, but is {list(columns)}."
            )
        return chosen
    key = name_key(columns)
    # The narrowest match counts: "L" means L1 and L2 but not Length, and "Q1" never Q10_1.
    prefix = re.escape(key) + ("(?![0-9])" if key[-1:].isdigit() else "")
    names = {c: name_key(c.name) for c in table if not is_display_order(c.name)}
    exact = [c for c in table if name_key(c.name) == key]
    if exact and _holds_orderings(exact[0]):
        return find_columns(table, [columns])
    chosen = (
        [c for c in names if key and name_key(c.heading.question) == key]
        or [c for c, name in names.items() if re.fullmatch(rf"{prefix}[ _.]?[0-9]+", name)]
        or exact
        or [c for c, name in names.items() if re.match(prefix, name)]
    )
    if not chosen:
        raise ValueError(
            f"No column's name starts with {show(columns)}. For {option('columns')}, choose from "
            f"{show_names(table)}."
        )
    return chosen


def _layout_of(columns: list[Column]) -> str:
    """The layout of columns that the user has named."""
    keys = tuple(name_key(column.name) for column in columns)
    if len(columns) == 1:
        return "order"
    if keys == _LONG_NAMES:
        return "long"
    if len(columns) == 3 and keys[2] in ("rank", "position", "place"):
        options = (
            f"{option('layout', 'long')} if they are the ranker, the item and its rank, or "
            f"{option('layout', 'ranks')}"
        )
    elif all(column.holds_ranks for column in columns):
        if not _are_places(columns):
            return "ranks"
        options = (
            f"{option('layout', 'ranks')} if each is an item and holds its rank, or "
            f"{option('layout', 'positions')} if each "
            "is a place and holds an item's number"
        )
    elif _hold_names(columns):
        return "positions"
    else:
        text = next(column for column in columns if not column.holds_ranks)
        options = (
            f"{option('layout', 'long')} if they are the ranker, the item and its rank, "
            f"{option('layout', 'positions')} if "
            f"all hold items, or leave out {show(text.name)}, which holds {show(text.sample[0])}"
        )
    raise ValueError(f"The columns {show_names(columns)} are ambiguous. Pass {options}.")


def _hold_names(columns: list[Column]) -> bool:
    return not any(c.holds_ranks and any(map(is_number, c.sample)) for c in columns)


def _readings(table: Table) -> list[Reading]:
    """The readings that headings and content suggest."""
    if declared := [column for column in table if column.declared_items is not None]:
        return [Reading("order", [column]) for column in declared]
    readings = [Reading("order", [column]) for column in table if _holds_orderings(column)]
    if set(_LONG_NAMES) <= {name_key(column.name) for column in table}:
        readings.append(Reading("long", find_columns(table, _LONG_NAMES)))

    labels: list[tuple[int, Column]] = []
    places, questions = defaultdict(list), defaultdict(list)
    for column in table:
        if label := re.fullmatch(r"l([0-9]{1,9})", name_key(column.name)):
            labels.append((int(label[1]), column))
        elif column.heading.choice:
            questions[name_key(column.heading.question)].append(column)
        elif found := place_of(column):
            places[found[0]].append(column)
    labels.sort(key=lambda label: label[0])
    if len(labels) > 1 and labels[0][0] <= 1:
        readings.append(Reading("ranks", [column for _, column in labels]))
    for group in questions.values():
        group = [column for column in group if not _is_text_box(column)]
        # An item such as "Top Gun 2" looks like a place, so places count only if all are.
        if group and _are_places(group):
            places[group[0].name] = group
        elif len(group) > 1 and 2 * sum(map(_has_ranks, group)) >= len(group):
            readings.append(Reading("ranks", group))
    for group in places.values():
        if len(group) > 1 and _are_places(group):
            readings.append(Reading("positions", group))
            if all(column.holds_ranks for column in group):
                readings.append(Reading("ranks", group))
    return readings


def _has_ranks(column: Column) -> bool:
    return column.holds_ranks and bool(column.sample)


def _is_text_box(column: Column) -> bool:
    """A question may end in a box for free text, which is no item."""
    return name_key(column.heading.choice).startswith("other (please") and not _has_ranks(column)


def _holds_orderings(column: Column) -> bool:
    cells = column.sample
    if any(map(is_ordering, cells)):
        # Rows may tie all their items or name just one, but free text must not pass for that.
        ordered = [cell for cell in cells if is_ordering(cell)]
        items = set().union(*map(named_items, ordered))
        return 2 * sum(bool(named_items(cell) & items) for cell in cells) > len(cells) or bool(
            re.fullmatch("rank(ing)?|order(ing)?", name_key(column.name))
        )
    lists = [cell for cell in cells if ";" in cell.rstrip(";")]
    if 2 * len(lists) <= len(cells):
        return False
    same_items = len({frozenset(named_items(cell)) for cell in lists}) == 1
    return (same_items and len(set(lists)) > 1) or 2 * sum(
        cell.endswith(";") for cell in lists
    ) > len(lists)


def _whole_table(table: Table, layout: str | None) -> Reading:
    """The reading of a table that holds nothing else, apart from an unnamed index."""
    columns = table[1:] if table[0].name.startswith(UNNAMED) and len(table) > 1 else table
    if layout == "long":
        raise ValueError(
            f"{option('layout', 'long')} needs {option('columns')} to name the ranker, "
            f"the item and the rank, in that "
            f"order, from {show_names(table)}."
        )
    if layout == "order" and len(columns) > 1:
        raise ValueError(
            f"No column holds orderings like b>a>c. Name the one that does with "
            f"{option('columns')}, from "
            f"{show_names(table)}."
        )
    for column in columns:
        if _NOT_AN_ITEM.fullmatch(name_key(column.name)) or is_display_order(column.name):
            raise ValueError(
                f"The column {show(column.name)} seems to be no part of a ranking. Name those "
                f"that are with {option('columns')}, from {show_names(table)}."
            )
    if layout:
        return Reading(layout, columns)
    if doubt := _why_not_ranks(columns):
        raise ValueError(
            f"Cannot tell where the rankings are: {doubt}. Name their columns with "
            f"{option('columns')}, from "
            f"{show_names(table)}, or pass {option('layout', 'ranks')} if every column "
            f"holds the ranks of an "
            'item. The other layouts of a table are "order", "positions" and "long".'
        )
    return Reading("ranks", columns)


def _why_not_ranks(columns: list[Column]) -> str:
    """A reason to doubt that each column is an item, or "" if there is none."""
    if len(columns) < 2:
        return "there is one column, without orderings like b>a>c"
    for column in columns:
        if not column.holds_ranks:
            return f"{show(column.name)} holds text, such as {show(column.sample[0])}"
    # Spread over the file, which may be sorted.
    rows = slice(None, None, max(1, len(columns[0].lines) // _ROWS_TO_JUDGE))
    ranks = np.column_stack([column.take(rows).as_ranks() for column in columns])
    if (odd := _odd_rows(ranks)).size:
        values = ", ".join(f"{value:g}" for value in ranks[odd[0], :12])
        return f"line {columns[0].lines[rows][odd[0]]} ({values}) is not plainly a ranking"
    if (span := _strict_span(ranks)) is not None:
        return f"{show_names(columns[span])} are a ranking without the other columns"
    return ""


def _odd_rows(ranks: Floats) -> Array:
    """The rows that are not numbered as ranks are, under any usual way of numbering ties."""
    complete = ~np.isnan(ranks).any(axis=1)
    if complete.all() and (ranks.min(axis=1) == 0).all():
        ranks = ranks + 1
    frame = pd.DataFrame(ranks)
    numbered = [
        (frame.rank(axis=1, method=method).to_numpy() == ranks).all(axis=1)
        for method in ("dense", "min", "average", "max")
    ]
    out_of_range = ((ranks < 1) | (ranks > ranks.shape[1]) | (2 * ranks % 1 > 0)).any(axis=1)
    return np.flatnonzero(out_of_range | (complete & ~np.any(numbered, axis=0)))


def _strict_span(ranks: Floats) -> slice | None:
    """Adjacent columns that never tie, while the others do: a ranking beside coded answers."""

    def has_ties(block: Floats) -> bool:
        return bool((np.diff(np.sort(block), axis=1) == 0).any())

    n_rows, n_columns = ranks.shape
    if not has_ties(ranks):
        return None
    for width in range(min(n_columns - 1, int(np.nanmax(ranks))), 1, -1):
        if n_rows * (width - 1) < 6:  # So few ranks fit by chance.
            break
        for start in range(n_columns - width + 1):
            block = ranks[:, start : start + width]
            if not (block > width).any() and not has_ties(block) and (block == width).any():
                return slice(start, start + width)
    return None


def _require_header(columns: list[Column]) -> None:
    """Without a header, the first ranking would be taken for one and lost."""
    names = [column.name for column in columns]
    if all(is_number(name) or name.startswith(UNNAMED) for name in names):
        counts_from_zero = names == [str(j) for j in range(len(names))]
        is_data = not counts_from_zero or any("0" in column.sample for column in columns)
        is_data &= all(column.holds_ranks for column in columns)
    else:
        items = {item for c in columns for cell in set(c.sample) for item in named_items(cell)}
        is_data = all(named_items(name) & items for name in names)
    if is_data:
        raise ValueError(
            f"The header {show_names(columns)} looks like a ranking. Add a first line that names "
            f"the columns or, if these are their names, list them in {option('columns')}."
        )
