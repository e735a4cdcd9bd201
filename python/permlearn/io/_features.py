"""Reads the features of new rows, to match those that a model was trained on."""

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import replace
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from permlearn._tables.names import name_key
from permlearn.io._detect.outcomes import as_flags
from permlearn.io._detect.sides import sides_of_fixtures
from permlearn.io._detect.stray_rows import on_units_row, without_totals
from permlearn.io._formats import Source, load
from permlearn.io._options import Options
from permlearn.io._table import Column, Table, find_columns, with_unique_names


def read_features(
    path: Source,
    like: pd.DataFrame,
    options: Options | None = None,
    copied: Iterable[str] = (),
    tell: Callable[[str], None] = lambda sentence: None,
) -> pd.DataFrame:
    """The columns of `like`, as numbers where it has numbers, and then any of `copied`, as text.

    `tell` is given a sentence on each row that is skipped.
    """
    loaded = load(path, replace(options or Options(), keeps_empty_rows=True))
    if loaded.format == "preflib":
        raise ValueError("A PrefLib file holds no features. Give a table or an ARFF file.")

    def select(table: Table) -> tuple[Table, list[str]]:
        table, skipped = _data_rows(table)
        keys = {name_key(column.name) for column in table}
        names = [*like.columns, *(name for name in copied if name_key(name) in keys)]
        return find_columns(with_unique_names(table), map(str, names)), skipped

    _, (columns, skipped) = loaded.select(select)
    for sentence in skipped:
        tell(sentence)
    cells = {
        name: _like(column, seen)
        for (name, seen), column in zip(like.items(), columns, strict=False)
    }
    cells |= {column.name: column.as_text() for column in columns[like.shape[1] :]}
    return pd.DataFrame(cells, pd.RangeIndex(len(columns[0].codes)))


def read_fixtures(
    path: Source,
    like: pd.DataFrame,
    optional: Collection[Hashable],
    options: Options,
    tell: Callable[[str], None] = lambda sentence: None,
) -> pd.DataFrame:
    """Matches to come, by line. `like` starts with the two sides, and has the other columns."""

    def select(table: Table) -> tuple[dict[str, Column], list[str]]:
        table, skipped = _data_rows(table)
        keys = {name_key(column.name) for column in table}
        table = with_unique_names(table)
        names = [
            name for name in like.columns[2:] if name not in optional or name_key(name) in keys
        ]
        others = find_columns(table, names)
        rest = [column for column in table if column not in others]
        sides = sides_of_fixtures(rest, list(map(str, like.columns[:2])))
        return dict(zip([*like.columns[:2], *names], sides + others, strict=True)), skipped

    _, (columns, skipped) = load(path, options).select(select)
    for sentence in skipped:
        tell(sentence)
    cells = {
        name: column.as_labels() if at < 2 else _like(column, like[name])
        for at, (name, column) in enumerate(columns.items())
    }
    return pd.DataFrame(cells).set_axis(pd.Index(columns[like.columns[0]].lines, name="line"))


def _data_rows(table: Table) -> tuple[Table, list[str]]:
    """The table without its totals, and a sentence on each row that was skipped."""
    table, on_totals = without_totals(table)
    return table, list(filter(None, [on_units_row(table[0]), *on_totals]))


def _like(column: Column, seen: pd.Series) -> Any:
    if seen.dtype.kind == "b":
        return as_flags(column)
    if is_numeric_dtype(seen):
        amounts = column.amounts()
        return column.as_numbers() if amounts is None else amounts
    return column.as_text() if column.loaded is None else column.loaded.array
