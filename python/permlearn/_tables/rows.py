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
        cells = np.require(table, float if table.dtype.kind == "f" else np.int64, "CA")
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
    return _numbered(row_hashes(tables))


def _numbered(hashes: Array) -> tuple[Ints, Ints]:
    # Mostly all rows differ, and a sort shows that several times faster than a hash table does.
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return np.arange(len(hashes)), np.arange(len(hashes))
    numbers, distinct = pd.factorize(hashes)
    firsts = np.empty(len(distinct), np.int64)
    firsts[numbers[::-1]] = np.arange(len(numbers))[::-1]
    return numbers, firsts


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


def distinct_rows(tables: Iterable[Array], weights: Floats) -> DistinctRows:
    hashes = row_hashes(tables)
    numbers, firsts = _numbered(hashes)
    if len(firsts) == len(numbers):
        return DistinctRows(numbers, firsts, capped(weights), hashes)
    return DistinctRows(numbers, firsts, capped(sum_by(numbers, weights)), hashes[firsts])
