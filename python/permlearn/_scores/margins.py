"""Margins of victory, as further evidence of the winner's lead.

The result keeps its own likelihood, which fixes the scale of the scores. Given the result,

    E[√margin] = intercept + slope · √(the winner's expected excess)

A side wins if its lead plus logistic noise is above 0. The *excess* is that sum, and its mean among
wins is ln(1 + exp(lead)) / P(win): about 1 for any upset, and about the lead for a clear favourite.
The slope is fitted, so margins whose size is noise get the slope 0 and change nothing.

Routs vary more than close games do. So the root's standard deviation is taken to be in proportion
to its mean μ, which gives the quasi-likelihood −(√margin / μ + ln μ) / dispersion.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from permlearn._scores.optimize import Evaluation
from permlearn._stored.format import Part
from permlearn._utils.typing import Floats, Mask

# A root is capped at this multiple of this quantile, so that a mistyped score counts as a rout.
_CAP_FACTOR = 2
_CAP_QUANTILE = 0.9
# The slope is 0 until it is this many standard errors above 0, and is shrunk less and less beyond.
_CLEAR_SLOPE = 2
# The scores' own uncertainty may account for all but this share of the residual variance.
_LEAST_NOISE_SHARE = 0.25
# The expected root of an upset is at least this share of the mean root.
_LEAST_UPSET = 0.1
# The other evidence is taken to give at least this share of a lead's precision.
_LEAST_OTHER_SHARE = 0.05
# Below this lead the excess is 1 to nine digits, and its formula would end in 0 / 0.
_LEAST_LEAD = -20


@dataclass(frozen=True)
class MarginModel(Part, stored_as="margin_model"):
    intercept: float = 1.0
    slope: float = 0.0
    dispersion: float = 1.0

    @property
    def strength(self) -> float:
        """In proportion to the information that an upset's margin has about its lead."""
        return (self.slope / (self.intercept + self.slope)) ** 2 / self.dispersion


@dataclass(frozen=True, eq=False)
class Margins:
    """The likelihood of the margins, as a function of each winner's lead."""

    roots: Floats
    """NaN for a match with no margin."""
    model: MarginModel

    @classmethod
    def of_sizes(cls, sizes: Floats, model: MarginModel) -> "Margins":
        roots = np.sqrt(sizes)
        cap = _CAP_FACTOR * np.quantile(roots[roots > 0], _CAP_QUANTILE)
        return cls(np.minimum(roots, cap), model)

    def evaluate(self, leads: Floats, weights: Floats) -> Evaluation:
        """The log-likelihood up to a constant, with its gradient and information in each lead."""
        excess, rates = _root_excess(leads)
        model = self.model
        means = model.intercept + model.slope * excess
        ratios = np.where(self._is_known, self.roots / means, 0)
        precisions = weights * self._is_known / model.dispersion
        rates *= model.slope / means
        value = -float(precisions @ (ratios + np.log(means)))
        return Evaluation(value, precisions * (ratios - 1) * rates, precisions * rates**2)

    def refitted(self, leads: Floats, variances: Floats, weights: Floats) -> "Margins":
        """Fit the model again, given each lead's posterior mean and variance.

        A fitted lead has followed its own margin, so regressing on it would find a slope in pure
        noise. Dividing that margin's normal factor out of the posterior gives the lead as the other
        evidence has it: its precision is less by the factor's curvature, and its mean by the
        factor's gradient times the new variance.
        """
        _, gradients, curvatures = self.evaluate(leads, weights)
        variances = variances / (1 - variances * curvatures).clip(_LEAST_OTHER_SHARE)
        known = self._is_known & (weights > 0)
        excess, rates = _root_excess((leads - variances * gradients)[known])
        roots = self.roots[known]
        weights = weights[known]
        # With the weights of the quasi-likelihood, the margins have no pull on the scores' scale.
        shares = weights / (self.model.intercept + self.model.slope * excess) ** 2
        shares /= shares.sum()
        mean_excess = shares @ excess
        mean_root = shares @ roots
        excess_variance = shares @ (excess - mean_excess) ** 2
        covariance = shares @ ((excess - mean_excess) * (roots - mean_root))
        # Without a true slope, the squared correlation times the count is about χ² with 1 degree.
        by_chance = excess_variance * (shares @ (roots - mean_root) ** 2) / weights.sum()
        if covariance <= 0 or covariance**2 <= _CLEAR_SLOPE**2 * by_chance:
            return replace(self, model=MarginModel())
        slope = covariance / excess_variance * (1 - _CLEAR_SLOPE**2 * by_chance / covariance**2)
        slope = min(slope, (1 - _LEAST_UPSET) * mean_root / (mean_excess - 1))
        intercept = mean_root - slope * mean_excess
        means = intercept + slope * excess
        residual = np.average((roots / means - 1) ** 2, weights=weights)
        of_leads = np.average((slope * rates / means) ** 2 * variances[known], weights=weights)
        dispersion = max(residual - of_leads, _LEAST_NOISE_SHARE * residual)
        return replace(self, model=MarginModel(float(intercept), float(slope), float(dispersion)))

    @cached_property
    def _is_known(self) -> Mask:
        return np.asarray(~np.isnan(self.roots))


def _root_excess(leads: Floats) -> tuple[Floats, Floats]:
    """The root of the winner's expected excess, and its derivative in the lead."""
    leads = leads.clip(_LEAST_LEAD)
    wins = expit(leads)
    excess = np.logaddexp(0, leads) / wins
    roots = np.sqrt(excess)
    return roots, (1 - excess * (1 - wins)) / (2 * roots)


def vary(sizes: Floats) -> bool:
    """Whether the margins differ. If they all have one size, they only restate the results."""
    known = sizes[~np.isnan(sizes)]
    return bool(len(known) and np.ptp(known) > 0)
