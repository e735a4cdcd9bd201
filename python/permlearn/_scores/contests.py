"""Matches, races or choices as plain arrays, and the objective that fits them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from permlearn._core.lists import Lists
from permlearn._scores.schedule import Schedule
from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Contests(Part, stored_as="contests"):
    """An *entry* is one side of a match, or one alternative. Each contest lists its best first."""

    starts: Ints
    places: Array
    teams: Array
    """A row for each entry, with its items. An empty place is −1."""
    n_items: int
    covariates: Floats
    """A row for each entry."""
    by_item: Floats
    """This field and the following ones have a row for each contest."""
    times: Floats | None
    weights: Floats
    clusters: Ints | None = None

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def has_teams(self) -> bool:
        """Whether any entry is not exactly one item, or an item is in a contest twice."""
        if self.teams.shape[1] != 1 or self.teams.min() < 0:
            return True
        lengths = np.diff(self.starts)
        if (lengths == 2).all():
            return bool((self.teams[::2] == self.teams[1::2]).any())
        keys = np.repeat(np.arange(len(self)), lengths) * self.n_items + self.teams[:, 0]
        return bool((np.diff(np.sort(keys)) == 0).any())

    @cached_property
    def lists(self) -> Lists:
        if not self.has_teams:
            return Lists(self.starts, self.teams[:, 0].astype(np.uint32), self.places, self.n_items)
        # With teams, scores are computed for each entry, so its item index is only a placeholder.
        lengths = np.diff(self.starts)
        columns = np.arange(len(self.places)) - np.repeat(self.starts[:-1], lengths)
        return Lists(self.starts, columns.astype(np.uint32), self.places, int(lengths.max()))

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.lists, self.weights, self.teams if self.has_teams else None)

    @cached_property
    def groups(self) -> Array | None:
        """Groups of items whose scores can shift together without changing any probability.

        Items are in one group if they fill the same slot in two teams of a contest, so drivers and
        constructors are two groups. It is `None` if teams differ in size.
        """
        if self.teams.min() < 0:
            return None
        at = np.flatnonzero(self.lists.rows[1:] == self.lists.rows[:-1])
        ends = self.teams[at].ravel(), self.teams[at + 1].ravel()
        graph = coo_array((np.ones(len(ends[0]), bool), ends), (self.n_items,) * 2)
        return np.asarray(connected_components(graph, directed=False)[1], np.int64)

    def by_entry(self, values: Array) -> Array:
        return np.repeat(values, self.lists.lengths, axis=0)

    def contest_means(self, values: Floats) -> Floats:
        """The mean over each contest's entries. `values` has a number or a row for each entry."""
        return np.asarray((np.add.reduceat(values, self.starts[:-1]).T / self.lists.lengths).T)
