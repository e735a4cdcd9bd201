"""From 0.3.0 to 0.4.0."""

from typing import Any

from permlearn._stored.to_format_4 import columns, rankers, scores


def upgrade(classes: set[str], state: dict[str, Any]) -> None:
    if state.get("_encoder") is not None:
        state["_encoder"] = columns.encoder(state["_encoder"])
    if "Ranker" in classes and "n_items_" in state:
        state["_regressor"] = rankers.regressor(classes, state)
    scores.upgrade(classes, state)
