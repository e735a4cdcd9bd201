"""Label ranking with any regressor."""

from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter, validate_data

from permlearn._label_ranking.base import as_indexable, count_rows
from permlearn._label_ranking.embedded import EmbeddingRanker
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.storing import public
from permlearn._utils.typing import Floats


@public("permlearn")
class LabelRanker(EmbeddingRanker):
    """Predict rankings with any scikit-learn regressor: embed, regress, decode.

    As in Korba et al. (2018), the embedding is regressed as it is, with zeros for unranked pairs.

    Parameters
    ----------
    regressor : estimator, default=Ridge()
        It receives `X` untouched. One with a single output is fitted once for each column.
    embedding : {"kemeny", "hamming", "lehmer", "weak_order"} or embedding, default="kemeny"
    n_jobs : int, optional

    Attributes
    ----------
    regressors_ : list
        The fitted regressor, or one for each column of the embedding.
    embedding_ : embedding
    n_items_ : int
    item_names_ : ndarray or None

    Examples
    --------
    >>> from sklearn.svm import SVR
    >>> X, Y = [[0], [1], [2], [3]], [[1, 2, 3], [1, 2, 3], [3, 1, 2], [3, 1, 2]]
    >>> LabelRanker(SVR()).fit(X, Y).predict([[0.4], [2.6]])
    array([[1, 2, 3],
           [3, 1, 2]])
    """

    def __init__(
        self, regressor: Any = None, *, embedding: Any = "kemeny", n_jobs: int | None = None
    ) -> None:
        self.regressor = regressor
        self.embedding = embedding
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to features `X` and rankings `y`, which may have ties and unranked items."""
        X = as_indexable(X)
        regressor = self._regressor()
        if not (hasattr(regressor, "fit") and hasattr(regressor, "predict")):
            raise ValueError(f"regressor must be a scikit-learn regressor; got {regressor!r}.")
        if getattr(getattr(X, "dtype", None), "kind", None) == "c":
            raise ValueError("Complex data not supported: X must hold real features.")
        targets = self._fit_targets(count_rows(X), y, sample_weight)
        validate_data(self, X, skip_check_array=True)
        options = {} if sample_weight is None else {_weight_keyword(regressor): targets.weights}
        embedded = self.embedding_._embed(targets.rankings)
        takes = get_tags(regressor).target_tags
        if takes.multi_output and (targets.width > 1 or not takes.single_output):
            self.regressors_ = [clone(regressor).fit(X, embedded, **options)]
        else:
            fits = (delayed(clone(regressor).fit)(X, column, **options) for column in embedded.T)
            self.regressors_ = Parallel(n_jobs=self.n_jobs)(fits)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self._regressor(), "__sklearn_tags__"):
            tags.input_tags = get_tags(self._regressor()).input_tags
        return tags

    def _regressor(self) -> Any:
        return Ridge() if self.regressor is None else self.regressor

    def _check_features(self, X: Any) -> Any:
        return as_indexable(X)

    def _regress(self, X: Any) -> Floats:
        return np.column_stack([regressor.predict(X) for regressor in self.regressors_])


def _weight_keyword(regressor: Any) -> str:
    if isinstance(regressor, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = regressor.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    forwards = any(has_fit_parameter(regressor, name) for name in ("params", "fit_params"))
    if not (forwards or has_fit_parameter(regressor, "sample_weight")):
        raise ValueError(f"sample_weight was given, but {type(regressor).__name__} takes none.")
    return "sample_weight"
