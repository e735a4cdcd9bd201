"""Tells copies of a contest from contests that happened several times.

Two copies always agree, so to the evidence they look like a result with no luck in it. Scores that
swing wildly from day to day would then explain them best. So copies count once in tuning the drift.
"""

import numpy as np
import pandas as pd

from permlearn._scores.contests import Contests
from permlearn._utils.params import are_counts
from permlearn._utils.typing import Array, Floats

# Real rematches on one day end differently about a third of the time. If under this share do, the
# repeats are copies, or weights of importance.
_LEAST_DISAGREEMENT = 0.1


def weights_without_copies(contests: Contests) -> Floats:
    weights = contests.weights
    meetings = _numbered(contests, np.zeros_like(contests.places))
    if meetings.max() + 1 == len(contests) and weights.max() <= 1:
        return weights
    results = _numbered(contests, contests.places)
    totals: Array = np.bincount(results, weights)
    if are_counts(totals):
        # Such as a table with real rematches, of which every row was then doubled.
        weights = weights / np.gcd.reduce(totals.astype(np.int64))
        totals = np.bincount(results, weights)
    meeting_totals = np.bincount(meetings, weights)
    is_repeated = meeting_totals > 1
    is_mixed = np.bincount(meetings[np.unique(results, return_index=True)[1]]) > 1
    if (is_mixed & is_repeated).sum() > _LEAST_DISAGREEMENT * is_repeated.sum():
        return weights
    return np.asarray(weights / totals.clip(1)[results])


def _numbered(contests: Contests, places: Array) -> Array:
    """Number the contests, alike where they have the same time, and the same teams in `places`."""
    assert contests.times is not None
    teams = pd.util.hash_array(contests.teams.ravel()).reshape(contests.teams.shape).sum(axis=1)
    of_entries = pd.util.hash_array(teams + places)
    keys = np.add.reduceat(of_entries, contests.starts[:-1]) + pd.util.hash_array(contests.times)
    return np.asarray(pd.factorize(keys)[0])
