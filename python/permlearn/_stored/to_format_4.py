"""From 0.3.0 to 0.4.0."""

from typing import Any

import numpy as np

from permlearn._stored.paths import PART_KEY

# What format 3 took for an amount.
_AMOUNT = r"-?[$€£¥]?\s?-?(\d{1,3}(,\d{3})+|\d+)(\.\d\d?)?\s?[%€]?"


def upgrade(classes: set[str], state: dict[str, Any]) -> None:
    if state.get("_encoder") is not None:
        state["_encoder"] = _encoder(state["_encoder"])
    if "TableModel" in classes and "_fit" in state:
        _table_model(state)


def _part(name: str, **state: Any) -> dict[str, Any]:
    return {PART_KEY: name} | state


def _names(names: list[Any]) -> dict[str, Any]:
    """Each spelling stays a name of its own."""
    return _part("names", names=names, spellings=names, numbers=np.arange(len(names)))


def _encoder(old: dict[str, Any]) -> dict[str, Any]:
    is_number, is_date, is_text = old["is_number"], old["is_date"], old["is_text"]
    kinds = np.select([is_date, is_number, is_text], ["date", "number", "category"], "identifier")
    formats = {}
    for at in np.flatnonzero(is_number & is_text).tolist():
        written = old["formats"].get(at)
        if is_date[at]:
            only = written or "%Y-%m-%d"
            formats[at] = _part("date_format", day_first=None, has_seasons=False, only=only)
        else:
            pattern = _AMOUNT if written == "amount" else ""
            formats[at] = _part("number_format", unit="", decimal=".", pattern=pattern)
    by_column = zip(np.flatnonzero(is_text).tolist(), old["categories"], strict=True)
    kept = ("medians", "flagged", "centres", "spreads", "tames_outliers")
    return _part(
        "encoder",
        kinds=kinds.tolist(),
        formats=formats,
        categories={at: _categories(columns) for at, columns in by_column if columns},
        **{name: old[name] for name in kept},
    )


def _categories(columns: dict[str, int]) -> dict[str, Any]:
    """From each spelling's one-hot column. A column is named after its first spelling."""
    labels = {column: label for label, column in reversed(columns.items())}
    used = sorted(labels)
    names = _part(
        "names",
        names=[labels[column] for column in used],
        spellings=list(columns),
        numbers=np.searchsorted(used, list(columns.values())),
    )
    return _part("categories", names=names, columns=np.array(used))


def _table_model(state: dict[str, Any]) -> None:
    state["_items"]["known"] = _names(state["_items"].pop("names"))
    for coding in (state["_covariates"], state["_by_item"]):
        plain = _part("number_format", unit="", decimal=".", pattern=None)
        levels = coding.pop("levels")
        coding["formats"] = {
            at: plain if own is None else _names(own) for at, own in enumerate(levels)
        }
    if state["_time"] is not None:
        column, written = state["_time"]
        dates = None
        if written != "numbers":
            is_open = "%d" not in written or written.startswith("%Y")
            day_first = None if is_open else not written.startswith("%m")
            dates = _part("date_format", day_first=day_first, has_seasons=False, only=None)
        state["_time"] = _part("time_coding", column=column, dates=dates)
