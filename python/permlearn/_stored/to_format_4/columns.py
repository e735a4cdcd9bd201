"""How a model of format 3 read its columns, as data for today's readers."""

from typing import Any

import numpy as np

from permlearn._stored.paths import part

# What format 3 took for an amount.
_AMOUNT = r"-?[$€£¥]?\s?-?(\d{1,3}(,\d{3})+|\d+)(\.\d\d?)?\s?[%€]?"


def separate_names(names: list[Any]) -> dict[str, Any]:
    """Each spelling stays a name of its own."""
    return part("names", names=names, spellings=names, numbers=np.arange(len(names)))


def encoder(old: dict[str, Any]) -> dict[str, Any]:
    is_number = old["is_number"]
    is_date = old["is_date"]
    is_text = old["is_text"]
    kinds = np.select([is_date, is_number, is_text], ["date", "number", "category"], "identifier")
    formats = {}
    for at in np.flatnonzero(is_number & is_text).tolist():
        written = old["formats"].get(at)
        if is_date[at]:
            only = written or "%Y-%m-%d"
            formats[at] = part("date_format", day_first=None, has_seasons=False, only=only)
        else:
            pattern = _AMOUNT if written == "amount" else ""
            formats[at] = part("number_format", unit="", decimal=".", pattern=pattern)
    by_column = zip(np.flatnonzero(is_text).tolist(), old["categories"], strict=True)
    kept = ("medians", "flagged", "centres", "spreads", "tames_outliers")
    return part(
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
    names = part(
        "names",
        names=[labels[column] for column in used],
        spellings=list(columns),
        numbers=np.searchsorted(used, list(columns.values())),
    )
    return part("categories", names=names, columns=np.array(used))
