"""Weighted kernel ridge on centred targets, exact or by the Nyström approximation.

Each group of target columns is fitted on the rows where it is known. Rows are scaled by the square
roots of their weights, after which both solvers are ordinary ridge regressions. Leaving out the
share f of a row with the leverage h divides its residual by 1 − f·h, where f is 1 over the row's
count.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from permlearn._rankers.regressors import factors
from permlearn._rankers.regressors.feature_kernels import TrainingKernel
from permlearn._rankers.targets import Targets, ratio
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.typing import Array, Floats, Ints

# Memory for the normal equations of the groups that share one pass over the rows.
_GROUP_BYTES = 256 * 2**20
# Features and targets of up to this size are kept from one alpha to the next.
_KEPT_BYTES = 320 * 2**20
# Single precision halves the time. It is used where a pass takes this many multiplications or more,
# and the weights are within this ratio.
_LEAST_WORK_FOR_SINGLE = 3e7
_MOST_WEIGHT_RATIO = 1e6
# An inverse costs as much as this many solves. Downdating it loses as many digits as alpha is below
# the trace, and must keep half of them.
_SOLVES_PER_INVERSE = 3
_LEAST_RELATIVE_ALPHA = 1e-8


class Residuals(NamedTuple):
    """Leave-one-out residuals of part of the targets."""

    rows: Ints
    columns: Ints
    values: Floats


class RidgeSolver(ABC):
    """It fits the columns in `groups`. Predictions are a kernel expansion on the `basis` rows."""

    basis: Ints

    def __init__(self, targets: Targets, groups: list[Ints]) -> None:
        self.targets = targets
        self._groups = groups
        # Weights and alpha are divided by this, which changes no fit, and keeps sums in range.
        self._unit = float(targets.weights.max())
        self._roots = np.sqrt(targets.weights / self._unit)[:, np.newaxis]

    @abstractmethod
    def coefficients(self, alpha: float) -> Floats:
        """The expansion's coefficients, of shape (len(basis), width)."""

    @abstractmethod
    def leave_one_out(self, alpha: float, n_rows: int) -> Iterator[Residuals]:
        """For the first `n_rows` rows at least."""

    def error(self, alpha: float) -> float:
        """The weighted sum of squared leave-one-out residuals, in units of the largest weight."""
        error = 0.0
        with np.errstate(all="ignore"):
            for rows, _, values in self.leave_one_out(alpha, len(self.targets)):
                squares = np.einsum("ij,ij->i", values, values)
                error += (self._roots[rows, 0] ** 2 * squares).sum()
        return error if np.isfinite(error) else np.inf

    def error_of_mean(self) -> float:
        """The same for predicting the mean."""
        columns = np.concatenate(self._groups or [np.empty(0, int)])
        chunks = row_chunks(len(self.targets), 3 * self.targets.width)
        parts = (self.targets.centred(rows)[:, columns] * self._roots[rows] for rows in chunks)
        return float(sum(np.square(part).sum() for part in parts))

    def _with_ones(self, centred: Floats, rows: Ints) -> Floats:
        """Scaled targets, with a column of ones after them for `_recentred`."""
        return np.asarray(np.column_stack([centred, np.ones(len(rows))]) * self._roots[rows])

    def _recentred(self, residuals: Floats, scaled: Floats, rows: Ints, group: Ints) -> Residuals:
        """Correct the residuals for the shift in the mean when a row is left out."""
        weights = (self.targets.weights[rows] / self.targets.counts[rows])[:, np.newaxis]
        shift = ratio(weights, self.targets.total_weights[group[0]] - weights)
        roots = self._roots[rows]
        values = scaled[:, :-1] * (shift * residuals[:, -1:] / roots)
        values += residuals[:, :-1]
        values /= roots
        return Residuals(rows, group, values)


