"""Weighted kernel ridge on centred targets, exact or by the Nyström approximation.

Each group of target columns is fitted on the rows where it is known. Rows are scaled by the square
roots of their weights, after which both solvers are ordinary ridge regressions. Leaving out the
share f of a row with the leverage h divides its residual by 1 − f·h, where f is 1 over the row's
count.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from permlearn._label_ranking.feature_kernels import whitener
from permlearn._label_ranking.targets import Targets, ratio
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.typing import Array, Floats

# The kernel between two lists of training rows.
TrainingKernel = Callable[[Array, Array], Floats]
# Memory for the normal equations of the groups that share one pass over the rows.
_GROUP_BYTES = 256 * 2**20
_LEAST_GROUPS = 6
# Added to a unit diagonal, so that rounding errors cannot make the kernel matrix indefinite.
_JITTER = 1e-9


class Residuals(NamedTuple):
    """Leave-one-out residuals of part of the targets, at one of the alphas."""

    alpha: int
    rows: Array
    columns: Array
    values: Floats


class RidgeSolver(ABC):
    """`basis` lists the training rows that predictions are a kernel expansion on."""

    basis: Array

    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._roots = np.sqrt(targets.weights)[:, np.newaxis]

    @abstractmethod
    def coefficients(self, alpha: float) -> Floats:
        """The expansion's coefficients, of shape (len(basis), width)."""

    @abstractmethod
    def leave_one_out(self, alphas: Floats, groups: list[Array]) -> Iterator[Residuals]: ...

    @abstractmethod
    def fit_and_judge(self, alpha: float, n_judged: int) -> tuple[Floats, Floats]:
        """The coefficients, and the first rows' leave-one-out residuals (0 where unknown).

        For a single alpha a Cholesky factor serves, which is several times faster than the
        eigenvectors. The kernel must be positive semidefinite, and each row one observation.
        """

    def errors(self, alphas: Floats, groups: list[Array]) -> Floats:
        """The weighted leave-one-out squared error at each alpha."""
        errors = np.zeros(len(alphas))
        with np.errstate(all="ignore"):
            for alpha, rows, _, values in self.leave_one_out(alphas, groups):
                errors[alpha] += self._targets.weights[rows] @ np.einsum("ij,ij->i", values, values)
        errors[np.isnan(errors)] = np.inf
        return errors

    def _with_ones(self, centred: Floats, rows: Array) -> Floats:
        """Scaled targets, with a column of ones after them for `_recentre`."""
        return np.asarray(np.column_stack([centred, np.ones(len(rows))]) * self._roots[rows])

    def _recentre(self, residuals: Floats, scaled: Floats, rows: Array, group: Array) -> Floats:
        """Correct the residuals for the shift in the mean when a row is left out."""
        weights = self._targets.weights[rows, np.newaxis] * self._targets.held_out_shares(rows)
        shift = ratio(weights, self._targets.total_weights[group[0]] - weights)
        roots = self._roots[rows]
        values = residuals[:, :-1] + scaled[:, :-1] * (shift * residuals[:, -1:] / roots)
        return np.asarray(values / roots)


