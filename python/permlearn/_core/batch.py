"""A checked batch of rankings, its items' names, and its positions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permlearn import _native
from permlearn._utils.typing import Array, Floats, Mask


@dataclass(frozen=True)
class Items:
    """The items that some rankings, or a fitted estimator, have."""

    count: int
    names: Any
    owner: str


@dataclass(frozen=True)
class Rankings:
    """Checked rankings: C-ordered int64, or float64 with NaN for unranked items."""

    values: Array
    label: str
    """What the caller called them, for messages."""
    names: pd.Index | None = None
    index: pd.Index | None = None

    @property
    def n_items(self) -> int:
        return int(self.values.shape[1])

    def __len__(self) -> int:
        return len(self.values)

    def item(self, column: int) -> str:
        return f"column {column}" if self.names is None else f"item {show(self.names[column])}"

    @property
    def items(self) -> Items:
        return Items(self.n_items, self.names, self.label)

    def require_complete(self, user: str) -> None:
        if has_unranked(self.values):
            row, column = first_place(np.isnan(self.values))
            raise ValueError(
                f"{self.label} has an unranked item (NaN) in row {row}, {self.item(column)}, which "
                f"{user} does not take. permlearn.rankings.fill_unranked ties such items last."
            )

    def require_full(self, user: str) -> None:
        self.require_complete(user)
        tied = positions(self.values).max(axis=1) < self.n_items
        if tied.any():
            row = tied.argmax()
            distinct, counts = np.unique(self.values[row], return_counts=True)
            raise ValueError(
                f"{self.label} has a tie in row {row}, at the value {distinct[counts.argmax()]}, "
                f"and {user} takes no ties. permlearn.rankings.break_ties breaks them at random."
            )

    def wrap(self, values: Array) -> Any:
        """Other values for the same rows and items, in a frame if these came in one."""
        return with_names(values, self.names, self.index)


def first_place(mask: Mask) -> tuple[int, int]:
    return divmod(int(mask.argmax()), int(mask.shape[1]))


def show(value: Any) -> str:
    return repr(value.item() if isinstance(value, np.generic) else value)


def as_names(names: Any) -> pd.Index:
    if isinstance(names, pd.Index) and not isinstance(names, pd.MultiIndex):
        return names
    return pd.Index(list(names), tupleize_cols=False)


def stored_names(rankings: Rankings) -> Array | None:
    """Item names as fitted state: a plain array, whose pickles do not depend on pandas."""
    return None if rankings.names is None else np.array(rankings.names, dtype=object)


def with_names(values: Array, names: Any, index: pd.Index | None) -> Any:
    return values if names is None else pd.DataFrame(values, index, as_names(names), copy=False)


def has_unranked(values: Array) -> bool:
    return values.dtype.kind == "f" and bool(np.isnan(values.max()))


def positions(values: Array, *, dense: bool = True) -> Floats:
    """Positions from 1, with ties either dense or at their mid-rank."""
    out = np.empty(values.shape)
    _native.positions(np.ascontiguousarray(values), dense, out)
    return out


def dense_ranks(values: Array) -> Array:
    """Rankings as the package returns them: int64, or float64 where they hold NaN."""
    ranks = positions(values)
    return ranks if ranks.size and has_unranked(ranks) else ranks.astype(np.int64)
