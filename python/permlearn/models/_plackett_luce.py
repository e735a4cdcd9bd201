"""A score for each item."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import as_names, ranks_by_score
from permlearn._core.connections import (
    item_groups,
    require_maximum,
    unbounded_items,
    warn_of_groups,
)
from permlearn._core.lists import Lists
from permlearn._core.sparse import as_sparse
from permlearn._utils.memory import require_memory
from permlearn._utils.optimize import Optimum, Slope, maximize
from permlearn._utils.params import (
    check_integer,
    check_number,
    check_option,
    check_share,
    n_threads,
)
from permlearn._utils.storing import public
from permlearn._utils.typing import Floats, Ints
from permlearn.models import _davidson
from permlearn.models._base import Component
from permlearn.models._likelihood import Likelihood, add_penalty, centred_covariance
from permlearn.models._rank_intervals import rank_intervals

# Scores hardly feel a change of 2% in alpha, so the search for it stops there, on rough fits.
_ALPHA_TOLERANCE, _ALPHA_ROUNDS, _ROUGH = 0.02, 30, 1e-3
# No data of ordinary size supports a tie weight of e to this power, and rounding stops it near 18.
_RUNAWAY = 10


@public("permlearn.models")
class PlackettLuce(Component):
    """Give each item a score, from matches, top-k lists or rankings of any few items.

    The best item is drawn with a probability proportional to exp(score), then the next from the
    rest. On pairs this is the Bradley–Terry model. An unranked item takes no part in its row. Time
    and memory follow the ranked entries, and not the number of items.

    Parameters
    ----------
    ties : {"any_order", "davidson"}, default="any_order"
        With "any_order", a tie stands for all the orders that agree with it: a top-k list gets its
        exact likelihood, and a drawn match says nothing. With "davidson", a tie is an outcome of
        its own, as a drawn match is; that does not suit top-k lists.
    alpha : float or "auto", default="auto"
        A penalty of alpha · Σ score² / 2. "auto" chooses it by empirical Bayes, so that an item
        seen once does not top the list. 0 is maximum likelihood, and raises if there is none.
    max_iter : int, default=2000
        The most steps of the optimiser.
    tol : float, default=1e-7
        It stops when no score would move by more than this.
    n_jobs : int, optional
        Threads for the likelihood.

    Attributes
    ----------
    scores_ : ndarray of shape (n_items,)
        Larger is preferred, and the mean is 0.
    ranks_ : ndarray of shape (n_items,)
        Each item's position by score, from 1.
    standard_errors_ : ndarray of shape (n_items,)
        Of the scores. They take a K × K table, and are computed on first use.
    alpha_ : float
        The penalty that was used.
    tie_weights_ : dict
        With Davidson's ties, the weight δ of each size of tie that occurs; otherwise empty.
    log_likelihood_ : float
        The weighted total, without the penalty.
    n_iter_ : int
        The steps of the last fit.
    item_names_ : ndarray or None
        The items' names, if they have any.

    See Also
    --------
    Mallows : A central order, with no scores.
    Mixture : Several sets of scores, for segments or blocs.
    permlearn.PlackettLuceRanker : Scores that depend on features.

    References
    ----------
    Plackett, "The Analysis of Permutations", 1975. Davidson, "On Extending the Bradley–Terry Model
    to Accommodate Ties in Paired Comparison Experiments", 1970.

    Examples
    --------
    >>> from permlearn.rankings import from_comparisons
    >>> matches = from_comparisons(["a", "b"], ["b", "a"])
    >>> model = PlackettLuce(alpha=0).fit(matches, sample_weight=[75, 25])
    >>> model.summary().round(2)
          score  standard_error  rank  best  worst  n_ranked
    item
    a      0.55            0.12     1     1      1     100.0
    b     -0.55            0.12     2     2      2     100.0
    """

    def __init__(
        self,
        *,
        ties: str = "any_order",
        alpha: float | str = "auto",
        max_iter: int = 2000,
        tol: float = 1e-7,
        n_jobs: int | None = None,
    ) -> None:
        self.ties = ties
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs

    @property
    def standard_errors_(self) -> Floats:
        return np.asarray(np.sqrt(self._covariance().diagonal().clip(0)))

    def pairwise_probabilities(self) -> Floats:
        """The chance that each item beats each other, a draw counting half.

        Returns
        -------
        ndarray of shape (n_items, n_items)
            Entry ``[i, j]`` is for i over j.
        """
        check_is_fitted(self)
        k = len(self.scores_)
        require_memory(40 * k * k, f"The chances between {k:,} items", "Compare their scores_.")
        leads = self.scores_[:, np.newaxis] - self.scores_
        # A draw weighs δ·√(wᵢwⱼ) against wᵢ + wⱼ for the two wins.
        odds = np.exp(-abs(leads) / 2)
        draws = self.tie_weights_.get(2, 0) * odds / (1 + odds**2)
        return np.asarray((expit(leads) + draws / 2) / (1 + draws))

    def summary(self, confidence: float = 0.95) -> pd.DataFrame:
        """Each item's score and rank, with how sure they are, best first.

        Parameters
        ----------
        confidence : float, default=0.95
            The chance that every item's true rank lies in its interval, all at once.

        Returns
        -------
        DataFrame
            By item: ``score``, ``standard_error``, ``rank``, the interval from ``best`` to
            ``worst``, and ``n_ranked``, the weight of the rows that rank it.

        References
        ----------
        Mogstad, Romano, Shaikh and Wilhelm, "Inference for Ranks with Applications to Mobility
        across Neighbourhoods and Academic Achievement across Countries", 2024.
        """
        level = check_share(confidence, "confidence", strictly=True)
        best, worst = rank_intervals(self.scores_, self._covariance(), level)
        names = range(len(best)) if self.item_names_ is None else self.item_names_
        columns = {
            "score": self.scores_,
            "standard_error": self.standard_errors_,
            "rank": self.ranks_,
        }
        columns |= {"best": best, "worst": worst}
        columns["n_ranked"] = self._rankings._lists.times_ranked(self._counts)
        return pd.DataFrame(columns, as_names(names).rename("item")).sort_values("rank")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_params(self) -> None:
        check_option(self.ties, "ties", ("any_order", "davidson"))
        if not (isinstance(self.alpha, str) and check_option(self.alpha, "alpha", ("auto",))):
            check_number(self.alpha, "alpha")
        check_integer(self.max_iter, "max_iter", 1)
        check_number(self.tol, "tol", positive=True)

    def _as_supported(self, lists: Lists, weights: Floats) -> Lists:
        return lists.written_out() if self.ties == "davidson" else lists.shortest()

    def _fit(self, lists: Lists, weights: Floats) -> None:
        is_davidson = self.ties == "davidson"
        self._groups = item_groups(lists, ties_join=is_davidson)
        if self.alpha == 0:
            require_maximum(lists, self._groups, is_davidson)
        warn_of_groups(lists, self._groups, "only scores within a group compare")
        self._tie_sizes = _davidson.tie_sizes(lists) if is_davidson else None
        n_ties = 0 if self._tie_sizes is None else len(self._tie_sizes)
        self._parameters = np.zeros(lists.n_items + n_ties)
        if isinstance(self.alpha, str):
            self._choose_alpha(self._likelihood(lists, weights))
        else:
            self.alpha_ = float(self.alpha)
        if not self._refit(lists, weights, weights.min() / weights.max()):
            warnings.warn(
                f"PlackettLuce did not converge in {self.n_iter_} steps. Raise max_iter or alpha. "
                'With ties="davidson", there may be too few rows without a tie for any optimum.',
                ConvergenceWarning,
                stacklevel=4,
            )

    def _choose_alpha(self, likelihood: Likelihood) -> None:
        """MacKay's update: alpha is the number of scores that the data fix, over Σ score².

        A score with the curvature h counts h/(h + alpha). One more of size 1 keeps alpha finite
        when the items do not differ, and above 0 when the rankings are unanimous.
        """
        k, self.alpha_ = len(self._groups), 1.0
        free_share = 1 - (self._groups.max() + 1) / k
        for _ in range(_ALPHA_ROUNDS):
            found = self._maximize(likelihood, _ROUGH)
            n_fixed = free_share * (1 - self.alpha_ / found.slope.curvature[:k]).sum()
            previous, self.alpha_ = (
                self.alpha_,
                float((n_fixed + 1) / (found.point[:k] @ found.point[:k] + 1)),
            )
            if abs(self.alpha_ / previous - 1) < _ALPHA_TOLERANCE:
                break

    def _refit(self, lists: Lists, weights: Floats, lightest: float = 1.0) -> bool:
        k = lists.n_items
        found = self._maximize(self._likelihood(lists, weights), self.tol, lightest)
        self.scores_, self.n_iter_ = found.point[:k].copy(), found.n_iter
        # Rounded, so that equal scores go to the earlier column and not to the optimiser's noise.
        # In a dead heat the noise is all there is; a penalty that outweighs the data shrinks it.
        unit = max(abs(self.scores_).max(), 1e-4 / (1 + self.alpha_ / weights.sum()))
        self.ranks_ = ranks_by_score((self.scores_ / (unit or 1)).round(9))
        sizes = [] if self._tie_sizes is None else self._tie_sizes.tolist()
        self.tie_weights_ = dict(zip(sizes, np.exp(found.point[k:]).tolist(), strict=True))
        self.log_likelihood_ = found.slope.value + self._penalty()
        self._rankings, self._counts = as_sparse(lists), weights
        self._cache: dict[str, Floats] = {}
        return found.converged

    def _maximize(self, likelihood: Likelihood, tol: float, lightest: float = 1.0) -> Optimum:
        k, weights = len(self._groups), likelihood.weights
        limit = _RUNAWAY + np.log(weights.sum()) - np.log(weights.min())
        found = maximize(
            partial(self._penalised, likelihood),
            self._parameters,
            tol,
            self.max_iter,
            lambda point, _: bool(point[k:].max(initial=0) > limit),
            lightest,
        )
        self._parameters = np.append(self._centred(found.point[:k]), found.point[k:])
        return found._replace(point=self._parameters)

    def _penalised(self, likelihood: Likelihood, parameters: Floats) -> Slope:
        # The optimum is centred anyway, and so the optimiser need not find each group's level.
        scores = self._centred(parameters[: len(self._groups)])
        value, gradient, curvature = likelihood.slope(parameters)
        gradient[: len(scores)] -= self.alpha_ * scores
        curvature[: len(scores)] += self.alpha_
        return Slope(value - self.alpha_ * float(scores @ scores) / 2, gradient, curvature)

    def _centred(self, scores: Floats) -> Floats:
        return (
            scores - (np.bincount(self._groups, scores) / np.bincount(self._groups))[self._groups]
        )

    def _likelihood(self, lists: Lists, weights: Floats) -> Likelihood:
        return Likelihood(lists, weights, self._tie_sizes, n_threads(self.n_jobs))

    def _covariance(self) -> Floats:
        check_is_fitted(self)
        if not self._cache:
            k = len(self.scores_)
            require_memory(48 * k * k, f"The standard errors of {k:,} items", "Use scores_ alone.")
            likelihood = self._likelihood(self._rankings._lists, self._counts)
            information = likelihood.information(self._parameters)
            add_penalty(information, 0, k, self.alpha_)
            self._cache["covariance"] = centred_covariance(information, k)
        return self._cache["covariance"]

    def _penalty(self) -> float:
        return self.alpha_ * float(np.square(self._parameters[: len(self._groups)]).sum()) / 2

    def _has_optimum(self, lists: Lists) -> bool:
        ties_join = self.ties == "davidson"
        return self.alpha_ > 0 or not len(unbounded_items(lists, self._groups, ties_join))

    def _scatter(self, lists: Lists, weights: Floats, rng: np.random.RandomState) -> None:
        noise = rng.standard_normal(len(self._parameters))
        self._parameters = self._parameters + noise * (np.arange(len(noise)) < lists.n_items)

    def _log_likelihoods(self, lists: Lists) -> Floats:
        return self._likelihood(lists, np.ones(len(lists))).rows(self._parameters)

    def _n_parameters(self) -> int:
        return len(self._parameters) - 1

    def _sample(self, count: int, rng: np.random.RandomState) -> Ints:
        if self.tie_weights_:
            return _davidson.draw(self.scores_, self.tie_weights_, count, rng)
        # Sorting the scores plus Gumbel noise is drawing by worth (Yellott 1977).
        return ranks_by_score(self.scores_ + rng.gumbel(size=(count, len(self.scores_))))
