"""A score for each item."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import as_names, between_items, ranks_by_score
from permlearn._core.checks import check_lists
from permlearn._core.clusters import check_clusters
from permlearn._core.connections import item_groups, unbounded_items, warn_of_groups
from permlearn._core.lists import Lists
from permlearn._scores import davidson, fitting
from permlearn._scores.covariance import Uncertainty, undetermined_error
from permlearn._scores.fitting import FitOptions, Fitted
from permlearn._scores.likelihood import Likelihood
from permlearn._scores.objective import Objective
from permlearn._scores.score_fit import ScoreFit
from permlearn._scores.tuning import add_opponents, tune_alpha
from permlearn._stored.format import public
from permlearn._utils.fitting import ComputedOnUse, all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_auto, check_integer, check_number, check_option, n_threads
from permlearn._utils.typing import Floats, Ints
from permlearn._utils.warn import warn
from permlearn.models._base import Component

# A mixture stops retuning its prior when the logarithm of alpha moves by less than this.
_SETTLED = 0.1


@public("permlearn.models")
class PlackettLuce(ComputedOnUse, Component):
    """Give each item a score, from matches, top-k lists or rankings of any few items.

    The best item is drawn with a probability proportional to exp(score), then the next from the
    rest. On pairs this is the Bradley–Terry model. An unranked item takes no part in its row. Time
    and memory follow the ranked entries, and not the number of items.

    Parameters
    ----------
    ties : {"auto", "any_order", "davidson"}, default="auto"
        With "any_order", a tie stands for all the orders that agree with it, so a top-k list gets
        its exact likelihood. With "davidson", a tie is an outcome of its own, as a drawn match is.
        "auto" takes "davidson" where nine in ten rows are pairs, and some of those are drawn.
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

    _score_fit: ScoreFit
    _clusters: Ints | None
    _n_ranked: Floats | None
    """Set only in a model stored by 0.2.0, whose rows no longer tell it."""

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
        is_answer = lists.compares_items() & (weights > 0)
        clusters = check_clusters(clusters, lists, is_answer)
        self._fit_checked(lists, weights)
        if clusters is not None:
            rows = np.flatnonzero(is_answer)
            self._score_fit = fitting.with_rankings(
                self._score_fit, lists.take(rows), weights[rows]
            )
            self._clusters = clusters[rows]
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
        uncertainty = self._uncertainty()
        standings = self._score_fit.standings(self.item_names_, uncertainty)
        if self._n_ranked is not None:
            standings = replace(standings, n_ranked=self._n_ranked)
        return standings.summary(confidence, simultaneous, scale, anchor)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_params(self) -> None:
        check_option(self.ties, "ties", ("auto", "any_order", "davidson"))
        check_auto(self.alpha, "alpha")
        check_integer(self.max_iter, "max_iter", 1)
        check_number(self.tol, "tol", positive=True)

    @property
    def _options(self) -> FitOptions:
        threads = n_threads(self.n_jobs)
        return FitOptions(self.alpha, threads=threads, tol=self.tol, max_iter=self.max_iter)

    @property
    def _point(self) -> Floats:
        """The scores, and then the log tie weights."""
        parameters = self._score_fit.parameters
        return np.append(parameters["scores"], parameters["ties"])

    def _canonical(self, lists: Lists) -> Lists:
        return fitting.canonical(lists, self.ties_ == "davidson")

    def _fit(self, lists: Lists, weights: Floats) -> None:
        self._keep(fitting.fit_rankings(lists, weights, self.ties, self._options))
        if not self._score_fit.converged:
            warn(
                f"PlackettLuce did not converge in {self.n_iter_} steps. Raise max_iter or alpha. "
                'With ties="davidson", there may be too few rows without a tie for any optimum.',
                ConvergenceWarning,
            )

    def _keep(self, fitted: Fitted) -> None:
        fit = fitted.fit
        self._score_fit = fit
        self._clusters = None
        self._n_ranked = None
        self._cache = {"penalty": fitted.penalty}
        self.scores_ = fit.scores
        self.ranks_ = fit.ranks
        self.alpha_ = fit.alpha
        self.opponent_alpha_ = fit.opponent_alpha
        self.ties_ = "any_order" if fit.tie_sizes is None else "davidson"
        self.tie_weights_ = fit.tie_weights
        self.log_likelihood_ = fitted.log_likelihood
        self.n_iter_ = fit.n_iter

    def _warn_of_data(self) -> None:
        if self._score_fit.groups.any():
            names = None if self.item_names_ is None else as_names(self.item_names_)
            lists = replace(self._score_fit.contests.lists, names=names)
            groups = item_groups(lists, ties_join=True)
            warn_of_groups(lists, groups, "only scores within a group compare")

    def _uncertainty(self) -> Uncertainty:
        check_is_fitted(self)
        if self.alpha_ == 0 and self._score_fit.groups.any():
            raise undetermined_error()
        if "uncertainty" not in self._cache:
            threads = n_threads(self.n_jobs)
            self._cache["uncertainty"] = self._score_fit.uncertainty(self._clusters, threads)
        uncertainty: Uncertainty = self._cache["uncertainty"]
        return uncertainty

    def _refit(self, lists: Lists, weights: Floats) -> bool:
        shared: Objective = self._cache["shared"]
        fit = self._score_fit.changed(contests=self._score_fit.contests.with_weights(weights))
        self._keep(fitting.maximize(fit, shared.with_weights(weights), self._point, self._options))
        self._cache["shared"] = shared
        return self._score_fit.converged

    def _perturb(self, lists: Lists, weights: Floats, rng: np.random.RandomState) -> None:
        fit = self._score_fit
        scores = fit.parameters["scores"] + rng.standard_normal(lists.n_items)
        self._score_fit = fit.changed(parameters=fit.parameters | {"scores": scores})
        shared = fit.objective(n_threads(self.n_jobs))
        if fit.is_anchored:
            # Opposite blocs cancel in the pooled fit, so its prior is too strong for the
            # components. Weaken it.
            shared = shared.with_prior(
                alpha=min(fit.alpha, 1.0), opponent_alpha=min(fit.opponent_alpha, 1.0)
            )
        self._cache = {"shared": shared, "penalty": 0.0}

    def _retune(self, components: list[Self], shares: Floats) -> bool:
        if not self._score_fit.is_anchored:
            return False
        shared: Objective = self._cache["shared"]
        priors = []
        for one in components:
            own = shared.with_weights(one._score_fit.contests.weights)
            priors.append(add_opponents(tune_alpha(own, one._point)).objective.prior)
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
        return self.alpha_ > 0 or not len(unbounded_items(lists, self._score_fit.groups, ties_join))

    def _log_likelihoods(self, lists: Lists) -> Floats:
        likelihood = Likelihood(
            self._canonical(lists),
            np.ones(len(lists)),
            self._score_fit.tie_sizes,
            n_threads(self.n_jobs),
        )
        return likelihood.rows(self._point)

    def _n_parameters(self) -> int:
        return len(self._point) - 1

    def _sample(self, count: int, rng: np.random.RandomState) -> Ints:
        if self.tie_weights_:
            return davidson.draw(self.scores_, self.tie_weights_, count, rng)
        # Sorting the scores plus Gumbel noise samples from Plackett–Luce (Yellott 1977).
        return ranks_by_score(self.scores_ + rng.gumbel(size=(count, len(self.scores_))))
