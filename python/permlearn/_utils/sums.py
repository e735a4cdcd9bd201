"""Sums by group."""

import numpy as np

from permlearn._utils.typing import Array, Floats


def sum_by(groups: Array, values: Array, n_groups: int = 0) -> Floats:
    """`numpy.bincount` with weights, but always floats: for empty input it would give integers."""
    return np.bincount(groups, values, n_groups).astype(float, copy=False)
