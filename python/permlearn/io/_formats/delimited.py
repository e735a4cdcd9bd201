"""CSV, TSV and similar text.

The csv module reads the top of the file. Arrow, which is several times faster but takes neither
ragged rows nor spaces around quotes, reads the rest if it is regular.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from permlearn._utils.names import name_key
from permlearn.io import _cells
from permlearn.io._formats.header import TOP_ROWS, split_header
from permlearn.io._formats.rows import (
    first_records,
    is_filled,
    recurs,
    table_from_arrays,
    table_from_records,
    without_blanks,
)
from permlearn.io._options import Options
from permlearn.io._table import SAMPLE_ROWS, Heading, Record, Table

_SEPARATORS = "\t;,|"
_BLOCK_BYTES = 2**22


def read(text: bytes, options: Options) -> Table:
    if declared := re.match(rb'(?i)"?sep=([\t;,|])"?[\t;,]*(?=\n)', text):
        text, separator = text[declared.end() :], declared[1].decode()
    else:
        separator = _find_separator(text, options)
    headings, records = split_header(_records(text, separator), options.header)
    sample = list(first_records(records, SAMPLE_ROWS))
    table = _read_regular(text, separator, headings, sample) if sample else None
    # Lists of differing lengths may simply end their lines early.
    pads = options.layout == "lists" or (not options.header and options.layout == "positions")
    return without_blanks(
        table or table_from_records(headings, chain(sample, records), separator, pads=pads)
    )


def _read_regular(
    text: bytes, separator: str, headings: list[Heading], sample: list[Record]
) -> Table | None:
    """The table, if each line is one row with a cell for every heading."""
    first_line, rows = sample[0][0], [cells for _, cells in sample]
    start, mark = sum(map(len, islice(io.BytesIO(text), first_line - 1))), separator.encode()
    if any(len(cells) != len(headings) for cells in rows):
        return None
    if text.find(b'"', start) >= 0:
        is_padded = re.search(
            rb'"(?: +[%b\n]|(?<=[%b\n ] "))' % (mark, mark), text[start - 1 if start else 0 :]
        )
        if is_padded or text.count(b'"', start) % 2:
            return None
    coded = pa.dictionary(pa.int32(), pa.large_string())
    types = {
        str(j): coded if recurs(cells) else pa.large_string()
        for j, cells in enumerate(zip(*rows, strict=True))
    }
    # Each column of each block has a fixed cost, so a wide table takes larger blocks.
    block_size = _BLOCK_BYTES * min(1 + len(headings) // 1000, 256)
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(text)[start:],
            pyarrow.csv.ReadOptions(
                column_names=list(types), use_threads=False, block_size=block_size
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
            pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
    if cells.num_rows != text.count(b"\n", start):
        return None
    arrays = map(_joined, cells.columns)
    lines = np.arange(first_line, first_line + cells.num_rows, dtype=np.uint32)
    return table_from_arrays(headings, arrays, lines, rows, separator)


def _joined(column: Any) -> Any:
    """One array. The blocks' dictionaries go end to end, as merging a million ids is slow."""
    if column.num_chunks == 1:
        return column.chunk(0)
    if not pa.types.is_dictionary(column.type):
        return column.combine_chunks()
    values = pa.concat_arrays([chunk.dictionary for chunk in column.chunks])
    codes, row, offset = np.empty(len(column), np.min_scalar_type(-1 - len(values))), 0, 0
    for chunk in column.chunks:
        codes[row : row + len(chunk)] = chunk.indices.to_numpy() + offset
        row, offset = row + len(chunk), offset + len(chunk.dictionary)
    return pa.DictionaryArray.from_arrays(codes, values, safe=False)


def _records(text: bytes, separator: str) -> Iterator[Record]:
    """The rows that are not blank."""
    # The strict reader, which notices a quote left open, objects to spaces after a closed one.
    padding = re.compile(rf'" +(?=[{separator}\n])')
    lines = (
        padding.sub('"', line) if '" ' in line else line
        for line in map(bytes.decode, io.BytesIO(text))
    )
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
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
    """The one that cuts the most rows into the same number of cells."""
    scores = {}
    present = [separator for separator in _SEPARATORS if separator.encode() in text]
    for separator in present:
        rows: list[list[str]] = []
        with suppress(ValueError):  # Quotes look misplaced under the wrong separator.
            rows.extend(cells for _, cells in first_records(_records(text, separator), TOP_ROWS))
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
    # Headings recur too, but within one column: that which says who won.
    are_outcomes = len(recurring) > 1 and len({j for j, cell in below if cell in cells}) == 1
    is_alone = not any(len(row) > 1 for row in rows[first + 1 :])
    if is_alone or (2 * len(recurring) >= len(cells) and not are_outcomes):
        return True
    return any(_cells.is_ordering(c) or _cells.is_number(c) for c in rows[first][:1]) or any(
        cell.count("{") != cell.count("}") for cell in cells
    )
