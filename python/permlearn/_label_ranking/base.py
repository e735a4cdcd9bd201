"""Everything about a label ranker except its regression step."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from permlearn._embedding_base import Embedding, PairwiseEmbedding
from permlearn._label_ranking.targets import Targets
from permlearn._memory import require_memory, row_chunks
from permlearn._orderings import warn_unproved
from permlearn._params import check_option, check_sample_weight
from permlearn._typing import Floats
from permlearn._validation import check_rankings, has_unranked, stored_names, with_names
from permlearn.embeddings import _BY_NAME, WeakOrderEmbedding
from permlearn.metrics import kendall_tau_score, tau_x_score


def _has_pairs(ranker: "BaseRanker") -> bool:
    embedding = getattr(ranker, "embedding_", ranker.embedding)
    if isinstance(embedding, PairwiseEmbedding) or embedding in ("kemeny", "weak_order"):
        return True
    raise AttributeError('predict_pairwise needs embedding="kemeny" or "weak_order".')


def count_rows(X: Any) -> int:
    return int(X.shape[0] if hasattr(X, "shape") else len(X))


def as_indexable(X: Any) -> Any:
    """`X` in a form whose rows can be sliced, with a frame left as it is."""
    if X is None or np.isscalar(X):
        raise ValueError(f"X must have one row for each sample; got {X!r}.")
    return indexable(X)[0]


class BaseRanker(BaseEstimator, ABC):
    embedding: Any
    n_jobs: int | None

    def predict(self, X: Any) -> Any:
        """Predict a ranking for each row of `X`.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_items)
            Positions from 1. It is a DataFrame, with the index of `X`, if `y` had column names.
        """
        n_rows, estimates = self._estimates(X)
        ranks, gaps = np.empty((n_rows, self.n_items_), dtype=np.int64), [np.empty(0)]
        for rows, vectors in estimates:
            ranks[rows], chunk_gaps = self.embedding_._decode(vectors, self.n_items_)
            gaps.append(chunk_gaps)
        warn_unproved(np.concatenate(gaps), n_rows, "the embedding's max_work")
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return with_names(ranks, self.item_names_, index)

    @available_if(_has_pairs)  # type: ignore[untyped-decorator]
    def predict_pairwise(self, X: Any) -> Floats:
        """Estimate, for each row of `X`, the chance that each item is preferred to each other.

        Returns
        -------
        ndarray of shape (n_samples, n_items, n_items)
            Entry ``[n, i, j]`` is for i over j, a tie counting half.
        """
        n_rows, estimates = self._estimates(X)
        k = self.n_items_
        what = f"Pairwise estimates for {n_rows:,} rows of {k:,} items"
        require_memory(8 * n_rows * k * k, what, "Pass fewer rows at once.")
        assert isinstance(self.embedding_, PairwiseEmbedding)
        chances = np.empty((n_rows, k, k))
        for rows, vectors in estimates:
            chances[rows] = self.embedding_._preferences(vectors, k)
        return chances

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean Kendall τ of the predictions, or τ_x with the weak-order embedding."""
        predicted = self.predict(X)
        predicts_ties = isinstance(self.embedding_, WeakOrderEmbedding)
        metric = tau_x_score if predicts_ties else kendall_tau_score
        return metric(y, predicted, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags

    def _fit_targets(self, n_rows: int, y: Any, sample_weight: Any) -> Targets:
        """Check the rankings, and record their items and embedding."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        rankings = check_rankings(y, "y")
        if len(rankings) != n_rows:
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {n_rows} and {len(rankings)}."
            )
        weights = check_sample_weight(sample_weight, n_rows)
        embedding = self._new_embedding()
        embedding._check_params()
        embedding._check_decodable(rankings.n_items)
        if has_unranked(rankings.values):
            unseen = np.flatnonzero(np.isnan(rankings.values)[weights > 0].all(axis=0))
            if len(unseen):
                warnings.warn(
                    f"No training row ranks {', '.join(map(rankings.item, unseen[:10]))} "
                    f"({len(unseen)} in all), so predictions place such an item arbitrarily.",
                    UserWarning,
                    stacklevel=2,
                )
        self.embedding_: Embedding = embedding.fit(rankings.wrap(rankings.values))
        self.n_items_ = rankings.n_items
        self.item_names_ = stored_names(rankings)
        return Targets(embedding, rankings.values, weights)

    def _new_embedding(self) -> Embedding:
        embedding: Embedding
        if isinstance(self.embedding, Embedding):
            embedding = clone(self.embedding)
        else:
            embedding = _BY_NAME[check_option(self.embedding, "embedding", _BY_NAME)]()
        if embedding.n_jobs is None:
            embedding.n_jobs = self.n_jobs
        return embedding

    def _estimates(self, X: Any) -> tuple[int, Iterator[tuple[slice, Floats]]]:
        check_is_fitted(self, "embedding_")
        X = self._check_features(X)
        if count_rows(X) == 0:
            raise ValueError("X has no rows to rank.")
        by_position = getattr(X, "iloc", X)
        floats_per_row = self._floats_per_row(self.embedding_._width(self.n_items_))
        chunks = row_chunks(count_rows(X), floats_per_row)
        return count_rows(X), (
            (rows, np.ascontiguousarray(self._regress(by_position[rows]), dtype=np.float64))
            for rows in chunks
        )

    def _floats_per_row(self, width: int) -> int:
        """The working memory of `_regress`, which sets the size of a chunk."""
        return 2 * width

    @abstractmethod
    def _check_features(self, X: Any) -> Any:
        """`X` as `_regress` takes it."""

    @abstractmethod
    def _regress(self, X: Any) -> Floats:
        """The estimated embedding of each row."""
