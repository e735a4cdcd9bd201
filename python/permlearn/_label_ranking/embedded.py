"""The rankers that embed, regress and decode: everything but their regression step."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from permlearn._core.batch import Batch, dense_ranks, weigh_only
from permlearn._label_ranking.base import BaseRanker
from permlearn._label_ranking.targets import Targets
from permlearn._utils.params import check_option
from permlearn._utils.typing import Floats, Ints
from permlearn.embeddings import CostEmbedding, WeakOrderEmbedding
from permlearn.embeddings._base import Embedding
from permlearn.embeddings._by_name import BY_NAME
from permlearn.embeddings._custom import as_embedding, is_transformer
from permlearn.embeddings._pairwise import PairwiseEmbedding
from permlearn.metrics import closed_gap_score


def _has_pairs(ranker: "EmbeddingRanker") -> bool:
    embedding = getattr(ranker, "embedding_", ranker.embedding)
    if isinstance(embedding, PairwiseEmbedding) or embedding in ("kemeny", "weak_order"):
        return True
    raise AttributeError('predict_pairwise needs embedding="kemeny" or "weak_order".')


class EmbeddingRanker(BaseRanker):
    embedding: Any

    @available_if(_has_pairs)  # type: ignore[untyped-decorator]
    def predict_pairwise(self, X: Any) -> Floats:
        """Estimate, for each row of `X`, the chance that each item is preferred to each other.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, n_items, n_items)
            Entry ``[n, i, j]`` is for i over j, a tie counting half. It is from 0.001 to 0.999.
        """
        return self._pairwise_chances(X)

    @property
    def _embedding(self) -> Embedding:
        return as_embedding(self.embedding_)

    def _fit_targets(self, batch: Batch, weights: Floats) -> Targets:
        """Record the rankings' items and embedding. Blank rows get the weight 0."""
        transformer = self._new_transformer()
        embedding = as_embedding(transformer)
        embedding._check_params()
        if embedding is transformer:
            embedding._check_decodable(batch.n_items)
        rankings = batch.dense()
        weights = weigh_only(weights, embedding._informs(rankings.values))
        self._fit_items(rankings, rankings.times_ranked(weights) > 0)
        if embedding is transformer:
            embedding._note_items(rankings)
        elif hasattr(transformer, "fit"):
            transformer.fit(dense_ranks(rankings.values))
        self.embedding_ = transformer
        return Targets(embedding, rankings.values, weights)

    def _new_transformer(self) -> Any:
        if is_transformer(self.embedding):
            transformer = clone(self.embedding, safe=False)
        else:
            transformer = BY_NAME[check_option(self.embedding, "embedding", BY_NAME)]()
        if isinstance(transformer, Embedding) and transformer.n_jobs is None:
            transformer.n_jobs = self.n_jobs
        return transformer

    def _stand_in(self, name: str, value: str | None) -> Any:
        if name == "embedding":
            return BY_NAME[check_option(value, name, BY_NAME)]()
        return super()._stand_in(name, value)

    def _predicts_ties(self) -> bool:
        return isinstance(self.embedding_, WeakOrderEmbedding)

    def _metric(self) -> Callable[..., float]:
        return closed_gap_score if isinstance(self.embedding_, CostEmbedding) else super()._metric()

    def _estimates_pairs(self) -> bool:
        return isinstance(self.embedding_, PairwiseEmbedding)

    def _width(self) -> int:
        return self._embedding._width(self.n_items_)

    def _decode(self, vectors: Floats) -> tuple[Ints, Floats]:
        return self._embedding._decode(vectors, self.n_items_)

    def _item_scores(self, vectors: Floats) -> Floats:
        if not isinstance(self.embedding_, PairwiseEmbedding):
            return self._embedding._item_scores(vectors, self.n_items_)
        return np.asarray((self._chances(vectors).sum(axis=2) - 0.5) / (self.n_items_ - 1))

    def _leads(self, vectors: Floats) -> Floats:
        leads = super()._leads(vectors)
        if not self._estimates_pairs():
            return leads
        # Neighbours' votes often tie, and the items' mean scores break those ties. The margins are
        # rounded, so that equal votes stay equal whatever the order of summation.
        margins: Floats = self.embedding_._margins(vectors, self.n_items_)
        return (margins + 1e-6 * leads).round(12)

    def _preferences(self, vectors: Floats) -> Floats:
        assert isinstance(self.embedding_, PairwiseEmbedding)
        return self.embedding_._preferences(vectors, self.n_items_)
