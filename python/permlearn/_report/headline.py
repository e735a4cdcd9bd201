"""Writes the headline, which claims only what the ranks and their intervals support."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from permlearn._utils.text import listed

_MOST_NAMED = 4


def write_headline(
    table: pd.DataFrame,
    rivals: Sequence[Any] = (),
    names_last: bool = True,
    is_unique: bool | None = None,
) -> str:
    """`rivals` are items that must be named as possible leaders, whatever their intervals are."""
    table = table[table["n_ranked"] > 0]
    names, is_first = table.index, (table["rank"] == table["rank"].min()).to_numpy()
    ahead = f"{listed(names[is_first])} {'is' if is_first.sum() == 1 else 'are'} ahead"
    if "best" not in table:
        ahead += " in one of several equally good orders" * (is_unique is False)
        return f"{ahead}; how surely was not measured."
    could_lead = is_first | (table["best"] == 1).to_numpy() | names.isin(rivals)
    n_leading, others = could_lead.sum(), names[could_lead & ~is_first]
    if n_leading == 1:
        start = f"{names[0]} leads clearly"
    elif could_lead.all():
        start = (
            f"{listed(names)} are too close to call"
            if n_leading <= _MOST_NAMED
            else f"{ahead}, but it is too close to call: any item could be first"
        )
    elif n_leading <= _MOST_NAMED and could_lead[:n_leading].all():
        start = f"{listed(names[could_lead])} lead, too close to call"
    elif len(others) == 0:
        start = f"{ahead}, in a tie"
    else:
        start = f"{ahead}, but {listed(others, 3)} could also be first"
    is_last_clear = len(table) > 2 and (table["worst"].iloc[:-1] < table["best"].iloc[-1]).all()
    return (
        start
        + f"; {names[-1]} is last" * bool(names_last and is_last_clear and not could_lead[-1])
        + "."
    )
