"""PrefLib's formats (soc, soi, toc, toi and cat), with the current or the old header."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import TypeAlias

from permlearn._tables.names import tidy
from permlearn._utils.memory import require_memory
from permlearn.io._cells import show
from permlearn.io._formats.rows import table_from_records
from permlearn.io._table import Heading, Table

Line: TypeAlias = tuple[int, str]

_CURRENT_START = re.compile(rb"(?i)(?:\s*+#.*+)*?\s*+#\s*(?:NUMBER ALTERNATIVES|ALTERNATIVE NAME)")
_OLD_START = re.compile(rb"\s*+[0-9]++[ \t,]*+\n\s*+[01] *,")
START = re.compile(b"%b|%b" % (_CURRENT_START.pattern, _OLD_START.pattern))
_BYTES_PER_ITEM = 600
_NAME_KEY = re.compile(r"ALTERNATIVE NAME ([0-9]{1,18})")


@dataclass(frozen=True)
class _Header:
    n_items: int
    names: dict[int, str]
    n_voters: int
    n_orderings: int


def read(text: bytes) -> Table:
    """A column of counts, and one of orderings of the items' numbers."""
    stripped = enumerate(map(tidy, text.decode().split("\n")), 1)
    lines = [(number, line) for number, line in stripped if line]
    if _OLD_START.match(text):
        (header, body) = _old_header(lines)
        after_count = ","
    else:
        (header, body) = _current_header(lines)
        after_count = ":"
    _require_room(header.n_items)
    if not body:
        raise ValueError("The file has no rankings below its header.")
    items = {str(i): name for i, name in _item_names(header).items()}
    records = []
    for number, line in body:
        count, found, ordering = line.partition(after_count)
        if not found or not _is_count(count.strip()):
            raise ValueError(
                f"Line {number}: {show(line)} must start with a count, like "
                f"'13{after_count} 2,{{1,3}}'."
            )
        records.append((number, [count, ordering]))
    n_voters = sum(int(cells[0]) for _, cells in records)
    for found_so_far, announced, what in [
        (len(body), header.n_orderings, "orderings"),
        (n_voters, header.n_voters, "voters"),
    ]:
        if found_so_far < announced:
            raise ValueError(
                f"The file ends at line {body[-1][0]}, after {found_so_far:,} of the {announced:,} "
                f"{what} that its header announces. Get the whole file, or correct the header."
            )
    headings = [Heading("count", is_weight=True), Heading("ordering", items=items, step=",")]
    return table_from_records(headings, records)


def _require_room(n_items: int) -> None:
    require_memory(_BYTES_PER_ITEM * n_items, f"A file of {n_items:,} items", "Split the file.")


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= 30


def _count(number: int, text: str) -> int:
    if not _is_count(text.strip()):
        raise ValueError(f"Line {number}: expected a whole number, but found {show(text.strip())}.")
    return int(text.strip())


def _add_name(names: dict[int, str], number: int, item: str, name: str) -> None:
    if (key := _count(number, item)) in names:
        raise ValueError(f"Line {number}: item {key} is named twice. Give each its own number.")
    names[key] = name.strip().replace("\xa0", " ")


def _current_header(lines: list[Line]) -> tuple[_Header, list[Line]]:
    totals: dict[str, int] = {}
    names: dict[int, str] = {}
    for number, line in lines:
        if line.startswith("#"):
            key, _, value = line[1:].partition(":")
            key = " ".join(key.upper().split())
            if item := _NAME_KEY.fullmatch(key):
                _add_name(names, number, item[1], value)
            elif re.fullmatch("NUMBER (ALTERNATIVES|VOTERS|UNIQUE (ORDERS|PREFERENCES))", key):
                totals[key.replace("PREFERENCES", "ORDERS")] = _count(number, value)
            elif key == "DATA TYPE" and value.strip().casefold() == "wmd":
                raise ValueError(
                    f"Line {number}: the type {show(value.strip())} holds no rankings. "
                    "Use the data set's soc, soi, toc, toi or cat file."
                )
    header = _Header(
        totals.get("NUMBER ALTERNATIVES", len(names)),
        names,
        totals.get("NUMBER VOTERS", 0),
        totals.get("NUMBER UNIQUE ORDERS", 0),
    )
    return header, [(number, line) for number, line in lines if not line.startswith("#")]


def _old_header(lines: list[Line]) -> tuple[_Header, list[Line]]:
    # A spreadsheet pads every line with commas to the length of the longest.
    lines = [(number, line.rstrip(", \t")) for number, line in lines if line.strip(", \t")]
    n_items = _count(*lines[0])
    _require_room(n_items)
    if len(lines) < n_items + 2:
        raise ValueError(
            f"Line {lines[0][0]} announces {n_items:,} items, but the file is too short to name "
            "them. Correct the number, or get the whole file."
        )
    names: dict[int, str] = {}
    for number, line in lines[1 : n_items + 1]:
        item, _, name = line.partition(",")
        _add_name(names, number, item, re.sub(r'^\s*"(.*)"$', r"\1", name))
    number, line = lines[n_items + 1]
    totals = [total.strip() for total in line.split(",")]
    if len(totals) != 3 or not all(map(_is_count, totals)):
        raise ValueError(
            f"Line {number}: expected three totals after the {n_items} items, like '475,475,41', "
            f"but found {show(line)}. Check the number of items on the first line."
        )
    return _Header(n_items, names, int(totals[1]), int(totals[2])), lines[n_items + 2 :]


def _item_names(header: _Header) -> dict[int, str]:
    """A distinct name for each item's number, in the order of the numbers."""
    if not header.n_items:
        raise ValueError("The header has no items. Give their number, and a line naming each.")
    if not header.names:
        return {i: str(i) for i in range(1, header.n_items + 1)}
    if len(header.names) != header.n_items:
        raise ValueError(
            f"The header has NUMBER ALTERNATIVES {header.n_items:,}, but names "
            f"{len(header.names):,}. Give each an 'ALTERNATIVE NAME' line, or correct the number."
        )
    names = {i: name or str(i) for i, name in sorted(header.names.items())}
    uses = Counter(names.values())
    return {i: name if uses[name] == 1 else f"{name} ({i})" for i, name in names.items()}
