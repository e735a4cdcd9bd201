"""Label ranking by a score for each item."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import Batch, weigh_only
from permlearn._core.connections import item_groups, require_maximum, warn_of_groups
from permlearn._core.lists import lists_of
from permlearn._rankers.coefficients import Coefficients, listed_names
from permlearn._rankers.kernel_features import KernelRanker
from permlearn._rankers.observations import Observations, observe
from permlearn._rankers.regressors import feature_kernels
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.regressors.feature_map import FeatureMap
from permlearn._rankers.regressors.scores import ScoreRegressor, Settings
from permlearn._rankers.targets import ListTargets
from permlearn._scores import davidson
from permlearn._scores.objective import is_unpenalised
from permlearn._stored.format import public
from permlearn._tables.encoder import Treatment
from permlearn._tables.rows import row_hashes
from permlearn._utils.params import (
    check_auto,
    check_integer,
    check_number,
    check_option,
)
from permlearn._utils.typing import Floats, Mask, Seed
from permlearn._utils.warn import warn


@public("permlearn")
class PlackettLuceRanker(KernelRanker):
    """Predict rankings by making each item's score a function of the features, and sorting.

    All pairs of items share what they know, so it suits rows that rank a few of many items, and
    its cost follows the ranked entries. With the linear kernel it is
    the rank-ordered logit of choice modelling. `X` may be sparse.

    Parameters
    ----------
    kernel : str or kernel, default="linear"
        As in `KernelRidgeLabelRanker`. A named kernel sees standardised features, and any but the
        linear one acts through Nyström features.
    alpha : float or "auto", default="auto"
        A penalty of alpha · Σ coefficient² / 2 on the standardised features. "auto" tunes it by
        inner folds, and 0 is maximum likelihood.
    ties : {"auto", "any_order", "davidson"}, default="auto"
        As in `permlearn.models.PlackettLuce`: by default, a drawn match is an outcome of its own.
    gamma : float, optional
        For the kernels that take it; the default is scikit-learn's.
    n_components : int, default=300
        The most Nyström landmarks.
    max_iter : int, default=2000
        The most steps of the optimiser.
    tol : float, default=1e-9
        It stops when no standardised coefficient would move by more than this.
    random_state : int, RandomState or Generator, optional
        Picks the inner folds and the landmarks.
    n_jobs : int, optional
        Threads for the likelihood. Linear algebra uses NumPy's.

    Attributes
    ----------
    coef_ : ndarray of shape (n_items, n_features)
        With the linear kernel, like the next four. They are centred over the items, and in the
        features' own units.
    coef_names_ : list of str
        The columns of `coef_`: the numbers in `X`, and then any flags for gaps and categories.
    intercept_ : ndarray of shape (n_items,)
        Each item's score where all features are 0.
    standard_errors_ : ndarray of shape (n_items, n_features)
        Of `coef_`, computed on first use.
    intercept_standard_errors_ : ndarray of shape (n_items,)
        Of `intercept_`, likewise.
    alpha_ : float
        The penalty that was used.
    ties_ : {"any_order", "davidson"}
        The model of ties that was used.
    tie_weights_ : dict
        With Davidson's ties, the weight of each size of tie.
    log_likelihood_ : float
        The weighted total on the training data, without the penalty.
    n_iter_ : int
        The steps of the last fit.
    feature_kinds_ : dict
        What each column of `X` was taken for: "number", "date", "category", "text", "vector" or
        "identifier".
    feature_limits_ : dict
        For each feature that had a few stray values, such as 999, the range that it is clipped to.
    ignored_features_ : list
        The columns of `X` that only identify rows. New rows need not have them.
    n_items_ : int
        The number of items.
    item_names_ : ndarray or None
        The items' names, if `y` had any.

    See Also
    --------
    AutoLabelRanker : Blends such models with others, and needs no settings.
    permlearn.models.PlackettLuce : The same model without features.

    References
    ----------
    Beggs, Cardell and Hausman, "Assessing the Potential Demand for Electric Cars", 1981. Cheng,
    Dembczyński and Hüllermeier, "Label Ranking Methods Based on the Plackett–Luce Model", 2010.

    Examples
    --------
    >>> from permlearn.rankings import from_comparisons
    >>> matches = from_comparisons(["a", "b", "b", "c"] * 5, ["b", "c", "a", "b"] * 5)
    >>> ranker = PlackettLuceRanker(alpha=1).fit([[0], [0], [1], [1]] * 5, matches)
    >>> ranker.predict([[0], [1]])
       a  b  c
    0  1  2  3
    1  3  2  1
    """

    _regressor: ScoreRegressor

    def __init__(
        self,
        *,
        kernel: Any = "linear",
        alpha: float | str = "auto",
        ties: str = "auto",
        gamma: float | None = None,
        n_components: int = 300,
        max_iter: int = 2000,
        tol: float = 1e-9,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.ties = ties
        self.gamma = gamma
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def coef_(self) -> Floats:
        return self._in_own_units().slopes()

    @property
    def coef_names_(self) -> list[str]:
        check_is_fitted(self)
        unnamed = [f"x{at}" for at in range(self.n_features_in_)]
        return listed_names(list(getattr(self, "feature_names_in_", unnamed)), self._encoder)

    @property
    def intercept_(self) -> Floats:
        return self._in_own_units().intercepts()

    @property
    def standard_errors_(self) -> Floats:
        return self._in_own_units().slope_errors

    @property
    def intercept_standard_errors_(self) -> Floats:
        return self._in_own_units().errors[:, 0]

    def _in_own_units(self) -> Coefficients:
        check_is_fitted(self)
        if self._regressor.features.basis is not None:
            raise AttributeError('Only kernel="linear" gives coefficients.')
        if "coefficients" not in self._cache:
            self._cache["coefficients"] = Coefficients(
                self._regressor, self._encoder, self._threads
            )
        coefficients: Coefficients = self._cache["coefficients"]
        return coefficients

    def _treatment(self, X: Any) -> Treatment | None:
        if not self._is_encoded(X, "auto"):
            return None
        # The feature map standardises, sparse features too. A given alpha means the exact model.
        return Treatment(keeps_strays=not isinstance(self.alpha, str))

    def _embed(self, batch: Batch, weights: Floats) -> ListTargets:
        check_auto(self.alpha, "alpha")
        ties = check_option(self.ties, "ties", ("auto", "any_order", "davidson"))
        targets, has_draws = list_targets(batch, weights, ties)
        self.ties_ = "davidson" if has_draws else "any_order"
        self._note_items(batch, warn_of_unconnected(targets))
        used = targets.take(np.flatnonzero(targets.weights))
        if is_unpenalised(self.alpha, used.weights):
            require_maximum(used.lists, item_groups(used.lists, has_draws), has_draws)
        return targets

    def _observe(self, features: Any, targets: ListTargets) -> Observations:
        columns = self._independent_columns(features)
        is_tuned = isinstance(self.alpha, str)
        return observe(columns, targets.codes_of, targets.weights, near=is_tuned)

    def _training_set(self, X: Any, targets: ListTargets) -> tuple[Any, ListTargets]:
        features, targets = super()._training_set(X, targets)
        if self.kernel != "linear" or isinstance(self.alpha, str):
            return features, targets
        # Nothing is random here. In an order of their own, the rows give the same rounding errors
        # however they came, and so the optimiser stops at the same step.
        order = np.argsort(row_hashes([features, targets.ranking_codes()]))
        return features[order], targets.take(order)

    def _new_regressor(self, features: Any, targets: ListTargets) -> Regressor:
        alpha = check_auto(self.alpha, "alpha")
        gamma = None if self.gamma is None else check_number(self.gamma, "gamma")
        feature_kernels.warn_if_unused("gamma", gamma, self.kernel)
        n_landmarks = check_integer(self.n_components, "n_components", 1)
        settings = Settings(
            alpha,
            has_draws=self.ties_ == "davidson",
            is_anchored=alpha is None,
            tol=check_number(self.tol, "tol", positive=True),
            max_iter=check_integer(self.max_iter, "max_iter", 1),
            keeps_training=self.kernel == "linear",
        )
        return ScoreRegressor([FeatureMap(self.kernel, gamma, n_landmarks)], settings, self._seed())

    def _learn(self, features: Any, targets: ListTargets) -> None:
        super()._learn(features, targets)
        self.alpha_ = self._regressor.alpha
        self.tie_weights_ = self._regressor.tie_weights
        self.log_likelihood_ = self._regressor.log_likelihood
        self.n_iter_ = self._regressor.n_iter
        if not self._regressor.converged:
            warn(
                f"PlackettLuceRanker did not converge in {self.n_iter_} steps. Raise max_iter or "
                "alpha: without a penalty, features that separate the rankings have no optimum.",
                ConvergenceWarning,
            )


def list_targets(batch: Batch, weights: Floats, ties: str) -> tuple[ListTargets, bool]:
    """The targets of a score model, and whether their ties are draws."""
    lists = lists_of(batch).written_out()
    has_draws = davidson.choose_ties(ties, lists.take(np.flatnonzero(weights))) == "davidson"
    weights = weigh_only(weights, lists.compares_items() if has_draws else lists.orders_items())
    return ListTargets(weights, np.ones(len(weights)), lists), has_draws


def warn_of_unconnected(targets: ListTargets) -> Mask:
    """Warn if the items fall into groups that never meet. Returns those that any row ranks."""
    lists = targets.lists.take(np.flatnonzero(targets.weights))
    is_seen = targets.lists.times_ranked(targets.weights) > 0
    groups = item_groups(lists, ties_join=True)
    if len(np.unique(groups[is_seen])) > 1:
        warn_of_groups(lists, groups, "only scores within a group compare")
    return is_seen
