"""Whether several groups rank alike, and where they differ."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from permlearn._core.batch import as_names, compares_items, positions
from permlearn._core.checks import check_rankings
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.names import natural_order
from permlearn._utils.params import as_generator, check_counts, check_finite, check_integer
from permlearn._utils.storing import public
from permlearn._utils.tables import as_pandas
from permlearn._utils.typing import Array, Floats, Mask, Seed
from permlearn.embeddings import KemenyEmbedding
from permlearn.kernels import KendallKernel
from permlearn.stats._pooling import check_kernel, distinct_rankings
from permlearn.stats._results import GroupComparison

# Shuffling a row costs about an eighth of drawing a cell of the table of counts.
_ROWS_PER_CELL = 8


@public("permlearn.stats")
def compare_groups(
    Y: Any,
    groups: Any,
    *,
    kernel: Any = None,
    sample_weight: Any = None,
    n_resamples: int = 9999,
    random_state: Seed = None,
) -> GroupComparison:
    """Test whether groups draw their rankings from one distribution, and say where they differ.

    This is a permutation test of Σ (share of the group) · ‖its mean − the overall mean‖², with the
    means in the kernel's space. Time and memory are quadratic in the number of distinct rankings,
    except with ``KendallKernel()`` on few items. Which items a row ranks is part of its ranking, so
    groups also differ if they leave out different items.

    Parameters
    ----------
    Y : array-like or SparseRankings of shape (n_rankings, n_items)
        May have ties and unranked items. Rows that rank fewer than two items are left out.
    groups : array-like of shape (n_rankings,)
        Each row's group, matched by position and not by index.
    kernel : kernel, optional
        By default ``MallowsKernel()``, which can detect any difference. ``KendallKernel()`` sees
        differences in pairwise preferences only.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row was seen, in whole numbers.
    n_resamples : int, default=9999
        How many times the rows are dealt to the groups at random.
    random_state : int or RandomState, optional
        Seeds those deals.

    Returns
    -------
    GroupComparison
        With ``statistic``, ``pvalue`` and the table ``items``.

    See Also
    --------
    two_sample_test : For two groups, with an exact p-value if they are small.
    permlearn.models.Mixture : Finds groups that are not known beforehand.

    References
    ----------
    Gretton, Borgwardt, Rasch, Schölkopf and Smola, "A Kernel Two-Sample Test", 2012. Westfall and
    Young, "Resampling-Based Multiple Testing", 1993.

    Examples
    --------
    >>> Y, ages = [[1, 2, 3], [2, 1, 3]], ["old", "young"]
    >>> compare_groups(Y, ages, sample_weight=[20, 20], random_state=0).items
          old  young  pvalue
    item
    0     1.0    2.0  0.0001
    1     2.0    1.0  0.0001
    2     3.0    3.0  1.0000
    """
    rankings = check_rankings(Y)
    counts = check_counts(sample_weight, len(rankings))
    n_resamples, rng = check_integer(n_resamples, "n_resamples", 1), as_generator(random_state)
    kernel = check_kernel(kernel, rankings)
    is_answer = compares_items(rankings.values) & (counts > 0)
    labels, members = _check_groups(groups, is_answer)
    distinct, kinds = distinct_rankings(rankings.values[is_answer])
    shape = len(labels), len(distinct)
    what = f"Comparing {len(labels):,} groups"
    require_memory(48 * shape[0] * (shape[1] + rankings.n_items), what, "Merge some of them.")
    cells = np.bincount(members * shape[1] + kinds, counts[is_answer], shape[0] * shape[1])
    observed = cells.astype(np.int64).reshape(shape)

    sizes, totals = observed.sum(axis=1), observed.sum(axis=0)
    norms, items = _squared_norms(kernel, distinct), _ItemSpread(distinct, totals)

    if len(uneven := _unevenly_ranked(distinct, observed)):
        warnings.warn(
            f"Some groups rank {rankings.some_items(uneven)} far more often than others. That "
            "counts as a difference, and moves the mean ranks of the other items too. To compare "
            "opinions alone, keep only the items that every group was asked about.",
            stacklevel=2,
        )

    def spread(tables: Array) -> Floats:
        contrasts = tables / sizes[:, np.newaxis] - totals / totals.sum()
        squares = norms(contrasts.reshape(-1, shape[1])).reshape(-1, shape[0])
        return np.asarray(squares.clip(0) @ sizes / sizes.sum())

    statistic, by_item = spread(observed[np.newaxis])[0], items.statistics(observed[np.newaxis])[0]
    # Deals that equal the observed one must count, whatever their rounding.
    slack = 1e-13 * norms(np.eye(1, shape[1]))[0] / sizes.sum()
    as_extreme, items_as_extreme = 1, np.ones(rankings.n_items)
    for rows in row_chunks(n_resamples, 4 * shape[0] * (shape[1] + rankings.n_items)):
        tables = _deal(sizes, totals, rows.stop - rows.start, rng)
        as_extreme += int((spread(tables) >= statistic * (1 - 1e-9) - slack).sum())
        largest = items.statistics(tables).max(axis=1, keepdims=True)
        items_as_extreme += (largest >= by_item * (1 - 1e-9) - 1e-12).sum(axis=0)

    index = as_names(rankings.item_list()).rename("item")
    table = pd.DataFrame(
        items.means(observed).T, index, pd.Index(labels, dtype=object, tupleize_cols=False)
    )
    table["pvalue"] = items_as_extreme / (n_resamples + 1)
    return GroupComparison(float(statistic), as_extreme / (n_resamples + 1), table)


def _check_groups(groups: Any, is_answer: Mask) -> tuple[list[Any], Array]:
    """The groups that hold an answer, and each answer's number among them."""
    groups = as_pandas(groups)
    if np.shape(groups) != is_answer.shape:
        raise ValueError(
            f"groups must have a label for each row, in the shape {is_answer.shape}; got "
            f"{np.shape(groups)}."
        )
    given = pd.Series(groups)
    if (is_missing := given.isna().to_numpy() & is_answer).any():
        raise ValueError(f"groups has no label in row {is_missing.argmax()}. Leave such rows out.")
    codes, found = pd.factorize(given[is_answer])
    is_ordered = isinstance(given.dtype, pd.CategoricalDtype)
    labels = list(found.sort_values()) if is_ordered else natural_order(found.tolist())
    if len(labels) < 2:
        raise ValueError(f"Two groups must hold a row that ranks two items; got {labels}.")
    if "pvalue" in labels:
        raise ValueError("A group is called 'pvalue', as a column of the result is. Rename it.")
    numbers = {label: at for at, label in enumerate(labels)}
    return labels, np.array([numbers[label] for label in found.tolist()])[codes]


