"""The covariance of the fitted parameters: Laplace's approximation, and the sandwich for clusters.

With A the information, penalties P included, the covariance is A⁻¹. If rows are independent only
between C clusters, it is A⁻¹·(M + P)·A⁻¹, where M is C/(C − 1) times the sum of the outer products
of the clusters' centred gradients. Without a penalty that is the usual sandwich estimate, and where
the model holds, M is near the likelihood's information and the two agree.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array, hstack

from permlearn._scores.centring import Centring
from permlearn._scores.likelihood import STEP
from permlearn._scores.objective import Objective
from permlearn._scores.optimize import solve_linear
from permlearn._scores.schedule import Schedule
from permlearn._scores.terms import ItemScores
from permlearn._utils.memory import has_room, require_memory, row_chunks
from permlearn._utils.typing import Array, Floats

# Up to this many scores the information is inverted exactly. The time is cubic, and here it draws
# level with that of the estimate. With time the estimate is slower, so the limit is higher.
_MOST_EXACT = 2000
_MOST_EXACT_WITH_TIME = 3000
# With the coefficients, the matrix may have this many rows.
_MOST_EXACT_PARAMETERS = 6000
# Up to this many items, the root for sampling is the symmetric one, whose draws do not depend on
# the items' order. Beyond it, Cholesky's is over ten times faster.
_MOST_SYMMETRIC = 1000
# Room for six such matrices, as inverting, centring and the sandwich each make copies.
_BYTES_PER_CELL = 48
# Posterior draws estimate only the smaller part of a variance, so this many give standard errors to
# a few percent. Each draw is solved to about two digits.
_N_DRAWS = 64
_DRAW_TOLERANCE = 3e-3
# A column of the inverse is solved to more digits than a standard error is shown with.
_COLUMN_TOLERANCE = 1e-5
# A squared Cholesky pivot is the share of a parameter's information that the earlier ones do not
# explain. Below this pivot, the inverse would lose half its digits.
_LEAST_PIVOT = 1e-4


@dataclass(frozen=True)
class Covariance:
    """A covariance matrix stored as table + diag(own) + factor·factorᵀ.

    Large ones have no table.
    """

    own: Floats
    factor: Floats
    table: Floats | None = None

    @classmethod
    def of_table(cls, table: Floats) -> "Covariance":
        return cls(np.zeros(len(table)), np.empty((len(table), 0)), table)

    def take(self, at: Array | slice) -> "Covariance":
        table = None if self.table is None else self.table[at][:, at]
        return Covariance(self.own[at], self.factor[at], table)

    def centred(self, centring: Centring) -> "Covariance":
        """The covariance after centring.

        The diagonal part is kept, as it hardly affects a mean over many items.
        """
        table = None if self.table is None else centring(centring(self.table).T)
        return Covariance(self.own, centring(self.factor), table)

    def variances(self) -> Floats:
        shared = np.square(self.factor).sum(axis=1)
        return np.asarray(self.own + shared + (0 if self.table is None else self.table.diagonal()))

    def variances_from(self, anchor: int) -> Floats:
        """The variance of each parameter's difference from the anchor."""
        covariances = self.factor @ self.factor[anchor]
        if self.table is not None:
            covariances += self.table[anchor]
        variances = self.variances()
        of_differences = variances + variances[anchor] - 2 * covariances
        of_differences[anchor] = 0
        return np.asarray(of_differences)

    def matrix(self) -> Floats:
        shared = self.factor @ self.factor.T + np.diag(self.own)
        return np.asarray(shared if self.table is None else shared + self.table)

    def root(self) -> tuple[Floats, Floats]:
        """For sampling: the scales of the independent noise, and the shared noise's matrix."""
        if self.table is None:
            return np.sqrt(self.own), self.factor
        if len(self.own) > _MOST_SYMMETRIC:
            # Pivoting lets it factorise a singular matrix, as that of centred scores is.
            lower, order, rank, _ = linalg.lapack.dpstrf(self.matrix(), lower=True)
            return np.zeros(len(order)), np.tril(lower)[np.argsort(order), :rank]
        spectrum, vectors = np.linalg.eigh(self.matrix())
        return np.zeros(len(spectrum)), (vectors * np.sqrt(spectrum.clip(0))) @ vectors.T


