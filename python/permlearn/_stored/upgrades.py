"""The chain of upgrades: each turns the state of one format into that of the next, in place.

A function gets the names of the object's permlearn classes, and its attributes with every private
helper as a dictionary. It converts data only: what a model has learned stays as it is.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from permlearn._stored import to_format_3, to_format_4

State: TypeAlias = dict[str, Any]


def _to_format_2(classes: set[str], state: State) -> None:
    """From 0.1.0 to 0.2.0, which only added state."""
    if "ConsensusResult" in classes and "items" not in state:
        state["items"] = _items_of_consensus(state["ranks"], state["order"])
    if "n_items_" not in state:
        return
    if "LabelRanker" in classes:
        state |= {"_known_share": 1.0, "_columns": None} | state
    if "_NeighborsRanker" in classes:
        state |= {"_origin": None, "_mean": None} | state
    if "AutoLabelRanker" in classes:
        state["_encoder"].setdefault("is_date_", np.zeros_like(state["_encoder"]["is_text_"]))
        for member in state["_members"].values():
            if "power" in member:
                member.setdefault("scales", 1.0)


def _items_of_consensus(ranks: Any, order: list[Any]) -> list[Any]:
    is_tie = np.unique(ranks, return_counts=True)[1] > 1
    ties = [place if tied else [place] for place, tied in zip(order, is_tie, strict=True)]
    listed = [item for tie in ties for item in tie]
    return [listed[at] for at in np.argsort(np.argsort(ranks, kind="stable"))]


UPGRADES: list[Callable[[set[str], State], None]] = [
    _to_format_2,
    to_format_3.upgrade,
    to_format_4.upgrade,
]
