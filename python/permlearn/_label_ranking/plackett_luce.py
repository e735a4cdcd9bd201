"""Label ranking by a score for each item."""

from dataclasses import replace
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, issparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import Batch, ranks_by_score, weigh_only
from permlearn._core.connections import item_groups, require_maximum, warn_of_groups
from permlearn._core.lists import Lists
from permlearn._core.sparse import as_sparse
from permlearn._label_ranking import feature_kernels
from permlearn._label_ranking.base import check_aligned, check_targets
from permlearn._label_ranking.feature_map import FeatureMap
from permlearn._label_ranking.kernel_ranker import KernelRanker
from permlearn._label_ranking.logit import Logit
from permlearn._label_ranking.observations import Records, deal_counts, fold_sizes, observe
from permlearn._scores import davidson
from permlearn._scores.covariance import exact_uncertainty
from permlearn._scores.likelihood import Likelihood
from permlearn._scores.objective import is_unpenalised
from permlearn._stored.format import public
from permlearn._tables.encoder import Treatment
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.params import (
    as_random_state,
    check_auto,
    check_integer,
    check_number,
    check_option,
    n_threads,
)
from permlearn._utils.typing import Array, Floats, Ints, Seed
from permlearn._utils.warn import warn

# Beyond this many ranked entries, alpha is tuned on one held-out fifth, and not on five folds.
_ENTRIES_FOR_FOLDS = 100_000
_FOLDS = 5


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

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn each item's score as a function of the features.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The features: numbers, dates, categories, text or vectors, with or without gaps.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        check_aligned(X, y, sample_weight)
        X = self._check_training_features(X)
        return self._fit_checked(X, *check_targets(self, X.shape[0], y, sample_weight))

    def predict_pairwise(self, X: Any) -> Floats:
        """Estimate, for each row of `X`, the chance that each item is preferred to each other.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, n_items, n_items)
            Entry ``[n, i, j]`` is for i over j, a draw counting half. It is from 0.001 to 0.999.
        """
        return self._pairwise_chances(X)

    @property
    def coef_(self) -> Floats:
        return np.asarray((self._to_own_units()[1:] @ self._coefficients).T @ self._to_listed())

    @property
    def coef_names_(self) -> list[str]:
        check_is_fitted(self)
        unnamed = [f"x{at}" for at in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", unnamed))
        if self._encoder is None:
            return names
        features = self._encoder.feature_names(names)
        places = self._listed_places()
        listed = np.empty(len(features) + len(self.ignored_features_), object)
        listed[places] = features
        listed[np.setdiff1d(np.arange(len(listed)), places)] = list(
            compress(names, self._encoder.is_ignored)
        )
        return list(listed)

    @property
    def intercept_(self) -> Floats:
        return np.ravel(self._to_own_units()[[0]] @ self._coefficients)

    @property
    def standard_errors_(self) -> Floats:
        return np.asarray(self._standard_errors()[:, 1:] @ self._to_listed())

    @property
    def intercept_standard_errors_(self) -> Floats:
        return self._standard_errors()[:, 0]

    def _treatment(self) -> Treatment:
        # The feature map standardises, sparse features too. A given alpha means the exact model.
        return Treatment(keeps_strays=not isinstance(self.alpha, str))

    def _fit_checked(self, X: Any, batch: Batch, weights: Floats) -> Self:
        alpha, rng = check_auto(self.alpha, "alpha"), as_random_state(self.random_state)
        tol = check_number(self.tol, "tol", positive=True)
        max_iter = check_integer(self.max_iter, "max_iter", 1)
        lists = batch.lists().written_out()
        ties = check_option(self.ties, "ties", ("auto", "any_order", "davidson"))
        self.ties_ = davidson.choose_ties(ties, lists.take(np.flatnonzero(weights)))
        has_draws = self.ties_ == "davidson"
        weights = weigh_only(weights, lists.compares_items() if has_draws else lists.orders_items())
        X = self._fit_features(X, weights)
        records = observe(
            self._independent_columns(X), lists.hashes(), weights, alpha is None
        ).merged()
        if self.kernel != "linear":  # The first rows become the landmarks.
            order = rng.permutation(len(records.rows))
            records = Records._make(field[order] for field in records)
        lists, weights = replace(lists.take(records.rows), index=None), records.weights
        self._check_items(lists, weights)

        features = self._fit_map(X, records.rows, weights)
        self._is_anchored = alpha is None
        self._unit = float(records.capped_weights().sum() / records.counts.sum())
        logit = self._logit(
            features, lists, weights, davidson.tie_sizes(lists) if has_draws else None
        )
        if alpha is None:
            relative, start = self._tune(logit, records, rng)
        else:
            relative, start = (
                alpha / self._unit * (not is_unpenalised(alpha, weights)),
                logit.zeros(),
            )
        objective = logit.objective(relative)
        found = objective.maximize(start, tol, max_iter, weights.min() / weights.max())
        self.alpha_ = relative * self._unit if alpha is None else alpha
        self._coefficients, self.n_iter_ = logit.table(found.point), found.n_iter
        self.tie_weights_ = objective.tie_weights(found.point)
        self.log_likelihood_ = self._unit * logit.log_likelihood(found.point)
        # Kept for the standard errors.
        self._training = (features, as_sparse(lists), weights) if self.kernel == "linear" else None
        self._cache = {}
        if not found.converged or (
            relative == 0 and logit.is_separated(found.point, tol, max_iter)
        ):
            warn(
                f"PlackettLuceRanker did not converge in {found.n_iter} steps. Raise max_iter or "
                "alpha: without a penalty, features that separate the rankings have no optimum.",
                ConvergenceWarning,
            )
        return self

    def _logit(self, features: Any, lists: Lists, weights: Floats, tie_sizes: Ints | None) -> Logit:
        likelihood = Likelihood(lists, weights / self._unit, tie_sizes, n_threads(self.n_jobs))
        return Logit(features, likelihood, self._is_anchored)

    def _tune(
        self, logit: Logit, records: Records, rng: np.random.RandomState
    ) -> tuple[float, Floats]:
        """The penalty, in units of a typical weight, and parameters to start from."""
        n_observations, self._held_out = int(records.counts.sum()), -np.inf
        if n_observations < 2:
            return 1.0, logit.zeros()
        sizes = fold_sizes(n_observations, min(_FOLDS, n_observations))
        is_large = len(logit.likelihood.lists.columns) >= _ENTRIES_FOR_FOLDS
        folds = deal_counts(records.counts, sizes[:1] if is_large else sizes, rng)
        alpha, self._held_out, fits = logit.reweighted(records.capped_weights() / self._unit).tune(
            folds
        )
        return alpha, np.mean(fits, axis=0)

    def _check_items(self, lists: Lists, weights: Floats) -> None:
        is_seen, groups = lists.times_ranked(weights) > 0, item_groups(lists, ties_join=True)
        self._fit_items(lists, is_seen)
        if len(np.unique(groups[is_seen])) > 1:
            warn_of_groups(lists, groups, "only scores within a group compare")
        if is_unpenalised(self.alpha, weights):
            has_draws = self.ties_ == "davidson"
            require_maximum(lists, item_groups(lists, has_draws), has_draws)

    def _fit_map(self, X: Any, rows: Array, weights: Floats) -> Any:
        """Fit the map from `X` to the logit's features, and return the mapped training rows."""
        n_landmarks = check_integer(self.n_components, "n_components", 1)
        gamma = None if self.gamma is None else check_number(self.gamma, "gamma")
        feature_kernels.warn_if_unused("gamma", gamma, self.kernel)
        self._features = FeatureMap(self.kernel, gamma)
        is_named = isinstance(self.kernel, str) and self.kernel != "precomputed"
        if is_named and self.kernel not in feature_kernels.NEED_POSITIVE:
            self._features.fit_scale(X[rows], weights)
        if self.kernel != "linear":
            self._features.fit_landmarks(X, rows[:n_landmarks])
        axes = self._features.axes
        width = X.shape[1] if axes is None else len(axes)
        require_memory(
            200 * width * self.n_items_
            + 160 * len(rows) * width * (axes is not None or not issparse(X)),
            f"PlackettLuceRanker with {width:,} features and {self.n_items_:,} items",
            "Use fewer features or components.",
        )
        return self._features.fit_axes(X[rows], weights)

    def _to_own_units(self) -> Any:
        """The matrix from the logit's coefficients to the units of the encoded features."""
        check_is_fitted(self)
        steps = self._features
        if steps.basis is not None:
            raise AttributeError('Only kernel="linear" gives coefficients.')
        slopes = diags_array(1 / steps.scale)
        slopes = slopes if steps.axes is None else slopes @ steps.axes
        at_zero = -(steps.origin @ slopes) - (0 if steps.mean is None else steps.mean)
        return block_array(
            [[csr_array([[1.0]]), csr_array([at_zero])], [None, csr_array(slopes)]], format="csr"
        )

    def _to_listed(self) -> Any:
        """The matrix from the encoded features to `coef_names_`, identifiers included."""
        places = self._listed_places()
        cells = np.arange(len(places)), places
        shape = len(self._features.scale), len(self.coef_names_)
        return csr_array((np.ones(len(places)), cells), shape)

    def _listed_places(self) -> Ints:
        """Where each encoded feature is in `coef_names_`. An identifier keeps its own place."""
        if self._encoder is None:
            return np.arange(self.n_features_in_)
        n_ignored = self._encoder.is_ignored.cumsum()
        shifts = np.full(len(self._encoder.sources()), n_ignored[-1])
        shifts[: len(self._encoder.owners)] = n_ignored[self._encoder.owners]
        return np.asarray(np.arange(len(shifts)) + shifts)

    def _standard_errors(self) -> Floats:
        units = self._to_own_units()
        if "errors" not in self._cache:
            assert self._training is not None
            features, rankings, weights = self._training
            (n_sets, k), is_free = self._coefficients.shape, is_unpenalised(self.alpha_, weights)
            # The one-hot columns of a category sum to 1, and their coefficients are centred.
            n_sums = 0 if self._encoder is None else len(self._encoder.categories)
            if is_free and n_sets + n_sums < units.shape[0]:
                raise ValueError(
                    "Some features are constant or repeat each other, so there are no standard "
                    "errors. Leave them out, or pass an alpha above 0."
                )
            sizes = (
                np.array(list(self.tie_weights_), np.int64) if self.ties_ == "davidson" else None
            )
            logit = self._logit(features, rankings._lists, weights, sizes)
            parameters = np.append(self._coefficients, np.log(list(self.tie_weights_.values())))
            objective = logit.objective(0 if is_free else self.alpha_ / self._unit)
            covariance = exact_uncertainty(objective, parameters).plain.take(slice(n_sets * k))
            table, units = covariance.matrix().reshape(n_sets, k, n_sets, k), units.toarray()
            variances = np.einsum("fa,akbk,fb->kf", units, table, units, optimize=True) / self._unit
            if n_sets < len(units) and not is_free:
                # In directions that the data do not span, a coefficient's variance comes from the
                # penalty alone.
                steps = self._features
                spare = np.vstack([-steps.origin, np.eye(len(units) - 1)]) / steps.scale
                spare -= spare @ steps.axes @ steps.axes.T
                variances += (spare**2).sum(axis=1) * (1 - 1 / k) / self.alpha_
            self._cache["errors"] = np.sqrt(variances.clip(0))
        return np.asarray(self._cache["errors"])

    def _width(self) -> int:
        return self.n_items_

    def _floats_per_row(self, width: int) -> int:
        return 3 * width + 2 * (1 if self._features.axes is None else len(self._features.axes))

    def _regress(self, X: Any) -> Floats:
        return np.asarray(self._coefficients[0] + self._features(X) @ self._coefficients[1:])

    def _decode(self, vectors: Floats) -> tuple[Ints, Floats]:
        return ranks_by_score(vectors), np.empty(0)

    def _preferences(self, vectors: Floats) -> Floats:
        leads = vectors[:, :, np.newaxis] - vectors[:, np.newaxis]
        return davidson.expected_shares(leads, self.tie_weights_)
