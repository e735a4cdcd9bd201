"""Wraps the native forest, and turns its leaves into estimates of the embedding.

The trees only partition the rows, splitting on the embedding's principal components, so their size
and cost do not depend on the number of pairs. A leaf estimates each column from the rows where it
is known.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from permlearn import _native
from permlearn._label_ranking.targets import Targets
from permlearn._stored.format import Part
from permlearn._tables.rows import number_rows
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.params import n_threads
from permlearn._utils.typing import Array, Floats
from permlearn.embeddings._cost import CostEmbedding
from permlearn.embeddings._custom import CustomEmbedding, as_embedding

# The candidate leaf sizes. Clean data do best with 1, and noisy data with more.
LEAF_SIZES = (1, 3, 8, 20, 50)
# This share of a tree's rows choose its splits; half-samples vary as much as bootstrap samples do.
# The other rows also fill the leaves, and give the out-of-bag estimates.
_IN_BAG = 0.5
# With costs a few failures decide the loss, so most trees should see each of them.
_IN_BAG_FOR_COSTS = 0.8
# Beyond this many rows each tree takes a sample, so that 100 trees stay within about 600 MB.
_ROWS_PER_TREE, _BYTES_PER_TREE_ROW = 150_000, 2 * 44
# This many quantiles of each feature are kept, from this many rows.
_N_KNOTS, _KNOT_ROWS = 65, 4000
# The overall mean is mixed in with this weight, which decides the pairs that few leaves rank.
_PRIOR = 0.003
_GUIDE_WIDTHS = (4, 8, 12)


class Trees(Part, stored_as="trees"):
    """Rows with the same target are of one *kind*. `rust/src/forest` explains the arrays."""

    knots: Floats | None
    """A row of quantiles for each feature; `None` if the thresholds are on the features' values."""
    embedding: Any
    """The embedding to apply to `targets`, or `None` if they are already embedded (NaN is unknown).
    """
    targets: Array
    """A row for each kind."""

    def __init__(self, n_trees: int, leaf: int, seed: int, n_jobs: int | None) -> None:
        self.n_trees, self.leaf, self.seed, self.n_jobs = n_trees, leaf, seed, n_jobs

    def fit(self, X: Floats, targets: Targets, n_judged: int) -> "OutOfBag":
        """The rows are in random order, and their weights are positive with mean 1."""
        (n_rows, self.n_features), width = X.shape, _native.FOREST_LANES
        # Each SIMD lane tries one threshold. If there are few features, each fills several lanes.
        lanes = (
            np.arange(-(-max(self.n_features, 2 * width) // width) * width, dtype=np.uint32)
            % self.n_features
        )
        n_kept = min(n_rows, _ROWS_PER_TREE)
        require_memory(
            self.n_trees * (_BYTES_PER_TREE_ROW * n_kept + 8 * len(lanes) + 400)
            + n_rows * (8 * len(lanes) + 250),
            f"A forest of {self.n_trees:,} trees on {n_rows:,} rows",
            "Use fewer trees, rows or features.",
        )
        sample = np.sort(X[:_KNOT_ROWS], axis=0)
        self.knots = sample[np.linspace(0, len(sample) - 1, _N_KNOTS).round().astype(int)].T.copy()
        self.knots[:, 0], self.knots[:, -1] = X.min(axis=0), X.max(axis=0)
        features, (kinds, firsts) = self._on_quantiles(X), number_rows([targets.ranking_codes()])
        self._keep(targets.take(firsts), targets.mean)
        kinds, guides = kinds.astype(np.uint32), _guides(targets)
        in_bag = _IN_BAG_FOR_COSTS if isinstance(targets.embedding, CostEmbedding) else _IN_BAG
        drawn = self.seed, in_bag * n_kept / n_rows, n_kept / n_rows
        rows = features.take(lanes, axis=1), guides, kinds
        arrays, gains = _native.grow_forest(
            rows, lanes, drawn, self.n_trees, self.leaf, n_threads(self.n_jobs)
        )
        self.nodes, self.spans, self.starts, self.kinds, self.weights = arrays
        totals = np.bincount(lanes, gains)
        self.importances = (
            totals / totals.sum() if totals.any() else np.full(len(totals), 1 / len(totals))
        )
        own = drawn, kinds[:n_judged], guides[:n_judged, 0].astype(float)
        return OutOfBag(self, features[:n_judged], own)

    @property
    def n_kinds(self) -> int:
        return len(self.targets)

    def predict(self, X: Floats) -> Floats:
        return self.average(self._on_quantiles(X), self.leaf)

    def average(self, features: Array, leaf: int, own: Any = None) -> Floats:
        threads = n_threads(self.n_jobs)
        lengths, kinds, shares = _native.mix_forest(self, features, min(leaf, 2**31), own, threads)
        used = np.arange(self.n_kinds)
        if self.n_kinds > len(kinds) / 8:  # Embed only the targets that these rows reach.
            used, kinds = np.unique(kinds, return_inverse=True)
        starts = np.append(0, lengths.cumsum(dtype=np.int64))
        mixture = csr_array((shares, kinds.astype(np.int32), starts), (len(lengths), len(used)))
        votes = np.asarray(mixture @ np.ones((len(used), 1)))
        sums, totals = np.zeros((len(lengths), len(self.mean))), np.zeros((len(lengths), 1))
        for part in row_chunks(len(used), 2 * len(self.mean)):
            values, known = self._embedded(used[part])
            own_shares = mixture if len(values) == len(used) else mixture[:, part]
            sums += own_shares @ values
            totals = totals + own_shares @ (np.ones((len(values), 1)) if known is None else known)
        prior = _PRIOR * np.maximum(votes, 1)
        return np.asarray((sums + prior * self.mean) / (totals + prior))

    def floats_per_row(self) -> int:
        """The working memory of `predict`, for a typical row."""
        return int(
            3 * len(self.mean)
            + self.n_features
            + self.n_trees * min(2 * self.leaf + 2, self.n_kinds)
        )

    def _keep(self, distinct: Targets, mean: Floats) -> None:
        """Keep whichever is smaller: the rankings, or their embedding."""
        self.embedding, self.targets, self.mean = distinct.embedding, distinct.rankings, mean
        if distinct.width <= distinct.rankings.shape[1]:
            values, weights = distinct.embed()
            self.embedding, self.targets = None, np.where(weights > 0, values, np.nan)
        elif isinstance(self.embedding, CustomEmbedding):
            self.embedding = self.embedding.transformer

    def _embedded(self, kinds: Array) -> tuple[Floats, Any]:
        """The embedded targets, with 0 where unknown, and the mask of known entries, if any."""
        rows = self.targets[kinds]
        if self.embedding is not None:
            embedding = as_embedding(self.embedding)
            return embedding._embed(rows), embedding._known(rows)
        is_gap = np.isnan(rows)
        return (np.where(is_gap, 0, rows), ~is_gap) if is_gap.any() else (rows, None)

    def _on_quantiles(self, X: Floats) -> Array:
        """Map each feature to a scale that mixes its quantile and its value equally.

        Thresholds are drawn uniformly on this scale. The quantile part keeps a long tail from
        attracting every threshold, and the value part lets thresholds fall into the gaps between
        clusters.
        """
        if self.knots is None:
            return np.ascontiguousarray(X, np.float32)
        features = np.empty(X.shape[::-1], np.float32)
        for column, knots, out in zip(X.T, self.knots, features, strict=True):
            # A value that spans several quantiles is placed at their middle.
            middles = knots.searchsorted(knots, "left") + knots.searchsorted(knots, "right")
            values = knots / (abs(knots).max() or 1)
            places = middles + 2 * len(knots) * (values - values[0]) / (np.ptp(values) or 1)
            out[:] = np.interp(column, knots, places)
        return np.ascontiguousarray(features.T)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        try:
            _native.check_forest(self)
        except (TypeError, AttributeError, OverflowError) as error:
            raise ValueError(f"The forest is damaged: {error}. Fit it again.") from None


class OutOfBag(NamedTuple):
    """Estimates for the first training rows, each from the trees that did not see it."""

    trees: Trees
    features: Array
    own: Any

    def estimates(self, leaf: int) -> Floats:
        return self.trees.average(self.features, leaf, self.own)


def choose_leaf(out_of_bag: OutOfBag, judged: Targets, leaves: list[int]) -> tuple[int, Floats]:
    """Try increasing leaf sizes until the out-of-bag error rises.

    Returns the best, with its estimates.
    """
    (values, weights), least = judged.embed(), np.inf
    for leaf in leaves:
        estimates = out_of_bag.estimates(leaf)
        error = (weights * np.square((estimates - values) / (abs(values).max() or 1))).sum()
        if error >= least:
            break
        least, best = error, (leaf, estimates)
    return best


def _guides(targets: Targets) -> Array:
    """What the trees split on: each row's weight, followed by its weighted principal components."""
    components = targets.leading_components(_GUIDE_WIDTHS[-1] - 1)
    width = next(width for width in _GUIDE_WIDTHS if width > components.shape[1])
    guides = np.zeros((len(targets), width), np.float32)
    guides[:, 0] = targets.weights.clip(1e-20)
    components /= abs(components).max() or 1
    guides[:, 1 : 1 + components.shape[1]] = components * guides[:, :1]
    return guides
