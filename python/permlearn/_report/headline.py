"""Writes the headline, which claims only what the ranks and their intervals support."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from permlearn._utils.text import listed

_MOST_NAMED = 4


class Caution(NamedTuple):
    """What a headline must allow for, beyond its table's intervals."""

    rivals: Sequence[Any] = ()
    names_last: bool = True

    def and_also(self, other: "Caution") -> "Caution":
        return Caution([*self.rivals, *other.rivals], self.names_last and other.names_last)


def by_other_table(table: pd.DataFrame, other: pd.DataFrame) -> Caution:
    """Keeps a headline to what another table of the same items bears out."""
    table = table[table["n_ranked"] > 0]
    other = other[other.index.isin(table.index)]
    if "best" not in other:
        return Caution(list(other.index[:1]), other.index[-1] == table.index[-1])
    rivals = other.index[(other["best"] == 1) | (other["rank"] == 1)]
    return Caution(list(rivals), _has_clear_last(other) and other.index[-1] == table.index[-1])


def write_headline(
    table: pd.DataFrame,
    rivals: Sequence[Any] = (),
    names_last: bool = True,
    is_unique: bool | None = None,
) -> str:
    """`rivals` are items that must be named as possible leaders, whatever their intervals are."""
    table = table[table["n_ranked"] > 0]
    names = table.index
    is_first = (table["rank"] == table["rank"].min()).to_numpy()
    ahead = f"{listed(names[is_first])} {'is' if is_first.sum() == 1 else 'are'} ahead"
    if "best" not in table:
        if is_unique is False:
            ahead += " in one of several equally good orders"
        return f"{ahead}; how surely was not measured."
    could_lead = is_first | (table["best"] == 1).to_numpy() | names.isin(rivals)
    n_leading = could_lead.sum()
    others = names[could_lead & ~is_first]
    if n_leading == 1:
        start = f"{names[0]} leads clearly"
    elif could_lead.all() and n_leading <= _MOST_NAMED:
        start = f"{listed(names)} are too close to call"
    elif could_lead.all():
        start = f"{ahead}, but it is too close to call: any item could be first"
    elif n_leading <= _MOST_NAMED and could_lead[:n_leading].all():
        start = f"{listed(names[could_lead])} lead, too close to call"
    elif len(others) == 0:
        start = f"{ahead}, in a tie"
    else:
        start = f"{ahead}, but {listed(others, 3)} could also be first"
    if names_last and _has_clear_last(table) and not could_lead[-1]:
        return f"{start}; {names[-1]} is last."
    return f"{start}."


def _has_clear_last(table: pd.DataFrame) -> bool:
    return len(table) > 2 and bool((table["worst"].iloc[:-1] < table["best"].iloc[-1]).all())
