"""`consensus`: checks its input, and hands it to the core."""

from typing import Any

from permlearn._consensus.core import METHODS, Limits, find_consensus
from permlearn._consensus.result import ConsensusResult
from permlearn._consensus.whole_files import unpack
from permlearn._core.checks import check_batch
from permlearn._stored.format import public
from permlearn._utils.params import check_option, n_threads


@public("permlearn")
def consensus(
    Y: Any,
    *,
    method: str = "auto",
    sample_weight: Any = None,
    max_work: float | None = 1.0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> ConsensusResult:
    """Find the ranking that best sums up a set of rankings.

    Parameters
    ----------
    Y : array-like, SparseRankings or RankingData of shape (n_rankings, n_items)
        May have ties and unranked items. An item that no row ranks goes last, with a warning.
        What `permlearn.io.read_rankings` returns brings its weights.
    method : str, default="auto"
        "auto" takes "plackett_luce" where rows rank under half of the pairs on average and some two
        items have met under 30 times, as in matches. Otherwise it takes "kemeny".
        "kemeny" minimises the weight of the pairwise preferences that it goes against.
        "weak_order" minimises the summed Kendall distance over rankings with ties. "hamming" and
        "lehmer" decode the mean embedding. "borda" and "copeland" sort by the row sums of the
        pairwise margins and of their signs; equal sums go to the earlier column.
        "plackett_luce" sorts by the scores of `permlearn.models.PlackettLuce`, which suits rows
        that each rank a few of many items.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row counts.
    max_work : float or None, default=1.0
        A deterministic budget for the search, in which 1.0 is about 10 s. None is unlimited.
    time_limit : float, optional
        Seconds for the whole call.
    n_jobs : int, optional
        Threads for embedding the rankings. One search runs on one thread.

    Returns
    -------
    ConsensusResult
        The ranking, the method that found it, its cost, and whether that is proved the least.

    See Also
    --------
    permlearn.stats.describe : The consensus with an interval for each item's rank.
    permlearn.models.PlackettLuce : Scores, with standard errors.
    permlearn.solvers.solve_kemeny : The same search on a table of preferences.

    References
    ----------
    Kemeny, "Mathematics without Numbers", 1959.

    Examples
    --------
    >>> from permlearn.rankings import from_orderings
    >>> ballots = from_orderings([["a", "b", "c"], ["b", "c", "a"]])
    >>> result = consensus(ballots, sample_weight=[3, 2])
    >>> result.order, result.cost, result.optimal
    (['a', 'b', 'c'], 4.0, True)
    """
    limits = Limits.checked(max_work, time_limit)
    check_option(method, "method", METHODS)
    n_threads(n_jobs)
    Y, sample_weight, _ = unpack(Y, sample_weight, None, method)
    batch = check_batch(Y)
    return find_consensus(batch, batch.check_weights(sample_weight), method, limits, n_jobs).result
