"""Label ranking by kernel ridge regression."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from permlearn._label_ranking import feature_kernels
from permlearn._label_ranking.base import check_aligned, check_targets
from permlearn._label_ranking.embedded import EmbeddingRanker
from permlearn._label_ranking.kernel_ranker import KernelRanker
from permlearn._label_ranking.observations import Records, observe
from permlearn._label_ranking.ridge_solvers import (
    ExactRidge,
    NystroemRidge,
    RidgeSolver,
    tuning_groups,
)
from permlearn._label_ranking.targets import Targets
from permlearn._stored.format import public
from permlearn._tables.encoder import Treatment
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.params import (
    as_random_state,
    check_candidates,
    check_integer,
    check_number,
    check_option,
)
from permlearn._utils.typing import Array, Floats, Seed

_AUTO_COMPONENTS = 1000
_DEFAULT_ALPHAS = (1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
# Nyström tuning uses a sample of at most this many rows.
_TUNING_ROWS = 50_000
# With unranked items each pair needs its own decomposition. Those of one gamma cost together at
# most as much as a single one of this many rows; past that, tuning uses a sample of the pairs.
_TUNING_SIZE = 1500


class _BaseRidgeRanker(KernelRanker, EmbeddingRanker):
    n_components: Any
    scale: Any
    random_state: Seed
    _EXACT_ROWS: int

    def _start_fit(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Array, Targets]:
        """Check and encode the input. Returns the features, the rows to fit, and their targets."""
        check_aligned(X, y, sample_weight)
        X = self._check_training_features(X)
        targets = self._fit_targets(*check_targets(self, X.shape[0], y, sample_weight))
        X = self._fit_features(X, targets.weights, targets)
        rows, weights, counts = self._records(X, targets)
        if self._n_landmarks(len(rows)) is not None:
            # In random order, the first rows are both the landmarks and a sample to tune on.
            order = as_random_state(self.random_state).permutation(len(rows))
            rows, weights, counts = rows[order], weights[order], counts[order]
        return X, rows, replace(targets.take(rows), weights=weights, counts=counts)

    def _records(self, X: Any, targets: Targets) -> Records:
        """Without tuning, duplicates act just like weights, so there is no search for them."""
        rows = np.flatnonzero(targets.weights)
        return Records(rows, targets.weights[rows], np.ones(len(rows)))

    def _treatment(self) -> Treatment:
        keeps_zero = self.kernel in feature_kernels.NEED_POSITIVE
        return Treatment(self.scale, keeps_zero=keeps_zero, keeps_strays=not self.scale)

    def _n_landmarks(self, n_rows: int) -> int | None:
        if self.n_components is None:
            return None
        if isinstance(self.n_components, str):
            check_option(self.n_components, "n_components", ("auto",))
            return None if n_rows <= self._EXACT_ROWS else _AUTO_COMPONENTS
        return min(check_integer(self.n_components, "n_components", 1), n_rows)

    def _solver(self, X: Any, rows: Array, targets: Targets, gamma: float | None) -> RidgeSolver:
        kernel = partial(feature_kernels.between_rows, self.kernel, gamma, X, rows)
        n_landmarks = self._n_landmarks(len(rows))
        if n_landmarks is None:
            return ExactRidge(kernel, targets)
        return NystroemRidge(kernel, targets, np.arange(n_landmarks))

    def _solve(
        self, X: Any, rows: Array, targets: Targets, alpha: float, gamma: float | None
    ) -> None:
        solver = self._solver(X, rows, targets, gamma)
        self._coefficients = solver.coefficients(alpha)
        self._basis = feature_kernels.basis(self.kernel, X, rows[solver.basis])
        self._mean, self._gamma = targets.mean, gamma

    def _floats_per_row(self, width: int) -> int:
        return width + len(self._coefficients)

    def _regress(self, X: Any) -> Floats:
        similarities = feature_kernels.evaluate(self.kernel, self._gamma, X, self._basis)
        return np.asarray(similarities @ self._coefficients + self._mean)


@public("permlearn")
class KernelRidgeLabelRanker(_BaseRidgeRanker):
    """Predict rankings by kernel ridge regression of their centred embedding.

    Each pair of items is fitted only on the rows that rank it.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the regularisation.
    embedding : str or transformer, default="kemeny"
        "kemeny", "position" (for many items), "weak_order" (to predict ties), "cost" (if `y` holds
        costs), "hamming", "lehmer", or any object with ``transform`` and ``inverse_transform``.
    kernel : str or kernel, default="rbf"
        A name from ``sklearn.metrics.pairwise_kernels``, "precomputed", or a kernel object, such as
        those of `permlearn.kernels` when `X` holds rankings too.
    gamma : float, optional
        For the named kernels that take it, where the default is scikit-learn's, and for
        ``MallowsKernel``, whose own it replaces.
    n_components : int, None or "auto", default="auto"
        None is exact. An integer is the number of Nyström landmarks, with which time is linear in
        the rows. "auto" is exact up to 5,000 rows, and takes 1,000 landmarks beyond.
    scale : "auto" or bool, default="auto"
        Whether to standardise the features. Where their spreads differ, "auto" goes by held-out
        error. False leaves the numbers as they are, stray values too.
    random_state : int, RandomState or Generator, optional
        Picks the landmarks.
    n_jobs : int, optional
        Threads for embedding and decoding. Linear algebra uses NumPy's.

    Attributes
    ----------
    embedding_ : embedding
        The fitted embedding.
    scaled_ : bool
        Whether the features are standardised.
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
        Their names, if `y` had any.

    See Also
    --------
    KernelRidgeLabelRankerCV : Chooses alpha and gamma.
    AutoLabelRanker : Blends it with other models.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

    Examples
    --------
    >>> X, Y = [[0], [1], [2], [3]], [[1, 2, 3], [1, 2, None], [3, 1, 2], [3, 1, 2]]
    >>> KernelRidgeLabelRanker(alpha=0.1).fit(X, Y).predict([[0.2], [2.6]])
    array([[1, 2, 3],
           [3, 1, 2]])
    """

    _EXACT_ROWS = 5000

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        embedding: Any = "kemeny",
        kernel: Any = "rbf",
        gamma: float | None = None,
        n_components: int | str | None = "auto",
        scale: bool | str = "auto",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.embedding = embedding
        self.kernel = kernel
        self.gamma = gamma
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn to predict the rankings from the features.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The features: numbers, dates, categories, text or vectors, with or without gaps.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        alpha = check_number(self.alpha, "alpha")
        gamma = None if self.gamma is None else check_number(self.gamma, "gamma")
        self._solve(*self._start_fit(X, y, sample_weight), alpha, gamma)
        feature_kernels.warn_if_unused("gamma", gamma, self.kernel)
        return self


@public("permlearn")
class KernelRidgeLabelRankerCV(_BaseRidgeRanker):
    """`KernelRidgeLabelRanker` that picks `alpha` and `gamma` by closed-form leave-one-out.

    It minimises the squared error of the embedding, with one eigendecomposition for each gamma.
    With landmarks it tunes on at most 50,000 rows, and with unranked items on as many pairs as a
    fixed budget allows; the final fit uses all of both. One observation of a count is left out at a
    time, and a row along with its copies.

    Parameters
    ----------
    alphas : sequence of float, default=13 values from 1e-5 to 100
        The default values are multiplied by the mean sample weight and by the kernel's mean
        diagonal, so that the scale of neither matters. Any others are used as they are.
    gammas : sequence of float, optional
        By default 9 values around the scale of the features, for a named kernel that takes gamma.
    n_components : int, None or "auto", default="auto"
        As in `KernelRidgeLabelRanker`, but "auto" is exact up to 2,500 rows.
    embedding, kernel, scale, random_state, n_jobs
        As in `KernelRidgeLabelRanker`.

    Attributes
    ----------
    alpha_ : float
        The regularisation that was chosen.
    gamma_ : float or None
        The gamma that was chosen, if the kernel takes one.
    embedding_ : embedding
        The fitted embedding.
    scaled_ : bool
        Whether the features are standardised.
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
        Their names, if `y` had any.

    See Also
    --------
    KernelRidgeLabelRanker : With a fixed alpha and gamma.
    AutoLabelRanker : Blends it with other models.

    References
    ----------
    Korba, Garcia and d'Alché-Buc, "A Structured Prediction Approach for Label Ranking", 2018.

    Examples
    --------
    >>> from permlearn.datasets import make_label_ranking
    >>> X, Y = make_label_ranking(200, 3, 4, noise=0.1, random_state=0)
    >>> KernelRidgeLabelRankerCV().fit(X[:150], Y[:150]).score(X[150:], Y[150:]) > 0.8
    True
    """

    _EXACT_ROWS = 2500

    def __init__(
        self,
        alphas: Any = _DEFAULT_ALPHAS,
        gammas: Any = None,
        *,
        embedding: Any = "kemeny",
        kernel: Any = "rbf",
        n_components: int | str | None = "auto",
        scale: bool | str = "auto",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.gammas = gammas
        self.embedding = embedding
        self.kernel = kernel
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Tune on, and fit to, features `X` and rankings `y`.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The features: numbers, dates, categories, text or vectors, with or without gaps.
        y : array-like or SparseRankings of shape (n_samples, n_items)
            Each row's ranks, smaller being preferred. Equal ranks are a tie, and NaN is unranked.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        """
        alphas = np.array(_positive_candidates(self.alphas, "alphas"))
        given = None if self.gammas is None else _positive_candidates(self.gammas, "gammas")
        X, rows, targets = self._start_fit(X, y, sample_weight)
        feature_kernels.warn_if_unused("gammas", given, self.kernel)
        n_landmarks = self._n_landmarks(len(rows))
        sample = slice(None if n_landmarks is None else max(_TUNING_ROWS, n_landmarks))
        assert targets.counts is not None
        weights = Records(rows, targets.weights, targets.counts).capped_weights()
        tuned_on = replace(targets, weights=weights).take(sample)
        groups = tuning_groups(tuned_on, n_landmarks, _TUNING_SIZE)
        gammas = feature_kernels.gamma_grid(self.kernel, given, X, rows[sample], tuned_on.weights)
        grid = np.tile(alphas, (len(gammas), 1))
        if isinstance(self.alphas, tuple) and self.alphas == _DEFAULT_ALPHAS:
            sizes = [feature_kernels.size(self.kernel, gamma, X, rows) for gamma in gammas]
            grid *= weights.sum() / targets.counts.sum() * np.array(sizes)[:, np.newaxis]
        solvers = (self._solver(X, rows[sample], tuned_on, gamma) for gamma in gammas)
        errors = np.array([next(solvers).errors(line, groups) for line in grid])
        best = np.unravel_index(errors.argmin(), errors.shape)
        self.alpha_, self.gamma_ = float(grid[best]), gammas[best[0]]
        self._solve(X, rows, targets, self.alpha_, self.gamma_)
        return self

    def _records(self, X: Any, targets: Targets) -> Records:
        features = self._independent_columns(X)
        return observe(features, targets.ranking_codes(), targets.weights).merged()


def _positive_candidates(values: Any, name: str) -> list[float]:
    return [check_number(value, name, positive=True) for value in check_candidates(values, name)]
