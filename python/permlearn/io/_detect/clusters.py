"""Whether a column says which rows belong together, such as the answers of one person."""

import numpy as np
import pandas as pd

from permlearn._core.lists import Lists
from permlearn._tables.cells import Cells
from permlearn._tables.headings import heading_words
from permlearn._tables.kinds import is_free_text
from permlearn._tables.names import in_commonest_spelling
from permlearn._tables.vectors import vector_lengths
from permlearn._utils.sums import sum_by
from permlearn.io._detect import words
from permlearn.io._options import Options
from permlearn.io._plan import Found
from permlearn.io._table import Column, Table, spread_rows

# Fewer values are kinds, such as a human judge and a model, and are too few to measure errors by.
_LEAST_CLUSTERS = 5


def find_cluster(found: Found, free: Table, options: Options) -> Column | None:
    """The column that names who answered or what about, and whose values mostly repeat.

    Of several, the one whose clusters differ most, since it gives the widest intervals.
    """
    columns = sorted(filter(_holds_clusters, free), key=lambda column: column.name)
    if len(columns) < 2:
        return columns[0] if columns else None
    lists = found.places.lists(options.duplicates)
    return max(columns, key=lambda column: _variance(lists, column))


def read_clusters(column: Column, index: pd.Index) -> pd.Series:
    """Each row's label. A row that has none is a cluster of its own."""
    labels = pd.Series(column.as_feature())
    if not column.is_numeric:
        labels = in_commonest_spelling(labels)
    if len(unlabelled := np.flatnonzero(labels.isna())):
        labels = labels.astype(object)
        labels.iloc[unlabelled] = [f"(row {row})" for row in unlabelled]
    return labels.set_axis(index).rename(column.name)


def _holds_clusters(column: Column) -> bool:
    if not words.CLUSTER.fullmatch("".join(heading_words(column.name))):
        return False
    some = pd.Series(column.take(spread_rows(len(column.codes))).as_feature())
    if not column.is_numeric and (vector_lengths(some) or is_free_text(Cells(some))):
        return False
    sizes = np.bincount(column.identities()[~column.is_empty])
    n_sharing = sizes[sizes > 1].sum()
    return bool(np.count_nonzero(sizes) >= _LEAST_CLUSTERS and 2 * n_sharing > len(column.codes))


def _variance(lists: Lists, column: Column) -> float:
    """The variance of the items' total places, if these clusters are the independent units.

    Each entry's place is centred on its row and then on its item. With G clusters, the variance of
    an item's total is G / (G − 1) times the sum of the squares of the clusters' totals.
    """
    clusters = column.identities().astype(np.int64)
    clusters[column.is_empty] = len(clusters) + np.flatnonzero(column.is_empty)
    residuals = lists.places.astype(float)
    for groups, size in ((lists.rows, len(lists)), (lists.columns, lists.n_items)):
        means = sum_by(groups, residuals, size) / np.maximum(np.bincount(groups, minlength=size), 1)
        residuals = residuals - means[groups]
    cells = pd.factorize(clusters[lists.rows] * lists.n_items + lists.columns)[0]
    n_clusters = len(np.unique(clusters))
    return float((np.bincount(cells, residuals) ** 2).sum() * n_clusters / (n_clusters - 1))
