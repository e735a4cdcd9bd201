"""Whether numbers are ranks, or are scores, ticks or codes for "no answer"."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from permlearn._tables.headings import heading_words
from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats, Mask
from permlearn.exceptions import AmbiguousFileError
from permlearn.io._detect import words
from permlearn.io._options import Options
from permlearn.io._table import Column, show_names, spread_rows

_NINES = (9, 99, 999, 9999)
# A few rankings may be misnumbered, but ratings look like a ranking only occasionally.
_LEAST_PLAIN_SHARE = 0.9


def sample_ranks(columns: Sequence[Column]) -> Floats:
    rows = spread_rows(len(columns[0].codes))
    return np.column_stack([column.as_ranks(rows) for column in columns])


def first_rank(ranks: Floats) -> int:
    """0 if the rows count from there. A 0 that is usually repeated, or is rare, is a code."""
    zeros = (ranks == 0).sum(axis=1)
    are_short = np.isnan(ranks).any(axis=1)
    counts_from_zero = zeros.any() and ((zeros > 0) | are_short).all() and (zeros > 0).mean() > 0.5
    return 0 if counts_from_zero and (zeros > 1).mean() < 0.5 else 1


def are_numbered(ranks: Floats) -> Mask:
    """Which rows, counting from 1, are ranks under one of the usual ways to number ties."""
    frame = pd.DataFrame(ranks)
    unranked = np.isnan(ranks)
    ways = (frame.rank(axis=1, method=m).to_numpy() for m in ("dense", "min", "average", "max"))
    return np.asarray(np.any([((way == ranks) | unranked).all(axis=1) for way in ways], axis=0))


def have_ties(ranks: Floats) -> Mask:
    return np.asarray((np.diff(np.sort(ranks), axis=1) == 0).any(axis=1))


def are_mostly_ranks(ranks: Floats, most: int, share: float = 0.5) -> bool:
    """Whether this share of the rows rank up to `most` items, once a code in each is set aside."""
    ranks = ranks + 1 - first_rank(ranks)
    is_code = (ranks < 1) | (ranks > most)
    codes = np.where(is_code, ranks, np.nan)
    rest = np.where(is_code, np.nan, ranks)
    has_one_code = ~(np.fmin.reduce(codes, axis=1) < np.fmax.reduce(codes, axis=1))
    # Where items are left out, the ranks of the others may have gaps.
    has_room = np.isnan(rest).any(axis=1) | (most > ranks.shape[1])
    is_spaced = has_room & ~have_ties(rest) & ~(rest % 1 > 0).any(axis=1)
    is_ranking = has_one_code & (are_numbered(rest) | is_spaced)
    is_answer = ~(np.isnan(rest).all(axis=1) & has_one_code)
    return bool((is_ranking & is_answer).sum() >= share * is_answer.sum())


def are_ticks(ranks: Floats) -> bool:
    """Whether these are tick boxes: only 1, 0 or empty, with several ticks in some row."""
    return bool(
        np.isin(ranks[~np.isnan(ranks)], (0, 1)).all() and (ranks == 1).sum(axis=1).max() > 1
    )


def require_direction(
    columns: Sequence[Column], ranks: Floats, most: int, options: Options
) -> None:
    """Stop at a code among ranks, and at scores of which nobody has said which end is best.

    `ranks` is a sample of the rankings that these columns hold, one a row.
    """
    if options.higher_is_better:
        return
    # The order of categories does not say which end is best.
    are_scores = all(map(_names_a_score, columns)) or any(c.is_ordered for c in columns)
    least = first_rank(ranks)
    found = []
    for column in columns:
        values = column.rank_values
        is_code = (values < least) | (values > most)
        if options.higher_is_better is False:  # They may be times or errors, of any size.
            is_code &= np.isin(abs(values), _NINES)
        if is_code.any():
            found.append((int(is_code[column.codes].argmax()), column))
    if found and not are_scores and are_mostly_ranks(ranks, most) and not are_ticks(ranks):
        row, column = min(found, key=lambda place: place[0])
        raise column.error(
            row,
            f'is no rank of {most} items. If it means "no answer", list it in {option("missing")}. '
            f"If the numbers are scores, {_ask_direction()}",
        )
    if options.higher_is_better is None and (
        found or are_scores or not are_mostly_ranks(ranks, most, _LEAST_PLAIN_SHARE)
    ):
        raise AmbiguousFileError(
            f"The numbers in {show_names(columns)} are not plainly ranks, so {_ask_direction()}"
        )


def are_plain_ranks(ranks: Floats) -> bool:
    """Whether nearly every row ranks its columns from 1, with no other number in it."""
    fits = are_numbered(ranks + 1 - first_rank(ranks))
    return bool(fits.mean() >= _LEAST_PLAIN_SHARE)


def _names_a_score(column: Column) -> bool:
    heading = " ".join(heading_words(f"{column.name} {column.heading.choice}"))
    return bool(words.MEASURED.search(heading)) and not words.RANKED.search(heading)


def _ask_direction() -> str:
    return (
        f"pass {option('higher_is_better', True)} if larger is better, or else "
        f"{option('higher_is_better', False)}."
    )
