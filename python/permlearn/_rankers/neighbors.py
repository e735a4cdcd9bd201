"""Label ranking by nearest neighbours."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from permlearn._rankers.base import Ranker
from permlearn._rankers.features import is_encoded
from permlearn._rankers.observations import Observations, observe
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.regressors.neighbor_search import FROM_PRODUCTS
from permlearn._rankers.regressors.neighbors import NeighborRegressor
from permlearn._rankers.targets import Targets
from permlearn._stored.format import public
from permlearn._tables.encoder import Treatment
from permlearn._utils.params import check_candidates, check_integer, check_option

# Features are scaled only for these metrics. Others give them a meaning, such as angles or sets.
_SCALED_METRICS = (
    *FROM_PRODUCTS,
    *("manhattan", "cityblock", "l1", "chebyshev", "infinity", "p", "cosine", "correlation"),
)
_DEFAULT_CANDIDATES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50)


class _NeighborsRanker(Ranker):
    weights: Any
    metric: Any
    scale: Any
    _regressor: NeighborRegressor
    _TUNES: ClassVar[bool]

    @abstractmethod
    def _candidates(self) -> list[int]:
        """The numbers of neighbours to choose from, in increasing order."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.positive_only = tags.input_tags.pairwise
        tags.input_tags.allow_nan = self._reads_tables()
        tags.input_tags.string = self._reads_tables()
        return tags

    def _reads_tables(self) -> bool:
        return isinstance(self.metric, str) and self.metric != "precomputed"

    def _treatment(self, X: Any) -> Treatment | None:
        if not is_encoded(X, self.scale, self.metric != "precomputed", self._reads_tables()):
            return None
        scale = False if self.scale == "auto" and self.metric not in _SCALED_METRICS else self.scale
        return Treatment(scale, keeps_gaps=self.metric == "nan_euclidean", keeps_strays=not scale)

    def _check_matrix(self, X: Any, reset: bool) -> Any:
        finite = "allow-nan" if self.metric == "nan_euclidean" else True
        X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=finite)
        if reset and self.metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"Precomputed distances must be a square matrix; got shape {X.shape}.")
        return X

    def _observe(self, features: Any, targets: Targets) -> Observations:
        """Copies of a row are one neighbour, unless that would leave too few."""
        seen = observe(features, targets.codes_of, targets.weights, near=self._TUNES)
        n_needed = self._candidates()[0] + (1 if self._TUNES else 0)
        return replace(seen, are_copies=seen.are_copies and seen.size >= n_needed)

    def _new_regressor(self, features: Any, targets: Targets) -> Regressor:
        if not callable(self.weights):
            check_option(self.weights, "weights", ("uniform", "distance"))
        return NeighborRegressor(self._candidates(), self.weights, self.metric, self._TUNES)

    def _learn(self, features: Any, targets: Targets) -> None:
        super()._learn(features, targets)
        self.n_neighbors_ = self._regressor.n_neighbors


@public("permlearn")
class KNeighborsLabelRanker(_NeighborsRanker):
    """Predict the ranking nearest to the mean embedding of the nearest neighbours.

    With the Kemeny embedding, that is the neighbours' exact Kemeny consensus. Each pair is averaged
    over the neighbours that rank it or, if none does, over all the training rows. Only the rankings
    are stored, never their embedding.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many observations vote. Copies of a row are one, with their total weight. Where equal
        features recur by chance, all the rows that have them share the votes that are left.
    embedding : str or transformer, default="kemeny"
        "kemeny", "position" (for many items), "weak_order" (to predict ties), "cost" (if `y` holds
        costs), "hamming", "lehmer", or any object with ``transform`` and ``inverse_transform``.
    weights : {"uniform", "distance"} or callable, default="uniform"
        As in ``KNeighborsRegressor``. Sample weights multiply these, and a row of weight 0 is
        never a neighbour.
    metric : str or callable, default="minkowski"
        As in ``NearestNeighbors``, "precomputed" included.
    scale : "auto" or bool, default="auto"
        Whether to standardise the features. Where their spreads differ, "auto" goes by held-out
        error. False leaves the numbers as they are, stray values too.
    n_jobs : int, optional
        Threads for the search and the decoder.

    Attributes
    ----------
    embedding_ : embedding
        The fitted embedding.
    scaled_ : bool
        Whether the features are standardised.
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
    KNeighborsLabelRankerCV : Chooses the number of neighbours.
    AutoLabelRanker : Usually more accurate.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

    Examples
    --------
    >>> X, Y = [[0], [1], [2], [9]], [[1, 2, 3], [1, 3, 2], [2, 1, 3], [3, 2, 1]]
    >>> KNeighborsLabelRanker(3).fit(X, Y).predict([[1]])
    array([[1, 2, 3]])
    """

    _TUNES = False

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        embedding: Any = "kemeny",
        weights: Any = "uniform",
        metric: Any = "minkowski",
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.embedding = embedding
        self.weights = weights
        self.metric = metric
        self.scale = scale
        self.n_jobs = n_jobs

    def _candidates(self) -> list[int]:
        return [check_integer(self.n_neighbors, "n_neighbors", 1)]


@public("permlearn")
class KNeighborsLabelRankerCV(_NeighborsRanker):
    """`KNeighborsLabelRanker` that picks the number of neighbours from one neighbour search.

    It minimises the leave-one-out squared error of the embedding. Copies of a row count as one
    neighbour with their total weight. With unranked items, the estimates are first shrunk by the
    best common factor, which no ranking depends on: otherwise knowing nothing would score best.

    Parameters
    ----------
    n_neighbors : sequence of int, default=(1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50)
        Candidates. Those that the training set is too small for are skipped.
    embedding, weights, metric, scale, n_jobs
        As in `KNeighborsLabelRanker`.

    Attributes
    ----------
    n_neighbors_ : int
        The number of neighbours that was chosen.
    embedding_ : embedding
        The fitted embedding.
    scaled_ : bool
        Whether the features are standardised.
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
    KNeighborsLabelRanker : With a fixed number of neighbours.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[1, 2], [1, 2], [2, 1], [2, 1]]
    >>> KNeighborsLabelRankerCV().fit(X, Y).n_neighbors_
    1
    """

    _TUNES = True

    def __init__(
        self,
        n_neighbors: Any = _DEFAULT_CANDIDATES,
        *,
        embedding: Any = "kemeny",
        weights: Any = "uniform",
        metric: Any = "minkowski",
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.embedding = embedding
        self.weights = weights
        self.metric = metric
        self.scale = scale
        self.n_jobs = n_jobs

    def _candidates(self) -> list[int]:
        candidates = check_candidates(self.n_neighbors, "n_neighbors")
        return sorted({check_integer(count, "n_neighbors", 1) for count in candidates})
