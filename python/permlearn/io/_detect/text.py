"""What the text of one cell or heading means: a place, an ordering or a name."""

import re
from functools import lru_cache

from permlearn._tables.names import name_key
from permlearn.io._detect import words

_PLACE = re.compile(rf"([0-9]{{1,18}})(st|nd|rd|th)?|({'|'.join(words.ORDINALS)})")
_ORDERING = re.compile(r"[^\s<>=-]\s*>\s*[^\s<>=]")
_HTML_TAG = re.compile(r"</\w+>|<br ?/?>")


def place(text: str) -> int | None:
    """For `2nd choice`, `rank2` or `second`: the place."""
    pattern, found = numbered(text)
    return found[place_slots(pattern)[0]] if found and names_a_place(pattern) else None


@lru_cache(2**14)  # Each layout asks about each heading.
def numbered(text: str) -> tuple[str, list[int]]:
    """The text with `#` for each number and `°` for each ordinal, and those numbers."""
    key = re.sub(r"\b(point|pt)s\b", r"\1", name_key(text.replace("_", " ").replace("#", " ")))
    found = [int(m[1]) if m[1] else words.ORDINALS.index(m[3]) + 1 for m in _PLACE.finditer(key)]
    return _PLACE.sub(lambda m: "°" if m[2] or m[3] else "#", key.replace("°", "")), found


def names_a_place(pattern: str) -> bool:
    return pattern.strip(" .") in ("#", "°") or bool(re.search(rf"{words.PLACE}|\btop\b", pattern))


def place_slots(pattern: str) -> list[int]:
    """The indices of a pattern's numbers that could be the place, likeliest first."""
    slots = [found.start() for found in re.finditer("[#°]", pattern)]

    def evidence(slot: int) -> tuple[bool, bool, int]:
        leads = re.match(rf"°\W*({words.PLACE})", pattern[slots[slot] :])
        follows = re.search(rf"({words.PLACE})\w*[ .:-]*$", pattern[: slots[slot]])
        return bool(leads), bool(follows), slot

    return sorted(range(len(slots)), key=evidence, reverse=True)


def is_ordering(text: str) -> bool:
    """Whether the text has a `>` between two names, unlike `>50` or `<b>bold</b>`."""
    return ">" in text and bool(_ORDERING.search(text)) and not _HTML_TAG.search(text)


def named_items(text: str) -> set[str]:
    """Roughly the names in an ordering, as keys; for telling headings from data."""
    return {name_key(part) for part in re.split(r"[>=;,{}]", text)} - {""}


def is_display_order(name: str) -> bool:
    """Qualtrics records the order in which it showed the choices, which looks just like ranks."""
    return bool(re.search(r"_do(_|$)", name, re.IGNORECASE))
