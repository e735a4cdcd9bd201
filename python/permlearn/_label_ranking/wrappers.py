"""Reaches a ranker inside pipelines, searches and frozen estimators, which hide its methods."""

from typing import Any

from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from permlearn._label_ranking.base import BaseRanker


def _is_search(model: Any) -> bool:
    return hasattr(model, "refit") and hasattr(model, "estimator")


def unwrap(model: Any) -> tuple[list[Any], BaseRanker]:
    """The transformers that the features pass through, and the fitted ranker behind them."""
    if isinstance(model, BaseRanker):
        return [], model
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if isinstance(model, Pipeline):
        before = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        inner, ranker = unwrap(model.steps[-1][1])
        return before + inner, ranker
    if _is_search(model) and model.refit:
        return unwrap(getattr(model, "best_estimator_", model.estimator))
    raise ValueError(
        "ranker must be one of permlearn's label rankers, alone or in a Pipeline, a search that "
        f"refits or a FrozenEstimator; got {type(model).__name__}. LabelRanker takes any regressor."
    )


def weight_keyword(model: Any) -> str:
    """The argument of `model.fit` that reaches the ranker's sample_weight."""
    if get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    return weight_keyword(model.estimator) if _is_search(model) else "sample_weight"
