"""`ForestLabelRanker`, whose trees are grown and applied in Rust."""

from typing import Any

import numpy as np

from permlearn._core.batch import orders_items
from permlearn._rankers.base import Ranker
from permlearn._rankers.decoders import Decoder, EmbeddingDecoder, sharpened
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.regressors.forest import LEAF_SIZES, ForestRegressor
from permlearn._rankers.regressors.search import walk_downhill
from permlearn._rankers.targets import Targets
from permlearn._stored.format import public
from permlearn._utils.params import check_integer, check_option
from permlearn._utils.typing import Floats, Seed
from permlearn.embeddings import WeakOrderEmbedding
from permlearn.embeddings._custom import as_embedding
from permlearn.embeddings._pairwise import PairwiseEmbedding

# Averaging over leaves draws chances toward a half, the more so the more features matter. Their log
# odds are multiplied by the best of these factors, as found out of bag on this many pairs.
_SHARPNESSES = np.geomspace(0.5, 8, 17)
_CALIBRATED_PAIRS = 10_000
# The factor may be noise if it comes from fewer rows than this, or leaves this share of the error.
_LEAST_CALIBRATED_ROWS = 50
_CLEAR_GAIN = 0.99


@public("permlearn")
class ForestLabelRanker(Ranker):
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
        About what `score` would give on new rows, from up to 1,000 training rows and the trees that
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

    _regressor: ForestRegressor
    _sharpness: float = 1.0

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

    def _new_regressor(self, features: Any, targets: Targets) -> Regressor:
        n_trees = check_integer(self.n_estimators, "n_estimators", 1)
        if isinstance(self.min_samples_leaf, str):
            check_option(self.min_samples_leaf, "min_samples_leaf", ("auto",))
            leaves = list(LEAF_SIZES)
        else:
            leaves = [check_integer(self.min_samples_leaf, "min_samples_leaf", 1, 2**31)]
        return ForestRegressor(n_trees, leaves, self._seed())

    def _learn(self, features: Any, targets: Targets) -> None:
        sample, estimates = self._regressor.fit_out_of_bag(features, targets, self._threads)
        self.min_samples_leaf_ = self._regressor.leaf
        self.feature_importances_ = self._by_column(self._regressor.importances)
        self._sharpness = _best_sharpness(sample, estimates)
        self.oob_score_ = np.nan
        if orders_items(sample.rankings).any():
            ranks = self._decoder.decode(estimates)[0]
            self.oob_score_ = self._decoder.metric(
                sample.rankings, ranks, sample_weight=sample.weights
            )

    def _new_decoder(self) -> Decoder:
        embedding = as_embedding(self.embedding_)
        return EmbeddingDecoder(self.n_items_, embedding, sharpness=self._sharpness)


def _best_sharpness(sample: Targets, estimates: Floats) -> float:
    """The factor that gives the chances the least Brier score."""
    if not isinstance(sample.embedding, PairwiseEmbedding) or len(sample) < _LEAST_CALIBRATED_ROWS:
        return 1.0
    values, weights = sample.embed()
    weights = np.broadcast_to(weights, values.shape)
    if isinstance(sample.embedding, WeakOrderEmbedding):
        # It has a column for each order of a pair, and their difference is twice the margin.
        mirrored = np.lexsort(sample.embedding._pairs(sample.rankings.shape[1]))
        values = (values - values[:, mirrored]) / 2
        estimates = (estimates - estimates[:, mirrored]) / 2
    known = np.flatnonzero(weights)
    if len(known) > _CALIBRATED_PAIRS:
        known = np.random.default_rng(0).choice(known, _CALIBRATED_PAIRS)
    chances = (1 + estimates.flat[known].clip(-1, 1)).astype(np.float32) / 2
    outcomes = (1 + values.flat[known]) / 2
    weights = weights.flat[known]

    def error(step: int) -> float:
        return float(weights @ (sharpened(chances, float(_SHARPNESSES[step])) - outcomes) ** 2)

    unchanged = int(abs(_SHARPNESSES - 1).argmin())
    best = walk_downhill(error, len(_SHARPNESSES), unchanged)
    return float(_SHARPNESSES[best]) if error(best) < _CLEAR_GAIN * error(unchanged) else 1.0
