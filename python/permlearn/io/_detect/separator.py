"""Which character separates the cells of a table."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

from permlearn._tables.names import name_key
from permlearn._tables.numbers import is_number
from permlearn.io._detect.header import TOP_ROWS, first_records
from permlearn.io._detect.text import is_ordering
from permlearn.io._options import Options
from permlearn.io._table import Record

_SEPARATORS = "\t;,|"
_TOP_BYTES = 2**20


def find_separator(
    text: bytes, split: Callable[[bytes, str], Iterator[Record]], options: Options
) -> str:
    """The separator that splits the most rows into the same number of cells."""
    scores = {}
    present = [separator for separator in _SEPARATORS if separator.encode() in text]
    top = text[: text.find(b"\n", _TOP_BYTES) + 1 or None]
    for separator in present:
        rows: list[list[str]] = []
        records = split(top, separator)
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
    return any(is_ordering(c) or is_number(c) for c in rows[first][:1]) or any(
        cell.count("{") != cell.count("}") for cell in cells
    )
