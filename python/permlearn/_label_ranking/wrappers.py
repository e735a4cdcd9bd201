"""Reaches a ranker inside pipelines, searches and frozen estimators, which hide its methods."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from permlearn._label_ranking.base import BaseRanker


def is_search(model: Any) -> bool:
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
    if is_search(model) and model.refit:
        return unwrap(getattr(model, "best_estimator_", model.estimator))
    raise ValueError(
        "ranker must be one of permlearn's label rankers, alone or in a Pipeline, a search that "
        f"refits or a FrozenEstimator; got {type(model).__name__}. LabelRanker takes any regressor."
    )


def weight_keyword(model: Any, routing: bool) -> str:
    """The argument of `model.fit` that reaches the sample_weight of the model inside it."""
    if isinstance(model, Pipeline) and not routing:
        name, last = model.steps[-1]
        return f"{name}__{weight_keyword(last, routing)}"
    if is_search(model) and not routing:
        return weight_keyword(model.estimator, routing)
    forwards = any(has_fit_parameter(model, name) for name in ("params", "fit_params"))
    if not (forwards or has_fit_parameter(model, "sample_weight")):
        raise ValueError(f"sample_weight was given, but {type(model).__name__} takes none.")
    return "sample_weight"
