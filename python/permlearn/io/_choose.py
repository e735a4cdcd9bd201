"""Decide which columns hold the rankings, and in which layout, without guessing."""

import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn._utils.spelling import option
from permlearn.io._bare_ranks import why_not_ranks
from permlearn.io._cells import is_display_order, show
from permlearn.io._layout import BaseLayout
from permlearn.io._layouts import LAYOUTS
from permlearn.io._options import Options
from permlearn.io._table import UNNAMED, Column, Table, find_columns, show_names

_MOST_LISTED = 20
_SHORTEST_CUT = 40  # A long question is shortened to where it can still be recognised.


class Reading(NamedTuple):
    layout: BaseLayout
    columns: list[Column]


def choose_reading(table: Table, options: Options) -> Reading:
    """The one reading that the table and the options allow."""
    given = LAYOUTS.get(options.layout or "")
    if given is None or options.higher_is_better is None:
        _refuse_matrix(table)
    if options.columns is not None:
        columns = _select(table, options.columns)
        reading = Reading(given or _layout_of(columns), columns)
        reading = reading if given else _undoubted([reading], table, options)[0]
    else:
        reading = _detect(table, given, options)
        if options.header and reading.columns and reading.layout.lacks_header(reading.columns):
            raise _missing_header(reading.columns)
    counts = reading.layout.n_columns
    if len(reading.columns) not in (counts or range(1, len(table) + 1)):
        wanted = " to ".join(map(str, sorted({*counts[:1], *counts[-1:]}))) or "at least 1"
        raise ValueError(
            f"The layout {reading.layout.name} takes {wanted} column(s), but has "
            f"{show_names(reading.columns)}. Name them with {option('columns')}."
        )
    return reading


def _refuse_matrix(table: Table) -> None:
    labels, *rest = table
    is_square = len(rest) == len(labels.codes) > 1 and not labels.is_numeric
    if is_square and set(map(name_key, labels.texts)) == {
        name_key(c.name) for c in rest if c.holds_ranks
    }:
        raise ValueError(
            "The rows and the columns have the same names, so the table is a matrix, such as "
            "one of wins. Write it as the columns winner, loser and count. If the items do rank "
            f"each other, pass {option('layout')} and {option('higher_is_better')}."
        )


def _detect(table: Table, given: BaseLayout | None, options: Options) -> Reading:
    # Numbers over numbers are more likely a missing header than the names of places.
    only_numbers = all(is_number(column.name) for column in table) and (
        not options.header or all(c.holds_ranks for c in table)
    )
    layouts = [given] if given else list(LAYOUTS.values())
    readings = [Reading(layout, found) for layout in layouts for found in layout.detect(table)]
    readings = [r for r in readings if not only_numbers or len(r.columns) == 1]
    # Drop readings that reuse a match's columns: they are not a ballot, and A>B is a verdict there.
    taken = {column for r in readings if r.layout.shows_few_items for column in r.columns}
    readings = [r for r in readings if r.layout.shows_few_items or taken.isdisjoint(r.columns)]
    if declared := [r for r in readings if r.columns[0].heading.items is not None]:
        readings = declared
    if readings and not given:
        readings = _undoubted(readings, table, options)
    if len(readings) > 1:
        raise _several(readings, table)
    if readings:
        return readings[0]
    if given:
        return Reading(given, given.default_columns(table))
    # If other columns hold text, an id column is not the reason that the table cannot be read.
    has_text = not all(
        column.holds_ranks for column in table if not column.name.startswith(UNNAMED)
    )
    reading = Reading(
        LAYOUTS["ranks"], table if has_text else LAYOUTS["ranks"].default_columns(table)
    )
    if (
        options.header
        and 2 * sum(is_number(c.name) and c.is_numeric for c in table) > len(table)
        and reading.layout.lacks_header([c for c in table if is_number(c.name)])
    ):
        raise _missing_header(table)
    if doubt := why_not_ranks(reading.columns, options.higher_is_better is not None):
        offers = _offers(table)
        lacks = options.header and any(c.name in c.sample for c in table)
        raise ValueError(
            f"Cannot tell where the rankings are: {doubt}. Name their columns with "
            f"{option('columns')}, from {show_names(table)}"
            + (", or pass:" if offers or lacks else ".")
            + offers
            + f"\n  {option('header', False)} if the first line is data" * lacks
        )
    return _undoubted([reading], table, options)[0]


def _undoubted(readings: list[Reading], table: Table, options: Options) -> list[Reading]:
    """The readings that fit the content. The caller chooses between layouts of the same columns."""
    if any(a.columns == b.columns for at, a in enumerate(readings) for b in readings[:at]):
        return readings
    doubts = []
    for reading in readings:
        try:
            doubts.append(reading.layout.doubt(reading.columns, table, options))
        except ValueError:  # A bad cell is reported when its reading has been chosen.
            doubts.append("")
    if all(doubts):
        layout = option("layout", readings[0].layout.name)
        raise ValueError(
            f"The file may hold no rankings: {doubts[0]}. To read it as it is, pass {layout}."
            + _offers(table, but=readings[0].layout)
        )
    return [reading for reading, doubt in zip(readings, doubts, strict=True) if not doubt]


