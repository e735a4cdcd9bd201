"""Forest members, judged out of bag.

The trees only partition the rows, and grow on the embedding's leading components, so that their
size and cost do not depend on the number of pairs. A leaf's estimate is then the mean over all its
training rows, each pair over the rows that rank it.
"""

from typing import Any

import numpy as np

from permlearn._label_ranking.targets import Targets, mixing_matrix, ratio
from permlearn._stored.format import Part
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array, Floats

# The overall mean counts as this share of the trees, which settles pairs that few leaves rank.
_PRIOR = 0.003


class ForestMember(Part, stored_as="forest"):
    def __init__(self, forest: Any) -> None:
        self.forest = forest

    def fit(self, X: Floats, targets: Targets, n_judged: int) -> Floats:
        guide = targets.leading_components()
        self.forest.fit(X, guide[:, 0] if guide.shape[1] == 1 else guide)
        sizes = [tree.tree_.node_count for tree in self.forest.estimators_]
        self.offsets = np.cumsum([0, *sizes])
        leaves = self._leaves(X)
        self.members = mixing_matrix(np.ones(leaves.shape), leaves, self.offsets[-1]).T.tocsr()
        values, weights = targets.embed()
        self.mean = targets.mean
        # Each row's weight, its weight for each pair, and its weighted embedding, side by side.
        self.table = np.column_stack([targets.weights, weights, weights * values])

        out_of_bag = np.ones((n_judged, len(sizes)))
        for tree, drawn in enumerate(self.forest.estimators_samples_):
            out_of_bag[drawn[drawn < n_judged], tree] = 0
        return self._average(leaves[:n_judged], out_of_bag, self.table[:n_judged])

    def predict(self, X: Floats) -> Floats:
        leaves = self._leaves(X)
        return self._average(leaves, np.ones(leaves.shape), np.zeros((len(X), 1)))

    def relevances(self) -> Floats:
        """A factor for each feature, so that its part in a squared distance is its importance."""
        importances = self.forest.feature_importances_.clip(0)  # Rounding can make one negative.
        return np.asarray(
            np.sqrt(importances * len(importances)) if importances.any() else 1 + importances
        )

    def _leaves(self, X: Floats) -> Array:
        return np.asarray(self.forest.apply(X) + self.offsets[:-1])

    def _average(self, leaves: Array, votes: Floats, left_out: Floats) -> Floats:
        """The mean over the trees that vote, with `left_out` taken from each of a row's leaves."""
        width = len(self.mean)
        estimates = np.empty((len(leaves), width))
        for rows in row_chunks(len(leaves), leaves.shape[1] * self.table.shape[1]):
            used, slots = np.unique(leaves[rows], return_inverse=True)
            slots, sums = slots.reshape(votes[rows].shape), self.members[used] @ self.table
            shares = ratio(votes[rows], sums[slots, 0] - left_out[rows, :1])
            totals = mixing_matrix(shares, slots, len(used)) @ sums
            totals -= shares.sum(axis=1, keepdims=True) * left_out[rows]
            prior = _PRIOR * np.maximum(votes[rows].sum(axis=1, keepdims=True), 1)
            estimates[rows] = (totals[:, -width:] + prior * self.mean) / (
                totals[:, 1:-width] + prior
            )
        return estimates
