"""Label ranking by a score for each item."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, issparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import ranks_by_score, weigh_only
from permlearn._core.connections import item_groups, require_maximum, warn_of_groups
from permlearn._core.lists import Lists, lists_of
from permlearn._core.sparse import as_sparse
from permlearn._label_ranking import feature_kernels
from permlearn._label_ranking.base import check_targets
from permlearn._label_ranking.copies import merged_weights
from permlearn._label_ranking.kernel_ranker import KernelRanker
from permlearn._label_ranking.logit import Logit, principal_axes
from permlearn._label_ranking.offsets import find_origin, shifted
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_integer, check_number, check_option, n_threads
from permlearn._utils.storing import public
from permlearn._utils.typing import Array, Floats, Ints, Seed

# Beyond this many ranked entries, one held-out fifth judges alpha well enough.
_ENTRIES_FOR_FOLDS = 100_000
_FOLDS = 5


@public("permlearn")
class PlackettLuceRanker(KernelRanker):
    """Predict rankings by making each item's score a function of the features, and sorting.

    All pairs of items share what they know, so it suits rows that rank a few of many items, and
    its cost follows the ranked entries. A tie stands for all the orders that agree with it. With
    the linear kernel it is the rank-ordered logit of choice modelling. `X` may be sparse.

    Parameters
    ----------
    kernel : str or kernel, default="linear"
        As in `KernelRidgeLabelRanker`. A named kernel sees standardised features, and any but the
        linear one acts through Nyström features.
    alpha : float or "auto", default="auto"
        A penalty of alpha · Σ coefficient² / 2 on the standardised features. "auto" tunes it by
        inner folds, and 0 is maximum likelihood.
    gamma : float, optional
        For the kernels that take it; the default is scikit-learn's.
    n_components : int, default=300
        The most Nyström landmarks.
    max_iter : int, default=2000
        The most steps of the optimiser.
    tol : float, default=1e-9
        It stops when no standardised coefficient would move by more than this.
    random_state : int or RandomState, optional
        Picks the inner folds and the landmarks.
    n_jobs : int, optional
        Threads for the likelihood. Linear algebra uses NumPy's.

    Attributes
    ----------
    coef_ : ndarray of shape (n_items, n_features)
        With the linear kernel, like the next three. They are centred over the items, and in the
        features' own units.
    intercept_ : ndarray of shape (n_items,)
        Each item's score where all features are 0.
    standard_errors_ : ndarray of shape (n_items, n_features)
        Of `coef_`, computed on first use.
    intercept_standard_errors_ : ndarray of shape (n_items,)
        Of `intercept_`, likewise.
    alpha_ : float
        The penalty that was used.
    log_likelihood_ : float
        The weighted total on the training data, without the penalty.
    n_iter_ : int
        The steps of the last fit.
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

    # The way from X to the logit's features. A step that is not taken is None.
    _origin: Any
    _scale: Any
    _basis: Any
    _axes: Any
    _mean: Any

    def __init__(
        self,
        *,
        kernel: Any = "linear",
        alpha: float | str = "auto",
        gamma: float | None = None,
        n_components: int = 300,
        max_iter: int = 2000,
        tol: float = 1e-9,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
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
        X : array-like of shape (n_samples, n_features)
            The features.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        is_tuned = isinstance(self.alpha, str) and check_option(self.alpha, "alpha", ("auto",))
        self.alpha_ = np.nan if is_tuned else check_number(self.alpha, "alpha")
        self._gamma = None if self.gamma is None else check_number(self.gamma, "gamma")
        limits = (
            check_number(self.tol, "tol", positive=True),
            check_integer(self.max_iter, "max_iter", 1),
        )
        X = self._check_training_features(X)
        feature_kernels.warn_if_unused("gamma", self._gamma, self.kernel)
        batch, weights = check_targets(self, X.shape[0], y, sample_weight)
        lists = batch.written_out() if isinstance(batch, Lists) else lists_of(batch)
        weights = weigh_only(weights, lists.orders_items())
        if is_tuned:
            weights = merged_weights(self._independent_columns(X), weights, lists.hashes)
        rows = check_random_state(self.random_state).permutation(np.flatnonzero(weights))
        if self.kernel == "linear" and not is_tuned:
            rows.sort()
        lists, weights = lists.take(rows), weights[rows]
        self._check_items(lists, weights)

        features = self._fit_features(X, rows, weights)
        logit = Logit(features, lists, weights, float(weights.mean()), n_threads(self.n_jobs))
        start = logit.zeros()
        if is_tuned:
            n_folds = min(_FOLDS, len(rows)) if len(lists.columns) < _ENTRIES_FOR_FOLDS else 1
            self.alpha_ = logit.unit
            if len(rows) > 1:
                self.alpha_, _, fits = logit.tune(
                    [np.arange(at, len(rows), _FOLDS) for at in range(n_folds)]
                )
                start = np.mean(fits, axis=0)
        found = logit.fit(self.alpha_, start, *limits, weights.min() / weights.max())
        self._coefficients, self.n_iter_ = found.point, found.n_iter
        self.log_likelihood_ = logit.log_likelihood(found.point)
        # Kept for the standard errors.
        self._training = (features, as_sparse(lists), weights) if self._basis is None else None
        self._cache: dict[str, Floats] = {}
        if not found.converged or (self.alpha_ == 0 and logit.is_separated(found.point, *limits)):
            warnings.warn(
                f"PlackettLuceRanker did not converge in {found.n_iter} steps. Raise max_iter or "
                "alpha: without a penalty, features that separate the rankings have no optimum.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def predict_pairwise(self, X: Any) -> Floats:
        """Estimate, for each row of `X`, the chance that each item is preferred to each other.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, n_items, n_items)
            Entry ``[n, i, j]`` is for i over j. It is from 0.001 to 0.999.
        """
        return self._pairwise_chances(X)

    @property
    def coef_(self) -> Floats:
        return np.asarray((self._to_own_units()[1:] @ self._coefficients).T)

    @property
    def intercept_(self) -> Floats:
        return np.ravel(self._to_own_units()[[0]] @ self._coefficients)

    @property
    def standard_errors_(self) -> Floats:
        return self._standard_errors()[:, 1:]

    @property
    def intercept_standard_errors_(self) -> Floats:
        return self._standard_errors()[:, 0]

    def _check_items(self, lists: Lists, weights: Floats) -> None:
        is_seen, groups = lists.times_ranked(weights) > 0, item_groups(lists, ties_join=False)
        self._fit_items(lists, is_seen)
        if len(np.unique(groups[is_seen])) > 1:
            warn_of_groups(lists, groups, "only scores within a group compare")
        if self.alpha == 0:
            require_maximum(lists, groups, ties_join=False)

    def _fit_features(self, X: Any, rows: Array, weights: Floats) -> Any:
        """Find the way from `X` to the logit's features, and return those of the training rows."""
        n_landmarks = check_integer(self.n_components, "n_components", 1)
        self._origin = self._scale = self._basis = self._mean = self._axes = None
        # The chi-squared kernels need their features positive, so they get them as they are.
        if isinstance(self.kernel, str) and self.kernel not in (
            "precomputed",
            "chi2",
            "additive_chi2",
        ):
            origin = find_origin(X[rows])
            scaler = StandardScaler(with_mean=not issparse(X))
            scaler.fit(shifted(X[rows], origin), sample_weight=weights / weights.max())
            self._origin = np.zeros(X.shape[1]) if origin is None else origin
            self._origin, self._scale = (
                self._origin + (0 if issparse(X) else scaler.mean_),
                scaler.scale_,
            )
        if self.kernel != "linear":
            scaled, landmarks = self._standardised(X), np.arange(min(n_landmarks, len(rows)))
            self._basis = feature_kernels.basis(self.kernel, scaled, rows[landmarks])
            gram = feature_kernels.between_rows(
                self.kernel, self._gamma, scaled, rows, landmarks, landmarks
            )
            self._axes = feature_kernels.whitener(gram)
        width = X.shape[1] if self._axes is None else len(self._axes)
        require_memory(
            200 * width * self.n_items_
            + 160 * len(rows) * width * (self._axes is not None or not issparse(X)),
            f"PlackettLuceRanker with {width:,} features and {self.n_items_:,} items",
            "Use fewer features or components.",
        )
        features = self._features(X[rows])
        if issparse(features):
            return features
        mean = np.average(features, axis=0, weights=weights / weights.max())
        axes = principal_axes(features - mean, weights)
        self._mean, self._axes = mean @ axes, axes if self._axes is None else self._axes @ axes
        return features @ axes - self._mean

    def _standardised(self, X: Any) -> Any:
        if self._scale is None:
            return X
        X = shifted(X, self._origin)
        return csr_array(X.multiply(1 / self._scale)) if issparse(X) else X / self._scale

    def _features(self, X: Any) -> Any:
        X = self._standardised(X)
        if self._basis is not None:
            X = feature_kernels.evaluate(self.kernel, self._gamma, X, self._basis)
        X = X if self._axes is None else X @ self._axes
        return X if self._mean is None else X - self._mean

    def _to_own_units(self) -> Any:
        """The matrix from the logit's coefficients to the intercept and those of `X`."""
        check_is_fitted(self)
        if self._basis is not None:
            raise AttributeError('Only kernel="linear" gives coefficients.')
        slopes = diags_array(1 / self._scale)
        slopes = slopes if self._axes is None else slopes @ self._axes
        at_zero = -(self._origin @ slopes) - (0 if self._mean is None else self._mean)
        return block_array(
            [[csr_array([[1.0]]), csr_array([at_zero])], [None, csr_array(slopes)]], format="csr"
        )

    def _standard_errors(self) -> Floats:
        units = self._to_own_units()
        if not self._cache:
            assert self._training is not None
            features, rankings, weights = self._training
            n_sets, k = self._coefficients.shape
            if self.alpha_ == 0 and n_sets < units.shape[0]:
                raise ValueError(
                    "Some features are constant or repeat each other, so there are no standard "
                    "errors. Leave them out, or pass an alpha above 0."
                )
            logit = Logit(
                features, rankings._lists, weights, float(weights.mean()), n_threads(self.n_jobs)
            )
            covariance = logit.covariance(self.alpha_, self._coefficients).reshape(
                n_sets, k, n_sets, k
            )
            units = units.toarray()
            variances = np.einsum("fa,akbk,fb->kf", units, covariance, units, optimize=True)
            if n_sets < len(units):
                # In the directions that the data do not span, only the penalty holds a coefficient.
                spare = np.vstack([-self._origin, np.eye(len(units) - 1)]) / self._scale
                spare -= spare @ self._axes @ self._axes.T
                variances += (spare**2).sum(axis=1) * (1 - 1 / k) / self.alpha_
            self._cache["errors"] = np.sqrt(variances.clip(0))
        return self._cache["errors"]

    def _width(self) -> int:
        return self.n_items_

    def _floats_per_row(self, width: int) -> int:
        return 3 * width + 2 * (1 if self._axes is None else len(self._axes))

    def _regress(self, X: Any) -> Floats:
        return np.asarray(self._coefficients[0] + self._features(X) @ self._coefficients[1:])

    def _decode(self, vectors: Floats) -> tuple[Ints, Floats]:
        return ranks_by_score(vectors), np.empty(0)

    def _preferences(self, vectors: Floats) -> Floats:
        return np.asarray(expit(vectors[:, :, np.newaxis] - vectors[:, np.newaxis]))
