"""Quotes a file's values in messages."""

from collections.abc import Sequence

_LONGEST = 60
_MOST_SHOWN = 12


def show(text: str) -> str:
    """A value quoted for a message, shortened if long."""
    return repr(shorten(text))


def shorten(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


def show_all(texts: Sequence[str]) -> str:
    """A list of values for a message, shortened if long."""
    shown = list(map(show, texts[:_MOST_SHOWN]))
    if len(texts) > _MOST_SHOWN:
        shown.append("...")
    return f"[{', '.join(shown)}]"
