"""Kernel ridge regression, and the choice of alpha and gamma by closed-form leave-one-out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from permlearn._rankers.regressors import feature_kernels
from permlearn._rankers.regressors.base import HeldOut, Regressor
from permlearn._rankers.regressors.ridge_solvers import ExactRidge, NystroemRidge, RidgeSolver
from permlearn._rankers.regressors.search import PLATEAU, walk_downhill
from permlearn._rankers.targets import Targets
from permlearn._utils.typing import Floats, Ints

# A grid of up to this many cells is searched in full, since a walk would save little.
_FEW_CELLS = 16
# If the best cell leaves this share of the mean's error, every gamma gets a walk of its own.
_LITTLE_LEARNED = 0.95
# As alpha goes to 0 the error levels off, so a step must lower it by this share.
_LEAST_GAIN = 0.002
_NO_STOP = 1e300
_LEAST_GROUPS = 6


class Grid(NamedTuple):
    """The settings to choose from."""

    gammas: list[Any]
    alphas: Floats
    """A row for each gamma."""


class Sample(NamedTuple):
    """The model that is tuned, which may be smaller than the one that is kept."""

    n_rows: int
    n_landmarks: int | None
    size: int
    """With unranked items each pair needs its own factor. Tuning takes as many pairs as cost the
    same as one factor of this many rows."""
    is_rough: bool = False
    """Whether to save time by tuning on a few of the items, and by ending the walk early."""


class RidgeRegressor(Regressor, stored_as="ridge"):
    gamma: Any
    alpha: float

    def __init__(
        self, kernel: Any, grid: Grid, n_landmarks: int | None, sample: Sample | None, seed: int
    ) -> None:
        """Without a `sample`, the grid has one cell."""
        self.kernel = kernel
        self._plan = grid, n_landmarks, sample, seed

    def fit(self, X: Any, targets: Targets, threads: int) -> None:
        self._keep(X, self._tuned_solver(X, targets))

    def fit_and_estimate(self, X: Any, targets: Targets, held_out: HeldOut, threads: int) -> Floats:
        grid, n_landmarks, sample, _ = self._plan
        solver = self._tuned_solver(X, targets)
        values, weights = targets.embed(slice(held_out.n_rows))
        residuals = self._residuals(solver, values.shape)
        if n_landmarks is None and sample is not None and sample.n_rows < len(targets):
            # All the rows may support a narrower kernel than the sample did.
            for gamma in grid.gammas[grid.gammas.index(self.gamma) + 1 :]:
                narrower = self._solver(X, np.arange(len(targets)), targets, gamma, None)
                found = self._residuals(narrower, values.shape)
                if not (weights * found**2).sum() < (weights * residuals**2).sum():
                    break
                solver = narrower
                residuals = found
                self.gamma = gamma
        self._keep(X, solver)
        return values - residuals

    def predict(self, X: Any, threads: int) -> Floats:
        return np.asarray(self._against_basis(X) @ self.coefficients + self.mean)

    def floats_per_row(self) -> int:
        return len(self.coefficients)

    @cached_property
    def _against_basis(self) -> feature_kernels.Similarity:
        return feature_kernels.similarity_to(self.kernel, self.gamma, self.basis)

    def _keep(self, X: Any, solver: RidgeSolver) -> None:
        self.coefficients = solver.coefficients(self.alpha)
        self.basis = feature_kernels.basis(self.kernel, X, solver.basis)
        self.mean = solver.targets.mean
        del self._plan

    def _residuals(self, solver: RidgeSolver, shape: tuple[int, ...]) -> Floats:
        residuals = np.zeros(shape)
        for rows, columns, values in solver.leave_one_out(self.alpha, shape[0]):
            n_wanted = np.searchsorted(rows, shape[0])
            residuals[np.ix_(rows[:n_wanted], columns)] = values[:n_wanted]
        return residuals

    def _solver(
        self,
        X: Any,
        rows: Ints,
        targets: Targets,
        gamma: Any,
        landmarks: Ints | None,
        groups: list[Ints] | None = None,
    ) -> RidgeSolver:
        """For the targets of these `rows` of X. The landmarks are places among those."""
        kernel = feature_kernels.TrainingKernel(self.kernel, gamma, X, rows)
        groups = targets.groups() if groups is None else groups
        if landmarks is None:
            return ExactRidge(kernel, targets, groups)
        is_semidefinite = feature_kernels.is_semidefinite(self.kernel)
        return NystroemRidge(kernel, targets, groups, landmarks, is_semidefinite)

    def _tuned_solver(self, X: Any, targets: Targets) -> RidgeSolver:
        """Set alpha and gamma, and return a solver for all the rows."""
        grid, n_landmarks, sample, seed = self._plan
        every = np.arange(len(targets))
        shuffled = np.random.default_rng(seed).permutation(len(targets))
        landmarks = None if n_landmarks is None else shuffled[:n_landmarks]
        self.gamma = grid.gammas[0]
        self.alpha = float(grid.alphas[0, 0])
        if sample is None:
            return self._solver(X, every, targets, self.gamma, landmarks)

        # The sample starts with the landmarks, and is put back in order.
        rows = np.sort(shuffled[: sample.n_rows])
        tuned_on = targets
        if (capped := targets.capped_weights()) is not targets.weights:
            tuned_on = replace(targets, weights=capped)
        if len(rows) < len(targets):
            tuned_on = tuned_on.take(rows)
        if sample.is_rough:
            tuned_on = tuned_on.narrowed()
        groups = _tuning_groups(tuned_on, sample)
        own_landmarks = None
        if sample.n_landmarks is not None:
            own_landmarks = np.searchsorted(rows, shuffled[: sample.n_landmarks])
        search = _Search(
            grid, lambda gamma: self._solver(X, rows, tuned_on, gamma, own_landmarks, groups)
        )
        solver, self.gamma, self.alpha = search.best(sample.is_rough)
        is_whole = tuned_on is targets and len(groups) == len(targets.groups())
        if is_whole and sample.n_landmarks == n_landmarks:
            return solver
        del solver, search
        return self._solver(X, every, targets, self.gamma, landmarks)


class _Search:
    """Walks downhill over the gammas, and for each over the alphas, from the best one so far.

    A kernel is thus computed once, and the walk follows the valley in which alpha rises with gamma.
    """

    def __init__(self, grid: Grid, new_solver: Callable[[Any], RidgeSolver]) -> None:
        self._grid = grid
        self._new_solver = new_solver
        self._least = np.inf
        self._best: tuple[RidgeSolver, Any, float] | None = None
        self._alpha_steps: dict[int, int] = {}

    def best(self, is_rough: bool) -> tuple[RidgeSolver, Any, float]:
        """The solver, gamma and alpha with the least error."""
        steps = range(len(self._grid.gammas))
        if self._grid.alphas.size <= _FEW_CELLS:
            for step in steps:
                self._walk_alphas(step, 0, _NO_STOP)
        elif is_rough:
            walk_downhill(self._follow_valley, len(steps), slack=-_LEAST_GAIN)
        else:
            walk_downhill(self._follow_valley, len(steps))
            assert self._best is not None
            if self._least > _LITTLE_LEARNED * self._best[0].error_of_mean():
                # It may have ended on the plateau where nothing is learned, far from any valley.
                for step in steps:
                    self._walk_alphas(step, None, PLATEAU)
        assert self._best is not None
        return self._best

    def _follow_valley(self, step: int) -> float:
        start = self._alpha_steps.get(step - 1, self._alpha_steps.get(step + 1))
        return self._walk_alphas(step, start, -_LEAST_GAIN)

    def _walk_alphas(self, step: int, start: int | None, slack: float) -> float:
        """The least error that it finds for one gamma."""
        gamma = self._grid.gammas[step]
        alphas = self._grid.alphas[step].tolist()
        solver = self._new_solver(gamma)
        error = cache(lambda at: solver.error(alphas[at]))
        at = walk_downhill(error, len(alphas), start, slack)
        self._alpha_steps[step] = at
        if self._best is None or error(at) < self._least:
            self._least = error(at)
            self._best = solver, gamma, alphas[at]
        return error(at)


def _tuning_groups(targets: Targets, sample: Sample) -> list[Ints]:
    """An even sample of the groups, which costs about as much as one factor of `sample.size`."""
    groups = targets.groups()
    if len(groups) <= _LEAST_GROUPS:
        return groups
    n_rows = len(targets) * targets.total_weights.mean() / targets.weights.sum()
    m = sample.n_landmarks
    cost = n_rows**3 if m is None else m**2 * (m + n_rows / 3)
    # Calling the library costs as much as a factor of 100 rows.
    count = min(len(groups), max(_LEAST_GROUPS, int(sample.size**3 / (cost + 100**3))))
    return [groups[index] for index in np.linspace(0, len(groups) - 1, count).astype(int)]
