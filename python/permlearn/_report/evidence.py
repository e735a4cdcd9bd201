"""Builds the table of a consensus, with as many resamples as a fixed work budget allows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._consensus.core import Consensus
from permlearn._core.batch import as_names
from permlearn._core.lists import Lists, lists_from_entries
from permlearn._core.solver import WORK_PER_PROBLEM
from permlearn._report.inputs import Clusters, Sample, Settings
from permlearn._utils.params import are_counts
from permlearn._utils.typing import Floats, Ints
from permlearn.stats._bootstrap import Bootstrap
from permlearn.stats._describe import resampled_columns, tabulate
from permlearn.stats._intervals import least_resamples

_RESAMPLES = (999, 199)
# The budget for all resamples, about five seconds, in the solver's units of about a nanosecond. One
# resample costs this much for each ranked entry and, for a Kemeny search, for each triple of items.
_WORK, _WORK_PER_ENTRY, _WORK_PER_TRIPLE = WORK_PER_PROBLEM / 2, 100, 10
_LINEAR_METHODS = ("borda", "lehmer")
# A larger table of pairs no longer fits a page.
_MOST_HEAD_TO_HEAD = 15


class Evidence(NamedTuple):
    table: pd.DataFrame
    source: str
    """Where its intervals come from, or why it has none."""
    clusters: Clusters | None = None
    n_resamples: int = 0


def gather(found: Consensus, sample: Sample, settings: Settings) -> Evidence:
    if found.model is None and not are_counts(sample.weights):
        source = "No intervals: rows cannot be resampled, as the weights are not whole counts."
        return Evidence(tabulate(found, sample.lists, sample.weights, {}), source)
    measure = _from_resamples if found.model is None else _from_model
    tried = (measure(found, sample, one, settings) for one in sample.usable_clusterings())
    return max(tried, key=lambda evidence: width(evidence.table))


def width(table: pd.DataFrame) -> tuple[float, float]:
    """A sort key for the intervals' width: that of the ranks, and then of the scores."""
    errors = table["standard_error"].sum() if "standard_error" in table else 0
    return (table["worst"] - table["best"]).sum(), errors


def interval_note(confidence: float, source: str) -> str:
    return (
        f"An interval holds its item's rank with {100 * confidence:g}% confidence, and is for that "
        f"item alone. The intervals come from {source}."
    )


def head_to_head(lists: Lists, weights: Floats, order: Ints) -> pd.DataFrame:
    """For the first of these columns, how often each is preferred to each other."""
    order, slots = order[:_MOST_HEAD_TO_HEAD], np.full(lists.n_items, -1)
    slots[order] = np.arange(len(order))
    kept = np.flatnonzero(slots[lists.columns] >= 0)
    entries = lists.rows[kept], slots[lists.columns[kept]], lists.places[kept]
    leaders = lists_from_entries(*entries, (len(lists), len(order)))
    wins = replace(leaders, rest_last=lists.rest_last).preferences(weights)
    names = as_names(lists.item_list())[order]
    return pd.DataFrame(wins, names, names)


def _from_model(
    found: Consensus, sample: Sample, clusters: Clusters | None, settings: Settings
) -> Evidence:
    model, part, k = found.model, found.part, sample.lists.n_items
    assert model is not None
    if clusters is not None:
        model._set_clusters(part.rankings.lists(), part.weights, clusters.codes[part.rows])
    table = model.summary(settings.confidence, simultaneous=False).iloc[model.ranks_ - 1]
    # An item that no row ranks has no score, and its interval spans every rank.
    table = table.set_axis(np.flatnonzero(part.is_kept)).reindex(range(k))
    table = table.assign(
        rank=found.result.ranks, n_ranked=sample.lists.times_ranked(sample.weights)
    )
    table = table.fillna({"best": 1, "worst": k}).astype({"best": int, "worst": int})
    table = table.set_axis(as_names(found.result.items).rename("item")).sort_values("rank")
    return Evidence(table, interval_note(settings.confidence, "the errors of the scores"), clusters)


def _from_resamples(
    found: Consensus, sample: Sample, clusters: Clusters | None, settings: Settings
) -> Evidence:
    codes = None if clusters is None else clusters.codes
    bootstrap = Bootstrap(found, codes, settings.rng, settings.n_jobs)
    budget, least = _WORK * settings.share, least_resamples(settings.confidence)
    work = _WORK_PER_ENTRY * len(bootstrap.lists.columns)
    search = (
        _WORK_PER_TRIPLE * bootstrap.lists.n_items**3 * (bootstrap.method not in _LINEAR_METHODS)
    )
    if is_replaced := least * search > budget:
        bootstrap.method, search = "borda", 0
    n_resamples = next((n for n in _RESAMPLES if least <= n <= budget / (work + search)), least)
    draws = bootstrap.draw(n_resamples, budget / n_resamples)
    columns = resampled_columns(found, bootstrap, draws, settings.confidence)
    source = f"{n_resamples:,} resamples of the {'rows' if clusters is None else 'clusters'}"
    source += ", each ordered by Borda's count, which is quicker for so many items" * is_replaced
    table = tabulate(found, sample.lists, sample.weights, columns)
    return Evidence(table, interval_note(settings.confidence, source), clusters, n_resamples)
