"""CSV, TSV and similar text, split by the csv module."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn._utils.typing import Array
from permlearn.io import _cells
from permlearn.io._formats.header import TOP_ROWS, find_header
from permlearn.io._formats.rows import (
    Block,
    as_block,
    first_records,
    is_filled,
    table_from_blocks,
    without_blanks,
)
from permlearn.io._options import Options
from permlearn.io._table import Record, Table

_SEPARATORS = "\t;,|"
# A block's rows stay in the processor's cache, and are freed before the garbage collector looks.
_BLOCK_ROWS = 500
_TOP_BYTES, _PIECE_BYTES = 2**20, 2**19


def read(text: bytes, options: Options) -> Table:
    if declared := re.match(rb'(?i)"?sep=([\t;,|])"?[\t;,]*(?=\n)', text):
        text, separator = text[declared.end() :], declared[1].decode()
    else:
        separator = _find_separator(text, options)
    text = _without_padding(text, separator)
    headings, header_line = find_header(_records(text, separator), options.header)
    # In the "lists" layout, lines may be short, since the lists differ in length.
    pads = options.layout == "lists" or (not options.header and options.layout == "positions")
    rest, first_line = _below(text, separator, header_line)
    blocks = _plain_blocks(rest, separator, first_line, len(headings)) or (
        as_block(*part, headings, separator, pads)
        for part in _parsed_rows(text, separator, first_line)
    )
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


def _plain_blocks(
    text: bytes, separator: str, first_line: int, width: int
) -> Iterator[Block] | None:
    """A fast path for text with no quotes and the same number of cells on every line."""
    marks = text.translate(None, bytes(set(range(256)) - {0, *f'{separator}"\n'.encode()}))
    if marks != f"{separator * (width - 1)}\n".encode() * (len(marks) // width):
        return None

    def blocks() -> Iterator[Block]:
        start, line, to_spaces = 0, first_line, bytes.maketrans(f"{separator}\n".encode(), b"  ")
        while piece := text[start : text.find(b"\n", start + _PIECE_BYTES) + 1 or None]:
            chars = np.frombuffer(piece, np.uint8)
            ends = np.flatnonzero((chars == ord(separator)) | (chars == ord("\n"))) + 1
            # Each cell keeps its separator as a space, which is trimmed later.
            buffers = pa.py_buffer(np.append(0, ends)), pa.py_buffer(piece.translate(to_spaces))
            n_rows = len(ends) // width
            yield (
                np.arange(line, line + n_rows, dtype=np.uint32),
                pa.LargeStringArray.from_buffers(len(ends), *buffers),
            )
            start, line = start + len(piece), line + n_rows

    return blocks()


def _parsed_rows(
    text: bytes, separator: str, first_line: int
) -> Iterator[tuple[Array, list[list[str]]]]:
    """Yield blocks of rows, each with its rows' line numbers."""
    reader, n_read = _reader(text, separator), first_line - 1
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
    reader, start = _reader(text, separator), 1
    try:
        for cells in reader:
            if is_filled(cells):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        value = _cells.show(text.split(b"\n", start)[start - 1].decode())
        raise ValueError(
            f"Line {start}: {value} cannot be split into cells ({error}). "
            'Close every quote, and write a quote inside a quoted value as "".'
        ) from None


def _find_separator(text: bytes, options: Options) -> str:
    """The separator that splits the most rows into the same number of cells."""
    scores = {}
    present = [separator for separator in _SEPARATORS if separator.encode() in text]
    top = text[: text.find(b"\n", _TOP_BYTES) + 1 or None]
    for separator in present:
        rows: list[list[str]] = []
        records = _records(_without_padding(top, separator), separator)
        with suppress(ValueError):  # Quotes look misplaced under the wrong separator.
            rows.extend(cells for _, cells in first_records(records, TOP_ROWS))
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        # Without a header, B;A;C; can be told from three cells only by the layout.
        is_cell = (
            separator == ";"
            and not options.header
            and options.layout == "order"
            and all(len(row) > 1 and not row[-1] for row in rows)
        )
        if widths and not is_cell and not _splits_only_values(rows):
            scores[separator] = max((n, len(rows[0]) > 1, width) for width, n in widths.items())
    if scores:
        return max(scores, key=scores.__getitem__)
    # A single column: its cells may hold the other separators without quotes.
    return next((s for s in _SEPARATORS if s not in present), "\t")


def _splits_only_values(rows: list[list[str]]) -> bool:
    """Whether the first row that is split is data under a one-cell header: `B;A;C;`, `b>{a,c}`."""
    first = next(i for i, cells in enumerate(rows) if len(cells) > 1)
    if first == 0:
        return False
    cells = {name_key(cell) for cell in rows[first]} - {""}
    below = {(j, name_key(cell)) for row in rows[first + 1 :] for j, cell in enumerate(row)}
    recurring = {cell for _, cell in below} & cells
    # A heading may recur in the data, but only in the column that names the winner.
    are_outcomes = len(recurring) > 1 and len({j for j, cell in below if cell in cells}) == 1
    is_alone = not any(len(row) > 1 for row in rows[first + 1 :])
    if is_alone or (2 * len(recurring) >= len(cells) and not are_outcomes):
        return True
    return any(_cells.is_ordering(c) or is_number(c) for c in rows[first][:1]) or any(
        cell.count("{") != cell.count("}") for cell in cells
    )
