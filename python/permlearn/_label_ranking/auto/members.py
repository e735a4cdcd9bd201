"""Chooses the members of the blend for some data, and their computing budgets."""

import warnings
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from permlearn._core.batch import Batch, weigh_only
from permlearn._label_ranking.auto.forest import ForestMember, ScoreForestMember
from permlearn._label_ranking.auto.logistic import LogisticMember
from permlearn._label_ranking.auto.ridge import RidgeMember
from permlearn._label_ranking.auto.scores import ScoreMember
from permlearn._label_ranking.plackett_luce import PlackettLuceRanker
from permlearn._label_ranking.targets import Targets
from permlearn._label_ranking.trees import Trees
from permlearn._utils.memory import require_memory
from permlearn._utils.typing import Floats
from permlearn._utils.warn import UnconnectedWarning
from permlearn.embeddings import KemenyEmbedding, PositionEmbedding
from permlearn.embeddings._pairwise import PairwiseEmbedding

# If rows rank less than this share of the pairs, there are too few data for a model of each pair.
_LEAST_KNOWN_SHARE = 0.08
# Below this share, a Plackett–Luce model with a kernel also improves the blend.
_WELL_KNOWN_SHARE = 0.3
# Beyond this many columns, one logistic model each would dominate the time, and a linear
# Plackett–Luce model is as accurate.
_MOST_LOGISTIC_COLUMNS = 150
# With more items than this, and rows that rank less than this share of them, dense tables would be
# mostly gaps. A single Plackett–Luce model is then fitted on the sparse entries.
_MANY_ITEMS, _FEW_RANKED = 200, 0.1
# Each item has a coefficient for each landmark, and needs about this many rows for it.
_ROWS_PER_LANDMARK = 3
_PROBED_ROWS = 100
# The number of trees is about this many divided by the number of rows, within these bounds.
_TREE_ROWS, _LEAST_TREES, _MOST_TREES = 1_000_000, 100, 300


class Member(Protocol):
    def fit(self, X: Floats, targets: Targets, n_judged: int) -> Floats: ...
    def predict(self, X: Floats) -> Floats: ...


def suits_scores_alone(embedding: Any, batch: Batch, weights: Floats) -> bool:
    if not isinstance(embedding, KemenyEmbedding | PositionEmbedding):
        return False
    n_ranked, k = batch.n_ranked(), batch.n_items
    weights = weigh_only(weights, n_ranked > 1)
    return k > _MANY_ITEMS and bool(np.average(n_ranked, weights=weights) < _FEW_RANKED * k)


def best_scorer(
    X: Floats, batch: Batch, weights: Floats, rng: np.random.RandomState, n_jobs: int | None
) -> tuple[str, PlackettLuceRanker]:
    """Fit a linear Plackett–Luce ranker, or a kernel one if that does better."""
    shared: dict[str, Any] = {"random_state": rng.randint(2**31), "n_jobs": n_jobs, "tol": 1e-4}
    rankers = {"linear_scores": PlackettLuceRanker(**shared)}
    n_landmarks = int(batch.n_ranked()[weights > 0].sum() / batch.n_items / _ROWS_PER_LANDMARK)
    if n_landmarks > X.shape[1]:
        options: dict[str, Any] = {"kernel": "rbf", "n_components": min(n_landmarks, 300)}
        rankers["kernel_scores"] = PlackettLuceRanker(**options, **shared)
    with warnings.catch_warnings():
        for ranker in rankers.values():
            ranker._fit_checked(X, batch, weights)
            warnings.simplefilter("ignore", UnconnectedWarning)  # The first fit has already warned.
    return max(rankers.items(), key=lambda entry: entry[1]._held_out)


def score_importances(scorer: PlackettLuceRanker, X: Floats, rng: np.random.RandomState) -> Floats:
    """Without a forest: how much the scores change when each feature is shuffled."""
    X = X[rng.permutation(len(X))[:_PROBED_ROWS]]
    scores, others, changes = scorer._regress(X), np.roll(X, 1, axis=0), []
    for is_shuffled in np.eye(X.shape[1], dtype=bool):
        changes.append(np.square(scorer._regress(np.where(is_shuffled, others, X)) - scores).sum())
    shares = np.array(changes) + 1e-300
    return np.asarray(shares / shares.sum())


def choose_members(
    targets: Targets, rng: np.random.RandomState, n_jobs: int | None
) -> dict[str, Any]:
    """The members that suit these targets, in the order in which they must be fitted."""
    (n_rows, n_items), is_pairwise = (
        targets.rankings.shape,
        isinstance(targets.embedding, PairwiseEmbedding),
    )
    takes_scores = is_pairwise or isinstance(targets.embedding, PositionEmbedding)
    n_ranked = (~np.isnan(targets.rankings)).sum(axis=1)
    known_share = (n_ranked * (n_ranked - 1.0)).mean() / (n_items * (n_items - 1))
    only_scores = is_pairwise and known_share < _LEAST_KNOWN_SHARE
    width = n_items if only_scores else targets.width
    require_memory(
        n_rows * (96 * width + 2000),
        f"AutoLabelRanker on {n_rows:,} rows of {n_items:,} items",
        'KernelRidgeLabelRankerCV works in chunks, and embedding="position" is narrower.',
    )
    n_trees = int(np.clip(_TREE_ROWS / n_rows, _LEAST_TREES, _MOST_TREES))

    trees = Trees(n_trees, 1, rng.randint(2**31), n_jobs)
    members: dict[str, Member] = {
        "forest": (ScoreForestMember if only_scores else ForestMember)(trees)
    }
    if only_scores:
        # Leaves large enough that their rows rank most items at least once.
        trees.leaf = int(np.ceil(n_items / n_ranked.mean() / 2))
    else:
        members["gaussian_ridge"], members["exponential_ridge"] = RidgeMember(2), RidgeMember(1)
        if width <= _MOST_LOGISTIC_COLUMNS:
            members["linear_logistic"], members["quadratic_logistic"] = (
                LogisticMember(1),
                LogisticMember(2),
            )
    if takes_scores and known_share < _WELL_KNOWN_SHARE:
        members["linear_scores"] = ScoreMember(has_kernel=False, most_entries=100_000)
        members["kernel_scores"] = ScoreMember(has_kernel=True, most_entries=30_000)
    elif is_pairwise and width > _MOST_LOGISTIC_COLUMNS:
        members["linear_scores"] = ScoreMember(has_kernel=False, most_entries=20_000)
    return members


def fit_members(
    members: dict[str, Any], X: Floats, targets: Targets, n_judged: int
) -> Iterator[Floats]:
    """Fit each member, and return its out-of-sample estimates.

    Two of the kernels weight the features by the forest's importances.
    """
    for name, member in members.items():
        if name in ("exponential_ridge", "kernel_scores"):
            importances = members["forest"].importances
            member.scales = np.sqrt(importances * len(importances))
        yield member.fit(X, targets, n_judged)