@dataclass(frozen=True)
class Uncertainty:
    """With clusters there are two covariances, and whichever gives the wider interval counts.

    The sandwich alone would not do: with fewer clusters than parameters it is singular.
    """

    plain: Covariance
    clustered: Covariance | None = None
    n_clusters: int = 0

    @property
    def both(self) -> list[Covariance]:
        return [self.plain] if self.clustered is None else [self.plain, self.clustered]

    @property
    def freedom(self) -> float:
        """The degrees of freedom of Student's t."""
        return np.inf if self.clustered is None else self.n_clusters - 1

    def map(self, change: Any) -> "Uncertainty":
        clustered = None if self.clustered is None else change(self.clustered)
        return Uncertainty(change(self.plain), clustered, self.n_clusters)

    def errors(self, anchor: int | None = None) -> Floats:
        variances = [
            c.variances() if anchor is None else c.variances_from(anchor) for c in self.both
        ]
        return np.asarray(np.sqrt(np.max(variances, axis=0).clip(0)))


def is_small(objective: Objective) -> bool:
    """Whether the full information matrix is small enough to invert."""
    if not isinstance(objective.terms[0], ItemScores):
        return True
    most = _MOST_EXACT if objective.prior.walk is None else _MOST_EXACT_WITH_TIME
    if objective.prior.size > most or objective.size > _MOST_EXACT_PARAMETERS:
        return False
    return has_room(_BYTES_PER_CELL * objective.size**2)


def exact_uncertainty(
    objective: Objective, x: Floats, clusters: Array | None = None
) -> Uncertainty:
    """The exact covariance of all the parameters, centred wherever a level is free."""
    what = f"The standard errors of {objective.size:,} parameters"
    require_memory(_BYTES_PER_CELL * objective.size**2, what, "Use fewer features.")
    inverse = _inverse(objective.information(x), objective.free_levels())
    inverse = objective.centred(objective.centred(inverse).T)
    if clusters is None:
        return Uncertainty(Covariance.of_table(inverse))
    gradients, factor = _cluster_gradients(objective, x, clusters)
    mean = gradients.sum(axis=0) / gradients.shape[0]
    meat = (gradients.T @ gradients).toarray() - gradients.shape[0] * np.outer(mean, mean)
    sandwich = inverse @ (factor * meat @ inverse + _penalty_times(objective, inverse))
    return Uncertainty(
        Covariance.of_table(inverse), Covariance.of_table(sandwich), gradients.shape[0]
    )


def score_uncertainty(objective: Objective, x: Floats, clusters: Array | None) -> Uncertainty:
    """An estimate of the covariance of the items' scores, for when the full matrix is too large.

    If noise has the covariance A, the solution of A·d = noise is a draw from the posterior. An
    item's variance given all the other items is known exactly, so the draws need only estimate the
    variance of its conditional mean. The other terms are treated as fixed.
    """
    prior = objective.prior
    rng = np.random.default_rng(0)
    n = prior.size
    if objective.likelihood.lists.rest_last:
        return _top_list_uncertainty(objective, x, clusters)
    information = objective.approximate_information(x)
    diagonal = information.diagonal + prior.diagonal
    if not diagonal.all():
        raise undetermined_error()
    within = prior.within_items(diagonal)

    def solved(noise: Floats) -> Floats:
        solve = prior.with_layers(within)
        return solve_linear(lambda d: information @ d + prior @ d, noise, solve, _DRAW_TOLERANCE)

    sizes = [part.stop - part.start for part in row_chunks(_N_DRAWS, objective.items.design.nnz)]
    noises = (information.noise(size, rng) + prior.noise(size, rng) for size in sizes)
    # A draw less the part that each item has on its own is a draw of the conditional means.
    means = np.hstack([prior.centred(solved(noise)) - within(noise) for noise in noises])
    plain = Covariance(prior.variances_within_items(diagonal), means / np.sqrt(_N_DRAWS))
    if clusters is None:
        return Uncertainty(plain)
    gradients, factor = _cluster_gradients(objective, x, clusters)
    draws = []
    for size in sizes:
        multipliers = rng.standard_normal((gradients.shape[0], size)) * np.sqrt(factor)
        noise = (gradients.T @ (multipliers - multipliers.mean(axis=0)))[:n] + prior.noise(
            size, rng
        )
        draws.append(prior.centred(solved(noise)))
    clustered = Covariance(np.zeros(n), np.hstack(draws) / np.sqrt(_N_DRAWS))
    return Uncertainty(plain, clustered, gradients.shape[0])


