"""Decides which units of the training data may be held out for validation.

A row with the count n is n observations, and so are n equal rows. If rows repeat by chance, new
rows will too, so observations are held out one at a time. If they are copies of one observation,
they are held out together, since a copy left in the training set would leak the answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from permlearn._label_ranking.copies import find_copies
from permlearn._tables.rows import capped, number_rows
from permlearn._tables.scaling import moments
from permlearn._utils.params import are_counts, as_generator
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Array, Floats, Ints


class Records(NamedTuple):
    """Each distinct pair of features and ranking, once."""

    rows: Ints
    weights: Floats
    counts: Floats
    """Into how many separate observations the weight divides."""

    def capped_weights(self) -> Floats:
        return capped(self.weights / self.counts) * self.counts

    def written_out(self, most: int) -> tuple[Ints, Floats]:
        """Expand the counts into a row for each observation, or about `most` weighted rows."""
        share = min(max(most, 2 * len(self.rows)) / self.counts.sum(), 1)
        pieces = np.rint(self.counts * share).clip(1).astype(int)
        return self.rows.repeat(pieces), (self.capped_weights() / pieces).repeat(pieces)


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

    def merged(self) -> Records:
        counts = np.ones(self.size) if self.are_copies else sum_by(self.records, self.counts)
        return Records(self.rows[self.firsts], sum_by(self.records, self.weights), counts)

    def deal(self, sizes: Sequence[int], rng: np.random.RandomState) -> Floats:
        """Split the units at random into parts of these sizes.

        Returns each row's share in each part.
        """
        if self.are_copies or self.size == len(self.rows):
            part = np.full(self.size, -1)
            part[rng.permutation(self.size)[: sum(sizes)]] = np.repeat(np.arange(len(sizes)), sizes)
            part = part[self.records] if self.are_copies else part
            return np.asarray(1.0 * (part == np.arange(len(sizes))[:, np.newaxis]))
        return deal_counts(self.counts, sizes, rng)


def deal_counts(counts: Floats, sizes: Sequence[int], rng: np.random.RandomState) -> Floats:
    """Split the counts at random into parts of these sizes.

    Returns each count's share in each part.
    """
    generator, left, parts = as_generator(rng), counts.astype(np.int64), []
    for size in sizes:
        parts.append(generator.multivariate_hypergeometric(left, size))
        left = left - parts[-1]
    return np.asarray(parts / counts)


def fold_sizes(n_units: int, n_folds: int) -> list[int]:
    return [n_units // n_folds + (fold < n_units % n_folds) for fold in range(n_folds)]


def observe(X: Any, rankings: Array, weights: Floats, near: bool = True) -> Observations:
    """Group the rows into observations. With `near`, rows that differ by a tiny jitter are copies.

    `rankings` must encode equal rankings as equal rows.
    """
    rows = np.flatnonzero(weights)
    if len(rows) < len(weights):
        X, rankings, weights = X[rows], rankings[rows], weights[rows]
    counts = weights if are_counts(weights) else np.ones(len(rows))
    equal = number_rows([X])
    copies = find_copies(X, rankings, counts, None if near else equal)
    records = copies or number_rows([equal[0], rankings])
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
    if X.shape[1] == 0:
        return np.zeros((len(X), 1))
    numeric, others = (
        X.select_dtypes(["number", "bool"]),
        X.select_dtypes(exclude=["number", "bool"]),
    )
    numbers = numeric.to_numpy(float, na_value=np.nan)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    codes = [_codes(column) for _, column in others.items()]
    table = np.column_stack([numbers, *codes])
    centres, spreads = moments(table, np.ones(len(table)))
    return (table - centres) / np.where(spreads > 0, spreads, 1)


def _codes(column: pd.Series) -> Ints:
    """A number that equal cells share. Printing an array is slow, and leaves out its middle."""
    cells = column.tolist()
    keys = [cell.tobytes() if isinstance(cell, np.ndarray) else str(cell) for cell in cells]
    return np.asarray(pd.factorize(np.array(keys, object))[0])
