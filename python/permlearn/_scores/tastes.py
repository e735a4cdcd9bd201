"""What a mixed logit has learned of each person, with its forecasts and its errors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._scores import panel, whitening
from permlearn._scores.centring import Centring
from permlearn._scores.contests import Contests
from permlearn._scores.covariance import Covariance, Uncertainty
from permlearn._scores.fitting import FitOptions, untuned
from permlearn._scores.likelihood import chances_of_winning
from permlearn._scores.mixed_logit import MixedLogit, n_draws_for
from permlearn._scores.score_fit import ScoreFit
from permlearn._stored.format import Part
from permlearn._utils.memory import require_memory
from permlearn._utils.sums import sum_by
from permlearn._utils.typing import Floats, Ints

# The work for each person is cubic in the number of tastes.
_MOST_TASTES = 250
# A stray covariate is cut to this many times the usual size. It still decides its contest for
# nearly any coefficient, but no longer gives a few draws a huge gradient.
_LARGEST_STRAY = 20
# A forecast averages over this many draws, which give a chance to about half a percentage point.
_FORECAST_DRAWS = 512


@dataclass(frozen=True, eq=False)
class Tastes(Part, stored_as="tastes"):
    """Item scores, centred, and then coefficients, in the covariates' own units.

    The arrays have a row for each person. A last one, for the population, stands for anyone new.
    """

    n_items: int
    means: Floats
    roots: Floats
    """Each times its transpose is the covariance."""
    mean_covariances: Floats
    """That of the population's estimated means; with clusters, also the sandwich estimate."""
    n_clusters: int

    @property
    def spreads(self) -> Floats:
        """The population's standard deviations."""
        return np.asarray(np.linalg.norm(self.roots[-1], axis=1))

    def uncertainty(self, at: slice) -> Uncertainty:
        plain, *clustered = (Covariance.of_table(one[at, at]) for one in self.mean_covariances)
        return Uncertainty(plain, clustered[0] if clustered else None, self.n_clusters)

    def mean_scores(self, new: Contests, people: Ints) -> Floats:
        """Each entry's expected score. In `people`, an index past the last is someone new."""
        scores = np.empty(len(new.places))
        for block, own in self._blocks(new, people):
            scores[block.entries] = block.design @ self.means[own].ravel()
        return scores

    def chances_of_first(self, new: Contests, people: Ints) -> Floats:
        chances = np.zeros(len(new.places))
        for block, own in self._blocks(new, people):
            total = np.zeros(len(block.entries))
            for scores in self._drawn_scores(block, own):
                total += chances_of_winning(block.likelihood.lists, scores)
            chances[block.entries] = total / _FORECAST_DRAWS
        return chances

    def log_likelihoods(self, new: Contests, people: Ints) -> Floats:
        """Of each contest by itself."""
        values = np.empty(len(new))
        for block, own in self._blocks(new, people):
            total = np.full(len(block.contests), -np.inf)
            for scores in self._drawn_scores(block, own):
                total = np.logaddexp(total, block.likelihood.rows(scores, by_entry=True))
            values[block.contests] = total - np.log(_FORECAST_DRAWS)
        return values

    def _blocks(self, new: Contests, people: Ints) -> Iterator[tuple[panel.Block, Ints]]:
        """Each block, with its people's rows in the arrays."""
        rows, numbers = np.unique(people, return_inverse=True)
        rows = rows.clip(max=len(self.means) - 1)
        for block in panel.blocks(new, new.covariates, numbers, self.n_items, _FORECAST_DRAWS, 1):
            yield block, rows[block.people]

    def _drawn_scores(self, block: panel.Block, rows: Ints) -> Iterator[Floats]:
        [noise] = panel.standard_draws(_FORECAST_DRAWS, self.means.shape[1])
        means = self.means[rows].ravel()
        roots = self.roots[rows].reshape(len(means), -1)
        for offsets in noise @ roots.T:
            yield block.design @ (means + offsets)


class FittedTastes(NamedTuple):
    fit: ScoreFit
    """Its parameters are the population's means."""
    tastes: Tastes
    log_likelihood: float


