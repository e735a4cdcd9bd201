"""A blend of regressors that needs no settings."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from permlearn._core.batch import Batch, weigh_only
from permlearn._label_ranking.auto.blend import blend
from permlearn._label_ranking.auto.members import (
    best_scorer,
    choose_members,
    fit_members,
    score_importances,
    suits_scores_alone,
)
from permlearn._label_ranking.base import BaseRanker, check_aligned, check_targets
from permlearn._label_ranking.embedded import EmbeddingRanker
from permlearn._label_ranking.plackett_luce import PlackettLuceRanker
from permlearn._label_ranking.shuffled import shuffled_observations
from permlearn._label_ranking.table_ranker import TableRanker
from permlearn._label_ranking.targets import Targets
from permlearn._stored.format import public
from permlearn._tables.encoder import Treatment, as_table
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.params import as_random_state
from permlearn._utils.typing import Floats, Seed
from permlearn.embeddings._pairwise import PairwiseEmbedding

# The blend is fitted on about this many entries of the embedding, and at most this many rows.
_JUDGED_ENTRIES = 500_000
_JUDGED_ROWS = 4000
# With more rows than this, the blend is fitted on a third of them, and one inner fold is enough.
_ROWS_TO_SPARE = 3000
# Peak bytes for each cell of X, from the copies that the encoder and the members make.
_BYTES_PER_CELL = 64


@public("permlearn")
class AutoLabelRanker(TableRanker, EmbeddingRanker):
    """Predict rankings with a tuned blend of regressors, without any settings.

    A forest, kernel ridge, logistic and Plackett–Luce models each tune themselves. They are blended
    by non-negative least squares on their out-of-sample predictions, and the blend is decoded
    exactly. Features are scaled, and may be sparse or hold text, dates and missing values. Where
    rows rank few of many items, only the models with a score for each item take part.

    Parameters
    ----------
    embedding : str or transformer, default="kemeny"
        "kemeny", "position" (for many items), "weak_order" (to predict ties), "cost" (if `y` holds
        costs), "hamming", "lehmer", or any object with ``transform`` and ``inverse_transform``.
    random_state : int, RandomState or Generator, optional
        Seeds the forest, the landmarks and the inner folds.
    n_jobs : int, optional
        Threads for the forest and the decoder. Linear algebra uses NumPy's.
    verbose : int, default=0
        If not 0, show a progress bar on standard error.

    Attributes
    ----------
    weights_ : dict
        Each member's name and its weight in the blend; they sum to 1. Where each pair of items has
        its own blend, this is their mean. The set of members may change between releases.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the error that the forest's splits remove.
    embedding_ : embedding
        The fitted embedding.
    feature_kinds_ : dict
        What each column of `X` was taken for: "number", "date", "category", "text", "vector" or
        "identifier".
    feature_limits_ : dict
        For each feature that had a few stray values, such as 999, the range that it is clipped to.
    ignored_features_ : list
        The columns of `X` that only identify rows. New rows need not have them.
    n_items_ : int
        The number of items.
    item_names_ : ndarray or None
        Their names, if `y` had any.

    See Also
    --------
    ConformalLabelRanker : Also says which parts of a prediction are sure.
    KernelRidgeLabelRankerCV : One tuned model, for very many rows.
    PlackettLuceRanker : Scores, with coefficients to read.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

    Examples
    --------
    >>> from permlearn.datasets import load_example
    >>> X, Y = load_example()
    >>> AutoLabelRanker(random_state=0).fit(X[::2], Y[::2]).score(X[1::2], Y[1::2]) > 0.9
    True
    """

    _scorer: PlackettLuceRanker | None
    """The single model that replaces the blend when each row ranks a few of very many items."""

    def __init__(
        self,
        *,
        embedding: Any = "kemeny",
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.embedding = embedding
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn to predict the rankings from the features.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The features: numbers, dates, categories, text or vectors, with or without gaps.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        check_aligned(X, y, sample_weight)
        table = self._check_training_features(X)
        batch, weights = check_targets(self, len(table), y, sample_weight)
        rng, self._scorer = as_random_state(self.random_state), None
        if suits_scores_alone(self._new_transformer(), batch, weights):
            return self._fit_scorer(table, batch, weights, rng)
        targets = self._fit_targets(batch, weights)
        require_memory(
            _BYTES_PER_CELL * table.size,
            f"AutoLabelRanker on features of shape {table.shape}",
            "Keep fewer features, or use a ridge or nearest-neighbour ranker.",
        )
        features = self._fit_features(table, targets.weights)
        features, targets = shuffled_observations(features, targets, rng)
        if len(targets) < 2:
            raise ValueError("AutoLabelRanker needs two rows with weight; got n_samples=1.")
        self._fit_blend(features, targets, rng)
        return self

    def _fit_blend(self, features: Floats, targets: Targets, rng: np.random.RandomState) -> None:
        members = choose_members(targets, rng, self.n_jobs)
        n_entries = _JUDGED_ENTRIES * (1 + 4 * targets.has_unknowns)
        n_judged = min(len(targets), _JUDGED_ROWS, max(200, n_entries // targets.width))
        if len(targets) > _ROWS_TO_SPARE:
            n_judged = min(n_judged, len(targets) // 3)
        require_memory(
            32 * n_judged * targets.width * (len(members) + 1),
            f"AutoLabelRanker on {self.n_items_:,} items",
            'embedding="position" is narrower.',
        )
        values, weights = targets.embed(slice(n_judged))
        self._range = values.min(), values.max()
        fits: Iterable[Floats] = fit_members(members, features, targets, n_judged)
        if self.verbose:
            fits = track(fits, "Fitting", len(members), console=Console(stderr=True))
        estimates = [estimate.clip(*self._range) for estimate in fits]
        shares = blend(
            estimates, values, weights, isinstance(targets.embedding, PairwiseEmbedding), rng
        )
        self.feature_importances_ = self._by_column(members["forest"].importances)
        self.weights_ = dict(zip(members, shares.mean(axis=1).tolist(), strict=True))
        self._shares = dict(zip(members, shares, strict=True))
        self._members = {name: members[name] for name in members if self.weights_[name] > 0}

    def _fit_scorer(
        self, table: pd.DataFrame, batch: Batch, weights: Floats, rng: np.random.RandomState
    ) -> Self:
        """Fit the single model for rows that rank a few of very many items, with no dense table."""
        weights = weigh_only(weights, batch.compares_items())
        features = self._fit_features(table, weights)
        name, self._scorer = best_scorer(features, batch, weights, rng, self.n_jobs)
        self.n_items_, self.item_names_ = self._scorer.n_items_, self._scorer.item_names_
        self.embedding_, self.weights_, self._members = self._new_transformer(), {name: 1.0}, {}
        self.embedding_._note_items(batch)
        self.feature_importances_ = self._by_column(
            score_importances(self._scorer, features[weights > 0], rng)
        )
        return self

    def _encodes(self, X: Any) -> bool:
        return True

    def _check_matrix(self, X: Any, reset: bool) -> Any:
        return as_table(X)

    def _treatment(self) -> Treatment:
        return Treatment(scale=True, tames_outliers=True)

    @property
    def _decoder(self) -> BaseRanker:
        return self if self._scorer is None else self._scorer

    def _width(self) -> int:
        return super()._width() if self._scorer is None else self.n_items_

    def _floats_per_row(self, width: int) -> int:
        return 3 * width + 2000

    def _regress(self, X: Any) -> Floats:
        if self._scorer is not None:
            return self._scorer._regress(X)
        parts = (
            self._shares[name] * member.predict(X).clip(*self._range)
            for name, member in self._members.items()
        )
        return np.asarray(sum(parts))
