"""What the commands say on standard error."""

import sys

from permlearn._utils.text import printable


def complain(kind: str, message: str) -> None:
    lines = "\n".join(map(printable, message.split("\n")))
    print(f"permlearn: {kind}: {lines}", file=sys.stderr)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)
