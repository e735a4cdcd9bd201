"""Whether several groups rank alike, and where they differ."""

from typing import Any

import numpy as np
import pandas as pd

from permlearn._core.batch import Batch, as_names
from permlearn._core.checks import check_rankings
from permlearn._core.clusters import check_clusters, check_labels
from permlearn._stored.format import public
from permlearn._tables.names import in_commonest_spelling, natural_order
from permlearn._utils.params import as_generator, check_integer, require_counts
from permlearn._utils.typing import Array, Mask, Seed
from permlearn.stats._group_test import run_group_test
from permlearn.stats._pooling import check_kernel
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
        A label that the rows of one rater or one prompt share. A cluster moves to a group whole,
        or shuffled within itself if it spans several groups.
    n_resamples : int, default=9999
        How many times the rows are assigned to the groups at random. If two groups without
        clusters can be split in no more ways than this, all are tried and the p-value is exact.
    random_state : int, RandomState or Generator, optional
        Seeds those assignments.

    Returns
    -------
    GroupComparison
        With ``statistic``, ``pvalue`` and the table ``items``.

    See Also
    --------
    two_sample_test : The same test, for two groups in separate tables.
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
    n_resamples = check_integer(n_resamples, "n_resamples", 1)
    kernel = check_kernel(kernel, rankings)
    is_answer = rankings.compares_items() & (counts > 0)
    labels, members = number_groups(groups, rankings, is_answer)
    clusters = check_clusters(clusters, rankings, is_answer)
    found = run_group_test(
        rankings.values[is_answer],
        members,
        counts[is_answer],
        kernel,
        n_resamples,
        as_generator(random_state),
        None if clusters is None else clusters[is_answer],
    )
    index = as_names(rankings.item_list()).rename("item")
    columns = pd.Index(labels, dtype=object, tupleize_cols=False)
    table = pd.DataFrame(found.mean_ranks.T, index, columns).assign(pvalue=found.item_pvalues)
    return GroupComparison(found.statistic, found.pvalue, table)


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
