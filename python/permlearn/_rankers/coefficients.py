"""A linear score model's coefficients and their errors, in the units of the user's columns."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array

from permlearn._rankers.regressors.scores import ScoreRegressor
from permlearn._scores.covariance import exact_uncertainty
from permlearn._scores.objective import is_unpenalised
from permlearn._tables.encoder import FeatureEncoder
from permlearn._utils.typing import Floats, Mask


def listed_names(columns: list[str], encoder: FeatureEncoder | None) -> list[str]:
    """The encoded features' names, with each identifier in its place among the numbers."""
    if encoder is None:
        return columns
    is_encoded = _is_encoded(encoder)
    names = np.empty(len(is_encoded), object)
    names[is_encoded] = encoder.feature_names(columns)
    names[~is_encoded] = list(compress(columns, encoder.is_ignored))
    return list(names)


def _is_encoded(encoder: FeatureEncoder) -> Mask:
    """Which of the listed names are features, and not identifiers."""
    places = np.searchsorted(encoder.owners, np.flatnonzero(encoder.is_ignored))
    return np.insert(np.ones(len(encoder.sources()), bool), places, False)


@dataclass(frozen=True)
class Coefficients:
    model: ScoreRegressor
    encoder: FeatureEncoder | None
    threads: int

    def intercepts(self) -> Floats:
        return np.ravel(self._to_own_units[[0]] @ self.model.coefficients)

    def slopes(self) -> Floats:
        return self._listed((self._to_own_units[1:] @ self.model.coefficients).T)

    @property
    def slope_errors(self) -> Floats:
        return self._listed(self.errors[:, 1:])

    @cached_property
    def errors(self) -> Floats:
        """For each item, the standard errors of its intercept and then of its slopes."""
        model = self.model
        assert model.training is not None
        weights = model.training["weights"]
        units = self._to_own_units.toarray()
        n_sets, k = model.coefficients.shape
        is_free = is_unpenalised(model.alpha, weights)
        # The one-hot columns of a category sum to 1, and their coefficients are centred.
        n_sums = 0 if self.encoder is None else len(self.encoder.categories)
        if is_free and n_sets + n_sums < len(units):
            raise ValueError(
                "Some features are constant or repeat each other, so there are no standard "
                "errors. Leave them out, or pass an alpha above 0."
            )
        lists = model.training["rankings"]._lists
        logit = model.logit(model.training["features"], lists, weights, self.threads)
        parameters = np.append(model.coefficients, np.log(list(model.tie_weights.values())))
        objective = logit.objective(0 if is_free else model.alpha / model.unit)
        covariance = exact_uncertainty(objective, parameters).plain.take(slice(n_sets * k))
        table = covariance.matrix().reshape(n_sets, k, n_sets, k)
        variances = np.einsum("fa,akbk,fb->kf", units, table, units, optimize=True) / model.unit
        if n_sets < len(units) and not is_free:
            # In directions that the data do not span, a coefficient's variance comes from the
            # penalty alone.
            steps = model.features
            spare = np.vstack([-steps.origin, np.eye(len(units) - 1)]) / steps.scale
            spare -= spare @ steps.axes @ steps.axes.T
            variances += (spare**2).sum(axis=1) * (1 - 1 / k) / model.alpha
        return np.asarray(np.sqrt(variances.clip(0)))

    @cached_property
    def _to_own_units(self) -> Any:
        """The matrix from the logit's coefficients to the units of the encoded features."""
        steps = self.model.features
        slopes = diags_array(1 / steps.scale)
        slopes = slopes if steps.axes is None else slopes @ steps.axes
        at_zero = -(steps.origin @ slopes) - (0 if steps.mean is None else steps.mean)
        blocks = [[csr_array([[1.0]]), csr_array([at_zero])], [None, csr_array(slopes)]]
        return block_array(blocks, format="csr")

    def _listed(self, table: Floats) -> Floats:
        """With a column of zeros for each identifier."""
        if self.encoder is None:
            return table
        is_encoded = _is_encoded(self.encoder)
        listed = np.zeros((len(table), len(is_encoded)))
        listed[:, is_encoded] = table[:, : is_encoded.sum()]
        return listed
