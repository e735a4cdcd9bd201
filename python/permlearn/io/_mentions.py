"""From mentions of items, which most layouts come down to, to a matrix of places."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from permlearn._utils.memory import require_memory
from permlearn._utils.names import natural_key
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array, Floats
from permlearn.io._cells import name_key, show, show_all, tidy
from permlearn.io._table import blocks

# Given a row (or a mention) and what is wrong with it, the error that names the line and the value.
Blame: TypeAlias = Callable[[int, str], ValueError]

_BYTES_PER_RANK = 24  # The places, the ranks made of them, and one working copy.
_BYTES_PER_ITEM = 300


@dataclass(frozen=True)
class Mentions:
    """Mention i puts `names[items[i]]` at `places[i]` in the ranking `rows[i]`."""

    rows: Array
    items: Array
    places: Array
    names: Sequence[str]


def require_room(n_rankings: int, n_items: int) -> None:
    """Refuse a table of ranks that cannot fit in memory."""
    require_memory(
        (_BYTES_PER_RANK * n_rankings + _BYTES_PER_ITEM) * n_items,
        f"A table of {n_rankings:,} rankings of {n_items:,} items",
        "Split the file, or keep only the items that you need.",
    )


def merge_spellings(mentions: Mentions) -> Mentions:
    """With one name for each item, its commonest spelling, and the names in natural order."""
    keys = [name_key(name) for name in mentions.names]
    counts = np.zeros(len(keys), np.int64)
    np.add.at(counts, mentions.items, 1)
    spellings: dict[str, str] = {}
    for i in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        spellings.setdefault(keys[i], " ".join(tidy(mentions.names[i]).split()))
    names = sorted(spellings.values(), key=natural_key)
    position = {name_key(name): i for i, name in enumerate(names)}
    renumbered = np.array([position.get(key, -1) for key in keys], np.int32)
    return replace(mentions, items=renumbered[mentions.items], names=names)


def match_declared(mentions: Mentions, declared: Sequence[str], blame: Blame) -> Mentions:
    """With the declared items as the names; any other name is an error."""
    position = {name_key(name): i for i, name in enumerate(declared)}
    if len(position) < len(declared) or "" in position:
        raise ValueError(f"The items {show_all(declared)} need names that differ. Rename them.")
    renumbered = np.array([position.get(name_key(name), -1) for name in mentions.names], np.int32)
    items = renumbered[mentions.items]
    if (items < 0).any():
        first = (items < 0).argmax()
        raise blame(
            int(mentions.rows[first]),
            f"names the undeclared item {show(mentions.names[mentions.items[first]].strip())}. "
            f"Correct it, or add it to the header's items, {show_all(declared)}.",
        )
    return replace(mentions, items=items, names=declared)


def place_matrix(mentions: Mentions, n_rankings: int, duplicates: str, blame: Blame) -> Floats:
    """Each item's best place in each ranking, or NaN. `blame` is given a mention's index."""
    n_items = len(mentions.names)
    require_room(n_rankings, n_items)
    places = np.full(n_rankings * n_items, np.nan)
    n_placed = 0
    for block in blocks(len(mentions.rows)):
        cells = mentions.rows[block].astype(np.int64) * n_items + mentions.items[block]
        np.fmin.at(places, cells, mentions.places[block].astype(float))
        n_placed += int(np.count_nonzero(~np.isnan(mentions.places[block])))
    if duplicates == "raise" and places.size - np.count_nonzero(np.isnan(places)) < n_placed:
        placed = np.flatnonzero(~np.isnan(mentions.places))
        pairs = pd.DataFrame({"row": mentions.rows[placed], "item": mentions.items[placed]})
        repeats = placed[pairs.duplicated()]
        first = int(repeats[mentions.rows[repeats].argmin()])
        raise blame(
            first,
            f"names the item {show(mentions.names[mentions.items[first]])} a second time in one "
            f"ranking. Correct it, or pass {option('duplicates', 'first')} to keep its "
            f"first place.",
        )
    return places.reshape(n_rankings, n_items)
