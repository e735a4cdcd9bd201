"""The permutation test behind `compare_groups` and `two_sample_test`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from permlearn._core.batch import count_ranked, positions
from permlearn._scores.schedule import membership
from permlearn._utils.memory import require_memory
from permlearn._utils.params import are_counts, check_finite
from permlearn._utils.typing import Array, Floats, Ints
from permlearn.stats._permuting import Permuter, Rows
from permlearn.stats._pooling import distinct_rankings

# A split that equals the observed statistic but for rounding is as extreme as it.
_TIE_TOLERANCE = 1e-9
# Far stricter than any test's level, so that chance almost never passes for a difference of design.
_DESIGN_LEVEL = 1e-4


class GroupTest(NamedTuple):
    statistic: float
    """Σ (share of the group) · ‖its mean − the mean expected of it‖², in the kernel's space."""
    pvalue: float
    mean_ranks: Floats
    """A row for each group."""
    item_pvalues: Floats


def run_group_test(
    values: Array,
    groups: Ints,
    counts: Floats,
    kernel: Any,
    n_resamples: int,
    rng: np.random.Generator,
    clusters: Ints | None = None,
) -> GroupTest:
    """Test rows that each have a count and rank two items. `groups` numbers theirs from 0."""
    distinct, kinds = distinct_rankings(values)
    n_groups = int(groups.max()) + 1
    n_cells = n_groups * sum(distinct.shape)
    require_memory(48 * n_cells, f"Comparing {n_groups:,} groups", "Merge some of them.")
    rows = Rows(groups, kinds, counts.astype(np.int64) if are_counts(counts) else counts)
    observed = Permuter(rows).observed
    totals = observed.sum(axis=0)
    designs = _designs(distinct, observed)
    items = _ItemSpread(distinct, totals)
    norms = _squared_norms(kernel, distinct)
    by_design = membership(designs[:, np.newaxis], designs.max() + 1)
    shares = totals / (totals @ by_design)[designs]

    def statistics(tables: Array) -> tuple[Floats, Floats]:
        """Overall and by item, from how far each group's counts are from those expected of it."""
        flat = tables.reshape(-1, len(distinct)).astype(float)
        sizes = tables.sum(axis=2)
        excess = flat - (flat @ by_design)[:, designs] * shares
        overall = (norms(excess).clip(0).reshape(sizes.shape) / sizes).sum(axis=1) / totals.sum()
        return overall, items.statistics(flat, excess).reshape(*sizes.shape, -1).sum(axis=1)

    [statistic], [by_item] = statistics(observed[np.newaxis])
    # A permutation whose statistic equals the observed one must count, despite rounding.
    slack = 1e-13 * norms(np.eye(1, len(distinct)))[0] / totals.sum()
    n_tried = 0
    as_extreme = 0
    items_as_extreme = np.zeros(distinct.shape[1])
    for tables in Permuter(rows, designs[kinds], clusters).tables(n_resamples, 4 * n_cells, rng):
        overall, each = statistics(tables)
        n_tried += len(tables)
        as_extreme += int((overall >= statistic * (1 - _TIE_TOLERANCE) - slack).sum())
        largest = each.max(axis=1, keepdims=True)
        items_as_extreme += (largest >= by_item * (1 - _TIE_TOLERANCE) - 1e-12).sum(axis=0)
    return GroupTest(
        float(statistic), as_extreme / n_tried, items.means(observed), items_as_extreme / n_tried
    )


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
    return np.flatnonzero((pvalues < _DESIGN_LEVEL / len(overall)) & is_stark)


def _squared_norms(kernel: Any, distinct: Floats) -> Callable[[Floats], Floats]:
    """A function from weights on the rankings to the squared length of their weighted sum."""
    from permlearn.embeddings import KemenyEmbedding
    from permlearn.kernels import KendallKernel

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
