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
    """This and the following have a row for each contest."""
    times: Floats | None
    weights: Floats
    clusters: Ints | None = None

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def has_teams(self) -> bool:
        """Whether an entry is anything but one item, which is in its contest once."""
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
        # Each entry then has a score of its own, and its column only has to be valid.
        lengths = np.diff(self.starts)
        columns = np.arange(len(self.places)) - np.repeat(self.starts[:-1], lengths)
        return Lists(self.starts, columns.astype(np.uint32), self.places, int(lengths.max()))

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.lists, self.weights, self.teams if self.has_teams else None)

    @cached_property
    def groups(self) -> Array | None:
        """The sets of items whose common shift changes no lead; `None` if teams differ in size.

        Items are joined if they fill the same place in two teams of one contest. Drivers and
        constructors are thus two groups.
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
        """Of a value, or a row of them, for each entry."""
        return np.asarray((np.add.reduceat(values, self.starts[:-1]).T / self.lists.lengths).T)
