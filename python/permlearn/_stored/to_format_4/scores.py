"""The score models of format 3."""

from typing import Any

from permlearn._stored.paths import part
from permlearn._stored.to_format_4.columns import separate_names


def upgrade(classes: set[str], state: dict[str, Any]) -> None:
    if "TableModel" in classes and "_fit" in state:
        _table_model(state)


def _table_model(state: dict[str, Any]) -> None:
    state["_items"]["known"] = separate_names(state["_items"].pop("names"))
    for coding in (state["_covariates"], state["_by_item"]):
        plain = part("number_format", unit="", decimal=".", pattern=None)
        levels = coding.pop("levels")
        coding["formats"] = {
            at: plain if own is None else separate_names(own) for at, own in enumerate(levels)
        }
    if state["_time"] is not None:
        column, written = state["_time"]
        dates = None
        if written != "numbers":
            is_open = "%d" not in written or written.startswith("%Y")
            day_first = None if is_open else not written.startswith("%m")
            dates = part("date_format", day_first=day_first, has_seasons=False, only=None)
        state["_time"] = part("time_coding", column=column, dates=dates)
