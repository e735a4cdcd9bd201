"""Predictions that abstain, by split conformal prediction.

A pair's strength is that of the strongest chain from i to j along the predicted order, and a chain
is as strong as its weakest estimate. Joining two chains above a threshold gives a third, so the
pairs above any threshold form a partial order. A calibration row scores the least threshold at
which few enough of its pairs are wrong. A new row's score is equally likely to take any place among
n such scores, so it is at most the ⌈(n + 1) · confidence⌉-th smallest with that probability.
"""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import Items
from permlearn._core.checks import check_batch
from permlearn._core.lists import lists_of
from permlearn._core.sparse import as_passed
from permlearn._rankers.auto import AutoLabelRanker
from permlearn._rankers.base import Ranker, has_costs
from permlearn._rankers.costs import smaller_first
from permlearn._rankers.inputs import as_indexable, check_aligned, check_targets
from permlearn._rankers.meta import is_search, weight_keyword
from permlearn._rankers.observations import as_numbers, observe
from permlearn._rankers.wrappers import unwrap
from permlearn._stored.format import Stored, public
from permlearn._tables.rows import capped
from permlearn._utils.fitting import SettableDefaults, all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.params import are_counts, as_random_state, check_share
from permlearn._utils.tables import count_rows, take_rows
from permlearn._utils.typing import Array, Floats, Ints, Mask, Seed

# A tolerance, so that a product such as 0.9 · 10 rounds to the integer that it stands for.
_SLACK = 1e-9


def _has_costs(conformal: "ConformalLabelRanker") -> bool:
    ranker = getattr(conformal, "ranker_", conformal.ranker)
    return ranker is not None and has_costs(unwrap(ranker)[1])


