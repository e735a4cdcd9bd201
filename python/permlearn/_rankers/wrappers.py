"""Reaches a ranker inside pipelines, searches and frozen estimators, which hide its methods."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from permlearn._rankers.base import Ranker
from permlearn._rankers.meta import is_search


def unwrap(model: Any) -> tuple[list[Any], Ranker]:
    """The transformers that the features pass through, and the fitted ranker behind them."""
    if isinstance(model, Ranker):
        return [], model
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if isinstance(model, Pipeline):
        before = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        inner, ranker = unwrap(model.steps[-1][1])
        return before + inner, ranker
    if is_search(model) and model.refit:
        return unwrap(getattr(model, "best_estimator_", model.estimator))
    raise ValueError(
        "ranker must be one of permlearn's label rankers, alone or in a Pipeline, a search that "
        f"refits or a FrozenEstimator; got {type(model).__name__}. LabelRanker takes any regressor."
    )
