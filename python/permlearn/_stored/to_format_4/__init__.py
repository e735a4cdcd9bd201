"""From 0.3.0 to 0.4.0."""

from typing import Any

from permlearn._stored.to_format_4 import columns, scores


def upgrade(classes: set[str], state: dict[str, Any]) -> None:
    if state.get("_encoder") is not None:
        state["_encoder"] = columns.encoder(state["_encoder"])
    scores.upgrade(classes, state)
