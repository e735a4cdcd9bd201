"""The forest members of the blend, evaluated out of bag."""

from dataclasses import replace

import numpy as np

from permlearn._label_ranking.targets import Targets
from permlearn._label_ranking.trees import LEAF_SIZES, Trees, choose_leaf
from permlearn._stored.format import Part
from permlearn._utils.typing import Floats
from permlearn.embeddings import PositionEmbedding
from permlearn.embeddings._pairwise import PairwiseEmbedding

# Candidate factors in tanh(factor · score difference), for differences with a standard deviation of
# 1: from nearly uninformative to nearly always certain.
_SHARPNESSES = np.geomspace(0.03, 30, 31)


class ForestMember(Part, stored_as="forest"):
    def __init__(self, trees: Trees) -> None:
        self.trees = trees

    def fit(self, X: Floats, targets: Targets, n_judged: int) -> Floats:
        out_of_bag = self.trees.fit(X, targets, n_judged)
        leaves = [self.trees.leaf * size for size in LEAF_SIZES]
        self.trees.leaf, estimates = choose_leaf(out_of_bag, targets.take(slice(n_judged)), leaves)
        return estimates

    def predict(self, X: Floats) -> Floats:
        return self.trees.predict(X)

    @property
    def importances(self) -> Floats:
        return self.trees.importances


class ScoreForestMember(Part, stored_as="score_forest"):
    """A forest of the items' positions, whose estimates serve as scores for the pairs."""

    def __init__(self, trees: Trees) -> None:
        self.positions = ForestMember(trees)

    def fit(self, X: Floats, targets: Targets, n_judged: int) -> Floats:
        assert isinstance(targets.embedding, PairwiseEmbedding)
        self.pairs = targets.embedding._pairs(targets.rankings.shape[1])
        scores = self.positions.fit(X, replace(targets, embedding=PositionEmbedding()), n_judged)
        values, weights = targets.embed(slice(n_judged))
        known = np.broadcast_to(weights, values.shape) > 0
        leads, values, weights = self._leads(scores)[known], values[known], (weights * known)[known]
        factors = _SHARPNESSES / (leads.std() or 1)
        errors = [weights @ (np.tanh(factor * leads) - values) ** 2 for factor in factors]
        self.factor = factors[np.argmin(errors)]
        return np.asarray(np.tanh(self.factor * self._leads(scores)))

    def predict(self, X: Floats) -> Floats:
        return np.asarray(np.tanh(self.factor * self._leads(self.positions.predict(X))))

    @property
    def importances(self) -> Floats:
        return self.positions.importances

    def _leads(self, scores: Floats) -> Floats:
        return np.asarray(scores[:, self.pairs[0]] - scores[:, self.pairs[1]])
