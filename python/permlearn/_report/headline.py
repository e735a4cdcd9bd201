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
    chances: pd.Series | None = None,
    noun: str = "item",
) -> str:
    """`rivals` are items that must be named as possible leaders, whatever their intervals are.

    `chances` has the chance of being first of each item that is connected to the leader.
    """
    table = table[table["n_ranked"] > 0]
    is_first = table["rank"] == table["rank"].min()
    ahead = f"{listed(table.index[is_first])} {'is' if is_first.sum() == 1 else 'are'} ahead"
    if "best" not in table:
        if is_unique is False:
            ahead += " in one of several equally good orders"
        return f"{ahead}; how surely was not measured."

    chances = pd.Series(0.0, table.index) if chances is None else chances.reindex(table.index)
    is_connected = chances.notna() | is_first
    could_lead = is_first | (is_connected & ((table["best"] == 1) | table.index.isin(rivals)))
    others = chances[could_lead & ~is_first].sort_values(ascending=False, kind="stable").index
    leading = [*table.index[is_first], *others]
    worst = table["worst"].iloc[0]
    if worst == 1 and len(leading) == 1:
        start = f"{leading[0]} leads clearly"
    elif worst == 1 and len(others):
        start = f"{ahead}, though a stricter test does not set it apart from {listed(others, 3)}"
    elif len(leading) == 1 and is_connected.all():
        start = f"{ahead}, but its interval reaches place {worst:,}"
    elif len(leading) == 1:
        start = f"{ahead}, but no chain of results joins it to some of the {noun}s"
    elif could_lead.all() and len(leading) <= _MOST_NAMED:
        start = f"{listed(leading)} are too close to call"
    elif could_lead.all():
        start = f"{ahead}, but it is too close to call: any {noun} could be first"
    elif len(leading) <= _MOST_NAMED and could_lead.iloc[: len(leading)].all():
        start = f"{listed(leading)} lead, too close to call"
    elif len(others) == 0:
        start = f"{ahead}, in a tie"
    else:
        start = f"{ahead}, but {listed(others, 3)} could also be first"
    if names_last and _has_clear_last(table) and not could_lead.iloc[-1]:
        return f"{start}; {table.index[-1]} is last."
    return f"{start}."


def _has_clear_last(table: pd.DataFrame) -> bool:
    return len(table) > 2 and bool((table["worst"].iloc[:-1] < table["best"].iloc[-1]).all())
