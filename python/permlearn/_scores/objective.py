"""The penalised log-likelihood of a sum of terms, and its maximum."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from typing import Any

import numpy as np
from scipy.sparse import bsr_array, csr_array, hstack

from permlearn._scores.likelihood import STEP, Likelihood
from permlearn._scores.margins import Margins
from permlearn._scores.optimize import Evaluation, Optimum, Preconditioner, by_diagonal, maximize
from permlearn._scores.prior import Prior
from permlearn._scores.spread import Spread
from permlearn._scores.terms import ItemScores, Term
from permlearn._scores.timeline import forecast_factors
from permlearn._utils.typing import Array, Floats

# The prior precision of a log tie weight under the default prior. It only keeps that weight finite
# if every row is a draw.
TIE_ALPHA = 0.1
# An alpha below this share of the lightest row's weight is lost in rounding, and counts as 0.
_NEGLIGIBLE = 1e-12
# A log tie weight beyond this is diverging: no data of ordinary size support it, and rounding would
# stop it near 18.
_TIE_RUNAWAY = 10
# Without a penalty, a coefficient beyond this, for one standard deviation, means separable data.
_SLOPE_RUNAWAY = 200
# Well-connected data converge in fewer steps than this. Otherwise `Schedule.layers` is worth
# computing, for a better preconditioner.
_STEPS_WITHOUT_LAYERS = 40


def is_unpenalised(alpha: float | str, weights: Floats) -> bool:
    return not isinstance(alpha, str) and bool(alpha <= _NEGLIGIBLE * weights.min())


@dataclass(frozen=True, eq=False)
class Objective:
    """Σ_rows weight · ln P(ranking | entries' scores) − Σ_terms penalty.

    The parameters are those of each term in turn, and then the logarithms of any tie weights. If
    the items have scores of their own, those are the first term.
    """

    likelihood: Likelihood
    terms: tuple[Term, ...]
    tie_alpha: float = 0.0
    softening: Floats | None = None
    """A factor on each row's scores. See `softened`."""
    margins: Margins | None = None

    @cached_property
    def parts(self) -> list[slice]:
        """The slice of each term's parameters."""
        ends = np.cumsum([0, *(term.size for term in self.terms)]).tolist()
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def ties(self) -> slice:
        return slice(self.parts[-1].stop, self.size)

    @property
    def size(self) -> int:
        return int(self.parts[-1].stop + self.likelihood.n_ties)

    def named(self, x: Floats) -> dict[str, Floats]:
        """Each term's parameters by its name, and the log tie weights as "ties"."""
        by_term = {term.name: x[part] for term, part in zip(self.terms, self.parts, strict=True)}
        return by_term | {"ties": x[self.ties]}

    def joined(self, parameters: dict[str, Floats]) -> Floats:
        """The inverse of `named`. A term that `parameters` leaves out is 0."""
        x = np.zeros(self.size)
        for name, part in self.named(x).items():
            part[:] = parameters.get(name, 0)
        return x

    def indices(self, *names: str) -> Array:
        """Where the parameters of these terms are, of those that it has."""
        by_name = self.named(np.arange(self.size, dtype=float))
        return np.concatenate([by_name.get(name, []) for name in names]).astype(np.int64)

    @property
    def items(self) -> ItemScores:
        assert isinstance(self.terms[0], ItemScores)
        return self.terms[0]

    @property
    def prior(self) -> Prior:
        return self.items.prior

    def with_prior(self, **changes: Any) -> "Objective":
        first = replace(self.items, prior=replace(self.prior, **changes))
        return replace(self, terms=(first, *self.terms[1:]))

    def with_weights(self, weights: Floats) -> "Objective":
        """The same model and prior for other weights of the rows, which may be 0."""
        return replace(self, likelihood=replace(self.likelihood, weights=weights))

    def softened(self, x: Floats) -> "Objective":
        """An objective whose maximum is about the posterior mean, built at a point x near it.

        With few results for each score, the mode is nearer 0 than the mean is. Tuning would then
        choose too little drift, and coefficients would be too small. At the mean, the gradient
        averaged over the posterior is 0. Averaging a win probability over the posterior is about
        the same as multiplying the score difference by κ < 1, so the averaged gradient is that of
        ln P(κ · scores) / κ.
        """
        return replace(self, softening=self.forecast_factors(self(x).curvature))

    def forecast_factors(self, curvature: Floats) -> Floats:
        """Each row's κ."""
        return forecast_factors(self._lead_variances(curvature))

    def with_margins_refitted(self, found: Optimum) -> "Objective":
        if self.margins is None:
            return self
        leads = self._leads(self.entry_parameters(found.point))
        variances = self._lead_variances(found.evaluation.curvature)
        margins = self.margins.refitted(leads, variances, self.likelihood.weights)
        return replace(self, margins=margins)

    def tie_weights(self, x: Floats) -> dict[int, float]:
        sizes = self.likelihood.tie_sizes
        weights = np.exp(x[self.ties]).tolist()
        return dict(zip([] if sizes is None else sizes.tolist(), weights, strict=True))

    def entry_parameters(self, x: Floats) -> Floats:
        """Each entry's score, and then the log tie weights."""
        scores = self.terms[0].scores(x[self.parts[0]])
        for term, part in zip(self.terms[1:], self.parts[1:], strict=True):
            scores += term.scores(x[part])
        return np.append(scores, x[self.ties]) if self.likelihood.n_ties else scores

    def row_log_likelihoods(self, x: Floats) -> Floats:
        if self._is_by_item:
            return self.likelihood.rows(x)
        return self.likelihood.rows(self.entry_parameters(x), by_entry=True)

    def unpenalised(self, x: Floats) -> Evaluation:
        if self._is_by_item:
            return self.likelihood.evaluate(x)
        value, gradient, curvature = self.by_entry(x)
        n_entries = len(self.likelihood.lists.columns)
        totals = [term.totals(gradient[:n_entries], curvature[:n_entries]) for term in self.terms]
        totals.append((gradient[n_entries:], curvature[n_entries:]))
        return Evaluation(value, *map(np.concatenate, zip(*totals, strict=True)))

    def by_entry(self, x: Floats) -> Evaluation:
        """The log-likelihood, with its derivatives in the `entry_parameters`."""
        likelihood, factors = self._softened
        parameters = self.entry_parameters(x)
        entries = slice(len(likelihood.lists.columns))
        of_margins = self._of_margins(parameters)
        parameters[entries] *= factors
        value, gradient, curvature = likelihood.evaluate(parameters, by_entry=True)
        gradient[entries] *= factors
        curvature[entries] *= factors**2
        if of_margins is not None:
            value += of_margins.value
            gradient[entries] += np.outer(of_margins.gradient, [1, -1]).ravel()
            curvature[entries] += of_margins.curvature.repeat(2)
        return Evaluation(value, gradient, curvature)

    def penalty(self, x: Floats) -> Floats:
        """The gradient P·x of all the penalties, for a vector or each column of a table."""
        own = [term.penalty(x[part]) for term, part in zip(self.terms, self.parts, strict=True)]
        return np.concatenate([*own, self.tie_alpha * x[self.ties]])

    def __call__(self, x: Floats) -> Evaluation:
        value, gradient, curvature = self.unpenalised(x)
        pulls = self.penalty(x)
        return Evaluation(
            value - float(x @ pulls) / 2, gradient - pulls, curvature + self._penalty_diagonal
        )

    def maximize(
        self, start: Floats, tol: float, max_iter: int, lightest: float = 1.0, slow: bool = False
    ) -> Optimum:
        """For `lightest`, see `optimize.maximize`.

        Pass `slow` if the data are known to converge slowly.
        """
        steps = count(_STEPS_WITHOUT_LAYERS if slow else 0)
        found = maximize(
            self,
            start,
            tol,
            max_iter,
            precondition=lambda at: self.preconditioner(at, next(steps) >= _STEPS_WITHOUT_LAYERS),
            runs_away=self._runs_away,
            lightest=lightest,
        )
        return found._replace(point=self.centred(found.point))

    def centred(self, x: Floats) -> Floats:
        own = [term.centred(x[part]) for term, part in zip(self.terms, self.parts, strict=True)]
        return np.concatenate([*own, x[self.ties]])

    def preconditioner(self, curvature: Floats, uses_layers: bool = False) -> Preconditioner:
        if self.size == self.terms[0].size:
            return self.terms[0].preconditioner(curvature, uses_layers)
        terms = zip(self.terms, self.parts, strict=True)
        solvers = [(term.preconditioner(curvature[at], uses_layers), at) for term, at in terms]
        solvers.append((by_diagonal(curvature[self.ties]), self.ties))
        return lambda vector: np.concatenate([solve(vector[at]) for solve, at in solvers])

    def free_levels(self) -> Array:
        """As `Term.free_levels`, over all the parameters."""
        levels = np.full(self.size, -1)
        for term, part in zip(self.terms, self.parts, strict=True):
            own = term.free_levels()
            levels[part] = np.where(own >= 0, own + levels.max() + 1, -1)
        return levels

    @cached_property
    def design(self) -> Any:
        """The sparse matrix that gives each entry's score from the terms' parameters."""
        return csr_array(hstack([csr_array(term.design) for term in self.terms], format="csr"))

    def information(self, x: Floats) -> Floats:
        """The negated Hessian, penalties included."""
        table = np.zeros((self.size, self.size))
        n = self.ties.start
        if self._is_by_item:
            table[:n, :n] = self.likelihood.item_information(x)
        else:
            parameters = self.entry_parameters(x)
            of_margins = self._of_margins(parameters)
            for entries, blocks in self.likelihood.row_information(parameters):
                if of_margins is not None:
                    of_leads = of_margins.curvature[entries[:, 0] // 2]
                    blocks += np.multiply.outer(of_leads, [[1, -1], [-1, 1]])
                by_row = bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))
                design = self.design[entries.ravel()]
                table[:n, :n] += (design.T @ (by_row.tocsr() @ design)).toarray()
        for term, part in zip(self.terms, self.parts, strict=True):
            table[part, part] += term.penalty_matrix()
        for at in range(n, self.size):
            column = self.information_times(x, np.eye(1, self.size, at)[0])
            table[at] = column
            table[:, at] = column
        return table

    def information_times(self, x: Floats, vector: Floats) -> Floats:
        length = STEP / (abs(vector).max() or 1)
        lower, higher = (self(x + sign * length * vector).gradient for sign in (-1, 1))
        return (lower - higher) / (2 * length)

    def approximate_information(self, x: Floats) -> Spread:
        """A sparse approximation of the likelihood's information between the items' scores.

        It is exact for matches. A longer row is treated as comparing each entry with the row's
        mean.
        """
        lists = self.likelihood.lists
        curvature = self.by_entry(x).curvature
        return Spread(self.items.design, lists.starts, curvature[: len(lists.columns)])

    def _lead_variances(self, curvature: Floats) -> Floats:
        """For each row, the variance of the difference between two of its entries' scores."""
        lists = self.likelihood.lists
        of_scores = self.prior.variances_within_items(curvature[: self.prior.size])
        of_entries = self.items.design @ of_scores
        return np.asarray(2 * np.add.reduceat(of_entries, lists.starts[:-1]) / lists.lengths)

    def _leads(self, entry_parameters: Floats) -> Floats:
        """For matches, each of which lists its winner and then its loser."""
        scores = entry_parameters[: 2 * len(self.likelihood.lists)]
        return scores[::2] - scores[1::2]

    def _of_margins(self, entry_parameters: Floats) -> Evaluation | None:
        if self.margins is None or not self.margins.model.slope:
            return None
        return self.margins.evaluate(self._leads(entry_parameters), self.likelihood.weights)

    @cached_property
    def _softened(self) -> tuple[Likelihood, Floats | float]:
        """The likelihood with each row's weight over its κ, and each entry's κ."""
        likelihood = self.likelihood
        factors = self.softening
        if factors is None:
            return likelihood, 1.0
        by_entry = np.repeat(factors, likelihood.lists.lengths)
        return replace(likelihood, weights=likelihood.weights / factors), by_entry

    @cached_property
    def _is_by_item(self) -> bool:
        """Whether Rust can gather the entries' scores itself, which is several times faster."""
        first = self.terms[0]
        if len(self.terms) > 1 or not isinstance(first, ItemScores):
            return False
        if self.margins is not None or self.softening is not None:
            return False
        return first.by_period is None and first.prior.schedule.teams is None

    @cached_property
    def _penalty_diagonal(self) -> Floats:
        diagonal = np.full(self.size, self.tie_alpha)
        for term, part in zip(self.terms, self.parts, strict=True):
            diagonal[part] = term.penalty_diagonal()
        return diagonal

    @cached_property
    def _limits(self) -> tuple[Array, Floats]:
        """The unpenalised parameters other than scores, and the sizes that show divergence."""
        is_free = self._penalty_diagonal == 0
        if isinstance(self.terms[0], ItemScores):
            is_free[self.parts[0]] = False
        limits = np.full(self.size, float(_SLOPE_RUNAWAY))
        weights = self.likelihood.weights
        if is_free[self.ties].any():
            limits[self.ties] = _TIE_RUNAWAY + np.log(weights.sum() / weights[weights > 0].min())
        return np.flatnonzero(is_free), limits[is_free]

    def _runs_away(self, x: Floats) -> bool:
        free, limits = self._limits
        return bool(len(free) and (abs(x[free]) > limits).any())
