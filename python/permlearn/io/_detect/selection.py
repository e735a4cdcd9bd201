"""Which columns the option `columns` means: a list of names, or their common prefix."""

import os
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn.exceptions import NoRankingsError
from permlearn.io._cells import show
from permlearn.io._detect.layouts.order import holds_orderings
from permlearn.io._detect.text import is_display_order
from permlearn.io._table import Column, Table, find_columns, show_names

_SHORTEST_CUT = 40  # A long question is shortened to where it can still be recognised.


def select(table: Table, columns: Any) -> list[Column]:
    return _by_prefix(table, columns) if isinstance(columns, str) else _by_names(table, columns)


def _by_names(table: Table, columns: Any) -> list[Column]:
    given = list(columns) if hasattr(columns, "__iter__") else [columns]
    names = [str(one) for name in given for one in (name if isinstance(name, list) else [name])]
    # A heading that the file repeats, such as PTS, is listed as many times.
    uses = Counter(column.name for column in table)
    repeated = {
        name: iter([column for column in table if column.name == name])
        for name, n_listed in Counter(names).items()
        if uses[name] == n_listed > 1
    }
    single = iter(find_columns(table, [name for name in names if name not in repeated]))
    chosen = [next(repeated.get(name, single)) for name in names]
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"{option('columns')} must name each column once, but is {names}.")
    return chosen


def _by_prefix(table: Table, start: str) -> list[Column]:
    key = name_key(start)
    exact = [column for column in table if name_key(column.name) == key]
    if exact and (exact[0].heading.items is not None or holds_orderings(exact[0])):
        return find_columns(table, [start])
    # The narrowest match counts: "L" means L1 and L2 but not Length, and "Q1" never Q10_1.
    prefix = re.escape(key) + ("(?![0-9])" if key[-1:].isdigit() else "")
    keys = {c: name_key(c.name) for c in table if not is_display_order(c.name)}
    chosen = (
        [c for c in keys if key and name_key(c.heading.question) == key]
        or [c for c, name in keys.items() if re.fullmatch(rf"{prefix}[ _.]?[0-9]+", name)]
        or exact
        or [c for c, name in keys.items() if re.match(prefix, name)]
    )
    if chosen:
        return chosen
    if "," in start:  # A comma may also belong to a survey's question.
        return _by_names(table, start.split(","))
    raise NoRankingsError(
        f"No column's name starts with {show(start)}. For {option('columns')}, choose from "
        f"{show_names(table)}."
    )


def shortest_choice(columns: list[Column], table: Table) -> str | list[str] | None:
    """The shortest `columns=` that selects exactly these: a common prefix, if there is one."""
    names = [column.name for column in columns]
    shared = os.path.commonprefix(names)  # noqa: RUF071
    start = columns[0].heading.question or re.sub(r"[\W_]*[0-9]+$", "", shared).strip()
    cuts = [gap.start() for gap in re.finditer(" ", start) if gap.start() >= _SHORTEST_CUT]
    starts = [start[:cut] for cut in [*cuts, len(start)]] if len(names) > 1 and start else []
    choices: list[str | list[str]] = [*starts, names]
    for choice in choices:
        with suppress(ValueError):
            if select(table, choice) == columns:
                return choice
    return None
