"""Categories as one-hot columns."""

from dataclasses import dataclass

import numpy as np

from permlearn._stored.format import Part
from permlearn._tables.names import Names
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Floats, Ints

MOST_CATEGORIES = 50


@dataclass(frozen=True, eq=False)
class Categories(Part, stored_as="categories"):
    """Each name has a column, but for the rarest, which share the last. A gap is the empty name."""

    names: Names
    columns: Ints

    @classmethod
    def learn(cls, labels: list[str], weights: Floats) -> "Categories":
        names = Names.learn(labels, weights)
        totals = sum_by(names.find(labels) + 1, weights, len(names) + 1)[1:]
        own = np.sort(np.argsort(-totals, kind="stable")[: MOST_CATEGORIES - 1])
        columns = np.full(len(names), MOST_CATEGORIES - 1)
        columns[own] = np.arange(len(own))
        return cls(names, columns)

    @property
    def width(self) -> int:
        return int(self.columns.max(initial=-1)) + 1

    def find(self, labels: list[str]) -> Ints:
        """Each label's column, or −1 if training saw it in no spelling."""
        return np.asarray(np.append(self.columns, [-1])[self.names.find(labels)])

    def labels(self) -> list[str]:
        by_column = dict(zip(self.columns.tolist(), self.names.names, strict=True))
        by_column[MOST_CATEGORIES - 1] = "other"
        return [by_column[column] or "missing" for column in range(self.width)]
