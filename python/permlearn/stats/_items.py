"""Which items differ, by a test of each pair."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr
from scipy.stats import rankdata, wilcoxon

from permlearn._consensus.core import Limits, find_consensus
from permlearn._core.batch import Batch, as_names
from permlearn._core.checks import check_batch
from permlearn._stored.format import public
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_option, check_share, require_counts
from permlearn._utils.typing import Floats, Ints, Mask
from permlearn.stats._concordance import concordance
from permlearn.stats._results import ItemComparison

# Up to this many rows, SciPy's Wilcoxon test is exact even with ties, but slow: it tries all signs.
_MOST_EXACT_ROWS = 13


@public("permlearn.stats")
def compare_items(
    Y: Any, *, test: str = "sign", confidence: float = 0.95, sample_weight: Any = None
) -> ItemComparison:
    """Find which items really differ, such as methods over a set of benchmarks.

    Each pair is tested on the rows that rank both, so adding a method never changes the evidence
    between two others. The p-values then get Holm's correction for testing all the pairs.

    Parameters
    ----------
    Y : array-like or SparseRankings of shape (n_rankings, n_items)
        A row for each data set and a column for each method. Smaller is better, so negate
        accuracies. It may have ties and gaps.
    test : {"sign", "wilcoxon"}, default="sign"
        The sign test counts wins and losses. Wilcoxon's signed-rank test also uses the sizes of the
        differences, which must then be comparable between rows. Both leave ties out.
    confidence : float, default=0.95
        Two items are told apart if their corrected p-value is at most 1 − confidence.
    sample_weight : array-like of shape (n_rankings,), optional
        How many times each row was seen, in whole numbers.

    Returns
    -------
    ItemComparison
        With ``pvalue``, ``mean_ranks``, ``pvalues`` and ``cliques``.

    See Also
    --------
    permlearn.plot.plot_critical_difference : Draws the result.
    kendall_w : The overall test, with a measure of agreement.

    References
    ----------
    Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets", 2006. Benavoli, Corani
    and Mangili, "Should We Really Use Post-Hoc Tests Based on Mean-Ranks?", 2016.

    Examples
    --------
    >>> import pandas as pd
    >>> errors = pd.DataFrame({"forest": [1, 2] * 6, "boost": [2, 1] * 6, "stump": [9] * 12})
    >>> result = compare_items(errors)
    >>> result.cliques, round(float(result.pvalues.loc["forest", "stump"]), 4)
    ([['forest', 'boost']], 0.0015)
    """
    check_option(test, "test", ("sign", "wilcoxon"))
    level, batch = check_share(confidence, "confidence", strictly=True), check_batch(Y)
    return compare_checked(batch, require_counts(batch.check_weights(sample_weight)), test, level)


def compare_checked(batch: Batch, counts: Floats, test: str, confidence: float) -> ItemComparison:
    k, rows = batch.n_items, np.flatnonzero(counts * batch.compares_items())
    if len(rows) == 0:
        raise ValueError("No row of Y ranks two items, so there is nothing to compare.")
    require_memory(64 * k * k, f"Testing every pair of {k:,} items", "Compare fewer.")
    batch, counts = batch.take(rows), counts[rows]
    overall = concordance(batch, counts).pvalue if batch.orders_items().any() else 1.0
    pairs, pvalues = np.triu_indices(k, 1), np.ones((k, k))
    uncorrected = (_sign_tests if test == "sign" else _wilcoxon_tests)(batch, counts)
    pvalues[pairs] = pvalues.T[pairs] = _holm(uncorrected)

    names, means = as_names(batch.item_list()).rename("item"), _mean_ranks(batch, counts)
    order = np.argsort(means.round(9), kind="stable")
    ranked = order[~np.isnan(means[order])]
    runs = _runs_alike(pvalues[np.ix_(ranked, ranked)] <= 1 - confidence)
    return ItemComparison(
        overall,
        pd.Series(means, names, name="mean_rank").iloc[order],
        pd.DataFrame(pvalues, names, names.rename(None)),
        [names[ranked[run]].tolist() for run in runs],
    )


def clique_bars(result: ItemComparison) -> list[tuple[float, float, int]]:
    """Each clique's first and last mean rank, and the first line on which its bar has room."""
    means, bars, ends = dict(result.mean_ranks.items()), [], list[float]()
    gap = 0.03 * (result.mean_ranks.max() - result.mean_ranks.min())
    for clique in result.cliques:
        start, end = means[clique[0]], means[clique[-1]]
        line = next((at for at, taken in enumerate(ends) if taken + gap < start), len(ends))
        ends[line : line + 1] = [end]
        bars.append((start, end, line))
    return bars


def _sign_tests(batch: Batch, counts: Floats) -> Floats:
    """The two-sided binomial p-value of each pair, in the order of `triu_indices`."""
    table, pairs = batch.preferences(counts).astype(np.int64), np.triu_indices(batch.n_items, 1)
    wins, losses = table[pairs], table.T[pairs]
    return np.asarray(np.minimum(2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5), 1))


def _wilcoxon_tests(batch: Batch, counts: Floats) -> Floats:
    require_memory(64 * counts.sum(), "Wilcoxon's test on so many rows", "Use the sign test.")
    columns, repeats, pvalues = batch.dense().values.T.astype(float), counts.astype(int), []
    for first, second in combinations(columns, 2):
        differences = np.repeat(first - second, repeats)
        differences = differences[~np.isnan(differences)]
        is_few = len(differences) <= _MOST_EXACT_ROWS or not differences.any()
        pvalues.append(_exact_wilcoxon(differences) if is_few else wilcoxon(differences).pvalue)
    return np.array(pvalues)


def _exact_wilcoxon(differences: Floats) -> float:
    """Under the null hypothesis, each rank joins the positive sum on the toss of a coin."""
    differences = differences[differences != 0]
    ranks = (2 * rankdata(abs(differences))).astype(int)  # Doubled, so that mid-ranks are whole.
    chances = np.ones(1)
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    return min(2 * float(chances[: smaller_sum + 1].sum()), 1.0)


def _holm(pvalues: Floats) -> Floats:
    """The i-th smallest of m is multiplied by m − i + 1, and never falls below a smaller one."""
    order, corrected = np.argsort(pvalues), np.empty_like(pvalues)
    corrected[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)


def _mean_ranks(batch: Batch, counts: Floats) -> Floats:
    """With gaps, the expected rank under Plackett–Luce, which allows for whom an item met."""
    k = batch.n_items
    if batch.n_ranked().min() == k:
        return np.asarray((k + 1 - batch.margins(counts) / counts.sum()) / 2)
    found = find_consensus(batch, counts, "plackett_luce", Limits.checked(None))
    assert found.model is not None
    means = np.full(k, np.nan)
    # The rank is 1 plus the chances of losing to each other item. The diagonal's ½ is half that 1.
    means[found.part.is_kept] = 0.5 + np.asarray(found.model.pairwise_probabilities()).sum(axis=0)
    return means


def _runs_alike(differs: Mask) -> list[Ints]:
    """The longest runs of two or more consecutive items in which no two differ."""
    runs, end = [], 0
    for start in range(len(differs)):
        last_end = end = max(end, start + 1)
        while end < len(differs) and not differs[end, start:end].any():
            end += 1
        if end > last_end:
            runs.append(np.arange(start, end))
    return runs
