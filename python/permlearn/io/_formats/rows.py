"""From rows of cells to the columns of a table."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from permlearn._utils.typing import Array
from permlearn.io import _cells
from permlearn.io._table import SAMPLE_ROWS, UNNAMED, Heading, Record, Table, make_column

_ROWS_FOR_DECIMAL_MARK = 50
_MOST_CELLS, _LEAST_RECORDS = 20_000, 8


def is_filled(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def first_records(records: Iterable[Record], most: int) -> Iterator[Record]:
    """Up to `most`, and fewer of a wide table, whose cells would take too long to look at."""
    for count, record in enumerate(records, 1):
        yield record
        if count >= min(most, max(_LEAST_RECORDS, _MOST_CELLS // len(record[1]))):
            return


def recurs(sample: Sequence[str]) -> bool:
    """Whether listing each text once saves more than looking for repeats costs."""
    return len(set(sample)) <= len(sample) / 2


def table_from_records(
    headings: list[Heading], records: Iterable[Record], separator: str = ",", *, pads: bool = False
) -> Table:
    """The table of these rows. Unless it `pads` them, each needs a cell for every heading."""
    width, lines, rows = len(headings), [], []
    named = [j + 1 for j, heading in enumerate(headings) if not heading.name.startswith(UNNAMED)]
    for line, cells in records:
        if len(cells) != width:
            if (len(cells) < max(named, default=width) and not pads) or is_filled(cells[width:]):
                raise ValueError(
                    f"Line {line} has {len(cells)} cells, but the header has {width}: "
                    f"{_cells.show(separator.join(cells))}. Give every column a cell, if only an "
                    f"empty one, and put quotes around a value that holds {separator!r}."
                )
            cells = (cells + [""] * width)[:width]  # Only separators at the end of a line differ.
        lines.append(line)
        # As tuples of text, which the garbage collector need not keep visiting.
        rows.append(tuple(cells))
    if not rows:
        names = _cells.show_all([heading.name for heading in headings])
        raise ValueError(f"The file has no rows of data below its header, {names}.")
    arrays = []
    for j in range(width):
        column = [row[j] for row in rows]
        array = pa.array(column, pa.large_string())
        arrays.append(array.dictionary_encode() if recurs(column[:SAMPLE_ROWS]) else array)
    return table_from_arrays(headings, arrays, np.array(lines), rows, separator)


def table_from_arrays(
    headings: list[Heading],
    arrays: Iterable[Any],
    lines: Array,
    first_rows: Sequence[Sequence[str]],
    separator: str,
) -> Table:
    top = [cell.strip() for row in first_rows[:_ROWS_FOR_DECIMAL_MARK] for cell in row]
    decimal = _cells.decimal_mark(top, separator)
    return [make_column(*parts, lines, decimal) for parts in zip(headings, arrays, strict=True)]


def without_blanks(table: Table) -> Table:
    """Without the rows and the unnamed columns that hold nothing."""
    blank = np.logical_and.reduce([column.is_empty for column in table])
    if blank.all():
        raise ValueError("The file has no rows of data below its header.")
    if blank.any():
        table = [column.take(~blank) for column in table]
    return [c for c in table if not (c.name.startswith(UNNAMED) and c.is_empty.all())]
