"""Wraps the native forest, and turns its leaves into estimates of the embedding.

The trees only partition the rows, splitting on the embedding's principal components, so their size
and cost do not depend on the number of pairs. A leaf estimates each column from the rows where it
is known.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from permlearn import _native
from permlearn._core.batch import positions
from permlearn._rankers.regressors.base import HeldOut, Regressor
from permlearn._rankers.targets import Targets
from permlearn._tables.rows import number_rows
from permlearn._tables.scaling import summarize
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.typing import Array, Floats
from permlearn.embeddings._cost import CostEmbedding
from permlearn.embeddings._custom import as_embedding, as_transformer

# The candidate leaf sizes. Clean data do best with 1, and noisy data with more.
LEAF_SIZES = (1, 3, 8, 20, 50)
# This share of a tree's rows choose its splits; half-samples vary as much as bootstrap samples do.
# The other rows also fill the leaves, and give the out-of-bag estimates.
_IN_BAG = 0.5
# With costs a few failures decide the loss, so most trees should see each of them.
_IN_BAG_FOR_COSTS = 0.8
# Beyond this many rows each tree takes a sample, so that 100 trees stay within about 600 MB.
_ROWS_PER_TREE = 150_000
_BYTES_PER_TREE_ROW = 2 * 44
# This many quantiles of each feature are kept, from this many rows.
_N_KNOTS = 65
_KNOT_ROWS = 4000
# The overall mean is mixed in with this weight, which decides the pairs that few leaves rank.
_PRIOR = 0.003
# The native code splits on this many numbers for each row.
_SPLIT_WIDTHS = (4, 8, 12)
# The leaf size is chosen on at most this many rows, and entries of the embedding.
_HELD_OUT_ROWS = 1000
_HELD_OUT_ENTRIES = 500_000
_LEAST_HELD_OUT_ROWS = 50
# Up to this many multiplications, a dense product is quicker than setting up a sparse one.
_FEW_PRODUCTS = 100_000
_NATIVE_TYPES = {"nodes": np.uint32, "spans": np.uint32, "kinds": np.uint32, "weights": np.float64}
# A smaller weight could become 0 in single precision, once it is multiplied by a target.
_LEAST_WEIGHT = 1e-20


class ForestRegressor(Regressor, stored_as="forest"):
    """Rows with the same target are of one *kind*. `rust/src/forest` explains the arrays."""

    knots: Floats | None
    """A row of quantiles for each feature; `None` if the thresholds are on the features' values."""
    embedding: Any
    """The embedding to apply to `targets`, or `None` if they are embedded, with NaN if unknown."""
    targets: Array
    """A row for each kind."""

    def __init__(self, n_trees: int, leaves: list[int], seed: int) -> None:
        """`leaves` are the increasing sizes to choose from."""
        self.n_trees = n_trees
        self.leaves = leaves
        self.leaf = leaves[0]
        self.seed = seed

    def fit(self, X: Any, targets: Targets, threads: int) -> None:
        self.fit_out_of_bag(X, targets, threads)

    def fit_out_of_bag(self, X: Any, targets: Targets, threads: int) -> tuple[Targets, Floats]:
        """Fit, and return a sample of the targets with their out-of-bag estimates."""
        rows, targets = targets.shuffled_observations(np.random.RandomState(self.seed))
        wanted = np.clip(_HELD_OUT_ENTRIES // targets.width, _LEAST_HELD_OUT_ROWS, _HELD_OUT_ROWS)
        held_out = HeldOut(min(int(wanted), len(targets)))
        estimates = self.fit_and_estimate(X[rows], targets, held_out, threads)
        return targets.take(slice(held_out.n_rows)), estimates

    def fit_and_estimate(self, X: Any, targets: Targets, held_out: HeldOut, threads: int) -> Floats:
        n_rows, self.n_features = X.shape
        n_kept = min(n_rows, _ROWS_PER_TREE)
        feature_bytes = 8 * (self.n_features + 16)
        require_memory(
            self.n_trees * (_BYTES_PER_TREE_ROW * n_kept + feature_bytes + 400)
            + n_rows * (feature_bytes + 250),
            f"A forest of {self.n_trees:,} trees on {n_rows:,} rows",
            "Use fewer trees, rows or features.",
        )
        self.knots = _quantiles(X, targets.weights)
        features = self._on_quantiles(X, threads)
        del X
        kinds, firsts = number_rows([targets.ranking_codes()])
        kinds = kinds.astype(np.uint32)
        self._keep(targets.take(firsts), targets.mean)
        split_on = _split_targets(targets)
        in_bag = _IN_BAG_FOR_COSTS if isinstance(targets.embedding, CostEmbedding) else _IN_BAG
        sampling = self.seed, in_bag * n_kept / n_rows, n_kept / n_rows
        rows = features, split_on, kinds
        arrays, gains = _native.grow_forest(rows, sampling, self.n_trees, self.leaf, threads)
        self.nodes, self.spans, self.starts, self.kinds, self.weights = arrays
        del arrays
        self.importances = (
            gains / gains.sum() if gains.any() else np.full(len(gains), 1 / len(gains))
        )

        def out_of_bag(n_first: int, leaf: int) -> Floats:
            own = sampling, kinds[:n_first], split_on[:n_first, 0].astype(float)
            return self._average(features[:n_first], leaf, own, threads)

        n_tried = min(held_out.n_rows, _HELD_OUT_ROWS)
        estimates = self._choose_leaf(partial(out_of_bag, n_tried), targets.take(slice(n_tried)))
        if self.leaf > self.leaves[0]:
            pruned = _native.prune_forest(self, min(self.leaf, 2**31))
            self.nodes, self.spans, self.starts, self.kinds, self.weights = pruned
        return estimates if n_tried == held_out.n_rows else out_of_bag(held_out.n_rows, self.leaf)

    def predict(self, X: Any, threads: int) -> Floats:
        return self._average(self._on_quantiles(X, threads), self.leaf, None, threads)

    def floats_per_row(self) -> int:
        return int(self.n_features + self.n_trees * min(2 * self.leaf + 2, self.n_kinds))

    @property
    def n_kinds(self) -> int:
        return len(self.targets)

    def _choose_leaf(self, out_of_bag: Callable[[int], Floats], targets: Targets) -> Floats:
        """Try larger leaves until the out-of-bag error rises. Returns the best one's estimates."""
        values, weights = targets.embed()
        unit = abs(values).max() or 1
        least = np.inf
        for leaf in self.leaves:
            estimates = out_of_bag(leaf)
            error = (weights * np.square((estimates - values) / unit)).sum()
            if error >= least:
                break
            least = error
            self.leaf = leaf
            best = estimates
        return best

    def _average(self, features: Array, leaf: int, own: Any, threads: int) -> Floats:
        """With `own`, for the first training rows, each from the trees that did not see it."""
        lengths, kinds, shares = _native.mix_forest(self, features, min(leaf, 2**31), own, threads)
        if len(lengths) == 1 and len(kinds) * len(self.mean) <= _FEW_PRODUCTS:
            return self._average_for_one_row(kinds, shares)[np.newaxis]
        used = np.arange(self.n_kinds)
        if self.n_kinds > len(kinds) / 8:  # Embed only the targets that these rows reach.
            used, kinds = np.unique(kinds, return_inverse=True)
        starts = np.append(0, lengths.cumsum(dtype=np.int64))
        mixture = csr_array((shares, kinds.astype(np.int32), starts), (len(lengths), len(used)))
        votes = mixture @ np.ones((len(used), 1))
        totals = _PRIOR * np.maximum(votes, 1)
        sums = totals * self.mean
        for part in row_chunks(len(used), 2 * len(self.mean)):
            values, known = self._embedded(used[part])
            own_shares = mixture if len(values) == len(used) else mixture[:, part]
            sums += own_shares @ values
            totals = totals + own_shares @ (np.ones((len(values), 1)) if known is None else known)
        return np.asarray(sums / totals)

    def _average_for_one_row(self, kinds: Array, shares: Floats) -> Floats:
        values, known = self._embedded(kinds)
        votes = float(shares.sum())
        prior = _PRIOR * max(votes, 1)
        totals = votes if known is None else shares @ known
        return np.asarray((prior * self.mean + shares @ values) / (prior + totals))

    def _keep(self, distinct: Targets, mean: Floats) -> None:
        """Keep whichever is smaller: the rankings, or their embedding."""
        self.mean = mean
        self.embedding = as_transformer(distinct.embedding)
        self.targets = distinct.rankings
        if distinct.width <= distinct.rankings.shape[1]:
            values, weights = distinct.embed()
            self.embedding = None
            self.targets = np.where(weights > 0, values, np.nan)

    def _embedded(self, kinds: Array) -> tuple[Floats, Any]:
        """The embedded targets, with 0 where unknown, and the mask of known entries, if any."""
        rows = self.targets[kinds]
        if self.embedding is not None:
            embedding = as_embedding(self.embedding)
            return embedding._embed(rows), embedding._known(rows)
        is_gap = np.isnan(rows)
        return (np.where(is_gap, 0, rows), ~is_gap) if is_gap.any() else (rows, None)

    def _on_quantiles(self, X: Floats, threads: int) -> Array:
        """Map each feature to a scale that mixes its quantile and its value equally.

        Thresholds are drawn uniformly on this scale. The quantile part keeps a long tail from
        attracting every threshold, and the value part lets thresholds fall into the gaps between
        clusters.
        """
        if self.knots is None:
            return np.ascontiguousarray(X, np.float32)
        features = np.empty(X.shape, np.float32)
        values = np.ascontiguousarray(X, float)
        _native.interpolate_columns(values, self.knots, self._images, features, threads)
        return features

    @cached_property
    def _images(self) -> Floats:
        """Where the knots lie on that scale."""
        assert self.knots is not None
        # A value that spans several quantiles is placed at their middle.
        middles = 2 * positions(self.knots, dense=False) - 1
        sizes = abs(self.knots).max(axis=1, keepdims=True)
        values = self.knots / np.where(sizes > 0, sizes, 1)
        offsets = values - values[:, :1]
        ranges = np.where(offsets[:, -1:] > 0, offsets[:, -1:], 1)
        return np.ascontiguousarray(middles + 2 * self.knots.shape[1] * offsets / ranges)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {name: _narrowed(getattr(self, name)) for name in _NATIVE_TYPES}

    def _restore(self, state: dict[str, Any]) -> None:
        try:
            widened = {name: np.asarray(state[name], kind) for name, kind in _NATIVE_TYPES.items()}
            super()._restore(state | widened)
            _native.check_forest(self)
        except (TypeError, AttributeError, OverflowError, KeyError) as error:
            raise ValueError(f"The forest is damaged: {error}. Fit it again.") from None


def _quantiles(X: Floats, weights: Floats) -> Floats:
    """Each feature's knots, from the first rows. The ends come from all the rows."""
    sample = np.sort(X[:_KNOT_ROWS].T, axis=1)
    knots = sample[:, np.linspace(0, sample.shape[1] - 1, _N_KNOTS).round().astype(int)].copy()
    if len(X) > _KNOT_ROWS:
        knots[:, 0], knots[:, -1], *_ = summarize(X, weights)
    return knots


def _narrowed(array: Array) -> Array:
    """In the smallest type that loses nothing."""
    if array.dtype.kind != "f":
        return array.astype(np.min_scalar_type(array.max(initial=0)), copy=False)
    narrow = array.astype(np.float32)
    return narrow if np.array_equal(narrow, array) else array


def _split_targets(targets: Targets) -> Array:
    """What the trees split on: each row's weight, followed by its weighted principal components."""
    components = targets.leading_components(_SPLIT_WIDTHS[-1] - 1)
    width = next(width for width in _SPLIT_WIDTHS if width > components.shape[1])
    table = np.zeros((len(targets), width), np.float32)
    table[:, 0] = targets.weights.clip(_LEAST_WEIGHT)
    components /= abs(components).max() or 1
    table[:, 1 : 1 + components.shape[1]] = components * table[:, :1]
    return table
