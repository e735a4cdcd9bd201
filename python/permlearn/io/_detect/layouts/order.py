"""Orderings in one cell: `b>a=c`, `B;A;C;` or a list."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn.io._cells import show
from permlearn.io._detect import words
from permlearn.io._detect.detector import Candidate, Detector, Fit, Strength
from permlearn.io._detect.gaps import without_gaps
from permlearn.io._detect.stray_rows import refuse_second_header, refuse_stray_rows
from permlearn.io._detect.text import is_ordering, named_items
from permlearn.io._entries import Entries
from permlearn.io._options import Options
from permlearn.io._orderings import as_list
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Column, Table, spread_rows

_COUNT_FIRST = re.compile(r"[0-9]+\s*[:*]\s*\D[^:*]*")
_ITEMS_TO_COMPARE = 50
_LISTS_TO_PARSE = 5


class Detect(Detector):
    name = "order"
    meaning = "one cell lists the items, best first"
    n_columns = (1,)

    def candidates(self, table: Table, options: Options) -> list[Candidate]:
        declared = [column for column in table if column.heading.items is not None]
        columns = declared or filter(holds_orderings, table)
        return [Candidate(self, [column], _strength(column)) for column in columns]

    def fit(self, columns: list[Column], options: Options) -> Fit:
        return Fit.YES if len(columns) == 1 else Fit.NO

    def might_fit(self, table: Table) -> bool:
        has_words = len(table) == 1 and " " in "".join(table[0].sample)
        return has_words or any(map(_holds_lists, table))

    def objection(self, columns: list[Column], table: Table, options: Options) -> str:
        [column] = columns
        if _separator(column, options) != ";":
            return ""
        cells = column.take(spread_rows(len(column.codes))).texts
        lists = {tuple(filter(None, map(name_key, cell.split(";")))) for cell in cells} - {()}
        if len(lists) > 1 and not _differ_in_order(lists):
            return f"{show(column.name)} looks like ticked answers, whose order never differs"
        return ""

    def plan(self, columns: list[Column], others: Table, options: Options) -> Plan:
        [column] = columns
        refuse_stray_rows(columns, others)
        column.refuse_failed_formulas()
        n_counted = sum(bool(_COUNT_FIRST.fullmatch(cell)) for cell in column.sample)
        if 2 * n_counted > len(column.sample):
            raise column.error(
                int(column.is_empty.argmin()),
                f"starts with a count. Give the counts their own column, for {option('weights')}.",
            )
        return Plan(self.name, columns, separator=_separator(column, options))

    def review(self, found: Found, plan: Plan, options: Options) -> Found:
        [column] = plan.columns
        declared = column.heading.items
        if declared is None:
            found = without_gaps(found, is_padded=False)
        entries = found.places
        assert isinstance(entries, Entries)
        if plan.separator is None:
            return replace(found, places=entries.merged())
        if declared is None or all(len(item) == 1 for item in declared):
            entries = _split_letters(entries)
        if declared is not None:
            return replace(found, places=entries.matched(declared))
        entries = entries.merged()
        if (item := _unsplit_ordering(entries)) is not None:
            raise entries.error(
                int((entries.items == item).argmax()),
                "is not written as an ordering. Write every row like b>a>c, or every row like "
                f"B;A;C;. For b a c or b,a,c in every row, pass {option('layout', self.name)}.",
            )
        if options.layout is None:
            refuse_second_header(entries, column, self.name)
        return replace(found, places=entries)


def holds_orderings(column: Column) -> bool:
    if column.is_numeric:
        return False
    cells = column.sample
    if _holds_lists(column):
        # A list of numbers may hold ranks or a vector, and a list of names may be tags in no order.
        if not any(re.search("['\"]", cell) for cell in cells):
            return False
        lists = {tuple(map(str, as_list(cell) or [])) for cell in cells}
        return bool(words.ABOUT_RANKING.search(name_key(column.name))) or _differ_in_order(lists)
    if ordered := [cell for cell in cells if is_ordering(cell)]:
        # Rows may tie all their items or name just one, but free text must not pass for that.
        items = set().union(*map(named_items, ordered))
        n_with_items = sum(bool(named_items(cell) & items) for cell in cells)
        return 2 * n_with_items > len(cells) or bool(words.RANKING.fullmatch(name_key(column.name)))
    listed = [cell for cell in cells if ";" in cell.rstrip(";")]
    if 2 * len(listed) <= len(cells):
        return False
    same_items = len({frozenset(named_items(cell)) for cell in listed}) == 1
    n_closed = sum(cell.endswith(";") for cell in listed)
    return (same_items and len(set(listed)) > 1) or 2 * n_closed > len(listed)


def _strength(column: Column) -> Strength:
    """A path such as `Sport>Football`, or a sentence with a `>` in it, never changes its order."""
    if column.heading.items is not None:
        return Strength.DECLARED
    if words.ABOUT_RANKING.search(name_key(column.name)) or _holds_lists(column):
        return Strength.CLEAR
    lists = {tuple(map(name_key, re.split("[>;]", cell.rstrip(";")))) for cell in column.sample}
    return Strength.CLEAR if _differ_in_order(lists) else Strength.FAINT


def _separator(column: Column, options: Options) -> str | None:
    """What stands between the places, or `None` for lists."""
    if column.heading.step:
        return column.heading.step
    if _holds_lists(column):
        return None
    if options.layout == "order" and not any(map(re.compile(r"[>;<=|{~≻]").search, column.texts)):
        if any("," in text for text in column.texts):
            return ","
        return " " if column.heading.items is None else ">"
    n_arrows = sum(">" in text and not text.endswith(";") for text in column.sample)
    return ";" if 2 * n_arrows < sum(";" in text for text in column.sample) else ">"


def _holds_lists(column: Column) -> bool:
    cells = column.sample[:_LISTS_TO_PARSE]
    n_lists = sum(as_list(cell) is not None for cell in cells)
    return column.heading.items is None and 2 * n_lists > len(cells)


def _differ_in_order(lists: set[tuple[str, ...]]) -> bool:
    seen: set[tuple[str, str]] = set()
    for items in lists:
        pairs = set(combinations(items[:_ITEMS_TO_COMPARE], 2))
        if any(pair[::-1] in seen for pair in pairs if pair[0] != pair[1]):
            return True
        seen |= pairs
    return False


def _unsplit_ordering(entries: Entries) -> int | None:
    """An item that is really an ordering written in another way, such as `a,b` or `a<b`."""
    if len(entries.rows) and not (entries.rows[1:] == entries.rows[:-1]).any():
        return int(entries.items[0])
    keys = [name_key(name) for name in entries.names]
    known = set(keys)
    for item, key in enumerate(keys):
        parts = {part.strip() for part in re.split(r"[;,<>|≻~≈∼]", key.strip("()[]"))} - {""}
        if len(parts) > 1 and parts <= known:
            return item
    return None


def _split_letters(entries: Entries) -> Entries:
    """Read `e>f>abcdg` as a tie of one-letter items, if every ordering then has each letter once.

    Orderings that all hold the same words, such as `NY>LA` and `LA>NY`, are left alone.
    """
    words = [name_key(name) for name in entries.names]
    if not all(word.isalpha() for word in words) or all(len(word) == 1 for word in words):
        return entries
    spelt = "".join(entries.names)
    letters, alphabet = pd.factorize(np.array([letter.casefold() for letter in spelt], object))
    lengths = np.array([len(name) for name in entries.names])
    repeats = lengths[entries.items]
    n_words = np.bincount(entries.rows)
    n_letters = np.bincount(entries.rows, repeats)[n_words > 0]
    if (n_letters != len(alphabet)).any() or n_words.max() == len(set(words)):
        return entries
    # For each letter of each entry, where it stands in `spelt`.
    shift = np.cumsum(lengths)[entries.items] - np.cumsum(repeats)
    items = np.repeat(shift, repeats) + np.arange(repeats.sum())
    if (np.sort(letters[items].reshape(-1, len(alphabet))) != np.arange(len(alphabet))).any():
        return entries
    rows = np.repeat(entries.rows, repeats)
    places = np.repeat(entries.places, repeats)
    return replace(entries, rows=rows, items=items, places=places, names=list(spelt))
