"""The comparison graph (who met whom, and how often), for the prior and the preconditioner."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from permlearn._core.lists import Lists
from permlearn._scores.spread import Spread
from permlearn._utils.typing import Array, Floats

# An anchor's precision is 1 for an item with one game, and falls by a factor e with every this many
# more.
_ANCHOR_GAMES = 3
# The graph is well mixed if a random walk on it contracts by this factor at each step: opponents'
# scores then cannot correlate by more. This many steps of power iteration estimate the factor.
_MIXED = 0.35
_MIXING_STEPS = 6
# A sample of this many rows for each item is tested first, for speed. On a random graph of degree
# d the factor is about 2/√d. Each match has two sides, so d is 50, and the factor 0.28 passes.
_MIXING_ROWS_PER_ITEM = 25
# With fewer layers than this, the diagonal preconditions well enough.
_LEAST_LAYERS = 8
# The second derivative of a match's log-likelihood between near-equals. Its maximum is 1/4.
_TYPICAL_CURVATURE = 0.2


def membership(members: Array, n_columns: int) -> Any:
    """The sparse matrix with a 1 for each row's members. A member of −1 is none."""
    is_member = members >= 0
    if is_member.all():
        starts = np.arange(0, members.size + 1, members.shape[1])
        columns = members.ravel()
    else:
        starts = np.append(0, is_member.sum(axis=1).cumsum())
        columns = members[is_member]
    dtype = np.int32 if max(members.size, n_columns) < 2**31 else np.int64
    entries = np.ones(len(columns)), columns.astype(dtype, copy=False), starts.astype(dtype)
    return csr_array(entries, (len(members), n_columns))


@dataclass(frozen=True, eq=False)
class Schedule:
    lists: Lists
    weights: Floats
    teams: Array | None = None
    """The items of each entry, with −1 for none, if they are not the columns of `lists`."""

    @cached_property
    def n_items(self) -> int:
        return self.lists.n_items if self.teams is None else int(self.teams.max()) + 1

    @cached_property
    def design(self) -> Any:
        """The sparse matrix that gives each entry's score from the items' scores."""
        own = self.lists.columns.view(np.int32)[:, np.newaxis]
        return membership(own if self.teams is None else self.teams, self.n_items)

    @cached_property
    def games(self) -> Floats:
        if self.lists.rest_last:
            return self.lists.times_ranked(self.weights)
        return np.asarray(self.design.T @ self._entry_weights)

    @cached_property
    def anchors(self) -> Floats:
        return np.asarray(np.exp(-(self.games - 1) / _ANCHOR_GAMES))

    @cached_property
    def opponents(self) -> Spread:
        """Σ_rows weight · c · (the spread of the row's scores), c being its items' mean 1/games.

        The spread is (θᵢ − θⱼ)² for a match, and for m items the mean of that over the pairs, times
        m/2. With c, every item weighs about 1 in all, however often it played.
        """
        starts = self.lists.starts
        design = self.design
        by_row = csr_array((design.data, design.indices, design.indptr[starts]), self._row_shape)
        inverses = by_row @ (1 / np.where(self.games > 0, self.games, np.inf))
        shares = self.weights * inverses / np.diff(by_row.indptr).clip(1)
        return Spread(design, starts, np.repeat(shares, self.lists.lengths))

    @cached_property
    def is_well_mixed(self) -> bool:
        """Whether opponents are as good as random. The prior's two parts are then redundant."""
        lists = self.lists
        if lists.rest_last or (self.teams is None and lists.lengths.min() == self.n_items):
            return True
        step = len(lists) // (_MIXING_ROWS_PER_ITEM * self.n_items)
        if step > 1 and self.teams is None:
            rows = np.arange(0, len(lists), step)
            if Schedule(lists.take(rows), self.weights[rows]).is_well_mixed:
                return True
        degrees = self.opponents.diagonal
        if not degrees.any():
            return True
        pattern = np.random.default_rng(0).standard_normal(self.n_items) * (degrees > 0)
        inverses = 1 / np.where(degrees > 0, degrees, np.inf)
        for _ in range(_MIXING_STEPS):
            pattern -= degrees @ pattern / degrees.sum()
            pattern /= np.sqrt(degrees @ pattern**2) or 1
            pattern -= inverses * (self.opponents @ pattern)
        return bool(np.sqrt(degrees @ pattern**2) < _MIXED)

    @cached_property
    def layers(self) -> Any:
        """Indicators of the graph's breadth-first layers from one of its ends, or `None`.

        In a ladder, or under matchmaking, each optimiser step passes information on by only one
        layer. Solving exactly for a shift of each layer saves those thousands of steps.
        """
        if self.lists.rest_last:
            return None
        items = self.design.indices
        ends = self.design.indptr[self.lists.starts]
        follows = np.ones(len(items) + 1, bool)
        follows[ends] = False
        at = np.flatnonzero(follows[:-1])
        links = np.ones(len(at), bool), (items[at - 1], items[at])
        graph = coo_array(links, (self.n_items,) * 2).tocsr()
        group = connected_components(graph, directed=False)[1]
        depth = np.zeros(self.n_items)
        for _ in range(2):  # The item farthest from any start is at an end.
            sources = np.empty(group.max() + 1, np.int32)
            order = np.argsort(depth, kind="stable")
            sources[group[order]] = order
            depth = dijkstra(graph, False, sources, unweighted=True, min_only=True)
        if depth.max() < _LEAST_LAYERS:
            return None
        layer = np.unique(group * (depth.max() + 1) + depth, return_inverse=True)[1]
        return membership(layer[:, np.newaxis], layer.max() + 1)

    @cached_property
    def between_layers(self) -> tuple[Any, Any]:
        """The approximate information, and `opponents`, projected onto the layers."""
        typical = Spread(self.design, self.lists.starts, _TYPICAL_CURVATURE * self._entry_weights)
        return typical.matrix(self.layers), self.opponents.matrix(self.layers)

    @property
    def _entry_weights(self) -> Floats:
        return np.repeat(self.weights, self.lists.lengths)

    @property
    def _row_shape(self) -> tuple[int, int]:
        return len(self.lists), self.n_items
