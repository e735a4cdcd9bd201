"""Tells `scale="auto"` whether raw or standardised features predict the rankings better."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from permlearn._rankers.targets import Targets
from permlearn._tables.rows import capped
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Floats, Ints
from permlearn.embeddings import PositionEmbedding

_NEIGHBORS = (1, 3, 10, 30)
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
    # Divided, so that no square overflows.
    distances = squareform(pdist(features / (abs(features).max() or 1), "sqeuclidean"))
    np.fill_diagonal(distances, np.inf)
    ordered = np.sort(distances, axis=1)
    errors = []
    for count in _NEIGHBORS:
        if count < len(features):
            # All the rows at the last distance vote, so that their order does not matter.
            votes = csr_array(distances <= ordered[:, [count - 1]], dtype=float)
            estimates = votes @ positions / votes.sum(axis=1)[:, np.newaxis]
            errors.append(np.square(estimates - positions).sum(axis=1))
    return np.asarray(min(errors, key=np.sum))
