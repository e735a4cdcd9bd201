"""What the models share, and what a mixture needs of its components."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import with_names
from permlearn._core.checks import check_lists
from permlearn._core.fitted import FittedItems
from permlearn._core.lists import Lists
from permlearn._scores.fitting import distinct_answers
from permlearn._stored.format import Stored
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.params import as_random_state, check_integer
from permlearn._utils.typing import Floats, Ints, Seed


class RankingModel(Stored, FittedItems, DensityMixin, BaseEstimator, ABC):
    log_likelihood_: float

    @all_or_nothing
    def fit(self, Y: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Fit the model to the rankings `Y`.

        Parameters
        ----------
        Y : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings, smaller preferred.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rankings,), optional
            How many times each row was seen.
        """
        self._check_params()
        lists = check_lists(Y)
        self._fit_checked(lists, lists.check_weights(sample_weight))
        self._warn_of_data()
        return self

    def score_samples(self, Y: Any) -> Floats:
        """The log-likelihood of each ranking of `Y`.

        Parameters
        ----------
        Y : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        """
        return self._log_likelihoods(self._check_rankings(Y)[0])

    def score(self, Y: Any, y: None = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the rankings `Y`, blank rows aside.

        Parameters
        ----------
        Y : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        y : None
            Ignored; it is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_rankings,), optional
            How many times each row was seen.
        """
        total, weight = self._total(Y, sample_weight)
        return total / weight

    def aic(self, Y: Any, sample_weight: Any = None) -> float:
        """Akaike's criterion on `Y`; lower is better.

        Parameters
        ----------
        Y : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        sample_weight : array-like of shape (n_rankings,), optional
            How many times each row was seen.
        """
        return -2 * self._total(Y, sample_weight)[0] + 2 * self._n_parameters()

    def bic(self, Y: Any, sample_weight: Any = None) -> float:
        """The Bayesian criterion on `Y`, blank rows aside; lower is better.

        Parameters
        ----------
        Y : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        sample_weight : array-like of shape (n_rankings,), optional
            How many times each row was seen.
        """
        total, weight = self._total(Y, sample_weight)
        return -2 * total + float(np.log(weight)) * self._n_parameters()

    def sample(self, n_rankings: int, random_state: Seed = None) -> Any:
        """Draw `n_rankings` rankings of all the items.

        Parameters
        ----------
        n_rankings : int
            How many to draw.
        random_state : int, RandomState or Generator, optional
            Seeds the draws.

        Returns
        -------
        ndarray or DataFrame of shape (n_rankings, n_items)
            A DataFrame if the items have names.
        """
        check_is_fitted(self)
        count = check_integer(n_rankings, "n_rankings", 1)
        what = f"Drawing {count:,} rankings of {self.n_features_in_:,} items"
        require_memory(48 * count * self.n_features_in_, what, "Draw them in batches.")
        ranks = self._sample(count, as_random_state(random_state))
        return with_names(ranks, self.item_names_, None)

    def _fit_checked(self, lists: Lists, weights: Floats) -> Self:
        self._check_supported(lists, weights)
        self._note_items(lists)
        self._fit(*distinct_answers(lists, weights))
        return self

    def _warn_of_data(self) -> None:
        """Warn of what the data leave undetermined.

        Internal callers skip this, and write their own notes.
        """

    def _check_supported(self, lists: Lists, weights: Floats) -> None:
        """Refuse rankings that the model has no probability for."""

    def _check_rankings(self, Y: Any, sample_weight: Any = None) -> tuple[Lists, Floats]:
        check_is_fitted(self)
        lists = check_lists(Y, like=self._items)
        weights = lists.check_weights(sample_weight)
        self._check_supported(lists, weights)
        return lists, weights

    def _total(self, Y: Any, sample_weight: Any) -> tuple[float, float]:
        lists, weights = self._check_rankings(Y, sample_weight)
        rows = np.flatnonzero(weights * lists.compares_items())
        if len(rows) == 0:
            raise ValueError(
                "No row of Y with weight ranks two items, so there is nothing to score."
            )
        weights = weights[rows]
        return float(weights @ self._log_likelihoods(lists.take(rows))), float(weights.sum())

    @abstractmethod
    def _check_params(self) -> None: ...

    @abstractmethod
    def _fit(self, lists: Lists, weights: Floats) -> None:
        """Every weight is above zero."""

    @abstractmethod
    def _log_likelihoods(self, lists: Lists) -> Floats: ...

    @abstractmethod
    def _n_parameters(self) -> int: ...

    @abstractmethod
    def _sample(self, count: int, rng: np.random.RandomState) -> Ints: ...


class Component(RankingModel):
    """A model that can be mixed. Copies share arrays, so fitting never edits one in place."""

    def __copy__(self) -> Self:
        """A copy that shares the arrays and the cache, without the conversions of pickling."""
        other = object.__new__(type(self))
        other.__dict__ = dict(vars(self))
        return other

    def _canonical(self, lists: Lists) -> Lists:
        """The rankings in the form that `_refit` takes."""
        return lists

    def _penalty(self) -> float:
        return 0.0

    def _retune(self, components: list[Self], shares: Floats) -> bool:
        """Choose the settings that these components share anew. Returns whether they changed."""
        return False

    def _has_optimum(self, lists: Lists) -> bool:
        """Whether these rows alone would keep the parameters finite."""
        return True

    @abstractmethod
    def _perturb(self, lists: Lists, weights: Floats, rng: np.random.RandomState) -> None:
        """Perturb the pooled fit into a random starting point for EM."""

    @abstractmethod
    def _refit(self, lists: Lists, weights: Floats) -> bool:
        """Fit the same rankings with other weights, silently. Returns whether that converged."""
