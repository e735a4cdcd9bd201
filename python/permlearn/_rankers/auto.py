"""A blend of regressors that needs no settings."""

from typing import Any

import numpy as np

from permlearn._core.batch import Batch, weigh_only
from permlearn._rankers.base import Ranker
from permlearn._rankers.plackett_luce import list_targets, warn_of_unconnected
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.regressors.blend import Blend
from permlearn._rankers.regressors.feature_map import FeatureMap
from permlearn._rankers.regressors.scores import ScoreRegressor, Settings
from permlearn._rankers.targets import ListTargets, WeightedRows
from permlearn._stored.format import public
from permlearn._tables.encoder import Treatment
from permlearn._utils.typing import Floats, Seed
from permlearn.embeddings import KemenyEmbedding, PositionEmbedding

# With more items than this, and rows that rank less than this share of them, dense tables would be
# mostly gaps. A single Plackett–Luce model is then fitted on the sparse entries.
_MANY_ITEMS = 200
_FEW_RANKED = 0.1
# There, each item has a coefficient for each landmark, and needs about this many rows for it.
_ROWS_PER_LANDMARK = 3
_MOST_LANDMARKS = 300
_PROBED_ROWS = 100
# Only the order of the scores matters here, so they need fewer digits than coefficients do.
_TOLERANCE = 1e-4
_MOST_STEPS = 2000


@public("permlearn")
class AutoLabelRanker(Ranker):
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

    def _treatment(self, X: Any) -> Treatment:
        return Treatment(scale=True, tames_outliers=True)

    def _embed(self, batch: Batch, weights: Floats) -> Any:
        embedding = self._new_transformer()
        if not _suits_scores_alone(embedding, batch, weights):
            return super()._embed(batch, weights)
        targets, self._has_draws = list_targets(batch, weights, "auto")
        self._is_unmeasured = None
        self._note_items(batch, warn_of_unconnected(targets))
        embedding._note_items(batch)
        self.embedding_ = embedding
        return targets

    def _new_regressor(self, features: Any, targets: WeightedRows) -> Regressor:
        if not isinstance(targets, ListTargets):
            return Blend(self._seed(), bool(self.verbose))
        maps = [FeatureMap("linear", None)]
        n_entries = targets.counts @ targets.lists.lengths
        n_landmarks = int(n_entries / targets.lists.n_items / _ROWS_PER_LANDMARK)
        if n_landmarks > features.shape[1]:
            maps.append(FeatureMap("rbf", None, min(n_landmarks, _MOST_LANDMARKS)))
        settings = Settings(
            has_draws=self._has_draws, is_anchored=True, tol=_TOLERANCE, max_iter=_MOST_STEPS
        )
        return ScoreRegressor(maps, settings, self._seed())

    def _learn(self, features: Any, targets: WeightedRows) -> None:
        super()._learn(features, targets)
        if isinstance(self._regressor, Blend):
            shares = self._regressor.shares
            self.weights_ = {name: float(own.mean()) for name, own in shares.items()}
            importances = self._regressor.importances
        else:
            assert isinstance(self._regressor, ScoreRegressor)
            is_linear = self._regressor.features.kernel == "linear"
            self.weights_ = {"linear_scores" if is_linear else "kernel_scores": 1.0}
            importances = _changes_on_shuffling(self._regressor, features)
        self.feature_importances_ = self._by_column(importances)


def _suits_scores_alone(embedding: Any, batch: Batch, weights: Floats) -> bool:
    if batch.n_items <= _MANY_ITEMS or not isinstance(
        embedding, KemenyEmbedding | PositionEmbedding
    ):
        return False
    n_ranked = batch.n_ranked()
    typical = np.average(n_ranked, weights=weigh_only(weights, n_ranked > 1))
    return bool(typical < _FEW_RANKED * batch.n_items)


def _changes_on_shuffling(regressor: Regressor, X: Floats) -> Floats:
    """Importances without a forest: how much the scores change when each feature is shuffled."""
    X = X[np.random.default_rng(0).permutation(len(X))[:_PROBED_ROWS]]
    scores = regressor.predict(X, 1)
    others = np.roll(X, 1, axis=0)
    changes = np.full(X.shape[1], np.finfo(float).tiny)
    for at, is_shuffled in enumerate(np.eye(X.shape[1], dtype=bool)):
        changes[at] += np.square(
            regressor.predict(np.where(is_shuffled, others, X), 1) - scores
        ).sum()
    return np.asarray(changes / changes.sum())
