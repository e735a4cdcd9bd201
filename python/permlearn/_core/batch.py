"""A checked batch of rankings, its items' names, and its positions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from permlearn import _native
from permlearn._core.counting import count_pairs
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.params import check_sample_weight
from permlearn._utils.spelling import option
from permlearn._utils.tables import UNLABELLED, check_same_rows, row_labels
from permlearn._utils.typing import Array, Floats, Ints, Mask

_SHOWN = 10


@dataclass(frozen=True)
class Items:
    """The number and names of the items of some rankings, or of a fitted estimator."""

    count: int
    names: Any
    owner: str


class Batch(ABC):
    """Checked rankings, dense (`Rankings`) or sparse (`Lists`).

    A public function checks its input once, and hands a batch down. A row that ranks fewer than two
    items is *blank*, and must change no result.
    """

    label: str
    names: pd.Index | None
    index: pd.Index | None

    @property
    @abstractmethod
    def n_items(self) -> int: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def dense(self) -> "Rankings": ...

    @abstractmethod
    def take(self, rows: Array | slice) -> Self: ...

    @abstractmethod
    def select(self, is_kept: Mask) -> Self:
        """The same rows, without some items that none of them ranks."""

    @abstractmethod
    def n_ranked(self) -> Ints:
        """How many items each row ranks."""

    @abstractmethod
    def orders_items(self) -> Mask:
        """Which rows put some item strictly before another."""

    @abstractmethod
    def times_ranked(self, weights: Floats) -> Floats:
        """For each item, the weight of the rows that rank it beside another."""

    @abstractmethod
    def count_against(self, ranks: Ints) -> Floats:
        """For each row, how many of its strict preferences the full ranking `ranks` contradicts."""

    @abstractmethod
    def margins(self, weights: Floats) -> Floats:
        """Each item's weighted wins less losses: k + 1 − 2r at mid-rank r among k ranked items."""

    @abstractmethod
    def _fill_preferences(self, weights: Floats, or_tied: bool, out: Floats) -> None: ...

    def compares_items(self) -> Mask:
        """Which rows are not blank."""
        return self.n_ranked() > 1

    def preferences(self, weights: Floats, *, or_tied: bool = False) -> Floats:
        """The weight of the rows that put i strictly before j, or with `or_tied` not after it."""
        k = self.n_items
        require_memory(
            8 * k * k,
            f"The table of preferences between {k:,} items",
            f"A consensus with {option('method', 'borda')} needs no such table.",
        )
        totals = np.empty((k, k))
        self._fill_preferences(weights, or_tied, totals)
        return totals

    def check_weights(self, sample_weight: Any) -> Floats:
        """Validate a user's `sample_weight` for these rows."""
        check_same_rows({self.label: self.index, "sample_weight": row_labels(sample_weight)})
        return check_sample_weight(sample_weight, len(self))

    def _names_of(self, is_kept: Mask) -> pd.Index:
        return as_names(self.item_list())[is_kept]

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
    """The name of the caller's argument, such as "y", for error messages."""
    names: pd.Index | None = None
    index: pd.Index | None = None

    @property
    def n_items(self) -> int:
        return int(self.values.shape[1])

    def __len__(self) -> int:
        return len(self.values)

    def dense(self) -> "Rankings":
        return self

    def take(self, rows: Array | slice) -> "Rankings":
        index = None if self.index is None else self.index[rows]
        return replace(self, values=np.ascontiguousarray(self.values[rows]), index=index)

    def select(self, is_kept: Mask) -> "Rankings":
        return replace(self, values=self.values.compress(is_kept, 1), names=self._names_of(is_kept))

    def n_ranked(self) -> Ints:
        return count_ranked(self.values)

    def orders_items(self) -> Mask:
        return orders_items(self.values)

    def times_ranked(self, weights: Floats) -> Floats:
        if not has_unranked(self.values):
            return np.full(self.n_items, weights.sum())
        weights = weights * self.compares_items()
        chunks = row_chunks(*self.values.shape)
        return np.asarray(sum(weights[rows] @ ~np.isnan(self.values[rows]) for rows in chunks))

    def count_against(self, ranks: Ints) -> Floats:
        parts = (self.values[rows] for rows in row_chunks(*self.values.shape))
        counts = (count_pairs(part, np.tile(ranks, (len(part), 1))) for part in parts)
        return np.concatenate([found.discordant for found in counts])

    def margins(self, weights: Floats) -> Floats:
        chunks = row_chunks(len(self), 4 * self.n_items)
        return np.asarray(sum(weights[rows] @ row_margins(self.values[rows]) for rows in chunks))

    def _fill_preferences(self, weights: Floats, or_tied: bool, out: Floats) -> None:
        _native.pairwise_preferences(self.values, weights, or_tied, out)

    def with_blanks_tied(self) -> "Rankings":
        """For code that takes no gaps: tie all the items in each row that ranks none."""
        if not has_unranked(self.values) or not (is_empty := self.n_ranked() == 0).any():
            return self
        return replace(self, values=np.where(is_empty[:, np.newaxis], 1, self.values))

    def require_complete(self, user: str) -> None:
        if has_unranked(self.values):
            row, column = first_place(np.isnan(self.values))
            remedy = "permlearn.rankings.fill_unranked ties such items last."
            if np.isnan(self.values[row]).all():
                remedy = "That row ranks nothing: leave it out."
            raise ValueError(
                f"{self.label} has an unranked item (NaN) in row {row}, {self.item(column)}, which "
                f"{user} does not take. {remedy}"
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
        """Give `values` this batch's row and column labels, if the input was a DataFrame."""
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
    if names is None:
        return values
    frame = pd.DataFrame(values, index, as_names(names), copy=False)
    if index is None:
        frame.attrs[UNLABELLED] = True
    return frame


def between_items(table: Floats, names: Any) -> Any:
    """A K × K table, as a frame if the items have names."""
    return table if names is None else with_names(table, names, as_names(names))


def has_unranked(values: Array) -> bool:
    return values.dtype.kind == "f" and bool(np.isnan(values.max()))


def positions(values: Array, *, dense: bool = True) -> Floats:
    """Positions from 1, with ties either dense or at their mid-rank."""
    out = np.empty(values.shape)
    _native.positions(np.ascontiguousarray(values), dense, out)
    return out


def dense_ranks(values: Array) -> Array:
    """Rankings as the package returns them: int64, or float64 where they hold NaN."""
    return map_to_ranks(values, lambda chunk: chunk)


def map_to_ranks(values: Array, edit: Callable[[Array], Array]) -> Array:
    """Apply `edit` to each chunk of rows, and return the dense ranks of the results."""
    ranks = np.empty(values.shape)
    chunks = list(row_chunks(len(values), 6 * values.shape[1]))
    for rows in chunks:
        _native.positions(np.ascontiguousarray(edit(values[rows])), True, ranks[rows])
    if ranks.size and has_unranked(ranks):
        return ranks
    # Convert to integers in place, to avoid a second copy of the table.
    whole = ranks.view(np.int64)
    for rows in chunks:
        whole[rows] = ranks[rows].astype(np.int64)
    return whole


def count_ranked(values: Array) -> Ints:
    if not has_unranked(values):
        return np.full(len(values), values.shape[1])
    chunks = row_chunks(*values.shape)
    return np.concatenate([(~np.isnan(values[rows])).sum(axis=1) for rows in chunks])


def compares_items(values: Array) -> Mask:
    """Which rows rank two items or more."""
    return count_ranked(values) > 1


def row_margins(values: Array) -> Floats:
    """Each item's wins less losses within each row, and 0 where it is unranked."""
    n_ranked = count_ranked(values)[:, np.newaxis]
    return np.asarray(np.nan_to_num(n_ranked + 1 - 2 * positions(values, dense=False)))


def orders_items(values: Array) -> Mask:
    """Which rows put some item strictly before another."""
    return np.asarray(np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1))


def weigh_only(weights: Floats, rows: Mask) -> Floats:
    """Set the weights outside these rows to 0, unless that would leave no positive weight."""
    return weights * rows if weights[rows].any() else weights


def ranks_by_score(scores: Array) -> Ints:
    """Rank along the last axis by descending score. Ties go to the earlier column."""
    order = np.negative(scores).argsort(kind="stable")
    return order.argsort().astype(np.int64, copy=False) + 1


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
