"""Which items differ, by a test of each pair."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from permlearn._consensus.core import Limits, find_consensus
from permlearn._core.batch import Batch, as_names
from permlearn._core.checks import check_batch
from permlearn._scores.davidson import expected_shares
from permlearn._stored.format import public
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_option, check_share, require_counts
from permlearn._utils.typing import Array, Floats, Ints, Mask
from permlearn.stats._concordance import concordance
from permlearn.stats._results import ItemComparison

# Up to this many differences, SciPy's Wilcoxon test is exact even where some are equal, but slow:
# it tries all signs.
_MOST_EXACT_ROWS = 13
# A value is taken to be off by this many units in its last place, from the arithmetic that made it.
_ROUNDING_UNITS = 16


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
    level = check_share(confidence, "confidence", strictly=True)
    batch = check_batch(Y)
    return compare_checked(batch, require_counts(batch.check_weights(sample_weight)), test, level)


def compare_checked(batch: Batch, counts: Floats, test: str, confidence: float) -> ItemComparison:
    k = batch.n_items
    rows = np.flatnonzero(counts * batch.compares_items())
    if len(rows) == 0:
        raise ValueError("No row of Y ranks two items, so there is nothing to compare.")
    require_memory(64 * k * k, f"Testing every pair of {k:,} items", "Compare fewer.")
    batch = batch.take(rows)
    counts = counts[rows]
    overall = concordance(batch, counts).pvalue if batch.orders_items().any() else 1.0
    pairs = np.triu_indices(k, 1)
    pvalues = np.ones((k, k))
    uncorrected = (_sign_tests if test == "sign" else _wilcoxon_tests)(batch, counts)
    pvalues[pairs] = _holm(uncorrected)
    pvalues.T[pairs] = pvalues[pairs]

    names = as_names(batch.item_list()).rename("item")
    means = _mean_ranks(batch, counts)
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
    means = dict(result.mean_ranks.items())
    bars = []
    ends: list[float] = []
    gap = 0.03 * (result.mean_ranks.max() - result.mean_ranks.min())
    for clique in result.cliques:
        start = means[clique[0]]
        end = means[clique[-1]]
        line = next((at for at, taken in enumerate(ends) if taken + gap < start), len(ends))
        ends[line : line + 1] = [end]
        bars.append((start, end, line))
    return bars


def _sign_tests(batch: Batch, counts: Floats) -> Floats:
    """The two-sided binomial p-value of each pair, in the order of `triu_indices`."""
    table = batch.preferences(counts).astype(np.int64)
    pairs = np.triu_indices(batch.n_items, 1)
    wins = table[pairs]
    losses = table.T[pairs]
    return np.asarray(np.minimum(2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5), 1))


def _wilcoxon_tests(batch: Batch, counts: Floats) -> Floats:
    from scipy.stats import wilcoxon

    require_memory(64 * counts.sum(), "Wilcoxon's test on so many rows", "Use the sign test.")
    values = batch.dense().values
    precision = _relative_error(values)
    pvalues = []
    for first, second in combinations(np.repeat(values.T.astype(float), counts.astype(int), 1), 2):
        errors = precision * np.maximum(abs(first), abs(second))
        differences = _without_rounding(first - second, errors)
        is_few = len(differences) <= _MOST_EXACT_ROWS
        pvalues.append(_exact_wilcoxon(differences) if is_few else wilcoxon(differences).pvalue)
    return np.array(pvalues)


def _relative_error(values: Array) -> float:
    known = values[~np.isnan(values)]
    if (known == known.round()).all():
        return 0.0
    # Scores from a GPU are often in single precision, which shows even after they were widened.
    with np.errstate(over="ignore"):
        if (known == known.astype(np.float32)).all():
            return float(np.finfo(np.float32).eps)
    return _ROUNDING_UNITS * float(np.finfo(float).eps)


def _without_rounding(differences: Floats, errors: Floats) -> Floats:
    """Drop the gaps and the ties, and give one size to those that differ only by their errors."""
    order = np.flatnonzero(abs(differences) > errors)
    order = order[np.argsort(abs(differences[order]))]
    errors = errors[order]
    is_larger = np.diff(abs(differences[order]), prepend=0) > errors + np.append([0], errors[:-1])
    return np.asarray(np.sign(differences[order]) * is_larger.cumsum())


def _exact_wilcoxon(differences: Floats) -> float:
    """Under the null hypothesis, each rank joins the positive sum on the toss of a coin."""
    from scipy.stats import rankdata

    ranks = (2 * rankdata(abs(differences))).astype(int)  # Doubled, so that mid-ranks are whole.
    chances = np.ones(1)
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    return min(2 * float(chances[: smaller_sum + 1].sum()), 1.0)


def _holm(pvalues: Floats) -> Floats:
    """The i-th smallest of m is multiplied by m − i + 1, and never falls below a smaller one."""
    order = np.argsort(pvalues)
    corrected = np.empty_like(pvalues)
    corrected[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)


def _mean_ranks(batch: Batch, counts: Floats) -> Floats:
    """With gaps, the expected rank under Plackett–Luce, which allows for whom an item met."""
    k = batch.n_items
    if batch.n_ranked().min() == k:
        return np.asarray((k + 1 - batch.margins(counts) / counts.sum()) / 2)
    found = find_consensus(batch, counts, "plackett_luce", Limits.checked(None))
    assert found.fit is not None
    scores = found.fit.scores
    chances = expected_shares(scores[:, np.newaxis] - scores, found.fit.tie_weights)
    means = np.full(k, np.nan)
    # The rank is 1 plus the chances of losing to each other item. The diagonal's ½ is half that 1.
    means[found.part.is_kept] = 0.5 + chances.sum(axis=0)
    return means


def _runs_alike(differs: Mask) -> list[Ints]:
    """The longest runs of two or more consecutive items in which no two differ."""
    runs = []
    end = 0
    for start in range(len(differs)):
        last_end = max(end, start + 1)
        end = last_end
        while end < len(differs) and not differs[end, start:end].any():
            end += 1
        if end > last_end:
            runs.append(np.arange(start, end))
    return runs