@public("permlearn")
class ConformalLabelRanker(Stored, SettableDefaults, MetaEstimatorMixin, BaseEstimator):
    """Predict only the pairs that are sure, and an interval for each item's position.

    With probability at least `confidence`, no more than ⌊tolerance · m⌋ of the asserted pairs of a
    new row are wrong, m being the number of pairs that its truth orders strictly. This holds for
    any ranker, however poor, if the rows are exchangeable. It is an average over rows, and over the
    draw of the calibration rows.

    Parameters
    ----------
    ranker : estimator, optional
        Any of permlearn's label rankers, also in a ``Pipeline`` or a search; by default
        `AutoLabelRanker`. One in a ``FrozenEstimator`` is not fitted again, and all the rows, which
        must be new to it, calibrate.
    confidence : float, default=0.9
        The chance that a row's prediction holds.
    tolerance : float, default=0.0
        The share of a row's pairs that may be wrong while it still holds.
    calibration : float, default=0.25
        The share of the rows that is kept from the ranker, to calibrate.
    random_state : int, RandomState or Generator, optional
        Seeds the split, and the default ranker.

    Attributes
    ----------
    ranker_ : estimator
        The fitted ranker.
    threshold_ : float
        A pair is asserted if its strength is above this.
    n_items_ : int
        The number of items.
    item_names_ : ndarray or None
        Their names, if they have any.

    See Also
    --------
    AutoLabelRanker : The default ranker.
    permlearn.stats.describe : Intervals for a consensus.

    References
    ----------
    Vovk, Gammerman and Shafer, "Algorithmic Learning in a Random World", 2005.

    Examples
    --------
    >>> from permlearn import KernelRidgeLabelRanker
    >>> from permlearn.datasets import load_example
    >>> X, Y = load_example()
    >>> model = ConformalLabelRanker(KernelRidgeLabelRanker(), random_state=0).fit(X[::2], Y[::2])
    >>> best, worst = model.predict_interval(X[1::2]).transpose(2, 0, 1)
    >>> bool(((best <= Y[1::2]) & (Y[1::2] <= worst)).all(axis=1).mean() > 0.8)
    True
    """

    # For a precomputed kernel or metric: which of its columns belong to the ranker's rows.
    _columns: Mask | None

    def __init__(
        self,
        ranker: Any = None,
        *,
        confidence: float = 0.9,
        tolerance: float = 0.0,
        calibration: float = 0.25,
        random_state: Seed = None,
    ) -> None:
        self.ranker = ranker
        self.confidence = confidence
        self.tolerance = tolerance
        self.calibration = calibration
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the ranker on some of the rows, and calibrate on the others.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, in any form that the ranker takes.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            The rankings. Rows that rank fewer than two items are left out.
        sample_weight : array-like of shape (n_samples,), optional
            Whole numbers are counts, whose observations are split between the ranker and the
            calibration. Other weights are for the ranker alone.
        """
        confidence = check_share(self.confidence, "confidence", strictly=True)
        tolerance = check_share(self.tolerance, "tolerance")
        share = check_share(self.calibration, "calibration", strictly=True)
        check_aligned(X, y, sample_weight)
        rng = as_random_state(self.random_state)
        X = as_indexable(X)
        ranker = (
            AutoLabelRanker(random_state=self.random_state) if self.ranker is None else self.ranker
        )
        unwrap(ranker)
        batch, weights = check_targets(self, count_rows(X), y, sample_weight)
        is_frozen = isinstance(ranker, FrozenEstimator)
        weights = weights * batch.compares_items()
        if not weights.any():
            _require_rows(0, confidence, None if is_frozen else share)
        seen = observe(as_numbers(X), lists_of(batch).hashes().take, weights)
        _require_rows(seen.size, confidence, None if is_frozen else share)
        n_held = seen.size if is_frozen else _n_held(seen.size, share)
        [held] = seen.split([n_held], rng)
        self._columns = None
        self.ranker_ = ranker
        if not is_frozen:
            rows = seen.rows[held < 1]
            kept = (seen.weights * (1 - held))[held < 1]
            # Counts must stay whole numbers.
            kept = kept.round() if are_counts(seen.weights) else kept
            routing = get_config()["enable_metadata_routing"]
            options = {} if sample_weight is None else {weight_keyword(ranker, routing): kept}
            if get_tags(ranker).input_tags.pairwise:
                self._columns = np.isin(np.arange(len(batch)), rows)
            features = self._as_seen(take_rows(X, rows))
            self.ranker_ = clone(ranker).fit(features, as_passed(batch.take(rows)), **options)
        inner = unwrap(self.ranker_)[1]
        check_is_fitted(inner, "n_items_")
        self.n_items_ = inner.n_items_
        self.item_names_ = inner.item_names_

        rows = seen.rows[held > 0]
        counts = (seen.counts * held)[held > 0]
        if seen.are_copies:
            counts = capped(counts) * (n_held / capped(counts).sum())
        items = Items(self.n_items_, self.item_names_, "the ranker")
        held_out = smaller_first(as_passed(batch.take(rows)), getattr(inner, "embedding_", None))
        truth = check_batch(held_out, "y", like=items)
        scores = np.concatenate(
            [
                _least_thresholds(strengths, truth.take(part).dense().values, tolerance)
                for part, strengths in self._strengths(take_rows(X, rows))
            ]
        )
        self.threshold_ = _calibrated(scores, counts, np.ones(len(rows)), confidence)
        # A row with gaps shows a wrong pair only if it happens to rank both of its items.
        n_ranked = truth.n_ranked()
        k = self.n_items_
        unseen = k * (k - 1) / (n_ranked * (n_ranked - 1))
        self._interval_threshold = _calibrated(scores, counts, unseen, confidence)
        return self

    def predict(self, X: Any) -> Any:
        """Give the ranker's prediction.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_items)
            Positions from 1.
        """
        if "ranker_" not in vars(self):  # The check itself takes a fifth of the time for one row.
            check_is_fitted(self)
        return self.ranker_.predict(self._as_seen(X))

    @available_if(_has_costs)  # type: ignore[untyped-decorator]
    def predict_costs(self, X: Any) -> Any:
        """Give the ranker's expected costs.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_items)
        """
        check_is_fitted(self)
        ranker, features = self._unwrapped(self._as_seen(X))
        return ranker.predict_costs(features)

    def decision_function(self, X: Any) -> Any:
        """Give the ranker's score for each item, larger for better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_items)
        """
        check_is_fitted(self)
        return self.ranker_.decision_function(self._as_seen(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the ranker's score.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            The true rankings.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight in the mean.
        """
        check_is_fitted(self)
        check_aligned(X, y, sample_weight)
        X = self._as_seen(X)
        options = {} if sample_weight is None else {"sample_weight": sample_weight}
        # Call the inner ranker directly, since wrappers pass weights on only under metadata
        # routing.
        if is_search(self.ranker_) and self.ranker_.scoring is not None:
            scorer = self.ranker_.scorer_
            scorer = scorer[self.ranker_.refit] if isinstance(scorer, dict) else scorer
            return float(scorer(self.ranker_.best_estimator_, X, y, **options))
        ranker, features = self._unwrapped(X)
        return ranker.score(features, y, sample_weight)

    def predict_partial(self, X: Any) -> Mask:
        """Predict a strict partial order that agrees with `predict`, and abstain on the rest.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of bool, of shape (n_samples, n_items, n_items)
            Entry ``[n, i, j]`` says that i is asserted to come before j.
        """
        check_is_fitted(self)
        n_rows = count_rows(as_indexable(X))
        k = self.n_items_
        what = f"Partial orders for {n_rows:,} rows of {k:,} items"
        require_memory(
            2 * n_rows * k * k, what, "Pass fewer rows at once, or use predict_interval."
        )
        return np.concatenate([strengths > self.threshold_ for _, strengths in self._strengths(X)])

    def predict_interval(self, X: Any) -> Ints:
        """Predict each item's best and worst position under the partial order.

        The items whose best position is k or better are the candidates for the top k.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, n_items, 2)
            Positions from 1. With the default tolerance, all of a row's true positions lie within
            them with probability `confidence`. Tied items take successive positions, in some
            order, and not the dense ranks that `predict` gives. If the calibration rows have
            unranked items, the intervals are wider, to allow for the pairs that they do not show.
        """
        check_is_fitted(self)
        asserted = (strengths > self._interval_threshold for _, strengths in self._strengths(X))
        ends = [(1 + pairs.sum(axis=1), self.n_items_ - pairs.sum(axis=2)) for pairs in asserted]
        return np.concatenate([np.stack(pair, axis=2) for pair in ends], dtype=np.int64)

    @property
    def n_features_in_(self) -> int:
        """The number of features that `fit` saw."""
        return int(self.ranker_.n_features_in_) if self._columns is None else len(self._columns)

    @property
    def feature_names_in_(self) -> Array:
        """Their names, if they had any."""
        return np.asarray(self.ranker_.feature_names_in_)

    @property
    def feature_kinds_(self) -> dict[Any, str]:
        """What the ranker took each column for."""
        return dict(unwrap(self.ranker_)[1].feature_kinds_)

    @property
    def ignored_features_(self) -> list[Any]:
        """The columns that the ranker ignores, as they only identify rows."""
        return list(getattr(unwrap(self.ranker_)[1], "ignored_features_", []))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(
            AutoLabelRanker() if self.ranker is None else self.ranker
        ).input_tags
        tags.target_tags = get_tags(AutoLabelRanker()).target_tags
        return tags

    def _stand_in(self, name: str, value: str | None) -> Any:
        if name == "ranker" and value is None:
            return AutoLabelRanker(random_state=self.random_state)
        return super()._stand_in(name, value)

    def _as_seen(self, X: Any) -> Any:
        """For a precomputed `X`, drop the columns of the rows that were kept for calibration."""
        if self._columns is None:
            return X
        matrix = check_array(X, accept_sparse="csr")
        if matrix.shape[1] != len(self._columns):
            raise ValueError(
                f"A precomputed X needs a column for each of the {len(self._columns):,} training "
                f"rows; got {matrix.shape[1]:,}."
            )
        columns = np.flatnonzero(self._columns)
        return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else matrix[:, columns]

    def _unwrapped(self, X: Any) -> tuple[Ranker, Any]:
        """The ranker inside any wrappers, and the features as it gets them."""
        transformers, ranker = unwrap(self.ranker_)
        for transformer in transformers:
            X = transformer.transform(X)
        return ranker, X

    def _strengths(self, X: Any) -> Iterator[tuple[slice, Floats]]:
        """For each chunk of rows, every pair's strength: −∞ unless it is in the predicted order."""
        k = self.n_items_
        require_memory(48 * k * k, f"Comparing every two of {k:,} items", "Use predict alone.")
        ranker, X = self._unwrapped(self._as_seen(X))
        for rows, features in ranker._chunks(X, pairwise=True)[1]:
            decoder = ranker._decoder
            estimates = ranker._regress(features)
            ranks = decoder.decode(estimates)[0]
            leads = decoder.leads(estimates)
            yield rows, _strongest_chains(ranks, leads, not decoder.estimates_pairs)


