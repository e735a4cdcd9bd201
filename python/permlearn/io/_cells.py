"""What the text of one cell or heading means: a name, a number, a place or an ordering."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from math import nan

import numpy as np

from permlearn._utils.names import name_key
from permlearn._utils.typing import Floats, Mask

# Missing only where a number is expected: elsewhere "NA" is a name.
MISSING_NUMBERS = ("", "NA", "N/A", "n/a", "?", "NaN", "nan", "NULL", "None", "<NA>", "-", "–", ".")
FAILED_FORMULAS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
_MISSING = {text.casefold() for text in (*MISSING_NUMBERS, "#N/A", *FAILED_FORMULAS)}

_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping} '][0-9]{{3}})+)(?:[{decimal}][0-9]*)?"
        rf"|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?|[+-]?inf(?:inity)?"
    )
    for decimal, grouping in (".,", ",.")
}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_MARKED_CELLS = 2000  # This many cells are enough to find a file's decimal mark.
_ACCOUNTANTS_MINUS = re.compile(r"\(([0-9.,]+)\)|([0-9.,]+)-")

_ORDINALS = (  # noqa: SIM905
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
).split()
_PLACE = re.compile(rf"([0-9]{{1,18}})(st|nd|rd|th)?|({'|'.join(_ORDINALS)})")
_PLACE_WORD = r"choice|rank|place|\bpos(?:ition)?\b|\bpref|priority|pick|favou?rite"
_ORDERING = re.compile(r"[^\s<>=-]\s*>\s*[^\s<>=]")
_HTML_TAG = re.compile(r"</\w+>|<br ?/?>")


def show(text: str) -> str:
    """A value quoted for a message, shortened if long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def show_all(texts: Sequence[str]) -> str:
    """A list of values for a message, shortened if long."""
    return "[" + ", ".join([*map(show, texts[:12]), *["..."] * (len(texts) > 12)]) + "]"


def number(text: str, decimal: str = ".") -> float | None:
    """The value, NaN if it is marked as missing, or None if the text is no number."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    text = text.casefold()
    if text in _MISSING:
        return nan
    if negative := _ACCOUNTANTS_MINUS.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    return float(text.translate(_TO_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(text) else None


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark, and not a missing one."""
    return text.casefold() not in _MISSING and any(number(text, d) is not None for d in ".,")


def numbers(texts: Sequence[str], decimal: str) -> tuple[Floats, Mask]:
    """The values of a column's texts, and which are no numbers. One decimal mark serves all."""
    readings = []
    for mark in (decimal, "," if decimal == "." else "."):
        values = [number(text, mark) for text in texts]
        readings.append((np.array(values, float), np.array([v is None for v in values], bool)))
        if None not in values:
            break
    return min(readings, key=lambda reading: reading[1].sum())


def decimal_mark(texts: Sequence[str], separator: str) -> str:
    """The mark that a file favours, which settles cells such as 1,234 and 1.234."""
    marked = [text for text in texts if "." in text or "," in text][:_MARKED_CELLS]
    fits = [(number(text, ".") is not None, number(text, ",") is not None) for text in marked]
    points, commas = fits.count((True, False)), fits.count((False, True))
    if points or commas:
        return "," if commas > points else "."
    has_comma = any("," in text and all(fit) for text, fit in zip(marked, fits, strict=True))
    return "," if separator == ";" and has_comma else "."


def place(text: str) -> int | None:
    """For `2nd choice`, `rank2` or `second`: the place."""
    pattern, found = numbered(text)
    return found[place_slots(pattern)[0]] if found and names_a_place(pattern) else None


@lru_cache(2**14)  # Each layout asks about each heading.
def numbered(text: str) -> tuple[str, list[int]]:
    """The text with `#` for each number and `°` for each ordinal, and those numbers."""
    key = re.sub(r"\b(point|pt)s\b", r"\1", name_key(text.replace("_", " ").replace("#", " ")))
    found = [int(m[1]) if m[1] else _ORDINALS.index(m[3]) + 1 for m in _PLACE.finditer(key)]
    return _PLACE.sub(lambda m: "°" if m[2] or m[3] else "#", key.replace("°", "")), found


def names_a_place(pattern: str) -> bool:
    return pattern.strip(" .") in ("#", "°") or bool(re.search(rf"{_PLACE_WORD}|\btop\b", pattern))


def place_slots(pattern: str) -> list[int]:
    """The indices of a pattern's numbers that could be the place, likeliest first."""
    slots = [found.start() for found in re.finditer("[#°]", pattern)]

    def evidence(slot: int) -> tuple[bool, bool, int]:
        before, after = pattern[: slots[slot]], pattern[slots[slot] :]
        leads, follows = (
            re.match(rf"°\W*({_PLACE_WORD})", after),
            re.search(rf"({_PLACE_WORD})\w*[ .:-]*$", before),
        )
        return bool(leads), bool(follows), slot

    return sorted(range(len(slots)), key=evidence, reverse=True)


def is_ordering(text: str) -> bool:
    """Whether the text has a `>` between two names, unlike `>50` or `<b>bold</b>`."""
    return ">" in text and bool(_ORDERING.search(text)) and not _HTML_TAG.search(text)


def named_items(text: str) -> set[str]:
    """Roughly the names in an ordering, as keys; for telling headings from data."""
    return {name_key(part) for part in re.split(r"[>=;,{}]", text)} - {""}


@lru_cache(2**14)
def heading_words(name: str) -> tuple[str, ...]:
    """Its words and numbers in lower case, also where they run together as in `HomeTeam1`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    spaced = re.sub(r"(?i)\b(best|worst|home|away)(?=team|item|score|goal|win)", r"\1 ", spaced)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def is_display_order(name: str) -> bool:
    """Qualtrics records the order in which it showed the choices, which looks just like ranks."""
    return bool(re.search(r"_do(_|$)", name, re.IGNORECASE))
