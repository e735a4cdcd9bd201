"""Read the features of new rows, to match those that a ranker was trained on."""

import pandas as pd

from permlearn.io._formats import load, select_from_table
from permlearn.io._source import Source
from permlearn.io._table import Table, find_columns, with_unique_names


def read_features(path: Source, like: pd.DataFrame, *, sheet: str | None = None) -> pd.DataFrame:
    """The columns of `like` from a table or ARFF file: numbers where it has numbers, else text."""
    file_format, content = load(path)
    if file_format == "preflib":
        raise ValueError("A PrefLib file holds no features. Give a table or an ARFF file.")

    def select(table: Table) -> tuple[int, Table]:
        return len(table[0].lines), find_columns(with_unique_names(table), map(str, like.columns))

    n_rows, columns = select_from_table(file_format, content, sheet, select)
    cells = {
        name: column.as_numbers() if pd.api.types.is_numeric_dtype(kind) else column.as_text()
        for (name, kind), column in zip(like.dtypes.items(), columns, strict=True)
    }
    return pd.DataFrame(cells, pd.RangeIndex(n_rows))
