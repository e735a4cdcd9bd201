"""One cell lists the items, best first: `b>a=c`, `b>{a,c}`, `B;A;C;`, `b,a,c` or `b a c`."""

import re
from itertools import combinations

import numpy as np

from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn.io import _numbering
from permlearn.io._cells import is_ordering, named_items, show
from permlearn.io._layout import BaseLayout, Found, refuse_other_rows, refuse_second_header
from permlearn.io._mentions import Mentions
from permlearn.io._options import Options
from permlearn.io._orderings import as_list, split_letters, split_lists, split_orderings
from permlearn.io._table import Column, Table

_COUNT_FIRST = re.compile(r"[0-9]+\s*[:*]\s*\D[^:*]*")
_ITEMS_TO_JUDGE = 50


class Layout(BaseLayout):
    meaning = "one cell lists the items, best first"
    n_columns = (1,)

    def detect(self, table: Table) -> list[list[Column]]:
        declared = [[column] for column in table if column.heading.items is not None]
        return declared or [[column] for column in table if _holds_orderings(column)]

    def claims(self, columns: list[Column]) -> int:
        return 2 * (len(columns) == 1)

    def might_fit(self, table: Table) -> bool:
        return any(map(_holds_lists, table)) or (
            len(table) == 1 and " " in "".join(table[0].sample)
        )

    def doubt(self, columns: list[Column], table: Table, options: Options) -> str:
        [column] = columns
        if _holds_lists(column) or _step(column, options) != ";":
            return ""
        cells = column.take(_numbering.spread_rows(len(column.codes))).texts
        lists = {tuple(filter(None, map(name_key, cell.split(";")))) for cell in cells} - {()}
        if len(lists) > 1 and not _differ_in_order(lists):
            return f"{show(column.name)} looks like ticked answers, whose order never differs"
        return ""

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        column, declared = columns[0], columns[0].heading.items
        refuse_other_rows(columns, others)
        column.refuse_failed_formulas()
        n_counted = sum(bool(_COUNT_FIRST.fullmatch(cell)) for cell in column.sample)
        if 2 * n_counted > len(column.sample):
            raise column.error(
                int(column.is_empty.argmin()),
                f"starts with a count. Give the counts their own column, for {option('weights')}.",
            )
        is_listed = _holds_lists(column)
        mentions = (
            split_lists(column) if is_listed else split_orderings(column, _step(column, options))
        )
        marks = set(map(name_key, options.missing))
        if marks:
            mentions = mentions.only(
                np.array([name_key(n) not in marks for n in mentions.names], bool)[mentions.items]
            )
        if declared is None:
            mentions = mentions.without_gaps(fills_places=False)
        if is_listed:
            return Found(mentions.merged(), others)
        if declared is None or all(len(item) == 1 for item in declared):
            mentions = split_letters(mentions)
        if declared is not None:
            return Found(mentions.matched(declared), others)
        mentions = mentions.merged()
        if (item := _unsplit_ordering(mentions)) is not None:
            raise mentions.error(
                int((mentions.items == item).argmax()),
                "is not written as an ordering. Write every row like b>a>c, or every row like "
                f"B;A;C;. For b a c or b,a,c in every row, pass {option('layout', self.name)}.",
            )
        if options.layout is None:
            refuse_second_header(mentions, column, self.name)
        return Found(mentions, others)


def _step(column: Column, options: Options) -> str:
    """What stands between the places."""
    if column.heading.step:
        return column.heading.step
    if options.layout == "order" and not any(map(re.compile(r"[>;<=|{~≻]").search, column.texts)):
        if any("," in text for text in column.texts):
            return ","
        return " " if column.heading.items is None else ">"
    n_arrows = sum(">" in text and not text.endswith(";") for text in column.sample)
    return ";" if 2 * n_arrows < sum(";" in text for text in column.sample) else ">"


def _holds_lists(column: Column) -> bool:
    cells = column.sample[:5]
    return column.heading.items is None and 2 * sum(
        as_list(cell) is not None for cell in cells
    ) > len(cells)


def _differ_in_order(lists: set[tuple[str, ...]]) -> bool:
    pairs = {pair for items in lists for pair in combinations(items[:_ITEMS_TO_JUDGE], 2)}
    return any(pair[::-1] in pairs for pair in pairs)


def _holds_orderings(column: Column) -> bool:
    cells = [] if column.is_numeric else column.sample
    if _holds_lists(column):
        # A list of numbers may hold ranks, and a list of names may be tags in no order.
        listed = [as_list(cell) or [] for cell in cells]
        is_named = re.search("rank|order|pref|choice|^list$", name_key(column.name))
        has_names = any(isinstance(entry, str) for entries in listed for entry in entries)
        return has_names and bool(
            is_named or _differ_in_order({tuple(map(str, own)) for own in listed})
        )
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
