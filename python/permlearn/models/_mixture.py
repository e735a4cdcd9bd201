"""Several models at once, fitted by expectation–maximisation."""

import copy
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed

from permlearn._core.lists import Lists
from permlearn._stored.format import public
from permlearn._utils.fitting import SettableDefaults
from permlearn._utils.floats import TINY
from permlearn._utils.params import as_random_state, check_integer, check_number, n_threads
from permlearn._utils.typing import Floats, Ints, Seed
from permlearn._utils.warn import warn
from permlearn.models._base import Component, RankingModel
from permlearn.models._plackett_luce import PlackettLuce

# A floor on each row's log membership in each component, so that no component is ever empty.
_LEAST_LOG_SHARE = -40.0
# Rows with a lower log membership are ignored when checking that a component's scores stay finite.
_OWN_LOG_SHARE = -15.0
# Starts are compared at this tolerance, and only the best goes on to `tol`.
_ROUGH = 1e-6
# The prior is chosen from the components and they are refitted, at most this many times.
_MOST_RETUNINGS = 5
# Components are the same if no row's log-likelihood differs by this much.
_ALIKE = 1e-3
# SQUAREM's step length is capped at this, since its estimate is unbounded where EM runs straight.
_LONGEST_EXTRAPOLATION = 100


class _State(NamedTuple):
    components: list[Component]
    shares: Floats
    memberships: Floats
    """The log of the chance that each row is from each component."""
    value: float
    """The penalised log-likelihood, divided by the total weight."""
    n_iter: int = 0
    converged: bool = False


