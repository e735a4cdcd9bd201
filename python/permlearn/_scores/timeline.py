"""Scores that change with time: one unknown for each item and period in which it played.

All of history is fitted at once (Coulom, "Whole-History Rating", 2008).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from permlearn._scores.walk import Motion, Walk
from permlearn._utils.typing import Array, Floats

# The drift is first tuned on about this many periods. Each adds unknowns.
_N_PERIODS = 100
# They are then halved, at most this often, until a score's change within one has less than this
# variance. Shorter ones hardly improve a forecast.
_MOST_HALVINGS = 3
_MOST_VARIANCE_WITHIN = 0.06
# Two scores closer in time than this share of a period count as this far apart, which keeps the
# prior well conditioned.
_LEAST_GAP = 1 / 64
# The history's length is measured between these quantiles, so that a few dates cannot stretch it.
_SPAN_QUANTILES = 0.01, 0.99


@dataclass(frozen=True, eq=False)
class Timeline:
    """The parameters, ordered by item and then by time.

    Each is placed at the mean time of its rows.
    """

    items: Array
    times: Floats
    period: float
    members: Array
    """The contests' teams, with each item replaced by the index of its score at that time."""

    @cached_property
    def walk(self) -> Walk:
        return Walk(self.items, np.diff(self.times).clip(_LEAST_GAP * self.period))

    def interpolate(
        self, scores: Floats, variances: Floats, motion: Motion, items: Array, times: Floats
    ) -> tuple[Floats, Floats]:
        """The mean and variance of these items' scores at any times.

        Beyond an item's first or last score, the process runs on from that score. Between two, it
        is also conditioned on reaching the later one, which is one step of a Kalman filter.
        """
        before, after = self._neighbours(items, times)
        passed = abs(times - self.times[before])
        decay = motion.decay(passed)
        unseen = motion.variance(passed)

        gap = self.times[after] - self.times[before]
        is_between = (gap > 0) & (times > self.times[before])
        onward = motion.decay((gap - passed).clip(0))
        gain = unseen * onward / np.where(is_between, motion.variance(gap), np.inf)
        earlier_share = decay * (1 - gain * onward)
        means = earlier_share * scores[before] + gain * scores[after]
        # Neighbouring scores have nearly the same error, so their errors are taken to add up.
        inherited = (earlier_share + gain) * (
            earlier_share * variances[before] + gain * variances[after]
        )
        return means, inherited + unseen * (1 - gain * onward)

    def _neighbours(self, items: Array, times: Floats) -> tuple[Array, Array]:
        """The item's scores on either side of each time. Beyond the ends, both are the nearest."""
        start = self.times.min()
        span = np.ptp(self.times) or 1
        # One sorted key for both: the item, plus the time scaled to lie between 0 and a half.
        keys = self.items + (self.times - start) / span / 2
        after = np.searchsorted(keys, items + ((times - start) / span).clip(0, 1) / 2)
        first = self.walk.debuts[items]
        last = self.walk.latest[items]
        after += times > self.times[last]
        return (after - 1).clip(first, last), after.clip(first, last)


def typical_span(times: Floats) -> float:
    """The length of the history, ignoring a few outlying dates."""
    return float(np.ptp(np.quantile(times, _SPAN_QUANTILES)) or np.ptp(times))


def lay_out(teams: Array, times: Floats, period: float) -> Timeline:
    """`teams` and `times` have a row for each entry."""
    numbers, distinct = pd.factorize(np.floor(times / period), sort=True)
    is_member = teams >= 0
    keys = (teams.astype(np.int64) * len(distinct) + numbers[:, np.newaxis])[is_member]
    found, keys = pd.factorize(keys, sort=True)
    unknowns = np.full(teams.shape, -1, np.int32)
    unknowns[is_member] = found
    start = times.min()
    offsets = np.broadcast_to(times[:, np.newaxis] - start, teams.shape)[is_member]
    means = start + np.bincount(found, offsets) / np.bincount(found)
    return Timeline(keys // len(distinct), means, period, unknowns)


def choose_period(span: float) -> float:
    """A power of two, so that the periods stay the same as a history grows by a few rows."""
    return float(2.0 ** np.round(np.log2(span / _N_PERIODS)))


def shortened(period: float, drift: float) -> float:
    """The period, halved until scores with this drift hardly change within it."""
    n_halvings = np.ceil(np.log2(drift**2 * period / _MOST_VARIANCE_WITHIN))
    return float(period / 2 ** n_halvings.clip(0, _MOST_HALVINGS))


def forecast_factors(variances: Floats) -> Floats:
    """The factor on an uncertain score difference that gives its mean chance (MacKay 1992).

    The logistic function is close to Φ(x·√(π/8)), and the mean of Φ(a·x) over x ~ N(m, v) is
    Φ(a·m / √(1 + a²·v)).
    """
    return np.asarray(1 / np.sqrt(1 + np.pi * variances / 8))
