"""What `read_rankings` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from permlearn._stored.format import public
from permlearn._utils.typing import Floats


@public("permlearn.io")
@dataclass(frozen=True, eq=False)
class RankingData:
    """What a file holds, with one row for each ranking.

    Attributes
    ----------
    rankings : DataFrame or SparseRankings
        Dense ranks from 1, a column for each item: int64, or float64 if any item is unranked.
    features : DataFrame
        The file's other columns, if any.
    weights : ndarray
        How many people gave each ranking, if the file or ``weights=`` says so, and otherwise 1.
    layout : str
        The layout that was read, or "preflib" or "arff" where the format declares the rankings.
    unranked : {"unknown", "last"}
        What the items that a row leaves out were taken to be.

    See Also
    --------
    read_rankings : Returns it.

    Examples
    --------
    >>> from io import StringIO
    >>> from permlearn.io import read_rankings
    >>> read_rankings(StringIO("count,ranking\\n7,b>a\\n")).weights
    array([7.])
    """

    rankings: Any
    features: pd.DataFrame
    weights: Floats
    layout: str | None = None
    unranked: str | None = None
