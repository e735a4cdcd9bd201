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

_MOST_STYLED_ROWS = 2000  # rich lays out only about a thousand rows a second.


def show_place(entry: Any) -> str:
    """One entry of an ordering: an item, or a tuple of tied items."""
    return " = ".join(map(printable, entry if isinstance(entry, tuple) else [entry]))


def print_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], n_left: int = 2) -> None:
    """The columns after the first `n_left` are aligned to the right."""
    lines = list(rows)
    if len(lines) > _MOST_STYLED_ROWS:
        print("\n".join("\t".join(line) for line in [list(map(printable, headings)), *lines]))
        return
    columns = (
        Column(
            Text(printable(heading)), overflow="fold", justify="left" if at < n_left else "right"
        )
        for at, heading in enumerate(headings)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for line in lines:
        table.add_row(*map(Text, line))
    _console().print(table)


def print_paragraph(text: str) -> None:
    _console().print(Text(printable(text)))


def _console() -> Console:
    # In a pipe there is no width to fit, so long names stay on one line.
    return Console(width=None if sys.stdout.isatty() else 10_000)


def show_span(best: int, worst: int) -> str:
    return str(best) if best == worst else f"{best}-{worst}"


def progress_bar() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
