"""A consensus with its evidence."""

from typing import Any

import numpy as np
import pandas as pd

from permlearn._consensus.find import consensus
from permlearn._core import solver
from permlearn._core.batch import as_names
from permlearn._core.checks import check_lists
from permlearn._core.lists import Lists
from permlearn._utils.params import as_generator, check_counts, check_integer, check_share
from permlearn._utils.storing import public
from permlearn._utils.typing import Array, Floats, Ints, Seed
from permlearn.stats._bootstrap import Bootstrap, rank_intervals


@public("permlearn.stats")
def describe(
    Y: Any,
    *,
    method: str = "kemeny",
    sample_weight: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 999,
    max_work: float | None = 1.0,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Find the consensus, and by the bootstrap how far the data support each item's place.

    Each interval is for its item alone. It can be too narrow for an item that is rarely ranked, or
    that is one of many near-equals. A handful of rows gives no usable interval: if they agree, so
    does every resample.

    Parameters
    ----------
    Y : array-like or SparseRankings of shape (n_rankings, n_items)
        May have ties and unranked items. Rows that rank fewer than two items are left out.
    method : str, default="kemeny"
        Any method of `permlearn.consensus`.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row was seen, in whole numbers.
    confidence : float, default=0.95
        The level of the intervals.
    n_resamples : int, default=999
        How many times the rows are drawn again.
    max_work : float or None, default=1.0
        The budget of the search, in which 1.0 is about 10 s. The resamples share as much again.
    random_state : int or RandomState, optional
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
    lists = check_lists(Y)
    counts = check_counts(sample_weight, len(lists))
    level = check_share(confidence, "confidence", strictly=True)
    n_resamples, rng = check_integer(n_resamples, "n_resamples", 1), as_generator(random_state)
    result = consensus(Y, method=method, sample_weight=counts, max_work=max_work, n_jobs=n_jobs)
    work = solver.WORK_PER_PROBLEM * solver.check_limit(max_work, "max_work") / n_resamples
    bootstrap = Bootstrap(lists, counts, method, work, rng, n_jobs)
    draws = bootstrap.draw(n_resamples)
    solver.warn_unproved(np.array(bootstrap.gaps), n_resamples, "max_work")
    return tabulate(result.ranks, lists, counts, draws, level, method == "weak_order")


def tabulate(
    ranks: Ints, lists: Lists, weights: Floats, draws: Array, confidence: float, ties: bool
) -> pd.DataFrame:
    """The table of `describe`; without draws, only the columns that need none."""
    columns, plain = {"rank": ranks}, _plain_columns(lists, weights)
    if len(draws):
        best, worst = rank_intervals(draws, confidence, ties)
        is_ranked, is_first = plain["n_ranked"] > 0, draws == 1
        columns["best"] = np.where(is_ranked, np.minimum(best, ranks), 1)
        columns["worst"] = np.where(is_ranked, np.maximum(worst, ranks), len(ranks))
        columns["chance_first"] = (is_first / is_first.sum(axis=1, keepdims=True)).mean(axis=0)
    index = as_names(lists.item_list()).rename("item")
    return pd.DataFrame(columns | plain, index).sort_values("rank", kind="stable")


def _plain_columns(lists: Lists, weights: Floats) -> dict[str, Array]:
    k, rows, n_ranked = lists.n_items, lists.rows, lists.times_ranked(weights)
    weights = weights * lists.compares_items()
    # Every item gets the rank of those that a row ties last, and the listed ones the difference.
    last = (lists.lengths + 1 + k) / 2 * lists.rest_last
    sums = np.bincount(lists.columns, weights[rows] * (lists.mid_ranks() - last[rows]), k)
    is_first = lists.places == 1
    n_first = np.bincount(rows[is_first], minlength=len(lists))
    firsts = np.bincount(lists.columns, is_first * (weights / n_first.clip(1))[rows], k)
    return {
        "mean_rank": (sums + weights @ last) / np.where(n_ranked > 0, n_ranked, np.nan),
        "first_share": (firsts + weights[n_first == 0].sum() / k) / (weights.sum() or 1),
        "n_ranked": n_ranked,
    }
