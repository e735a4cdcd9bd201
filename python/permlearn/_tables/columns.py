"""Reads a column whose kind is known, in training or in new rows."""

from typing import Any

import numpy as np

from permlearn._tables.cells import Cells
from permlearn._tables.dates import DateFormat, holds_dates
from permlearn._tables.kinds import DATE, NUMBER
from permlearn._tables.numbers import NumberFormat
from permlearn._utils.typing import Floats, Ints

_TRUTHS = {"True": "1", "False": "0"}


def read_numbers(cells: Cells, kind: str, written: Any, is_new: bool) -> Floats:
    """The numbers of a column of any kind that has some. `written` is its format, if it has one."""
    if kind not in (NUMBER, DATE):
        return np.asarray(written.read(cells))
    if written is None:
        return _typed_in_training(cells, kind == DATE)
    if cells.numbers is not None and holds_dates(cells.column) == (kind == DATE):
        return np.where(np.isfinite(cells.numbers), cells.numbers, np.nan)
    if not is_new:
        return cells.read(written.read)
    if kind == DATE:
        return cells.read(written.for_new_rows(cells.name, cells.stripped).read)
    return _new_amounts(cells, written.for_new_rows(cells.stripped))


def labels_of(cells: Cells, numbers: Floats | None = None) -> tuple[Ints, list[str]]:
    """Each row's code, and the text for each code. A gap, or a row with a number, has no text."""
    is_label = cells.codes >= 0 if numbers is None else (cells.codes >= 0) & np.isnan(numbers)
    used, codes = np.unique(np.where(is_label, cells.codes, -1), return_inverse=True)
    return codes, [cells.texts[at] if at >= 0 else "" for at in used.tolist()]


def _typed_in_training(cells: Cells, is_date: bool) -> Floats:
    """Training had numbers or dates by their type, so a cell that is none is an error.

    New rows may still be text, from a CSV file or from Dask.
    """
    if (values := cells.numbers) is not None:
        is_bad = np.isinf(values)
    else:
        texts = [_TRUTHS.get(text, text) for text in cells.stripped]
        written: DateFormat | NumberFormat = (
            DateFormat().for_new_rows(cells.name, texts)
            if is_date
            else NumberFormat.learn(texts, cells.counts)
        )
        values = cells.by_row(written.read(texts))
        is_bad = np.isnan(values) & cells.by_row(np.array(texts, object) != "", False)
    if is_bad.any():
        expected = "a date" if is_date else "a finite number"
        raise cells.error(is_bad, f"where {expected} or NaN is expected.")
    return values


def _new_amounts(cells: Cells, written: NumberFormat) -> Floats:
    """One cell in another unit is a gap, as in training. A column of them is a mistake."""
    values = written.read(cells.stripped)
    is_other = np.zeros(len(values), bool)
    if written.unit:
        for at in np.flatnonzero(np.isnan(values)):
            is_other[at] = written.is_in_other_unit(cells.stripped[at])
    if cells.share(is_other) > cells.share(~np.isnan(values)):
        problem = f"but the training rows were in {written.unit!r}. Convert it to that unit."
        raise cells.error(cells.by_row(is_other, False), problem)
    return cells.by_row(values)
