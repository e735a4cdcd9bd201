"""Decides what kind of column this is. It goes down a chain, and the first step to accept it wins.

Every step weighs all the cells, so no single one decides, and their order never matters.
"""

import re
from collections import Counter
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permlearn._tables.categories import MOST_CATEGORIES
from permlearn._tables.cells import Cells
from permlearn._tables.dates import LEAST_FITTING_SHARE, DateFormat, could_be_dates, holds_dates
from permlearn._tables.headings import may_number_rows, says_identifier
from permlearn._tables.numbers import NumberFormat, split_amount
from permlearn._tables.text import UNSPACED, TextFormat
from permlearn._tables.vectors import VectorFormat, vector_lengths
from permlearn._utils.typing import Floats, Mask

VECTOR = "vector"
DATE = "date"
IDENTIFIER = "identifier"
NUMBER = "number"
TEXT = "text"
CATEGORY = "category"

_LEAST_DIFFERENT_SHARE = 0.95
# Up to this many distinct numbers among words are categories, like the words.
_FEW_NUMBERS = 5
# A column with more units than this holds codes or addresses, and not amounts.
_FEW_UNITS = 5
_LEAST_WORDS = 3
# A cell counts for at most this many words, so that one essay does not make a column of names text.
_MOST_COUNTED_WORDS = 20
# In a script without spaces a name has up to eight letters, so twelve count as three words.
_LETTERS_PER_WORD = 4
_UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")


class Kind(NamedTuple):
    name: str
    format: Any = None
    """How the cells are read, unless their type says it."""
    has_labels: bool = False
    """Whether it has categories: instead of numbers, or beside them, as "prefer not to say" is."""


def find_kind(cells: Cells, may_identify: bool = True) -> Kind:
    if kind := _vector(cells) or _date(cells):
        return kind
    number = number_kind(cells)
    if may_identify and _identifies_rows(cells, number):
        return Kind(IDENTIFIER)
    return number or _text(cells) or Kind(CATEGORY, has_labels=True)


def amount_format(cells: Cells, decimal: str = ".") -> NumberFormat | None:
    """The format of a column of text, if nine cells in ten are amounts in one unit."""
    learned, fits = _fit_numbers(cells, decimal)
    return learned if learned.unit and cells.share(fits) >= LEAST_FITTING_SHARE else None


def is_free_text(cells: Cells) -> bool:
    """Whether the cells are sentences, and too many different ones for a column each."""
    is_varied = len(cells.texts) > MOST_CATEGORIES or _are_different(cells.counts[cells.is_filled])
    return is_varied and _has_sentences(cells)


def _vector(cells: Cells) -> Kind | None:
    if not (lengths := vector_lengths(cells.column)):
        return None
    width = max(sorted(lengths), key=lengths.__getitem__)
    is_ragged = lengths[width] < LEAST_FITTING_SHARE * lengths.total()
    # A few different lists, such as the boxes that someone ticked, are categories.
    if is_ragged and len(cells.texts) <= MOST_CATEGORIES:
        return None
    return Kind(VECTOR, VectorFormat(width))


def _date(cells: Cells) -> Kind | None:
    if cells.numbers is not None:
        return Kind(DATE) if holds_dates(cells.column) else None
    if _is_declared_category(cells):
        return None
    fits = could_be_dates(cells.stripped)
    is_clean = cells.share(fits) >= LEAST_FITTING_SHARE
    if not (is_clean or _are_most_values(fits)):
        return None
    learned = DateFormat.learn(cells.name, list(compress(cells.stripped, fits)))
    return Kind(DATE, learned, has_labels=not is_clean)


def number_kind(cells: Cells) -> Kind | None:
    """The step for numbers alone, for a column whose role is known."""
    if cells.numbers is not None:
        return Kind(NUMBER)
    if _is_declared_category(cells):
        return None
    learned, fits = _fit_numbers(cells)
    if cells.share(fits) >= LEAST_FITTING_SHARE:
        return Kind(NUMBER, learned, has_labels=not learned.unit)
    _refuse_mixed_units(cells, learned)
    return Kind(NUMBER, learned, has_labels=True) if _are_most_values(fits) else None


def _identifies_rows(cells: Cells, number: Kind | None) -> bool:
    if number is None:
        return _are_different(cells.counts[cells.is_filled]) and not _has_sentences(cells)
    if not (says_identifier(cells.name) or may_number_rows(cells.name)):
        return False
    if number.format is not None and number.format.unit:
        return False
    values = cells.read(number.format.read) if cells.numbers is None else cells.numbers
    values = values[np.isfinite(values)]
    if not _are_different(cells.counts) or np.mean(values % 1 == 0) < LEAST_FITTING_SHARE:
        return False
    # Row numbers are dense, unlike a response in milliseconds. The ends may be mistyped.
    span = np.ptp(np.quantile(values, [0.01, 0.99], method="nearest"))
    return says_identifier(cells.name) or bool(span < 2 * len(values))


def _text(cells: Cells) -> Kind | None:
    return Kind(TEXT, TextFormat.learn(cells.texts)) if is_free_text(cells) else None


def _is_declared_category(cells: Cells) -> bool:
    return isinstance(cells.column.dtype, pd.CategoricalDtype)


def _fit_numbers(cells: Cells, decimal: str = ".") -> tuple[NumberFormat, Mask]:
    """The likeliest format, and the texts that fit it."""
    texts = list(compress(cells.stripped, cells.is_filled))
    learned = NumberFormat.learn(texts, cells.counts[cells.is_filled], decimal)
    return learned, ~np.isnan(learned.read(cells.stripped))


def _are_most_values(fits: Mask) -> bool:
    return bool(fits.sum() > max(_FEW_NUMBERS, len(fits) / 2))


def _are_different(counts: Floats) -> bool:
    return len(counts) > 1 and len(counts) >= _LEAST_DIFFERENT_SHARE * counts.sum()


def _has_sentences(cells: Cells) -> bool:
    if not cells.is_filled.any():
        return False
    words = np.array(list(map(_count_words, cells.texts)))
    return bool(np.average(words, weights=cells.counts * cells.is_filled) >= _LEAST_WORDS)


def _count_words(text: str) -> float:
    n_words: float = len(text.split(maxsplit=_MOST_COUNTED_WORDS))
    if n_words < _MOST_COUNTED_WORDS and not text.isascii():
        n_words = max(n_words, len(_UNSPACED_LETTER.findall(text)) / _LETTERS_PER_WORD)
    return min(n_words, _MOST_COUNTED_WORDS)


def _refuse_mixed_units(cells: Cells, learned: NumberFormat) -> None:
    """Amounts in several units do not compare, and are too many to serve as categories."""
    if len(cells.texts) <= MOST_CATEGORIES:
        return
    amounts = list(map(split_amount, cells.stripped))
    if cells.share(np.array([one is not None for one in amounts])) < LEAST_FITTING_SHARE:
        return
    units = Counter(one.unit for one in amounts if one is not None)
    # Seats and house numbers, such as 12A and 12B, are codes.
    are_codes = all(re.fullmatch("[a-f]?", unit) for unit in units)
    is_other = np.array(list(map(learned.is_in_other_unit, cells.stripped)))
    if len(units) <= _FEW_UNITS and not are_codes and is_other.any():
        raise cells.error(
            cells.by_row(is_other, False),
            f"but most of its amounts are in {learned.unit or 'no unit'!r}. Convert them to one "
            "unit, or leave the column out.",
        )
