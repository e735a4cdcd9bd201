"""What the embeddings share, and what the rankers need of them."""

import bisect
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from permlearn import _native
from permlearn._core import solver
from permlearn._core.batch import orders_items, with_names
from permlearn._core.checks import check_batch, check_rankings
from permlearn._core.fitted import FittedItems
from permlearn._stored.format import Stored
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_finite, n_threads
from permlearn._utils.tables import as_pandas, row_labels
from permlearn._utils.typing import Array, Floats, Ints, Mask


class Embedding(Stored, FittedItems, TransformerMixin, BaseEstimator, ABC):
    n_jobs: int | None

    def fit(self, X: Any, y: None = None) -> Self:
        """Note the items of the rankings `X`, so that later frames are matched by name.

        Parameters
        ----------
        X : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        y : None
            Ignored; it is there for scikit-learn's pipelines.
        """
        self._check_params()
        self._note_items(check_batch(X, "X"))
        return self

    def transform(self, X: Any) -> Floats:
        """Embed each ranking of `X`.

        Parameters
        ----------
        X : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        """
        self._check_params()
        items = self._items if hasattr(self, "n_features_in_") else None
        return self._embed(check_rankings(X, "X", like=items).values)

    def inverse_transform(self, X: Any) -> Any:
        """Decode any real vectors: for each row, the ranking whose embedding is nearest.

        Parameters
        ----------
        X : array-like of shape (n_rankings, width of the embedding)
            Estimates of the embedding.

        Returns
        -------
        ndarray or DataFrame of shape (n_rankings, n_items)
            Positions from 1. It is a DataFrame if `fit` saw names for the items.
        """
        self._check_params()
        X = as_pandas(X)
        if isinstance(X, pd.DataFrame) and hasattr(self, "n_features_in_"):
            names = list(self.get_feature_names_out())
            X = X[names] if set(X.columns) == set(names) and X.columns.is_unique else X
        vectors = check_finite(X, "X")
        if vectors.ndim != 2:
            raise ValueError(f"X must have one vector a row; got shape {vectors.shape}.")
        ranks, gaps = self._decode(vectors, self._n_items_of(vectors.shape[1]))
        solver.warn_unproved(gaps, len(ranks), "max_work")
        return with_names(ranks, getattr(self, "item_names_", None), row_labels(X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name each column of the embedding after its items.

        Parameters
        ----------
        input_features : array-like of str, optional
            The items' names. If `fit` saw any, these must be the same, in the same order.
        """
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"Fit {type(self).__name__} first, so that it knows the items.")
        seen = getattr(self, "feature_names_in_", None)
        if not (seen is None or input_features is None or np.array_equal(seen, input_features)):
            raise ValueError("input_features is not equal to feature_names_in_.")
        names = self.item_names_ if input_features is None else input_features
        if names is None:
            names = [f"x{item}" for item in range(self.n_features_in_)]
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        width = self._width(len(names))
        longest = max(len(str(name).encode()) for name in names)
        # Each name is a Python string, in a list and in an array, beside its items' indices.
        require_memory(
            width * (130 + 2 * longest), f"Naming {width:,} columns", "Leave them unnamed."
        )
        return np.array(self._column_names(list(map(str, names))), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.allow_nan = True
        return tags

    def _n_items_of(self, width: int) -> int:
        k = getattr(self, "n_features_in_", None) or bisect.bisect_left(
            range(_native.MAX_ITEMS), width, lo=2, key=self._width
        )
        if self._width(k) != width:
            raise ValueError(
                f"X has {width} columns, but {type(self).__name__} of {k} items has "
                f"{self._width(k)}."
            )
        return k

    def _require_room(self, n_rows: int, n_items: int) -> None:
        require_memory(
            8 * n_rows * self._width(n_items),
            f"{type(self).__name__} of {n_rows:,} rankings of {n_items:,} items",
            'PositionEmbedding (embedding="position") takes one column an item.',
        )

    def _embed(self, values: Array) -> Floats:
        self._require_room(*values.shape)
        out = np.empty((len(values), self._width(values.shape[1])))
        self._fill(values, out, n_threads(self.n_jobs, len(values)))
        return out

    def _informs(self, values: Array) -> Mask:
        """Which rows carry information.

        One that ties all items is consistent with every order, so it has none.
        """
        return orders_items(values)

    def _has_unknowns(self, values: Array) -> bool:
        return False

    def _known(self, values: Array, columns: Array | slice = slice(None)) -> Mask | None:
        """The mask of the embedding's entries that these rankings determine; `None` if all."""
        return None

    def _groups(self, values: Array) -> list[Array]:
        """Group the embedding's columns by the set of rankings in which they are known."""
        return [np.arange(self._width(values.shape[1]))]

    def _item_scores(self, vectors: Floats, n_items: int) -> Floats:
        """A score for each item, larger for better."""
        return np.asarray(n_items - self._decode(vectors, n_items)[0], dtype=float)

    def _check_decodable(self, n_items: int) -> None:
        self._require_room(1, n_items)

    def _check_params(self) -> None:
        n_threads(self.n_jobs)

    @abstractmethod
    def _width(self, n_items: int) -> int: ...

    @abstractmethod
    def _column_names(self, items: list[str]) -> list[str]: ...

    @abstractmethod
    def _fill(self, values: Array, out: Floats, threads: int) -> None: ...

    @abstractmethod
    def _decode(self, vectors: Floats, n_items: int) -> tuple[Ints, Floats]:
        """The rankings, and the gaps of those that were not proved nearest."""
