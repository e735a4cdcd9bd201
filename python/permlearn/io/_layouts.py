"""The four layouts of a table, each turned into places: smaller is better, NaN is unranked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.io._cells import is_number, name_key, show_all
from permlearn.io._detect import Reading, place_of
from permlearn.io._mentions import (
    Mentions,
    match_declared,
    merge_spellings,
    place_matrix,
    require_room,
)
from permlearn.io._orderings import split_letters, split_orderings
from permlearn.io._table import Column, Table, blocks, show_names


@dataclass(frozen=True)
class Found:
    """The rankings in a table, and its other columns with one row for each ranking."""

    places: Array
    items: Sequence[str]
    others: Table
    rankers: Column | None = None
    is_dense: bool = False
    """Whether the places are already the ranks to return."""


def read_layout(table: Table, reading: Reading, duplicates: str) -> Found:
    layout, columns = reading
    chosen = set(columns)
    others = [column for column in table if column not in chosen]
    if len(columns) != (needed := {"order": 1, "long": 3}.get(layout, len(columns))):
        what = "one column" if needed == 1 else "three columns (ranker, item, rank)"
        raise ValueError(
            f"{option('layout', layout)} takes {what}, but {option('columns')} gives "
            f"{show_names(columns)}."
        )
    if layout == "long":
        return _read_long(columns, others, duplicates)
    if layout == "ranks":
        return _read_ranks(columns, others)
    if layout == "positions":
        return Found(*_read_positions(columns, duplicates), others)
    return Found(*_read_order(columns[0], duplicates), others)


def _read_ranks(columns: list[Column], others: Table) -> Found:
    items = _item_names(columns)
    if len({name_key(item) for item in items}) < len(items):
        raise ValueError(f"The header names an item twice: {show_all(items)}. Rename one of them.")
    require_room(len(columns[0].lines), len(columns))
    values = [column.rank_values() for column in columns]
    if _are_dense(values, columns):
        has_gaps = any(np.isnan(ranks).any() for ranks in values)
        by_item = np.empty((len(columns), len(columns[0].lines)), float if has_gaps else np.int64)
        for line, ranks, column in zip(by_item, values, columns, strict=True):
            ranks.astype(line.dtype).take(column.codes, out=line, mode="clip")
        return Found(by_item.T, items, others, is_dense=True)
    places = np.empty((len(columns[0].lines), len(columns)))
    for rows in blocks(*places.shape):
        for j, column in enumerate(columns):
            places[rows, j] = values[j].take(column.codes[rows])
    return Found(places, items, others)


def _are_dense(values: list[Floats], columns: list[Column]) -> bool:
    """Whether each row uses the ranks from 1 to some m. Most files do, and need no sorting."""
    if not all(np.isin(ranks[~np.isnan(ranks)], range(1, 63)).all() for ranks in values):
        return False
    bits = [np.nan_to_num(2.0 ** (ranks - 1)).astype(np.int64) for ranks in values]
    for rows in blocks(len(columns[0].lines), 4):
        used = reduce(np.bitwise_or, map(np.take, bits, (c.codes[rows] for c in columns)))
        if (used & (used + 1)).any():
            return False
    return True


def _item_names(columns: list[Column]) -> list[str]:
    """The choices, if the columns belong to one survey question; else the columns' names."""
    choices = [column.heading.choice for column in columns]
    if not all(choices) or len({name_key(c.heading.question) for c in columns}) > 1:
        return [column.name for column in columns]
    if not columns[0].name.endswith("]"):
        # Qualtrics repeats the question before each choice: "Rank these - Tea".
        while all(" - " in c for c in choices) and len({c.split(" - ")[0] for c in choices}) == 1:
            choices = [choice.partition(" - ")[2] for choice in choices]
    return choices


def _read_order(column: Column, duplicates: str) -> tuple[Floats, Sequence[str]]:
    def blame(code: int, problem: str) -> ValueError:
        return column.error(int((column.codes == code).argmax()), problem)

    declared = column.declared_items
    uses_semicolons = 2 * sum(
        ">" in text and not text.endswith(";") for text in column.sample
    ) < sum(";" in text for text in column.sample)
    mentions = split_orderings(column.texts, ";" if uses_semicolons else ">", blame)
    if declared is None or all(len(item) == 1 for item in declared):
        mentions = split_letters(mentions)
    if declared is None:
        mentions = merge_spellings(mentions)
        if (item := _unsplit_ordering(mentions)) is not None:
            raise blame(
                mentions.rows[(mentions.items == item).argmax()],
                "is not written as an ordering. Write every row like b>a>c, or every row like "
                "B;A;C;.",
            )
    else:
        mentions = match_declared(mentions, declared, blame)
    require_room(len(column.lines), len(mentions.names))
    places = place_matrix(
        mentions, len(column.texts), duplicates, lambda i, problem: blame(mentions.rows[i], problem)
    )
    # Texts are in the order of the rows, unless some recur.
    in_order = np.array_equal(column.codes, np.arange(len(places)))
    return places if in_order else places[column.codes], mentions.names


