"""A column for each item: `L1…Lk`, a survey's question, or a benchmark's methods."""

import re
from collections import defaultdict

import numpy as np

from permlearn._tables.headings import heading_words
from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn.exceptions import AmbiguousFileError
from permlearn.io._cells import show, show_all
from permlearn.io._detect import numbering, words
from permlearn.io._detect.bare_ranks import why_not_ranks
from permlearn.io._detect.counts import is_named_as_count
from permlearn.io._detect.detector import Candidate, Detector, Fit, Strength, all_differ
from permlearn.io._detect.places import are_places, place_groups
from permlearn.io._detect.stray_rows import refuse_stray_rows
from permlearn.io._options import Options
from permlearn.io._plan import Plan
from permlearn.io._table import UNNAMED, Column, Table, show_names

# On fewer rows, a method's scores may happen to be round, or equal.
_ROWS_FOR_SCALE = 3
# A longer list of columns would bury the message.
_MOST_IN_EXAMPLE = 12


class Detect(Detector):
    name = "ranks"
    meaning = "each column is an item and holds its rank"
    takes_scores = True

    def candidates(self, table: Table, options: Options) -> list[Candidate]:
        groups = _labels(table) + _questions(table)
        found = [Candidate(self, group) for group in groups]
        if not groups:
            found += [Candidate(self, group, Strength.WEAK) for group in _benchmark(table)]
        places = [g for g in place_groups(table) if all(column.holds_ranks for column in g)]
        return found + [Candidate(self, group) for group in places]

    def fit(self, columns: list[Column], options: Options) -> Fit:
        return Fit.MAYBE if len(columns) > 1 and all(c.holds_ranks for c in columns) else Fit.NO

    def might_fit(self, table: Table) -> bool:
        return len(rest := _without_row_names(table)) > 1 and all(c.holds_ranks for c in rest)

    def default_columns(self, table: Table, options: Options) -> list[Column]:
        table = _without_row_names(table)
        # An item may be called "n" or "weight". Its numbers then complete the others' ranks.
        rest = [column for column in table if not is_named_as_count(column)]
        if len(rest) == len(table) or len(rest) < 2:
            return super().default_columns(table, options)
        return super().default_columns(rest, options) if why_not_ranks(table, False) else table

    def objection(self, columns: list[Column], table: Table, options: Options) -> str:
        if len(_apart(columns)) > 1:
            return "several questions have the same labels"
        ranks = numbering.sample_ranks(columns)
        if numbering.are_ticks(ranks):
            return f"{show_names(columns)} look like tick boxes"
        most = _most_rank(columns, len(table), options)
        if options.higher_is_better is not None or numbering.are_mostly_ranks(ranks, most):
            return ""
        return (
            f"most rows of {show_names(columns)} are not numbered as ranks are. If they are scores "
            f"or ratings and larger is better, add {option('higher_is_better', True)}"
        )

    def plan(self, columns: list[Column], others: Table, options: Options) -> Plan:
        items = _item_names(columns)
        if len({name_key(item) for item in items}) < len(items):
            raise AmbiguousFileError(
                f"The header names an item twice: {show_all(items)}. Rename one of them."
            )
        refuse_stray_rows(columns, others)
        most = _most_rank(columns, len(columns) + len(others), options)
        numbering.require_direction(columns, numbering.sample_ranks(columns), most, options)
        if options.columns is None and options.higher_is_better is not None:
            _refuse_settings(columns)
        return Plan(self.name, columns, items=items)


def _labels(table: Table) -> list[list[Column]]:
    """The columns `L1…Lk` of label ranking."""
    labels = [(_label_number(column), column) for column in table]
    found = sorted(((n, c) for n, c in labels if n is not None), key=lambda label: label[0])
    return [[column for _, column in found]] if len(found) > 1 and found[0][0] <= 1 else []


def _label_number(column: Column) -> int | None:
    label = re.fullmatch(r"l([0-9]{1,9})", name_key(column.name))
    return int(label[1]) if label else None


def _questions(table: Table) -> list[list[Column]]:
    """The choices of each survey question that mostly hold ranks."""
    questions = defaultdict(list)
    for column in table:
        if column.heading.choice and not _is_text_box(column):
            questions[name_key(column.heading.question)].append(column)
    groups = [part for whole in questions.values() for part in _apart(whole) if len(part) > 1]
    return [g for g in groups if 2 * sum(map(_has_ranks, g)) >= len(g) and not are_places(g)]


def _benchmark(table: Table) -> list[list[Column]]:
    """A row for each data set, and a column for each method. Columns of text are notes."""
    tasks = [c for c in table if words.TASK.fullmatch(" ".join(heading_words(c.name)))]
    rest = [c for c in table if c not in tasks and not c.name.startswith(UNNAMED)]
    if not tasks or len(methods := list(filter(_has_ranks, rest))) < 2:
        return []
    # Where a data set recurs beside other text, that text may name the method, as in a long table.
    return [methods] if len(methods) == len(rest) or any(map(all_differ, tasks)) else []


def _refuse_settings(columns: list[Column]) -> None:
    """Raise for a column such as a seed or a data set's size, among measured values."""
    values = numbering.sample_ranks(columns)
    are_declared = all(c.heading.choice or _label_number(c) is not None for c in columns)
    if are_declared or len(values) < _ROWS_FOR_SCALE or any(c.is_ordered for c in columns):
        return
    if numbering.are_plain_ranks(values):
        return
    is_whole = ~(values % 1 > 0).any(axis=0)
    is_constant = np.fmin.reduce(values, axis=0) == np.fmax.reduce(values, axis=0)
    n_filled = np.count_nonzero(~np.isnan(values), axis=0)
    is_odd = (n_filled >= _ROWS_FOR_SCALE) & (is_constant | (is_whole & ~is_whole.all()))
    if is_odd.any() and not is_constant.all():
        at = int(is_odd.argmax())
        holds = "one value in every row" if is_constant[at] else "whole numbers among fractions"
        items = [column.name for column, odd in zip(columns, is_odd, strict=True) if not odd]
        example = (
            f", as in {option('columns', items)}" if 1 < len(items) <= _MOST_IN_EXAMPLE else ""
        )
        raise AmbiguousFileError(
            f"The column {show(columns[at].name)} holds {holds}, so it may not be an item. Name "
            f"the items with {option('columns')}{example}."
        )


def _without_row_names(table: Table) -> Table:
    first = table[0]
    are_names = not (first.holds_ranks or first.is_ordered) and all_differ(first)
    return table[1:] if len(table) > 1 and (are_names or first.name.startswith(UNNAMED)) else table


def _most_rank(columns: list[Column], n_all_columns: int, options: Options) -> int:
    """The highest possible rank. Named columns may be only some of the items that were ranked."""
    is_listed = options.columns is not None and not isinstance(options.columns, str)
    return n_all_columns if is_listed else len(columns)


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
    return name_key(column.heading.choice).startswith(words.TEXT_BOX) and not _has_ranks(column)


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