class ExactRidge(RidgeSolver):
    def __init__(self, kernel: TrainingKernel, targets: Targets, groups: list[Ints]) -> None:
        super().__init__(targets, groups)
        n = len(targets)
        require_memory(
            8 * n * (5 * n + 7 * targets.width),
            f"Exact kernel ridge on {n:,} rows of {targets.width:,} targets",
            'Pass n_components for the Nyström approximation, or embedding="position".',
        )
        self.basis = np.arange(n)
        self._gram = kernel(self.basis, self.basis)
        if self._roots.min() < 1:
            self._gram = self._gram * self._roots
            self._gram *= self._roots.T
        # The dual coefficients from the last pass of `leave_one_out`, and its alpha.
        self._last: tuple[float, Floats] | None = None

    def _block(self, rows: Array) -> Floats:
        return self._gram.copy() if len(rows) == len(self._gram) else self._gram[np.ix_(rows, rows)]

    @cached_property
    def _parts(self) -> list[tuple[Ints, Floats]]:
        """Each group's rows, and its scaled targets."""
        centred = self.targets.centred()
        known = (np.flatnonzero(self.targets.rows_knowing(group)) for group in self._groups)
        return [
            (rows, self._with_ones(centred[np.ix_(rows, group)], rows))
            for rows, group in zip(known, self._groups, strict=True)
        ]

    def coefficients(self, alpha: float) -> Floats:
        if self._last is not None and self._last[0] == alpha:
            return self._last[1] * self._roots
        alpha /= self._unit
        scaled = self.targets.centred() * self._roots
        solution = np.zeros(scaled.shape)
        inverse = None
        # If each pair is missing from few rows, invert the full matrix once and downdate it for
        # each group. That needs a well-conditioned matrix.
        shares_inverse = len(
            self._groups
        ) > _SOLVES_PER_INVERSE and alpha > _LEAST_RELATIVE_ALPHA * np.trace(self._gram)
        for group in self._groups:
            known = self.targets.rows_knowing(group)
            rows = np.flatnonzero(known)
            lacking = np.flatnonzero(~known)
            if shares_inverse and len(lacking) < len(rows):
                if inverse is None:
                    inverse = factors.solve(self._block(self.basis), alpha, np.eye(len(known)))
                    solution_on_all = factors.product(inverse, scaled)
                fitted = solution_on_all[:, group]
                excess = factors.solve(inverse[np.ix_(lacking, lacking)], 0, fitted[lacking])
                correction = factors.product(inverse[lacking].T, excess)
                solution[:, group] = (fitted - correction) * known[:, np.newaxis]
            else:
                cells = np.ix_(rows, group)
                solution[cells] = factors.solve(self._block(rows), alpha, scaled[cells])
        return solution * self._roots

    def leave_one_out(self, alpha: float, n_rows: int) -> Iterator[Residuals]:
        solution = np.zeros((len(self.targets), self.targets.width))
        for group, (rows, scaled) in zip(self._groups, self._parts, strict=True):
            dual, diagonal = self._invert(rows, alpha / self._unit, scaled)
            solution[np.ix_(rows, group)] = dual[:, :-1]
            # The residual is alpha times the dual coefficient, and 1 − leverage is alpha times the
            # diagonal of the inverse.
            shares = 1 / self.targets.counts[rows]
            divisors = shares * diagonal + (1 - shares) * self._unit / alpha
            yield self._recentred(dual / divisors[:, np.newaxis], scaled, rows, group)
        self._last = alpha, solution

    def _invert(self, rows: Ints, alpha: float, right: Floats) -> tuple[Floats, Floats]:
        """The inverse of these rows' block plus alpha·I, times `right`, and its diagonal."""
        try:
            root = factors.inverse_root(self._block(rows), alpha)
        except linalg.LinAlgError:  # The kernel is indefinite, or alpha is too small to matter.
            inverse = linalg.pinvh(self._block(rows) + alpha * np.eye(len(rows)))
            return factors.product(inverse, right), inverse.diagonal()
        return factors.times_square(root, right), np.einsum("ij,ij->j", root, root)


class _Chunk(NamedTuple):
    """The rows of one chunk that know one group."""

    number: int
    """The group's place in its batch."""
    rows: Ints
    features: Array
    scaled: Array


