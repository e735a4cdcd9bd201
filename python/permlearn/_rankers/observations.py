"""Decides which units of the training data may be held out for validation.

A row with the count n is n observations, and so are n equal rows. If rows repeat by chance, new
rows will too, so observations are held out one at a time. If they are copies of one observation,
they are held out together, since a copy left in the training set would leak the answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from permlearn._rankers.copies import RankingCodes, find_copies, number_records
from permlearn._tables.headings import says_identifier
from permlearn._tables.rows import number_rows
from permlearn._tables.scaling import summarize
from permlearn._utils.params import are_counts, as_generator
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Array, Floats, Ints


@dataclass(frozen=True)
class Observations:
    rows: Ints
    """The training rows that have weight. The other fields have a value for each of them."""
    weights: Floats
    counts: Floats
    records: Ints
    firsts: Ints
    """For each record, its first place in `rows`."""
    are_copies: bool

    @cached_property
    def size(self) -> int:
        """How many units can be held out separately."""
        return len(self.firsts) if self.are_copies else int(self.counts.sum())

    def merged(self) -> tuple[Ints, Floats, Floats]:
        """Each distinct pair of features and ranking once: its row, its weight and its count."""
        counts = np.ones(self.size) if self.are_copies else sum_by(self.records, self.counts)
        return self.rows[self.firsts], sum_by(self.records, self.weights), counts

    def split(self, sizes: Sequence[int], rng: np.random.RandomState) -> Floats:
        """Split the units at random into parts of these sizes.

        Returns each row's share in each part.
        """
        if self.are_copies or self.size == len(self.rows):
            part = np.full(self.size, -1)
            part[rng.permutation(self.size)[: sum(sizes)]] = np.repeat(np.arange(len(sizes)), sizes)
            part = part[self.records] if self.are_copies else part
            return np.asarray(1.0 * (part == np.arange(len(sizes))[:, np.newaxis]))
        return split_counts(self.counts, sizes, rng)


def split_counts(counts: Floats, sizes: Sequence[int], rng: np.random.RandomState) -> Floats:
    """Split the counts at random into parts of these sizes.

    Returns each count's share in each part.
    """
    generator = as_generator(rng)
    left = counts.astype(np.int64)
    parts = []
    for size in sizes:
        parts.append(generator.multivariate_hypergeometric(left, size))
        left = left - parts[-1]
    return np.asarray(parts / counts)


def fold_sizes(n_units: int, n_folds: int) -> list[int]:
    return [n_units // n_folds + (fold < n_units % n_folds) for fold in range(n_folds)]


def observe(X: Any, codes_of: RankingCodes, weights: Floats, near: bool = True) -> Observations:
    """Group the rows into observations. With `near`, rows that differ by a jitter are copies."""
    rows = np.flatnonzero(weights)
    if len(rows) < len(weights):
        X = X[rows]
        weights = weights[rows]

    def own_codes(places: Ints) -> Array:
        return codes_of(rows[places])

    counts = weights if are_counts(weights) else np.ones(len(rows))
    equal = number_rows([X])
    copies = find_copies(X, own_codes, counts, None if near else equal)
    records = copies or number_records(equal, own_codes)
    return Observations(rows, weights, counts, *records, copies is not None)


def as_numbers(X: Any) -> Any:
    """Encode features of any type as numbers, so that equal values get equal numbers."""
    if issparse(X):
        return X
    if not isinstance(X, pd.DataFrame):
        cells = np.fromiter(X, object) if isinstance(X, list | tuple) else np.asarray(X)
        if cells.ndim == 1 and len({np.shape(cell) for cell in cells}) == 1:
            cells = np.array(cells.tolist(), dtype=object if cells.dtype == object else None)
        X = pd.DataFrame(cells.reshape(len(cells), -1)).infer_objects()
    # Row numbers would hide that two rows are copies.
    is_numbering = [says_identifier(name) and own.is_unique for name, own in X.items()]
    X = X.loc[:, ~np.array(is_numbering, bool)]
    if X.shape[1] == 0:
        return np.zeros((len(X), 1))
    others = X.select_dtypes(exclude=["number", "bool"])
    numbers = X.select_dtypes(["number", "bool"]).to_numpy(float, na_value=np.nan)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    codes = [_codes(column) for _, column in others.items()]
    table = np.column_stack([numbers, *codes])
    *_, centres, spreads = summarize(table, np.ones(len(table)))
    return (table - centres) / np.where(spreads > 0, spreads, 1)


def _codes(column: pd.Series) -> Ints:
    """A number that equal cells share. Printing an array is slow, and leaves out its middle."""
    cells = column.tolist()
    keys = [cell.tobytes() if isinstance(cell, np.ndarray) else str(cell) for cell in cells]
    return np.asarray(pd.factorize(np.array(keys, object))[0])
