"""A column for each item holds its rank or its score."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import reduce

import numpy as np

from permlearn._core.batch import dense_ranks
from permlearn._core.lists import Lists, lists_from_entries
from permlearn._tables.names import name_key
from permlearn._utils.memory import row_chunks
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.io import _numbering
from permlearn.io._bare_ranks import why_not_ranks
from permlearn.io._cells import show_all
from permlearn.io._layout import BaseLayout, Found, is_count, refuse_other_rows
from permlearn.io._options import Options
from permlearn.io._place_names import are_places, place_groups
from permlearn.io._table import UNNAMED, Column, Table, show_names

# On fewer rows, a column of whole numbers may be an item whose scores happen to be round.
_ROWS_FOR_SCALE = 3
# A real item rarely beats every other in more than this share of the rows, with only whole numbers.
_MOST_ROWS_ON_TOP = 0.9
_TASKS = re.compile(r"(data[ _]?sets?|tasks?|benchmarks?|problems?|instances?)([ _]?name)?")


class Layout(BaseLayout):
    meaning = "each column is an item and holds its rank"
    takes_scores = True

    def detect(self, table: Table) -> list[list[Column]]:
        labels, questions = [], defaultdict(list)
        for column in table:
            if label := re.fullmatch(r"l([0-9]{1,9})", name_key(column.name)):
                labels.append((int(label[1]), column))
            elif column.heading.choice and not _is_text_box(column):
                questions[name_key(column.heading.question)].append(column)
        labels.sort(key=lambda label: label[0])
        found = [[column for _, column in labels]] if len(labels) > 1 and labels[0][0] <= 1 else []
        for group in (part for whole in questions.values() for part in _apart(whole)):
            if (
                len(group) > 1
                and 2 * sum(map(_has_ranks, group)) >= len(group)
                and not are_places(group)
            ):
                found.append(group)
        # A benchmark's results, with a row for each data set and a column for each method.
        if not found and _TASKS.fullmatch(name_key(table[0].name)) and self.might_fit(table):
            found.append(table[1:])
        return found + [g for g in place_groups(table) if all(column.holds_ranks for column in g)]

    def claims(self, columns: list[Column]) -> int:
        return int(len(columns) > 1 and all(column.holds_ranks for column in columns))

    def might_fit(self, table: Table) -> bool:
        return len(rest := _without_row_names(table)) > 1 and all(c.holds_ranks for c in rest)

    def default_columns(self, table: Table) -> list[Column]:
        table = _without_row_names(table)
        # An item may be called "n" or "votes". Its numbers then complete the others' ranks.
        rest = [column for column in table if not is_count(column)]
        if len(rest) == len(table) or len(rest) < 2:
            return super().default_columns(table)
        return super().default_columns(rest) if why_not_ranks(table, False) else table

    def doubt(self, columns: list[Column], table: Table, options: Options) -> str:
        if len(_apart(columns)) > 1:
            return "several questions have the same labels"
        ranks = _numbering.sample_ranks(columns)
        if _numbering.are_ticks(ranks):
            return f"{show_names(columns)} look like tick boxes"
        if options.higher_is_better is not None or _numbering.are_mostly_ranks(
            ranks, _most_rank(columns, len(table), options)
        ):
            return ""
        return (
            f"most rows of {show_names(columns)} are not numbered as ranks are. If they are scores "
            f"or ratings and larger is better, add {option('higher_is_better', True)}"
        )

    def read(self, columns: list[Column], others: Table, options: Options) -> Found:
        items = _item_names(columns)
        if len({name_key(item) for item in items}) < len(items):
            raise ValueError(
                f"The header names an item twice: {show_all(items)}. Rename one of them."
            )
        refuse_other_rows(columns, others)
        if options.columns is None and options.higher_is_better is not None:
            _refuse_other_scale(columns)
        most, sign = (
            _most_rank(columns, len(columns) + len(others), options),
            -1 if options.higher_is_better else 1,
        )
        _numbering.require_direction(columns, _numbering.sample_ranks(columns), most, options)
        return Found(
            _ByItem(items, columns, [sign * column.rank_values for column in columns]), others
        )


def _refuse_other_scale(columns: list[Column]) -> None:
    """Raise for whole numbers, such as a data set's size, beside scores that are all fractions."""
    values = _numbering.sample_ranks(columns)
    is_whole = ~(values % 1 > 0).any(axis=0)
    if len(values) < _ROWS_FOR_SCALE or np.count_nonzero(~is_whole) < 2:
        return
    highest = np.fmax.reduce(values[:, ~is_whole], axis=1)
    for at in np.flatnonzero(is_whole):
        if (values[:, at] > highest).mean() > _MOST_ROWS_ON_TOP:
            raise ValueError(
                f"The column {show_names([columns[at]])} holds whole numbers above all the scores, "
                f"so it may not be an item. Name the items with {option('columns')}."
            )


