"""Fits the mixed logit, in which each person's tastes b come from a population N(μ, Σ).

Each person's posterior is approximated by the nearest normal, N(m, V) (variational Bayes). That
amounts to replacing their log-likelihood by a quadratic, hᵀb − bᵀΛb / 2, whose gradient and Hessian
are the true ones averaged over N(m, V). Those at the mode would leave μ and Σ far too small.

A round averages the likelihood's gradient g over draws b = m + L·z, where L·Lᵀ = V. By Stein's
lemma the mean of z·gᵀ is −Lᵀ·Λ, so no Hessian is needed. With the quadratics fixed, μ and Σ are
then those of a linear mixed model.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from permlearn._scores.panel import Block, standard_draws
from permlearn._utils.typing import Floats

# Each person gets this many draws, or this many for each taste if that is more. They take turns
# with this many sets of draws, so that the errors of one set do not bias the population.
_LEAST_DRAWS = 24
_DRAWS_PER_TASTE = 3
_N_SETS = 64
# A round moves a person's quadratic at most this share of the way. Where their choices are nearly
# certain it would swing back and forth, so their step is then halved, and slowly recovers.
_LONGEST_STEP = 0.8
_SHORTEST_STEP = 0.05
_RECOVERY = 1.2
# The fit has converged when no mean or spread changes by this much in a round, or by this share of
# a spread that is above 1.
_SETTLED = 1e-3
_MOST_ROUNDS = 500
# The prior on Σ is one more person, whose tastes have this variance. It keeps Σ invertible.
_PRIOR_VARIANCE = 0.02
# Correlations are many and poorly known. So for each taste, the prior also has this many people
# with the population's variances and no correlation.
_UNCORRELATED_PER_TASTE = 1
# The prior precision of a mean, which keeps it finite where the choices would separate.
_FAINT_ALPHA = 0.01
# The fit starts from tastes of this standard deviation: a moderate one on the logit scale.
_FIRST_SPREAD = 0.5


def n_draws_for(n_tastes: int) -> int:
    """An even number, since the draws come in opposite pairs."""
    return max(_LEAST_DRAWS, 2 * math.ceil(_DRAWS_PER_TASTE * n_tastes / 2))


class Population(NamedTuple):
    mean: Floats
    covariance: Floats
    alpha: float
    """The prior precision of an item's mean score."""


