"""Whether several groups rank alike, and where they differ."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from permlearn._core.batch import Batch, as_names, count_ranked, positions
from permlearn._core.checks import check_rankings
from permlearn._core.clusters import check_clusters, check_labels
from permlearn._scores.schedule import membership
from permlearn._stored.format import public
from permlearn._tables.names import in_commonest_spelling, natural_order
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.params import as_generator, check_finite, check_integer, require_counts
from permlearn._utils.typing import Array, Floats, Ints, Mask, Seed
from permlearn.embeddings import KemenyEmbedding
from permlearn.kernels import KendallKernel
from permlearn.stats._dealing import Dealer, Rows
from permlearn.stats._pooling import check_kernel, distinct_rankings
from permlearn.stats._results import GroupComparison


@public("permlearn.stats")
def compare_groups(
    Y: Any,
    groups: Any,
    *,
    kernel: Any = None,
    sample_weight: Any = None,
    clusters: Any = None,
    n_resamples: int = 9999,
    random_state: Seed = None,
) -> GroupComparison:
    """Test whether groups draw their rankings from one distribution, and say where they differ.

    This is a permutation test of Σ (share of the group) · ‖its mean − the overall mean‖², with the
    means in the kernel's space. Time and memory are quadratic in the number of distinct rankings,
    except with ``KendallKernel()`` on few items.

    Being shown different items is no difference of opinion. So a match is compared only with others
    of the same pair. And where some groups rank an item far more often than others, a row is
    compared only with those that also rank it, or that also leave it out.

    Parameters
    ----------
    Y : array-like or SparseRankings of shape (n_rankings, n_items)
        May have ties and unranked items. Rows that rank fewer than two items are left out.
    groups : array-like of shape (n_rankings,)
        Each row's group.
    kernel : kernel, optional
        By default ``MallowsKernel()``, which can detect any difference. ``KendallKernel()`` sees
        differences in pairwise preferences only.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row was seen, in whole numbers.
    clusters : array-like of shape (n_rankings,), optional
        A label that the rows of one rater or one prompt share. A cluster is dealt to a group whole,
        or shuffled within itself if it spans several groups.
    n_resamples : int, default=9999
        How many times the rows are dealt to the groups at random.
    random_state : int, RandomState or Generator, optional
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
    counts = require_counts(rankings.check_weights(sample_weight))
    n_resamples, rng = check_integer(n_resamples, "n_resamples", 1), as_generator(random_state)
    kernel = check_kernel(kernel, rankings)
    is_answer = rankings.compares_items() & (counts > 0)
    labels, members = number_groups(groups, rankings, is_answer)
    clusters = check_clusters(clusters, rankings, is_answer)
    distinct, kinds = distinct_rankings(rankings.values[is_answer])
    shape = len(labels), len(distinct)
    what = f"Comparing {len(labels):,} groups"
    require_memory(48 * shape[0] * (shape[1] + rankings.n_items), what, "Merge some of them.")
    rows = Rows(members, kinds, counts[is_answer].astype(np.int64))
    observed = Dealer(rows).observed
    designs, totals = _designs(distinct, observed), observed.sum(axis=0)
    dealer = Dealer(rows, designs[kinds], None if clusters is None else clusters[is_answer])
    norms, items = _squared_norms(kernel, distinct), _ItemSpread(distinct, totals)
    by_design = membership(designs[:, np.newaxis], designs.max() + 1)
    shares = totals / (totals @ by_design)[designs]

    def statistics(tables: Array) -> tuple[Floats, Floats]:
        """Overall and by item, from how far each group's counts are from those expected of it."""
        flat, sizes = tables.reshape(-1, shape[1]).astype(float), tables.sum(axis=2)
        excess = flat - (flat @ by_design)[:, designs] * shares
        overall = (norms(excess).clip(0).reshape(sizes.shape) / sizes).sum(axis=1) / totals.sum()
        return overall, items.statistics(flat, excess).reshape(*sizes.shape, -1).sum(axis=1)

    [statistic], [by_item] = statistics(observed[np.newaxis])
    # A deal whose statistic equals the observed one must count, despite rounding.
    slack = 1e-13 * norms(np.eye(1, shape[1]))[0] / totals.sum()
    as_extreme, items_as_extreme = 1, np.ones(rankings.n_items)
    for part in row_chunks(n_resamples, 4 * shape[0] * (shape[1] + rankings.n_items)):
        overall, each = statistics(dealer.deal(part.stop - part.start, rng))
        as_extreme += int((overall >= statistic * (1 - 1e-9) - slack).sum())
        largest = each.max(axis=1, keepdims=True)
        items_as_extreme += (largest >= by_item * (1 - 1e-9) - 1e-12).sum(axis=0)

    index = as_names(rankings.item_list()).rename("item")
    table = pd.DataFrame(
        items.means(observed).T, index, pd.Index(labels, dtype=object, tupleize_cols=False)
    )
    table["pvalue"] = items_as_extreme / (n_resamples + 1)
    return GroupComparison(float(statistic), as_extreme / (n_resamples + 1), table)


def number_groups(groups: Any, batch: Batch, is_answer: Mask) -> tuple[list[Any], Array]:
    """The groups that hold an answer, and each answer's number among them."""
    given = check_labels(groups, "groups", batch, is_answer)
    given = in_commonest_spelling(given[is_answer])
    codes, found = pd.factorize(given)
    is_ordered = isinstance(given.dtype, pd.CategoricalDtype)
    labels = list(found.sort_values()) if is_ordered else natural_order(found.tolist())
    if len(labels) < 2:
        raise ValueError(f"Two groups must hold a row that ranks two items; got {labels}.")
    if "pvalue" in labels:
        raise ValueError("A group is called 'pvalue', as a column of the result is. Rename it.")
    numbers = {label: at for at, label in enumerate(labels)}
    return labels, np.array([numbers[label] for label in found.tolist()])[codes]


def _designs(distinct: Floats, observed: Array) -> Ints:
    """Number the strata: sets of rankings that appear to have been offered the same items."""
    are_matches = count_ranked(distinct).max() == 2
    offered = np.isnan(
        distinct if are_matches else distinct[:, _unevenly_ranked(distinct, observed)]
    )
    if not offered.any():
        return np.zeros(len(distinct), np.int64)
    return np.unique(np.packbits(offered, axis=1), axis=0, return_inverse=True)[1].ravel()


def _unevenly_ranked(distinct: Floats, observed: Array) -> Array:
    """The items that the groups rank in clearly different shares, by Pearson's χ² test."""
    sizes = observed.sum(axis=1)
    shares = observed @ (1.0 * ~np.isnan(distinct)) / sizes[:, np.newaxis]
    overall = sizes @ shares / sizes.sum()
    variances = np.maximum(overall * (1 - overall), 1e-12)
    pvalues = chdtrc(len(sizes) - 1, sizes @ np.square(shares - overall) / variances)
    is_stark = (np.ptp(shares, axis=0) > 0.5) | (shares.min(axis=0) == 0)
    return np.flatnonzero((pvalues < 1e-4 / len(overall)) & is_stark)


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

    def statistics(self, counts: Floats, excess: Floats) -> Floats:
        """Each group's part, from its counts of the rankings and their excess over the expected."""
        squares = np.square(excess @ self._centred) / (counts @ self._known).clip(1)
        return np.asarray(squares / np.where(self._variances > 0, self._variances, np.inf))
