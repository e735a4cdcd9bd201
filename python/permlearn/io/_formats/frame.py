"""A DataFrame that is already loaded. Its cells are read as text, and its features kept."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from permlearn._utils.names import tidy
from permlearn.io._formats.header import heading_of
from permlearn.io._options import Options
from permlearn.io._table import Column, Table, make_column


def read(frame: pd.DataFrame, options: Options) -> Table:
    if 0 in frame.shape:
        raise ValueError(f"The DataFrame has no cells; its shape is {frame.shape}.")
    # A leaderboard often has its items in the index.
    if options.layout == "items" and frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    names = frame.columns if options.header else range(frame.shape[1])
    return [_column(tidy(str(name)), j, frame.iloc[:, j]) for j, name in enumerate(names)]


def _column(name: str, position: int, cells: pd.Series) -> Column:
    try:
        codes, values = pd.factorize(cells, use_na_sentinel=False)
    except TypeError:  # Lists and the like.
        codes, values = pd.factorize(cells.map(repr))
    texts = ["" if pd.isna(value) is True else _text(value) for value in values.tolist()]
    coded = pa.DictionaryArray.from_arrays(codes, pa.array(texts, pa.large_string()))
    return replace(
        make_column(heading_of(name, position), coded, np.arange(len(cells))), loaded=cells
    )


def _text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
