"""Convert regular rows to columns with pandas' C parser, choosing each column's fastest type."""

import re
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from permlearn._utils.typing import Array
from permlearn.io import _cells
from permlearn.io._table import (
    LARGEST_EXACT_INTEGER,
    SAMPLE_ROWS,
    Column,
    Heading,
    Record,
    Table,
    blocks,
)

_ADDED_WORD = "text"
_CHUNK_ROWS = 2**14
_FEW_VALUES = 12
_ROWS_FOR_DECIMAL_MARK = 50


class _Joined:
    """A file that reads one buffer and then another, without copying the whole."""

    def __init__(self, *parts: bytes | memoryview) -> None:
        self._parts = [memoryview(part) for part in parts if len(part)]

    def read(self, size: int) -> bytes:
        if not self._parts:
            return b""
        piece, rest = self._parts[0][:size], self._parts[0][size:]
        self._parts[:1] = [rest] if len(rest) else []
        return bytes(piece)


def parse_columns(
    headings: list[Heading], body: memoryview, lines: Array, sample: list[Record], separator: str
) -> Table:
    """The columns of `body`, each of whose rows has a cell for every heading."""
    samples = [set(cells) for cells in zip(*(cells for _, cells in sample), strict=True)]
    decimal = _cells.decimal_mark(
        [cell.strip() for _, cells in sample[:_ROWS_FOR_DECIMAL_MARK] for cell in cells], separator
    )
    text_types = {
        j: "category" if len(cells) <= _FEW_VALUES < len(lines) else object
        for j, cells in enumerate(samples)
    }
    missing = {}
    if len(lines) > SAMPLE_ROWS and decimal != separator:
        missing = _plainly_numeric(samples, decimal, body)
    try:
        types = text_types | dict.fromkeys(missing, float)
        frame = _parse(
            body, separator, types, na_values=missing, decimal=decimal if missing else "."
        )
    except ValueError:  # Text further down in a column that began with numbers.
        frame = _parse(body, separator, text_types)

    def reread(j: int) -> Array:
        cells = _parse(body, separator, dict.fromkeys(text_types, object), usecols=[j])[j]
        return _values_and_codes(cells, mostly_distinct=True)[0]

    table = []
    for j, heading in enumerate(headings):
        values, codes = _values_and_codes(frame[j], len(samples[j]) > SAMPLE_ROWS / 2)
        # Whole numbers turn back into their text, but 1.10 and NA do not.
        is_lossy = values.dtype == float and missing[j] != [""]
        as_written = partial(reread, j) if is_lossy else None
        table.append(Column(heading, values, codes, lines, decimal, as_written))
    return table


def _plainly_numeric(samples: Sequence[set[str]], decimal: str, body: memoryview) -> dict[int, Any]:
    """The columns that pandas may convert for speed, each with its marks for a missing value."""
    whole = re.compile(r"(-?[0-9]{1,12})?")
    fraction = re.compile(rf"-?[0-9]*[{decimal}][0-9]+([eE][+-]?[0-9]+)?")
    measures, counts = [], []
    for j, cells in enumerate(samples):
        others = [cell for cell in cells if not whole.fullmatch(cell)]
        fractions = [cell for cell in others if cell not in _cells.MISSING_NUMBERS]
        if len(cells) > _FEW_VALUES and not others:
            counts.append(j)
        elif fractions and all(map(fraction.fullmatch, fractions)):
            measures.append(j)
    if counts and _may_hold_identifiers(body):
        counts = []
    return {j: [""] for j in counts} | dict.fromkeys(measures, _cells.MISSING_NUMBERS)


def _may_hold_identifiers(body: memoryview) -> bool:
    """Whether any cell starts like 007."""
    for block in blocks(len(body)):
        chars = np.frombuffer(body[block.start : block.stop + 2], np.uint8)
        is_digit = chars - np.uint8(ord("0")) < 10
        zeros = (chars[1:-1] == ord("0")) & is_digit[2:] & ~is_digit[:-2]
        if np.isin(chars[:-2][zeros], list(b'\t;,|\n"')).any():
            return True
    return bool(re.match(rb"0[0-9]", body))


def _parse(body: memoryview, separator: str, types: dict[int, Any], **options: Any) -> pd.DataFrame:
    # Without a word among them, recent pandas turns categories such as 007 into numbers.
    last_row = separator.join("0" if kind is float else _ADDED_WORD for kind in types.values())
    # pandas' own chunks outgrow the cache on long cells, but categories must be read in one go.
    in_one_go = "category" in types.values()
    with pd.read_csv(
        _Joined(body, last_row.encode()),
        sep=separator,
        names=list(types),
        dtype=types,
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        chunksize=sys.maxsize if in_one_go else _CHUNK_ROWS,
        **options,
    ) as chunks:
        frame = pd.concat(chunks, ignore_index=True)
    for j, kind in types.items():
        if kind is float and max(frame[j].max(), -frame[j].min()) >= LARGEST_EXACT_INTEGER:
            raise ValueError("Digits may have been lost.")
    return frame.iloc[:-1]


def _values_and_codes(cells: pd.Series, mostly_distinct: bool) -> tuple[Array, Array]:
    if cells.dtype == float:
        return cells.to_numpy(), np.arange(len(cells), dtype=np.int32)
    if cells.dtype != object:
        codes, texts = cells.array.codes, cells.array.categories.tolist()
        added = texts.index(_ADDED_WORD)
        if not (codes == added).any():
            codes, texts = codes - (codes > added), texts[:added] + texts[added + 1 :]
    elif mostly_distinct:  # Looking for repeats would cost more than it saves.
        codes, texts = np.arange(len(cells)), cells.to_numpy()
    else:
        codes, texts = pd.factorize(cells.to_numpy())
    return np.fromiter(map(_cells.tidy, texts), object, len(texts)), codes
