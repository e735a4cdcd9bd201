"""Tables from delimited text, or from the rows of another format.

The csv module reads the top of the file, and checks the rows where they are irregular; pandas'
C parser, which would pad a short row in silence, converts the cells.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from permlearn.io import _cells
from permlearn.io._header import UNNAMED, find_header
from permlearn.io._parse import parse_columns
from permlearn.io._table import (
    SAMPLE_ROWS,
    Heading,
    Record,
    Table,
)

_SEPARATORS = "\t;,|"
_TOP_ROWS = 50  # Enough to hold any title, the header and some data.


def read_delimited(text: bytes) -> Table:
    """The table in CSV, TSV or similar text."""
    if declared := re.match(rb'(?i)"?sep=([\t;,|])"?[\t;,]*(?=\n)', text):
        text, separator = text[declared.end() :], declared[1].decode()
    else:
        separator = _find_separator(text)
    headings, records = _split_header(_records(text, separator))
    sample = list(islice(records, SAMPLE_ROWS))
    if len(sample) == SAMPLE_ROWS:
        first_line = sample[0][0]
        if n_rows := _count_regular_rows(text, first_line, separator, len(headings)):
            body = memoryview(text)[_line_start(text, first_line) :]
            lines = np.arange(first_line, first_line + n_rows, dtype=np.uint32)
            return _without_blanks(parse_columns(headings, body, lines, sample, separator))
    return _without_blanks(table_from_records(headings, chain(sample, records), separator))


def read_grid(records: Iterable[Record]) -> Table:
    """The table in a sheet, whose rows end at their last filled cell."""
    rows = [record for record in records if _is_filled(record[1])]
    width = max((len(cells) for _, cells in rows), default=0)
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in rows)
    return _without_blanks(table_from_records(*_split_header(padded)))


def table_from_records(
    headings: list[Heading], records: Iterable[Record], separator: str = ","
) -> Table:
    """The table of these rows, each of which must have a cell for every heading."""
    width = len(headings)
    named_width = max(
        (j + 1 for j, heading in enumerate(headings) if not heading.name.startswith(UNNAMED)),
        default=width,
    )
    body = io.StringIO()
    writer = csv.writer(body, delimiter=separator, lineterminator="\n")
    lines: list[int] = []
    sample: list[Record] = []
    for line, cells in records:
        if len(cells) != width:
            if len(cells) < named_width or _is_filled(cells[width:]):
                raise ValueError(
                    f"Line {line} has {len(cells)} cells, but the header has {width}: "
                    f"{_cells.show(separator.join(cells))}. Give every column a cell, if only an "
                    f"empty one, and put quotes around a value that holds {separator!r}."
                )
            cells = (cells + [""] * width)[:width]  # Only separators at the end of a line differ.
        writer.writerow(cells)
        lines.append(line)
        if len(sample) < SAMPLE_ROWS:
            sample.append((line, cells))
    if not lines:
        names = _cells.show_all([heading.name for heading in headings])
        raise ValueError(f"The file has no rows of data below its header, {names}.")
    return parse_columns(
        headings, memoryview(body.getvalue().encode()), np.array(lines), sample, separator
    )


def _is_filled(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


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
            if _is_filled(cells):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        value = _cells.show(text.split(b"\n", start)[start - 1].decode())
        raise ValueError(
            f"Line {start}: {value} cannot be split into cells ({error}). "
            'Close every quote, and write a quote inside a quoted value as "".'
        ) from None


def _split_header(records: Iterator[Record]) -> tuple[list[Heading], Iterator[Record]]:
    top = list(islice(records, _TOP_ROWS))
    if not top:
        raise ValueError("The file is empty.")
    headings, n_before_data = find_header(top)
    return headings, chain(top[n_before_data:], records)


def _find_separator(text: bytes) -> str:
    """The one that cuts the most rows into the same number of cells."""
    scores = {}
    for separator in _SEPARATORS:
        rows: list[list[str]] = []
        with suppress(ValueError):  # Quotes look misplaced under the wrong separator.
            rows.extend(cells for _, cells in islice(_records(text, separator), _TOP_ROWS))
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if widths and not _splits_only_values(rows):
            scores[separator] = max((n, len(rows[0]) > 1, width) for width, n in widths.items())
    if scores:
        return max(scores, key=scores.__getitem__)
    # A single column: its cells may hold the other separators without quotes.
    return next((s for s in _SEPARATORS if s.encode() not in text), "\t")


def _splits_only_values(rows: list[list[str]]) -> bool:
    """Whether the first row that is split is data under a one-cell header: `B;A;C;`, `b>{a,c}`."""
    first = next(i for i, cells in enumerate(rows) if len(cells) > 1)
    if first == 0:
        return False
    cells = {_cells.name_key(cell) for cell in rows[first]} - {""}
    below = {_cells.name_key(cell) for row in rows[first + 1 :] for cell in row}
    if not any(len(row) > 1 for row in rows[first + 1 :]) or 2 * len(cells & below) >= len(cells):
        return True
    return any(_cells.is_ordering(c) or _cells.is_number(c) for c in rows[first][:1]) or any(
        cell.count("{") != cell.count("}") for cell in cells
    )


def _line_start(text: bytes, line: int) -> int:
    return sum(map(len, islice(io.BytesIO(text), line - 1)))


def _count_regular_rows(text: bytes, first_line: int, separator: str, width: int) -> int:
    """The number of lines from this one on if each is plainly a row of `width` cells, else 0."""
    structure = f'{separator}\n"'.encode()
    skeleton = text.translate(None, bytes(set(range(256)) - set(structure))).replace(b'""', b"")
    start = _line_start(skeleton, first_line)
    n_rows = skeleton.count(separator.encode() * (width - 1) + b"\n", start)
    return n_rows if n_rows * width == len(skeleton) - start else 0


def _without_blanks(table: Table) -> Table:
    """Without the rows and the unnamed columns that hold nothing."""
    blank = np.logical_and.reduce([column.is_empty for column in table])
    if blank.all():
        raise ValueError("The file has no rows of data below its header.")
    if blank.any():
        table = [column.take(~blank) for column in table]
    return [c for c in table if not (c.name.startswith(UNNAMED) and c.is_empty.all())]
