"""A checked batch of rankings, its items' names, and its positions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permlearn import _native
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.typing import Array, Floats, Ints, Mask

_SHOWN = 10


@dataclass(frozen=True)
class Items:
    """The items that some rankings, or a fitted estimator, have."""

    count: int
    names: Any
    owner: str


class Batch(ABC):
    """What dense and sparse rankings share."""

    label: str
    names: pd.Index | None

    @property
    @abstractmethod
    def n_items(self) -> int: ...

    def item(self, column: int) -> str:
        return f"column {column}" if self.names is None else f"item {show(self.names[column])}"

    def some_items(self, columns: Array) -> str:
        """The first few of these items, for a message."""
        more = f" and {len(columns) - _SHOWN:,} more" if len(columns) > _SHOWN else ""
        return ", ".join(map(self.item, columns[:_SHOWN])) + more

    @property
    def items(self) -> Items:
        return Items(self.n_items, self.names, self.label)

    def item_list(self) -> list[Any]:
        """The items' names, or their columns if they have none."""
        return list(range(self.n_items) if self.names is None else self.names)


@dataclass(frozen=True)
class Rankings(Batch):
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

    def dense(self) -> "Rankings":
        return self

    def require_complete(self, user: str) -> None:
        if has_unranked(self.values):
            row, column = first_place(np.isnan(self.values))
            raise ValueError(
                f"{self.label} has an unranked item (NaN) in row {row}, {self.item(column)}, which "
                f"{user} does not take. permlearn.rankings.fill_unranked ties such items last."
            )

    def require_full(self, user: str) -> None:
        self.require_complete(user)
        chunks = row_chunks(*self.values.shape)
        tied = (
            np.concatenate([positions(self.values[r]).max(axis=1) for r in chunks]) < self.n_items
        )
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


def stored_names(rankings: Batch) -> Array | None:
    """Item names as fitted state: a plain array, whose pickles do not depend on pandas."""
    return None if rankings.names is None else np.array(rankings.names, dtype=object)


def with_names(values: Array, names: Any, index: pd.Index | None) -> Any:
    return values if names is None else pd.DataFrame(values, index, as_names(names), copy=False)


def has_unranked(values: Array) -> bool:
    return values.dtype.kind == "f" and bool(np.isnan(values.max()))


def positions(values: Array, *, dense: bool = True) -> Floats:
    """Positions from 1, with ties either dense or at their mid-rank."""
    require_memory(8 * values.size, f"A table of shape {values.shape}", "Pass fewer rows at once.")
    out = np.empty(values.shape)
    _native.positions(np.ascontiguousarray(values), dense, out)
    return out


def dense_ranks(values: Array) -> Array:
    """Rankings as the package returns them: int64, or float64 where they hold NaN."""
    return map_to_ranks(values, lambda chunk: chunk)


def map_to_ranks(values: Array, edit: Callable[[Array], Array]) -> Array:
    """The dense ranks of what `edit` makes of each chunk of rows."""
    require_memory(8 * values.size, f"A table of shape {values.shape}", "Pass fewer rows at once.")
    ranks = np.empty(values.shape)
    chunks = list(row_chunks(len(values), 6 * values.shape[1]))
    for rows in chunks:
        _native.positions(np.ascontiguousarray(edit(values[rows])), True, ranks[rows])
    if ranks.size and has_unranked(ranks):
        return ranks
    # In place, so that there is never a second table.
    whole = ranks.view(np.int64)
    for rows in chunks:
        whole[rows] = ranks[rows].astype(np.int64)
    return whole


def compares_items(values: Array) -> Mask:
    """Which rows rank two items or more. The others are blank, and must change no result."""
    if not has_unranked(values):
        return np.ones(len(values), dtype=bool)
    chunks = row_chunks(*values.shape)
    return np.concatenate([(~np.isnan(values[rows])).sum(axis=1) > 1 for rows in chunks])


def orders_items(values: Array) -> Mask:
    """Which rows put some item strictly before another."""
    return np.asarray(np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1))


def weigh_only(weights: Floats, rows: Mask) -> Floats:
    """The weights with 0 outside these rows, unless that would leave none."""
    return weights * rows if weights[rows].any() else weights


def ranks_by_score(scores: Array) -> Ints:
    """Full rankings along the last axis, the highest first, and then the earlier column."""
    return np.argsort(np.argsort(-scores, kind="stable")).astype(np.int64) + 1


def tie_spans(values: Array) -> tuple[Ints, Ints]:
    """For each item, how many are strictly ahead of it, and how many up to the end of its tie.

    Unranked items count as tied behind all the others.
    """
    n_rows, k = values.shape
    group = np.nan_to_num(positions(values), nan=k).astype(np.int64) - 1
    sizes = np.bincount(
        (group + k * np.arange(n_rows)[:, np.newaxis]).ravel(), minlength=n_rows * k
    )
    sizes = sizes.reshape(n_rows, k)
    ends = np.take_along_axis(sizes.cumsum(axis=1), group, axis=1)
    return ends - np.take_along_axis(sizes, group, axis=1), ends
