"""Short labels for long names, as plots need them."""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from permlearn._utils.text import printable


def short_labels(names: Iterable[Any], longest: int) -> list[str]:
    """Labels of about `longest` characters at most, all different, with no control code."""
    texts = [printable(" ".join(str(name).split())) for name in names]
    labels = [_without_middle(text, longest) for text in texts]
    for group in _equal_labels(labels):
        # Show the part in which they differ, after a little of their common start.
        shared = len(os.path.commonprefix([texts[at] for at in group]))  # noqa: RUF071
        for at in group:
            text = texts[at]
            # Resume at the word in which they differ, or within it if it is long.
            start = text.rfind(" ", 0, shared) + 1
            if shared - start >= longest // 4:
                start = shared - longest // 8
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
