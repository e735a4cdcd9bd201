"""The estimators h(σ) = ⟨B, Φ^U(σ)⟩ + b, which learn both U and B."""

import itertools
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC, NuSVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from permlearn._core.batch import Items, Rankings, dense_ranks, stored_names, weigh_only
from permlearn._core.checks import check_rankings
from permlearn._learned.embedding import embed, kendall_weights, singular_weights
from permlearn._stored.format import Stored, public
from permlearn._utils.fitting import SettableDefaults, all_or_nothing
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.params import (
    as_random_state,
    check_finite,
    check_integer,
    check_number,
    check_option,
)
from permlearn._utils.tables import as_features, check_same_rows, row_labels, without_masks
from permlearn._utils.typing import Array, Floats, Seed
from permlearn._utils.warn import warn
from permlearn.kernels import HighOrderKernel


class _Data(NamedTuple):
    places: Array
    """Each item's position, from 0."""
    y: Array
    counts: Floats
    is_weighted: bool
    """Whether the user gave weights. Otherwise the estimator need not take any."""


class _BaseLearnedWeights(Stored, SettableDefaults, BaseEstimator, ABC):
    def __init__(
        self,
        estimator: Any = None,
        *,
        order: int = 2,
        solver: str = "alternating",
        max_iter: int = 100,
        tol: float = 0.01,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.order = order
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the weights and coefficients from full rankings `X` and targets `y`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_items)
            Full rankings, without ties. A row that ranks fewer than two items is left out.
        y : array-like of shape (n_samples,)
            Each ranking's class or value.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts.
        """
        order = check_integer(self.order, "order", 1, 3)
        check_option(self.solver, "solver", ("alternating", "svd"))
        check_integer(self.max_iter, "max_iter", 1)
        check_number(self.tol, "tol")
        rankings = check_rankings(X, "X")
        labels = {"X": rankings.index, "y": row_labels(y)}
        check_same_rows(labels | {"sample_weight": row_labels(sample_weight)})
        y = validate_data(self, y=without_masks(y))
        check_consistent_length(rankings.values, y)
        counts = rankings.check_weights(sample_weight)
        k = rankings.n_items
        is_used = weigh_only(counts, rankings.compares_items()) > 0
        if not is_used.all():
            # Unused rows get a stand-in and are dropped later, so that errors name the user's rows.
            values = np.where(is_used[:, np.newaxis], rankings.values, np.arange(k))
            rankings = replace(rankings, values=values)
        places = self._places(rankings)[is_used]
        y = self._check_targets(y[is_used])
        data = _Data(places, y, counts[is_used], sample_weight is not None)
        if order > k:
            raise ValueError(f"order={order} needs at least {order} items; X has {k}.")
        contrasts = self._contrasts(y, data.counts)
        require_memory(
            24 * len(y) * k**order * max(1, contrasts.shape[1] - 1),
            f"Learning order-{order} weights from {len(y):,} rankings of {k:,} items",
            "Use a lower order, or a kernel of permlearn.kernels, which needs no embedding.",
        )
        validate_data(self, as_features(X), skip_check_array=True)
        self.item_names_ = stored_names(rankings)

        start = kendall_weights(k, order)
        self._fit_coefficients(
            singular_weights(places, contrasts, start) if self.solver == "svd" else start, data
        )
        self.n_iter_ = 1
        if self.solver == "alternating":
            self._alternate(data)
        self.kernel_ = HighOrderKernel(self.weights_)
        return self

    def predict(self, X: Any) -> Array:
        """Predict the target of each full ranking of `X`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_items)
            Full rankings, without ties.
        """
        return self._call_estimator("predict", X)

    def _places(self, rankings: Rankings) -> Array:
        rankings.require_full(type(self).__name__)
        return dense_ranks(rankings.values) - 1

    def _call_estimator(self, method: str, X: Any) -> Array:
        check_is_fitted(self, "kernel_")
        items = Items(self.n_features_in_, self.item_names_, type(self).__name__)
        places = self._places(check_rankings(X, "X", like=items))
        return self._apply(getattr(self.estimator_, method), places)

    def _apply(self, function: Any, places: Array) -> Array:
        chunks = row_chunks(len(places), self.weights_.size)
        return np.concatenate([function(embed(self.weights_, places[rows])) for rows in chunks])

    def _stand_in(self, name: str, value: str | None) -> Any:
        if name == "estimator" and value is None:
            return self._default_estimator()
        return super()._stand_in(name, value)

    def _base_estimator(self) -> Any:
        return self._default_estimator() if self.estimator is None else self.estimator

    def _fit_linear(
        self, data: _Data, features: Floats, y: Array, rows: Array | None = None
    ) -> Any:
        """Fit a clone of the estimator.

        If `y` is for pairs of classes, `rows` maps it to rows of `data`.
        """
        estimator = clone(self._base_estimator())
        options = {}
        if data.is_weighted:
            options["sample_weight"] = data.counts if rows is None else data.counts[rows]
        if rows is not None:
            # Reset the parameters that refer to the original classes, since this problem is binary.
            params = estimator.get_params()
            if params.get("class_weight") is not None:
                by_class = compute_sample_weight(params["class_weight"], data.y[rows])
                options["sample_weight"] = by_class * data.counts[rows]
            estimator.set_params(**dict.fromkeys({"class_weight", "priors"} & set(params)))
        if self.random_state is not None and "random_state" in estimator.get_params():
            estimator.set_params(random_state=as_random_state(self.random_state).randint(2**31))
        if not hasattr(estimator.fit(features, y, **options), "coef_"):
            raise ValueError(f"estimator must be a linear model with coef_; got {estimator!r}.")
        return estimator

    def _fit_coefficients(self, weights: Floats, data: _Data) -> None:
        self.weights_ = _rescaled(weights[np.newaxis])[0]
        self.estimator_ = self._fit_linear(data, embed(self.weights_, data.places), data.y)
        self.coef_ = self._shape_coefficients(np.asarray(self.estimator_.coef_))
        self.intercept_ = getattr(self.estimator_, "intercept_", 0.0)

    def _scores(self, data: _Data) -> Floats:
        """The centred training scores, scaled so that their norm counts each row by its weight."""
        coefficients = self.coef_.reshape(-1, self.weights_.size)
        scores = self._apply(lambda features: features @ coefficients.T, data.places)
        centred = scores - np.average(scores, axis=0, weights=data.counts)
        return np.asarray(centred * np.sqrt(data.counts)[:, np.newaxis])

    def _alternate(self, data: _Data) -> None:
        """Fit U and B in turn, by ⟨B, Φ^U(σ)⟩ = ⟨U, Φ^B(σ⁻¹)⟩."""
        inverses = np.argsort(data.places, axis=1)
        scores = self._scores(data)
        for n_iter in range(1, self.max_iter + 1):
            self.n_iter_ = n_iter
            if not self.coef_.any():
                return
            fitted = np.ravel(self._fit_linear(data, *self._weight_problem(inverses, data.y)).coef_)
            weights = fitted[: self.weights_.size].reshape(self.weights_.shape)
            if not weights.any():
                return
            self._fit_coefficients(weights, data)
            previous = scores
            scores = self._scores(data)
            if np.linalg.norm(scores - previous) <= self.tol * np.linalg.norm(scores):
                return
        warn(
            f"The weights were still changing after {self.max_iter} rounds; raise max_iter or tol.",
            ConvergenceWarning,
        )

    @abstractmethod
    def _default_estimator(self) -> Any: ...

    @abstractmethod
    def _check_targets(self, y: Array) -> Array: ...

    @abstractmethod
    def _contrasts(self, y: Array, counts: Floats) -> Floats:
        """The centred targets of the SVD solver, one column for each matrix."""

    @abstractmethod
    def _shape_coefficients(self, coefficients: Floats) -> Floats: ...

    @abstractmethod
    def _weight_problem(self, inverses: Array, y: Array) -> tuple[Array, ...]:
        """The arguments of `_fit_linear` whose first coefficients are U, for the present B."""


def _rescaled(tensors: Floats) -> Floats:
    """Tensors scaled to the Kendall weights' norm, on average.

    Each half-step holds one factor at this norm and penalises the other, so that both descend one
    objective, with the penalty on ‖U‖²‖B‖².
    """
    reference = np.linalg.norm(kendall_weights(tensors.shape[1], tensors.ndim - 1))
    return np.asarray(tensors * (reference * np.sqrt(len(tensors)) / np.linalg.norm(tensors)))


def _estimator_has(method: str) -> Any:
    return available_if(lambda self: hasattr(self._base_estimator(), method))


@public("permlearn")
class LearnedWeightsClassifier(ClassifierMixin, _BaseLearnedWeights):
    """Classify rankings, learning which positions matter.

    It fits h(σ) = ⟨B, Φ^U(σ)⟩ + b, where Φ^U(σ)[i₁, …, i_d] = U[σ(i₁), …, σ(i_d)]. U weighs
    positions, and is shared by all classes; B weighs items. `X` holds full rankings.

    Parameters
    ----------
    estimator : linear classifier, default=LogisticRegression(max_iter=1000)
        Any with ``coef_``. ``LinearSVC`` gives the model of Jiao and Vert.
    order : {1, 2, 3}, default=2
        How many items d a term looks at. Memory is n_samples × n_items^d.
    solver : {"alternating", "svd"}, default="alternating"
        Fit B and U in turn from the Kendall weights, or take U as the leading singular vector of
        the difference between the classes and fit B once.
    max_iter : int, default=100
        The most rounds of alternation.
    tol : float, default=0.01
        Alternation stops when a round changes the training scores by less than this share.
    random_state : int, RandomState or Generator, optional
        Seeds the estimator.

    Attributes
    ----------
    weights_ : ndarray of shape (n_items,) * order
        U, with the norm of the Kendall weights.
    coef_ : ndarray of shape (n_classes,) + (n_items,) * order
        B, laid out by class as the estimator does: one entry for two classes.
    intercept_ : ndarray
        The constant b.
    kernel_ : HighOrderKernel
        The kernel of the learned weights.
    estimator_ : estimator
        The fitted linear model of B.
    classes_ : ndarray
        The class labels.
    n_iter_ : int
        The rounds that were run.

    See Also
    --------
    LearnedWeightsRegressor : For a numeric target.
    permlearn.kernels.WeightedKendallKernel : With weights that you choose.
    permlearn.plot.plot_weights : Draws the learned weights.

    References
    ----------
    Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.

    Examples
    --------
    >>> from permlearn.datasets import make_mallows
    >>> X = make_mallows(300, 5, dispersion=1, random_state=0)
    >>> LearnedWeightsClassifier(order=1).fit(X, X[:, 0] == 3).score(X, X[:, 0] == 3)
    1.0
    """

    @_estimator_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """The score h(σ) of each ranking.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_items)
            Full rankings, without ties.
        """
        return self._call_estimator("decision_function", X)

    @_estimator_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, if the estimator gives one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_items)
            Full rankings, without ties.
        """
        return self._call_estimator("predict_proba", X)

    def _default_estimator(self) -> Any:
        return LogisticRegression(max_iter=1000)

    def _check_targets(self, y: Array) -> Array:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError(f"y needs at least two classes, but has one class: {y[0]!r}.")
        return y

    def _contrasts(self, y: Array, counts: Floats) -> Floats:
        # With two classes, the first one's contrast is only the second's, negated.
        classes = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        members = y[:, np.newaxis] == classes
        inside = counts[:, np.newaxis] * members
        outside = counts[:, np.newaxis] * ~members
        return np.asarray(inside / inside.sum(axis=0) - outside / outside.sum(axis=0))

    def _shape_coefficients(self, coefficients: Floats) -> Floats:
        return coefficients.reshape(-1, *self.weights_.shape)

    def _weight_problem(self, inverses: Array, y: Array) -> tuple[Array, ...]:
        if len(self.classes_) == 2:
            return embed(_rescaled(self.coef_)[0], inverses), y
        # One binary problem over all pairs of classes, with an offset for each class.
        pairs = list(itertools.combinations(range(len(self.classes_)), 2))
        is_one_against_one = isinstance(self.estimator_, SVC | NuSVC)
        leads = self.coef_
        if not is_one_against_one:
            leads = np.array([leads[a] - leads[b] for a, b in pairs])
        size = self.weights_.size
        n_rows = len(y) * (len(self.classes_) - 1)
        features = np.zeros((n_rows, size + len(self.classes_)))
        is_first = np.empty(n_rows, bool)
        start = 0
        sources = np.empty(n_rows, int)
        for (a, b), lead in zip(pairs, _rescaled(leads), strict=True):
            members = np.flatnonzero(np.isin(y, self.classes_[[a, b]]))
            rows = slice(start, start + len(members))
            start = rows.stop
            embed(lead, inverses[members], out=features[rows, :size])
            features[rows, [size + a, size + b]] = 1, -1
            sources[rows] = members
            is_first[rows] = y[members] == self.classes_[a]
        return features, is_first, sources


