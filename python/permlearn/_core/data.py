"""What `read_rankings` returns. It is here because `consensus` and `describe` take it whole."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from permlearn._stored.format import public
from permlearn._utils.typing import Array, Floats

# A key in `DataFrame.attrs`. It marks the reader's ranks, which have lost the file's own numbers.
READ_AS_RANKS = "permlearn_read_as_ranks"


@public("permlearn.io")
@dataclass(frozen=True, eq=False)
class RankingData:
    """What a file holds, with one row for each ranking.

    `permlearn.summarize`, `permlearn.consensus` and `permlearn.stats.describe` take it whole.

    Attributes
    ----------
    rankings : DataFrame or SparseRankings
        Dense ranks from 1, a column for each item: int64, or float64 if any item is unranked.
        They keep only the order of a file's scores, so ``embedding="cost"`` refuses them.
    features : DataFrame
        The file's other columns, if any.
    weights : ndarray
        How many people gave each ranking, if the file or ``weights=`` says so, and otherwise 1.
        Or survey weights, which are scaled to a mean of 1 if the file has them as whole numbers.
    layout : str
        The layout that was read, or "preflib" or "arff" where the format declares the rankings.
    unranked : {"unknown", "last"}
        What the items that a row leaves out were taken to be.
    description : str
        How the file was read, with one row worked through.
    options : dict
        Fit for JSON. ``read_rankings(path, **options)`` reads a file in the same way.
    clusters : Series or None
        Each row's cluster, such as who answered. It is named after its column.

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
    description: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    clusters: pd.Series | None = None
    _gaps_are_open: bool = field(default=False, repr=False)
    """Whether rows leave items out, and neither the file nor the caller says what that means."""
    _possible_counts: dict[str, Floats] = field(default_factory=dict, repr=False)
    """Columns that look like counts, under headings that the reader does not know."""
    _n_named: Array | None = field(default=None, repr=False)
    """How many items each row named, where the others were then tied last."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of 0.3.0 lack the later fields.
        vars(self).update(vars(RankingData(**state)))
