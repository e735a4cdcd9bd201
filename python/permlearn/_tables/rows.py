"""Finds equal rows, and caps extreme weights, so that a few rows cannot decide a setting."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from permlearn._utils.memory import row_chunks
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Array, Floats, Ints

# Weights are capped at this many times the median, unless at least this many rows are that heavy,
# which is enough to estimate a spread or a held-out error.
_MOST_TIMES_MEDIAN, _ENOUGH_HEAVY_ROWS = 20, 10


def capped(weights: Floats) -> Floats:
    """The positive weights, with the few extreme ones capped."""
    if weights.max() <= _MOST_TIMES_MEDIAN * weights.min():
        return weights
    ordered = np.sort(weights)
    median, heavy = ordered[(len(weights) - 1) // 2], ordered[-_ENOUGH_HEAVY_ROWS:][0]
    return np.asarray(np.minimum(weights, max(_MOST_TIMES_MEDIAN * median, heavy)))


def row_hashes(tables: Iterable[Array]) -> Array:
    """A hash of each row of these tables, taken side by side."""
    rng, total = np.random.default_rng(0), np.zeros(1, np.uint64)
    for table in tables:
        if issparse(table):
            table = _sparse_hashes(csr_array(table))
        table = table[:, np.newaxis] if table.ndim == 1 else table
        factors = rng.integers(2**63, size=table.shape[1], dtype=np.uint64) * 2 + 1
        parts = []
        for rows in row_chunks(len(table), 4 * table.shape[1]):
            cells = table[rows]
            if cells.dtype.kind == "f":  # Equal values must have equal bits: −0 is 0, NaN is NaN.
                cells = np.where(np.isnan(cells), np.nan, cells + 0.0)
            parts.append(pd.util.hash_array(cells.ravel()).reshape(cells.shape) @ factors)
        total = total + np.concatenate(parts)
    return total


def _sparse_hashes(table: Any) -> Array:
    """The sum over each row's entries of a hash of the value and its column. Zeros add nothing."""
    values = table.data.astype(float)
    words = pd.util.hash_array(pd.util.hash_array(values) + table.indices.astype(np.uint64))
    sums = np.zeros(len(words) + 1, np.uint64)
    np.cumsum(words * (values != 0), out=sums[1:])
    return np.asarray(np.diff(sums[table.indptr]))


def number_rows(tables: Iterable[Array]) -> tuple[Ints, Ints]:
    """Each row's number among the distinct ones, and the row where each number first appears."""
    numbers, distinct = pd.factorize(row_hashes(tables))
    firsts = np.empty(len(distinct), np.int64)
    firsts[numbers[::-1]] = np.arange(len(numbers))[::-1]
    return numbers, firsts


class DistinctRows(NamedTuple):
    """The sets of equal rows, in the order of their hashes.

    So any prefix is a random sample, which depends neither on the order of the rows nor on whether
    they came as counts.
    """

    numbers: Ints
    """Each row's set."""
    firsts: Ints
    """Each set's first row."""
    weights: Floats
    """Each set's total weight, capped."""


def distinct_rows(tables: Iterable[Array], weights: Floats) -> DistinctRows:
    _, firsts, numbers = np.unique(row_hashes(tables), return_index=True, return_inverse=True)
    return DistinctRows(numbers, firsts, capped(sum_by(numbers, weights)))
