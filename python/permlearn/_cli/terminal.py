"""What the commands print, and their progress."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from permlearn._utils.text import printable


def print_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False))


def text_width() -> int | None:
    """In a pipe there is no width to fit, so long names stay on one line."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def progress_bar() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False)


@contextmanager
def showing_steps() -> Iterator[Callable[[str], None]]:
    """Show a progress bar of unknown length.

    Yields a function that sets the current step's name.
    """
    with progress_bar() as progress:
        task = progress.add_task("Reading", total=None)
        yield lambda step: progress.update(task, description=printable(step))
        progress.update(task, description="Done", total=1, completed=1)
