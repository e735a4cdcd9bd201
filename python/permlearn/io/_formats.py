"""Tell a file's format from its content, and pick the table to read from it."""

from collections.abc import Callable
from typing import TypeVar

from permlearn._utils.spelling import option
from permlearn.io._arff import is_arff, read_arff
from permlearn.io._cells import show, show_all
from permlearn.io._delimited import read_delimited, read_grid
from permlearn.io._excel import is_workbook, read_sheets
from permlearn.io._preflib import is_preflib
from permlearn.io._source import Source, plain_text, read_bytes
from permlearn.io._table import Table

Selection = TypeVar("Selection")


def load(source: Source) -> tuple[str, bytes]:
    """The format ("xlsx", "arff", "preflib" or "delimited") and the content."""
    data = read_bytes(source)
    if is_workbook(data):
        return "xlsx", data
    text = plain_text(data)
    return "arff" if is_arff(text) else "preflib" if is_preflib(text) else "delimited", text


def select_from_table(
    file_format: str, content: bytes, sheet: str | None, select: Callable[[Table], Selection]
) -> Selection:
    """Apply `select` to the file's table: in a workbook, to the one sheet that it accepts."""
    if file_format != "xlsx":
        return select(read_arff(content) if file_format == "arff" else read_delimited(content))
    sheets = read_sheets(content, sheet)
    selections, errors = {}, {}
    for name, records in sheets.items():
        try:
            selections[name] = select(read_grid(records))
        except ValueError as error:
            if len(sheets) == 1:
                raise
            errors[name] = error
    if len(selections) > 1:
        raise ValueError(
            f"The sheets {show_all(list(selections))} could each be meant. Choose one "
            f"with {option('sheet')}."
        )
    if not selections:
        largest = max(errors, key=lambda name: sum(len(cells) for _, cells in sheets[name]))
        raise ValueError(f"Sheet {show(largest)}: {errors[largest]}")
    return next(iter(selections.values()))
