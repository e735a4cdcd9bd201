"""The report of a set of rankings."""

from dataclasses import replace
from typing import Any

import numpy as np

from permlearn._consensus.core import METHODS, Limits, find_consensus
from permlearn._core.checks import check_lists
from permlearn._core.clusters import check_clusters, check_labels
from permlearn._report import notes
from permlearn._report.evidence import gather, head_to_head
from permlearn._report.groups import with_groups
from permlearn._report.headline import write_headline
from permlearn._report.inputs import Clusters, Sample, Settings
from permlearn._report.report import Report
from permlearn._stored.format import public
from permlearn._utils.params import are_counts, as_generator, check_option, check_share, n_threads
from permlearn._utils.typing import Seed
from permlearn.stats._items import compare_checked


@public("permlearn")
def summarize(
    Y: Any,
    *,
    method: str = "auto",
    sample_weight: Any = None,
    groups: Any = None,
    clusters: Any = None,
    confidence: float = 0.95,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Report:
    """Find the consensus, and say how far the data support it, in a report for others to read.

    Parameters
    ----------
    Y : array-like or SparseRankings of shape (n_rankings, n_items)
        May have ties and unranked items.
    method : str, default="auto"
        Any method of `consensus`.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row was seen. Resampling needs whole numbers.
    groups : array-like of shape (n_rankings,), optional
        Each row's group, of 2 to 100. Each gets a report, and their difference is tested. A row
        with no label counts only toward the overall order.
    clusters : array-like of shape (n_rankings,), optional
        A label that the rows of one rater or one prompt share. Intervals and tests then allow for
        such rows resembling each other.
    confidence : float, default=0.95
        The level of the intervals, each of which is for its item alone.
    random_state : int, RandomState or Generator, default=0
        Seeds the resamples.
    n_jobs : int, optional
        Threads.

    Returns
    -------
    Report

    See Also
    --------
    consensus : The order alone.
    permlearn.stats.describe : The table alone, with more control.
    permlearn.stats.compare_items : Tests each pair of items.

    Examples
    --------
    >>> from permlearn.rankings import from_orderings
    >>> ballots = from_orderings([["tea", "coffee", "juice"], ["coffee", "tea", "juice"]])
    >>> summarize(ballots, sample_weight=[26, 24]).headline
    'tea and coffee lead, too close to call; juice is last.'
    """
    level, lists = check_share(confidence, "confidence", strictly=True), check_lists(Y)
    n_threads(n_jobs)
    settings = Settings(level, as_generator(random_state), n_jobs)
    sample = Sample(lists, lists.check_weights(sample_weight))
    if (codes := check_clusters(clusters, lists, sample.is_answer)) is not None:
        sample = replace(sample, clusterings=[Clusters(codes)])
    if groups is not None:
        labels = check_labels(groups, "groups", lists, np.zeros(len(lists), bool))
        sample = replace(sample, groups=labels)
    return report_consensus(sample, check_option(method, "method", METHODS), settings)


def report_consensus(sample: Sample, method: str, settings: Settings) -> Report:
    lists, weights = sample.lists, sample.weights
    if not sample.is_answer.any():
        raise ValueError("No row ranks two items, so there is nothing to sum up.")
    settings.announce("Ordering")
    limits = Limits.checked(*settings.search_limits())
    found = find_consensus(lists, weights, method, limits, settings.n_jobs)
    settings.announce("Finding intervals")
    evidence = gather(found, sample, settings)
    report = Report(
        evidence.table,
        write_headline(evidence.table, is_unique=found.result.unique),
        [
            evidence.source,
            *notes.on_sample(sample, evidence.clusters),
            *notes.on_order(found.result),
        ],
        str(found.result.method),
        float(weights @ sample.is_answer),
        settings.confidence,
        head_to_head(lists, weights, np.argsort(found.result.ranks, kind="stable")),
        unit="match" if lists.n_ranked().max() == 2 < lists.n_items else "ranking",
        consensus=found.result,
        n_resamples=evidence.n_resamples,
    )
    return with_groups(
        report,
        sample.clustered_by(evidence.clusters),
        settings,
        lambda part, _, shared: report_consensus(part, method, shared),
    )


def with_item_comparison(report: Report, sample: Sample) -> Report:
    """For a leaderboard. The headline then claims no more than the tests of pairs support."""
    if not are_counts(sample.weights):
        return report
    found = compare_checked(sample.lists, sample.weights, "sign", report.confidence)
    table, first = report.table, report.table.index[0]
    if "mean_rank" in table:
        table = table.assign(mean_rank=found.mean_ranks)
    is_alike = found.pvalues > 1 - report.confidence
    rivals = [item for clique in found.cliques if first in clique for item in clique]
    last_is_clear = is_alike.loc[table.index[-1]].sum() == 1
    headline = write_headline(table, rivals, names_last=last_is_clear)
    note = "The headline also heeds the tests of pairs, which are stricter than the intervals."
    return replace(
        report, table=table, headline=headline, notes=[*report.notes, note], item_comparison=found
    )
