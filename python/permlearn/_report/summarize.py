"""The report of a set of rankings."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from permlearn._consensus.core import METHODS, Consensus, Limits, find_consensus
from permlearn._consensus.whole_files import labels_by_name, method_for_last, unpack
from permlearn._core.checks import check_lists
from permlearn._core.clusters import check_clusters, check_labels
from permlearn._core.data import RankingData
from permlearn._report import notes
from permlearn._report.evidence import gather, head_to_head
from permlearn._report.groups import with_groups
from permlearn._report.headline import Caution, by_other_table, write_headline
from permlearn._report.inputs import Clusters, Sample, Settings
from permlearn._report.report import Report
from permlearn._stored.format import public
from permlearn._utils.params import are_counts, as_generator, check_option, check_share, n_threads
from permlearn._utils.typing import Seed
from permlearn.stats import ItemComparison
from permlearn.stats._items import compare_checked

# The other meaning of a gap only checks the headline, so it gets this share of the work budget.
_OTHER_SHARE = 0.25


@public("permlearn")
def summarize(
    Y: Any,
    *,
    method: str = "auto",
    sample_weight: Any = None,
    weight_kind: str | None = None,
    groups: Any = None,
    clusters: Any = None,
    confidence: float = 0.95,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Report:
    """Find the consensus, and say how far the data support it, in a report for others to read.

    Parameters
    ----------
    Y : array-like, SparseRankings or RankingData of shape (n_rankings, n_items)
        May have ties and unranked items. What `permlearn.io.read_rankings` returns brings its
        weights and its clusters, and gives the report of ``permlearn consensus``. If the file
        leaves open something that decides the winner, that is an error.
    method : str, default="auto"
        Any method of `consensus`.
    sample_weight : array-like of shape (n_rankings,), optional
        Each row's count or survey weight.
    weight_kind : {"counts", "survey"}, optional
        Whether a weight is how many people gave the row, or the survey weight of one respondent.
        By default, whole numbers are counts, and any others are survey weights.
    groups : array-like of shape (n_rankings,) or str, optional
        Each row's group, of 2 to 100. Each gets a report, and their difference is tested. A row
        with no label counts only toward the overall order. With the reader's result, it may be the
        name of one of its features, and so may `clusters`.
    clusters : array-like of shape (n_rankings,) or str, optional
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
    level = check_share(confidence, "confidence", strictly=True)
    check_option(method, "method", METHODS)
    n_threads(n_jobs)
    settings = Settings(level, as_generator(random_state), n_jobs)
    groups = labels_by_name(Y, groups, "groups")
    clusters = labels_by_name(Y, clusters, "clusters")
    rankings, weights, labels = unpack(Y, sample_weight, clusters, method)
    lists = check_lists(rankings)
    sample = Sample.weighted(lists, lists.check_weights(weights), weight_kind)
    if clusters is None:
        sample = sample.with_clusters(labels)
    elif (codes := check_clusters(clusters, lists, sample.is_answer)) is not None:
        sample = sample.clustered_by(Clusters(codes))
    if groups is not None:
        labels = check_labels(groups, "groups", lists, np.zeros(len(lists), bool))
        sample = replace(sample, groups=labels)
    if isinstance(Y, RankingData):
        return report_file(Y, sample, method, settings)
    return report_consensus(sample, method, settings)


def report_file(data: RankingData, sample: Sample, method: str, settings: Settings) -> Report:
    """The report of a sample, with what its file adds."""
    # The tests of pairs take the rows to be independent and counted.
    compares_items = _is_leaderboard(data) and not sample.clusterings and are_counts(sample.weights)
    if data._n_named is not None and len(data._n_named) == len(sample.lists):
        sample = replace(sample, n_named=data._n_named)
    report = report_consensus(sample, method, settings, data._gaps_are_open, compares_items)
    return replace(report, notes=[*notes.on_reading(data, sample.lists), *report.notes])


def _is_leaderboard(data: RankingData) -> bool:
    """Whether the file has a row for each item, or holds measured values and not ranks."""
    is_measured = data.layout != "pairs" and "higher_is_better" in data.options
    return data.layout == "items" or is_measured


def report_consensus(
    sample: Sample,
    method: str,
    settings: Settings,
    gaps_are_open: bool = False,
    compares_items: bool = False,
) -> Report:
    lists = sample.lists
    if not sample.is_answer.any():
        raise ValueError("No row ranks two items, so there is nothing to sum up.")
    settings.announce("Ordering")
    found = _consensus(sample, method, settings)
    settings.announce("Finding intervals")
    evidence = gather(found, sample, settings)
    table = evidence.table.assign(n_ranked=sample.times_named())
    headline = partial(write_headline, is_unique=found.result.unique, chances=evidence.chances)
    remarks = [
        evidence.source,
        *notes.on_sample(sample, evidence.clusters),
        *notes.on_order(found.result),
    ]
    caution = Caution()
    comparison = None
    if compares_items:
        settings.announce("Comparing the items")
        comparison = compare_checked(lists, sample.weights, "sign", settings.confidence)
        if "mean_rank" in table:
            table = table.assign(mean_rank=comparison.mean_ranks)
        caution = _by_tests(table, comparison, settings.confidence)
        remarks.append(
            "The headline also heeds the tests of pairs, which are stricter than the intervals."
        )
    if gaps_are_open and "best" in table:
        settings.announce("Trying the other meaning of a gap")
        both = caution.and_also(by_other_table(table, _table_if_last(sample, method, settings)))
        if headline(table, *both) != headline(table, *caution):
            remarks.append("The headline says only what holds whatever a gap means.")
        caution = both
    report = Report(
        table,
        headline(table, *caution),
        remarks,
        str(found.result.method),
        sample.size,
        settings.confidence,
        head_to_head(lists, sample.weights, np.argsort(found.result.ranks, kind="stable")),
        unit="match" if lists.n_ranked().max() == 2 < lists.n_items else "ranking",
        consensus=found.result,
        n_resamples=evidence.n_resamples,
        item_comparison=comparison,
        has_gaps=bool(lists.n_ranked()[sample.is_answer].min() < lists.n_items),
    )
    return with_groups(
        report,
        sample.clustered_by(evidence.clusters),
        settings,
        lambda part, _, shared: report_consensus(part, method, shared, gaps_are_open),
    )


def _consensus(sample: Sample, method: str, settings: Settings) -> Consensus:
    limits = Limits.checked(*settings.search_limits())
    return find_consensus(sample.lists, sample.weights, method, limits, settings.n_jobs)


def _by_tests(table: pd.DataFrame, comparison: ItemComparison, confidence: float) -> Caution:
    """A leaderboard's headline says no more than the tests of pairs support."""
    first, last = table.index[[0, -1]]
    rivals = [item for clique in comparison.cliques if first in clique for item in clique]
    is_like_last = comparison.pvalues.loc[last] > 1 - confidence
    return Caution(rivals, names_last=is_like_last.sum() == 1)


def _table_if_last(sample: Sample, method: str, settings: Settings) -> pd.DataFrame:
    """The table that the rows would give if the items that they leave out were tied last."""
    sample = replace(sample, lists=replace(sample.lists, rest_last=True))
    # Its own generator leaves the report's other resamples as they would be without it.
    settings = replace(settings, rng=np.random.default_rng(0), share=_OTHER_SHARE * settings.share)
    with warnings.catch_warnings(action="ignore"):
        found = _consensus(sample, method_for_last(sample.lists, method), settings)
        return gather(found, sample, settings).table
