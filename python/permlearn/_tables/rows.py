"""Finds equal rows, and caps extreme weights, so that a few rows cannot decide a setting."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from permlearn import _native
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Array, Floats, Ints

# Weights are capped at this many times the median, unless at least this many rows are that heavy,
# which is enough to estimate a spread or a held-out error.
_MOST_TIMES_MEDIAN = 20
_ENOUGH_HEAVY_ROWS = 10
# Embeddings differ in any few columns. With this many columns and cells, trying those saves time.
_TELLING_COLUMNS = 4
_WIDE = 32
_LARGE = 2_000_000


def capped(weights: Floats) -> Floats:
    """The positive weights, with the few extreme ones capped."""
    if weights.max() <= _MOST_TIMES_MEDIAN * weights.min():
        return weights
    ordered = np.sort(weights)
    median = ordered[(len(weights) - 1) // 2]
    heavy = ordered[-_ENOUGH_HEAVY_ROWS:][0]
    return np.asarray(np.minimum(weights, max(_MOST_TIMES_MEDIAN * median, heavy)))


def row_hashes(tables: Iterable[Array]) -> Array:
    """A hash of each row of these tables, taken side by side."""
    hashes = None
    for table in tables:
        if issparse(table):
            table = _sparse_hashes(csr_array(table))
        if hashes is None:
            hashes = np.zeros(len(table), np.uint64)
        cells = np.require(table, float if table.dtype.kind == "f" else np.int64, ["C", "A"])
        _native.hash_rows(cells.reshape(len(cells), -1), hashes)
    assert hashes is not None
    return hashes


def _sparse_hashes(table: Any) -> Array:
    """The sum over each row's entries of a hash of the value and its column. Zeros add nothing."""
    values = table.data.astype(float)
    words = pd.util.hash_array(pd.util.hash_array(values) + table.indices.astype(np.uint64))
    sums = np.zeros(len(words) + 1, np.uint64)
    np.cumsum(words * (values != 0), out=sums[1:])
    return np.asarray(np.diff(sums[table.indptr]))


def number_rows(tables: Iterable[Array]) -> tuple[Ints, Ints]:
    """Each row's number among the distinct ones, and the row where each number first appears."""
    tables = list(tables)
    if len(tables) == 1 and _telling_hashes(tables[0]) is not None:
        return np.arange(len(tables[0])), np.arange(len(tables[0]))
    return _numbered(row_hashes(tables))


def _telling_hashes(table: Array) -> Array | None:
    """For a large table, the hashes of its first few columns, if those tell all the rows apart."""
    if issparse(table) or table.ndim < 2 or table.shape[1] < _WIDE or table.size < _LARGE:
        return None
    hashes = row_hashes([table[:, :_TELLING_COLUMNS]])
    return hashes if _all_differ(hashes) else None


def _all_differ(hashes: Array) -> bool:
    """A sort shows that several times faster than a hash table does."""
    ordered = np.sort(hashes)
    return bool((ordered[1:] != ordered[:-1]).all())


def _numbered(hashes: Array) -> tuple[Ints, Ints]:
    if _all_differ(hashes):
        return np.arange(len(hashes)), np.arange(len(hashes))
    numbers = np.empty(len(hashes), np.int64)
    firsts = np.empty_like(numbers)
    n_distinct = _native.number_hashes(hashes, numbers, firsts)
    return numbers, firsts[:n_distinct]


class DistinctRows(NamedTuple):
    """The sets of equal rows."""

    numbers: Ints
    """Each row's set."""
    firsts: Ints
    """Each set's first row."""
    weights: Floats
    """Each set's total weight, capped."""
    hashes: Array

    def sample(self, size: int) -> Ints:
        """Some sets at random: the same in any order of the rows, and for counts as for repeats."""
        if len(self.hashes) <= size:
            return np.argsort(self.hashes)
        least = np.argpartition(self.hashes, size)[:size]
        return least[np.argsort(self.hashes[least])]


def distinct_rows(table: Array, weights: Floats) -> DistinctRows:
    hashes = _telling_hashes(table)
    if hashes is None:
        hashes = row_hashes([table])
    numbers, firsts = _numbered(hashes)
    if len(firsts) == len(numbers):
        return DistinctRows(numbers, firsts, capped(weights), hashes)
    # As if each row had come once, with its count.
    telling = _telling_hashes(table[firsts]) if table.size >= _LARGE else None
    hashes = hashes[firsts] if telling is None else telling
    return DistinctRows(numbers, firsts, capped(sum_by(numbers, weights)), hashes)