@dataclass
class MixedLogit:
    """The state of a fit. The arrays have a row for each person."""

    blocks: list[Block]
    n_items: int
    tunes_alpha: bool
    population: Population
    means: Floats
    roots: Floats
    """Each L."""
    precisions: Floats
    """Each Λ."""
    shifts: Floats
    """Each h."""
    steps: Floats
    moves: Floats
    """How each m changed in the last round."""
    n_iter: int = 0
    converged: bool = False
    expected_log_likelihood: float = 0.0

    @classmethod
    def fitted(
        cls, blocks: list[Block], n_items: int, n_tastes: int, alpha: float | None
    ) -> "MixedLogit":
        """If `alpha` is `None`, it is tuned."""
        n_people = blocks[-1].people.stop
        identity = np.eye(n_tastes)
        state = cls(
            blocks,
            n_items,
            tunes_alpha=alpha is None,
            population=Population(
                np.zeros(n_tastes), identity * _FIRST_SPREAD**2, 1.0 if alpha is None else alpha
            ),
            means=np.zeros((n_people, n_tastes)),
            roots=np.tile(identity * _FIRST_SPREAD, (n_people, 1, 1)),
            precisions=np.zeros((n_people, n_tastes, n_tastes)),
            shifts=np.zeros((n_people, n_tastes)),
            steps=np.ones(n_people),
            moves=np.zeros((n_people, n_tastes)),
        )
        while not state.converged and state.n_iter < _MOST_ROUNDS:
            state._round()
        return state

    @property
    def mean_penalties(self) -> Floats:
        """The prior precision of each of the population's means."""
        penalties = np.full(self.means.shape[1], _FAINT_ALPHA)
        penalties[: self.n_items] += self.population.alpha
        return penalties

    def lower_bound(self) -> float:
        """Of the log-likelihood with the tastes integrated out: E[ln P] − KL(posterior ‖ prior)."""
        mean, covariance, _ = self.population
        offsets = self.means - mean
        scatter = offsets.T @ offsets + np.einsum("pij,pkj->ik", self.roots, self.roots)
        log_ratios = np.linalg.slogdet(covariance)[1] - 2 * np.linalg.slogdet(self.roots)[1]
        divergence = (
            np.trace(np.linalg.solve(covariance, scatter)) - offsets.size + log_ratios.sum()
        )
        return float(self.expected_log_likelihood - divergence / 2)

    def _round(self) -> None:
        self.expected_log_likelihood = sum(map(self._update_quadratics, self.blocks))
        before = self.population
        self.population = self._best_population()
        earlier_means = self.means.copy()
        self._update_posteriors()
        moves = self.means - earlier_means
        swings = (moves * self.moves).sum(axis=1) < -np.square(self.moves).sum(axis=1) / 2
        steps = np.where(swings, self.steps / 2, self.steps * _RECOVERY)
        self.steps = steps.clip(_SHORTEST_STEP, _LONGEST_STEP)
        self.moves = moves
        self.n_iter += 1
        old, new = (np.sqrt(one.covariance.diagonal()) for one in (before, self.population))
        changes = np.maximum(abs(new - old), abs(self.population.mean - before.mean))
        self.converged = bool((changes < _SETTLED * np.maximum(new, 1)).all())

    def _update_quadratics(self, block: Block) -> float:
        """Returns the block's expected log-likelihood."""
        people = block.people
        means = self.means[people]
        roots = self.roots[people]
        n_tastes = means.shape[1]
        sets = standard_draws(n_draws_for(n_tastes), n_tastes, _N_SETS)
        noise = sets[np.arange(people.start, people.stop) % _N_SETS]
        draws = (means[:, np.newaxis] + noise @ _transposed(roots)).transpose(1, 0, 2)
        gradients = np.empty(draws.shape)
        transposed = block.design.T
        total = 0.0
        for tastes, gradient in zip(draws, gradients, strict=True):
            found = block.likelihood.evaluate(block.design @ tastes.ravel(), by_entry=True)
            gradient.flat = transposed @ found.gradient
            total += found.value

        # This is Lᵀ·Λ·L. The draws' errors leave it not quite symmetric and positive.
        whitened = -(_transposed(noise) @ gradients.transpose(1, 0, 2)) @ roots / len(draws)
        spectra, axes = np.linalg.eigh((whitened + _transposed(whitened)) / 2)
        factors = np.linalg.solve(
            _transposed(roots), axes * np.sqrt(spectra.clip(0))[:, np.newaxis]
        )
        precisions = factors @ _transposed(factors)
        shifts = gradients.mean(axis=0) + _times(precisions, means)
        steps = self.steps[people, np.newaxis]
        self.precisions[people] += steps[..., np.newaxis] * (precisions - self.precisions[people])
        self.shifts[people] += steps * (shifts - self.shifts[people])
        return total / len(draws)

    def _best_population(self) -> Population:
        """The best μ for the present Σ, and then a step toward the best Σ.

        At the best Σ, the scatter of the posterior means equals Σ_people (Σ − V), the part of the
        population's covariance that the data resolve. Scaling Σ by their ratio is MacKay's update.
        Plain EM takes tens of times as many steps where the data say little about a taste.
        """
        _, covariance, alpha = self.population
        n_people, n_tastes = self.means.shape
        prior = np.linalg.inv(covariance)
        # This array is free until the posteriors are updated.
        variances = self.roots
        for block in self.blocks:
            variances[block.people] = np.linalg.inv(prior + self.precisions[block.people])
        resolved = n_people * covariance - variances.sum(axis=0)
        # With m = V·(h + Σ⁻¹·μ), the best μ has Σ⁻¹·Σ_people (m − μ) equal to its prior's pull.
        information = prior @ resolved @ prior + np.diag(self.mean_penalties)
        mean = np.linalg.solve(information, prior @ _times(variances, self.shifts).sum(axis=0))
        offsets = _times(variances, self.shifts + prior @ mean) - mean

        n_uncorrelated = _UNCORRELATED_PER_TASTE * n_tastes
        scatter = offsets.T @ offsets
        scatter += np.diag(n_uncorrelated * covariance.diagonal() + _PRIOR_VARIANCE)
        resolved += (n_uncorrelated + 1) * covariance
        root = np.linalg.cholesky(covariance)
        inverse = np.linalg.inv(root)
        spectrum, axes = np.linalg.eigh(inverse @ resolved @ inverse.T)
        scaling = root @ (axes / np.sqrt(spectrum)) @ axes.T @ inverse
        if self.tunes_alpha and self.n_items:
            scores = mean[: self.n_items]
            alpha = float(self.n_items / (scores @ scores + 1))
        return Population(mean, scaling @ scatter @ scaling.T, alpha)

    def _update_posteriors(self) -> None:
        mean, covariance, _ = self.population
        prior = np.linalg.inv(covariance)
        for people in (block.people for block in self.blocks):
            variances = np.linalg.inv(prior + self.precisions[people])
            self.means[people] = _times(variances, self.shifts[people] + prior @ mean)
            self.roots[people] = np.linalg.cholesky(variances)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("pij,pj->pi", matrices, vectors))


def _transposed(matrices: Floats) -> Floats:
    return matrices.swapaxes(1, 2)