@public("permlearn.models")
class Mixture(SettableDefaults, RankingModel):
    """Find groups that rank differently, such as market segments or voting blocs.

    Parameters
    ----------
    model : PlackettLuce or Mallows, default=PlackettLuce()
        The model of each group. Components share one prior, which is chosen from them all.
    n_components : int, default=2
        The number of groups. Compare several by `bic`.
    n_init : int, default=10
        Random starts, of which the best is kept.
    max_iter : int, default=500
        The most rounds for one start. A round is three steps of EM.
    tol : float, default=1e-12
        It stops when a round gains less than this in mean log-likelihood.
    random_state : int, RandomState or Generator, optional
        Seeds the starts.
    n_jobs : int, optional
        Threads, over which the starts are shared.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        Each group's share, largest first.
    components_ : list of models
        The fitted groups. Their standard errors take each row's membership as known.
    log_likelihood_ : float
        The weighted total, without any penalty.
    n_iter_ : int
        The rounds of the best start.
    item_names_ : ndarray or None
        The items' names, if they have any.

    See Also
    --------
    permlearn.stats.compare_groups : Whether groups that you know of differ.

    References
    ----------
    Gormley and Murphy, "Exploring Voting Blocs within the Irish Electorate", 2008. Varadhan and
    Roland, "Simple and Globally Convergent Methods for Accelerating the Convergence of Any EM
    Algorithm", 2008.

    Examples
    --------
    >>> ballots = [[1, 2, 3, 4]] * 30 + [[4, 3, 2, 1]] * 10
    >>> blocs = Mixture(random_state=0).fit(ballots)
    >>> blocs.weights_.round(2), blocs.predict([[4, 3, 1, 2]])
    (array([0.75, 0.25]), array([1]))
    """

    def __init__(
        self,
        model: Any = None,
        n_components: int = 2,
        *,
        n_init: int = 10,
        max_iter: int = 500,
        tol: float = 1e-12,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.n_components = n_components
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(self, Y: Any) -> Ints:
        """The likeliest component of each ranking of `Y`.

        Parameters
        ----------
        Y : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        """
        return np.asarray(self.predict_proba(Y).argmax(axis=1))

    def predict_proba(self, Y: Any) -> Floats:
        """The chance that each ranking of `Y` is from each component.

        Parameters
        ----------
        Y : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        """
        lists = self._check_rankings(Y)[0]
        joint = _joint(self.components_, self.weights_, lists)
        # A size of tie that training never saw is impossible in every component alike.
        joint[np.isneginf(joint).all(axis=1)] = np.log(self.weights_)
        return np.asarray(np.exp(log_softmax(joint, axis=1)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = isinstance(self._model(), PlackettLuce)
        return tags

    def _model(self) -> Any:
        return PlackettLuce() if self.model is None else self.model

    def _stand_in(self, name: str, value: str | None) -> Any:
        if name == "model" and value is None:
            return PlackettLuce()
        return super()._stand_in(name, value)

    def _check_params(self) -> None:
        if not isinstance(self._model(), Component):
            raise ValueError(f"model must be PlackettLuce() or Mallows(); got {self.model!r}.")
        self._model()._check_params()
        for name in ("n_components", "n_init", "max_iter"):
            check_integer(getattr(self, name), name, 1)
        check_number(self.tol, "tol", positive=True)

    def _check_supported(self, lists: Lists, weights: Floats) -> None:
        self._model()._check_supported(lists, weights)

    def _warn_of_data(self) -> None:
        self.components_[0]._warn_of_data()

    def _fit(self, lists: Lists, weights: Floats) -> None:
        pooled = clone(self._model())
        pooled._note_items(lists)
        pooled._fit(lists, weights)
        lists = pooled._canonical(lists)

        def from_seed(seed: int) -> _State:
            rng = np.random.RandomState(seed)
            components = [copy.copy(pooled) for _ in range(self.n_components)]
            for component in components:
                component._perturb(lists, weights, rng)
            shares = np.full(len(components), 1 / len(components))
            start = _expect(components, shares, lists, weights)
            start = _step(start, start.memberships, lists, weights)
            return self._run_em(start, lists, weights, max(self.tol, _ROUGH))

        seeds = as_random_state(self.random_state).randint(2**31, size=self.n_init)
        starts = Parallel(n_threads(self.n_jobs), prefer="threads")(map(delayed(from_seed), seeds))
        best = max(starts, key=lambda state: state.value)
        for _ in range(_MOST_RETUNINGS):
            has_changed = best.components[0]._retune(best.components, best.shares)
            # Take one EM step under the new prior, so that later values are comparable with this
            # one.
            best = _step(best, best.memberships, lists, weights)._replace(n_iter=best.n_iter)
            if not has_changed:
                break
            best = self._run_em(best, lists, weights, max(self.tol, _ROUGH))
        best = self._run_em(best, lists, weights, self.tol)
        order = np.argsort(-best.shares, kind="stable")
        self.weights_ = best.shares[order]
        self.components_ = [best.components[at] for at in order]
        self.log_likelihood_ = float(weights @ self._log_likelihoods(lists))
        self.n_iter_ = best.n_iter
        own_rows = map(np.flatnonzero, best.memberships.T > _OWN_LOG_SHARE)
        runs_away = any(
            len(rows) and not one._has_optimum(lists.take(rows))
            for one, rows in zip(best.components, own_rows, strict=True)
        )
        if runs_away or not best.converged:
            message = "Mixture did not converge. Raise max_iter or alpha, or use fewer components."
            warn(message, ConvergenceWarning)
        # A component is empty if it holds less than half an observation.
        is_empty = self.weights_[-1] * weights.sum() < min(weights.min(), 1) / 2
        logs = [one._log_likelihoods(lists) for one in self.components_]
        if is_empty or any(abs(a - b).max() < _ALIKE for a, b in combinations(logs, 2)):
            message = "A component is empty or repeats another: the data do not support that many."
            warn(message)

    def _run_em(self, state: _State, lists: Lists, weights: Floats, tol: float) -> _State:
        """SQUAREM: take two EM steps, extrapolate, step again, and keep the better fit."""
        for n_iter in range(state.n_iter + 1, state.n_iter + self.max_iter + 1):
            once = _step(state, state.memberships, lists, weights)
            best = _step(once, once.memberships, lists, weights)
            first = once.memberships - state.memberships
            second = best.memberships - once.memberships - first
            sizes = weights[:, np.newaxis] / weights.max() * np.exp(once.memberships)
            # With the first and second differences r and v, and the step length a = ‖r‖ / ‖v‖,
            # the extrapolation is 2a·r + a²·v. At a = 1 that is the two plain steps.
            length = np.sqrt((sizes * first**2).sum() / ((sizes * second**2).sum() + TINY))
            if length > 1:
                length = min(length, _LONGEST_EXTRAPOLATION)
                memberships = state.memberships + length * (2 * first + length * second)
                extrapolated = _step(best, log_softmax(memberships, axis=1), lists, weights)
                if extrapolated.value > best.value:
                    best = extrapolated
            gain = best.value - state.value
            state = best._replace(n_iter=n_iter)
            if gain < tol:
                return state
        return state._replace(converged=False)

    def _log_likelihoods(self, lists: Lists) -> Floats:
        return np.asarray(logsumexp(_joint(self.components_, self.weights_, lists), axis=1))

    def _n_parameters(self) -> int:
        return sum(component._n_parameters() + 1 for component in self.components_) - 1

    def _sample(self, count: int, rng: np.random.RandomState) -> Ints:
        ranks = np.empty((count, self.n_features_in_), dtype=np.int64)
        sources = rng.choice(len(self.weights_), count, p=self.weights_)
        for source in np.unique(sources):
            is_own = sources == source
            ranks[is_own] = self.components_[source]._sample(is_own.sum(), rng)
        return ranks


def _joint(components: list[Component], shares: Floats, lists: Lists) -> Floats:
    return np.asarray(
        np.column_stack([one._log_likelihoods(lists) for one in components]) + np.log(shares)
    )


def _expect(components: list[Component], shares: Floats, lists: Lists, weights: Floats) -> _State:
    joint = _joint(components, shares, lists)
    totals = np.logaddexp.reduce(joint, axis=1)
    value = (weights @ totals - sum(one._penalty() for one in components)) / weights.sum()
    return _State(components, shares, (joint - totals[:, np.newaxis]).clip(_LEAST_LOG_SHARE), value)


def _step(state: _State, memberships: Floats, lists: Lists, weights: Floats) -> _State:
    """Refit copies of the components to these memberships."""
    components = [copy.copy(component) for component in state.components]
    parts = np.ascontiguousarray(np.exp(memberships.clip(_LEAST_LOG_SHARE)).T * weights)
    converged = [one._refit(lists, part) for one, part in zip(components, parts, strict=True)]
    shares = parts.sum(axis=1) / parts.sum()
    return _expect(components, shares, lists, weights)._replace(converged=all(converged))
