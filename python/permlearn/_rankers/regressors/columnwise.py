"""Fits any scikit-learn model to the columns of an embedding, and reads its estimates."""

from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed

from permlearn._rankers.inputs import as_plain_numbers
from permlearn._rankers.meta import is_search, weight_keyword
from permlearn._rankers.regressors.base import Regressor
from permlearn._rankers.targets import Targets
from permlearn._utils.memory import require_memory
from permlearn._utils.tables import take_rows
from permlearn._utils.typing import Array, Floats, Ints
from permlearn._utils.warn import warn
from permlearn.embeddings import CostEmbedding

# The embedding, and the copies that a linear model makes to centre and to weigh it.
_EMBEDDING_COPIES = 4


class ColumnwiseRegressor(Regressor, stored_as="columnwise"):
    """As in the paper, an unknown pair is regressed as 0. An unknown cost is left out."""

    models: list[Any]
    """One for all the columns, or one for each."""
    known_rows: list[Ints] | None = None
    """For a precomputed X and costs with gaps: the training rows of each model."""

    def __init__(self, model: Any) -> None:
        _check_model(model)
        self.models = [model]

    def fit(self, X: Any, targets: Targets, threads: int) -> None:
        require_memory(
            _EMBEDDING_COPIES * 8 * len(targets) * targets.width,
            f"LabelRanker on {len(targets):,} rows of {targets.rankings.shape[1]:,} items",
            'KNeighborsLabelRanker keeps no embedding, and embedding="position" is narrower.',
        )
        [model] = self.models
        weights = None if (targets.weights == 1).all() else targets.weights
        embedded = targets.embedding._embed(targets.rankings)
        if not (isinstance(targets.embedding, CostEmbedding) and targets.has_unknowns):
            self.models = _fit_columns(model, X, embedded, weights, threads)
            return
        known_rows = [np.flatnonzero(~np.isnan(costs)) for costs in targets.rankings.T]
        if get_tags(model).input_tags.pairwise:
            self.known_rows = known_rows
        self.models = []
        for item, rows in enumerate(known_rows):
            if len(rows) == 0:
                self.models.append(DummyRegressor().fit(X, embedded[:, item]))
                continue
            features = self._columns_for(item, take_rows(X, rows))
            own_weights = None if weights is None else weights[rows]
            self.models += _fit_columns(model, features, embedded[rows][:, [item]], own_weights, 1)

    def predict(self, X: Any, threads: int) -> Floats:
        parts = [_estimate(one, self._columns_for(at, X)) for at, one in enumerate(self.models)]
        return np.column_stack(parts)

    def _columns_for(self, item: int, X: Any) -> Any:
        if self.known_rows is None:
            return X
        return check_array(X, accept_sparse="csr")[:, self.known_rows[item]]


def _check_model(model: Any) -> None:
    # Check the class, since a stack or a search may have no `predict` until it is fitted.
    if not (hasattr(model, "fit") and hasattr(type(model), "predict")):
        raise ValueError(f"regressor must be a scikit-learn regressor; got {model!r}.")


def _fit_columns(
    model: Any, X: Any, embedded: Floats, weights: Floats | None, n_jobs: int | None
) -> list[Any]:
    """One fitted copy of the model for all the columns, or one for each."""
    routing = get_config()["enable_metadata_routing"]
    if weights is not None and routing and not _asks_for_weights(model):
        # A model that makes no metadata request still gets the weights, as it does without routing.
        if _declines_weights(model):
            weights = None
        else:
            routing = False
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


def _estimate(model: Any, X: Any) -> Floats:
    """A regressor's prediction, or a classifier's mean under its probabilities."""
    if type(model) is Ridge and (estimates := _linear_estimates(model, X)) is not None:
        return estimates
    if not (is_classifier(model) and hasattr(model, "predict_proba")):
        return np.asarray(model.predict(X), dtype=float)
    chances = model.predict_proba(X)
    classes = model.classes_
    outputs = (
        zip(chances, classes, strict=True) if isinstance(chances, list) else [(chances, classes)]
    )
    return np.column_stack([each @ np.asarray(values, dtype=float) for each, values in outputs])


def _linear_estimates(model: Ridge, X: Any) -> Floats | None:
    """A short path for the default regressor, whose own checks would dwarf a small batch."""
    numbers = as_plain_numbers(X, model)
    if numbers is None or model.coef_.dtype != float or np.count_nonzero(np.isnan(numbers)):
        return None
    return np.asarray(numbers @ model.coef_.T + model.intercept_)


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
