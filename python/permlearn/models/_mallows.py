"""The Mallows model: rankings scatter around a central order, by Kendall distance."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import xlogy

from permlearn._core import solver
from permlearn._core.batch import ranks_by_score
from permlearn._core.lists import Lists
from permlearn._stored.format import public
from permlearn._utils.floats import TINY
from permlearn._utils.typing import Floats, Ints
from permlearn.datasets import make_mallows
from permlearn.models._base import Component

# A mixture component with zero dispersion would give every other ranking the probability 0, for
# good.
_LEAST_MIXED_DISPERSION = 1e-12
# A start must be peaked enough to tell rankings apart, even where the pooled fit is flat.
_START_DISPERSION = 0.7
# Bisection needs about 1,000 steps to find the smallest dispersion that a float can hold.
_MOST_ROOT_STEPS = 2000


@public("permlearn.models")
class Mallows(Component):
    """Find the order that rankings scatter around, and how widely they do.

    A ranking's probability is proportional to ``dispersion_ ** distance``, the distance being the
    pairs that it orders against ``center_``. A tie stands for all the orders that agree with it, so
    top-k lists get their exact likelihood. Unranked items are refused.

    Parameters
    ----------
    max_work : float or None, default=1.0
        The budget for finding the centre, in which 1.0 is about 10 s. None is unlimited.

    Attributes
    ----------
    center_ : ndarray of shape (n_items,)
        Each item's position from 1: the exact Kemeny consensus.
    dispersion_ : float
        From 0, for unanimous rankings, to 1, where all are equally likely.
    optimal_ : bool
        Whether the centre is proved to be the best.
    log_likelihood_ : float
        The weighted total.
    item_names_ : ndarray or None
        The items' names, if they have any.

    See Also
    --------
    PlackettLuce : A score for each item, which also takes unranked ones.
    permlearn.datasets.make_mallows : Draw from a given centre and dispersion.

    References
    ----------
    Mallows, "Non-Null Ranking Models. I", 1957. Fligner and Verducci, "Distance Based Ranking
    Models", 1986.

    Examples
    --------
    >>> from permlearn.datasets import make_mallows
    >>> model = Mallows().fit(make_mallows(2000, 4, dispersion=0.5, random_state=0))
    >>> model.center_, round(model.dispersion_, 1)
    (array([1, 2, 3, 4]), 0.5)
    """

    def __init__(self, *, max_work: float | None = 1.0) -> None:
        self.max_work = max_work

    def _check_params(self) -> None:
        solver.check_limit(self.max_work, "max_work")

    def _check_supported(self, lists: Lists, weights: Floats) -> None:
        has_gap = (lists.lengths < lists.n_items) & (weights > 0) & lists.compares_items()
        if has_gap.any() and not lists.rest_last:
            row = int(has_gap.argmax())
            unranked = np.setdiff1d(np.arange(lists.n_items), lists.take(np.array([row])).columns)
            raise ValueError(
                f"{lists.label} has an unranked item (NaN) in row {row}, "
                f"{lists.item(unranked[0])}, which Mallows does not take. "
                "permlearn.rankings.fill_unranked ties such items last, and PlackettLuce takes "
                "them as unknown."
            )

    def _fit(self, lists: Lists, weights: Floats) -> None:
        solver.warn_unproved(self._fit_quietly(lists, weights).gaps(), 1, "max_work")

    def _refit(self, lists: Lists, weights: Floats) -> bool:
        self._fit_quietly(lists, weights, _LEAST_MIXED_DISPERSION)
        return self.optimal_

    def _fit_quietly(self, lists: Lists, weights: Floats, least: float = 0) -> solver.Solutions:
        solver.check_solvable(lists.n_items)
        found = solver.solve_orderings(
            lists.preferences(weights).reshape(1, -1),
            lists.n_items,
            "matrix",
            ties=False,
            work=solver.WORK_PER_PROBLEM * solver.check_limit(self.max_work, "max_work"),
            n_jobs=1,
        )
        self.center_, distance, _, self.optimal_ = found.only()
        rows, sizes = _tied_groups(lists)
        weight_by_size = np.bincount(sizes, weights[rows], lists.n_items + 1)
        weight_from_size = weight_by_size[::-1].cumsum()[::-1]
        larger_ties = weight_from_size[1:]
        # Rows that order no pair have the same likelihood under any dispersion, so use the uniform
        # one.
        self.dispersion_ = 1.0
        if lists.orders_items().any():
            best = _best_dispersion(distance / weights.sum(), larger_ties / weights.sum())
            self.dispersion_ = max(best, least)
        self.log_likelihood_ = float(weights @ self._log_likelihoods(lists))
        return found

    def _perturb(self, lists: Lists, weights: Floats, rng: np.random.RandomState) -> None:
        [row] = lists.take(rng.choice(len(lists), 1, p=weights / weights.sum())).dense().values
        self.center_ = ranks_by_score(rng.random_sample(len(row)) - np.nan_to_num(row))
        self.dispersion_ = float(
            np.clip(self.dispersion_, _LEAST_MIXED_DISPERSION, _START_DISPERSION)
        )

    def _log_likelihoods(self, lists: Lists) -> Floats:
        # The normaliser for m items is Z(m) = Π (1 + φ + … + φ^(j−1)) over j ≤ m. The orders within
        # a tie add their own distances, so they sum to the Z of its size.
        factors = np.cumsum(self.dispersion_ ** np.arange(lists.n_items))
        log_normalisers = np.append(0, np.log(factors).cumsum())
        rows, sizes = _tied_groups(lists)
        ties = np.bincount(rows, log_normalisers[sizes], len(lists))
        distances = lists.count_against(self.center_)
        logs = xlogy(distances, self.dispersion_) + ties - log_normalisers[-1]
        return np.where(lists.compares_items(), logs, 0.0)

    def _n_parameters(self) -> int:
        return self.n_features_in_

    def _sample(self, count: int, rng: np.random.RandomState) -> Ints:
        k = self.n_features_in_
        center = self.center_
        return make_mallows(count, k, dispersion=self.dispersion_, center=center, random_state=rng)


def _tied_groups(lists: Lists) -> tuple[Ints, Ints]:
    """The row and the size of each group of tied items, the unlisted ones included."""
    bounds = lists.group_bounds()
    rows = np.append(lists.rows[bounds[:-1]], np.arange(len(lists)))
    return rows, np.append(np.diff(bounds), lists.n_items - lists.lengths)


def _best_dispersion(distance: float, larger_ties: Floats) -> float:
    """Solve for the dispersion φ at which the mean distance equals its expectation.

    `larger_ties[j]` is a row's mean number of ties of more than j items. The derivative of the log
    of the normaliser's j-th factor by ln φ is the mean of a geometric variable truncated below j.
    Each factor is once in a row's denominator, and once in its numerator for each tie that is large
    enough.
    """
    values = np.arange(len(larger_ties))

    def excess(dispersion: float) -> float:
        powers = dispersion**values
        return float(
            (1 - larger_ties) @ (np.cumsum(values * powers) / np.cumsum(powers)) - distance
        )

    if distance <= 0:
        return 0.0
    if excess(1.0) <= 0:
        return 1.0
    return float(brentq(excess, 0, 1, xtol=TINY, maxiter=_MOST_ROOT_STEPS))
