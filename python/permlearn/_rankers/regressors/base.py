"""What a regressor is."""

import copy
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from permlearn._rankers.targets import Targets
from permlearn._stored.format import Part
from permlearn._utils.typing import Floats, Mask


class HeldOut(NamedTuple):
    """Which training rows need an estimate from a model that did not see them: the first ones."""

    n_rows: int
    n_folds: int = 1

    def folds(self, n_training_rows: int) -> Mask:
        """The rows that each fold holds out. A single fold takes at least a third of them."""
        rows = np.arange(n_training_rows)
        if self.n_folds == 1:
            return rows[np.newaxis] < max(self.n_rows, n_training_rows // 3)
        return np.asarray(rows % self.n_folds == np.arange(self.n_folds)[:, np.newaxis])


class Regressor(Part, ABC):
    """Its settings and its fitted state are plain data or other parts, since both are stored."""

    @abstractmethod
    def fit(self, X: Any, targets: Targets, threads: int) -> None:
        """`X` has a row for each of the targets, whose weights are positive."""

    @abstractmethod
    def predict(self, X: Any, threads: int) -> Floats:
        """Each row's estimate."""

    def fit_and_estimate(self, X: Any, targets: Targets, held_out: HeldOut, threads: int) -> Floats:
        """Fit on all the rows, and return estimates for those that are held out.

        The rows are in random order, each is one observation, and the weights have the mean 1.
        This fits a copy for each fold. Leave-one-out or out-of-bag estimates can replace that.
        """
        estimates = np.empty((held_out.n_rows, targets.width))
        for fold in held_out.folds(len(targets)):
            model = copy.deepcopy(self)
            model.fit(X[~fold], targets.take(np.flatnonzero(~fold)), threads)
            rows = np.flatnonzero(fold[: held_out.n_rows])
            if len(rows):
                estimates[rows] = model.predict(X[rows], threads)
        self.fit(X, targets, threads)
        return estimates

    def floats_per_row(self) -> int:
        """The working memory of `predict`, beyond a few copies of its result."""
        return 0
