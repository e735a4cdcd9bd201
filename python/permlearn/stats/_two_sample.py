"""Whether two groups rank alike."""

from typing import Any

import numpy as np

from permlearn._core.batch import Rankings, positions
from permlearn._core.checks import check_rankings
from permlearn._stored.format import public
from permlearn._utils.params import as_generator, check_integer, require_counts
from permlearn._utils.typing import Floats, Seed
from permlearn.stats._group_test import run_group_test
from permlearn.stats._pooling import check_kernel
from permlearn.stats._results import TestResult


@public("permlearn.stats")
def two_sample_test(
    X: Any,
    Y: Any,
    *,
    kernel: Any = None,
    sample_weight: Any = None,
    n_resamples: int = 9999,
    random_state: Seed = None,
) -> TestResult:
    """Test whether two groups draw their rankings from the same distribution.

    This is the permutation test of the kernel maximum mean discrepancy (MMD). Its memory is
    quadratic in the number of distinct rankings. Rows that rank fewer than two items are left out.
    As in `compare_groups`, a row is compared only with those that were offered the same items.

    Parameters
    ----------
    X : array-like of shape (n_x, n_items)
        The first group's rankings.
    Y : array-like of shape (n_y, n_items)
        The second group's rankings, of the same items.
    kernel : kernel, optional
        By default ``MallowsKernel()``, which can detect any difference. ``KendallKernel()`` sees
        differences in pairwise preferences only.
    sample_weight : pair of array-like, optional
        How many times each row of `X`, and each row of `Y`, was seen, in whole numbers.
    n_resamples : int, default=9999
        Random splits of the pooled rankings. If there are no more splits than this, all are tried
        and the p-value is exact.
    random_state : int, RandomState or Generator, optional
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

    pair = (None, None) if sample_weight is None else sample_weight
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise ValueError("sample_weight must be a pair: the counts of X's rows, and those of Y's.")

    values, counts = zip(*map(_answers, (x, y), pair), strict=True)
    groups = np.repeat([0, 1], list(map(len, counts)))
    rng = as_generator(random_state)
    found = run_group_test(
        np.vstack(values), groups, np.concatenate(counts), kernel, n_resamples, rng
    )
    # Each mean is the other group's share of their difference away from the overall mean, so that
    # statistic is MMD² times the product of the two shares.
    share = counts[0].sum() / (counts[0].sum() + counts[1].sum())
    return TestResult(float(found.statistic / (share * (1 - share))), found.pvalue)


def _answers(group: Rankings, sample_weight: Any) -> tuple[Floats, Floats]:
    counts = require_counts(group.check_weights(sample_weight))
    is_answer = group.compares_items() & (counts > 0)
    if not is_answer.any():
        raise ValueError(f"No row of {group.label} ranks two items, so there is nothing to test.")
    return positions(group.values[is_answer]), counts[is_answer]