def _unevenly_ranked(distinct: Floats, observed: Array) -> Array:
    """The items that the groups rank in clearly different shares, by Pearson's χ² test."""
    sizes = observed.sum(axis=1)
    shares = observed @ (1.0 * ~np.isnan(distinct)) / sizes[:, np.newaxis]
    overall = sizes @ shares / sizes.sum()
    variances = np.maximum(overall * (1 - overall), 1e-12)
    pvalues = chdtrc(len(sizes) - 1, sizes @ np.square(shares - overall) / variances)
    return np.flatnonzero((pvalues < 1e-4 / len(overall)) & (np.ptp(shares, axis=0) > 0.5))


def _squared_norms(kernel: Any, distinct: Floats) -> Callable[[Floats], Floats]:
    """A function from weights on the rankings to the squared length of their weighted sum."""
    n_pairs = math.comb(distinct.shape[1], 2)
    if isinstance(kernel, KendallKernel) and kernel == KendallKernel() and n_pairs < len(distinct):
        embedded = KemenyEmbedding()._embed(distinct)
        return lambda weights: np.square(weights @ embedded).sum(axis=1) / n_pairs
    gram = check_finite(kernel(distinct, distinct), "The Gram matrix")
    return lambda weights: (weights @ gram * weights).sum(axis=1)


class _ItemSpread:
    """For each item, the variance of its rank between the groups, over its whole variance."""

    def __init__(self, distinct: Floats, totals: Array) -> None:
        ranks = positions(distinct, dense=False)
        self._known = 1.0 * ~np.isnan(ranks)
        n_ranked = (totals @ self._known).clip(1)
        self._overall = totals @ np.nan_to_num(ranks) / n_ranked
        self._centred = np.nan_to_num(ranks - self._overall)
        self._variances = totals @ np.square(self._centred) / n_ranked

    def means(self, table: Array) -> Floats:
        n_ranked = table @ self._known
        means = table @ self._centred / np.where(n_ranked > 0, n_ranked, np.nan)
        return np.asarray(self._overall + means)

    def statistics(self, tables: Array) -> Floats:
        flat = tables.reshape(-1, tables.shape[2]).astype(float)
        squares = np.square(flat @ self._centred) / (flat @ self._known).clip(1)
        between = squares.reshape(*tables.shape[:2], -1).sum(axis=1)
        return np.asarray(between / np.where(self._variances > 0, self._variances, np.inf))


def _deal(sizes: Array, totals: Array, n_deals: int, rng: np.random.Generator) -> Array:
    """Random tables of how often each group holds each ranking, with the same margins."""
    tables = np.empty((n_deals, len(sizes), len(totals)), np.int64)
    if sizes.sum() <= _ROWS_PER_CELL * tables[0].size:
        offsets = np.repeat(np.arange(len(sizes)) * len(totals), sizes)
        kinds = np.repeat(np.arange(len(totals)), totals)
        for table in tables:
            table.flat[:] = np.bincount(offsets + rng.permutation(kinds), minlength=table.size)
        return tables
    for table in tables:
        table[-1] = totals
        for group, size in enumerate(sizes[:-1]):
            table[group] = rng.multivariate_hypergeometric(table[-1], size)
            table[-1] -= table[group]
    return tables
