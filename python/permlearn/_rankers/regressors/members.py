"""Chooses the members of the blend for some data, and their computing budgets."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from permlearn._core.batch import count_ranked
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.regressors.feature_kernels import EXPONENTIAL
from permlearn._rankers.regressors.feature_map import FeatureMap
from permlearn._rankers.regressors.forest import LEAF_SIZES, ForestRegressor
from permlearn._rankers.regressors.from_scores import FromScores
from permlearn._rankers.regressors.logistic import LogisticRegressor
from permlearn._rankers.regressors.ridge import Grid, RidgeRegressor, Sample
from permlearn._rankers.regressors.scores import ScoreRegressor, Settings
from permlearn._rankers.targets import Targets
from permlearn._utils.memory import require_memory
from permlearn._utils.typing import Floats
from permlearn.embeddings import PositionEmbedding
from permlearn.embeddings._pairwise import PairwiseEmbedding

# If rows rank less than this share of the pairs, there are too few data for a model of each pair.
_LEAST_KNOWN_SHARE = 0.08
# Below this share, a Plackett–Luce model with a kernel also improves the blend.
_WELL_KNOWN_SHARE = 0.3
# Beyond this many columns, one logistic model each would dominate the time, and a linear
# Plackett–Luce model is as accurate.
_MOST_LOGISTIC_COLUMNS = 150
# The number of trees is about this many divided by the number of rows, within these bounds.
_TREE_ROWS = 1_000_000
_LEAST_TREES = 100
_MOST_TREES = 300
# A tree's time grows with the features, and with very many the smooth members do better. So past
# this many there are fewer trees, down to this number.
_MANY_FEATURES = 200
_LEAST_TREES_ON_MANY = 30

_RIDGE_ALPHAS = np.geomspace(1e-4, 100, 13)
_RIDGE_GAMMAS = np.geomspace(0.01, 30, 8)
_RIDGE_LANDMARKS = 800
# Ridge is tuned on a small model: an exact one, or else one with landmarks.
_EXACT_SAMPLE = Sample(250, None, 300, is_rough=True)
_LANDMARK_SAMPLE = Sample(2000, 150, 300, is_rough=True)
_SCORE_GAMMAS = np.geomspace(0.05, 12, 6)
_SCORE_LANDMARKS = 400
_SCORE_AXES = 200


class Member(NamedTuple):
    build: Callable[[Floats], Regressor]
    """Makes the regressor, given the features that it will get."""
    weighs_features: bool = False
    """Whether those are first weighted by their importance to the forest."""


def choose_members(
    X: Floats, targets: Targets, seed: int
) -> tuple[ForestRegressor, dict[str, Member]]:
    """The forest, and all the members that suit these targets. The first one holds the forest."""
    n_rows, n_items = targets.rankings.shape
    is_pairwise = isinstance(targets.embedding, PairwiseEmbedding)
    takes_scores = is_pairwise or isinstance(targets.embedding, PositionEmbedding)
    n_ranked = count_ranked(targets.rankings)
    known_share = (n_ranked * (n_ranked - 1.0)).mean() / max(n_items * (n_items - 1), 1)
    only_scores = is_pairwise and known_share < _LEAST_KNOWN_SHARE
    width = n_items if only_scores else targets.width
    require_memory(
        n_rows * (96 * width + 2000),
        f"AutoLabelRanker on {n_rows:,} rows of {n_items:,} items",
        'KernelRidgeLabelRankerCV works in chunks, and embedding="position" is narrower.',
    )
    # For scores, leaves are large enough that their rows rank most items at least once.
    least_leaf = int(np.ceil(n_items / n_ranked.mean() / 2)) if only_scores else 1
    forest = ForestRegressor(_n_trees(*X.shape), [least_leaf * size for size in LEAF_SIZES], seed)
    members = {"forest": Member(lambda _: FromScores(forest) if only_scores else forest)}
    if not only_scores:
        members["gaussian_ridge"] = Member(partial(_ridge, 2, seed))
        members["exponential_ridge"] = Member(partial(_ridge, 1, seed), weighs_features=True)
        if width <= _MOST_LOGISTIC_COLUMNS:
            members["linear_logistic"] = Member(lambda _: LogisticRegressor(1))
            members["quadratic_logistic"] = Member(lambda _: LogisticRegressor(2))
    if takes_scores and known_share < _WELL_KNOWN_SHARE:
        members["linear_scores"] = Member(partial(_linear_scores, 100_000, seed))
        members["kernel_scores"] = Member(
            partial(_kernel_scores, 30_000, seed), weighs_features=True
        )
    elif is_pairwise and width > _MOST_LOGISTIC_COLUMNS:
        members["linear_scores"] = Member(partial(_linear_scores, 20_000, seed))
    return forest, members


def _n_trees(n_rows: int, n_features: int) -> int:
    n_trees = np.clip(_TREE_ROWS / n_rows, _LEAST_TREES, _MOST_TREES)
    return int(np.clip(n_trees * _MANY_FEATURES / n_features, _LEAST_TREES_ON_MANY, n_trees))


def _ridge(power: int, seed: int, X: Floats) -> Regressor:
    """The kernel is exp(−gamma · distance^power)."""
    gammas = _RIDGE_GAMMAS / (X.var(axis=0).sum() or 1) ** (power / 2)
    grid = Grid(gammas.tolist(), np.tile(_RIDGE_ALPHAS, (len(gammas), 1)))
    kernel = "rbf" if power == 2 else EXPONENTIAL
    if len(X) <= _RIDGE_LANDMARKS:
        return RidgeRegressor(kernel, grid, None, _EXACT_SAMPLE, seed)
    # A Gaussian kernel is smooth, so it needs only half as many landmarks.
    return RidgeRegressor(kernel, grid, _RIDGE_LANDMARKS // power, _LANDMARK_SAMPLE, seed)


def _linear_scores(most_entries: int, seed: int, X: Floats) -> Regressor:
    maps = [FeatureMap("linear", None, standardises=False, most_axes=_SCORE_AXES)]
    settings = Settings(n_folds=4, largest_alpha=1000, most_entries=most_entries)
    return FromScores(ScoreRegressor(maps, settings, seed))


def _kernel_scores(most_entries: int, seed: int, X: Floats) -> Regressor:
    maps = [
        FeatureMap("rbf", gamma, _SCORE_LANDMARKS, standardises=False, most_axes=_SCORE_AXES)
        for gamma in (_SCORE_GAMMAS / (X.var(axis=0).sum() or 1)).tolist()
    ]
    settings = Settings(n_folds=4, largest_alpha=10, most_entries=most_entries)
    return FromScores(ScoreRegressor(maps, settings, seed))
