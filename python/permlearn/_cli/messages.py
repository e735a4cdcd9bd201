"""Errors and warnings, and the one rule that keeps users' text from steering a terminal."""

import re
import sys
from typing import Any

# Control codes, line separators, and the marks that change the direction of what follows.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def printable(value: Any) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def complain(kind: str, message: str) -> None:
    lines = "\n".join(map(printable, message.split("\n")))
    print(f"permlearn: {kind}: {lines}", file=sys.stderr)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def counted(number: float, noun: str) -> str:
    return f"{number:,.15g} {noun}{'' if number == 1 else 's'}"
