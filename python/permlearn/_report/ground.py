"""Where a match was played, which says whether the first side had its advantage."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from permlearn._tables.headings import heading_words
from permlearn._utils.typing import Floats
from permlearn.models._table import Table

# A heading of "neutral" and these words marks the matches on neutral ground.
_BESIDE_NEUTRAL = {"is", "at", "site", "venue", "ground", "field", "court", "location", "game"}
_YES = {"1", "1.0", "true", "t", "yes", "y", "x", "neutral"}
_NO = {"0", "0.0", "false", "f", "no", "n", "home"}
# A column of these words, whatever its heading, says where the first side played.
_GROUNDS = {"home": 1.0, "neutral": 0.0, "away": -1.0}
_INITIALS = {"h": 1.0, "n": 0.0, "a": -1.0}


def find_ground(columns: pd.DataFrame) -> Hashable:
    """The column that marks neutral grounds, or `None`."""
    names: list[Hashable] = [name for name in columns if _says_neutral(name)]
    names += [name for name in columns if _lists_grounds(columns[name])]
    return names[0] if names else None


def advantages(table: Table, name: Hashable) -> Floats:
    """1 where the first side is at home, 0 on neutral ground, and −1 where it is away.

    Files often mark only the exceptions, so an empty cell is 1.
    """
    codes, cells = table.labels(name)
    words = [_word(cell) for cell in cells]
    if _says_neutral(name) or _YES.intersection(words) - _GROUNDS.keys():
        meanings = dict.fromkeys(_YES, 0.0) | dict.fromkeys(_NO, 1.0)
        expected = "yes or no, for a neutral ground"
        # Among empty cells, a lone N stands for neutral, and not for no.
        if words == ["n"] and codes.min() < 0:
            meanings["n"] = 0.0
    else:
        meanings = dict.fromkeys(_NO, 1.0) | _GROUNDS | _INITIALS
        expected = "home, away or neutral"
    values = np.array([*(meanings.get(word, np.nan) for word in words), 1.0])[codes]
    table.refuse(np.isnan(values), name, expected)
    return values


def _lists_grounds(column: pd.Series) -> bool:
    if not pd.api.types.is_string_dtype(cells := column.dropna()):
        return False
    words = {_word(cell) for cell in cells.unique()} - {""}
    return {"home", "neutral"} <= words <= set(_GROUNDS) or words == set(_INITIALS)


def _says_neutral(name: Hashable) -> bool:
    return set(heading_words(str(name))) - _BESIDE_NEUTRAL == {"neutral"}


def _word(cell: object) -> str:
    return str(cell).strip().casefold()