def _calibrated(scores: Floats, counts: Floats, losses: Floats, confidence: float) -> float:
    """The least threshold at which the mean loss, with one more row that fails, is small enough.

    With losses of 1, that is the ⌈(n + 1) · confidence⌉-th smallest score. With 1 over the chance
    that a row ranks a given pair, the mean bounds the chance of any wrong pair among all the items
    (conformal risk control, Angelopoulos and others 2024).
    """
    order = np.argsort(-scores)
    n = counts.sum()
    allowed = (n + 1) * (1 - confidence) - counts @ losses / n + _SLACK * (n + 1)
    if allowed < 0:
        return math.inf
    n_failing = np.searchsorted((counts * losses)[order].cumsum(), allowed, "right")
    return float(scores[order[min(n_failing, len(order) - 1)]])


def _n_held(n_rows: int, share: float) -> int:
    return min(math.ceil(share * n_rows - _SLACK), n_rows - 1)


def _require_rows(n_rows: int, confidence: float, share: float | None) -> None:
    """The threshold is one of n scores only if ⌈(n + 1) · confidence⌉ ≤ n."""
    n_held = n_rows if share is None else max(_n_held(n_rows, share), 0)
    needed = max(math.ceil((confidence - _SLACK) / (1 - confidence)), 1)
    if n_held < needed:
        message = f"A confidence of {confidence} needs {needed} calibration rows, but has {n_held}"
        if share is not None:
            total = max(math.floor((needed - 1 + _SLACK) / share), needed) + 1
            message += (
                f" (n_samples={n_rows}); with {share:.0%} kept aside, that takes {total} rows"
            )
        raise ValueError(f"{message}. Give more rows, or lower the confidence.")


