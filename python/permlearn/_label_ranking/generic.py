"""Label ranking with any regressor."""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.validation import validate_data

from permlearn._core.batch import weigh_only
from permlearn._label_ranking.base import as_indexable, check_aligned, check_targets
from permlearn._label_ranking.embedded import EmbeddingRanker
from permlearn._label_ranking.regressors import check_regressor, estimate, fit_columns
from permlearn._label_ranking.targets import ratio
from permlearn._stored.format import public
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.tables import count_rows, take_rows
from permlearn._utils.typing import Array, Floats

# The embedding, and the copies that a linear model makes to centre and to weigh it.
_EMBEDDING_COPIES = 4


@public("permlearn")
class LabelRanker(EmbeddingRanker):
    """Predict rankings with any scikit-learn regressor: embed, regress, decode.

    As in Korba et al. (2018), the embedding is regressed as it is, with zeros for unranked pairs.
    `predict_pairwise` undoes the shrinking that those zeros cause.

    Parameters
    ----------
    regressor : estimator, default=Ridge()
        It receives `X` untouched. One with a single output is fitted once for each column. A
        classifier gives its mean under ``predict_proba``.
    embedding : str or transformer, default="kemeny"
        "kemeny", "position" (for many items), "weak_order" (to predict ties), "cost" (if `y` holds
        costs), "hamming", "lehmer", or any object with ``transform`` and ``inverse_transform``.
    n_jobs : int, optional
        Threads for embedding, decoding, and fitting one regressor for each column.

    Attributes
    ----------
    regressors_ : list
        The fitted regressor, or one for each column of the embedding.
    embedding_ : embedding
        The fitted embedding.
    n_items_ : int
        The number of items.
    item_names_ : ndarray or None
        Their names, if `y` had any.

    See Also
    --------
    AutoLabelRanker : Chooses and tunes the regressors itself.
    KernelRidgeLabelRanker : Fits each pair only on the rows that rank it.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

    Examples
    --------
    >>> from sklearn.svm import SVR
    >>> X, Y = [[0], [1], [2], [3]], [[1, 2, 3], [1, 2, 3], [3, 1, 2], [3, 1, 2]]
    >>> LabelRanker(SVR()).fit(X, Y).predict([[0.4], [2.6]])
    array([[1, 2, 3],
           [3, 1, 2]])
    """

    # For each pair, the share of the training weight whose rows rank it.
    _known_share: Floats | float
    # For a precomputed kernel: the training rows that were kept, if not all.
    _columns: Array | None

    def __init__(
        self, regressor: Any = None, *, embedding: Any = "kemeny", n_jobs: int | None = None
    ) -> None:
        self.regressor = regressor
        self.embedding = embedding
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn to predict the rankings from the features.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        check_aligned(X, y, sample_weight)
        X = as_indexable(X)
        regressor = self._regressor()
        check_regressor(regressor)
        if getattr(getattr(X, "dtype", None), "kind", None) == "c":
            raise ValueError("Complex data not supported: X must hold real features.")
        targets = self._fit_targets(*check_targets(self, count_rows(X), y, sample_weight))
        validate_data(self, X, skip_check_array=True)
        answers = weigh_only(np.ones(len(targets)), self._embedding._informs(targets.rankings))
        self._columns = None
        if not answers.all():
            rows = np.flatnonzero(answers)
            self._columns = rows if get_tags(regressor).input_tags.pairwise else None
            X, targets = self._check_features(take_rows(X, rows)), targets.take(rows)
        require_memory(
            _EMBEDDING_COPIES * 8 * len(targets) * targets.width,
            f"LabelRanker on {len(targets):,} rows of {self.n_items_:,} items",
            'KNeighborsLabelRanker keeps no embedding, and embedding="position" is narrower.',
        )
        weights = None if sample_weight is None else targets.weights
        embedded = self._embedding._embed(targets.rankings)
        self.regressors_ = fit_columns(regressor, X, embedded, weights, self.n_jobs)
        self._known_share = targets.known_share()
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self._regressor(), "__sklearn_tags__"):
            tags.input_tags = get_tags(self._regressor()).input_tags
        return tags

    def _regressor(self) -> Any:
        return Ridge() if self.regressor is None else self.regressor

    def _stand_in(self, name: str, value: str | None) -> Any:
        return Ridge() if (name, value) == ("regressor", None) else super()._stand_in(name, value)

    def _check_features(self, X: Any) -> Any:
        X = as_indexable(X)
        if self._columns is None:
            return X
        return check_array(X, accept_sparse="csr")[:, self._columns]

    def _regress(self, X: Any) -> Floats:
        return np.column_stack([estimate(regressor, X) for regressor in self.regressors_])

    def _preferences(self, vectors: Floats) -> Floats:
        # Unranked pairs were regressed as 0, which shrank each estimate by the share of rows that
        # rank the pair. Undo that.
        return super()._preferences(ratio(vectors, np.asarray(self._known_share)))
