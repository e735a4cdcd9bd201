"""The normal prior on the items' scores, as a quadratic penalty.

With θ the scores, or with time each item's first score, twice the penalty is

    alpha · Σ θᵢ²  +  Σ anchorᵢ · (θᵢ − mean θ)²  +  opponent_alpha · (spread within the rows)
                   +  Σ (a score − what the one before leads to expect)² / that step's variance

The first part pulls every score to the mean, and the third toward its opponents' scores. Where
opponents are of similar strength, alpha must be near 0, so anchors shrink the rarely seen items.
The last part is the process of `walk`.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpttrf, dpttrs, dtbtrs
from scipy.sparse import csc_array, diags_array
from scipy.sparse.linalg import splu

from permlearn._scores.centring import Centring
from permlearn._scores.optimize import Preconditioner, by_diagonal
from permlearn._scores.schedule import Schedule
from permlearn._scores.walk import Motion, Walk
from permlearn._utils.floats import TINY
from permlearn._utils.typing import Array, Floats

# Added to the diagonal, so that a matrix that is singular along a common shift can be factorised.
_JITTER = 1e-9


@dataclass(frozen=True, eq=False)
class Prior:
    schedule: Schedule
    groups: Array | None
    """The groups of items whose level the likelihood ignores; `None` if there are none."""
    alpha: float
    opponent_alpha: float = 0.0
    is_anchored: bool = False
    walk: Walk | None = None
    motion: Motion = field(default_factory=Motion)

    @property
    def size(self) -> int:
        return self.schedule.n_items if self.walk is None else len(self.walk.items)

    @property
    def debuts(self) -> Array | slice:
        return slice(None) if self.walk is None else self.walk.debuts

    @property
    def has_free_levels(self) -> bool:
        """Scores that revert do so toward 0, which fixes their level."""
        return self.groups is not None and not self.motion.reversion

    @cached_property
    def item_precisions(self) -> Floats:
        return self.alpha + self._anchors

    @cached_property
    def diagonal(self) -> Floats:
        diagonal = np.zeros(self.size)
        if self.walk is not None:
            diagonal[1:] += self._link_precisions
            diagonal[:-1] += self._link_precisions * self._decays**2
        diagonal[self.debuts] += self.item_precisions
        if self.opponent_alpha:
            diagonal[self.debuts] += self.opponent_alpha * self.schedule.opponents.diagonal
        return np.asarray(diagonal)

    def __matmul__(self, x: Floats) -> Floats:
        """The penalty's gradient at x, or at each of its columns."""
        first = x[self.debuts]
        centred = self._centre_items(first)
        # The optimum is centred anyway. Penalising centred scores saves the steps that would find
        # each group's level.
        pulls = self.alpha * (centred if self.has_free_levels else first)
        if self.is_anchored:
            pulls += self._centre_items((centred.T * self._anchors).T)
        if self.opponent_alpha:
            pulls += self.opponent_alpha * (self.schedule.opponents @ first)
        if self.walk is None:
            return np.asarray(pulls)
        gradient = self.along_links(x)
        gradient[self.debuts] += pulls
        return gradient

    def along_links(self, x: Floats) -> Floats:
        """The gradient of the part of the penalty that joins each score to the next."""
        steps = x[1:].T - self._decays * x[:-1].T
        return self._from_links(steps * self._link_precisions)

    def histories(self, debuts: Floats, noise: Floats) -> Floats:
        """Columns of scores that run on from these first scores, by standard normal `noise`."""
        assert self.walk is not None
        steps = noise * np.sqrt(np.append(0, self.motion.variance(self.walk.gaps)))[:, np.newaxis]
        steps[self.debuts] = debuts
        # Each score is its step plus the decayed score before it: a bidiagonal system.
        bands = np.array([np.ones(self.size), np.append(-self._decays, 0)])
        return np.asarray(dtbtrs(bands, steps, uplo="L")[0])

    def matrix(self) -> Floats:
        table = replace(self, opponent_alpha=0) @ np.eye(self.size)
        if self.opponent_alpha:
            first = np.arange(self.size)[self.debuts]
            spread = self.schedule.opponents.matrix().toarray()
            table[np.ix_(first, first)] += self.opponent_alpha * spread
        return table

    def noise(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Draw columns of noise whose covariance is the penalty's matrix."""
        own = rng.standard_normal((self.schedule.n_items, n_draws))
        if self.motion.reversion:
            # Anchors act within their group, and only alpha acts on its level.
            own = self._centre_items(own * np.sqrt(self._anchors)[:, np.newaxis])
            own += np.sqrt(self.alpha) * rng.standard_normal(own.shape)
        else:
            own *= np.sqrt(self.item_precisions)[:, np.newaxis]
            own = own if self.groups is None else self._centre_items(own)
        if self.opponent_alpha:
            own += np.sqrt(self.opponent_alpha) * self.schedule.opponents.noise(n_draws, rng)
        links = rng.standard_normal((self.size - 1, n_draws))
        noise = self._from_links(links.T * np.sqrt(self._link_precisions))
        noise[self.debuts] += own
        return noise

    def centred(self, x: Floats) -> Floats:
        """With the mean of each group's first scores at 0, where the level is free."""
        return self._centre_all(x) if self.has_free_levels else x

    def within_items(self, curvature: Floats) -> Preconditioner:
        """A block-diagonal preconditioner: it solves for each item's scores, with the others fixed.

        `curvature` is the diagonal of the negated Hessian, penalty included.
        """
        if self.walk is None:
            return by_diagonal(curvature)
        factor = dpttrf(curvature * (1 + _JITTER) + TINY, self._off_diagonal)[:2]
        return lambda vector: dpttrs(*factor, vector)[0].reshape(vector.shape)

    def variances_within_items(self, curvature: Floats) -> Floats:
        """The diagonal of the inverse that `within_items` applies.

        An item's block is tridiagonal. Eliminating it forward and backward gives each score two
        pivots. Both include its own diagonal entry, so their sum less that entry is its marginal
        precision.
        """
        diagonal = curvature * (1 + _JITTER) + TINY
        forward = dpttrf(diagonal, self._off_diagonal)[0]
        backward = dpttrf(diagonal[::-1], self._off_diagonal[::-1])[0]
        return np.asarray(1 / (forward + backward[::-1] - diagonal))

    def with_layers(self, solve: Preconditioner, has_data: bool = True) -> Preconditioner:
        """Add a coarse correction: an exact solve for a shift of each of `Schedule.layers`."""
        if self.schedule.layers is None:
            return solve
        layers = self._layers
        coarse = self._coarse if has_data else self._factorise_layers(0)
        return lambda vector: self.centred(solve(vector) + layers @ coarse.solve(layers.T @ vector))

    @cached_property
    def _link_precisions(self) -> Floats:
        """The prior precision of the step from each score to the next; 0 between two items."""
        if self.walk is None:
            return np.zeros(self.size - 1)
        return np.asarray(self.walk.is_link / self.motion.variance(self.walk.gaps))

    @cached_property
    def _decays(self) -> Floats:
        if self.walk is None:
            return np.zeros(self.size - 1)
        return np.asarray(self.walk.is_link * self.motion.decay(self.walk.gaps))

    @cached_property
    def _off_diagonal(self) -> Floats:
        return -self._link_precisions * self._decays

    def _from_links(self, forces: Floats) -> Floats:
        """Each link's force acts on its later score and, decayed and reversed, on its earlier one.

        `forces` has the links along its last axis, and the result has the scores along its first.
        """
        total = np.zeros((self.size, *forces.shape[:-1]))
        total[1:] = forces.T
        total[:-1] -= (self._decays * forces).T
        return total

    @cached_property
    def _layers(self) -> Any:
        return self.schedule.layers if self.walk is None else self.schedule.layers[self.walk.items]

    @cached_property
    def _coarse(self) -> Any:
        return self._factorise_layers(1)

    def _factorise_layers(self, data_share: float) -> Any:
        data, opponents = self.schedule.between_layers
        matrix = data_share * data + self.opponent_alpha * opponents
        own = self.schedule.layers.T @ self.item_precisions + _JITTER * matrix.diagonal()
        if self.motion.reversion:
            own += self._layers.T @ self.along_links(np.ones(self.size))
        return splu(csc_array(matrix + diags_array(np.where(own > 0, own, 1))))

    @cached_property
    def _anchors(self) -> Floats:
        if not self.is_anchored:
            return np.zeros(self.schedule.n_items)
        if self.walk is None:
            return self.schedule.anchors
        # With time, most forecasts involve a recent item, and alpha plus its anchor would shrink it
        # too much. So alpha counts toward the anchor.
        return (self.schedule.anchors - self.alpha).clip(0)

    @cached_property
    def _centre_items(self) -> Centring:
        return Centring(
            np.zeros(self.schedule.n_items, int) if self.groups is None else self.groups
        )

    @cached_property
    def _centre_all(self) -> Centring:
        if self.walk is None:
            return self._centre_items
        return Centring(self._centre_items.groups[self.walk.items], self.debuts)
