"""Builds the table of a consensus, with as many resamples as a fixed work budget allows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._consensus.core import Consensus
from permlearn._core.batch import as_names
from permlearn._core.connections import item_groups
from permlearn._core.lists import Lists, lists_from_entries, lists_of
from permlearn._core.solver import WORK_PER_PROBLEM
from permlearn._report.inputs import Clusters, Sample, Settings
from permlearn._scores.fitting import with_rankings
from permlearn._scores.summary import Standings
from permlearn._utils.params import are_counts, n_threads
from permlearn._utils.typing import Floats, Ints
from permlearn.stats._bootstrap import Bootstrap
from permlearn.stats._describe import resampled_columns, tabulate
from permlearn.stats._intervals import least_resamples

_RESAMPLES = (999, 199)
# The budget for all resamples, about five seconds, in the solver's units of about a nanosecond. One
# resample costs this much for each ranked entry and, for a Kemeny search, for each triple of items.
_WORK = WORK_PER_PROBLEM / 2
_WORK_PER_ENTRY = 100
_WORK_PER_TRIPLE = 10
# Rows with survey weights are drawn one by one, and cannot be merged.
_WORK_PER_RESPONDENT = 20
_LINEAR_METHODS = ("borda", "lehmer")
# A larger table of pairs no longer fits a page.
_MOST_HEAD_TO_HEAD = 15


class Evidence(NamedTuple):
    table: pd.DataFrame
    source: str
    """Where its intervals come from, or why it has none."""
    clusters: Clusters | None = None
    n_resamples: int = 0
    chances: pd.Series | None = None
    """The chance of being first, of each item that is connected to the leader."""


def gather(found: Consensus, sample: Sample, settings: Settings) -> Evidence:
    if found.fit is None and not are_counts(sample.counts):
        source = "No intervals: the counts are too large to resample."
        return Evidence(tabulate(found, sample.lists, sample.weights, {}), source)
    measure = _from_resamples if found.fit is None else _from_model
    tried = (measure(found, sample, one, settings) for one in sample.usable_clusterings())
    return max(tried, key=lambda evidence: width(evidence.table))


def width(table: pd.DataFrame) -> tuple[float, float]:
    """A sort key for the intervals' width: that of the ranks, and then of the scores."""
    errors = table["standard_error"].sum() if "standard_error" in table else 0
    return (table["worst"] - table["best"]).sum(), errors


def interval_note(confidence: float, source: str, noun: str = "item") -> str:
    return (
        f"An interval holds its {noun}'s rank with {100 * confidence:g}% confidence, and is for "
        f"that {noun} alone. The intervals come from {source}."
    )


def chances_of_rivals(standings: Standings) -> pd.Series:
    """The chance of being first, of each item that is connected to the leader."""
    leader = standings.ranks.argmin()
    return standings.chances_of_first()[standings.groups == standings.groups[leader]]


def head_to_head(lists: Lists, weights: Floats, order: Ints) -> pd.DataFrame:
    """For the first of these columns, how often each is preferred to each other."""
    order = order[:_MOST_HEAD_TO_HEAD]
    slots = np.full(lists.n_items, -1)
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
    fit = found.fit
    assert fit is not None
    k = sample.lists.n_items
    codes = None
    if (units := sample.units(clusters)) is not None:
        part = found.part
        rows = np.flatnonzero(part.weights * part.rankings.compares_items())
        fit = with_rankings(fit, lists_of(part.rankings).take(rows), part.weights[rows])
        codes = np.unique(units[part.rows][rows], return_inverse=True)[1]
    uncertainty = fit.uncertainty(codes, n_threads(settings.n_jobs))
    standings = fit.standings(np.flatnonzero(found.part.is_kept), uncertainty)
    # An item that no row ranks has no score, and its interval spans every rank.
    table = standings.summary(settings.confidence, simultaneous=False).reindex(range(k))
    table = table.assign(
        rank=found.result.ranks, n_ranked=sample.lists.times_ranked(sample.weights)
    )
    table = table.fillna({"best": 1, "worst": k}).astype({"best": int, "worst": int})
    names = as_names(found.result.items).rename("item")
    table = table.set_axis(names).sort_values("rank")
    chances = chances_of_rivals(standings)
    source = interval_note(settings.confidence, "the errors of the scores")
    return Evidence(table, source, clusters, chances=chances.set_axis(names[chances.index]))


def _from_resamples(
    found: Consensus, sample: Sample, clusters: Clusters | None, settings: Settings
) -> Evidence:
    codes = None if clusters is None else clusters.codes
    bootstrap = Bootstrap(found, codes, settings.rng, settings.n_jobs, sample.is_survey)
    budget = _WORK * settings.share
    least = least_resamples(settings.confidence)
    work = _WORK_PER_ENTRY * len(bootstrap.lists.columns)
    if sample.is_survey:
        work += _WORK_PER_RESPONDENT * len(sample.weights)
    is_linear = bootstrap.method in _LINEAR_METHODS
    search = 0 if is_linear else _WORK_PER_TRIPLE * bootstrap.lists.n_items**3
    if is_replaced := least * search > budget:
        bootstrap.method = "borda"
        search = 0
    n_resamples = next((n for n in _RESAMPLES if least <= n <= budget / (work + search)), least)
    draws = bootstrap.draw(n_resamples, budget / n_resamples)
    columns = resampled_columns(found, bootstrap, draws, settings.confidence)
    source = f"{n_resamples:,} resamples of the {'rows' if clusters is None else 'clusters'}"
    if is_replaced:
        source += ", each ordered by Borda's count, which is quicker for so many items"
    table = tabulate(found, sample.lists, sample.weights, columns)
    groups = item_groups(sample.lists.take(np.flatnonzero(sample.is_answer)), ties_join=True)
    is_connected = groups == groups[found.result.ranks.argmin()]
    chances = pd.Series(columns["chance_first"], as_names(found.result.items))[is_connected]
    source = interval_note(settings.confidence, source)
    return Evidence(table, source, clusters, n_resamples, chances)
