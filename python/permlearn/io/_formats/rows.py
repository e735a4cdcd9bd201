"""From rows of cells to the columns of a table."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from permlearn._tables.numbers import decimal_mark
from permlearn._utils.memory import require_memory
from permlearn._utils.spelling import option
from permlearn._utils.typing import Array
from permlearn.exceptions import BadCellError, NoRankingsError
from permlearn.io import _cells
from permlearn.io._table import SAMPLE_ROWS, UNNAMED, Heading, Record, Table, make_column

# Some rows' lines, and an Arrow array of their cells, row by row.
Block: TypeAlias = tuple[Array, Any]

BYTES_PER_CELL = 16
_ROWS_PER_PART = 20_000
_ROWS_FOR_DECIMAL_MARK = 50
_MOST_CELLS = 20_000


def is_filled(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def table_from_records(headings: list[Heading], records: Iterable[Record]) -> Table:
    listed = list(records)
    lines = np.array([line for line, _ in listed])
    rows = [cells for _, cells in listed]
    return table_from_blocks(headings, [as_block(lines, rows, headings)] if rows else [])


def as_block(
    lines: Array,
    rows: list[list[str]],
    headings: list[Heading],
    separator: str = ",",
    pads: bool = False,
) -> Block:
    """Convert rows to a block. Each needs a cell for every heading, unless `pads` is set."""
    width = len(headings)
    if set(map(len, rows)) != {width}:
        named = [j + 1 for j, one in enumerate(headings) if not one.name.startswith(UNNAMED)]
        least = 0 if pads else max(named, default=width)
        rows = [_fitted(*row, least, width, separator) for row in zip(lines, rows, strict=True)]
    # Arrow splits one long text far faster than it takes many short ones.
    joined = pa.array(["\0".join(map("\0".join, rows))], pa.large_string())
    if len(cells := pc.split_pattern(joined, "\0").values) > len(rows) * width:
        line = next(n for n, row in zip(lines, rows, strict=True) if "\0" in "".join(row))
        raise ValueError(f"Line {line} holds a NUL. Is the file's {option('encoding')} right?")
    return lines, cells


def table_from_blocks(
    headings: list[Heading], blocks: Iterable[Block], separator: str = ","
) -> Table:
    width = len(headings)
    lines = []
    pending = []
    parts = []
    n_cells = 0
    for own_lines, cells in blocks:
        lines.append(own_lines)
        pending.append(cells)
        if sum(map(len, pending)) >= _ROWS_PER_PART * width:
            n_cells += sum(map(len, pending))
            require_memory(BYTES_PER_CELL * n_cells, "The table", "Split it.")
            parts.append(_split(pending, width))
    if not lines:
        names = _cells.show_all([heading.name for heading in headings])
        raise NoRankingsError(f"The file has no rows of data below its header, {names}.")
    if pending:
        parts.append(_split(pending, width))
    columns = [list(pieces) for pieces in zip(*parts, strict=True)]
    return table_from_columns(headings, columns, np.concatenate(lines), separator)


def table_from_columns(
    headings: list[Heading], columns: list[list[Any]], lines: Array, separator: str
) -> Table:
    """Each column comes in pieces, which are Arrow arrays of text."""
    n_rows = max(1, min(_ROWS_FOR_DECIMAL_MARK, _MOST_CELLS // len(headings)))
    top = [cell.strip() for pieces in columns for cell in pieces[0][:n_rows].to_pylist()]
    decimal = decimal_mark(top, separator)
    return [
        make_column(heading, _joined(pieces), lines, "." if heading.has_points else decimal)
        for heading, pieces in zip(headings, columns, strict=True)
    ]


def _fitted(line: int, cells: list[str], least: int, width: int, separator: str) -> list[str]:
    """Fit a row to the table's width.

    It may be blank, or have too few or too many trailing separators.
    """
    if (len(cells) < least and is_filled(cells)) or is_filled(cells[width:]):
        raise BadCellError(
            f"Line {line} has {len(cells)} cells, but the header has {width}: "
            f"{_cells.show(separator.join(cells))}. Give every column a cell, if only an "
            f"empty one, and put quotes around a value that holds {separator!r}."
        )
    return (cells + [""] * width)[:width]


def _split(pending: list[Any], width: int) -> list[Any]:
    """Empty the list of blocks' cells into an array for each column."""
    flat = pa.concat_arrays(pending)
    pending.clear()
    n_rows = len(flat) // width
    by_column = flat.take(np.arange(len(flat)).reshape(n_rows, width).T.ravel())
    return [_coded(by_column[j * n_rows : (j + 1) * n_rows]) for j in range(width)]


def _coded(texts: Any) -> Any:
    """As a dictionary, if the texts repeat enough for that to pay."""
    if len(texts) <= SAMPLE_ROWS or pa.types.is_dictionary(texts.type):
        return texts
    recurs = len(texts[:SAMPLE_ROWS].unique()) <= SAMPLE_ROWS / 2
    return texts.dictionary_encode() if recurs else texts


def _joined(arrays: list[Any]) -> Any:
    """Concatenate dictionary arrays without unifying them, which is slow for a million ids."""
    arrays = list(map(_coded, arrays))
    if len(arrays) == 1:
        return arrays[0]
    values = [getattr(array, "dictionary", array) for array in arrays]
    offsets = np.cumsum([0, *map(len, values)])
    codes = [
        offset + (array.indices.to_numpy() if own is not array else np.arange(len(array)))
        for array, own, offset in zip(arrays, values, offsets.tolist(), strict=False)
    ]
    joined = np.concatenate(codes, dtype=np.min_scalar_type(-1 - offsets[-1]))
    return pa.DictionaryArray.from_arrays(joined, pa.concat_arrays(values), safe=False)


def without_blanks(table: Table, keeps_rows: bool) -> Table:
    """Drop empty unnamed columns, and empty rows unless `keeps_rows` is set."""
    blank = np.logical_and.reduce([column.is_empty for column in table])
    if blank.all():
        raise NoRankingsError("The file has no rows of data below its header.")
    if keeps_rows and not blank[::2].all():  # Otherwise the file is only double-spaced.
        blank[: len(blank) - blank[::-1].argmin()] = False
    if blank.any():
        table = [column.take(~blank) for column in table]
    return [c for c in table if not (c.name.startswith(UNNAMED) and c.is_empty.all())]
