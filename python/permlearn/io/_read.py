"""`read_rankings`: from a file to ranks, features and weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from permlearn._core.batch import dense_ranks
from permlearn._utils.spelling import option
from permlearn._utils.storing import public
from permlearn._utils.typing import Floats
from permlearn.io import _lookalikes
from permlearn.io._cells import show_all
from permlearn.io._detect import Reading, choose_reading
from permlearn.io._formats import load, select_from_table
from permlearn.io._layouts import Found, read_layout
from permlearn.io._preflib import read_preflib
from permlearn.io._source import Source
from permlearn.io._table import Table, with_unique_names
from permlearn.rankings import fill_unranked

CHOICES = {
    "layout": (None, "order", "ranks", "positions", "long", "preflib", "arff"),
    "unranked": ("unknown", "last"),
    "duplicates": ("raise", "first"),
}
_FIRST_LINES = {
    "preflib": "'# NUMBER ALTERNATIVES: 3' in its header or, in the old form, a number alone",
    "arff": "'@relation NAME' as its first line",
}


@public("permlearn.io")
@dataclass(frozen=True, eq=False)
class RankingData:
    """What a file holds, with one row for each ranking.

    Attributes
    ----------
    rankings : DataFrame
        Dense ranks from 1, a column for each item: int64, or float64 if any item is unranked.
    features : DataFrame
        The file's other columns, if any.
    weights : ndarray
        How many people gave each ranking: PrefLib's counts, and otherwise 1.

    Examples
    --------
    >>> from io import StringIO
    >>> read_rankings(StringIO("ranking\\nb>a\\n")).weights
    array([1.])
    """

    rankings: pd.DataFrame
    features: pd.DataFrame
    weights: Floats


@public("permlearn.io")
def read_rankings(
    path: Source,
    *,
    layout: str | None = None,
    columns: str | Sequence[str] | None = None,
    unranked: str = "unknown",
    duplicates: str = "raise",
    sheet: str | None = None,
) -> RankingData:
    """Read rankings from a CSV, TSV, xlsx, ARFF or PrefLib file.

    The format, encoding and separator are told from the content. So is the layout, when only one
    reading is possible.

    Parameters
    ----------
    path : str, path or open file
        An open file may be text or binary, and is left open.
    layout : {"order", "ranks", "positions", "long", "preflib", "arff"}, optional
        ``"order"``: one cell lists the items best first, as ``b>a=c`` or ``B;A;C;``.
        ``"ranks"``: a column for each item holds its rank.
        ``"positions"``: a column for each place holds an item's name.
        ``"long"``: a row for each ranker, item and rank.
    columns : str or list of str, optional
        The columns that hold the ranking, or their common prefix; for ``"long"``, those of the
        ranker, the item and the rank. The other columns become features.
    unranked : {"unknown", "last"}, default="unknown"
        Whether the items that a ranking leaves out are NaN, or tied last.
    duplicates : {"raise", "first"}, default="raise"
        Whether an item named twice in one ranking is an error, or keeps its first place.
    sheet : str, optional
        The name of the sheet to read, where several in a workbook hold rankings.

    Returns
    -------
    RankingData
        With ``rankings`` (a DataFrame of ranks from 1, a column for each item), ``features``
        (a DataFrame, perhaps without columns) and ``weights`` (an array).

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or too large for memory. The message gives the line
        and the value, or the option that settles it.

    Examples
    --------
    >>> from io import StringIO
    >>> from permlearn.io import read_rankings
    >>> data = read_rankings(StringIO("age,ranking\\n31,tea>coffee>milk\\n58,milk>tea=coffee\\n"))
    >>> data.rankings
       coffee  milk  tea
    0       2     3    1
    1       2     1    2
    >>> data.features
       age
    0   31
    1   58
    """
    for name, value in (("layout", layout), ("unranked", unranked), ("duplicates", duplicates)):
        if value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {CHOICES[name]}, but is {value!r}.")
    file_format, content = load(path)
    if layout in _FIRST_LINES and layout != file_format:
        raise ValueError(
            f"The file does not fit {option('layout', layout)}, which needs "
            f"{_FIRST_LINES[layout]}. "
            f"Leave {option('layout')} out to have it detected."
        )
    if sheet is not None and file_format != "xlsx":
        raise ValueError(f"The file is not a workbook. Leave {option('sheet')} out.")

    if file_format == "preflib":
        if layout not in (None, "preflib") or columns is not None:
            raise ValueError(
                f"The file is in PrefLib's format. Leave {option('layout')} and "
                f"{option('columns')} out."
            )
        places, items, weights = read_preflib(content, duplicates)
        found = Found(places, items, others=[])
    else:
        table_layout = None if layout == "arff" else layout
        table, reading = select_from_table(
            file_format, content, sheet, lambda t: (t, choose_reading(t, table_layout, columns))
        )
        found = _read_table(table, reading, duplicates, layout is None, columns is None)
        weights = np.ones(len(found.places))
    return _assemble(found, weights, unranked)


def _read_table(
    table: Table, reading: Reading, duplicates: str, layout_detected: bool, columns_detected: bool
) -> Found:
    found = read_layout(table, reading, duplicates)
    if len(found.items) < 2:
        raise ValueError(
            f"A ranking needs at least two items, but the file has {show_all(found.items)}. "
            f"Check {option('layout')} and {option('columns')}."
        )
    if reading.layout != "long":
        _lookalikes.refuse_units_row(found.places, found.others)
        _lookalikes.refuse_summary_row(found.others)
    if columns_detected:
        _lookalikes.refuse_stray_place(found.items, reading, found.others)
    if layout_detected:
        _lookalikes.refuse_second_header(found.places, reading)
        _lookalikes.warn_of_codes(found.places, reading, is_whole=columns_detected)
    return found


def _assemble(found: Found, weights: Floats, unranked: str) -> RankingData:
    index = pd.RangeIndex(len(weights))
    if found.rankers:
        index = pd.Index(found.rankers.as_feature(), name=found.rankers.name)
        if not index.is_unique:  # 1 and 1.0 are two rankers.
            index = pd.Index(found.rankers.as_text(), name=found.rankers.name)
    ranks = found.places if found.is_dense else dense_ranks(found.places)
    rankings = pd.DataFrame(ranks, index, list(found.items), copy=False)
    if unranked == "last":
        rankings = fill_unranked(rankings)
    features = {column.name: column.as_feature() for column in with_unique_names(found.others)}
    return RankingData(rankings, pd.DataFrame(features, index), weights)
