"""Sums by group."""

import numpy as np

from permlearn._utils.typing import Array, Floats


def sum_by(groups: Array, values: Array, n_groups: int = 0) -> Floats:
    """`numpy.bincount` with weights, which alone gives integers for an empty input."""
    return np.bincount(groups, values, n_groups).astype(float, copy=False)
