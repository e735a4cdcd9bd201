"""Lets any transformer with an inverse serve a ranker as its embedding."""

from typing import Any

import numpy as np

from permlearn._core.batch import Items, compares_items, dense_ranks
from permlearn._core.checks import check_rankings
from permlearn._utils.params import check_finite
from permlearn._utils.typing import Array, Floats, Ints, Mask
from permlearn.embeddings._base import Embedding


def is_transformer(value: Any) -> bool:
    return not isinstance(value, type) and all(
        hasattr(value, name) for name in ("transform", "inverse_transform")
    )


class CustomEmbedding(Embedding):
    """The transformer is fitted. It gets arrays of dense ranks from 1, with NaN if unranked."""

    def __init__(self, transformer: Any, n_jobs: None = None) -> None:
        self.transformer = transformer
        self.n_jobs = n_jobs

    def _transformed(self, values: Array) -> Floats:
        what = f"The result of {type(self.transformer).__name__}.transform"
        vectors = self.transformer.transform(dense_ranks(values))
        vectors = check_finite(vectors.toarray() if hasattr(vectors, "toarray") else vectors, what)
        if vectors.ndim != 2 or len(vectors) != len(values):
            raise ValueError(f"{what} must have a row for each ranking; got {vectors.shape}.")
        return vectors

    def _width(self, n_items: int) -> int:
        return int(self._transformed(np.arange(n_items)[np.newaxis]).shape[1])

    def _informs(self, values: Array) -> Mask:
        return compares_items(values)

    def _column_names(self, items: list[str]) -> list[str]:
        return [f"x{column}" for column in range(self._width(len(items)))]

    def _fill(self, values: Array, out: Floats, threads: int) -> None:
        out[:] = self._transformed(values)

    def _decode(self, vectors: Floats, n_items: int) -> tuple[Ints, Floats]:
        what = f"The result of {type(self.transformer).__name__}.inverse_transform"
        decoded = self.transformer.inverse_transform(vectors)
        rankings = check_rankings(decoded, what, like=Items(n_items, None, "the ranker"))
        rankings.require_complete("a prediction")
        if len(rankings) != len(vectors):
            raise ValueError(f"{what} has {len(rankings)} rows, for {len(vectors)} vectors.")
        return dense_ranks(rankings.values), np.empty(0)


def as_embedding(transformer: Any) -> Embedding:
    return transformer if isinstance(transformer, Embedding) else CustomEmbedding(transformer)


def as_transformer(embedding: Embedding) -> Any:
    """The inverse of `as_embedding`, and the form in which an embedding is stored."""
    return embedding.transformer if isinstance(embedding, CustomEmbedding) else embedding
