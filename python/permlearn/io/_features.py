"""Read the features of new rows, to match those that a ranker was trained on."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from permlearn._utils.names import name_key
from permlearn._utils.warn import warn
from permlearn.io._formats import Source, load
from permlearn.io._options import Options
from permlearn.io._table import Table, find_columns, with_unique_names


def read_features(path: Source, like: pd.DataFrame, options: Options | None = None) -> pd.DataFrame:
    """The columns of `like` from a table or ARFF file: numbers where it has numbers, else text."""
    loaded = load(path, options or Options())
    if loaded.format == "preflib":
        raise ValueError("A PrefLib file holds no features. Give a table or an ARFF file.")

    def select(table: Table) -> Table:
        return find_columns(with_unique_names(table), map(str, like.columns))

    columns = loaded.select(select)
    lines = columns[0].lines
    if len(gaps := np.flatnonzero(np.diff(lines) > 1)):
        warn(
            f"Line {lines[gaps[0]] + 1} is empty, or continues the row above. Empty rows get no "
            "prediction, so the results may not line up with the file."
        )
    cells = {
        name: column.as_numbers() if is_numeric_dtype(seen) else _respelt(column.as_text(), seen)
        for (name, seen), column in zip(like.items(), columns, strict=True)
    }
    return pd.DataFrame(cells, pd.RangeIndex(len(lines)))


def _respelt(cells: Any, seen: pd.Series) -> pd.Series:
    """Text in the spelling that training saw, where it differs only in case or spacing."""
    known = set(seen.dropna())
    spellings = {name_key(text): text for text in seen.value_counts().index[::-1]}
    return pd.Series(cells).map(
        lambda text: text if text in known else spellings.get(name_key(text), text),
        na_action="ignore",
    )
