"""Rankings, matches, races or choices as plain arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from permlearn._core.lists import Lists
from permlearn._scores.schedule import Schedule
from permlearn._stored.format import Part
from permlearn._utils.typing import Array, Floats, Ints

# A fit keeps its rows for the standard errors. These fields are stored in the fewest bytes that
# hold them, and get these types back.
_PACKED = {"places": np.uint32, "teams": np.int32, "weights": np.float64}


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
    """This field and the following arrays have a row for each contest."""
    weights: Floats
    times: Floats | None = None
    margins: Floats | None = None
    """The size of each match's margin of victory, or NaN."""
    rest_last: bool = False
    """Whether the items that a contest leaves out are tied last."""

    @classmethod
    def of_rankings(cls, lists: Lists, weights: Floats) -> "Contests":
        contests = cls(
            lists.starts,
            lists.places,
            teams=lists.columns.view(np.int32)[:, np.newaxis],
            n_items=lists.n_items,
            covariates=np.empty((len(lists.columns), 0)),
            by_item=np.empty((len(lists), 0)),
            weights=weights,
            rest_last=lists.rest_last,
        )
        # Checked rankings repeat no item, which would take a sort to find out.
        vars(contests).update(has_teams=False, lists=replace(lists, index=None))
        return contests

    def __len__(self) -> int:
        return len(self.starts) - 1

    def with_weights(self, weights: Floats) -> "Contests":
        other = replace(self, weights=weights)
        vars(other).update(has_teams=self.has_teams, lists=self.lists)
        return other

    @cached_property
    def has_teams(self) -> bool:
        """Whether any entry is not exactly one item, or an item is in a contest twice."""
        if self.teams.shape[1] != 1 or self.teams.min(initial=0) < 0:
            return True
        lengths = np.diff(self.starts)
        if (lengths == 2).all():
            return bool((self.teams[::2] == self.teams[1::2]).any())
        keys = np.repeat(np.arange(len(self)), lengths) * self.n_items + self.teams[:, 0]
        return bool((np.diff(np.sort(keys)) == 0).any())

    @cached_property
    def lists(self) -> Lists:
        if not self.has_teams:
            items = self.teams[:, 0].astype(np.uint32)
            return Lists(self.starts, items, self.places, self.n_items, self.rest_last)
        # With teams, scores are computed for each entry, so its item index is only a placeholder.
        lengths = np.diff(self.starts)
        columns = np.arange(len(self.places)) - np.repeat(self.starts[:-1], lengths)
        return Lists(self.starts, columns.astype(np.uint32), self.places, int(lengths.max()))

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.lists, self.weights, self.teams if self.has_teams else None)

    def team_groups(self) -> Array | None:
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

    @cached_property
    def last_played(self) -> Floats:
        """The time of each item's last contest."""
        assert self.times is not None
        entries, slots = np.nonzero(self.teams >= 0)
        latest = np.full(self.n_items, -np.inf)
        np.maximum.at(latest, self.teams[entries, slots], self.by_entry(self.times)[entries])
        return latest

    def by_entry(self, values: Array) -> Array:
        return np.repeat(values, self.lists.lengths, axis=0)

    def contest_means(self, values: Floats) -> Floats:
        """The mean over each contest's entries. `values` has a number or a row for each entry."""
        totals = np.add.reduceat(values, self.starts[:-1])
        return np.asarray((totals.T / self.lists.lengths).T)

    def _state(self) -> dict[str, Any]:
        state = super()._state()
        state["lengths"] = _packed(np.diff(state.pop("starts")))
        return state | {name: _packed(state[name]) for name in _PACKED}

    def _restore(self, state: dict[str, Any]) -> None:
        state["starts"] = np.append(0, state.pop("lengths").cumsum(dtype=np.int64))
        unpacked = {name: state[name].astype(dtype) for name, dtype in _PACKED.items()}
        super()._restore(state | unpacked)


def _packed(values: Array) -> Array:
    for dtype in (np.int8, np.int16):
        small = values.clip(max=np.iinfo(dtype).max).astype(dtype)
        if (small == values).all():
            return small
    return values
