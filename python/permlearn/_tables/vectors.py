"""Columns whose cells are vectors: lists, arrays, or the text that those become in a CSV file."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permlearn._stored.format import Part
from permlearn._tables.cells import Cells
from permlearn._tables.dates import LEAST_FITTING_SHARE
from permlearn._utils.memory import require_memory
from permlearn._utils.typing import Array, Floats

_LIST_TEXT = re.compile(r"\s*\[\s*[-+.0-9]")
_SEPARATORS = str.maketrans("[],", "   ")


@dataclass(frozen=True)
class VectorFormat(Part, stored_as="vector_format"):
    width: int

    def read(self, cells: Cells) -> Floats:
        """A row of numbers for each cell. One that holds no vector is a gap."""
        n_rows = len(cells.column)
        what = f"The vectors of column {cells.name!r}"
        require_memory(8 * n_rows * self.width, what, "Pass fewer rows, or shorter vectors.")
        values = np.full((n_rows, self.width), np.nan)
        is_read = np.zeros(n_rows, bool)
        for row, vector in enumerate(map(_as_vector, _objects(cells.column))):
            if vector is None:
                continue
            if len(vector) != self.width:
                problem = f"which has {len(vector):,} numbers where the others have {self.width:,}."
                raise cells.error(np.arange(n_rows) == row, problem)
            values[row] = vector
            is_read[row] = True
        if (is_infinite := np.isinf(values).any(axis=1)).any():
            raise cells.error(is_infinite, "where finite numbers are expected.")
        if not is_read.any() and (is_text := cells.by_row(cells.is_filled, False)).any():
            raise cells.error(is_text, f"where a list of {self.width:,} numbers is expected.")
        return values


def vector_lengths(column: pd.Series) -> Counter[int]:
    """How many cells hold a vector of each length, or nothing if too few cells hold one."""
    if column.dtype.kind != "O" and not isinstance(column.dtype, pd.ArrowDtype):
        return Counter()
    present = column.dropna()
    most_misfits = (1 - LEAST_FITTING_SHARE) * len(present)
    lengths = Counter[int]()
    n_misfits = 0
    for cell in _objects(present):
        if (vector := _as_vector(cell)) is not None:
            lengths[len(vector)] += 1
        elif not _is_empty(cell):
            n_misfits += 1
            if n_misfits > most_misfits:
                return Counter()
    return lengths


def _objects(column: pd.Series) -> Any:
    return column.to_numpy(object)


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip() in ("", "[]")
    return isinstance(cell, list | tuple | np.ndarray) and np.size(np.asarray(cell, object)) == 0


def _as_vector(cell: Any) -> Array | None:
    if isinstance(cell, str):
        if not (_LIST_TEXT.match(cell) and cell.rstrip().endswith("]")):
            return None
        cell = cell.translate(_SEPARATORS).replace("null", "nan").replace("None", "nan").split()
    elif not isinstance(cell, list | tuple | np.ndarray):
        return None
    with suppress(ValueError, TypeError):
        vector = np.asarray(cell, float).ravel()
        return vector if len(vector) else None
    return None
