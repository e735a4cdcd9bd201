"""Parquet. Its cells have types, so it is read by way of a DataFrame."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from permlearn._utils.memory import CHUNK_BYTES, has_room, require_memory
from permlearn.io._formats.frame import BYTES_PER_CELL, from_arrow

SIGNATURE = b"PAR1\x15"
_ADVICE = "Split it, or keep fewer columns."
_TEXT_COPIES = 3
_LEAST_BATCH = 16


def read(content: bytes) -> pd.DataFrame:
    """Without the columns of records, such as conversations, which hold no rankings."""
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        fields = file.schema_arrow
        names = [field.name for field in fields if not re.search("struct<|map<", str(field.type))]
        _require_room(file, content, names)
        table = file.read(names, use_pandas_metadata=False)
        return _with_index(from_arrow(table), fields.pandas_metadata or {})
    except (pa.ArrowException, OSError, KeyError) as error:
        raise ValueError(f"The Parquet file cannot be read ({error}). Get it again.") from None


def _with_index(frame: pd.DataFrame, metadata: dict[str, Any]) -> pd.DataFrame:
    """What pandas saved as a named index comes first, as in `to_csv`. An unnamed one is labels."""
    for level in reversed(metadata.get("index_columns", [])):
        if isinstance(level, dict):  # A range is stored in the metadata alone.
            labels = pd.RangeIndex(level["start"], level["stop"], level["step"])
            if len(labels) == len(frame) and level["name"] is None:
                frame.index = labels
            elif len(labels) == len(frame) and level["name"] not in frame:
                frame.insert(0, level["name"], labels)
        elif level in frame and level.startswith("__index_level_"):
            frame = frame.set_index(level).rename_axis(None)
        elif level in frame:
            frame.insert(0, level, frame.pop(level))
    return frame


def _require_room(file: Any, content: bytes, names: list[str]) -> None:
    """Parquet stores a repeated text once, so its expanded size must be measured first."""
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    # The first rows unpack whole pages, so a rough check comes before them.
    require_memory(sum(group.total_byte_size for group in groups), "The Parquet file", _ADVICE)
    _read_first_rows(file)
    chunks = [[group.column(at) for at in range(group.num_columns)] for group in groups]
    size = sum(
        _TEXT_COPIES * one.total_uncompressed_size + BYTES_PER_CELL * one.num_values
        for own in chunks
        for one in own
    )
    require_memory(size, "The Parquet file", _ADVICE)
    texts = [
        (group, one)
        for group, own in enumerate(chunks)
        for one in own
        if one.physical_type == "BYTE_ARRAY" and one.path_in_schema.startswith(tuple(names))
    ]
    if has_room(_TEXT_COPIES * sum(_most_text_bytes(file, content, *own) for own in texts)):
        return
    size = 0
    for group, chunk in texts:
        for part in _text_parts(file, content, group, chunk):
            size += sum(map(_text_bytes, part.columns))
            require_memory(_TEXT_COPIES * size, "The Parquet file's text", _ADVICE)


def _read_first_rows(file: Any) -> None:
    """Raise an error if a column's metadata are damaged.

    pyarrow raises one when it reads the column, but aborts the process in `row_group.column`.
    Nested columns are left out, since one row of those may be of any size.
    """
    flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
    for group in range(file.num_row_groups):
        next(file.iter_batches(1, [group], flat, use_threads=False), None)


def _most_text_bytes(file: Any, content: bytes, group: int, chunk: Any) -> int:
    """A quick bound on what repeats add to a chunk's text. No text is longer than its chunk."""
    longest = chunk.total_uncompressed_size
    if "DELTA_BYTE_ARRAY" not in chunk.encodings and not chunk.has_dictionary_page:
        return 0
    if _is_coded(chunk) and longest * chunk.num_values > CHUNK_BYTES:
        # The first row brings the whole dictionary.
        path = [chunk.path_in_schema]
        first = next(_coded(file, content, path).iter_batches(1, [group], path)).column(0)
        if pa.types.is_dictionary(first.type):
            longest = pc.max(pc.binary_length(first.dictionary)).as_py() or longest
    return int(longest * chunk.num_values)


def _text_parts(file: Any, content: bytes, group: int, chunk: Any) -> Iterable[Any]:
    """A chunk's text, in parts that are safe to hold."""
    path = [chunk.path_in_schema]
    if _is_coded(chunk):
        return list(_coded(file, content, path).read_row_group(group, path).to_batches())
    n_rows = max(_LEAST_BATCH, CHUNK_BYTES // max(chunk.total_uncompressed_size, 1))
    return file.iter_batches(n_rows, [group], path) if "DELTA_BYTE_ARRAY" in chunk.encodings else []


def _is_coded(chunk: Any) -> bool:
    """Whether Arrow can read it as a dictionary, which it cannot with a delta encoding."""
    return chunk.has_dictionary_page and not any("DELTA" in name for name in chunk.encodings)


def _coded(file: Any, content: bytes, path: list[str]) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(
        pa.BufferReader(content), metadata=file.metadata, read_dictionary=path
    )


def _text_bytes(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    is_list = hasattr(array, "values") and hasattr(array, "flatten")
    return _text_bytes(array.flatten()) if is_list else int(array.nbytes)
