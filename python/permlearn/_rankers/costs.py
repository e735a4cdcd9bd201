"""What the rankers do differently when y holds costs.

Centring each row on its mean removes what its items share, which makes their order easier to learn.
But with gaps, the mean depends on which items were measured: one that ran beside a slow one would
look cheap. So then each item's cost is estimated as it is, from the rows that measure it.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from permlearn._core.checks import check_rankings
from permlearn._core.sparse import as_passed
from permlearn._rankers.targets import Targets, WeightedRows
from permlearn._utils.typing import Array, Floats, Mask
from permlearn.embeddings import CostEmbedding

# If at most this share of the rows have gaps, those are filled in, and the costs are still centred.
_FEW_ROWS_WITH_GAPS = 0.02


def takes_gains(embedding: Any) -> bool:
    return isinstance(embedding, CostEmbedding) and embedding.higher_is_better


def smaller_first(y: Any, embedding: Any) -> Any:
    """`y` as everything but the embedding takes it, with gains negated."""
    if not takes_gains(embedding):
        return y
    gains = check_rankings(y, "y")
    return as_passed(replace(gains, values=-gains.values))


def settle_gaps(embedding: CostEmbedding, values: Array, weights: Floats) -> Array:
    """Turn the embedding's centring off if the gaps require it. Returns the costs to learn from."""
    has_gaps = np.isnan(values).any(axis=1) & (weights > 0)
    if not (embedding.centre and has_gaps.any()):
        return values
    if weights[has_gaps].sum() > _FEW_ROWS_WITH_GAPS * weights.sum():
        embedding.centre = False
        return values
    # A gap takes its item's usual cost, shifted by how far the rest of its row is from theirs.
    is_complete = ~has_gaps & (weights > 0)
    usual = np.average(values[is_complete], axis=0, weights=weights[is_complete])
    shifts = np.nanmean(values[has_gaps] - usual, axis=1, keepdims=True)
    filled = values.copy()
    filled[has_gaps] = np.where(np.isnan(values[has_gaps]), usual + shifts, values[has_gaps])
    return filled


def row_means(targets: WeightedRows) -> Targets | None:
    """Each row's mean cost or gain as a target, if the targets are centred costs."""
    if not isinstance(targets, Targets):
        return None
    if not (isinstance(targets.embedding, CostEmbedding) and targets.embedding.centre):
        return None
    means = targets.rankings.mean(axis=1, keepdims=True)
    return Targets(targets.weights, targets.counts, CostEmbedding(centre=False), means)


def with_unmeasured_last(estimates: Floats, is_unmeasured: Mask) -> Floats:
    dearest = estimates[:, ~is_unmeasured].max(axis=1, keepdims=True, initial=0)
    return np.where(is_unmeasured, 2 * dearest + 1, estimates)