def _strongest_chains(ranks: Ints, leads: Floats, are_differences: bool) -> Floats:
    strengths = np.where(ranks[:, :, np.newaxis] < ranks[:, np.newaxis], leads, -np.inf)
    if are_differences and not (np.isfinite(strengths) & (strengths < 0)).any():
        # Differences of scores add up along a chain, so no chain is stronger than the direct pair.
        return strengths
    # The Floyd–Warshall closure. In the predicted order, only pairs on either side of `via` can
    # change.
    order = np.argsort(ranks, axis=1)
    rows = np.arange(len(ranks))[:, np.newaxis, np.newaxis]
    cells = rows, order[:, :, np.newaxis], order[:, np.newaxis]
    table = strengths[cells]
    for via in range(1, ranks.shape[1] - 1):
        around = table[:, :via, via + 1 :]
        through = np.minimum(table[:, :via, via, np.newaxis], table[:, np.newaxis, via, via + 1 :])
        np.maximum(around, through, out=around)
    strengths[cells] = table
    return strengths


def _least_thresholds(strengths: Floats, truth: Array, tolerance: float) -> Floats:
    """For each row, the strength of the strongest wrong pair beyond those that are tolerated."""
    is_wrong = truth[:, :, np.newaxis] > truth[:, np.newaxis]
    n_tolerated = (tolerance * is_wrong.sum(axis=(1, 2)) + _SLACK).astype(np.int64)
    weakest_first = np.sort(np.where(is_wrong, strengths, -np.inf).reshape(len(truth), -1))
    return np.asarray(weakest_first[np.arange(len(truth)), -1 - n_tolerated])
