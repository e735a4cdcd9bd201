"""Label ranking by kernel ridge regression."""

from typing import Any

import numpy as np

from permlearn._rankers.kernel_features import KernelRanker
from permlearn._rankers.observations import Observations, observe
from permlearn._rankers.regressors import feature_kernels
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.regressors.ridge import Grid, RidgeRegressor, Sample
from permlearn._rankers.targets import Targets
from permlearn._stored.format import public
from permlearn._tables.encoder import Treatment
from permlearn._utils.params import (
    check_candidates,
    check_integer,
    check_number,
    check_option,
)
from permlearn._utils.typing import Seed

_AUTO_COMPONENTS = 1000
_DEFAULT_ALPHAS = (1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
# Nyström tuning uses a sample of at most this many rows.
_TUNING_ROWS = 50_000
# With unranked items, it uses as many pairs as cost the same as one factor of this many rows.
_TUNING_SIZE = 1500


class _RidgeRanker(KernelRanker):
    n_components: Any
    scale: Any
    _regressor: RidgeRegressor
    _EXACT_ROWS: int

    def _treatment(self, X: Any) -> Treatment | None:
        if not self._is_encoded(X, self.scale):
            return None
        keeps_zero = self.kernel in feature_kernels.NEED_POSITIVE
        return Treatment(self.scale, keeps_zero=keeps_zero, keeps_strays=not self.scale)

    def _n_landmarks(self, n_rows: int) -> int | None:
        if self.n_components is None:
            return None
        if isinstance(self.n_components, str):
            check_option(self.n_components, "n_components", ("auto",))
            return None if n_rows <= self._EXACT_ROWS else _AUTO_COMPONENTS
        return min(check_integer(self.n_components, "n_components", 1), n_rows)


@public("permlearn")
class KernelRidgeLabelRanker(_RidgeRanker):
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

    def _observe(self, features: Any, targets: Targets) -> None:
        """Without tuning, repeated rows act just like weights."""

    def _new_regressor(self, features: Any, targets: Targets) -> Regressor:
        alpha = check_number(self.alpha, "alpha")
        gamma = None if self.gamma is None else check_number(self.gamma, "gamma")
        grid = Grid([gamma], np.array([[alpha]]))
        return RidgeRegressor(
            self.kernel, grid, self._n_landmarks(len(targets)), None, self._seed()
        )

    def _learn(self, features: Any, targets: Targets) -> None:
        super()._learn(features, targets)
        feature_kernels.warn_if_unused("gamma", self.gamma, self.kernel)


@public("permlearn")
class KernelRidgeLabelRankerCV(_RidgeRanker):
    """`KernelRidgeLabelRanker` that picks `alpha` and `gamma` by closed-form leave-one-out.

    It walks downhill on the squared error of the embedding, from the middle of the grid, and so
    tries only a few of the cells; of up to 16, it tries all. With landmarks it tunes on at most
    50,000 rows, and with unranked items on as many pairs as a fixed budget allows; the final fit
    uses all of both. One observation of a count is left out at a time, and a row along with its
    copies.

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

    def _observe(self, features: Any, targets: Targets) -> Observations:
        return observe(self._independent_columns(features), targets.codes_of, targets.weights)

    def _new_regressor(self, features: Any, targets: Targets) -> Regressor:
        alphas = _positive_candidates(self.alphas, "alphas")
        given = None if self.gammas is None else _positive_candidates(self.gammas, "gammas")
        weights = targets.capped_weights()
        gammas = feature_kernels.gamma_grid(self.kernel, given, features, weights)
        grid = np.tile(alphas, (len(gammas), 1))
        if tuple(alphas) == _DEFAULT_ALPHAS:
            sizes = [feature_kernels.size(self.kernel, gamma, features) for gamma in gammas]
            grid *= weights.sum() / targets.counts.sum() * np.array(sizes)[:, np.newaxis]
        n_landmarks = self._n_landmarks(len(targets))
        n_rows = len(targets) if n_landmarks is None else max(_TUNING_ROWS, n_landmarks)
        sample = Sample(n_rows, n_landmarks, _TUNING_SIZE)
        return RidgeRegressor(self.kernel, Grid(gammas, grid), n_landmarks, sample, self._seed())

    def _learn(self, features: Any, targets: Targets) -> None:
        feature_kernels.warn_if_unused("gammas", self.gammas, self.kernel)
        super()._learn(features, targets)
        self.alpha_ = self._regressor.alpha
        self.gamma_ = self._regressor.gamma


def _positive_candidates(values: Any, name: str) -> list[float]:
    candidates = check_candidates(values, name)
    return sorted({check_number(value, name, positive=True) for value in candidates})
