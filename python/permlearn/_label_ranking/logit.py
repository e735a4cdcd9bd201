"""The rank-ordered logit: Plackett–Luce with scores that are linear in some features.

Coefficients are a table with a column for each item, and a row for the intercept and then for each
feature. The features are scaled already.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, issparse

from permlearn._core.lists import Lists
from permlearn._utils.memory import require_memory
from permlearn._utils.optimize import Optimum, Slope, maximize
from permlearn._utils.typing import Array, Floats
from permlearn.models._likelihood import Likelihood, add_penalty, centred_covariance

# In units of the mean weight. The path stops early, so the weak end costs only where it is needed.
_ALPHAS = np.geomspace(1e4, 1e-4, 17)
# Just enough of a penalty to keep the intercept of an item that never loses finite.
_INTERCEPT_SHARE = 0.01
# Where rows rank more than this share of the items, one matrix product beats visiting the entries.
_DENSE_SHARE = 1 / 16
# Held-out scores need only about two digits.
ROUGH, ROUGH_STEPS = 0.01, 100
# Without a penalty, odds of e to this power for one standard deviation mean separated data.
_RUNAWAY = 200
# A penalty of this share of the lightest row stops a lead that has no optimum near ln 10⁶ = 14, and
# hardly moves one that has. Without it the optimiser goes on until rounding stops it, beyond 20.
_FAINT, _SATURATED = 1e-6, 15


@dataclass(frozen=True)
class Logit:
    X: Any
    lists: Lists
    weights: Floats
    unit: float = 1.0
    """What a row typically weighs."""
    threads: int = 1

    def take(self, rows: Array) -> "Logit":
        return replace(
            self, X=self.X[rows], lists=self.lists.take(rows), weights=self.weights[rows]
        )

    def zeros(self) -> Floats:
        return np.zeros((self.X.shape[1] + 1, self.lists.n_items))

    def log_likelihood(self, coefficients: Floats) -> float:
        return float(self.weights @ self._likelihood.rows(self._scores(coefficients), True))

    def fit(
        self, alpha: float, start: Floats, tol: float, max_iter: int, lightest: float = 1.0
    ) -> Optimum:
        penalties = self._penalties(alpha)[:, np.newaxis]

        def penalised(flat: Floats) -> Slope:
            # The optimum is centred over the items anyway, so the optimiser need not find that.
            centred = flat.reshape(start.shape) - flat.reshape(start.shape).mean(1, keepdims=True)
            value, gradient, curvature = self._likelihood.slope(self._scores(centred), True)
            return Slope(
                value - float((penalties * centred**2).sum()) / 2,
                (self._totals(gradient, 1) - penalties * centred).ravel(),
                (self._totals(curvature, 2) + penalties).ravel(),
            )

        def runs_away(point: Floats, _: Slope) -> bool:
            return alpha == 0 and bool(abs(point).max() > _RUNAWAY)

        found = maximize(penalised, start.ravel(), tol, max_iter, runs_away, lightest)
        table = found.point.reshape(start.shape)
        return found._replace(point=table - table.mean(axis=1, keepdims=True))

    def is_separated(self, coefficients: Floats, tol: float, max_iter: int) -> bool:
        """Whether a fit without a penalty ended only because some rows had become certain."""
        scores = self._scores(coefficients)
        if np.ptp(scores) < _SATURATED:
            return False
        held = self.fit(_FAINT * self.weights.min(), self.zeros(), tol, max_iter)
        return bool(np.ptp(scores - self._scores(held.point)) > 1)

    def tune(
        self, folds: list[Array], strongest: float = np.inf
    ) -> tuple[float, float, list[Floats]]:
        """The alpha with the best held-out likelihood, that likelihood, and each fold's fit."""
        rows = np.arange(len(self.lists))
        parts = [(self.take(np.delete(rows, fold)), self.take(fold)) for fold in folds]
        fits = [self.zeros()] * len(folds)
        best = np.nan, -np.inf, fits
        for alpha in self.unit * _ALPHAS[strongest >= _ALPHAS]:
            fits = [
                seen.fit(alpha, fit, ROUGH, ROUGH_STEPS).point
                for (seen, _), fit in zip(parts, fits, strict=True)
            ]
            value = sum(new.log_likelihood(fit) for (_, new), fit in zip(parts, fits, strict=True))
            if value > best[1]:
                best = float(alpha), value, fits
            elif value < 1.002 * best[1]:
                break
        return best

    def covariance(self, alpha: float, coefficients: Floats) -> Floats:
        """Of the centred coefficients, flattened."""
        (n_sets, k), size = coefficients.shape, coefficients.size
        what = f"The standard errors of {size:,} coefficients"
        require_memory(48 * size**2, what, "Use fewer features.")
        information = np.zeros((size, size))
        for entries, block in self._likelihood.entry_information(self._scores(coefficients)):
            design = self._entry_design[entries]
            information += (design.T @ (block.tocsr() @ design)).toarray()
        for number, penalty in enumerate(self._penalties(alpha)):
            add_penalty(information, number * k, k, penalty)
        return centred_covariance(information, k, n_sets)

    def _penalties(self, alpha: float) -> Floats:
        return np.append(_INTERCEPT_SHARE * min(alpha, self.unit), np.full(self.X.shape[1], alpha))

    @cached_property
    def _likelihood(self) -> Likelihood:
        return Likelihood(self.lists, self.weights, None, self.threads)

    @cached_property
    def _cells(self) -> Array | None:
        """Each entry's place in a table of rows × items, if such a table pays."""
        lists = self.lists
        if issparse(self.X) or len(lists.columns) < _DENSE_SHARE * len(lists) * lists.n_items:
            return None
        return np.asarray(lists.rows * lists.n_items + lists.columns)

    @cached_property
    def _dense_designs(self) -> dict[int, Floats]:
        design = np.column_stack([np.ones(len(self.X)), self.X])
        return {1: design, 2: design**2}

    @cached_property
    def _entry_design(self) -> Any:
        """The sparse matrix that turns flattened coefficients into each entry's score."""
        lists, n_rows = self.lists, len(self.lists)
        by_row = csr_array(hstack([csr_array(np.ones((n_rows, 1))), csr_array(self.X)]))
        what = f"A rank-ordered logit on {len(lists.columns):,} ranked entries"
        require_memory(64 * (np.diff(by_row.indptr) @ lists.lengths), what, "Use fewer features.")
        design = by_row[lists.rows]
        items = np.repeat(lists.columns, np.diff(design.indptr))
        columns = design.indices.astype(np.int64) * lists.n_items + items
        shape = len(lists.columns), by_row.shape[1] * lists.n_items
        return csr_array((design.data, columns, design.indptr), shape)

    @cached_property
    def _transposed_designs(self) -> dict[int, Any]:
        return {1: self._entry_design.T, 2: self._entry_design.power(2).T}

    def _scores(self, coefficients: Floats) -> Floats:
        if self._cells is None:
            return np.asarray(self._entry_design @ coefficients.ravel())
        return (self._dense_designs[1] @ coefficients).ravel()[self._cells]

    def _totals(self, by_entry: Floats, power: int) -> Floats:
        """For each coefficient, the sum of its entries' values times its feature^power."""
        if self._cells is None:
            return np.reshape(self._transposed_designs[power] @ by_entry, (-1, self.lists.n_items))
        table = np.zeros((len(self.lists), self.lists.n_items))
        table.ravel()[self._cells] = by_entry
        return self._dense_designs[power].T @ table


def principal_axes(X: Floats, weights: Floats) -> Floats:
    """Orthonormal directions that span centred features, the widest first.

    On them the penalty is unchanged and the features are uncorrelated, so the optimiser needs far
    fewer steps.
    """
    scaled = X * np.sqrt(weights / weights.max())[:, np.newaxis]
    if len(X) < X.shape[1]:
        _, roots, directions = np.linalg.svd(scaled, full_matrices=False)
        spectrum, axes = roots**2, directions.T
    else:
        spectrum, axes = (part[..., ::-1] for part in np.linalg.eigh(scaled.T @ scaled))
    return np.asarray(axes[:, spectrum > 1e-12 * spectrum[0]])
