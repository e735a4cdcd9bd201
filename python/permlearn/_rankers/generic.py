"""Label ranking with any regressor."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.utils import InputTags, Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from permlearn._rankers.base import Ranker
from permlearn._rankers.decoders import Decoder, EmbeddingDecoder
from permlearn._rankers.inputs import as_indexable
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.regressors.columnwise import ColumnwiseRegressor
from permlearn._rankers.targets import Targets
from permlearn._stored.format import public
from permlearn._utils.typing import Floats
from permlearn.embeddings._custom import as_embedding


@public("permlearn")
class LabelRanker(Ranker):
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

    _regressor: ColumnwiseRegressor
    _known_share: Floats | float
    """For each pair, the share of the training weight whose rows rank it."""

    def __init__(
        self, regressor: Any = None, *, embedding: Any = "kemeny", n_jobs: int | None = None
    ) -> None:
        self.regressor = regressor
        self.embedding = embedding
        self.n_jobs = n_jobs

    @property
    def regressors_(self) -> list[Any]:
        check_is_fitted(self, "n_items_")
        return self._regressor.models

    @property
    def feature_kinds_(self) -> dict[Any, str]:
        raise AttributeError("LabelRanker passes X on as it is, and so has no kinds of feature.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        has_tags = hasattr(self._model(), "__sklearn_tags__")
        tags.input_tags = get_tags(self._model()).input_tags if has_tags else InputTags()
        return tags

    def _model(self) -> Any:
        return Ridge() if self.regressor is None else self.regressor

    def _stand_in(self, name: str, value: str | None) -> Any:
        return Ridge() if (name, value) == ("regressor", None) else super()._stand_in(name, value)

    def _treatment(self, X: Any) -> None:
        return None

    def _check_matrix(self, X: Any, reset: bool) -> Any:
        X = X if type(X) in (np.ndarray, pd.DataFrame) else as_indexable(X)
        if reset:
            if getattr(getattr(X, "dtype", None), "kind", None) == "c":
                raise ValueError("Complex data not supported: X must hold real features.")
            validate_data(self, X, skip_check_array=True)
        return X

    def _observe(self, features: Any, targets: Targets) -> None:
        return None

    def _new_regressor(self, features: Any, targets: Targets) -> Regressor:
        return ColumnwiseRegressor(self._model())

    def _learn(self, features: Any, targets: Targets) -> None:
        super()._learn(features, targets)
        self._known_share = targets.known_share()

    def _new_decoder(self) -> Decoder:
        return EmbeddingDecoder(self.n_items_, as_embedding(self.embedding_), self._known_share)
