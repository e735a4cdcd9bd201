"""The features of a ranker that takes `kernel`: numbers, a precomputed matrix, or rankings."""

from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from permlearn._core.batch import Items, stored_names
from permlearn._core.checks import check_rankings
from permlearn._label_ranking import feature_kernels
from permlearn._label_ranking.base import BaseRanker
from permlearn._utils.tables import as_features
from permlearn.embeddings import LehmerEmbedding
from permlearn.kernels._base import RankingKernel


class KernelRanker(BaseRanker):
    kernel: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = isinstance(self.kernel, str)
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.allow_nan = not isinstance(self.kernel, str)
        return tags

    def _check_features(self, X: Any, reset: bool = False) -> Any:
        X = as_features(X)
        if isinstance(self.kernel, RankingKernel):
            if reset:
                rankings = check_rankings(X, "X")
                validate_data(self, X, skip_check_array=True)
                self._input_names = stored_names(rankings)
            else:
                items = Items(self.n_features_in_, self._input_names, type(self).__name__)
                rankings = check_rankings(X, "X", like=items)
            self.kernel._check_supported(rankings)
            return rankings.values
        is_named = isinstance(self.kernel, str)
        return validate_data(
            self,
            X,
            reset=reset,
            dtype=np.float64,
            accept_sparse="csr" if is_named else False,
            ensure_all_finite=is_named or "allow-nan",
        )

    def _check_training_features(self, X: Any) -> Any:
        feature_kernels.check_kernel(self.kernel)
        X = self._check_features(X, reset=True)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix; got shape {X.shape}.")
        return X

    def _independent_columns(self, X: Any) -> Any:
        """The features as the search for copies takes them. Lehmer digits are independent."""
        return LehmerEmbedding()._embed(X) if isinstance(self.kernel, RankingKernel) else X
