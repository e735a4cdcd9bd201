"""The rankers that embed, regress and decode: everything but their regression step."""

from typing import Any

from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from permlearn._label_ranking.base import BaseRanker
from permlearn._label_ranking.targets import Targets
from permlearn._utils.params import check_option
from permlearn._utils.typing import Floats, Ints
from permlearn.embeddings import WeakOrderEmbedding
from permlearn.embeddings._base import Embedding
from permlearn.embeddings._by_name import BY_NAME
from permlearn.embeddings._pairwise import PairwiseEmbedding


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

        Returns
        -------
        ndarray of shape (n_samples, n_items, n_items)
            Entry ``[n, i, j]`` is for i over j, a tie counting half. It is from 0.001 to 0.999.
        """
        return self._pairwise_chances(X)

    def _fit_targets(self, n_rows: int, y: Any, sample_weight: Any) -> Targets:
        """Check the rankings, and record their items and embedding."""
        embedding = self._new_embedding()
        embedding._check_params()
        rankings, weights = self._fit_items(n_rows, y, sample_weight, embedding._informs)
        embedding._check_decodable(rankings.n_items)
        self.embedding_: Embedding = embedding.fit(rankings.wrap(rankings.values))
        return Targets(embedding, rankings.values, weights)

    def _new_embedding(self) -> Embedding:
        embedding: Embedding
        if isinstance(self.embedding, Embedding):
            embedding = clone(self.embedding)
        else:
            embedding = BY_NAME[check_option(self.embedding, "embedding", BY_NAME)]()
        if embedding.n_jobs is None:
            embedding.n_jobs = self.n_jobs
        return embedding

    def _stand_in(self, name: str, value: str | None) -> Any:
        if name == "embedding":
            return BY_NAME[check_option(value, name, BY_NAME)]()
        return super()._stand_in(name, value)

    def _predicts_ties(self) -> bool:
        return isinstance(self.embedding_, WeakOrderEmbedding)

    def _width(self) -> int:
        return self.embedding_._width(self.n_items_)

    def _decode(self, vectors: Floats) -> tuple[Ints, Floats]:
        return self.embedding_._decode(vectors, self.n_items_)

    def _preferences(self, vectors: Floats) -> Floats:
        assert isinstance(self.embedding_, PairwiseEmbedding)
        return self.embedding_._preferences(vectors, self.n_items_)
