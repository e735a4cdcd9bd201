"""Gram matrices, predictions and preferences as lazy Dask arrays. They need the ``dask`` extra.

Every task is a pure function of its rows, so Dask can repeat the work of a lost worker.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from permlearn import rankings
from permlearn._core.batch import Items, positions, with_names
from permlearn._core.checks import check_rankings
from permlearn._rankers.inputs import as_indexable
from permlearn._rankers.wrappers import unwrap
from permlearn._utils.params import check_integer, check_sample_weight
from permlearn._utils.tables import check_same_rows, count_rows, row_labels, take_rows
from permlearn._utils.typing import Array

try:
    import dask.array as da
    from dask.base import is_dask_collection
    from dask.delayed import delayed
except ImportError as error:
    raise ImportError(
        "permlearn.distributed needs Dask: install permlearn's dask extra."
    ) from error

__all__ = ["gram", "pairwise_preferences", "predict"]

_ROWS_PER_TASK = 50_000


def gram(kernel: Any, X: Any, Y: Any = None, *, chunks: int | tuple[int, int] = 2048) -> Any:
    """The Gram matrix of a kernel, one block to a task.

    Parameters
    ----------
    kernel : kernel
        From `permlearn.kernels`.
    X : array-like or Dask array of shape (n_x, n_items)
        The rankings, which may have ties and unranked items.
    Y : array-like or Dask array of shape (n_y, n_items), optional
        By default, `X`.
    chunks : int or pair of int, default=2048
        The rows and columns of a block. The default makes blocks of 34 MB.

    Returns
    -------
    Dask array of shape (n_x, n_y)

    See Also
    --------
    permlearn.kernels.KendallKernel : Calling a kernel gives the matrix on one machine.

    Examples
    --------
    >>> from permlearn.kernels import KendallKernel
    >>> gram(KendallKernel(), [[1, 2], [1, 2], [2, 1]], chunks=2).sum(axis=1).compute()
    array([ 1.,  1., -1.])
    """
    shape = chunks if isinstance(chunks, tuple | list) and len(chunks) == 2 else (chunks, chunks)
    height, width = (check_integer(side, "chunks", 1) for side in shape)
    x, items = _lazy_rankings(X, "X", kernel)
    y = x if Y is None else _lazy_rankings(Y, "Y", kernel, items)[0]
    # A bad parameter should fail now, and not on a worker.
    kernel(np.arange(items.count)[np.newaxis])
    sides = x.rechunk((height, -1)), "ik", y.rechunk((width, -1)), "jk"
    block = copy.deepcopy(kernel).__call__
    # Skip Dask's alignment, which is not needed here and would warn about the number of blocks.
    return da.blockwise(
        block, "ij", *sides, concatenate=True, align_arrays=False, meta=np.empty((0, 0))
    )


def predict(ranker: Any, X: Any) -> Any:
    """A fitted ranker's predictions, one chunk of rows to a task.

    Parameters
    ----------
    ranker : fitted label ranker, or a pipeline or search that ends in one
        The model. It is sent to each worker.
    X : array-like, Dask array or Dask DataFrame of shape (n_samples, n_features)
        A Dask collection keeps its own chunks of rows.

    Returns
    -------
    Dask array of shape (n_samples, n_items)
        Ranks, with the columns in the order of the ranker's ``item_names_``.

    See Also
    --------
    gram : A Gram matrix on a cluster.

    Examples
    --------
    >>> from permlearn import LabelRanker
    >>> ranker = LabelRanker().fit([[0], [1]], [[1, 2], [2, 1]])
    >>> predict(ranker, [[1], [0]]).compute()
    array([[2, 1],
           [1, 2]])
    """
    check_is_fitted(ranker)
    n_items = unwrap(ranker)[1].n_items_
    # A copy, so that fitting the ranker again does not change a result that is still lazy.
    function = delayed(copy.deepcopy(ranker).predict, pure=False)
    return _map_row_blocks(function, X, n_items, np.int64)


def pairwise_preferences(Y: Any, sample_weight: Any = None) -> Any:
    """`permlearn.rankings.pairwise_preferences`, summed over the chunks of a Dask array.

    Parameters
    ----------
    Y : Dask array or array-like of shape (n_rankings, n_items)
        The rankings, which may have ties and unranked items.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.

    Returns
    -------
    Dask array of shape (n_items, n_items)
        Once computed, `permlearn.solvers.solve_kemeny` takes it.

    See Also
    --------
    permlearn.rankings.pairwise_preferences : The same on one machine.

    Examples
    --------
    >>> import dask.array as da
    >>> pairwise_preferences(da.from_array([[1, 2], [1, 2], [2, 1]], chunks=2)).compute()
    array([[0., 2.],
           [1., 0.]])
    """
    y, items = _lazy_rankings(Y, "Y", None)
    arguments = [y]
    if sample_weight is not None:
        check_same_rows({"Y": row_labels(Y), "sample_weight": row_labels(sample_weight)})
        weights = check_sample_weight(sample_weight, len(y))[:, np.newaxis]
        arguments.append(da.from_array(weights, chunks=(y.chunks[0], 1)))
    layout = {"new_axis": 2, "chunks": (1, items.count, items.count), "meta": np.empty((0, 0, 0))}
    return da.map_blocks(_block_preferences, *arguments, **layout).sum(axis=0)


def _block_preferences(block: Array, weights: Array | None = None) -> Array:
    if len(block) == 0 or (weights is not None and not weights.any()):
        return np.zeros((1, block.shape[1], block.shape[1]))
    totals = rankings.pairwise_preferences(block, None if weights is None else weights[:, 0])
    return np.asarray(totals)[np.newaxis]


def _located(function: Callable[[Any], Any], rows: Any, start: int) -> Any:
    """Call a function on a chunk, and say where the chunk starts if its rows are refused."""
    try:
        return function(rows)
    except ValueError as error:
        raise ValueError(f"In the chunk whose row 0 is row {start}: {error}") from None


def _sized(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _row_blocks(X: Any) -> list[tuple[Any, int]]:
    """Each chunk of rows that is not empty, as a Dask object, with its length."""
    if isinstance(X, da.Array):
        X = _sized(X).rechunk(dict.fromkeys(range(1, X.ndim), -1))
        blocks = list(zip(X.to_delayed().ravel(), X.chunks[0], strict=True))
    elif is_dask_collection(X):
        blocks = list(zip(X.to_delayed(), X.map_partitions(len).compute(), strict=True))
    else:
        X = as_indexable(X)
        starts = range(0, count_rows(X), _ROWS_PER_TASK)
        # Copies, so that editing X does not change a result that is still lazy.
        pieces = [copy.deepcopy(take_rows(X, slice(at, at + _ROWS_PER_TASK))) for at in starts]
        blocks = [(delayed(piece, traverse=False), count_rows(piece)) for piece in pieces]
    if not any(length for _, length in blocks):
        raise ValueError("X has no rows to rank.")
    return [(rows, length) for rows, length in blocks if length]


def _map_row_blocks(function: Callable[[Any], Any], X: Any, width: int, dtype: type) -> Any:
    """A Dask array of the function's results for each chunk of rows."""
    blocks = []
    start = 0
    for rows, length in _row_blocks(X):
        values = delayed(np.asarray)(delayed(_located)(function, rows, start))
        blocks.append(da.from_delayed(values, (length, width), dtype))
        start += length
    return da.concatenate(blocks)


