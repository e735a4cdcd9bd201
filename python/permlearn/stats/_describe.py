"""A consensus with its evidence."""

from typing import Any

import numpy as np
import pandas as pd

from permlearn._consensus.core import METHODS, Consensus, Limits, find_consensus
from permlearn._consensus.whole_files import unpack
from permlearn._core import solver
from permlearn._core.batch import Batch, as_names
from permlearn._core.checks import check_batch
from permlearn._core.clusters import check_clusters
from permlearn._core.lists import Lists, lists_of
from permlearn._stored.format import public
from permlearn._utils.params import as_generator, check_option, check_share, require_counts
from permlearn._utils.typing import Array, Floats, Seed
from permlearn._utils.weights import are_survey_weights, with_mean_one
from permlearn.stats._bootstrap import Bootstrap, Draws
from permlearn.stats._intervals import check_resamples, rank_intervals


@public("permlearn.stats")
def describe(
    Y: Any,
    *,
    method: str = "auto",
    sample_weight: Any = None,
    weight_kind: str | None = None,
    clusters: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 999,
    max_work: float | None = 1.0,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Find the consensus, and by the bootstrap how far the data support each item's place.

    Each interval is for its item alone. An item that few rows rank, or that never meets another,
    gets an interval that says so.

    Parameters
    ----------
    Y : array-like, SparseRankings or RankingData of shape (n_rankings, n_items)
        May have ties and unranked items. Rows that rank fewer than two items are left out.
        What `permlearn.io.read_rankings` returns brings its weights and its clusters.
    method : str, default="auto"
        Any method of `permlearn.consensus`.
    sample_weight : array-like of shape (n_rankings,), optional
        Each row's count or survey weight.
    weight_kind : {"counts", "survey"}, optional
        Whether a weight is how many people gave the row, or the survey weight of one respondent.
        By default, whole numbers are counts, and any others are survey weights.
    clusters : array-like of shape (n_rankings,), optional
        A label that the rows of one rater or one prompt share. Whole clusters are then resampled.
    confidence : float, default=0.95
        The level of the intervals.
    n_resamples : int, default=999
        How many times the rows are drawn again. A confidence of 0.95 needs at least 39.
    max_work : float or None, default=1.0
        The budget of the search, in which 1.0 is about 10 s. The resamples share as much again.
    random_state : int, RandomState or Generator, optional
        Seeds the resamples.
    n_jobs : int, optional
        Threads, over which the resamples' searches are shared.

    Returns
    -------
    DataFrame
        By item, best first. ``rank`` is its place in the consensus, and ``best`` to ``worst`` its
        interval. ``chance_first`` is the share of the resamples that it wins, which is no
        probability of being the best. ``mean_rank`` is over the rows that rank it, which number
        ``n_ranked``. ``first_share`` is the share of the rows that put it first, a tie being split.

    See Also
    --------
    permlearn.models.PlackettLuce.summary : Intervals that hold for all items at once.
    permlearn.plot.plot_intervals : Draws the table.

    References
    ----------
    Hall and Miller, "Using the Bootstrap to Quantify the Authority of an Empirical Ranking", 2009.

    Examples
    --------
    >>> from permlearn.rankings import from_orderings
    >>> ballots = from_orderings([["a", "b", "c"], ["b", "a", "c"]])
    >>> describe(ballots, sample_weight=[26, 24], random_state=0)[["rank", "best", "worst"]]
          rank  best  worst
    item
    a        1     1      2
    b        2     1      2
    c        3     3      3
    """
    limits = Limits.checked(max_work)
    check_option(method, "method", METHODS)
    Y, sample_weight, clusters = unpack(Y, sample_weight, clusters, method)
    batch = check_batch(Y)
    weights = batch.check_weights(sample_weight)
    is_answer = batch.compares_items() & (weights > 0)
    is_survey = are_survey_weights(weights, weight_kind)
    weights = with_mean_one(weights, is_answer) if is_survey else require_counts(weights)
    clusters = check_clusters(clusters, batch, is_answer)
    level = check_share(confidence, "confidence", strictly=True)
    n_resamples = check_resamples(n_resamples, level)
    rng = as_generator(random_state)
    found = find_consensus(batch, weights, method, limits, n_jobs)
    bootstrap = Bootstrap(found, clusters, rng, n_jobs, is_survey)
    draws = bootstrap.draw(n_resamples, limits.work / n_resamples)
    solver.warn_unproved(np.array(bootstrap.gaps), n_resamples, "max_work")
    table = tabulate(found, batch, weights, resampled_columns(found, bootstrap, draws, level))
    if is_survey:
        n_respondents = batch.times_ranked((weights > 0).astype(float))
        table["n_ranked"] = pd.Series(n_respondents, as_names(batch.item_list()))
    return table


def resampled_columns(
    found: Consensus, bootstrap: Bootstrap, draws: Draws, confidence: float
) -> dict[str, Array]:
    ranks = found.result.ranks
    is_kept = found.part.is_kept
    is_first = draws.ranks == 1
    # An item that no row ranks gets the widest interval, and does not shift the others.
    best = np.ones_like(ranks)
    worst = np.full_like(ranks, len(ranks))
    wins = np.zeros(len(ranks))
    best[is_kept], worst[is_kept] = rank_intervals(bootstrap, draws, confidence)
    wins[is_kept] = (is_first / is_first.sum(axis=1, keepdims=True)).mean(axis=0)
    return {
        "best": np.minimum(best, ranks),
        "worst": np.maximum(worst, ranks),
        "chance_first": wins,
    }


def tabulate(
    found: Consensus, batch: Batch, weights: Floats, evidence: dict[str, Array]
) -> pd.DataFrame:
    """The table of `describe`, with these columns after the rank."""
    columns = {"rank": found.result.ranks} | evidence | _plain_columns(lists_of(batch), weights)
    index = as_names(batch.item_list()).rename("item")
    return pd.DataFrame(columns, index).sort_values("rank", kind="stable")


def _plain_columns(lists: Lists, weights: Floats) -> dict[str, Array]:
    k = lists.n_items
    rows = lists.rows
    n_ranked = lists.times_ranked(weights)
    weights = weights * lists.compares_items()
    # To stay linear in the entries, give every item each row's last rank, and then correct the
    # listed ones.
    last = (lists.lengths + 1 + k) / 2 * lists.rest_last
    sums = np.bincount(lists.columns, weights[rows] * (lists.mid_ranks() - last[rows]), k)
    is_first = lists.places == 1
    n_first = np.bincount(rows[is_first], minlength=len(lists))
    firsts = np.bincount(lists.columns, is_first * (weights / n_first.clip(1))[rows], k)
    return {
        "mean_rank": (sums + weights @ last) / np.where(n_ranked > 0, n_ranked, np.nan),
        "first_share": firsts / (weights.sum() or 1),
        "n_ranked": n_ranked,
    }
