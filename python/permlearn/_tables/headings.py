"""The words of a column's heading, and what they say about identifiers."""

import re
from functools import lru_cache
from typing import Any

ID_WORDS = frozenset({"id", "uid", "uuid", "idx", "rowid", "rownum"})
# A heading of only these words may be over row numbers: "index", but not "body mass index".
ROW_WORDS = frozenset(
    {
        *("row", "index", "no", "nr", "num", "number", "n", "unnamed", "line", "record", "case"),
        *("obs", "serial", "key", "identifier", "respondent", "participant", "response", "subject"),
    }
)


@lru_cache(2**14)
def heading_words(name: str) -> tuple[str, ...]:
    """Its words and numbers in lower case, also where they run together as in `HomeTeam1`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    spaced = re.sub(r"(?i)\b(best|worst|home|away)(?=team|item|score|goal|win)", r"\1 ", spaced)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def says_identifier(name: Any) -> bool:
    """Whether its first or last word is "id", or the like."""
    words = _words_without_numbers(name)
    return bool(words) and not ID_WORDS.isdisjoint((words[0], words[-1]))


def may_number_rows(name: Any) -> bool:
    """Whether it is blank, or as vague as "index" or "response"."""
    if not isinstance(name, str):
        return False
    words = _words_without_numbers(name)
    if not words:
        return name.strip() in ("", "#")
    return ROW_WORDS.issuperset(words) and words != ["n"]


def _words_without_numbers(name: Any) -> list[str]:
    if not isinstance(name, str):
        return []
    return [word for word in heading_words(name) if not word.isdigit()]
