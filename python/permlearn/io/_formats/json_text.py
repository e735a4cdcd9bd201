"""JSON and JSON Lines. Their cells have types, so they are read by way of a DataFrame."""

import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from permlearn._utils.memory import require_memory
from permlearn.exceptions import BadCellError
from permlearn.io._detect.text import is_ordering
from permlearn.io._formats.frame import BYTES_PER_CELL, with_plain_types
from permlearn.io._table import SAMPLE_ROWS, spread_rows

START = re.compile(
    rb'\s*+(?:\[\s*+)*+\{\s*+"[^"\n]*+"\s*:|\s*+\[\s*+(?:\[|\]\s*$)|\["[^\n]*\]\n|\[ *\n\s*+"'
)
MOST_DEPTH = 100
_BYTES_PER_OBJECT = 120
# Below this size, Python's own parser takes no time worth saving.
_LEAST_BYTES_FOR_ARROW = 2**20
_BLOCK_BYTES = 2**22
# RFC 8259 allows half of a surrogate pair, such as a cut emoji, but UTF-8 cannot hold one.
_ESCAPE = re.compile(rb"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")


def read_lines(content: bytes) -> Any:
    """A long file of JSON Lines, as an Arrow table. `None` leaves any surprise in it to `read`.

    The types come from a sample of the lines. Arrow's own choice would turn text into dates, and
    follow new keys and nesting without any limit.
    """
    from pyarrow import json as arrow_json

    if len(content) < _LEAST_BYTES_FOR_ARROW or not content.startswith(b'{"'):
        return None
    with suppress(ValueError, TypeError, OverflowError, RecursionError, pa.ArrowException):
        schema = _schema_of_lines(content)
        n_cells = _count_lines(content) * _count_leaves(pa.struct(schema))
        require_memory(BYTES_PER_CELL * n_cells, "The JSON", "Give all its rows the same keys.")
        table = arrow_json.read_json(
            pa.BufferReader(content),
            arrow_json.ReadOptions(block_size=_BLOCK_BYTES),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
        # Among fractions, a long integer would lose its digits.
        floats = (column for column in table.columns if pa.types.is_floating(column.type))
        if all((pc.max(pc.abs(column)).as_py() or 0) < 2**53 for column in floats):
            return table
    return None


def _schema_of_lines(content: bytes) -> Any:
    starts = {content.rfind(b"\n", 0, at) + 1 for at in spread_rows(len(content), SAMPLE_ROWS)}
    if len(starts) < 2:
        raise ValueError("The file has one line.")
    lines = [content[start : content.find(b"\n", start) + 1 or None] for start in sorted(starts)]
    rows = [json.loads(line) for line in lines if line.strip()]
    _require_shallow(rows)
    keys = dict.fromkeys(key for row in rows for key in row)
    kind = pa.array(rows).type
    return pa.schema([(key, _for_parsing(kind.field(key).type)) for key in keys])


def _for_parsing(kind: Any) -> Any:
    """pandas keeps text as large strings, and a key that was always null is likeliest text."""
    return pa.large_string() if kind in (pa.string(), pa.null()) else kind


def _count_lines(content: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    blocks = np.array_split(np.frombuffer(content, np.uint8), 1 + len(content) // 2**18)
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _count_leaves(kind: Any) -> int:
    return sum(_count_leaves(kind.field(at).type) for at in range(kind.num_fields)) or 1


def read(text: bytes) -> pd.DataFrame:
    n_values = sum(map(text.count, (b",", b"[", b"{")))
    require_memory(3 * len(text) + _BYTES_PER_OBJECT * n_values, "The JSON", "Split it.")
    if b"\\ud" in text or b"\\uD" in text:
        text = _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], text)
    documents = _documents(text.decode())
    _require_shallow(documents)
    rows = documents[0] if len(documents) == 1 else documents
    return _from_object(rows) if isinstance(rows, dict) else _from_rows(rows)


def _from_object(document: dict[str, Any]) -> pd.DataFrame:
    """pandas' `orient="split"`, the rows under one key, the columns, or a single row."""
    if {"columns", "data"} <= document.keys() and isinstance(document["data"], list):
        return _frame(document["data"], document["columns"], document.get("index"))
    values = list(document.values())
    listed = [own for own in values if isinstance(own, list) and own and type(own[0]) is dict]
    if len(listed) == 1:
        return _from_rows(listed[0])
    return _frame(document) if {*map(type, values)} <= {dict, list} else _from_rows([document])


def _from_rows(rows: list[Any]) -> pd.DataFrame:
    kinds = set(map(type, rows))
    if kinds == {str}:
        has_orderings = any(is_ordering(row) or ";" in row for row in rows[:SAMPLE_ROWS])
        return pd.DataFrame({"ranking": rows} if has_orderings else {"list": [rows]})
    if kinds == {list}:
        # Bare numbers as headings would pass for places.
        are_records = _are_records(rows)
        return _frame(rows).add_prefix("column ") if are_records else pd.DataFrame({"list": rows})
    for number, row in enumerate(rows):
        if type(row) is not dict:
            raise BadCellError(f"Row {number} of the JSON is no object with a key for each column.")
    n_cells = len(rows) * len(set().union(*rows))
    require_memory(BYTES_PER_CELL * n_cells, "The JSON", "Give all its rows the same keys.")
    return _frame(rows)


def _are_records(rows: list[list[Any]]) -> bool:
    """Whether lists are a table's rows, as pandas' `orient="values"` writes, and not orderings."""
    if len(set(map(len, rows))) > 1:
        return False
    columns = list(zip(*rows[:SAMPLE_ROWS], strict=True))
    kinds = [{type(cell) for cell in column if cell is not None} for column in columns]
    has_numbers = any(own and own <= {int, float, bool} for own in kinds)
    has_text = any(str in own or list in own for own in kinds)
    has_orderings = any(type(cell) is str and is_ordering(cell) for own in columns for cell in own)
    return has_orderings or (has_numbers and has_text)


def _frame(rows: Any, columns: Any = None, index: Any = None) -> pd.DataFrame:
    """Beside a null, pandas would turn long integers into floats, and lose their digits."""
    return with_plain_types(pd.DataFrame(rows, index, columns, dtype=object))


def _documents(text: str) -> list[Any]:
    """One JSON value, or one on each line."""
    decode = json.JSONDecoder().raw_decode
    find_start = re.compile(r"\S").search
    documents = []
    try:
        start = find_start(text)
        while start:
            document, end = decode(text, start.start())
            documents.append(document)
            start = find_start(text, end)
    except RecursionError:
        raise _too_deep() from None
    except json.JSONDecodeError as error:
        place = f"Line {error.lineno}, character {error.colno}"
        raise BadCellError(f"{place}: the JSON cannot be read. {error.msg}.") from None
    return documents


def _require_shallow(level: list[Any]) -> None:
    for _ in range(MOST_DEPTH):
        inner = (
            one.values() if type(one) is dict else one for one in level if type(one) in (dict, list)
        )
        level = [value for values in inner for value in values if type(value) in (dict, list)]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> ValueError:
    return ValueError(f"The JSON nests more than {MOST_DEPTH} levels deep. Keep only its table.")
