"""A blend of regressors that needs no settings."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from rich.console import Console
from rich.progress import track
from scipy.optimize import nnls
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from permlearn._label_ranking.auto.features import FeatureEncoder, as_table
from permlearn._label_ranking.auto.members import choose_members, fit_members, grow
from permlearn._label_ranking.copies import merge_copies
from permlearn._label_ranking.embedded import EmbeddingRanker
from permlearn._label_ranking.targets import Targets
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.storing import public
from permlearn._utils.typing import Floats, Seed

# The blend is fitted on about this many entries of the embedding, and at most this many rows.
_JUDGED_ENTRIES = 500_000
_JUDGED_ROWS = 4000
# With more rows than this, a third judges well enough, and a single inner fold then serves.
_ROWS_TO_SPARE = 3000
_RESAMPLES = 50
# Encoding, and the members, copy the features this much.
_BYTES_PER_CELL = 64


@public("permlearn")
class AutoLabelRanker(EmbeddingRanker):
    """Predict rankings with a tuned blend of regressors, without any settings.

    Forests, kernel ridge, logistic and Plackett–Luce models each tune themselves. They are blended
    by non-negative least squares on their out-of-sample predictions, and the blend is decoded
    exactly. Features are scaled, and may be sparse or hold text, dates and missing values. Where
    rows rank few of many items, only the models with a score for each item take part.

    Parameters
    ----------
    embedding : str or transformer, default="kemeny"
        "kemeny", "position" (for many items), "weak_order" (to predict ties), "hamming", "lehmer",
        or any object with ``transform`` and ``inverse_transform``.
    random_state : int or RandomState, optional
        Seeds the forests, the landmarks and the inner folds.
    n_jobs : int, optional
        Threads for the forests and the decoder. Linear algebra uses NumPy's.
    verbose : int, default=0
        If not 0, show a progress bar on standard error.

    Attributes
    ----------
    weights_ : dict
        Each member's name and its weight in the blend; they sum to 1. The set of members may
        change between releases.
    embedding_ : embedding
        The fitted embedding.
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

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn to predict the rankings from the features.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The features: numbers, text or dates, with or without gaps.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        table = self._check_features(X, reset=True)
        targets = self._fit_targets(len(table), y, sample_weight)
        rng = check_random_state(self.random_state)
        rows = np.flatnonzero(targets.weights)
        require_memory(
            _BYTES_PER_CELL * table.size,
            f"AutoLabelRanker on features of shape {table.shape}",
            "Keep fewer features, or use a ridge or nearest-neighbour ranker.",
        )
        targets = merge_copies(FeatureEncoder().fit(table.iloc[rows]).transform(table), targets)
        rows = rng.permutation(np.flatnonzero(targets.weights))
        if len(rows) < 2:
            raise ValueError(
                f"AutoLabelRanker needs two rows with weight; got n_samples={len(rows)}."
            )
        weights = targets.weights[rows]
        targets = Targets(self._embedding, targets.rankings[rows], weights / weights.mean())
        self._encoder = FeatureEncoder().fit(table.iloc[rows])
        features = self._encoder.transform(table)[rows]

        members = choose_members(targets, rng, self.n_jobs)
        n_entries = _JUDGED_ENTRIES * (1 + 4 * targets.has_unknowns)
        n_judged = min(len(rows), _JUDGED_ROWS, max(200, n_entries // targets.width))
        if len(rows) > _ROWS_TO_SPARE:
            n_judged = min(n_judged, len(rows) // 3)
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
        shares = _blend(estimates, values, weights, rng)
        for at, member in enumerate(members.values()):
            if grow(member, shares[at]):
                estimates[at] = member.fit(features, targets, n_judged).clip(*self._range)
        shares = _blend(estimates, values, weights, rng)
        self.weights_ = dict(zip(members, shares.tolist(), strict=True))
        self._members = {name: members[name] for name in members if self.weights_[name] > 0}
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _check_features(self, X: Any, reset: bool = False) -> Any:
        table = as_table(X)
        validate_data(self, table, reset=reset, skip_check_array=True)
        return table

    def _floats_per_row(self, width: int) -> int:
        return 3 * width + 2000

    def _regress(self, X: Any) -> Floats:
        features = self._encoder.transform(X)
        parts = (
            self.weights_[name] * member.predict(features).clip(*self._range)
            for name, member in self._members.items()
        )
        return np.asarray(sum(parts))


def _blend(
    estimates: list[Floats], values: Floats, weights: Floats, rng: np.random.RandomState
) -> Floats:
    """The mixture of the estimates with the least weighted squared error.

    It is averaged over resamples of the rows, because on small data a few rows can decide it.
    """
    errors = np.stack([(estimate - values) * np.sqrt(weights) for estimate in estimates], axis=1)
    products = errors @ errors.transpose(0, 2, 1)
    mixtures = []
    for _ in range(_RESAMPLES):
        spectrum, vectors = np.linalg.eigh(
            np.tensordot(rng.exponential(size=len(values)), products, 1)
        )
        root = np.sqrt(spectrum.clip(0) / (spectrum[-1] or 1))[:, np.newaxis] * vectors.T
        # With a row of ones under the errors, the solution is the best mixture up to scale.
        system = np.vstack([root, np.ones(len(estimates))])
        shares = nnls(system, np.eye(len(system))[-1])[0]
        mixtures.append(shares / shares.sum())
    return np.asarray(np.mean(mixtures, axis=0))
