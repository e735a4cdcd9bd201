"""How a score moves with time: as an Ornstein–Uhlenbeck process around the prior's mean, 0.

Over a time t, a score shrinks by the factor φ = exp(−reversion · t), and gains noise of the
variance drift² · (1 − φ²) / (2 · reversion). With no reversion that is drift² · t, a random walk.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import exprel

from permlearn._utils.typing import Array, Floats


@dataclass(frozen=True)
class Motion:
    drift: float = 0.0
    reversion: float = 0.0

    def decay(self, passed: Floats) -> Floats:
        return np.asarray(np.exp(-self.reversion * passed))

    def variance(self, passed: Floats) -> Floats:
        return np.asarray(self.drift**2 * passed * exprel(-2 * self.reversion * passed))


@dataclass(frozen=True, eq=False)
class Walk:
    """The scores in order of item, and then of the periods in which it played."""

    items: Array
    gaps: Floats
    """The time from each score to the next. It means nothing after an item's last score."""

    @cached_property
    def is_link(self) -> Array:
        """Whether each score but the last is followed by another of its item."""
        return np.asarray(np.diff(self.items) == 0)

    @cached_property
    def debuts(self) -> Array:
        return np.append(0, np.flatnonzero(~self.is_link) + 1)

    @cached_property
    def latest(self) -> Array:
        return np.asarray(np.append(self.debuts[1:], len(self.items)) - 1)
