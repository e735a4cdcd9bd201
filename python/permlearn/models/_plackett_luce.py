"""A score for each item."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import between_items, ranks_by_score
from permlearn._core.checks import check_lists
from permlearn._core.clusters import check_clusters
from permlearn._core.connections import (
    item_groups,
    require_maximum,
    unbounded_items,
    warn_of_groups,
)
from permlearn._core.lists import Lists
from permlearn._core.sparse import as_sparse
from permlearn._scores import davidson
from permlearn._scores.covariance import Uncertainty, exact_uncertainty, is_small, score_uncertainty
from permlearn._scores.likelihood import Likelihood
from permlearn._scores.objective import TIE_ALPHA, Objective, is_unpenalised
from permlearn._scores.prior import Prior
from permlearn._scores.schedule import Schedule
from permlearn._scores.summary import Standings, ranks_of
from permlearn._scores.terms import ItemScores
from permlearn._scores.tuning import add_opponents, tune_alpha
from permlearn._stored.format import public
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_auto, check_integer, check_number, check_option, n_threads
from permlearn._utils.typing import Array, Floats, Ints
from permlearn._utils.warn import warn
from permlearn.models._base import Component

# A mixture stops retuning its prior when the logarithm of alpha moves by less than this.
_SETTLED = 0.1


@public("permlearn.models")
class PlackettLuce(Component):
    """Give each item a score, from matches, top-k lists or rankings of any few items.

    The best item is drawn with a probability proportional to exp(score), then the next from the
    rest. On pairs this is the Bradley–Terry model. An unranked item takes no part in its row. Time
    and memory follow the ranked entries, and not the number of items.

    Parameters
    ----------
    ties : {"auto", "any_order", "davidson"}, default="auto"
        With "any_order", a tie stands for all the orders that agree with it, so a top-k list gets
        its exact likelihood. With "davidson", a tie is an outcome of its own, as a drawn match is.
        "auto" takes "davidson" where every row is a pair and some are drawn.
    alpha : float or "auto", default="auto"
        A number is a penalty of alpha · Σ score² / 2; 0 is maximum likelihood, and raises if there
        is none. "auto" chooses from the data how far to pull each score to the mean and toward its
        opponents, and holds rarely seen items near the mean.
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
        Of the scores, computed on first use.
    alpha_ : float
        The pull to the mean that was used.
    opponent_alpha_ : float
        The pull toward an item's opponents, which is 0 unless like meets like.
    ties_ : {"any_order", "davidson"}
        The model of ties that was used.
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
    BradleyTerry : For a table of matches, with covariates, teams and time.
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

    _counts: Floats
    _clusters: Array | None

    def __init__(
        self,
        *,
        ties: str = "auto",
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

    @all_or_nothing
    def fit(
        self, Y: Any, y: None = None, sample_weight: Any = None, *, clusters: Any = None
    ) -> Self:
        """Fit the model to the rankings `Y`.

        Parameters
        ----------
        Y : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings, smaller preferred.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rankings,), optional
            How many times each row was seen.
        clusters : array-like of shape (n_rankings,), optional
            A label that the rows of one rater or one prompt share. Errors and intervals then allow
            for such rows resembling each other. The scores stay the same.
        """
        self._check_params()
        lists = check_lists(Y)
        weights = lists.check_weights(sample_weight)
        if clusters is not None:
            clusters = check_clusters(clusters, lists, lists.compares_items() & (weights > 0))
        self._fit_checked(lists, weights)
        self._set_clusters(lists, weights, clusters)
        self._warn_of_data()
        return self

    @property
    def standard_errors_(self) -> Floats:
        return self._uncertainty().errors()

    def pairwise_probabilities(self) -> Any:
        """The chance that each item beats each other, a draw counting half.

        Returns
        -------
        ndarray or DataFrame of shape (n_items, n_items)
            Row i and column j are for i over j. It is a DataFrame if the items have names.
        """
        check_is_fitted(self)
        k = len(self.scores_)
        require_memory(56 * k * k, f"The chances between {k:,} items", "Compare their scores_.")
        leads = self.scores_[:, np.newaxis] - self.scores_
        return between_items(davidson.expected_shares(leads, self.tie_weights_), self.item_names_)

    def summary(
        self,
        confidence: float = 0.95,
        *,
        simultaneous: bool = True,
        scale: str = "logit",
        anchor: Any = None,
    ) -> pd.DataFrame:
        """Each item's score and rank, with how sure they are, best first.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the rank intervals.
        simultaneous : bool, default=True
            Whether the intervals hold for all items at once. Otherwise each is for its item alone,
            which is far narrower among many items.
        scale : {"logit", "elo"}, default="logit"
            "elo" multiplies by 400 / ln 10, and centres on 1,000.
        anchor : item, optional
            The item to put at the centre, in place of the mean. Errors are then those of the
            differences from it.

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
        uncertainty, n_ranked = self._uncertainty(), self._n_ranked
        if n_ranked is None:
            n_ranked = self._rankings._lists.times_ranked(self._counts)
        table = self.item_names_, self.scores_, self.ranks_, n_ranked, self._groups, uncertainty
        return Standings(*table).summary(confidence, simultaneous, scale, anchor)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # The rows are kept for the standard errors. Their counts mostly fit in a byte.
        if (
            "_counts" in state
            and ((small := self._counts.clip(max=255).astype(np.uint8)) == self._counts).all()
        ):
            state["_counts"] = small
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_counts" in state:
            self._counts = self._counts.astype(float)

    def _check_params(self) -> None:
        check_option(self.ties, "ties", ("auto", "any_order", "davidson"))
        check_auto(self.alpha, "alpha")
        check_integer(self.max_iter, "max_iter", 1)
        check_number(self.tol, "tol", positive=True)

    def _canonical(self, lists: Lists) -> Lists:
        return lists.written_out() if self.ties_ == "davidson" else lists.shortest()

    def _fit(self, lists: Lists, weights: Floats) -> None:
        self.ties_ = davidson.choose_ties(self.ties, lists)
        lists, is_davidson = self._canonical(lists), self.ties_ == "davidson"
        self._groups = item_groups(lists, ties_join=is_davidson)
        if is_unpenalised(self.alpha, weights):
            require_maximum(lists, self._groups, is_davidson)
        self._tie_sizes = davidson.tie_sizes(lists) if is_davidson else None
        self._is_anchored = isinstance(self.alpha, str)
        self.alpha_, self.opponent_alpha_ = 1.0 if self._is_anchored else float(self.alpha), 0.0
        is_all_drawn = is_davidson and self.alpha_ > 0 and not lists.orders_items().any()
        self._tie_alpha = TIE_ALPHA * (self._is_anchored or is_all_drawn)
        self._clusters = None
        objective = self._objective(lists, weights)
        self._parameters = np.zeros(objective.size)
        if self._is_anchored:
            objective = self._tuned(objective)
        if not self._maximize(objective, weights.min() / weights.max()):
            warn(
                f"PlackettLuce did not converge in {self.n_iter_} steps. Raise max_iter or alpha. "
                'With ties="davidson", there may be too few rows without a tie for any optimum.',
                ConvergenceWarning,
            )

    def _set_clusters(self, lists: Lists, weights: Floats, clusters: Ints | None) -> None:
        """Keep the rows as they came, since merging equal ones loses their clusters."""
        if clusters is not None:
            rows = np.flatnonzero(weights * lists.compares_items())
            self._rankings = as_sparse(replace(self._canonical(lists.take(rows)), index=None))
            self._counts, self._cache = weights[rows], {}
            self._clusters = np.unique(clusters[rows], return_inverse=True)[1]

    def _warn_of_data(self) -> None:
        if self._groups.any():
            lists = self._rankings._lists
            groups = item_groups(lists, ties_join=True)
            warn_of_groups(lists, groups, "only scores within a group compare")

    def _objective(self, lists: Lists, weights: Floats) -> Objective:
        settings = self.alpha_, self.opponent_alpha_, self._is_anchored
        prior = Prior(Schedule(lists, weights), self._groups, *settings)
        return Objective(self._likelihood(lists, weights), (ItemScores(prior),), self._tie_alpha)

    def _tuned(self, objective: Objective) -> Objective:
        objective, self._parameters = add_opponents(tune_alpha(objective, self._parameters))
        return objective

    def _maximize(self, objective: Objective, lightest: float = 1.0) -> bool:
        prior, likelihood = objective.prior, objective.likelihood
        is_slow = prior.opponent_alpha > 0
        found = objective.maximize(self._parameters, self.tol, self.max_iter, lightest, is_slow)
        self._parameters, self.n_iter_ = found.point, found.n_iter
        self.alpha_, self.opponent_alpha_ = prior.alpha, prior.opponent_alpha
        self.scores_ = found.point[: prior.size].copy()
        self.ranks_ = ranks_of(self.scores_, self.alpha_ / likelihood.weights.sum())
        self.tie_weights_ = objective.tie_weights(found.point)
        penalty = float(found.point @ objective.penalty(found.point)) / 2
        self.log_likelihood_ = found.evaluation.value + penalty
        self._rankings = as_sparse(replace(likelihood.lists, index=None))
        self._counts = likelihood.weights
        # A model stored by 0.2.0 may set this. Otherwise it is computed from the rows.
        self._n_ranked: Floats | None = None
        self._cache = {"penalty": penalty}
        return found.converged

    def _likelihood(self, lists: Lists, weights: Floats) -> Likelihood:
        return Likelihood(lists, weights, self._tie_sizes, n_threads(self.n_jobs))

    def _uncertainty(self) -> Uncertainty:
        check_is_fitted(self)
        if "uncertainty" not in self._cache:
            k, objective = len(self.scores_), self._objective(self._rankings._lists, self._counts)
            if is_small(objective):
                # As one group, so that the errors include how little is known between the groups.
                objective = objective.with_prior(groups=np.zeros(k, int))
                found = exact_uncertainty(objective, self._parameters, self._clusters)
            else:
                found = score_uncertainty(objective, self._parameters, self._clusters)
            self._cache["uncertainty"] = found.map(lambda covariance: covariance.take(slice(k)))
        uncertainty: Uncertainty = self._cache["uncertainty"]
        return uncertainty

    def _refit(self, lists: Lists, weights: Floats) -> bool:
        shared = self._cache["shared"]
        converged = self._maximize(shared.with_weights(weights))
        self._cache["shared"] = shared
        return converged

    def _scatter(self, lists: Lists, weights: Floats, rng: np.random.RandomState) -> None:
        noise = rng.standard_normal(len(self._parameters))
        self._parameters = self._parameters + noise * (np.arange(len(noise)) < lists.n_items)
        shared = self._objective(lists, weights)
        if self._is_anchored:
            # Opposite blocs cancel in the pooled fit, so its prior is too strong for the
            # components. Weaken it.
            loosened = min(self.alpha_, 1.0), min(self.opponent_alpha_, 1.0)
            shared = shared.with_prior(alpha=loosened[0], opponent_alpha=loosened[1])
        self._cache = {"shared": shared, "penalty": 0.0}

    def _retune(self, components: list[Self], shares: Floats) -> bool:
        if not self._is_anchored:
            return False
        shared: Objective = self._cache["shared"]
        priors = [copy(one)._tuned(shared.with_weights(one._counts)).prior for one in components]
        # Average the components' prior variances, and invert that for the precision.
        alpha = float(1 / (shares @ [1 / prior.alpha for prior in priors]))
        opponent_alpha = min(prior.opponent_alpha for prior in priors)
        for one in components:
            changed = shared.with_prior(alpha=alpha, opponent_alpha=opponent_alpha)
            one._cache = one._cache | {"shared": changed}
        return bool(abs(np.log(alpha / shared.prior.alpha)) > _SETTLED)

    def _penalty(self) -> float:
        return float(self._cache["penalty"])

    def _has_optimum(self, lists: Lists) -> bool:
        ties_join = self.ties_ == "davidson"
        return self.alpha_ > 0 or not len(unbounded_items(lists, self._groups, ties_join))

    def _log_likelihoods(self, lists: Lists) -> Floats:
        return self._likelihood(self._canonical(lists), np.ones(len(lists))).rows(self._parameters)

    def _n_parameters(self) -> int:
        return len(self._parameters) - 1

    def _sample(self, count: int, rng: np.random.RandomState) -> Ints:
        if self.tie_weights_:
            return davidson.draw(self.scores_, self.tie_weights_, count, rng)
        # Sorting the scores plus Gumbel noise samples from Plackett–Luce (Yellott 1977).
        return ranks_by_score(self.scores_ + rng.gumbel(size=(count, len(self.scores_))))
