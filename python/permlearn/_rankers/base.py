"""The one `fit` and the one `predict` of every ranker: embed, regress, decode."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import Batch, as_names, dense_ranks, stored_names, weigh_only, with_names
from permlearn._core.solver import warn_unproved
from permlearn._rankers import costs
from permlearn._rankers.decoders import Decoder, EmbeddingDecoder, ScoreDecoder
from permlearn._rankers.features import FeatureStep
from permlearn._rankers.inputs import check_aligned, check_not_ranks, check_targets
from permlearn._rankers.observations import Observations, observe
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.regressors.scores import ScoreRegressor
from permlearn._rankers.targets import Targets
from permlearn._utils.fitting import SettableDefaults, all_or_nothing
from permlearn._utils.memory import CHUNK_BYTES, require_memory, row_chunks
from permlearn._utils.params import as_random_state, check_option, n_threads
from permlearn._utils.tables import count_rows, row_labels, take_rows
from permlearn._utils.typing import Floats, Mask
from permlearn._utils.warn import UnconnectedWarning, warn
from permlearn.embeddings import CostEmbedding
from permlearn.embeddings._base import Embedding
from permlearn.embeddings._by_name import BY_NAME
from permlearn.embeddings._custom import as_embedding, is_transformer
from permlearn.embeddings._pairwise import PairwiseEmbedding


def _embedding_of(ranker: "Ranker") -> Any:
    return getattr(ranker, "embedding_", getattr(ranker, "embedding", None))


def _has_pairs(ranker: "Ranker") -> bool:
    embedding = _embedding_of(ranker)
    if isinstance(embedding, PairwiseEmbedding) or embedding in (None, "kemeny", "weak_order"):
        return True
    raise AttributeError('predict_pairwise needs embedding="kemeny" or "weak_order".')


def has_costs(ranker: "Ranker") -> bool:
    embedding = _embedding_of(ranker)
    if isinstance(embedding, CostEmbedding) or embedding == "cost":
        return True
    raise AttributeError('predict_costs needs embedding="cost".')


class Ranker(SettableDefaults, FeatureStep):
    """A subclass checks its arguments and builds a regressor, in `_new_regressor`."""

    embedding: Any
    n_jobs: int | None

    _regressor: Regressor
    _mean_cost: Regressor | None = None
    """Where the regressor estimates centred costs: the one for each row's mean."""
    _is_unmeasured: Mask | None = None
    """With costs: the items that no training row measured, if there are any."""

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn to predict the rankings from the features.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The features: numbers, dates, categories, text or vectors, with or without gaps.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks or costs, smaller being preferred. Equal ranks are a tie, and NaN is
            unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        self._cache = {}
        check_aligned(X, y, sample_weight)
        X = self._check_training_features(X)
        targets = self._embed(*check_targets(self, count_rows(X), y, sample_weight))
        features, targets = self._training_set(X, targets)
        self._regressor = self._new_regressor(features, targets)
        self._learn(features, targets)
        self._mean_cost = None
        if (means := costs.row_means(targets)) is not None:
            self._mean_cost = self._new_regressor(features, means)
            self._mean_cost.fit(features, means, self._threads)
        self._cache = {}
        return self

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
        n_rows, chunks = self._chunks(X)
        ranks = np.empty((n_rows, self.n_items_), dtype=np.int64)
        gaps = []
        for rows, features in chunks:
            ranks[rows], own_gaps = self._decoder.decode(self._regress(features))
            gaps.append(own_gaps)
        warn_unproved(np.concatenate(gaps), n_rows, "the embedding's max_work")
        return self._labelled(ranks, X)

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
        n_rows, chunks = self._chunks(X, pairwise=True)
        k = self.n_items_
        what = f"Pairwise estimates for {n_rows:,} rows of {k:,} items"
        require_memory(8 * (n_rows + 5) * k * k, what, "Pass fewer rows at once.")
        chances = np.empty((n_rows, k, k))
        for rows, features in chunks:
            chances[rows] = self._decoder.chances(self._regress(features))
        return chances

    @available_if(has_costs)  # type: ignore[untyped-decorator]
    def predict_costs(self, X: Any) -> Any:
        """Estimate what each item will cost for each row of `X`, in the units of `y`.

        With ``CostEmbedding(higher_is_better=True)`` these are gains, as `y` was.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_items)
            In the order that `predict` gives, and NaN for an item that was never measured. It is a
            DataFrame where `predict` gives one.
        """
        n_rows, chunks = self._chunks(X)
        if not self._knows_costs:
            raise ValueError(
                "This model was stored by a release that learned only the differences between "
                "costs. It must be refitted to predict the costs themselves."
            )
        expected = np.empty((n_rows, self.n_items_))
        for rows, features in chunks:
            estimates = self._regress(features)
            expected[rows] = -estimates if costs.takes_gains(self.embedding_) else estimates
            if self._mean_cost is not None:
                expected[rows] -= expected[rows].mean(axis=1, keepdims=True)
                expected[rows] += self._mean_cost.predict(features, self._threads)
        if self._is_unmeasured is not None:
            expected[:, self._is_unmeasured] = np.nan
        return self._labelled(expected, X)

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
        n_rows, chunks = self._chunks(X)
        scores = np.empty((n_rows, self.n_items_))
        for rows, features in chunks:
            scores[rows] = self._decoder.item_scores(self._regress(features))
        return self._labelled(scores, X)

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
        check_not_ranks(self, y)
        truth = costs.smaller_first(y, _embedding_of(self))
        return self._decoder.metric(truth, predicted, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags

    # Embed.

    def _embed(self, batch: Batch, weights: Floats) -> Any:
        """Record the items and the embedding, and return the targets. Blank rows get no weight."""
        transformer = self._new_transformer()
        embedding = as_embedding(transformer)
        embedding._check_params()
        if embedding is transformer:
            embedding._check_decodable(batch.n_items)
        rankings = batch.dense()
        values = rankings.values
        weights = weigh_only(weights, embedding._informs(values))
        self._is_unmeasured = None
        if isinstance(embedding, CostEmbedding):
            values = costs.settle_gaps(embedding, values, weights)
            is_seen = weights @ ~np.isnan(values) > 0
            self._is_unmeasured = None if is_seen.all() else ~is_seen
        else:
            is_seen = rankings.times_ranked(weights) > 0
        self._note_items(rankings, is_seen)
        if embedding is transformer:
            embedding._note_items(rankings)
        elif hasattr(transformer, "fit"):
            transformer.fit(dense_ranks(values))
        self.embedding_ = transformer
        return Targets(weights, np.ones(len(weights)), embedding, values)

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

    def _note_items(self, rankings: Batch, is_seen: Mask) -> None:
        if not is_seen.all():
            place = "arbitrarily" if self._is_unmeasured is None else "last"
            warn(
                f"No training row ranks {rankings.some_items(np.flatnonzero(~is_seen))}, so "
                f"predictions place such an item {place}.",
                UnconnectedWarning,
            )
        self.n_items_ = rankings.n_items
        self.item_names_ = stored_names(rankings)

    # Regress.

    def _training_set(self, X: Any, targets: Any) -> tuple[Any, Any]:
        """The encoded features and the targets of the rows with weight, with repeats merged."""
        rows = np.flatnonzero(targets.weights)
        self._columns = None
        if len(rows) < len(targets):
            X = self._only_rows(X, rows)
            targets = targets.take(rows)
        features = self._fit_features(X, targets)
        if (seen := self._observe(features, targets)) is None:
            return features, targets
        rows, weights, counts = seen.merged()
        if len(rows) < len(targets):
            features = self._only_rows(features, rows)
            targets = targets.take(rows)
        return features, replace(targets, weights=weights, counts=counts)

    def _observe(self, features: Any, targets: Any) -> Observations | None:
        """Which rows repeat one another, or `None` if that makes no difference to the regressor."""
        return observe(features, targets.codes_of, targets.weights)

    @abstractmethod
    def _new_regressor(self, features: Any, targets: Any) -> Regressor:
        """Check the arguments, and build a regressor that suits these data."""

    def _learn(self, features: Any, targets: Any) -> None:
        """Fit the regressor. A subclass also sets its public attributes here."""
        self._regressor.fit(features, targets, self._threads)

    @property
    def _knows_costs(self) -> bool:
        embedding = _embedding_of(self)
        is_cost = isinstance(embedding, CostEmbedding)
        return is_cost and (self._mean_cost is not None or not embedding.centre)

    def _seed(self) -> int:
        return int(as_random_state(getattr(self, "random_state", 0)).randint(2**31))

    @property
    def _threads(self) -> int:
        return n_threads(self.n_jobs)

    def _chunks(self, X: Any, pairwise: bool = False) -> tuple[int, Iterable[tuple[slice, Any]]]:
        """The number of new rows, and their features, a chunk at a time."""
        if "n_items_" not in vars(self):
            check_is_fitted(self, "n_items_")
        X = self._check_features(X)
        n_rows = count_rows(X)
        if n_rows == 0:
            raise ValueError("X has no rows to rank.")
        if "floats" not in self._cache:
            working = self._regressor.floats_per_row() + self._floats_to_encode()
            self._cache["floats"] = working + 3 * self._decoder.width
        floats = self._cache["floats"] + (3 * self.n_items_**2 if pairwise else 0)
        if 8 * n_rows * floats <= CHUNK_BYTES:
            return n_rows, [(slice(0, n_rows), self._encoded(X))]
        what = f"Ranking {self.n_items_:,} items for {n_rows:,} rows"
        require_memory(8 * n_rows * self.n_items_, what, "Pass fewer rows at once.")
        chunks = row_chunks(n_rows, floats)
        return n_rows, ((rows, self._encoded(take_rows(X, rows))) for rows in chunks)

    def _regress(self, features: Any) -> Floats:
        threads = n_threads(self.n_jobs, count_rows(features))
        estimates = np.ascontiguousarray(self._regressor.predict(features, threads), float)
        if self._is_unmeasured is not None:
            estimates = costs.with_unmeasured_last(estimates, self._is_unmeasured)
        return estimates

    # Decode.

    @property
    def _decoder(self) -> Decoder:
        if "decoder" not in self._cache:
            self._cache["decoder"] = self._new_decoder()
        decoder: Decoder = self._cache["decoder"]
        return decoder

    def _new_decoder(self) -> Decoder:
        if isinstance(self._regressor, ScoreRegressor):
            return ScoreDecoder(self.n_items_, self._regressor.tie_weights)
        return EmbeddingDecoder(self.n_items_, as_embedding(self.embedding_))

    def _labelled(self, table: Any, X: Any) -> Any:
        if self.item_names_ is None:
            return table
        if "names" not in self._cache:
            self._cache["names"] = as_names(self.item_names_)
        return with_names(table, self._cache["names"].view(), row_labels(X))