def _offers(table: Table, but: BaseLayout | None = None) -> str:
    """A line for each layout that could read the table."""
    fitting = (one for one in LAYOUTS.values() if one is not but and one.might_fit(table))
    return "".join(f"\n  {option('layout', one.name)} if {one.meaning}" for one in fitting)


def _missing_header(columns: list[Column]) -> ValueError:
    return ValueError(
        f"The header {show_names(columns)} looks like a ranking. If the file has no header, pass "
        f"{option('header', False)}; if these are the names, list them in {option('columns')}."
    )


def _several(readings: list[Reading], table: Table) -> ValueError:
    """Describe each possible reading in a line, with the options that select it."""
    if all(reading.columns == readings[0].columns for reading in readings):
        ways = ", or ".join(
            f"{option('layout', r.layout.name)} if {r.layout.meaning}" for r in readings
        )
        return ValueError(f"The file can be read in more than one way. Pass {ways}.")
    lines = []
    for layout, columns in sorted(readings, key=lambda r: table.index(r.columns[0]))[:_MOST_LISTED]:
        choice = _shortest_choice(columns, table)
        picks = (
            f"  {option('columns', choice)}" if choice else f"  {show_names(columns)}, once renamed"
        )
        if sum(other.claims(columns) >= layout.claims(columns) for other in LAYOUTS.values()) > 1:
            picks += f" with {option('layout', layout.name)}"
        text = columns[0].heading.choice.rpartition(" - ")[0]
        lines.append(picks + (f" for {show(text)}" if text else ""))
    more = [f"  and {len(readings) - len(lines)} more"] * (len(readings) > len(lines))
    return ValueError("\n".join(["The file holds several rankings. Choose one:", *lines, *more]))


def _shortest_choice(columns: list[Column], table: Table) -> str | list[str] | None:
    """The shortest `columns=` that selects exactly these: a common prefix, if there is one."""
    names = [column.name for column in columns]
    shared = os.path.commonprefix(names)  # noqa: RUF071
    start = columns[0].heading.question or re.sub(r"[\W_]*[0-9]+$", "", shared).strip()
    cuts = [gap.start() for gap in re.finditer(" ", start) if gap.start() >= _SHORTEST_CUT]
    starts = [start[:cut] for cut in [*cuts, len(start)]] if len(names) > 1 and start else []
    choices: list[str | list[str]] = [*starts, names]
    for choice in choices:
        with suppress(ValueError):
            if _select(table, choice) == columns:
                return choice
    return None


def _select(table: Table, columns: Any) -> list[Column]:
    if not isinstance(columns, str):
        names = list(columns) if hasattr(columns, "__iter__") else [columns]
        names = [one for name in names for one in (name if isinstance(name, list) else [name])]
        chosen = find_columns(table, map(str, names))
        if not chosen or len(set(chosen)) < len(chosen):
            raise ValueError(f"{option('columns')} must name each column once, but is {names}.")
        return chosen
    key = name_key(columns)
    # The narrowest match counts: "L" means L1 and L2 but not Length, and "Q1" never Q10_1.
    prefix = re.escape(key) + ("(?![0-9])" if key[-1:].isdigit() else "")
    keys = {c: name_key(c.name) for c in table if not is_display_order(c.name)}
    exact = [c for c in table if name_key(c.name) == key]
    if exact and LAYOUTS["order"].detect(exact[:1]):
        return find_columns(table, [columns])
    chosen = (
        [c for c in keys if key and name_key(c.heading.question) == key]
        or [c for c, name in keys.items() if re.fullmatch(rf"{prefix}[ _.]?[0-9]+", name)]
        or exact
        or [c for c, name in keys.items() if re.match(prefix, name)]
    )
    if not chosen and "," in columns:  # A comma may also belong to a survey's question.
        return _select(table, columns.split(","))
    if not chosen:
        raise ValueError(
            f"No column's name starts with {show(columns)}. For {option('columns')}, choose from "
            f"{show_names(table)}."
        )
    return chosen


def _layout_of(columns: list[Column]) -> BaseLayout:
    """The layout of columns that the caller has named."""
    claims = {layout: layout.claims(columns) for layout in LAYOUTS.values()}
    best = [layout for layout, claim in claims.items() if claim == max(claims.values())]
    if len(best) == 1:
        return best[0]
    if not any(claims.values()):
        best = [layout for layout in best if len(columns) in (layout.n_columns or [len(columns)])]
        best = [layout for layout in best if layout.might_fit(columns)] or best
    ways = [f"{option('layout', layout.name)} if {layout.meaning}" for layout in reversed(best)]
    listed = f" {', or '.join(ways)}." if len(ways) <= 2 else "\n  ".join([":", *ways])
    raise ValueError(f"The columns {show_names(columns)} are ambiguous. Pass{listed}")
