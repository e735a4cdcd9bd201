"""The base of the rankers that encode their features with `FeatureEncoder`."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from permlearn._label_ranking.base import BaseRanker
from permlearn._label_ranking.scale_choice import gain_from_scaling
from permlearn._label_ranking.targets import Targets
from permlearn._tables.encoder import FeatureEncoder, Treatment, as_table
from permlearn._tables.kinds import NUMBER
from permlearn._utils.params import check_flag, check_option
from permlearn._utils.sums import sum_by
from permlearn._utils.tables import as_features
from permlearn._utils.typing import Floats


class TableRanker(BaseRanker):
    _encoder: FeatureEncoder | None
    """`None` where X is taken as it is: sparse, precomputed, rankings, or for a user's function."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = self._reads_tables()
        return tags

    def _check_training_features(self, X: Any) -> Any:
        X = as_features(X)
        if not self._encodes(X):
            return self._check_matrix(X, reset=True)
        table = as_table(X)
        validate_data(self, table, skip_check_array=True)
        return table

    @property
    def feature_kinds_(self) -> dict[Any, str]:
        check_is_fitted(self, "n_items_")
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        kinds = [NUMBER] * len(names) if self._encoder is None else self._encoder.kinds
        return dict(zip(names, kinds, strict=True))

    @property
    def feature_limits_(self) -> dict[Any, tuple[float, float]]:
        names = list(self.feature_kinds_)
        if self._encoder is None or self._encoder.limits is None:
            return {}
        limits = zip(
            self._encoder.feature_names(names), self._encoder.limits.T.tolist(), strict=False
        )
        return {name: (low, high) for name, (low, high) in limits if np.isfinite([low, high]).any()}

    @property
    def scaled_(self) -> bool:
        check_is_fitted(self, "n_items_")
        return self._encoder is not None and self._encoder.spreads is not None

    def _fit_features(self, X: Any, weights: Floats, targets: Targets | None = None) -> Any:
        """Fit the encoder on the rows of positive weight, and return all the rows as numbers."""
        self._encoder, self.ignored_features_ = None, []
        if not isinstance(X, pd.DataFrame):
            return X
        rows = slice(None) if weights.all() else np.flatnonzero(weights)
        judge = None if targets is None else partial(gain_from_scaling, targets.take(rows))
        self._encoder = FeatureEncoder()
        encoded = self._encoder.fit(X.iloc[rows], weights[rows], self._treatment(), judge)
        self.ignored_features_ = X.columns[self._encoder.is_ignored].tolist()
        if weights.all():
            return encoded
        features = np.zeros((len(X), encoded.shape[1]))
        features[rows] = encoded
        return features

    def _check_features(self, X: Any) -> Any:
        X = as_features(X)
        if self._encoder is None:
            return self._check_matrix(X, reset=False)
        table = as_table(X)
        if self.ignored_features_ and table.shape[1] < self.n_features_in_:
            table = self._with_ignored_columns(table, self._encoder)
        validate_data(self, table, reset=False, skip_check_array=True)
        return self._encoder.read(table)

    def _with_ignored_columns(self, table: pd.DataFrame, encoder: FeatureEncoder) -> pd.DataFrame:
        """Add placeholders for the identifier columns, which new rows may omit."""
        places, table = np.flatnonzero(encoder.is_ignored), table.copy(deep=False)
        is_named = all(isinstance(name, str) for name in [*table.columns, *self.ignored_features_])
        if is_named:
            for at, name in zip(places, self.ignored_features_, strict=True):
                if name not in table:
                    table.insert(min(int(at), table.shape[1]), name, np.nan)
        elif table.shape[1] + len(places) == self.n_features_in_:
            table = table.set_axis(np.flatnonzero(~encoder.is_ignored), axis=1)
            table = table.reindex(columns=range(self.n_features_in_))
        return table

    def _by_column(self, shares: Floats) -> Floats:
        """The encoded features' shares, summed for each column of X."""
        assert self._encoder is not None
        return sum_by(self._encoder.sources(), shares, self.n_features_in_)

    def _encoded(self, X: Any) -> Any:
        return X if self._encoder is None else self._encoder.encode(X)

    def _floats_to_encode(self) -> int:
        return 0 if self._encoder is None else 3 * len(self._encoder.sources())

    def _encodes(self, X: Any) -> bool:
        scale = getattr(self, "scale", "auto")
        if isinstance(scale, str):
            check_option(scale, "scale", ("auto",))
        elif check_flag(scale, "scale"):
            if issparse(X) or not self._may_scale():
                raise ValueError(
                    "scale=True needs dense features, not a sparse or precomputed matrix, or "
                    'rankings. Pass scale="auto".'
                )
            return True
        return self._reads_tables() and not issparse(X)

    def _reads_tables(self) -> bool:
        """Whether X holds ordinary features, and not a precomputed matrix or rankings."""
        return True

    def _may_scale(self) -> bool:
        return True

    @abstractmethod
    def _check_matrix(self, X: Any, reset: bool) -> Any:
        """Validate features that are used without encoding."""

    @abstractmethod
    def _treatment(self) -> Treatment: ...
