"""Lets a regressor with one number for each item estimate any embedding, for the blend."""

from dataclasses import replace
from typing import Any

import numpy as np

from permlearn._core.batch import ranks_by_score
from permlearn._rankers.regressors.base import HeldOut, Regressor
from permlearn._rankers.regressors.scores import ScoreRegressor
from permlearn._rankers.targets import Targets
from permlearn._utils.typing import Floats
from permlearn.embeddings import PositionEmbedding
from permlearn.embeddings._pairwise import PairwiseEmbedding

# Candidate factors in tanh(factor · score difference), for differences with a standard deviation of
# 1: from nearly uninformative to nearly always certain.
_SHARPNESSES = np.geomspace(0.03, 30, 31)
# Plackett–Luce scores are log odds already, and 2·expit(d) − 1 is tanh(d / 2).
_FACTOR_OF_LOG_ODDS = 0.5


class FromScores(Regressor, stored_as="from_scores"):
    """The inner regressor gives Plackett–Luce scores, or else is fitted to the items' positions.

    A pair's estimate is tanh(factor · lead). Otherwise it is the embedding of the scores' order,
    shrunk by the factor. Held-out rows give that factor.
    """

    def __init__(self, inner: Regressor) -> None:
        self.inner = inner
        self.mean = 0.0
        self.factor = _FACTOR_OF_LOG_ODDS

    def fit(self, X: Any, targets: Targets, threads: int) -> None:
        self.fit_and_estimate(X, targets, HeldOut(len(targets), 3), threads)

    def fit_and_estimate(self, X: Any, targets: Targets, held_out: HeldOut, threads: int) -> Floats:
        self.embedding = targets.embedding
        positions = replace(targets, embedding=PositionEmbedding())
        scores = self.inner.fit_and_estimate(X, positions, held_out, threads)
        values, weights = targets.embed(slice(held_out.n_rows))
        if not isinstance(self.embedding, PairwiseEmbedding):
            worths = self._centred_worths(scores)
            self.mean = float(values.mean())
            self.factor = max(
                float((weights * worths * values).sum() / (weights * worths**2).sum()), 0
            )
        elif not isinstance(self.inner, ScoreRegressor):
            self.factor = _best_factor(self._leads(scores), values, weights)
        return self._embedded(scores)

    def predict(self, X: Any, threads: int) -> Floats:
        return self._embedded(self.inner.predict(X, threads))

    def floats_per_row(self) -> int:
        return self.inner.floats_per_row()

    def _embedded(self, scores: Floats) -> Floats:
        if isinstance(self.embedding, PairwiseEmbedding):
            return np.tanh(self.factor * self._leads(scores))
        return self.mean + self.factor * self._centred_worths(scores)

    def _leads(self, scores: Floats) -> Floats:
        assert isinstance(self.embedding, PairwiseEmbedding)
        first, second = self.embedding._pairs(scores.shape[1])
        return np.asarray(scores[:, first] - scores[:, second])

    def _centred_worths(self, scores: Floats) -> Floats:
        worths = self.embedding._embed(ranks_by_score(scores))
        return np.asarray(worths - worths.mean(axis=1, keepdims=True))


def _best_factor(leads: Floats, values: Floats, weights: Floats) -> float:
    weights = np.broadcast_to(weights, values.shape)
    is_known = weights > 0
    leads = leads[is_known]
    factors = _SHARPNESSES / (leads.std() or 1)
    residuals = (np.tanh(factor * leads) - values[is_known] for factor in factors)
    return float(factors[np.argmin([weights[is_known] @ one**2 for one in residuals])])
