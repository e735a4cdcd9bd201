"""The methods that need no search: they sort the items, or decode a mean."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from permlearn._consensus.search import ROUNDING
from permlearn._core.batch import Batch, Rankings, weigh_only
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.typing import Floats, Ints

if TYPE_CHECKING:
    from permlearn.embeddings._base import Embedding


def sort_items(method: str, rankings: Batch, weights: Floats, n_jobs: int | None) -> Ints:
    if method == "borda":
        return _borda(rankings, weights)
    if method == "copeland":
        return _copeland(rankings, weights)
    from permlearn.embeddings._by_name import BY_NAME

    embedding = BY_NAME[method]().set_params(n_jobs=n_jobs)
    dense = rankings.dense()
    answers = weigh_only(weights, embedding._informs(dense.values))
    return np.asarray(embedding.inverse_transform([mean_embedding(embedding, dense, answers)])[0])


def _tiers(weights: Floats, most_per_row: int) -> Iterator[tuple[Floats, float]]:
    """The weights in tiers, each with the rounding error of its sums.

    The first tier has all of them, and each later one those that the previous tier's rounding could
    hide.
    """
    while weights.any():
        largest_sum = weights.sum() * most_per_row
        is_exact = largest_sum < 2**53 and (weights == weights.round()).all()
        rounding = 0 if is_exact else ROUNDING * largest_sum
        yield weights, rounding
        weights = np.where(weights < min(4 * rounding, weights.max()), weights, 0)


def _borda(rankings: Batch, weights: Floats) -> Ints:
    levels = np.zeros(rankings.n_items, dtype=np.int64)
    for tier, rounding in _tiers(weights, rankings.n_items):
        levels = _split_levels(levels, rankings.margins(tier), rounding)
    return _ranks_by_level(levels)


def _copeland(rankings: Batch, weights: Floats) -> Ints:
    k = rankings.n_items
    require_memory(20 * k * k, f"Copeland's method on {k:,} items", "Borda's needs no table.")
    beats = np.zeros((k, k), dtype=bool)
    for tier, rounding in _tiers(weights, 1):
        preferences = rankings.preferences(tier)
        slack = 1 + ROUNDING * (rounding > 0)
        beats |= (preferences > preferences.T * slack) & ~beats.T
    return _ranks_by_level(beats.sum(axis=0) - beats.sum(axis=1))


def _split_levels(levels: Ints, scores: Floats, tolerance: float) -> Ints:
    """Break the ties between items of the same level by their scores, the highest first."""
    order = np.lexsort((-scores, levels))
    parts = (np.diff(levels[order]) > 0) | (-np.diff(scores[order]) > tolerance)
    split = np.zeros_like(levels)
    split[order[1:]] = np.cumsum(parts)
    return split


def _ranks_by_level(levels: Ints) -> Ints:
    return np.argsort(np.argsort(levels, kind="stable")).astype(np.int64) + 1


def mean_embedding(embedding: "Embedding", rankings: Rankings, weights: Floats) -> Floats:
    embedding._require_room(4, rankings.n_items)
    chunks = row_chunks(len(rankings), embedding._width(rankings.n_items))
    total = sum(weights[rows] @ embedding._embed(rankings.values[rows]) for rows in chunks)
    return np.asarray(total / weights.sum())
