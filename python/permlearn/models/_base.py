"""What the models share, and what a mixture needs of its components."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from permlearn._core.batch import stored_names, weigh_only, with_names
from permlearn._core.checks import check_lists
from permlearn._core.fitted import FittedItems
from permlearn._core.lists import Lists
from permlearn._utils.fitting import all_or_nothing
from permlearn._utils.memory import require_memory
from permlearn._utils.params import check_integer, check_sample_weight
from permlearn._utils.storing import Stored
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
        weights = check_sample_weight(sample_weight, len(lists))
        lists = self._as_supported(lists, weights)
        self._note_items(lists)
        lists, counts = lists.merged(weights)
        if not (weights.all() and lists.compares_items().all()):
            # Rows that do not count must not decide the form either.
            lists, counts = lists.merged(weigh_only(counts, lists.compares_items()))
            lists = self._as_supported(lists, counts)
        self._fit(lists, counts)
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
        """The mean log-likelihood of the rankings `Y`.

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
        """The Bayesian criterion on `Y`, with n the total of `sample_weight`; lower is better.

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
        random_state : int or RandomState, optional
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
        ranks = self._sample(count, check_random_state(random_state))
        return with_names(ranks, self.item_names_, None)

    def _note_items(self, lists: Lists) -> None:
        self.n_features_in_, self.item_names_ = lists.n_items, stored_names(lists)

    def _check_rankings(self, Y: Any, sample_weight: Any = None) -> tuple[Lists, Floats]:
        check_is_fitted(self)
        # scikit-learn expects the messages of these methods to call their input X.
        lists = check_lists(Y, "X", like=self._items)
        weights = check_sample_weight(sample_weight, len(lists))
        return self._as_supported(lists, weights), weights

    def _total(self, Y: Any, sample_weight: Any) -> tuple[float, float]:
        lists, weights = self._check_rankings(Y, sample_weight)
        rows = np.flatnonzero(weights)
        return float(weights[rows] @ self._log_likelihoods(lists.take(rows))), float(weights.sum())

    @abstractmethod
    def _check_params(self) -> None: ...

    @abstractmethod
    def _as_supported(self, lists: Lists, weights: Floats) -> Lists:
        """The rankings in the form that the model works on, unless it must refuse them."""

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
        """Without the work of pickling, since a mixture makes thousands."""
        twin = object.__new__(type(self))
        twin.__dict__ = dict(vars(self))
        return twin

    def _penalty(self) -> float:
        return 0.0

    def _has_optimum(self, lists: Lists) -> bool:
        """Whether these rows alone would keep the parameters finite."""
        return True

    @abstractmethod
    def _scatter(self, lists: Lists, weights: Floats, rng: np.random.RandomState) -> None:
        """Move from the fit to all the data to a random start."""

    @abstractmethod
    def _refit(self, lists: Lists, weights: Floats) -> bool:
        """Fit the same rankings with other weights, silently. Returns whether that converged."""