class ExactRidge(RidgeSolver):
    def __init__(self, kernel: TrainingKernel, targets: Targets) -> None:
        super().__init__(targets)
        n = len(targets)
        require_memory(
            8 * n * (5 * n + 7 * targets.width),
            f"Exact kernel ridge on {n:,} rows of {targets.width:,} targets",
            'Pass n_components for the Nyström approximation, or embedding="position".',
        )
        self.basis = np.arange(n)
        self._gram = kernel(self.basis, self.basis) * self._roots
        self._gram *= self._roots.T

    def _block(self, rows: Array) -> Floats:
        return self._gram.copy() if len(rows) == len(self._gram) else self._gram[np.ix_(rows, rows)]

    def coefficients(self, alpha: float) -> Floats:
        targets, n = self._targets, len(self._targets)
        scaled, groups = targets.centred() * self._roots, targets.groups()
        solution, inverse = np.zeros(scaled.shape), None
        # If each pair is missing from few rows, invert the full matrix once and downdate it for
        # each group. That needs a well-conditioned matrix.
        shares_inverse = len(groups) > 3 and alpha > 1e-8 * np.trace(self._gram)
        for group in groups:
            known = targets.rows_knowing(group)
            rows, lacking = np.flatnonzero(known), np.flatnonzero(~known)
            if shares_inverse and len(lacking) < len(rows):
                if inverse is None:
                    inverse = _solve(self._block(self.basis), alpha, np.eye(n))
                    solution_on_all = inverse @ scaled
                fitted = solution_on_all[:, group]
                excess = _solve(inverse[np.ix_(lacking, lacking)], 0, fitted[lacking])
                solution[:, group] = (fitted - inverse[lacking].T @ excess) * known[:, np.newaxis]
            else:
                cells = np.ix_(rows, group)
                solution[cells] = _solve(self._block(rows), alpha, scaled[cells])
        return solution * self._roots

    def leave_one_out(self, alphas: Floats, groups: list[Array]) -> Iterator[Residuals]:
        centred = self._targets.centred()
        for group in groups:
            rows = np.flatnonzero(self._targets.rows_knowing(group))
            spectrum, vectors = np.linalg.eigh(self._block(rows))
            scaled = self._with_ones(centred[np.ix_(rows, group)], rows)
            rotated = vectors.T @ scaled
            inverses = 1 / (spectrum[:, np.newaxis] + alphas)
            # The residual is alpha times the dual coefficient, and 1 − leverage is alpha times this
            # sum.
            shares = self._targets.held_out_shares(rows)
            diagonals = shares * (vectors**2 @ inverses) + (1 - shares) / alphas
            for alpha in range(len(alphas)):
                residuals = vectors @ (rotated * inverses[:, [alpha]]) / diagonals[:, [alpha]]
                yield Residuals(alpha, rows, group, self._recentre(residuals, scaled, rows, group))

    def fit_and_judge(self, alpha: float, n_judged: int) -> tuple[Floats, Floats]:
        centred = self._targets.centred()
        solution, left_out = np.zeros((2, *centred.shape))
        for group in self._targets.groups():
            rows = np.flatnonzero(self._targets.rows_knowing(group))
            cells, root = np.ix_(rows, group), _inverse_root(self._block(rows), alpha)
            scaled = self._with_ones(centred[cells], rows)
            dual = root.T @ (root @ scaled)
            residuals = dual / np.einsum("ij,ij->j", root, root)[:, np.newaxis]
            solution[cells], left_out[cells] = (
                dual[:, :-1],
                self._recentre(residuals, scaled, rows, group),
            )
        return solution * self._roots, left_out[:n_judged]