@public("permlearn")
class LearnedWeightsRegressor(RegressorMixin, _BaseLearnedWeights):
    """Predict a number from a ranking, learning which positions matter.

    The model is that of `LearnedWeightsClassifier`.

    Parameters
    ----------
    estimator : linear regressor, default=Ridge()
        Any with ``coef_``.
    order, solver, max_iter, tol, random_state
        As in `LearnedWeightsClassifier`.

    Attributes
    ----------
    weights_, coef_ : ndarray of shape (n_items,) * order
        U over positions, and B over items.
    intercept_ : float
        The constant b.
    kernel_ : HighOrderKernel
        The kernel of the learned weights.
    estimator_ : estimator
        The fitted linear model of B.
    n_iter_ : int
        The rounds that were run.

    See Also
    --------
    LearnedWeightsClassifier : For classes.
    permlearn.plot.plot_weights : Draws the learned weights.

    References
    ----------
    Jiao and Vert, "The Weighted Kendall and High-order Kernels for Permutations", 2018.

    Examples
    --------
    >>> from permlearn.datasets import make_mallows
    >>> X = make_mallows(300, 5, dispersion=1, random_state=0)
    >>> y = 1 / X[:, 0] - 1 / X[:, 1]
    >>> round(LearnedWeightsRegressor(order=1).fit(X, y).score(X, y), 2)
    1.0
    """

    def _default_estimator(self) -> Any:
        return Ridge()

    def _check_targets(self, y: Array) -> Array:
        return check_finite(y, "y")

    def _contrasts(self, y: Array, counts: Floats) -> Floats:
        return np.asarray(counts * (y - np.average(y, weights=counts)))[:, np.newaxis]

    def _shape_coefficients(self, coefficients: Floats) -> Floats:
        return coefficients.reshape(self.weights_.shape)

    def _weight_problem(self, inverses: Array, y: Array) -> tuple[Array, ...]:
        return embed(_rescaled(self.coef_[np.newaxis])[0], inverses), y
