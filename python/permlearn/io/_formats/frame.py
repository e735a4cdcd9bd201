"""A DataFrame that is already loaded. Its cells are read as text, and its features kept."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from permlearn._tables.names import tidy
from permlearn.io._formats.header import heading_of
from permlearn.io._options import Options
from permlearn.io._table import SAMPLE_ROWS, Column, Table, make_column

_PROSE = 100  # A column whose cells average more characters than this is free text.


def read(frame: pd.DataFrame, options: Options) -> Table:
    if 0 in frame.shape:
        raise ValueError(f"The DataFrame has no cells; its shape is {frame.shape}.")
    # A leaderboard, or a matrix, often has its items in the index.
    has_names = frame.index.dtype.kind not in "iu" or frame.index.name is not None
    if has_names and (
        options.layout == "items" or set(frame.columns) == set(frame.index[: frame.shape[1] + 1])
    ):
        frame = frame.reset_index(allow_duplicates=True)
    names = frame.columns if options.header else range(frame.shape[1])
    return [_column(tidy(str(name)), j, frame.iloc[:, j]) for j, name in enumerate(names)]


def _column(name: str, position: int, cells: pd.Series) -> Column:
    heading, lines = heading_of(name, position), np.arange(len(cells))
    plain = cells.astype(object) if isinstance(cells.dtype, pd.SparseDtype) else cells
    first = plain.iloc[:SAMPLE_ROWS].dropna().tolist()
    if (
        first
        and all(isinstance(cell, str) for cell in first)
        and sum(map(len, first)) > _PROSE * len(first)
    ):
        # Free text is kept as it is, since tidying and comparing it would dominate the time.
        with suppress(pa.ArrowException):
            texts = pa.table([pa.array(plain, pa.large_string(), from_pandas=True)], [name])[0]
            return Column(heading, texts.fill_null("").combine_chunks(), lines, lines, loaded=cells)
    try:
        codes, values = pd.factorize(plain, use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # Lists and the like.
        codes, values = pd.factorize(pd.Series(map(_text, plain.tolist())))
    coded = pa.DictionaryArray.from_arrays(
        codes, pa.array(map(_text, values.tolist()), pa.large_string())
    )
    return replace(make_column(heading, coded, lines), loaded=cells)


def _text(value: Any) -> str:
    value = value.tolist() if isinstance(value, np.ndarray | np.number) else value
    if isinstance(value, dict | list | tuple):
        is_record = isinstance(value, dict) or any(isinstance(entry, dict) for entry in value)
        return "{…}" if is_record else json.dumps(value, ensure_ascii=False, default=_plain)
    if pd.isna(value) is True:
        return ""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.number) else str(value)
