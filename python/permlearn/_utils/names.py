"""The order in which item names are listed."""

import re
from collections.abc import Hashable
from numbers import Real
from typing import Any


def natural_key(item: Hashable) -> tuple[Any, ...]:
    """Sort key that puts numbers first, by value, and then `L2` before `L10`."""
    if isinstance(item, Real):
        return (0, item)
    text = str(item)
    parts = re.split(r"([0-9]+)", text.casefold())
    # Digits compare by length and then as text, because int() refuses very long numbers.
    digits = [part.lstrip("0") for part in parts[1::2]] + [""]
    return (1, [(word, len(d), d) for word, d in zip(parts[::2], digits, strict=True)], text)
