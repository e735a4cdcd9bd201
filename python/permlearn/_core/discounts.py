"""The named weights of positions."""

import numpy as np

from permlearn._utils.typing import Floats


def named_discount(name: str, n_items: int) -> Floats:
    """For the positions a from 1: "linear" is K − a, "log" 1/log₂(a+1), "hyperbolic" 1/(a+1)."""
    after = np.arange(2.0, n_items + 2)
    if name == "linear":
        return n_items + 1 - after
    return np.asarray(1 / (np.log2(after) if name == "log" else after))