def uncertainty_of(
    objective: Objective, x: Floats, at: Array, clusters: Array | None
) -> Uncertainty:
    """The exact covariance of the parameters `at`, by solving A·d = unit vector for each."""
    solve = objective.preconditioner(objective(x).curvature, uses_layers=True)
    units = (objective.centred(np.eye(1, objective.size, one)[0]) for one in at)
    multiply = partial(objective.information_times, x)
    columns = np.column_stack([solve_linear(multiply, u, solve, _COLUMN_TOLERANCE) for u in units])
    plain = Covariance.of_table(objective.centred(columns)[at])
    if clusters is None:
        return Uncertainty(plain)
    gradients, factor = _cluster_gradients(objective, x, clusters)
    effects = gradients @ columns
    effects -= effects.mean(axis=0)
    sandwich = factor * effects.T @ effects + columns.T @ objective.penalty(columns)
    return Uncertainty(plain, Covariance.of_table(sandwich), gradients.shape[0])


def _top_list_uncertainty(objective: Objective, x: Floats, clusters: Array | None) -> Uncertainty:
    """For top-k lists.

    Every item takes part in every row, so the information is nearly diagonal.
    """
    variances = 1 / objective(x).curvature
    no_factor = np.empty((len(x), 0))
    if clusters is None:
        return Uncertainty(Covariance(variances, no_factor))
    gradients, factor = _cluster_gradients(objective, x, clusters)
    meat = factor * gradients.power(2).sum(axis=0) + objective.prior.diagonal
    clustered = Covariance(meat * variances**2, no_factor)
    return Uncertainty(Covariance(variances, no_factor), clustered, gradients.shape[0])


def _penalty_times(objective: Objective, table: Floats) -> Floats:
    product = objective.tie_alpha * table
    for term, part in zip(objective.terms, objective.parts, strict=True):
        product[part] = term.penalty_matrix() @ table[part]
    return product


def _cluster_gradients(objective: Objective, x: Floats, clusters: Array) -> tuple[Any, float]:
    """A sparse row for each cluster with the gradient of its rows, and the factor C/(C − 1)."""
    likelihood = objective.likelihood
    n_clusters = int(clusters.max()) + 1
    if likelihood.lists.rest_last:
        lists = likelihood.lists.written_out()
        likelihood = replace(likelihood, lists=lists)
        objective = replace(objective, likelihood=likelihood)
        objective = objective.with_prior(schedule=Schedule(lists, likelihood.weights))
    lists = likelihood.lists
    parameters = objective.entry_parameters(x)
    n_entries = len(lists.columns)
    by_entry = objective.by_entry(x).gradient[:n_entries]
    cells = clusters[lists.rows], np.arange(n_entries)
    blocks = [csr_array((by_entry, cells), (n_clusters, n_entries)) @ objective.design]
    for at in range(n_entries, len(parameters)):
        # Rust returns a tie weight's gradient only as a sum, so each row's is a finite difference.
        step = STEP * np.eye(1, len(parameters), at)[0]
        higher, lower = (likelihood.rows(parameters + s, by_entry=True) for s in (step, -step))
        totals = np.bincount(clusters, likelihood.weights * (higher - lower) / (2 * STEP))
        blocks.append(csr_array(totals[:, np.newaxis]))
    return csr_array(hstack(blocks, format="csr")), n_clusters / (n_clusters - 1)


def _inverse(information: Floats, levels: Array) -> Floats:
    """Invert the information in place, up to a shift of each free level.

    The matrix is singular along those shifts. Fixing one parameter of each level makes it
    invertible.
    """
    sizes = information.diagonal().copy()
    held = np.empty(levels.max() + 1, int)
    order = np.argsort(sizes, kind="stable")
    order = order[levels[order] >= 0]
    # The last assignment wins, so each level fixes its best-determined parameter.
    held[levels[order]] = order
    information[held] = 0
    information[:, held] = 0
    information[held, held] = 1
    sizes[held] = 1
    if sizes.min() <= 0:
        raise undetermined_error()
    roots = np.sqrt(sizes)
    information /= roots
    information /= roots[:, np.newaxis]
    factor, failure = linalg.lapack.dpotrf(information.T, lower=True, overwrite_a=True)
    if failure or factor.diagonal().min() < _LEAST_PIVOT:
        raise undetermined_error()
    lower = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + np.tril(lower, -1).T
    inverse /= roots
    inverse /= roots[:, np.newaxis]
    inverse[held, held] = 0
    return np.asarray(inverse)


def undetermined_error() -> ValueError:
    return ValueError(
        "The data do not determine every parameter, so there are no standard errors: some "
        "items never meet, or some features repeat each other. Pass a larger alpha."
    )