def _unsplit_ordering(mentions: Mentions) -> int | None:
    """An item that is really an ordering written in another way, such as `a,b` or `a<b`."""
    if len(mentions.rows) and not (mentions.rows[1:] == mentions.rows[:-1]).any():
        return int(mentions.items[0])
    keys = [name_key(name) for name in mentions.names]
    known = set(keys)
    for item, key in enumerate(keys):
        parts = {part.strip() for part in re.split(r"[;,<>|≻~≈∼]", key.strip("()[]"))} - {""}
        if len(parts) > 1 and parts <= known:
            return item
    return None


def _read_positions(columns: list[Column], duplicates: str) -> tuple[Floats, Sequence[str]]:
    numbers = [found[1] for found in map(place_of, columns) if found]
    if len(numbers) < len(columns):
        numbers = list(range(len(columns)))
    elif len(set(numbers)) < len(numbers):
        raise ValueError(
            f"Two of the columns {show_names(columns)} stand for the same place. "
            f"Name one for each place with {option('columns')}."
        )
    columns = [columns[j].coded() for j in np.argsort(numbers)]
    names = [text for column in columns for text in _item_texts(column)]
    offsets = np.cumsum([0] + [len(column.values) for column in columns[:-1]])
    filled = [np.flatnonzero(~column.is_empty).astype(np.int32) for column in columns]
    rows = np.concatenate(filled)
    places = np.repeat(np.arange(len(columns), dtype=np.int32), list(map(len, filled)))
    items = np.concatenate(
        [
            c.codes[kept].astype(np.int32) + int(offset)
            for c, kept, offset in zip(columns, filled, offsets, strict=True)
        ]
    )
    mentions = merge_spellings(Mentions(rows, items, places, names))
    matrix = place_matrix(
        mentions,
        len(columns[0].lines),
        duplicates,
        lambda i, problem: columns[places[i]].error(rows[i], problem),
    )
    return matrix, mentions.names


def _item_texts(column: Column) -> list[str]:
    """pandas writes item 3 as 3.0 in a column with gaps, and as 3 in the others."""
    return [t[:-2] if t.endswith(".0") and is_number(t) else t for t in column.texts]


def _read_long(columns: list[Column], others: Table, duplicates: str) -> Found:
    ranker, item, rank = columns[0], columns[1].coded(), columns[2]
    for column in (ranker, item):
        if column.is_empty.any():
            raise column.error(
                int(column.is_empty.argmax()), "is empty. Every row needs a ranker and an item."
            )
    ranks = rank.as_ranks()
    rankings = _ranker_numbers(ranker, item, rank)
    # A ranker's number first appears where the running maximum rises.
    first_rows = np.searchsorted(
        np.maximum.accumulate(rankings), np.arange(rankings.max() + 1, dtype=np.int32)
    )
    mentions = merge_spellings(Mentions(rankings, item.codes, ranks, _item_texts(item)))
    places = place_matrix(mentions, len(first_rows), duplicates, item.error)
    features = [found for c in others if (found := _per_ranker(c, rankings, first_rows))]
    return Found(places, mentions.names, features, ranker.take(first_rows))


def _ranker_numbers(ranker: Column, item: Column, rank: Column) -> Array:
    """Ann and ANN are one ranker unless they share an item or a rank, as two coded ids would."""
    exact = ranker.identities()
    folded = exact if ranker.is_converted else ranker.identities(fold_case=True)
    if exact.max() == folded.max():
        return exact
    for column in (item, rank):
        cells = pd.DataFrame({"exact": exact, "folded": folded, "value": column.identities()})
        if cells.drop_duplicates().duplicated(["folded", "value"]).any():
            return exact
    return folded


def _per_ranker(column: Column, rankings: Array, first_rows: Array) -> Column | None:
    """The column with one row for each ranker, or None if it varies within one."""
    filled = np.flatnonzero(~column.is_empty)
    rows = first_rows.copy()
    rows[rankings[filled]] = filled  # People often fill such a cell on just one of the rows.
    values = column.identities()
    return column.take(rows) if (values[filled] == values[rows[rankings[filled]]]).all() else None
