"""Split orderings such as `b>{a,c}`, `B;A;C;` and `2,{1,3}` into entries, many at a time."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from permlearn._tables.names import name_key
from permlearn._utils.typing import Array, Mask
from permlearn.io._entries import Entries
from permlearn.io._table import Column

_CHUNK_CHARACTERS = 2**18  # Small enough for the processor's cache, which keeps the time linear.
_END, _OPEN, _CLOSE, _COMMA = b"\n{},"
# For each character that leads to the next place, the others that are no part of a name.
_TIE_MARKS = {">": "={},", ",": "{}", ";": ""}
_EXAMPLES = {">": "b>a=c or b>{a,c}", ",": "2,{1,3}", ";": "B;A;C;"}


def split_cells(column: Column, separator: str | None) -> Entries:
    """The entries of orderings with this separator, or of lists if there is none."""
    return _split_lists(column) if separator is None else _split_orderings(column, separator)


def _split_orderings(column: Column, step: str) -> Entries:
    """The entries in each of the column's texts, where `step` stands between places."""

    texts = [">".join(text.split()) for text in column.texts] if step == " " else column.texts
    step = step.replace(" ", ">")
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    starts = np.flatnonzero(np.diff(ends // _CHUNK_CHARACTERS, prepend=-1)).tolist()
    numbers: dict[str, int] = {}
    chunks = []
    for start, stop in zip(starts, [*starts[1:], len(texts)], strict=True):
        words, marks, in_braces = _tokenize(texts[start:stop], step)
        coded = words.dictionary_encode()
        codes = coded.indices.to_numpy()
        distinct = coded.dictionary.to_pylist()
        items = np.array(
            [numbers.setdefault(w.strip(), len(numbers)) if name_key(w) else -1 for w in distinct],
            np.int32,
        )[codes]
        named = items >= 0
        rows = start + _count_before(marks == _END)
        if (bad := _misplaced(marks, named, in_braces, step)).any():
            raise _blame(
                column,
                int(rows[bad.argmax()]),
                f"is not an ordering. Write the items best first, like {_EXAMPLES[step]}.",
            )
        places = _count_before((marks == ord(step)) & (in_braces == 0))
        chunks.append((rows[named], items[named], places[named]))
    rows, items, places = map(np.concatenate, zip(*chunks, strict=True))
    return _entries(column, rows, items, places, list(numbers))


def _blame(column: Column, code: int, problem: str) -> ValueError:
    return column.error(int((column.codes == code).argmax()), problem)


def _entries(column: Column, rows: Array, items: Array, places: Array, names: list[str]) -> Entries:
    """Build the entries. `rows` index the column's distinct texts, and not the table's rows."""
    n_texts = len(column.values)
    repeats = None if np.array_equal(column.codes, np.arange(n_texts)) else column.codes
    return Entries(
        rows,
        items,
        places,
        names,
        n_texts,
        lambda m, i, problem: _blame(column, m.rows[i], problem),
        repeats,
    )


def as_list(text: str) -> list[Any] | None:
    """Parse a cell that holds a JSON or Python list. Nothing in it is executed."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    # NumPy leaves out the commas, and Python would join the names.
    spaced = re.sub(
        r"""('[^']*'|"[^"]*")\s+(?=['"])|('[^']*'|"[^"]*")""", lambda m: m[2] or m[1] + ",", text
    )
    for parse, written in ((json.loads, text), (ast.literal_eval, spaced)):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return found if isinstance(found := parse(written), list) else None
    return None


def _split_lists(column: Column) -> Entries:
    """The entries in cells such as `["b", ["a", "c"]]`, where an inner list is a tie."""

    numbers: dict[str, int] = {}
    entries = []
    for code, text in enumerate(column.texts):
        if (listed := as_list(text or "[]")) is None:
            raise _blame(
                column, code, 'is not a list. Write the items best first, like ["b", "a"].'
            )
        for place, entry in enumerate(listed):
            for name in entry if isinstance(entry, list | tuple) else [entry]:
                if name is not None and not isinstance(name, str | int | float):
                    raise _blame(column, code, "holds something that is no item's name.")
                if name is not None and str(name).strip():
                    entries.append((code, numbers.setdefault(str(name), len(numbers)), place))
    rows, items, places = np.array(entries, np.int32).reshape(-1, 3).T
    return _entries(column, rows, items, places, list(numbers))


def _tokenize(texts: Sequence[str], step: str) -> tuple[Any, Array, Array]:
    """An Arrow array of words, some empty; the mark after each; and the depth of braces there."""
    joined = "\n".join([text.replace("\n", " ") for text in texts]) + "\n"
    chars = np.frombuffer(joined.encode(), np.uint8).copy()
    is_mark = np.zeros(256, bool)
    is_mark[list(f"\n{step}{_TIE_MARKS[step]}".encode())] = True
    where = np.flatnonzero(is_mark[chars])
    marks = chars[where]
    depth = np.cumsum((marks == _OPEN).astype(np.int32) - (marks == _CLOSE))
    if step == ">":  # Outside braces, a comma is part of a name.
        kept = (marks != _COMMA) | (depth != 0)
        where = where[kept]
        marks = marks[kept]
        depth = depth[kept]
    chars[where] = ord(" ")  # Each word keeps its mark as a space, so that none need be copied.
    buffers = pa.py_buffer(np.append(0, where + 1)), pa.py_buffer(chars)
    return pa.LargeStringArray.from_buffers(len(where), *buffers), marks, depth


def _count_before(flags: Mask) -> Array:
    return np.cumsum(flags, dtype=np.int32) - flags


def _misplaced(marks: Array, named: Mask, depth: Array, step: str) -> Mask:
    """The marks at which an ordering stops making sense."""
    previous = np.roll(marks, 1)
    beside_braces = (marks == _OPEN) | (previous == _CLOSE)
    empty_tie = (previous == _OPEN) & (marks == _CLOSE)
    empty_end = (marks == _END) & ((previous == _END) | (previous == ord(step)))
    bad: Mask = np.where(named, beside_braces, ~(beside_braces | empty_tie | empty_end))
    bad |= (marks == _OPEN) & (previous == _CLOSE)
    bad |= (depth < 0) | (depth > 1) | ((depth == 1) & ((marks == _END) | (marks == ord(">"))))
    return bad
