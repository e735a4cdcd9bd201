"""Convert and edit rankings.

A set of rankings has a row for each ranking and a column for each item. Smaller is preferred, equal
values are tied, and NaN is unranked. An *ordering* is a list of items, best first.
"""

from permlearn._core.sparse import SparseRankings
from permlearn.rankings._convert import from_comparisons, from_orderings, to_orderings
from permlearn.rankings._edit import break_ties, fill_unranked, pairwise_preferences, top_k

__all__ = [
    "SparseRankings",
    "break_ties",
    "fill_unranked",
    "from_comparisons",
    "from_orderings",
    "pairwise_preferences",
    "to_orderings",
    "top_k",
]
