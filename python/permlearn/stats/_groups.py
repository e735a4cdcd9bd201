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
from permlearn._utils.typing import Array, Floats, Mask, Seed
from permlearn._utils.weights import are_survey_weights, effective_size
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
    weight_kind: str | None = None,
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
        Each row's count or survey weight.
    weight_kind : {"counts", "survey"}, optional
        Whether a weight is how many people gave the row, or the survey weight of one respondent.
        By default, whole numbers are counts, and any others are survey weights.
        With those the test is approximate, and each cluster must lie in one group.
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
    weights = rankings.check_weights(sample_weight)
    is_survey = are_survey_weights(weights, weight_kind)
    n_resamples = check_integer(n_resamples, "n_resamples", 1)
    kernel = check_kernel(kernel, rankings)
    is_answer = rankings.compares_items() & (weights > 0)
    labels, members = number_groups(groups, rankings, is_answer)
    clusters = check_clusters(clusters, rankings, is_answer)
    units = None if clusters is None else clusters[is_answer]
    if is_survey:
        units = np.arange(len(members)) if units is None else units
        if spans_groups(units, members):
            raise ValueError(
                "With survey weights, each cluster must lie in one group, but some span several. "
                "Leave sample_weight out to compare the groups within the clusters."
            )
        counts = _as_effective_counts(weights[is_answer], members)
    else:
        counts = require_counts(weights)[is_answer]
    rng = as_generator(random_state)
    values = rankings.values[is_answer]
    found = run_group_test(values, members, counts, kernel, n_resamples, rng, units)
    index = as_names(rankings.item_list()).rename("item")
    columns = pd.Index(labels, dtype=object, tupleize_cols=False)
    table = pd.DataFrame(found.mean_ranks.T, index, columns).assign(pvalue=found.item_pvalues)
    return GroupComparison(found.statistic, found.pvalue, table)


def spans_groups(clusters: Array, groups: Any) -> bool:
    """Whether some cluster has rows in several groups."""
    return bool(pd.Series(groups).groupby(clusters).nunique().max() > 1)


def _as_effective_counts(weights: Floats, groups: Array) -> Floats:
    """Scale each group's survey weights to add up to its effective size.

    A group that was oversampled has smaller weights, so its rows could not be exchanged with the
    others'. After this scaling Σw² = Σw in every group, so the variance of a group's mean is
    σ² / Σw, as it is with counts, and stays about that when the rows are reassigned.
    """
    counts = np.empty(len(weights))
    for group in range(groups.max() + 1):
        own = weights[groups == group]
        counts[groups == group] = own / own.sum() * effective_size(own)
    return counts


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
