"""Whether a column says how many people gave each ranking."""

import re

import numpy as np

from permlearn._tables.headings import heading_words, may_number_rows, says_identifier
from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number, numbers
from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats
from permlearn._utils.weights import are_survey_weights
from permlearn.exceptions import AmbiguousFileError
from permlearn.io._cells import show
from permlearn.io._detect import words
from permlearn.io._options import Options, names_a_column
from permlearn.io._plan import Found
from permlearn.io._table import Column, Table

_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
# Fewer counts than this may be consecutive by chance, unless their heading is as vague as "n".
_LEAST_RUN = 5
_LEAST_RUN_FROM_ONE = 3
# Counts of rankings are skewed. In a running number, the largest is only twice the median.
_LEAST_SKEW = 3


def find_counts(found: Found, free: Table, options: Options) -> Column | None:
    """The column that is named like a count. `free` has those that have no other role."""
    named = [c for c in free if is_named_as_count(c) and not _is_running_number(c)]
    if not named:
        return None
    column = next(filter(_says_weight, named), named[0])
    rest = [other for other in free if other is not column]
    # A table of counts lists each ranking once. It may have notes, but measures no one person.
    if name_key(column.name) != "n":
        rest = [other for other in rest if other.is_numeric and other.sample]
    is_tally = not _says_weight(column) and all(map(_is_identifier, rest))
    if not (is_tally and _rankings_all_differ(found, options)):
        raise AmbiguousFileError(
            f"The column {show(column.name)} may count how many gave each ranking. Pass "
            f"{option('weights', column.name)} if it does, or else {option('weights', False)}."
        )
    return column


def find_possible_counts(found: Found, free: Table, options: Options) -> Table:
    """Columns that look like counts, under headings that we do not know."""
    skewed = [column for column in free if _looks_like_counts(column)]
    return skewed if skewed and _rankings_all_differ(found, options) else []


def is_named_as_count(column: Column) -> bool:
    """Whether it is named like a count or a weight, and mostly holds numbers to match."""
    is_weight = _says_weight(column)
    if not (is_weight or words.COUNT.fullmatch(name_key(column.name))):
        return False
    texts = [text for text in column.sample if is_number(text)]
    values = numbers(texts, column.decimal)[0]
    fractions = [t for t, v in zip(texts, values, strict=True) if np.isfinite(v) and v % 1]
    # "1.200" may be a count with a thousands separator. Reading the weights will ask.
    are_whole = all(map(_THOUSANDS.fullmatch, fractions))
    return 2 * len(texts) > len(column.sample) and (is_weight or are_whole)


def read_weights(column: Column) -> Floats:
    remedy = "Write a number of at least 0."
    weights = column.as_numbers(remedy).astype(float)
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        raise column.error(int(is_valid.argmin()), f"is no weight. {remedy}")
    fractions = column.take(np.flatnonzero(weights % 1))
    is_typed_by_hand = column.loaded is None and not column.heading.has_points
    if is_typed_by_hand and all(map(_THOUSANDS.fullmatch, fractions.texts or [""])):
        raise fractions.error(0, "may count thousands. Drop the mark, or add a fourth decimal.")
    return weights


def holds_survey_weights(
    column: Column, weights: Floats, found: Found, free: Table, options: Options
) -> bool:
    """Whether each row is one respondent. `free` has the columns that have no other role."""
    is_survey = are_survey_weights(weights, options.weight_kind)
    if is_survey or options.weight_kind is not None or not names_a_column(options.weights):
        return is_survey
    heading = " ".join(heading_words(column.name))
    if heading not in ("weight", "weights"):
        return bool(words.SAYS_SURVEY_WEIGHT.search(heading))
    # A bare "weight" also heads the counts of matches, and of a table that lists each ranking once.
    if found.matches is not None:
        return False
    return any(other is not column for other in free) or not _rankings_all_differ(found, options)


def _says_weight(column: Column) -> bool:
    return bool(words.WEIGHT.fullmatch("".join(heading_words(column.name))))


def _rankings_all_differ(found: Found, options: Options) -> bool:
    hashes = found.places.lists(options.duplicates).hashes()
    return len(np.unique(hashes)) == len(hashes)


def _whole_numbers(column: Column) -> Floats | None:
    if not (all(map(str.isdigit, column.sample[:3])) and column.is_numeric):
        return None
    values = column.as_numbers()
    return values if values.dtype.kind == "i" else None


def _is_running_number(column: Column) -> bool:
    if _says_weight(column) or (values := _whole_numbers(column)) is None:
        return False
    n_rows = len(values)
    is_row_number = name_key(column.name) == "n" and values.min() <= 1
    is_long = n_rows >= (_LEAST_RUN_FROM_ONE if is_row_number else _LEAST_RUN)
    # A few rows may have been deleted.
    is_dense = bool(np.ptp(values) < n_rows + n_rows // 10)
    return is_long and is_dense and len(np.unique(values)) == n_rows


def _looks_like_counts(column: Column) -> bool:
    if (values := _whole_numbers(column)) is None or says_identifier(column.name):
        return False
    return bool(values.min() >= 0 and values.max() >= _LEAST_SKEW * max(np.median(values), 1))


def _is_identifier(column: Column) -> bool:
    is_named = says_identifier(column.name) or may_number_rows(column.name)
    is_named = is_named or _is_running_number(column)
    is_unique = column.identities().max() == len(column.codes) - 1
    return bool(is_unique and (is_named or not column.is_numeric))
