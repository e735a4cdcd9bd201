"""Checks a table whose headings give no hint, before it is read as ranks."""

import numpy as np

from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats, Mask
from permlearn.io._cells import show
from permlearn.io._detect import numbering
from permlearn.io._table import UNNAMED, Column, Table, show_names, spread_rows

# The search for a ranking within the table is cubic in its width.
_WIDEST_SEARCH = 100
# On fewer rows, a few small numbers beside text may form rankings by chance.
_LEAST_ROWS = 3
# Fewer values could form rankings by chance.
_LEAST_FREE_RANKS = 6


def why_not_ranks(columns: list[Column], are_scores: bool) -> str:
    """A reason to doubt that each column is an item, or "" if there is none."""
    if len(columns) < 2:
        return "there is one column, without orderings like b>a>c"
    for column in columns:
        if not column.holds_ranks:
            return f"{show(column.name)} holds text, such as {show(column.sample[0])}"
    if are_scores:
        return ""
    written, is_odd = _rows(columns)
    if is_odd.any():
        lines = columns[0].lines
        row = is_odd.argmax()
        if np.isinf(written[row]).any() and is_mostly_ranks(columns):
            numbering.sample_ranks(columns)  # This raises for the cell that is no number.
        return (
            f"line {lines[spread_rows(len(lines))][row]} "
            f"({', '.join(f'{value:g}' for value in written[row, :12])}) is not plainly a ranking. "
            f"For codes that mean unranked there is {option('missing')}, and for scores "
            f"{option('higher_is_better', True)}"
        )
    if (span := _strict_span(written + 1 - numbering.first_rank(written))) is not None:
        return (
            f"{show_names(columns[span])} look like the ranking, but other columns hold numbers too"
        )
    return ""


def ranks_beside_text(table: Table) -> Table:
    """The columns of numbers, if the others hold text and these are plainly ranks by themselves."""
    columns = [column for column in table if column.holds_ranks]
    rest = [column for column in columns if not column.name.startswith(UNNAMED)]
    if len(columns) == len(table) or not is_mostly_ranks(rest) or len(rest[0].codes) < _LEAST_ROWS:
        return []
    # If no column repeats a number, the rows may be the items, as in a leaderboard.
    return rest if any(len(set(c.sample)) < len(c.sample) for c in rest) else []


def is_mostly_ranks(columns: list[Column]) -> bool:
    """Whether the table holds rankings, so that the rows which do not fit are mistakes."""
    if len(columns) < 2 or not all(column.holds_ranks for column in columns):
        return False
    written, is_odd = _rows(columns)
    is_ranking = ~is_odd & (np.count_nonzero(~np.isnan(written), axis=1) > 1)
    return bool(is_ranking.sum() > is_odd.sum())


def _rows(columns: list[Column]) -> tuple[Floats, Mask]:
    """A sample of the rows, with infinity for text, and which of them are no rankings."""
    rows = spread_rows(len(columns[0].codes))
    written = np.column_stack([column.loose_ranks[column.codes[rows]] for column in columns])
    ranks = np.minimum(written + 1 - numbering.first_rank(written), len(columns) + 1).clip(0)
    is_odd = ((ranks < 1) | (ranks > len(columns)) | (2 * ranks % 1 > 0)).any(axis=1)
    return written, is_odd | (~np.isnan(ranks).any(axis=1) & ~numbering.are_numbered(ranks))


def _strict_span(ranks: Floats) -> slice | None:
    """Find adjacent columns that never tie while the others do: a ranking beside coded answers."""
    n_rows, n_columns = ranks.shape
    if not numbering.have_ties(ranks).any() or n_columns > _WIDEST_SEARCH:
        return None
    for width in range(min(n_columns - 1, int(np.nanmax(ranks))), 1, -1):
        if n_rows * (width - 1) < _LEAST_FREE_RANKS:
            break
        for start in range(n_columns - width + 1):
            block = ranks[:, start : start + width]
            if (
                not (block > width).any()
                and not numbering.have_ties(block).any()
                and (block == width).any()
            ):
                return slice(start, start + width)
    return None
