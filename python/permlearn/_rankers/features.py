"""How a ranker takes X: as a table that it encodes, or as a matrix that it leaves alone."""

from abc import ABC
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from permlearn._rankers.inputs import as_plain_numbers
from permlearn._rankers.scale_choice import gain_from_scaling
from permlearn._stored.format import Stored
from permlearn._tables.encoder import FeatureEncoder, Treatment, as_table
from permlearn._tables.kinds import NUMBER
from permlearn._utils.params import check_flag, check_option
from permlearn._utils.sums import sum_by
from permlearn._utils.tables import as_features, take_rows
from permlearn._utils.typing import Array, Floats, Ints


class FeatureStep(Stored, BaseEstimator, ABC):
    """By default any X is a table. A subclass that takes matrices says when, in `_treatment`."""

    _encoder: FeatureEncoder | None = None
    _columns: Ints | None = None
    """For a precomputed X: the training rows that were kept, if not all."""

    @property
    def feature_kinds_(self) -> dict[Any, str]:
        check_is_fitted(self, "n_items_")
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        kinds = [NUMBER] * len(names) if self._encoder is None else self._encoder.kinds
        return dict(zip(names, kinds, strict=True))

    @property
    def feature_limits_(self) -> dict[Any, tuple[float, float]]:
        columns = list(self.feature_kinds_)
        if self._encoder is None or self._encoder.limits is None:
            return {}
        names = self._encoder.feature_names(columns)
        limits = zip(names, self._encoder.limits.T.tolist(), strict=False)
        return {name: (low, high) for name, (low, high) in limits if np.isfinite([low, high]).any()}

    @property
    def scaled_(self) -> bool:
        check_is_fitted(self, "n_items_")
        return self._encoder is not None and self._encoder.spreads is not None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _treatment(self, X: Any) -> Treatment | None:
        """How to encode this X, or `None` to take it as a matrix."""
        return Treatment()

    def _check_matrix(self, X: Any, reset: bool) -> Any:
        """Validate features that are used without encoding."""
        raise NotImplementedError

    def _check_training_features(self, X: Any) -> Any:
        X = as_features(X)
        treatment = self._treatment(X)
        self._cache["treatment"] = treatment
        if treatment is None:
            return self._check_matrix(X, reset=True)
        table = as_table(X)
        # An array has no names to record, and looking for those of a frame takes longer.
        validate_data(self, X if type(X) is np.ndarray else table, skip_check_array=True)
        return table

    def _only_rows(self, X: Any, rows: Ints) -> Any:
        """Some of the training rows. A precomputed matrix loses the others' columns too."""
        if not get_tags(self).input_tags.pairwise:
            return take_rows(X, rows)
        self._columns = rows if self._columns is None else self._columns[rows]
        return check_array(X, accept_sparse="csr")[rows][:, rows]

    def _fit_features(self, X: Any, targets: Any) -> Any:
        self._encoder = None
        self.ignored_features_ = []
        if (treatment := self._cache["treatment"]) is None:
            return X
        self._encoder = FeatureEncoder()
        scale_test = partial(gain_from_scaling, targets)
        features = self._encoder.fit(X, targets.weights, treatment, scale_test)
        self.ignored_features_ = X.columns[self._encoder.is_ignored].tolist()
        return features

    def _check_features(self, X: Any) -> Any:
        """New rows, in a form that can be sliced and given to `_encoded`."""
        if self._encoder is None:
            return self._check_matrix(as_features(X), reset=False)
        if self._encoder.reads_only_numbers and (numbers := as_plain_numbers(X, self)) is not None:
            return numbers
        table = as_table(as_features(X))
        if self.ignored_features_ and table.shape[1] < self.n_features_in_:
            table = self._with_ignored_columns(table, self._encoder)
        validate_data(self, table, reset=False, skip_check_array=True)
        return self._encoder.read(table)

    def _with_ignored_columns(self, table: pd.DataFrame, encoder: FeatureEncoder) -> pd.DataFrame:
        """Add placeholders for the identifier columns, which new rows may omit."""
        places = np.flatnonzero(encoder.is_ignored)
        table = table.copy(deep=False)
        is_named = all(isinstance(name, str) for name in [*table.columns, *self.ignored_features_])
        if is_named:
            for at, name in zip(places, self.ignored_features_, strict=True):
                if name not in table:
                    table.insert(min(int(at), table.shape[1]), name, np.nan)
        elif table.shape[1] + len(places) == self.n_features_in_:
            table = table.set_axis(np.flatnonzero(~encoder.is_ignored), axis=1)
            table = table.reindex(columns=range(self.n_features_in_))
        return table

    def _blank_table(self) -> pd.DataFrame:
        """No rows, in the training columns. Those that need numbers have their type."""
        dtypes = [float] * self.n_features_in_ if self._encoder is None else self._encoder.dtypes()
        columns = zip(self.feature_names_in_, dtypes, strict=True)
        return pd.DataFrame({name: np.empty(0, dtype) for name, dtype in columns})

    def _encoded(self, X: Any) -> Any:
        if self._columns is not None:
            return check_array(X, accept_sparse="csr")[:, self._columns]
        return X if self._encoder is None else self._encoder.encode(X)

    def _floats_to_encode(self) -> int:
        return 0 if self._encoder is None else 3 * len(self._encoder.sources())

    def _by_column(self, shares: Floats) -> Array:
        """The encoded features' shares, summed for each column of X."""
        assert self._encoder is not None
        return sum_by(self._encoder.sources(), shares, self.n_features_in_)


def is_encoded(X: Any, scale: Any, may_scale: bool, reads_tables: bool) -> bool:
    """Check `scale`, for a ranker that takes sparse and other matrices as they are."""
    if isinstance(scale, str):
        check_option(scale, "scale", ("auto",))
    elif check_flag(scale, "scale"):
        if issparse(X) or not may_scale:
            raise ValueError(
                "scale=True needs dense features, not a sparse or precomputed matrix, or "
                'rankings. Pass scale="auto".'
            )
        return True
    return reads_tables and not issparse(X)
