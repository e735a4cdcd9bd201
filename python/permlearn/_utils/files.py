"""Writes a file whole or not at all."""

import os
import shutil
from contextlib import suppress
from os import PathLike
from pathlib import Path
from uuid import uuid4


def write_whole(path: str | PathLike[str], content: bytes) -> None:
    """Replace the file in one step, so that a failure leaves it as it was."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is not a regular file.")
    temporary = target.with_name(f".permlearn-{uuid4().hex}")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        # It is gone already after a success, and a failure to remove it must not hide the cause.
        with suppress(OSError):
            temporary.unlink()
