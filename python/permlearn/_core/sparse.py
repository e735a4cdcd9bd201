"""The public form of sparse rankings."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from permlearn import _native
from permlearn._core.batch import Batch, as_names, show, stored_names, with_names
from permlearn._core.lists import Lists, lists_from_entries
from permlearn._stored.format import public, stamped, upgraded
from permlearn._utils.params import check_option
from permlearn._utils.typing import Array


@public("permlearn.rankings")
class SparseRankings:
    """Rankings that each rank a few of many items, stored without the gaps.

    Whatever takes rankings takes these, with the result that the dense form gives. ``Y[rows]``
    selects rows, so scikit-learn can split them.

    Parameters
    ----------
    ranks : SciPy sparse array of shape (n_rankings, n_items)
        Its stored entries are ranks, smaller preferred. Count from 1, since SciPy drops zeros.
    items : iterable, optional
        The items' names, one for each column.
    unranked : {"unknown", "last"}, default="unknown"
        What a row says of the items that it leaves out: nothing, or that they are tied last.
        A row without entries is blank either way.

    See Also
    --------
    from_comparisons : Make them from the winners and losers of matches.
    from_orderings : Make them from lists of items, with ``sparse=True``.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> SparseRankings(csr_array([[2, 0, 1], [0, 1, 0]]), items="abc", unranked="last").to_frame()
       a  b  c
    0  2  3  1
    1  2  1  2
    """

    def __init__(
        self, ranks: Any, *, items: Iterable[Hashable] | None = None, unranked: str = "unknown"
    ) -> None:
        rest_last = check_option(unranked, "unranked", ("unknown", "last")) == "last"
        if not issparse(ranks) or ranks.ndim != 2 or ranks.dtype.kind not in "fiu":
            raise ValueError(
                "ranks must be a two-dimensional SciPy sparse array of numbers; got "
                f"{type(ranks).__name__} of {getattr(ranks, 'dtype', 'objects')}."
            )
        names = None if items is None else check_items(items)
        check_item_count(ranks.shape[1])
        if names is not None and len(names) != ranks.shape[1]:
            raise ValueError(
                f"items has {len(names)} names, but ranks has {ranks.shape[1]} columns."
            )
        cells = ranks.tocoo()
        repeats = pd.Index(cells.row.astype(np.int64) * ranks.shape[1] + cells.col).duplicated()
        for is_bad, what in [(repeats, "a second rank"), (np.isinf(cells.data), "infinity")]:
            if is_bad.any():
                at = is_bad.argmax()
                raise ValueError(
                    f"ranks holds {what} in row {cells.row[at]}, column {cells.col[at]}."
                )
        kept = ~np.isnan(cells.data)
        lists = lists_from_entries(cells.row[kept], cells.col[kept], cells.data[kept], ranks.shape)
        self._lists = replace(lists, names=names, rest_last=rest_last)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rankings and of items."""
        return len(self._lists), self._lists.n_items

    @property
    def items(self) -> list[Any]:
        """The items' names, or their column indices if they have none."""
        return self._lists.item_list()

    def to_frame(self) -> pd.DataFrame:
        """The dense form: ranks from 1, with NaN for unranked items."""
        dense = self._lists.dense()
        return with_names(
            dense.values, self.items if dense.names is None else dense.names, dense.index
        )

    def __len__(self) -> int:
        return len(self._lists)

    def __getitem__(self, rows: Any) -> "SparseRankings":
        if isinstance(rows, tuple):
            rows, *columns = rows
            if columns not in ([], [...], [slice(None)]):
                raise IndexError("SparseRankings selects rows only; to_frame() gives the columns.")
        if not isinstance(rows, slice):
            rows = np.atleast_1d(np.arange(len(self))[rows])
        return as_sparse(self._lists.take(rows))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self._lists.dense().values, dtype)

    def __repr__(self) -> str:
        n_rows, n_items = self.shape
        rest = "last" if self._lists.rest_last else "unknown"
        return f"<SparseRankings: {n_rows:,} rankings of {n_items:,} items, unranked={rest!r}>"

    def __getstate__(self) -> dict[str, Any]:
        lists = self._lists
        state: dict[str, Any] = {"width": lists.width, "rest_last": lists.rest_last}
        for name in ("lengths", "columns", "places"):
            values = getattr(lists, name)
            state[name] = values.astype(np.min_scalar_type(values.max(initial=0)))
        index = lists.index
        if not (index is None or isinstance(index, pd.RangeIndex)):
            index = np.array(index, dtype=object)
        return stamped(state | {"names": stored_names(lists), "index": index})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(type(self), state)
        state["starts"] = np.append(0, state.pop("lengths").cumsum(dtype=np.int64))
        state |= {key: state[key].astype(np.uint32) for key in ("columns", "places")}
        state |= {key: as_names(state[key]) for key in ("names", "index") if state[key] is not None}
        self._lists = Lists(**state)


def as_sparse(lists: Lists) -> SparseRankings:
    sparse = SparseRankings.__new__(SparseRankings)
    sparse._lists = lists
    return sparse


def as_passed(batch: Batch) -> Any:
    """The rankings in the form in which a user would pass them."""
    if isinstance(batch, Lists):
        return as_sparse(batch)
    rankings = batch.dense()
    return rankings.wrap(rankings.values)


def check_items(items: Iterable[Hashable]) -> pd.Index:
    names = as_names(items)
    if names.has_duplicates:
        raise ValueError(f"items names {show(names[names.duplicated()][0])} twice.")
    if len(names) < 2:
        raise ValueError(f"A ranking needs at least two items; got {list(names)}.")
    check_item_count(len(names))
    return names


def check_item_count(count: int) -> None:
    if not 2 <= count <= _native.MAX_ITEMS:
        raise ValueError(f"A ranking has from 2 to {_native.MAX_ITEMS:,} items; got {count:,}.")
