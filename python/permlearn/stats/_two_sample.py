"""Whether two groups rank alike."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from permlearn._core.batch import Rankings, compares_items, positions
from permlearn._core.checks import check_rankings
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.params import check_finite, check_integer
from permlearn._utils.storing import public
from permlearn._utils.typing import Array, Floats, Seed
from permlearn.stats._pooling import check_kernel, distinct_rankings
from permlearn.stats._results import TestResult


@public("permlearn.stats")
def two_sample_test(
    X: Any, Y: Any, *, kernel: Any = None, n_resamples: int = 9999, random_state: Seed = None
) -> TestResult:
    """Test whether two groups draw their rankings from the same distribution.

    This is the permutation test of the kernel maximum mean discrepancy (MMD). Its memory is
    quadratic in the number of distinct rankings. Rows that rank fewer than two items are left out.

    Parameters
    ----------
    X : array-like of shape (n_x, n_items)
        The first group's rankings.
    Y : array-like of shape (n_y, n_items)
        The second group's rankings, of the same items.
    kernel : kernel, optional
        By default ``MallowsKernel()``, which can detect any difference. ``KendallKernel()`` sees
        differences in pairwise preferences only.
    n_resamples : int, default=9999
        Random splits of the pooled rankings. If there are no more splits than this, all are tried
        and the p-value is exact.
    random_state : int or RandomState, optional
        Seeds the splits.

    Returns
    -------
    TestResult
        With ``statistic``, the biased MMD², and ``pvalue``.

    See Also
    --------
    compare_groups : For any number of groups, with the items on which they differ.

    References
    ----------
    Gretton, Borgwardt, Rasch, Schölkopf and Smola, "A Kernel Two-Sample Test", 2012.

    Examples
    --------
    >>> two_sample_test([[1, 2, 3]] * 3, [[3, 2, 1]] * 3).pvalue
    0.1
    """
    x = check_rankings(X, "X")
    y = check_rankings(Y, "Y", like=x.items)
    n_resamples = check_integer(n_resamples, "n_resamples", 1)
    kernel = check_kernel(kernel, x, y)

    # The statistic is symmetric in the groups, and splits are cheapest to list by the smaller.
    require_memory(32 * (x.values.size + y.values.size), "Pooling the groups", "Pass fewer rows.")
    small, large = sorted((_answers(x), _answers(y)), key=len)
    distinct, pooled = distinct_rankings(np.vstack([positions(small), positions(large)]))
    totals = np.bincount(pooled)
    gram = check_finite(kernel(distinct, distinct), "The Gram matrix")

    def statistics(members: Array) -> Floats:
        kinds = pooled[members]
        counts = np.array([np.bincount(row, minlength=len(totals)) for row in kinds])
        contrast = counts / len(small) - (totals - counts) / len(large)
        return np.asarray(np.maximum((contrast @ gram * contrast).sum(axis=1), 0))

    observed = float(statistics(np.arange(len(small))[np.newaxis])[0])
    # Splits that equal the observed one must count, whatever their rounding.
    threshold = observed * (1 - 1e-10) - 1e-14 * gram.diagonal().max() / len(small)
    n_splits, splits = _splits(len(pooled), len(small), n_resamples, random_state)
    as_extreme = 0
    for rows in row_chunks(n_splits, 4 * len(pooled)):
        members = np.array(list(itertools.islice(splits, rows.stop - rows.start)))
        as_extreme += int((statistics(members) >= threshold).sum())
    return TestResult(observed, as_extreme / n_splits)


def _answers(group: Rankings) -> Array:
    answers = group.values[compares_items(group.values)]
    if len(answers) == 0:
        raise ValueError(f"No row of {group.label} ranks two items, so there is nothing to test.")
    return np.asarray(answers)


def _splits(n: int, size: int, n_resamples: int, random_state: Seed) -> tuple[int, Iterator[Any]]:
    """The members of the smaller group in each split. The observed split is one of them."""
    rng = check_random_state(random_state)
    # There are at least 2^size splits, and counting a huge number exactly is slow.
    if size <= math.log2(n_resamples) and math.comb(n, size) <= n_resamples:
        return math.comb(n, size), itertools.combinations(range(n), size)
    drawn = (rng.permutation(n)[:size].copy() for _ in range(n_resamples))
    return n_resamples + 1, itertools.chain([np.arange(size)], drawn)
