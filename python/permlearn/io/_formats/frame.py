"""A table whose cells have types. Features keep those, and text is made only to tell the layout."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from permlearn._tables.names import tidy
from permlearn._tables.vectors import vector_lengths
from permlearn.exceptions import NoRankingsError
from permlearn.io._detect.header import heading_of
from permlearn.io._options import Options
from permlearn.io._table import SAMPLE_ROWS, Column, Table, make_column, spread_rows

BYTES_PER_CELL = 48
_PROSE = 100  # A column whose cells average more characters than this is free text.
_RECORD = "{…}"
_VECTOR = "[…]"


def from_arrow(table: Any) -> pd.DataFrame:
    """By the Arrow types alone: pandas cannot restore every type that its own metadata names."""
    # Taking a few rows from a column in pieces would join all the pieces, each time.
    table = table.combine_chunks()
    return with_plain_types(table.to_pandas(integer_object_nulls=True, ignore_metadata=True))


def with_plain_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns of objects get a type, unless long integers beside a null would lose digits."""
    for at in np.flatnonzero(frame.dtypes == "object").tolist():
        column = frame.iloc[:, at]
        is_gap = column.isna()
        plain = column.mask(is_gap, np.nan).infer_objects()
        are_integers = pd.api.types.infer_dtype(column[~is_gap]) == "integer"
        if not (are_integers and is_gap.any() and abs(plain).max() >= 2**53):
            frame.isetitem(at, plain)
    return frame


def read(frame: pd.DataFrame, options: Options) -> Table:
    if 0 in frame.shape:
        raise NoRankingsError(f"The table has no cells; its shape is {frame.shape}.")
    # A leaderboard, or a matrix, often has its items in the index.
    has_names = frame.index.dtype.kind not in "iu" or frame.index.name is not None
    is_square = set(frame.columns) == set(frame.index[: frame.shape[1] + 1])
    if has_names and (options.layout == "items" or is_square):
        frame = frame.reset_index(allow_duplicates=True)
    names = frame.columns if options.header else range(frame.shape[1])
    return [_column(tidy(_text(str(name))), j, frame.iloc[:, j]) for j, name in enumerate(names)]


def _column(name: str, position: int, cells: pd.Series) -> Column:
    heading = heading_of(name, position)
    lines = np.arange(len(cells))
    plain = cells.astype(object) if isinstance(cells.dtype, pd.SparseDtype) else cells
    if isinstance(plain.dtype, np.dtype) and plain.dtype.kind in "iuf" and plain.dtype.itemsize > 2:
        codes, values = pd.factorize(plain.to_numpy(), use_na_sentinel=False)
        texts = pa.array(values, from_pandas=True).cast(pa.large_string()).fill_null("")
        return Column(heading, texts, codes, lines, loaded=cells, typed=values.astype(float))
    some = plain.iloc[spread_rows(len(plain), SAMPLE_ROWS)].dropna()
    if _is_prose(some.tolist()):
        # Free text is kept as it is, since tidying and comparing it would dominate the time.
        with suppress(pa.ArrowException, UnicodeError):
            texts = pa.table([pa.array(plain, pa.large_string(), from_pandas=True)], [name])[0]
            texts = texts.fill_null("") if texts.null_count else texts
            whole = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
            return Column(heading, whole, lines, lines, loaded=cells)
    if _are_vectors(some):
        texts = pa.array([_VECTOR, ""], pa.large_string())
        return Column(heading, texts, plain.isna().to_numpy(np.int8), lines, loaded=cells)
    try:
        codes, values = pd.factorize(plain, use_na_sentinel=False)
    except (TypeError, NotImplementedError, UnicodeError):  # Lists and the like.
        codes, values = pd.factorize(pd.Series(map(_text, plain.tolist())))
    texts = pa.array(map(_text, values.tolist()), pa.large_string())
    return replace(
        make_column(heading, pa.DictionaryArray.from_arrays(codes, texts), lines), loaded=cells
    )


def _is_prose(cells: list[Any]) -> bool:
    are_texts = all(isinstance(cell, str) for cell in cells)
    return are_texts and sum(map(len, cells)) > _PROSE * len(cells)


def _are_vectors(cells: pd.Series) -> bool:
    """Lists of whole numbers may be orderings of ids, but those with fractions are measurements."""
    lists = [cell for cell in cells[:5] if isinstance(cell, list | tuple | np.ndarray)]
    if not lists or not vector_lengths(cells[:5]):
        return False
    with suppress(ValueError, TypeError):
        return any((np.asarray(cell, float) % 1 > 0).any() for cell in lists)
    return False


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    value = _plain(value)
    if isinstance(value, dict | list):
        is_record = isinstance(value, dict) or any(isinstance(entry, dict) for entry in value)
        return _RECORD if is_record else _text(json.dumps(value, ensure_ascii=False, default=str))
    return "" if value is None else str(value)


def _plain(value: Any) -> Any:
    """As JSON has it. A null turns the integers of a list into floats, which is undone here."""
    if isinstance(value, np.ndarray | np.number):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [entry if type(entry) is str else _plain(entry) for entry in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return None if pd.isna(value) is True else value
