"""How scikit-learn's pipelines and searches pass weights on to the model inside them."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def is_search(model: Any) -> bool:
    return hasattr(model, "refit") and hasattr(model, "estimator")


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
