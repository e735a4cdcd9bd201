"""`ForestLabelRanker`, whose trees are grown and applied in Rust."""

from typing import Any, Self

import numpy as np

from permlearn._core.batch import orders_items
from permlearn._label_ranking.base import check_aligned, check_targets
from permlearn._label_ranking.embedded import EmbeddingRanker
from permlearn._label_ranking.shuffled import shuffled_observations
from permlearn._label_ranking.table_ranker import TableRanker
from permlearn._label_ranking.trees import LEAF_SIZES, Trees, choose_leaf
from permlearn._stored.format import public
from permlearn._tables.encoder import Treatment, as_table
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.params import as_random_state, check_integer, check_option
from permlearn._utils.typing import Floats, Seed

# The leaf size is chosen, and the score estimated, on this many rows and entries of the embedding.
_JUDGED_ROWS, _JUDGED_ENTRIES = 2000, 500_000


@public("permlearn")
class ForestLabelRanker(TableRanker, EmbeddingRanker):
    """Predict rankings with a forest of extremely randomised trees.

    It is the fastest of the accurate rankers, and needs no scaling or tuning. Features may hold
    text, dates and gaps. Each pair of items is estimated from the rows that rank it. With more than
    150,000 rows, each tree takes its own sample of that many.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    embedding : str or transformer, default="kemeny"
        "kemeny", "position" (for many items), "weak_order" (to predict ties), "cost" (if `y` holds
        costs), "hamming", "lehmer", or any object with ``transform`` and ``inverse_transform``.
    min_samples_leaf : int or "auto", default="auto"
        The fewest rows that a tree's estimate rests on. "auto" chooses it out of bag.
    random_state : int, RandomState or Generator, optional
        Seeds the trees.
    n_jobs : int, optional
        The number of threads; -1 is every core. Results do not depend on it.

    Attributes
    ----------
    min_samples_leaf_ : int
        The leaf size that is used.
    oob_score_ : float
        About what `score` would give on new rows, from up to 2,000 training rows and the trees that
        did not see them. It is NaN if no row orders two items.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the error that the splits remove.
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
    AutoLabelRanker : Blends this forest with smooth models, which is more accurate.

    References
    ----------
    Geurts, Ernst and Wehenkel, "Extremely Randomized Trees", 2006.

    Examples
    --------
    >>> from permlearn.datasets import load_example
    >>> X, Y = load_example()
    >>> ForestLabelRanker(random_state=0).fit(X, Y).oob_score_ > 0.9
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        embedding: Any = "kemeny",
        min_samples_leaf: int | str = "auto",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.embedding = embedding
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The features: numbers, dates, categories, text or vectors, with or without gaps.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        n_trees, leaves = check_integer(self.n_estimators, "n_estimators", 1), list(LEAF_SIZES)
        if isinstance(self.min_samples_leaf, str):
            check_option(self.min_samples_leaf, "min_samples_leaf", ("auto",))
        else:
            leaves = [check_integer(self.min_samples_leaf, "min_samples_leaf", 1, 2**31)]
        check_aligned(X, y, sample_weight)
        table, rng = self._check_training_features(X), as_random_state(self.random_state)
        targets = self._fit_targets(*check_targets(self, len(table), y, sample_weight))
        features, targets = shuffled_observations(
            self._fit_features(table, targets.weights), targets, rng
        )
        self._trees = Trees(n_trees, leaves[0], rng.randint(2**31), self.n_jobs)
        n_judged = min(_JUDGED_ROWS, max(_JUDGED_ENTRIES // targets.width, 50))
        judged = targets.take(slice(n_judged))
        out_of_bag = self._trees.fit(features, targets, n_judged)
        self._trees.leaf, estimates = choose_leaf(out_of_bag, judged, leaves)
        self.min_samples_leaf_, self.oob_score_ = self._trees.leaf, np.nan
        if orders_items(judged.rankings).any():
            ranks = self._decode(estimates)[0]
            self.oob_score_ = self._metric()(judged.rankings, ranks, sample_weight=judged.weights)
        self.feature_importances_ = self._by_column(self._trees.importances)
        return self

    def _encodes(self, X: Any) -> bool:
        return True

    def _check_matrix(self, X: Any, reset: bool) -> Any:
        return as_table(X)

    def _treatment(self) -> Treatment:
        return Treatment()

    def _floats_per_row(self, width: int) -> int:
        return self._trees.floats_per_row()

    def _regress(self, X: Any) -> Floats:
        self._trees.n_jobs = self.n_jobs
        return self._trees.predict(X)
