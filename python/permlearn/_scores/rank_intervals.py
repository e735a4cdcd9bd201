"""Intervals for the ranks of estimated scores, the largest score being first.

Items in different groups never met, so any of them may stand before any other.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from permlearn._scores.covariance import Covariance, Uncertainty
from permlearn._utils.floats import TINY
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array, Floats, Ints, Mask

# 20,000 draws place a critical value to about half a percent, and 2,000 to about 1.5%.
_MOST_DRAWS = 20_000
_LEAST_DRAWS = 2000
# Draws times pairs for one step: about a third of a second.
_MOST_WORK = 2e8
# Beyond this many items, no table of all the pairs is made. It would narrow the intervals by under
# a tenth.
_MOST_PAIRED = 2000
# The budget of draws × items for the marginal intervals, and the bounds on the number of draws.
_RANKED_DRAWS = 4e6
_DRAWS_OF_RANKS = 400, 10_000


def simultaneous_intervals(
    scores: Floats, uncertainty: Uncertainty, groups: Array, confidence: float
) -> tuple[Ints, Ints]:
    """Bounds that hold for all items at once (Mogstad, Romano, Shaikh and Wilhelm 2024).

    Each ordered pair has the hypothesis that j is not above k. The stepdown method rejects those
    whose standardised difference exceeds the quantile of the largest such noise among the open
    hypotheses, and repeats. An item's rank lies between those known to be above and below it.
    """
    k = len(scores)
    if k > _MOST_PAIRED:
        # By Bonferroni's bound, every score lies within this many errors of its estimate.
        margins = (
            -t_quantile(uncertainty.freedom, (1 - confidence) / (2 * k)) * uncertainty.errors()
        )
        return ranks_between(scores - margins, scores + margins, groups)
    errors = np.max([_errors_of_differences(one) for one in uncertainty.both], axis=0)
    leads = np.where(groups[:, np.newaxis] == groups, scores[:, np.newaxis] - scores, 0) / errors
    n_draws = int(min(_MOST_DRAWS, _MOST_WORK / k**2))
    if n_draws < _LEAST_DRAWS or uncertainty.clustered is not None:
        is_above = _by_holm(leads, confidence, uncertainty.freedom)
    else:
        noise = _noise(*uncertainty.plain.root(), n_draws, np.random.default_rng(0))
        is_above = _by_simulation(leads, errors, noise, confidence)
    return 1 + is_above.sum(axis=0), k - is_above.sum(axis=1)


def single_intervals(
    scores: Floats, uncertainty: Uncertainty, groups: Array, confidence: float
) -> tuple[Ints, Ints]:
    """Each item's own interval: the percentiles of its rank over draws of the posterior."""
    ends = []
    for ranks in _drawn_ranks(scores, uncertainty, groups):
        n_outside = int(len(ranks) * (1 - confidence) / 2)
        ends.append(np.sort(ranks, axis=0)[[n_outside, -1 - n_outside]])
    n_unconnected = len(scores) - np.bincount(groups)[groups]
    return np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1)) + n_unconnected


def chances_of_first(scores: Floats, uncertainty: Uncertainty, groups: Array) -> Floats:
    """Each item's posterior chance of being the best of its group."""
    shares = [(ranks == 1).mean(axis=0) for ranks in _drawn_ranks(scores, uncertainty, groups)]
    return np.asarray(shares[-1])


def _drawn_ranks(scores: Floats, uncertainty: Uncertainty, groups: Array) -> Iterator[Ints]:
    """For each covariance, a table of draws × items, with their ranks within their groups."""
    k = len(scores)
    rng = np.random.default_rng(0)
    sizes = np.bincount(groups)
    n_draws = int(np.clip(_RANKED_DRAWS / k, *_DRAWS_OF_RANKS))
    for covariance in uncertainty.both:
        root = covariance.root()
        ranks = np.empty((n_draws, k), np.int64)
        for part in row_chunks(n_draws, 4 * k):
            noise = _noise(*root, part.stop - part.start, rng).T
            if covariance is uncertainty.clustered:  # Student's t, for errors from few clusters.
                freedom = uncertainty.freedom
                noise /= np.sqrt(rng.chisquare(freedom, (len(noise), 1)) / freedom)
            order = np.argsort(_by_group(-(scores + noise), groups), axis=1)
            np.put_along_axis(ranks[part], order, np.arange(1, k + 1), axis=1)
        ranks -= (sizes.cumsum() - sizes)[groups]
        yield ranks


def ranks_between(lows: Floats, highs: Floats, groups: Array) -> tuple[Ints, Ints]:
    """The best and worst ranks that scores within these bounds allow, in O(K log K)."""
    sizes = np.bincount(groups)
    lows, highs = _by_group(np.array([lows, highs], float), groups)
    n_above = sizes.cumsum()[groups] - np.searchsorted(np.sort(lows), highs, "right")
    n_below = np.searchsorted(np.sort(highs), lows, "left") - (sizes.cumsum() - sizes)[groups]
    return 1 + n_above, len(groups) - n_below


def t_quantile(freedom: float, chance: float) -> float:
    return float(ndtri(chance) if np.isinf(freedom) else stdtrit(freedom, chance))


def t_tail(freedom: float, values: Floats) -> Floats:
    """The upper tail probability of Student's t at each value."""
    return np.asarray(ndtr(-values) if np.isinf(freedom) else stdtr(freedom, -values))


def _by_group(values: Floats, groups: Array) -> Floats:
    """Offset the values so that they sort by group first."""
    return np.asarray(values + groups * (np.ptp(values) + 1)) if groups.any() else values


def _errors_of_differences(covariance: Covariance) -> Floats:
    table = covariance.matrix()
    variances = table.diagonal()
    return np.asarray(np.sqrt((variances[:, np.newaxis] + variances - 2 * table).clip(TINY)))


def _noise(own: Floats, shared: Floats, n_draws: int, rng: np.random.Generator) -> Floats:
    noise = shared @ rng.standard_normal((shared.shape[1], n_draws))
    if own.any():
        noise += own[:, np.newaxis] * rng.standard_normal(noise.shape)
    return np.asarray(noise)


def _by_simulation(leads: Floats, errors: Floats, noise: Floats, confidence: float) -> Mask:
    is_open = ~np.eye(len(leads), dtype=bool)
    while True:
        largest = np.zeros(noise.shape[1])
        for item, others in enumerate(is_open):
            differences = (noise[item] - noise[others]) / errors[item, others, np.newaxis]
            largest = np.maximum(largest, differences.max(axis=0, initial=0))
        rejected = is_open & (leads > np.quantile(largest, confidence))
        if not rejected.any():
            return ~is_open & ~np.eye(len(leads), dtype=bool)
        is_open &= ~rejected


def _by_holm(leads: Floats, confidence: float, freedom: float) -> Mask:
    """Holm's stepdown, with Bonferroni's bound as the quantile: wider, but with no draws."""
    n_pairs = len(leads) * (len(leads) - 1)
    is_above = np.zeros(leads.shape, dtype=bool)
    while True:
        n_rejected = int(is_above.sum())
        is_above = leads > -t_quantile(freedom, (1 - confidence) / (n_pairs - n_rejected))
        if is_above.sum() <= n_rejected:
            return is_above