def fit_tastes(
    contests: Contests, people: Ints, clusters: Ints | None, options: FitOptions, names: pd.Index
) -> FittedTastes:
    """`people` numbers each contest's person, and `clusters` each person's cluster."""
    k = contests.n_items
    n_tastes = k + contests.covariates.shape[1]
    if n_tastes > _MOST_TASTES:
        raise ValueError(
            f"person= takes {_MOST_TASTES} items and coefficients at most; got {n_tastes:,}. Leave "
            "person out, or describe the items by covariates."
        )
    n_people = int(people.max()) + 1
    what = f"Fitting {n_tastes} tastes for each of {n_people:,} people"
    require_memory(32 * n_people * n_tastes**2, what, "Fit a sample of the people.")
    fit = untuned(contests, None, options, names)
    units, scaled = _scaled_covariates(contests)
    blocks = list(panel.blocks(contests, scaled, people, k, n_draws_for(n_tastes), options.threads))
    del scaled
    found = MixedLogit.fitted(blocks, k, n_tastes, None if fit.is_anchored else fit.alpha)

    # From the fit's parameters to those that users see.
    to_shown = np.diag(np.append(np.ones(k), 1 / units))
    if fit.free_groups is not None:
        to_shown[:k, :k] = Centring(fit.free_groups)(np.eye(k))
    mean, covariance, alpha = found.population
    tastes = Tastes(
        k,
        means=np.vstack([found.means, mean]) @ to_shown.T,
        roots=to_shown @ np.concatenate([found.roots, [np.linalg.cholesky(covariance)]]),
        mean_covariances=to_shown @ _mean_covariances(found, clusters) @ to_shown.T,
        n_clusters=0 if clusters is None else int(clusters.max()) + 1,
    )
    scores, coefficients = np.split(tastes.means[-1], [k])
    fit = fit.changed(
        alpha=alpha,
        covariate_basis=np.eye(len(units)),
        parameters={"scores": scores, "covariates": coefficients, "ties": np.empty(0)},
        n_iter=found.n_iter,
        converged=found.converged,
    )
    return FittedTastes(fit, tastes, found.lower_bound())


def _scaled_covariates(contests: Contests) -> tuple[Floats, Floats]:
    """Each covariate's usual size where it varies, and the covariates in those units."""
    centred = whitening.within_contests(contests)
    is_stray = contests.by_entry(whitening.stray_contests(contests, centred))
    ordinary = [column[(column != 0) & ~is_stray] for column in centred.T]
    units = np.array([np.sqrt(np.mean(own**2)) if len(own) else 1.0 for own in ordinary])
    scaled = whitening.whitened_covariates(contests, np.diag(1 / units))
    scaled[is_stray] = scaled[is_stray].clip(-_LARGEST_STRAY, _LARGEST_STRAY)
    return units, scaled


def _mean_covariances(found: MixedLogit, clusters: Ints | None) -> Floats:
    """The covariance of the population's means, from how the people's gradients vary.

    Larger spreads call for larger means, so the spreads' errors count too. A person's gradient is
    Σ⁻¹·(m − μ) in the means, and the diagonal of Σ⁻¹·E[(b − μ)(b − μ)ᵀ] − I in the log spreads.
    """
    mean, covariance, _ = found.population
    n_people, n_tastes = found.means.shape
    prior = np.linalg.inv(covariance)
    offsets = found.means - mean
    by_mean = offsets @ prior
    by_spread = by_mean * offsets + ((prior @ found.roots) * found.roots).sum(axis=2) - 1
    gradients = np.hstack([by_mean, by_spread])
    gradients -= gradients.mean(axis=0)

    # With few people the sum of those outer products is singular. So it is mixed with the
    # information that the means would have if the spreads were known, and with the spreads' prior.
    variances = np.einsum("pij,pkj->ik", found.roots, found.roots)
    expected = np.diag(np.append(np.zeros(n_tastes), np.square(by_spread).sum(axis=0)))
    expected[:n_tastes, :n_tastes] = n_people * prior - prior @ variances @ prior
    share = n_people / (n_people + gradients.shape[1])
    penalties = np.diag(np.append(found.mean_penalties, np.ones(n_tastes)))
    inverse = np.linalg.inv(share * gradients.T @ gradients + (1 - share) * expected + penalties)
    covariances = [inverse]
    if clusters is not None:
        totals = np.column_stack([sum_by(clusters, column) for column in gradients.T])
        meat = totals.T @ totals * len(totals) / (len(totals) - 1)
        covariances.append(inverse @ (meat + penalties) @ inverse)
    return np.array(covariances)[:, :n_tastes, :n_tastes]
