"""What every label ranker shares: its items and their names, chunks of rows, and `score`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, indexable
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import Batch, stored_names, with_names
from permlearn._core.checks import check_batch
from permlearn._core.solver import warn_unproved
from permlearn._core.sparse import SparseRankings
from permlearn._stored.format import Stored
from permlearn._utils.fitting import SettableDefaults
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.tables import as_features, check_same_rows, count_rows, row_labels, take_rows
from permlearn._utils.typing import Floats, Ints, Mask
from permlearn._utils.warn import UnconnectedWarning, warn
from permlearn.metrics import kendall_tau_score, tau_x_score

# No finite sample makes a pair certain, and a log loss must stay finite.
_LEAST_CHANCE = 0.001


def as_indexable(X: Any) -> Any:
    """`X` in a form whose rows can be sliced, with a frame left as it is."""
    if X is None or np.isscalar(X):
        raise ValueError(f"X must have one row for each sample; got {X!r}.")
    return indexable(as_features(X))[0]


def check_aligned(X: Any, y: Any, sample_weight: Any) -> None:
    """Refuse inputs that have the same row labels in different orders."""
    labels = y._lists.index if isinstance(y, SparseRankings) else row_labels(y)
    check_same_rows({"X": row_labels(X), "y": labels, "sample_weight": row_labels(sample_weight)})


def check_targets(ranker: Any, n_rows: int, y: Any, sample_weight: Any) -> tuple[Batch, Floats]:
    if y is None:
        raise ValueError(
            f"{type(ranker).__name__} requires y to be passed, but the target y is None."
        )
    rankings = check_batch(y, "y")
    if len(rankings) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(rankings)}."
        )
    return rankings, rankings.check_weights(sample_weight)


class BaseRanker(Stored, SettableDefaults, BaseEstimator, ABC):
    """A ranker estimates a vector for each row (`_regress`), and makes a ranking of it."""

    n_jobs: int | None

    def predict(self, X: Any) -> Any:
        """Predict a ranking for each row of `X`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_items)
            Positions from 1. It is a DataFrame, with the index of `X`, if `y` had column names.
        """
        n_rows, estimates = self._estimates(X)
        ranks, gaps = np.empty((n_rows, self.n_items_), dtype=np.int64), [np.empty(0)]
        for rows, vectors in estimates:
            ranks[rows], chunk_gaps = self._decoder._decode(vectors)
            gaps.append(chunk_gaps)
        warn_unproved(np.concatenate(gaps), n_rows, "the embedding's max_work")
        return with_names(ranks, self.item_names_, row_labels(X))

    def decision_function(self, X: Any) -> Any:
        """Give each item a score for each row of `X`, larger for better.

        It is the mean chance against the other items for the pairwise embeddings, the estimate for
        "position", the negated estimate for "cost", K less the expected position for "hamming", and
        otherwise K less the predicted position. Its order may differ from `predict`'s.
        ``ndcg_score`` takes it, with relevances such as K − rank as the truth, never ranks.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_items)
            It is a DataFrame where `predict` gives one.
        """
        n_rows, estimates = self._estimates(X)
        scores = np.empty((n_rows, self.n_items_))
        for rows, vectors in estimates:
            scores[rows] = self._decoder._item_scores(vectors)
        return with_names(scores, self.item_names_, row_labels(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean Kendall τ of the predictions, or τ_x with the weak-order embedding.

        With the cost embedding it is `permlearn.metrics.closed_gap_score`. These do not compare. To
        search over embeddings that include "weak_order", pass one measure for all, such as
        ``scoring=permlearn.metrics.get_scorer("tau_x")``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            The true rankings.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight in the mean.
        """
        check_aligned(X, y, sample_weight)
        predicted = self.predict(X)
        return self._decoder._metric()(y, predicted, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags

    def _fit_items(self, rankings: Batch, is_seen: Mask) -> None:
        if not is_seen.all():
            warn(
                f"No training row ranks {rankings.some_items(np.flatnonzero(~is_seen))}, so "
                "predictions place such an item arbitrarily.",
                UnconnectedWarning,
            )
        self.n_items_ = rankings.n_items
        self.item_names_ = stored_names(rankings)

    def _estimates(
        self, X: Any, pairwise: bool = False
    ) -> tuple[int, Iterator[tuple[slice, Floats]]]:
        check_is_fitted(self, "n_items_")
        X = self._check_features(X)
        if count_rows(X) == 0:
            raise ValueError("X has no rows to rank.")
        what = f"Ranking {self.n_items_:,} items for {count_rows(X):,} rows"
        require_memory(8 * count_rows(X) * self.n_items_, what, "Pass fewer rows at once.")
        floats = self._floats_per_row(self._width()) + self._floats_to_encode()
        floats += pairwise * 3 * self.n_items_**2
        chunks = row_chunks(count_rows(X), floats)
        return count_rows(X), (
            (rows, np.ascontiguousarray(self._regress(self._encoded(take_rows(X, rows))), float))
            for rows in chunks
        )

    def _pairwise_chances(self, X: Any) -> Floats:
        n_rows, estimates = self._estimates(X, pairwise=True)
        k = self.n_items_
        what = f"Pairwise estimates for {n_rows:,} rows of {k:,} items"
        require_memory(8 * (n_rows + 5) * k * k, what, "Pass fewer rows at once.")
        chances = np.empty((n_rows, k, k))
        for rows, vectors in estimates:
            chances[rows] = self._decoder._chances(vectors)
        return chances

    def _chances(self, vectors: Floats) -> Floats:
        return self._preferences(vectors).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)

    def _item_scores(self, vectors: Floats) -> Floats:
        return vectors

    def _leads(self, vectors: Floats) -> Floats:
        """For each estimate, a K × K table that increases with the evidence that i precedes j."""
        scores = self._item_scores(vectors)
        return scores[:, :, np.newaxis] - scores[:, np.newaxis]

    def _floats_per_row(self, width: int) -> int:
        """The working memory of `_regress`, which sets the size of a chunk."""
        return 2 * width

    @property
    def _decoder(self) -> "BaseRanker":
        """The ranker that decodes this one's estimates."""
        return self

    def _encoded(self, X: Any) -> Any:
        """Some rows of the checked features, as `_regress` takes them."""
        return X

    def _floats_to_encode(self) -> int:
        return 0

    def _estimates_pairs(self) -> bool:
        return False

    def _metric(self) -> Callable[..., float]:
        """What `score` measures."""
        return tau_x_score if self._predicts_ties() else kendall_tau_score

    def _predicts_ties(self) -> bool:
        return False

    @abstractmethod
    def _check_features(self, X: Any) -> Any:
        """New features, in a form whose rows can be sliced."""

    @abstractmethod
    def _width(self) -> int:
        """The length of an estimate."""

    @abstractmethod
    def _regress(self, X: Any) -> Floats:
        """Each row's estimate."""

    @abstractmethod
    def _decode(self, vectors: Floats) -> tuple[Ints, Floats]:
        """Each estimate's ranking, and the optimality gaps of those that were not proved best."""

    @abstractmethod
    def _preferences(self, vectors: Floats) -> Floats:
        """For each estimate, the K × K chances that i is preferred to j, a tie counting half."""