class NystroemRidge(RidgeSolver):
    """Ridge on the kernel's features at some landmark rows, summed a chunk of rows at a time."""

    def __init__(
        self,
        kernel: TrainingKernel,
        targets: Targets,
        groups: list[Ints],
        landmarks: Ints,
        is_semidefinite: bool,
    ) -> None:
        super().__init__(targets, groups)
        m = len(landmarks)
        require_memory(
            8 * m * (6 * m + 4 * targets.width) + (_GROUP_BYTES if len(groups) > 1 else 0),
            f"Kernel ridge with {m:,} components and {targets.width:,} targets",
            'Lower n_components, or pass embedding="position".',
        )
        self._kernel = kernel
        self._whitener = factors.Whitener.of(kernel(landmarks, landmarks), is_semidefinite)
        self.basis = landmarks[self._whitener.kept]
        rank = self._whitener.rank
        is_large = len(targets) * rank**2 >= _LEAST_WORK_FOR_SINGLE
        has_even_weights = self._roots.min() ** 2 * _MOST_WEIGHT_RATIO >= 1
        self._dtype = np.float32 if is_large and has_even_weights else np.float64
        step = max(1, _GROUP_BYTES // (16 * rank * rank + 1))
        self._batches = [groups[start : start + step] for start in range(0, len(groups), step)]
        n_numbers = len(targets) * (rank + targets.width)
        self._keeps = len(self._batches) == 1 and n_numbers * self._dtype().itemsize <= _KEPT_BYTES
        self._kept: dict[int, tuple[Array, list[tuple[Array, Array]]]] = {}
        self._equations: tuple[list[Floats], list[Floats]] | None = None

    def coefficients(self, alpha: float) -> Floats:
        slopes = np.zeros((self._whitener.rank, self.targets.width))
        for batch in self._batches:
            for group, gram, moment in zip(batch, *self._normal_equations(batch), strict=True):
                slopes[:, group] = factors.solve(gram.copy(), alpha / self._unit, moment[:, :-1])
        return self._whitener.unwhitened(slopes)

    def leave_one_out(self, alpha: float, n_rows: int) -> Iterator[Residuals]:
        for batch in self._batches:
            grams, moments = self._normal_equations(batch)
            roots = [factors.steady_inverse_root(gram, alpha / self._unit) for gram in grams]
            slopes = list(map(factors.times_square, roots, moments))
            for number, rows, features, scaled in self._chunks(batch, n_rows):
                errors = scaled - factors.product(features, slopes[number].astype(self._dtype))
                rotated = factors.times_root(features.copy(), roots[number])
                leverages = np.einsum("ij,ij->i", rotated, rotated)
                unexplained = 1 - leverages / self.targets.counts[rows]
                residuals = errors / unexplained[:, np.newaxis]
                yield self._recentred(residuals, scaled, rows, batch[number])

    def _normal_equations(self, batch: list[Ints]) -> tuple[list[Floats], list[Floats]]:
        if self._equations is not None:
            return self._equations
        rank = self._whitener.rank
        grams = [np.zeros((rank, rank)) for _ in batch]
        moments = [np.zeros((rank, len(group) + 1)) for group in batch]
        for number, _, features, scaled in self._chunks(batch, len(self.targets)):
            grams[number] += factors.upper_gram(features)
            moments[number] += factors.product(scaled.astype(self._dtype, copy=False).T, features).T
        for gram in grams:
            gram += np.triu(gram, 1).T
        if len(self._batches) == 1:
            self._equations = grams, moments
        return grams, moments

    def _chunks(self, batch: list[Ints], n_rows: int) -> Iterator[_Chunk]:
        for span in row_chunks(len(self.targets), len(self.basis) + 2 * self.targets.width):
            if span.start >= n_rows:
                return
            features, parts = self._kept.get(span.start) or self._compute(batch, span)
            if self._keeps:
                self._kept[span.start] = features, parts
            for number, (rows, scaled) in enumerate(parts):
                n_wanted = np.searchsorted(rows, n_rows)
                own = features if len(rows) == len(features) else features[rows - span.start]
                yield _Chunk(number, rows[:n_wanted], own[:n_wanted], scaled[:n_wanted])

    def _compute(self, batch: list[Ints], span: slice) -> tuple[Array, list[tuple[Array, Array]]]:
        """A chunk's features, and each group's rows and scaled targets in it."""
        rows = np.arange(span.start, span.stop)
        similarities = self._kernel(rows, self.basis, self._whitener.precision_for(self._dtype))
        features = self._whitener.whitened(similarities, self._dtype)
        if self._roots.min() < 1:
            features *= self._roots[span].astype(self._dtype)
        centred = self.targets.centred(span)
        parts = []
        for group in batch:
            known = np.flatnonzero(self.targets.rows_knowing(group, span))
            own = centred if len(group) == self.targets.width else centred[:, group]
            parts.append((rows[known], self._with_ones(own[known], rows[known])))
        return features, parts
