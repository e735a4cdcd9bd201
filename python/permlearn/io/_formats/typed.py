"""JSON, JSON Lines and Parquet. Their cells have types, so they are read by way of a DataFrame."""

import io
import json
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from permlearn._utils.memory import require_memory

PARQUET_SIGNATURE = b"PAR1\x15"
JSON_START = re.compile(
    rb'\s*+(?:\[\s*+)*+\{\s*+"[^"\n]*+"\s*:|\s*+\[\s*+(?:\[|\]\s*$)|\["[^\n]*\]\n'
)
MOST_DEPTH = 100
# What one value takes as a Python object, and as the cell of a table.
_BYTES_PER_OBJECT, _BYTES_PER_CELL = 120, 48


def read_json(text: bytes) -> pd.DataFrame:
    n_values = sum(map(text.count, (b",", b"[", b"{")))
    require_memory(3 * len(text) + _BYTES_PER_OBJECT * n_values, "The JSON", "Split it.")
    level = documents = _documents(text.decode())
    for _ in range(MOST_DEPTH):
        inner = (
            one.values() if type(one) is dict else one for one in level if type(one) in (dict, list)
        )
        if not (
            level := [value for values in inner for value in values if type(value) in (dict, list)]
        ):
            break
    if level:
        raise _too_deep()
    rows = documents[0] if len(documents) == 1 else documents
    if isinstance(rows, dict):  # The columns, or the rows under one key, or a single row.
        listed = [
            own for own in rows.values() if isinstance(own, list) and own and type(own[0]) is dict
        ]
        if {"columns", "data"} <= rows.keys() and isinstance(rows["data"], list):
            return _frame(rows["data"], rows["columns"])
        if len(listed) != 1 and len({type(own) for own in rows.values()} | {dict, list}) == 2:
            return _frame(rows)
        rows = listed[0] if len(listed) == 1 else [rows]
    if rows and all(type(row) in (list, str) for row in rows):
        return pd.DataFrame({"list": rows if isinstance(rows[0], list) else [rows]})
    for number, row in enumerate(rows):
        if type(row) is not dict:
            raise ValueError(f"Row {number} of the JSON is no object with a key for each column.")
    n_cells = len(rows) * len(set().union(*rows))
    require_memory(_BYTES_PER_CELL * n_cells, "The JSON", "Give all its rows the same keys.")
    return _frame(rows)


def _frame(rows: Any, columns: Any = None) -> pd.DataFrame:
    """Beside a null, pandas would turn long integers into floats, and lose their digits."""
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    return _with_plain_types(frame)


def _with_plain_types(frame: pd.DataFrame) -> pd.DataFrame:
    for at in np.flatnonzero(frame.dtypes == "object").tolist():
        column = frame.iloc[:, at]
        is_gap = column.isna()
        plain = column.mask(is_gap, np.nan).infer_objects()
        has_long_integers = (
            pd.api.types.infer_dtype(column[~is_gap]) == "integer" and abs(plain).max() >= 2**53
        )
        if not (has_long_integers and is_gap.any()):
            frame.isetitem(at, plain)
    return frame


def _documents(text: str) -> list[Any]:
    """One JSON value, or one on each line."""
    decode, gap, documents = json.JSONDecoder().raw_decode, re.compile(r"\S").search, []
    try:
        start = gap(text)
        while start:
            document, end = decode(text, start.start())
            documents.append(document)
            start = gap(text, end)
    except RecursionError:
        raise _too_deep() from None
    except json.JSONDecodeError as error:
        place = f"Line {error.lineno}, character {error.colno}"
        raise ValueError(f"{place}: the JSON cannot be read. {error.msg}.") from None
    return documents


def _too_deep() -> ValueError:
    return ValueError(f"The JSON nests more than {MOST_DEPTH} levels deep. Keep only its table.")


def read_parquet(content: bytes) -> pd.DataFrame:
    """Without the columns of records, such as conversations, which hold no rankings."""
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        names = [
            field.name
            for field in file.schema_arrow
            if not re.search("struct<|map<", str(field.type))
        ]
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        sizes = (
            3 * one.total_uncompressed_size + _BYTES_PER_CELL * one.num_values for one in chunks
        )
        require_memory(sum(sizes), "The Parquet file", "Split it, or keep fewer columns.")
        # Parquet stores a repeated text once, so measure its expanded size before reading it.
        leaves = [one.path for one in file.schema if one.physical_type == "BYTE_ARRAY"]
        coded = parquet.ParquetFile(io.BytesIO(content), read_dictionary=leaves).read(names)
        size = sum(_text_bytes(chunk) for column in coded.columns for chunk in column.chunks)
        require_memory(3 * size, "The Parquet file's text", "Split it, or keep fewer columns.")
        del coded
        table = file.read(names, use_pandas_metadata=True)
        return _with_plain_types(table.to_pandas(integer_object_nulls=True))
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"The Parquet file cannot be read ({error}). Get it again.") from None


def _text_bytes(array: Any) -> int:
    if hasattr(array, "flatten"):
        return _text_bytes(array.flatten())
    if not pa.types.is_dictionary(array.type):
        return 0
    return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
