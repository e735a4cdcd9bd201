"""Chooses the matches that do most to settle which items are the best few.

For each match, scores are drawn from the posterior, and a line is drawn under that draw's best few.
The match is the least settled pair across the line. Drawing gives every item that may belong above
the line its share of the matches (Thompson sampling), and the choice of the pair spends them where
the order is least certain.
"""

import numpy as np
import pandas as pd

from permlearn._scores.summary import Standings
from permlearn._utils.floats import TINY
from permlearn._utils.params import check_integer
from permlearn._utils.spelling import option
from permlearn._utils.typing import Ints

# Only this many items on each side of the line are candidates, the nearest in the draw.
_MOST_CANDIDATES = 50


def next_pairs(standings: Standings, n: int, top: int, rng: np.random.Generator) -> pd.DataFrame:
    n_items = len(standings.scores)
    n = check_integer(n, "n", 1)
    if check_integer(top, "top", 1) >= n_items:
        raise ValueError(
            f"{option('top')} must be below the number of items, {n_items:,}; got {top}."
        )
    joining = _joining_pairs(standings)[:n]
    pairs = np.vstack([joining, _settling_pairs(standings, n - len(joining), top, rng)])
    # Voters and home crowds favour one side, so chance decides who is first.
    first, second = rng.permuted(pairs, axis=1).T
    return pd.DataFrame({"first": standings.index[first], "second": standings.index[second]})


def _joining_pairs(standings: Standings) -> Ints:
    """The best of the largest group against the best of each group that it never met."""
    by_rank = np.argsort(standings.ranks)
    leaders = by_rank[np.sort(np.unique(standings.groups[by_rank], return_index=True)[1])]
    is_main = standings.groups[leaders] == np.bincount(standings.groups).argmax()
    return np.column_stack(np.broadcast_arrays(leaders[is_main], leaders[~is_main]))


def _settling_pairs(standings: Standings, n: int, top: int, rng: np.random.Generator) -> Ints:
    scores = standings.scores
    covariance = standings.uncertainty.plain
    own, shared = covariance.root()
    variances = covariance.variances()
    pairs = np.empty((n, 2), np.int64)
    for pair in pairs:
        drawn = scores + own * rng.standard_normal(len(own))
        drawn += shared @ rng.standard_normal(shared.shape[1])
        order = np.argsort(-drawn)
        above = order[:top][-_MOST_CANDIDATES:]
        below = order[top:][:_MOST_CANDIDATES]
        of_leads = variances[above, np.newaxis] + variances[below]
        of_leads -= 2 * shared[above] @ shared[below].T
        settled = (scores[above, np.newaxis] - scores[below]) / np.sqrt(of_leads.clip(TINY))
        i, j = np.unravel_index(settled.argmin(), settled.shape)
        pair[:] = above[i], below[j]
    return pairs
