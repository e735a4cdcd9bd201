"""What the commands print. Users' text is never markup, and never a terminal control code."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from permlearn._cli.messages import printable


def show_place(entry: Any) -> str:
    """One entry of an ordering: an item, or a tuple of tied items."""
    return " = ".join(map(printable, entry if isinstance(entry, tuple) else [entry]))


def print_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    # In a pipe there is no width to fit, so long names stay on one line.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    console.print(table)


def progress_bar() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
