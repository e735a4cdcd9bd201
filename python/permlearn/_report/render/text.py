"""A report as plain text. Users' text is never markup, and never a terminal's control code."""

import io
import textwrap
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from permlearn._report.contents import Contents
from permlearn._report.render import grids
from permlearn._report.render.grids import Grid
from permlearn._utils.text import listed, printable

_MOST_STYLED_ROWS = 2000  # rich lays out only about a thousand rows a second.
_MOST_CLIQUES = 5
_MOST_IN_A_CLIQUE = 12


def render(report: Contents, width: int | None = None) -> str:
    """Without a width, no line is broken."""
    return join(list(_blocks(report)), width)


def join(blocks: list[str | list[str] | Grid], width: int | None) -> str:
    """Paragraphs, lists of lines and tables, with a blank line between them."""
    texts = []
    for block in filter(None, blocks):
        if isinstance(block, Grid):
            texts.append(_table(block, width))
        else:
            lines = map(printable, filter(None, [block] if isinstance(block, str) else block))
            texts.append("\n".join(textwrap.fill(line, width) if width else line for line in lines))
    return "\n\n".join(texts)


def _blocks(report: Contents) -> Iterator[str | list[str] | Grid]:
    yield [report.headline, f"{grids.scope(report)}."]
    yield grids.standings(report)
    if report.coefficients is not None and len(report.coefficients):
        yield grids.coefficients(report.coefficients)
    if report.history is not None:
        yield "The leaders' scores over time:"
        yield grids.history(report, report.history)
    if report.peaks is not None:
        yield "The highest peaks:"
        yield grids.peaks(report, report.peaks)
    if report.predictions is not None:
        yield grids.predictions(report.predictions)
    if report.next_pairs is not None:
        yield "To compare next:"
        yield grids.pairs(report.next_pairs)
    if report.item_comparison is not None:
        cliques = report.item_comparison.cliques
        lines = [grids.item_verdict(report)]
        for clique in cliques[:_MOST_CLIQUES]:
            lines.append(f"Not told apart: {listed(clique, _MOST_IN_A_CLIQUE)}.")
        if len(cliques) > _MOST_CLIQUES:
            lines.append(f"There are {len(cliques):,} such runs in all.")
        yield lines
    if report.groups:
        yield [
            f"{name} ({grids.scope(own)}): {own.headline}" for name, own in report.groups.items()
        ]
        yield f"{grids.group_verdict(report)} Places in each group:".strip()
        yield grids.group_places(report)
        yield report.group_notes
    yield [*report.notes, grids.proof(report)]


def _table(grid: Grid, width: int | None) -> str:
    headings, *rows = [list(map(printable, line)) for line in [grid.headings, *grid.rows]]
    if len(rows) > _MOST_STYLED_ROWS:
        return "\n".join("\t".join(line) for line in [headings, *rows])
    columns = (
        Column(Text(heading), overflow="fold", justify="left" if at < grid.n_left else "right")
        for at, heading in enumerate(headings)
    )
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for row in rows:
        table.add_row(*map(Text, row))
    out = io.StringIO()
    Console(file=out, width=width or 10_000, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in out.getvalue().rstrip().split("\n"))
