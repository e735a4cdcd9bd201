"""The consensus of resampled rows, or of resampled clusters of rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from permlearn._consensus.core import Consensus
from permlearn._consensus.ranked import ranked_part
from permlearn._consensus.search import SEARCHES, problem_of
from permlearn._consensus.sorting import sort_items
from permlearn._core import solver
from permlearn._core.batch import dense_ranks, ranks_by_score, weigh_only
from permlearn._core.connections import item_groups
from permlearn._core.lists import Lists, lists_of
from permlearn._scores.fitting import with_rankings
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.params import n_threads
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Array, Floats, Ints
from permlearn._utils.weights import effective_size

# Resamples are fitted to this tolerance. Random noise of ten times that size breaks ties between
# their scores.
_SCORE_TOLERANCE = 1e-4
_MOST_STEPS = 500


class Draws(NamedTuple):
    """Each has a row for each resample, and a column for each item."""

    ranks: Array
    groups: Array
    """The connected components of each resample."""


class Bootstrap:
    """Resamples the part of the data that a consensus was found on.

    A *unit* is what is drawn independently: one observation, or one cluster. With survey weights,
    an observation is a whole row, which keeps its weight.
    """

    def __init__(
        self,
        found: Consensus,
        clusters: Ints | None,
        rng: np.random.Generator,
        n_jobs: int | None,
        is_survey: bool = False,
    ) -> None:
        self.is_survey = is_survey
        self.method = str(found.result.method)
        self.rng = rng
        self.n_jobs = n_jobs
        self.gaps: list[float] = []
        """The optimality gaps of the resamples that were not proved."""
        lists = lists_of(found.part.rankings)
        rows = np.flatnonzero(weigh_only(found.part.weights, lists.compares_items()))
        # Use the canonical form, so that a seed draws the same rows from dense and sparse input.
        lists = replace(lists.take(rows).shortest(), names=None, index=None)
        counts = found.part.weights[rows]
        self._by_cluster: Any = None
        if clusters is None and not is_survey:
            self.lists, self.counts = lists.merged(counts)
        else:
            _, firsts, kinds = np.unique(lists.hashes(), return_index=True, return_inverse=True)
            units = rows if clusters is None else clusters[found.part.rows][rows]
            own = np.unique(units, return_inverse=True)[1]
            self._by_cluster = csr_array((counts, (own, kinds)))
            self.lists = lists.take(firsts)
            self.counts = sum_by(kinds, counts)
        self._fit = found.fit
        if self._fit is not None:
            resampled = with_rankings(self._fit, self.lists, self.counts)
            self._objective = resampled.objective(n_threads(n_jobs))

    def units_ranking(self) -> Floats:
        """For each item, how many units rank it."""
        lists = self.lists
        if self._by_cluster is None:
            return lists.times_ranked(self.counts)
        if self.is_survey:
            return self._effective_units()
        if lists.rest_last:
            return np.full(lists.n_items, float(self._by_cluster.shape[0]))
        return np.asarray((self._by_cluster @ lists.incidence() > 0).sum(axis=0), float)

    def _effective_units(self) -> Floats:
        """Kish's effective size for each item, since a few heavy units may decide its place."""
        if self.lists.rest_last:
            return np.full(self.lists.n_items, effective_size(self._by_cluster.sum(axis=1)))
        weights = self._by_cluster @ self.lists.incidence()
        squares = weights.power(2).sum(axis=0)
        return np.asarray(weights.sum(axis=0) ** 2 / np.where(squares > 0, squares, np.inf))

    def draw(self, n_resamples: int, work: float) -> Draws:
        """`work` is the solver's budget for each resample."""
        k = self.lists.n_items
        what = f"Keeping {n_resamples:,} resamples of {k:,} items"
        require_memory(32 * n_resamples * k, what, "Lower n_resamples.")
        chunks = row_chunks(n_resamples, k * k if self.method in SEARCHES else k)
        parts = [self._draw_chunk(rows.stop - rows.start, work) for rows in chunks]
        return Draws(*map(np.vstack, zip(*parts, strict=True)))

    def _draw_chunk(self, n_resamples: int, work: float) -> Draws:
        k = self.lists.n_items
        ties = self.method == "weak_order"
        found = []
        shuffles = []
        groups = []
        are_ranked = []
        is_complete = self.lists.n_ranked() == k
        for _ in range(n_resamples):
            weights = self._resampled_weights()
            # Every method breaks ties by column order, so shuffle the columns for each resample.
            shuffle = self.rng.permutation(k).astype(np.uint32)
            found.append(self._refit(weights, shuffle))
            shuffles.append(shuffle)
            if weights[is_complete].any():
                groups.append(np.zeros(k, np.int32))
            else:
                groups.append(item_groups(self.lists.take(np.flatnonzero(weights)), ties_join=True))
            are_ranked.append(np.bincount(groups[-1])[groups[-1]] > 1)
        ranks: Array = np.array(found)
        if self.method in SEARCHES:
            solved = solver.solve_orderings(
                ranks, k, "matrix", ties=ties, work=work, n_jobs=self.n_jobs
            )
            ranks = solved.ranks
            self.gaps += solved.gaps().tolist()
        ranks = np.take_along_axis(ranks, np.array(shuffles), axis=1) + k * ~np.array(are_ranked)
        return Draws(dense_ranks(ranks).astype(np.int32), np.array(groups, np.int32))

    def _resampled_weights(self) -> Floats:
        if self._by_cluster is None:
            total = self.counts.sum()
            return self.rng.multinomial(int(total), self.counts / total).astype(float)
        n_clusters = self._by_cluster.shape[0]
        times = np.bincount(self.rng.integers(n_clusters, size=n_clusters), minlength=n_clusters)
        return np.asarray(times @ self._by_cluster, float)

    def _refit(self, weights: Floats, shuffle: Array) -> Array:
        """The ranks of the shuffled items, or for a search the problem that gives them."""
        if self._fit is not None:
            objective = self._objective.with_weights(weights)
            start = objective.joined(self._fit.parameters)
            found = objective.maximize(start, _SCORE_TOLERANCE, _MOST_STEPS)
            noise = 10 * _SCORE_TOLERANCE * self.rng.standard_normal(len(shuffle))
            return ranks_by_score(objective.named(found.point)["scores"] + noise)[
                np.argsort(shuffle)
            ]
        lists: Lists = replace(self.lists, columns=shuffle[self.lists.columns])
        if self.method in SEARCHES:
            ties = self.method == "weak_order"
            return problem_of(lists.preferences(weights), lists, weights, ties).ravel()
        part = ranked_part(lists, weights)
        ranks = sort_items(self.method, part.rankings, part.weights, self.n_jobs)
        return part.with_rest_last(ranks, ties=False)