class NystroemRidge(RidgeSolver):
    """Ridge on the kernel's features at some landmark rows, summed a chunk of rows at a time."""

    def __init__(
        self, kernel: TrainingKernel, targets: Targets, landmarks: Array, is_definite: bool = False
    ) -> None:
        super().__init__(targets)
        m = len(landmarks)
        require_memory(
            8 * m * (6 * m + 4 * targets.width) + targets.has_unknowns * _GROUP_BYTES,
            f"Kernel ridge with {m:,} components and {targets.width:,} targets",
            'Lower n_components, or pass embedding="position".',
        )
        self.basis, self._kernel = landmarks, kernel
        gram, self._is_definite = kernel(landmarks, landmarks), is_definite
        self._whitener = _inverse_root(gram, _JITTER).T if is_definite else whitener(gram)

    def _chunks(
        self, groups: list[Array], n_rows: int | None = None
    ) -> Iterator[tuple[int, Array, Floats, Floats]]:
        """For each chunk and group: the group's number, and its rows, features and targets."""
        targets = self._targets
        for span in row_chunks(n_rows or len(targets), len(self.basis) + 2 * targets.width):
            rows, centred = np.arange(span.start, span.stop), targets.centred(span)
            features = self._kernel(rows, self.basis)
            features = (
                _times_root(features, self._whitener.T)
                if self._is_definite
                else features @ self._whitener
            )
            features *= self._roots[span]
            for number, group in enumerate(groups):
                known = targets.rows_knowing(group, span)
                kept = slice(None) if known.all() else known
                scaled = self._with_ones(centred[kept][:, group], rows[kept])
                yield number, rows[kept], features[kept], scaled

    def _normal_equations(
        self, groups: list[Array]
    ) -> Iterator[tuple[list[Array], list[Floats], list[Floats]]]:
        rank = self._whitener.shape[1]
        step = max(1, _GROUP_BYTES // (16 * rank * rank + 1))
        for start in range(0, len(groups), step):
            batch = groups[start : start + step]
            grams = [np.zeros((rank, rank)) for _ in batch]
            moments = [np.zeros((rank, len(group) + 1)) for group in batch]
            for number, _, features, scaled in self._chunks(batch):
                grams[number] += features.T @ features
                moments[number] += features.T @ scaled
            yield batch, grams, moments

    def coefficients(self, alpha: float) -> Floats:
        slopes = np.zeros((self._whitener.shape[1], self._targets.width))
        for batch in self._normal_equations(self._targets.groups()):
            for group, gram, moment in zip(*batch, strict=True):
                slopes[:, group] = _solve(gram, alpha, moment[:, :-1])
        return np.asarray(self._whitener @ slopes)

    def leave_one_out(self, alphas: Floats, groups: list[Array]) -> Iterator[Residuals]:
        for batch, grams, moments in self._normal_equations(groups):
            inverses = []
            for gram, moment in zip(grams, moments, strict=True):
                # Each Gram matrix is replaced by its eigenvectors, and the moments rotated to them.
                spectrum, gram[:] = np.linalg.eigh(gram)
                moment[:] = gram.T @ moment
                inverses.append(1 / (spectrum[:, np.newaxis] + alphas))
            for number, rows, features, scaled in self._chunks(batch):
                rotated, inverse = features @ grams[number], inverses[number]
                unexplained = 1 - self._targets.held_out_shares(rows) * (rotated**2 @ inverse)
                for alpha in range(len(alphas)):
                    fitted = rotated @ (moments[number] * inverse[:, [alpha]])
                    residuals = (scaled - fitted) / unexplained[:, [alpha]]
                    values = self._recentre(residuals, scaled, rows, batch[number])
                    yield Residuals(alpha, rows, batch[number], values)

    def fit_and_judge(self, alpha: float, n_judged: int) -> tuple[Floats, Floats]:
        slopes = np.zeros((self._whitener.shape[1], self._targets.width))
        left_out = np.zeros((n_judged, self._targets.width))
        for batch, grams, moments in self._normal_equations(self._targets.groups()):
            for number, group in enumerate(batch):
                root = grams[number] = _inverse_root(grams[number], alpha)
                moments[number] = root.T @ (root @ moments[number])
                slopes[:, group] = moments[number][:, :-1]
            for number, rows, features, scaled in self._chunks(batch, n_judged):
                errors = scaled - features @ moments[number]
                rotated = _times_root(features.copy(), grams[number])
                errors /= 1 - np.einsum("ij,ij->i", rotated, rotated)[:, np.newaxis]
                left_out[np.ix_(rows, batch[number])] = self._recentre(
                    errors, scaled, rows, batch[number]
                )
        return self._whitener @ slopes, left_out


def tuning_groups(targets: Targets, n_landmarks: int | None, size: int) -> list[Array]:
    """An even sample of the groups, which costs about as much as one decomposition of `size`."""
    groups = targets.groups()
    if len(groups) <= _LEAST_GROUPS:
        return groups
    n_rows = len(targets) * targets.total_weights.mean() / targets.weights.sum()
    cost = n_rows**3 if n_landmarks is None else n_landmarks**2 * (n_landmarks + n_rows / 3)
    count = min(len(groups), max(_LEAST_GROUPS, int(size**3 / (cost + 100**3))))
    return [groups[index] for index in np.linspace(0, len(groups) - 1, count).astype(int)]


def _solve(matrix: Floats, alpha: float, right: Floats) -> Floats:
    """Solve (matrix + alpha·I) x = right for a symmetric matrix, which is changed."""
    if len(matrix) == 0:
        return right
    matrix[np.diag_indices(len(matrix))] += alpha
    try:
        return np.asarray(linalg.cho_solve(linalg.cho_factor(matrix.T), right))
    except linalg.LinAlgError:
        # The kernel is indefinite, or alpha is too small to matter.
        return np.asarray(linalg.lstsq(matrix, right)[0])


def _inverse_root(matrix: Floats, alpha: float) -> Floats:
    """The lower triangular R with RᵀR = (matrix + alpha·I)⁻¹. The symmetric matrix is changed."""
    matrix[np.diag_indices(len(matrix))] += alpha
    factor = linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])


def _times_root(features: Floats, root: Floats) -> Floats:
    """features · Rᵀ for a lower triangular R, in place, and in half the time of a full product."""
    if len(features) == 0:
        return features
    return np.asarray(linalg.blas.dtrmm(1.0, root, features.T, lower=True, overwrite_b=True).T)
