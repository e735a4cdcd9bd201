"""Fitted attributes shared by the estimators whose input is rankings."""

from permlearn._core.batch import Batch, Items, stored_names
from permlearn._utils.typing import Array


class FittedItems:
    n_features_in_: int
    item_names_: Array | None

    @property
    def feature_names_in_(self) -> Array:
        """The items' names, if `fit` saw names that are all text."""
        names = self.item_names_
        if names is None or not all(isinstance(name, str) for name in names):
            raise AttributeError("fit saw no column names that are all text.")
        return names

    def _note_items(self, batch: Batch) -> None:
        self.n_features_in_ = batch.n_items
        self.item_names_ = stored_names(batch)

    @property
    def _items(self) -> Items:
        return Items(self.n_features_in_, self.item_names_, type(self).__name__)
