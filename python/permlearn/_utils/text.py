"""Writes users' text and numbers for people to read."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

# Control codes, line separators, the marks that change the direction of what follows, and the lone
# surrogates that no encoding can write. XML also refuses the last two.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(value: Any) -> str:
    """Escape the characters that could control a terminal, or reorder the text around them."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def counted(number: float, noun: str) -> str:
    if number != 1:
        noun += "es" if noun.endswith("ch") else "s"
    return f"{number:,.12g} {noun}"


def listed(names: Sequence[Any], most: int = 5) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    words = list(map(str, names[: most + 1]))
    if len(names) > most + 1:  # Naming the last one is as short as "1 more".
        words[-1] = f"{len(names) - most:,} more"
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def show_place(entry: Any) -> str:
    """One entry of an ordering: an item, or a tuple of tied items."""
    return " = ".join(map(printable, entry if isinstance(entry, tuple) else [entry]))


def show_time(time: Any) -> str:
    """A date without its hour, or a number."""
    return time.date().isoformat() if isinstance(time, datetime) else f"{time:.12g}"


def show_span(best: int, worst: int) -> str:
    return str(best) if best == worst else f"{best}-{worst}"
