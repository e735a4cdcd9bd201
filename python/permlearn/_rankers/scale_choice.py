"""Tells `scale="auto"` whether raw or standardised features predict the rankings better."""

import numpy as np
from scipy.sparse import csr_array

from permlearn._rankers.regressors.neighbor_search import EuclideanSearch
from permlearn._rankers.targets import Targets
from permlearn._tables.rows import capped
from permlearn._tables.scaling import medians
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Floats, Ints
from permlearn.embeddings import PositionEmbedding

_NEIGHBORS = (1, 3, 10, 30)
# With this many more in a search, ties seldom call for a second one.
_SPARE_NEIGHBORS = 8
# With fewer distinct rows than this, a difference in their errors says nothing.
_LEAST_ROWS = 10


def gain_from_scaling(targets: Targets, in_sample: Ints, raw: Floats, scaled: Floats) -> float:
    """By how many standard errors scaling lowers the leave-one-out error of nearest neighbours.

    `raw` and `scaled` are a sample of distinct rows. `in_sample` has each target's row in it,
    or −1.
    """
    if len(raw) < _LEAST_ROWS:
        return 0
    positions = _mean_positions(targets, in_sample, len(raw))
    gains = _errors(raw, positions) - _errors(scaled, positions)
    return float(gains.mean() / (gains.std() / np.sqrt(len(gains)) or 1))


def _mean_positions(targets: Targets, in_sample: Ints, n_sampled: int) -> Floats:
    """Positions stand in for any embedding: they are narrow, and no large cost dominates them."""
    rows = np.flatnonzero(in_sample >= 0)
    weights = capped(targets.weights)
    sums = np.zeros((n_sampled, targets.rankings.shape[1]))
    for chunk in row_chunks(len(rows), sums.shape[1]):
        own = rows[chunk]
        adding = csr_array(
            (weights[own], (in_sample[own], np.arange(len(own)))), (n_sampled, len(own))
        )
        sums += adding @ PositionEmbedding()._embed(targets.rankings[own])
    return sums / np.bincount(in_sample[rows], weights[rows])[:, np.newaxis]


def _errors(features: Floats, positions: Floats) -> Floats:
    """Each row's squared error, with the number of neighbours that does best overall."""
    if (is_gap := np.isnan(features)).any():  # The metric "nan_euclidean" keeps them.
        features = np.where(is_gap, medians(features, np.ones(len(features))), features)
    counts = [count for count in _NEIGHBORS if count < len(features)]
    distances, nearest = _neighbors_with_ties(features, counts[-1])
    is_other = nearest != np.arange(len(features))[:, np.newaxis]
    starts = np.arange(0, nearest.size + 1, nearest.shape[1])
    errors = []
    for count in counts:
        # All the rows at the last distance vote, so that their order does not matter.
        is_voter = is_other & (distances <= distances[:, [count]])
        votes = csr_array((is_voter.ravel(), nearest.ravel(), starts), (len(features),) * 2)
        estimates = votes @ positions / is_voter.sum(axis=1, keepdims=True)
        errors.append(np.square(estimates - positions).sum(axis=1))
    return np.asarray(min(errors, key=np.sum))


def _neighbors_with_ties(features: Floats, count: int) -> tuple[Floats, Ints]:
    """For each row: itself, its `count` nearest others, and at least all that are equally near."""
    # Divided by a power of two, so that no square overflows and equal distances stay equal.
    _, exponent = np.frexp(abs(features).max())
    search = EuclideanSearch(np.ldexp(features, -exponent), 1)
    n_nearest = count + _SPARE_NEIGHBORS
    while True:
        distances, nearest = search.nearest(search.X, min(n_nearest, len(features)), 1)
        if n_nearest >= len(features) or (distances[:, count] < distances[:, -1]).all():
            return distances, nearest
        n_nearest *= 3
