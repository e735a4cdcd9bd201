"""Names: when two spellings are one, the order in which they are listed, and short labels."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any


def tidy(text: str) -> str:
    """Strip stray spaces, and normalise accents to one Unicode form."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "").strip()


def name_key(name: str) -> str:
    """A key that is equal for two spellings of one name."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", tidy(name))
    key = " ".join(name.casefold().split())
    return key.rstrip(". ") or key


def natural_key(item: Hashable) -> tuple[Any, ...]:
    """Sort key that puts numbers first, by value, and then `L2` before `L10`."""
    if isinstance(item, Real):
        return (0, item)
    text = str(item)
    parts = re.split(r"([0-9]+)", text.casefold())
    # Digits compare by length and then as text, because int() refuses very long numbers.
    digits = [part.lstrip("0") for part in parts[1::2]] + [""]
    return (1, [(word, len(d), d) for word, d in zip(parts[::2], digits, strict=True)], text)


def natural_order(items: Iterable[Any]) -> list[Any]:
    items = list(items)
    return sorted(items, key=None if set(map(type, items)) <= {int} else natural_key)


def short_labels(names: Iterable[Any], longest: int) -> list[str]:
    """Labels of about `longest` characters at most, all different."""
    texts = [" ".join(str(name).split()) for name in names]
    labels = [_without_middle(text, longest) for text in texts]
    for group in _equal_labels(labels):
        # Show the part in which they differ, after a little of their common start.
        shared = len(os.path.commonprefix([texts[at] for at in group]))  # noqa: RUF071
        for at in group:
            text, start = texts[at], texts[at].rfind(" ", 0, shared) + 1
            start = start if shared - start < longest // 4 else shared - longest // 8
            if len(text) > longest and start > longest // 3:
                text = f"{text[: longest // 3]}…{text[start:]}"
            labels[at] = text if len(text) <= longest else f"{text[: longest - 1]}…"
    while groups := _equal_labels(labels):
        for number, at in enumerate(groups[0], start=1):
            labels[at] += f" ({number})"
    return labels


def _without_middle(text: str, longest: int) -> str:
    """Names often differ only at one end."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def _equal_labels(labels: list[str]) -> list[list[int]]:
    places = defaultdict(list)
    for at, label in enumerate(labels):
        places[label].append(at)
    return [group for group in places.values() if len(group) > 1]
