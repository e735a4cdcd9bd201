"""Writes a file whole or not at all."""

from os import PathLike
from pathlib import Path
from uuid import uuid4

import safer


def write_whole(path: str | PathLike[str], content: bytes) -> None:
    """Replace the file in one step, so that a failure leaves it as it was."""
    target = Path(path).resolve()
    # With a name of our own, the temporary file is made under the umask, and not as 0600.
    temporary = str(target.with_name(f".permlearn-{uuid4().hex}"))
    with safer.open(target, "wb", temp_file=temporary) as file:
        file.write(content)
