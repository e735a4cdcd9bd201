"""Centres the scores, since the likelihood identifies only their differences."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from permlearn._utils.typing import Array, Floats


class Centring:
    """Subtracts from each group of parameters the mean of its `reference` ones, by default all.

    It takes a vector, or a table with a vector in each column.
    """

    def __init__(self, groups: Array, reference: Array | slice = slice(None)) -> None:
        self.groups = groups
        self.reference = reference
        self._means: Any = None
        if groups.any():
            members = np.arange(len(groups))[reference]
            own = groups[members]
            shape = groups.max() + 1, len(groups)
            self._means = csr_array((1 / np.bincount(own)[own], (own, members)), shape)

    def __call__(self, x: Floats) -> Floats:
        if self._means is None:
            return np.asarray(x - x[self.reference].mean(axis=0))
        return np.asarray(x - (self._means @ x)[self.groups])