def _without_row_names(table: Table) -> Table:
    first = table[0]
    are_names = not first.holds_ranks and len(set(first.sample)) == len(first.sample)
    return table[1:] if len(table) > 1 and (are_names or first.name.startswith(UNNAMED)) else table


def _most_rank(columns: list[Column], n_all_columns: int, options: Options) -> int:
    """The highest possible rank.

    The named columns may be only some of the items that were ranked.
    """
    return (
        len(columns)
        if options.columns is None or isinstance(options.columns, str)
        else n_all_columns
    )


def _apart(group: list[Column]) -> list[list[Column]]:
    """Split two Qualtrics questions that share a tag, where the first name recurs."""
    firsts = [at for at, column in enumerate(group) if column.name == group[0].name]
    if not group[0].heading.choice or group[0].name.endswith("]"):
        return [group]
    return [group[start:end] for start, end in zip(firsts, [*firsts[1:], None], strict=True)]


def _has_ranks(column: Column) -> bool:
    return column.holds_ranks and bool(column.sample)


def _is_text_box(column: Column) -> bool:
    """A question may end in a box for free text, which is no item."""
    return name_key(column.heading.choice).startswith("other (please") and not _has_ranks(column)


def _item_names(columns: list[Column]) -> list[str]:
    """The choices, if the columns belong to one survey question; else the columns' names."""
    choices = [column.heading.choice for column in columns]
    if not all(choices) or len({name_key(c.heading.question) for c in columns}) > 1:
        return [column.name for column in columns]
    if not columns[0].name.endswith("]"):
        # Qualtrics repeats the question before each choice: "Rank these - Tea", or "…these-Tea".
        dash = " - " if all(" - " in choice for choice in choices) else "-"
        while all(dash in c for c in choices) and len({c.split(dash)[0] for c in choices}) == 1:
            if dash == "-" and " " not in choices[0].split(dash)[0]:
                break
            choices = [choice.partition(dash)[2] for choice in choices]
    return choices


@dataclass(frozen=True)
class _ByItem:
    names: list[str]
    columns: list[Column]
    values: list[Floats]
    """For each column, the rank for each of its codes."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns[0].codes), len(self.names)

    def numbers(self, duplicates: str) -> Floats:
        return np.column_stack(
            [own[c.codes] for own, c in zip(self.values, self.columns, strict=True)]
        )

    def dense(self, duplicates: str) -> Array:
        is_ready = self._are_dense()
        is_whole = is_ready and not any(np.isnan(ranks).any() for ranks in self.values)
        by_item = np.empty(self.shape[::-1], np.int64 if is_whole else float)
        for line, ranks, column in zip(by_item, self.values, self.columns, strict=True):
            ranks.astype(line.dtype).take(column.codes, out=line, mode="clip")
        return by_item.T if is_ready else dense_ranks(by_item.T)

    def lists(self, duplicates: str) -> Lists:
        rows, ranks = [], []
        for values, column in zip(self.values, self.columns, strict=True):
            rows.append(np.flatnonzero(~np.isnan(values)[column.codes]))
            ranks.append(values[column.codes[rows[-1]]])
        items = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        return lists_from_entries(np.concatenate(rows), items, np.concatenate(ranks), self.shape)

    def _are_dense(self) -> bool:
        """Whether each row uses the ranks from 1 to some m. Most files do, and need no sorting."""
        if not all(np.isin(ranks[~np.isnan(ranks)], range(1, 63)).all() for ranks in self.values):
            return False
        bits = [np.nan_to_num(2.0 ** (ranks - 1)).astype(np.int64) for ranks in self.values]
        for rows in row_chunks(self.shape[0], 128):
            used = reduce(np.bitwise_or, map(np.take, bits, (c.codes[rows] for c in self.columns)))
            if (used & (used + 1)).any():
                return False
        return True
