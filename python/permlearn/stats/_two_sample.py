"""Whether two groups rank alike."""

import math
from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

import numpy as np

from permlearn._core.batch import Rankings, positions
from permlearn._core.checks import check_rankings
from permlearn._stored.format import public
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.params import as_generator, check_finite, check_integer, require_counts
from permlearn._utils.typing import Array, Floats, Ints, Seed
from permlearn.stats._dealing import Dealer, Rows
from permlearn.stats._pooling import check_kernel, distinct_rankings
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

    require_memory(32 * (x.values.size + y.values.size), "Pooling the groups", "Pass fewer rows.")
    # The statistic is symmetric in the groups, and splits are cheapest to list by the smaller.
    sides = sorted(map(_answers, (x, y), pair), key=lambda side: side[1].sum())
    distinct, kinds = distinct_rankings(np.vstack([values for values, _ in sides]))
    groups = np.repeat([0, 1], [len(counts) for _, counts in sides])
    dealer = Dealer(Rows(groups, kinds, np.concatenate([counts for _, counts in sides])))
    (n_small, n_large), totals = dealer.observed.sum(axis=1), dealer.observed.sum(axis=0)
    gram = check_finite(kernel(distinct, distinct), "The Gram matrix")

    def statistics(in_small: Array) -> Floats:
        contrast = in_small / n_small - (totals - in_small) / n_large
        return np.asarray(np.maximum((contrast @ gram * contrast).sum(axis=1), 0))

    observed = float(statistics(dealer.observed[:1])[0])
    # A split whose statistic equals the observed one must count, despite rounding.
    threshold = observed * (1 - 1e-10) - 1e-14 * gram.diagonal().max() / n_small
    splits = _splits(dealer, n_resamples, as_generator(random_state))
    are_extreme = np.concatenate([statistics(chunk) >= threshold for chunk in splits])
    return TestResult(observed, float(are_extreme.mean()))


def _answers(group: Rankings, sample_weight: Any) -> tuple[Floats, Ints]:
    counts = require_counts(group.check_weights(sample_weight))
    is_answer = group.compares_items() & (counts > 0)
    if not is_answer.any():
        raise ValueError(f"No row of {group.label} ranks two items, so there is nothing to test.")
    return positions(group.values[is_answer]), counts[is_answer].astype(np.int64)


def _splits(dealer: Dealer, n_resamples: int, rng: np.random.Generator) -> Iterator[Array]:
    """Chunks of splits, as the smaller group's counts. The observed split is among them."""
    size, totals = int(dealer.observed[0].sum()), dealer.observed.sum(axis=0)
    # There are at least 2^size splits, and counting a huge number exactly is slow.
    if size <= math.log2(n_resamples) and (n_all := math.comb(totals.sum(), size)) <= n_resamples:
        every = combinations(np.repeat(np.arange(len(totals)), totals), size)
        for part in row_chunks(n_all, 4 * len(totals)):
            chosen = islice(every, part.stop - part.start)
            yield np.array([np.bincount(kinds, minlength=len(totals)) for kinds in chosen])
        return
    yield dealer.observed[:1]
    for part in row_chunks(n_resamples, 6 * len(totals)):
        yield dealer.deal(part.stop - part.start, rng)[:, 0]
