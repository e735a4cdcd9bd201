"""CSV, TSV and similar text, split by Arrow or, where it has quotes, by the csv module."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from permlearn._utils.memory import require_memory
from permlearn._utils.typing import Array
from permlearn.exceptions import BadCellError
from permlearn.io import _cells
from permlearn.io._detect.header import find_header
from permlearn.io._detect.separator import find_separator
from permlearn.io._formats.rows import (
    BYTES_PER_CELL,
    as_block,
    is_filled,
    table_from_blocks,
    table_from_columns,
    without_blanks,
)
from permlearn.io._options import Options
from permlearn.io._table import Record, Table

# A block's rows stay in the processor's cache, and are freed before the garbage collector looks.
_BLOCK_ROWS = 500
_PIECE_BYTES = 2**22
_BYTES_PER_COLUMN = 2**13  # A wide table needs larger pieces, or each has only a few rows.


def read(text: bytes, options: Options) -> Table:
    if declared := re.match(rb'(?i)"?sep=([\t;,|])"?[\t;,]*(?=\n)', text):
        separator = declared[1].decode()
        text = text[declared.end() :]
    else:
        separator = find_separator(text, _split_loosely, options)
    text = _without_padding(text, separator)
    headings, header_line = find_header(_records(text, separator), options.header)
    # In the "lists" layout, lines may be short, since the lists differ in length.
    pads = options.layout == "lists" or (not options.header and options.layout == "positions")
    rest, first_line = _below(text, separator, header_line)
    if rest and _is_plain(rest, separator, len(headings)):
        columns = _split_plain(rest, separator, len(headings))
        lines = np.arange(first_line, first_line + len(columns[0]), dtype=np.uint32)
        table = table_from_columns(
            headings, [column.chunks for column in columns], lines, separator
        )
    else:
        parts = _parsed_rows(text, separator, first_line)
        blocks = (as_block(*part, headings, separator, pads) for part in parts)
        table = table_from_blocks(headings, blocks, separator)
    return without_blanks(table, options.keeps_empty_rows)


def _without_padding(text: bytes, separator: str) -> bytes:
    """Remove spaces after closing quotes, which the strict reader rejects.

    It is needed to find unclosed quotes.
    """
    ends = separator.encode() + b"\n"
    if b'"' not in text or not re.search(rb'" +[%b]' % ends, text):
        return text
    return re.sub(rb'(?<![^%b])( *+"[^"]*+(?:""[^"]*+)*+") *' % ends, rb"\1", text)


def _reader(text: bytes, separator: str) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="\n")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _below(text: bytes, separator: str, header_line: int) -> tuple[bytes, int]:
    """The text after the row that starts on that line, and the number of its first line."""
    reader = _reader(text, separator)
    while reader.line_num < header_line:
        next(reader)
    return text[sum(map(len, islice(io.BytesIO(text), reader.line_num))) :], reader.line_num + 1


def _is_plain(text: bytes, separator: str, width: int) -> bool:
    """Whether every line has all its cells, and no quote: Arrow swallows one that is not closed."""
    marks = text.translate(None, bytes(set(range(256)) - {0, *f'{separator}"\n'.encode()}))
    return marks == f"{separator * (width - 1)}\n".encode() * (len(marks) // width)


def _split_plain(text: bytes, separator: str, width: int) -> list[Any]:
    from pyarrow import csv as arrow_csv

    require_memory(BYTES_PER_CELL * width * text.count(b"\n"), "The table", "Split it.")
    names = list(map(str, range(width)))
    # A block must hold a whole line, so a file with a very long one is read in one piece.
    for block_size in (max(_PIECE_BYTES, _BYTES_PER_COLUMN * width), len(text) + 1):
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.BufferReader(text),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=min(block_size, 2**31 - 1), column_names=names
                ),
                arrow_csv.ParseOptions(
                    delimiter=separator, quote_char=False, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
                ),
            )
            return list(table.columns)
    raise BadCellError("The file cannot be split into cells. Save it again as CSV.")


def _parsed_rows(
    text: bytes, separator: str, first_line: int
) -> Iterator[tuple[Array, list[list[str]]]]:
    """Yield blocks of rows, each with its rows' line numbers."""
    reader = _reader(text, separator)
    n_read = first_line - 1
    try:
        while reader.line_num < n_read:
            next(reader)
        while rows := list(islice(reader, _BLOCK_ROWS)):
            lines = np.arange(n_read + 1, n_read + 1 + len(rows), dtype=np.uint32)
            if reader.line_num > n_read + len(rows):  # Some cells hold line breaks.
                lines[1:] += np.cumsum(
                    ["".join(row).count("\n") for row in rows[:-1]], dtype=np.uint32
                )
            yield lines, rows
            n_read = reader.line_num
    except csv.Error:
        # Parse again row by row, for an error that gives the row's line.
        sum(1 for _ in _records(text, separator))
        raise


def _records(text: bytes, separator: str) -> Iterator[Record]:
    """The rows that are not blank, one at a time."""
    reader = _reader(text, separator)
    start = 1
    try:
        for cells in reader:
            if is_filled(cells):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        value = _cells.show(text.split(b"\n", start)[start - 1].decode())
        raise BadCellError(
            f"Line {start}: {value} cannot be split into cells ({error}). "
            'Close every quote, and write a quote inside a quoted value as "".'
        ) from None


def _split_loosely(text: bytes, separator: str) -> Iterator[Record]:
    return _records(_without_padding(text, separator), separator)
