"""How many people gave each ranking."""

import re
from dataclasses import replace

import numpy as np

from permlearn._tables.headings import heading_words
from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats
from permlearn.io._cells import show
from permlearn.io._layout import Found, is_count
from permlearn.io._options import Options
from permlearn.io._table import UNNAMED, Column

_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


def as_weight(column: Column) -> Column:
    return replace(column, heading=replace(column.heading, is_weight=True))


def with_counts_marked(found: Found, options: Options) -> Found:
    """Use a column that is named like a count as the weights, if no ranking repeats."""
    counts = [column for column in found.others if is_count(column)]
    if not counts:
        return found
    hashes = found.places.lists(options.duplicates).hashes()
    rest = [column for column in found.others if column is not counts[0]]
    if len(np.unique(hashes)) < len(hashes) or not all(map(_is_identifier, rest)):
        raise ValueError(
            f"The column {show(counts[0].name)} may count how many gave each ranking. Pass "
            f"{option('weights', counts[0].name)} if it does, or else {option('weights', False)}."
        )
    return replace(found, others=[*rest, as_weight(counts[0])])


def read_weights(column: Column) -> Floats:
    remedy = "Write a number of at least 0."
    weights = column.as_numbers(remedy).astype(float)
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        raise column.error(int(is_valid.argmin()), f"is no weight. {remedy}")
    fractions = column.take(np.flatnonzero(weights % 1))
    is_typed = column.loaded is None and not column.heading.has_points
    if is_typed and all(map(_THOUSANDS.fullmatch, fractions.texts or [""])):
        raise fractions.error(0, "may count thousands. Drop the mark, or add a fourth decimal.")
    return weights


def _is_identifier(column: Column) -> bool:
    is_named = bool({"id", "index", "row", "no"} & set(heading_words(column.name)))
    is_named = is_named or column.name.startswith(UNNAMED) or name_key(column.name) == "#"
    is_unique = column.identities().max() == len(column.codes) - 1
    return bool(is_unique and (is_named or not column.is_numeric))