def _frame_as_array(Y: Any, label: str) -> Any:
    """Each partition is read as a frame, since an array would lose its ordered categories."""

    def read(part: Any) -> Array:
        return positions(check_rankings(part, label).values)

    return _map_row_blocks(read, Y, len(Y.columns), np.float64)


def _lazy_rankings(Y: Any, label: str, kernel: Any, like: Items | None = None) -> tuple[Any, Items]:
    """Rankings as a Dask array of whole rows. Local ones are checked now, and lazy ones later."""

    def checked(values: Any, like: Items | None = None) -> Any:
        found = check_rankings(values, label, like=like)
        return kernel._as_supported(found) if hasattr(kernel, "_as_supported") else found

    if not is_dask_collection(Y):
        local = checked(Y, like)
        return da.from_array(local.values, chunks=(_ROWS_PER_TASK, -1)), local.items

    def check_block(block: Array, block_info: Any) -> Array:
        if len(block) == 0:
            return np.empty(block.shape)
        return positions(_located(checked, block, block_info[0]["array-location"][0][0]).values)

    names = getattr(Y, "columns", None)
    array = _sized(Y) if names is None else _frame_as_array(Y, label)
    # A dummy row that holds the column indices checks the shape and names, and gives the column
    # order.
    stand_in = np.arange(np.prod(array.shape[1:], dtype=int)).reshape(1, *array.shape[1:])
    columns = check_rankings(with_names(stand_in, names, None), label, like=like)
    array = array[:, columns.values[0]].rechunk({1: -1})
    return array.map_blocks(check_block, meta=np.empty((0, 0))), columns.items
