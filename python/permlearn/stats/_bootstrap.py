"""The consensus of resampled rows, and the intervals that follow."""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np

from permlearn._consensus.ranked import ranked_part
from permlearn._consensus.search import SEARCHES, problem_of
from permlearn._consensus.sorting import sort_items
from permlearn._core import solver
from permlearn._core.batch import dense_ranks, weigh_only
from permlearn._core.counting import count_preferences
from permlearn._core.lists import Lists
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.typing import Array, Floats


@dataclass
class Bootstrap:
    lists: Lists
    counts: Floats
    method: str
    work: float
    """The solver's budget for each resample."""
    rng: np.random.Generator
    n_jobs: int | None
    gaps: list[float] = field(default_factory=list)
    """Of the resamples that were not proved optimal."""

    def __post_init__(self) -> None:
        rows = np.flatnonzero(weigh_only(self.counts, self.lists.compares_items()))
        # In one form, so that a seed draws the same rows from dense and sparse rankings.
        self.lists, self.counts = self.lists.take(rows).shortest().merged(self.counts[rows])

    def draw(self, n_resamples: int) -> Array:
        """A consensus for each of this many more resamples."""
        k = self.lists.n_items
        what = f"Keeping {n_resamples:,} resamples of {k:,} items"
        require_memory(24 * n_resamples * k, what, "Lower n_resamples.")
        chunks = row_chunks(n_resamples, k * k if self.method in SEARCHES else k)
        return np.vstack([self._draw_chunk(rows.stop - rows.start) for rows in chunks])

    def _draw_chunk(self, n_resamples: int) -> Array:
        k, ties = self.lists.n_items, self.method == "weak_order"
        found, shuffles, are_ranked = [], [], []
        for _ in range(n_resamples):
            counts = self.rng.multinomial(int(self.counts.sum()), self.counts / self.counts.sum())
            # Every method settles a dead heat by the order of the columns.
            shuffle = self.rng.permutation(k).astype(np.uint32)
            lists = replace(self.lists, columns=shuffle[self.lists.columns], names=None)
            weights = counts.astype(float)
            if self.method in SEARCHES:
                preferences = count_preferences(lists, weights)
                found.append(problem_of(preferences, lists, weights, ties).ravel())
            else:
                found.append(self._sorted(lists, weights))
            shuffles.append(shuffle)
            are_ranked.append(lists.times_ranked(weights) > 0)
        ranks: Array = np.array(found)
        if self.method in SEARCHES:
            solved = solver.solve_orderings(
                ranks, k, "matrix", ties=ties, work=self.work, n_jobs=self.n_jobs
            )
            ranks = solved.ranks
            self.gaps += solved.gaps().tolist()
        ranks = dense_ranks(ranks + k * ~np.array(are_ranked))
        return np.take_along_axis(ranks, np.array(shuffles), axis=1).astype(np.int32)

    def _sorted(self, lists: Lists, weights: Floats) -> Array:
        part = ranked_part(lists, weights)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The items fall into")  # By the luck of the draw.
            ranks = sort_items(self.method, part.rankings, part.weights, self.n_jobs)
        return part.with_rest_last(ranks, ties=False)


def rank_intervals(draws: Array, confidence: float, ties: bool) -> tuple[Array, Array]:
    """Each item's best and worst rank: its percentiles, widened to the items that it may pass.

    Percentiles alone are too narrow in a close race. The true best of several near-equals may look
    the worst, and then almost never wins a resample, for it must pass them all at once. So an item
    is also allowed every place that is not taken by one that is surely ahead of it, or behind.
    """
    n_draws, k = draws.shape
    # The usual order statistic of a bootstrap: the 25th of 999 for a tail of 2.5%.
    n_outside = max(int((n_draws + 1) * (1 - confidence) / 2 + 1e-9) - 1, 0)
    best, worst = np.sort(draws, axis=0)[[n_outside, n_draws - 1 - n_outside]]
    if ties:  # Ranks then count groups of items, not items.
        return best, worst
    by_item, n_ahead, n_behind = np.ascontiguousarray(draws.T), np.zeros(k, int), np.zeros(k, int)
    for item, ranks in enumerate(by_item):
        surely_ahead = np.count_nonzero(by_item > ranks, axis=1) <= n_outside
        surely_ahead[item] = False
        n_ahead[item] = surely_ahead.sum()
        n_behind += surely_ahead
    return np.minimum(best, 1 + n_ahead), np.maximum(worst, k - n_behind)
