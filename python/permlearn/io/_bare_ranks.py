"""Checks a table whose headings give no hint, before it is read as ranks."""

import numpy as np

from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats
from permlearn.io import _numbering
from permlearn.io._cells import show
from permlearn.io._table import Column, show_names

# The search for a ranking within the table is cubic in its width.
_WIDEST_SEARCH = 100


def why_not_ranks(columns: list[Column], are_scores: bool) -> str:
    """A reason to doubt that each column is an item, or "" if there is none."""
    if len(columns) < 2:
        return "there is one column, without orderings like b>a>c"
    for column in columns:
        if not column.holds_ranks:
            return f"{show(column.name)} holds text, such as {show(column.sample[0])}"
    if are_scores:
        return ""
    written = _numbering.sample_ranks(columns)
    ranks = written + 1 - _numbering.first_rank(written)
    is_odd = ((ranks < 1) | (ranks > len(columns)) | (2 * ranks % 1 > 0)).any(axis=1)
    is_odd |= ~np.isnan(ranks).any(axis=1) & ~_numbering.are_numbered(ranks)
    if is_odd.any():
        lines, row = columns[0].lines, is_odd.argmax()
        return (
            f"line {lines[_numbering.spread_rows(len(lines))][row]} "
            f"({', '.join(f'{value:g}' for value in written[row, :12])}) is not plainly a ranking. "
            f"For codes that mean unranked there is {option('missing')}, and for scores "
            f"{option('higher_is_better', True)}"
        )
    if (span := _strict_span(ranks)) is not None:
        return f"{show_names(columns[span])} are a ranking without the other columns"
    return ""


def _strict_span(ranks: Floats) -> slice | None:
    """Find adjacent columns that never tie while the others do: a ranking beside coded answers."""
    n_rows, n_columns = ranks.shape
    if not _numbering.have_ties(ranks).any() or n_columns > _WIDEST_SEARCH:
        return None
    for width in range(min(n_columns - 1, int(np.nanmax(ranks))), 1, -1):
        if n_rows * (width - 1) < 6:  # So few values could form a ranking by chance.
            break
        for start in range(n_columns - width + 1):
            block = ranks[:, start : start + width]
            if (
                not (block > width).any()
                and not _numbering.have_ties(block).any()
                and (block == width).any()
            ):
                return slice(start, start + width)
    return None
