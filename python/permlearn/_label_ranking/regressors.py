"""Fits any scikit-learn model to the columns of an embedding, and reads its estimates."""

from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed

from permlearn._label_ranking.wrappers import is_search, weight_keyword
from permlearn._utils.typing import Array, Floats
from permlearn._utils.warn import warn


def check_regressor(model: Any) -> None:
    # Check the class, since a stack or a search may have no `predict` until it is fitted.
    if not (hasattr(model, "fit") and hasattr(type(model), "predict")):
        raise ValueError(f"regressor must be a scikit-learn regressor; got {model!r}.")


def fit_columns(
    model: Any, X: Any, embedded: Floats, weights: Floats | None, n_jobs: int | None
) -> list[Any]:
    """One fitted copy of the model for all the columns, or one for each."""
    routing = get_config()["enable_metadata_routing"]
    if weights is not None and routing and not _asks_for_weights(model):
        # A model that makes no metadata request still gets the weights, as it does without routing.
        weights, routing = (None, True) if _declines_weights(model) else (weights, False)
    options = {} if weights is None else {weight_keyword(model, routing): weights}
    targets: Array = embedded
    if is_classifier(model) and (embedded != embedded.round()).any():
        # A classifier accepts fractional targets only as string labels.
        targets = embedded.astype(str)

    with config_context(enable_metadata_routing=routing):
        if _fits_jointly(model, embedded.shape[1]):
            fitted = [clone(model).fit(X, targets, **options)]
        else:
            fits = (delayed(_fit_column)(model, X, column, options) for column in targets.T)
            fitted = list(Parallel(n_jobs=n_jobs)(fits))
    if any(is_classifier(one) and not hasattr(one, "predict_proba") for one in fitted):
        warn(
            f"{type(model).__name__} is a classifier without predict_proba, so its estimates are "
            "all-or-nothing votes. Use a regressor, or wrap it in CalibratedClassifierCV."
        )
    return fitted


def estimate(model: Any, X: Any) -> Floats:
    """A regressor's prediction, or a classifier's mean under its probabilities."""
    if not (is_classifier(model) and hasattr(model, "predict_proba")):
        return np.asarray(model.predict(X), dtype=float)
    chances, classes = model.predict_proba(X), model.classes_
    outputs = (
        zip(chances, classes, strict=True) if isinstance(chances, list) else [(chances, classes)]
    )
    return np.column_stack([each @ np.asarray(values, dtype=float) for each, values in outputs])


def _fits_jointly(model: Any, n_columns: int) -> bool:
    """Whether the model takes all the columns at once. A wrapper's own tags often do not say."""
    if is_search(model):
        return _fits_jointly(model.estimator, n_columns)
    if isinstance(model, Pipeline):
        # A step that learns from the target, such as feature selection, mostly takes one column.
        steps = [step for _, step in model.steps[:-1] if hasattr(step, "__sklearn_tags__")]
        last = model.steps[-1][1]
        if any(map(_needs_one_column, steps)):
            return not get_tags(last).target_tags.single_output
        return _fits_jointly(last, n_columns)
    takes = get_tags(model).target_tags
    return bool(takes.multi_output and (n_columns > 1 or not takes.single_output))


def _needs_one_column(step: Any) -> bool:
    takes = get_tags(step).target_tags
    return bool((takes.required or hasattr(step, "score_func")) and not takes.multi_output)


def _fit_column(model: Any, X: Any, column: Array, options: dict[str, Floats]) -> Any:
    if is_classifier(model) and (column == column[0]).all():
        # Most classifiers refuse a single class.
        return DummyRegressor().fit(X, column.astype(float))
    return clone(model).fit(X, column, **options)


def _asks_for_weights(model: Any) -> bool:
    return bool(get_routing_for_object(model).consumes("fit", ["sample_weight"]))


def _declines_weights(model: Any) -> bool:
    predictors = (m for m in [model, *model.get_params().values()] if hasattr(m, "predict"))
    requests = (getattr(get_routing_for_object(m), "fit", None) for m in predictors)
    return any(r is not None and r.requests.get("sample_weight") is False for r in requests)
