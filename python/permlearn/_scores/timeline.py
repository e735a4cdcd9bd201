"""Scores that change with time: one unknown for each item and period in which it played.

Each item's scores are a random walk, and all of history is fitted at once (Coulom, "Whole-History
Rating", 2008).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from permlearn._scores.prior import Walk
from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Floats

# More periods than this hardly improve a forecast, and each adds unknowns.
_N_PERIODS = 100
# Two scores closer in time than this share of a period count as this far apart, which keeps the
# prior well conditioned.
_LEAST_GAP = 1 / 64


@dataclass(frozen=True, eq=False)
class Timeline(Part, stored_as="timeline"):
    """The parameters, ordered by item and then by time.

    Each is placed at the mean time of its rows.
    """

    items: Array
    times: Floats
    period: float

    @cached_property
    def walk(self) -> Walk:
        gaps = np.diff(self.times).clip(_LEAST_GAP * self.period)
        return Walk(self.items, np.where(np.diff(self.items) == 0, gaps, np.inf))

    def interpolate(
        self, scores: Floats, variances: Floats, drift: float, items: Array, times: Floats
    ) -> tuple[Floats, Floats]:
        """The mean and variance of these items' scores at any times.

        Between two unknowns a random walk is a Brownian bridge. Beyond the ends its mean stays,
        and its variance grows by drift² for each unit of time.
        """
        start, span = self.times.min(), np.ptp(self.times) or 1
        own = self.items + (self.times - start) / span / 2
        after = np.searchsorted(own, items + ((times - start) / span).clip(0, 1) / 2)
        first, last = self.walk.debuts[items], self.walk.latest[items]
        before, after = (after - 1).clip(first, last), after.clip(first, last)
        gap, passed = self.times[after] - self.times[before], times - self.times[before]
        share = (passed / np.where(gap > 0, gap, np.inf)).clip(0, 1)
        unseen = abs(passed - share * gap) + share * (1 - share) * gap

        def between(values: Floats) -> Floats:
            return np.asarray((1 - share) * values[before] + share * values[after])

        return between(scores), between(variances) + drift**2 * unseen


def typical_span(times: Floats) -> float:
    """The length of the history, ignoring a few outlying dates."""
    return float(np.ptp(np.quantile(times, [0.01, 0.99])) or np.ptp(times))


def lay_out(teams: Array, times: Floats, period: float) -> tuple[Timeline, Array]:
    """Build the timeline, and `teams` with each item replaced by its parameter's index."""
    numbers, distinct = pd.factorize(np.floor(times / period), sort=True)
    is_member = teams >= 0
    keys = (teams.astype(np.int64) * len(distinct) + numbers[:, np.newaxis])[is_member]
    found, keys = pd.factorize(keys, sort=True)
    unknowns = np.full(teams.shape, -1, np.int32)
    unknowns[is_member] = found
    start = times.min()
    offsets = np.broadcast_to(times[:, np.newaxis] - start, teams.shape)[is_member]
    means = start + np.bincount(found, offsets) / np.bincount(found)
    return Timeline(keys // len(distinct), means, period), unknowns


def choose_period(span: float) -> float:
    """A power of two, so that the periods stay the same as a history grows by a few rows."""
    return float(2.0 ** np.round(np.log2(span / _N_PERIODS)))


def forecast_factors(variances: Floats) -> Floats:
    """The factor on an uncertain score difference that gives its mean chance (MacKay 1992)."""
    return np.asarray(1 / np.sqrt(1 + np.pi * variances / 8))
