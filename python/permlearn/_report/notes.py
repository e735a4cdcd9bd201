"""What the reader of a report should know, in words."""

from collections.abc import Iterator

import numpy as np

from permlearn._consensus.result import ConsensusResult
from permlearn._core.batch import as_names
from permlearn._core.connections import item_groups
from permlearn._core.data import RankingData
from permlearn._core.lists import Lists
from permlearn._report.inputs import Clusters, Sample
from permlearn._utils.params import are_counts
from permlearn._utils.text import counted, listed
from permlearn._utils.weights import effective_size

_METHODS = {
    "kemeny": "The order is Kemeny's: the one that goes against the fewest pairwise preferences.",
    "weak_order": "The order is the one nearest to all the rankings, with ties allowed.",
    "hamming": "The order puts items where the rankings most often have them.",
    "lehmer": "The order is decoded from the rankings' mean Lehmer code.",
    "borda": "The order is by Borda's count: each item's pairwise wins less its losses.",
    "copeland": "The order is Copeland's: by how many items each beats, less those it loses to.",
    "plackett_luce": "The order is by Plackett–Luce scores, which allow for whom each item met. "
    "A lead of 1 in score means odds of 2.7 to 1.",
}
# With fewer clusters than this, the intervals' widths are themselves unreliable.
_FEW_CLUSTERS = 10


def on_reading(data: RankingData, lists: Lists) -> Iterator[str]:
    if (higher_is_better := data.options.get("higher_is_better")) is not None:
        yield f"{'Higher' if higher_is_better else 'Lower'} values are better."
    if data.unranked == "last":
        yield "Items that a ranking leaves out count as tied for its last place."
    elif data.layout != "pairs" and (lists.n_ranked() < lists.n_items).any():
        yield "A ranking says nothing about any item that it leaves out."


def on_sample(
    sample: Sample, clusters: Clusters | None, blank: str = "with fewer than two items"
) -> Iterator[str]:
    """Notes on the rows and clusters. `blank` says why the unused rows were left out."""
    lists = sample.lists
    weights = sample.weights
    yield from _on_clusters(sample, clusters)
    if sample.is_survey:
        yield (
            "The weights are survey weights, so each row counts as one answer. These "
            f"{sample.size:,.0f} are about as precise as "
            f"{effective_size(weights[sample.is_answer]):,.0f} of equal weight."
        )
    if n_blank := float(sample.counts @ ~sample.is_answer):
        yield f"Left out: {counted(n_blank, 'row')} {blank}."
    names = as_names(lists.item_list())
    is_ranked = lists.times_ranked(weights) > 0
    if not is_ranked.all():
        yield f"No row ranks {listed(names[~is_ranked])}. Such an item is put last, on no evidence."
    groups = item_groups(lists.take(np.flatnonzero(sample.is_answer)), ties_join=True)[is_ranked]
    if (is_apart := groups != np.bincount(groups).argmax()).any():
        yield (
            f"No chain of comparisons joins {listed(names[is_ranked][is_apart])} to the other "
            "items, so the data do not say where they stand among those."
        )


def _on_clusters(sample: Sample, clusters: Clusters | None) -> Iterator[str]:
    if clusters is not None:
        n_clusters = sample.count(clusters)
        only = "only " if n_clusters < _FEW_CLUSTERS else ""
        yield (
            f"Rows with the same {clusters.name or 'label'} may resemble each other, and the "
            f"intervals allow for that. There are {only}{n_clusters:,} such clusters."
        )
    elif sample.clusterings and sample.count(sample.clusterings[0]) == 1:
        name = sample.clusterings[0].name or "cluster"
        yield f"All the rows have the same {name}, so the result may not hold for another."
    elif not sample.clusterings or are_counts(sample.counts):
        # Counts too large to resample give no intervals, so clusters are neither used nor denied.
        yield "Rows are taken to be independent of each other."


def on_order(result: ConsensusResult) -> Iterator[str]:
    yield _METHODS[str(result.method)]
    if result.unique is False:
        yield "This order is not unique: another fits the data exactly as well."
    elif result.unique:
        yield "No other order fits the data as well."
    elif result.optimal is False:
        yield "The search ended before it could rule out a better order."
    elif result.method == "kemeny":
        yield "The search ended before it could tell whether the order is unique."
