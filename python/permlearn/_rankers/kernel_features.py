"""The features of a ranker that takes `kernel`: a table, a precomputed matrix, or rankings."""

from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from permlearn._core.batch import Items, stored_names
from permlearn._core.checks import check_rankings
from permlearn._rankers.base import Ranker
from permlearn._rankers.features import is_encoded
from permlearn._rankers.regressors import feature_kernels
from permlearn.embeddings import LehmerEmbedding
from permlearn.kernels._base import RankingKernel


class KernelRanker(Ranker):
    kernel: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = isinstance(self.kernel, str)
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.allow_nan = self.kernel != "precomputed"
        tags.input_tags.string = self._reads_tables()
        return tags

    def _is_encoded(self, X: Any, scale: Any) -> bool:
        return is_encoded(X, scale, self._may_scale(), self._reads_tables())

    def _check_training_features(self, X: Any) -> Any:
        feature_kernels.check_kernel(self.kernel)
        X = super()._check_training_features(X)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix; got shape {X.shape}.")
        return X

    def _check_matrix(self, X: Any, reset: bool) -> Any:
        if isinstance(self.kernel, RankingKernel):
            if reset:
                rankings = check_rankings(X, "X")
                validate_data(self, X, skip_check_array=True)
                self._input_names = stored_names(rankings)
            else:
                items = Items(self.n_features_in_, self._input_names, type(self).__name__)
                rankings = check_rankings(X, "X", like=items)
            return self.kernel._as_supported(rankings).values
        is_named = isinstance(self.kernel, str)
        return validate_data(
            self,
            X,
            reset=reset,
            dtype=np.float64,
            accept_sparse="csr" if is_named else False,
            ensure_all_finite=is_named or "allow-nan",
        )

    def _may_scale(self) -> bool:
        parts = self.kernel.get_params().values() if isinstance(self.kernel, Kernel) else ()
        has_rankings = any(isinstance(part, RankingKernel) for part in [self.kernel, *parts])
        return self.kernel != "precomputed" and not has_rankings

    def _reads_tables(self) -> bool:
        if isinstance(self.kernel, Kernel):
            # A kernel with a length scale for each column already handles the units.
            return self._may_scale() and all(h.n_elements == 1 for h in self.kernel.hyperparameters)
        return isinstance(self.kernel, str) and self._may_scale()

    def _independent_columns(self, X: Any) -> Any:
        """The features for `find_copies`, which assumes independent columns.

        Rankings become Lehmer codes.
        """
        return LehmerEmbedding()._embed(X) if isinstance(self.kernel, RankingKernel) else X
