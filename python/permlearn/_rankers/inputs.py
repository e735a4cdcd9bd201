"""The checks of X, y and the weights that the rankers and their wrappers share."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import indexable

from permlearn._core.batch import Batch, dense_ranks
from permlearn._core.checks import check_batch, check_rankings
from permlearn._core.data import READ_AS_RANKS
from permlearn._core.sparse import SparseRankings
from permlearn._utils.tables import as_features, check_same_rows, row_labels
from permlearn._utils.typing import Floats
from permlearn.embeddings import CostEmbedding


def as_indexable(X: Any) -> Any:
    """`X` in a form whose rows can be sliced, with a frame left as it is."""
    if X is None or np.isscalar(X):
        raise ValueError(f"X must have one row for each sample; got {X!r}.")
    return indexable(as_features(X))[0]


def as_plain_numbers(X: Any, fitted: Any) -> Floats | None:
    """X as floats, if it holds just the columns that `fitted` saw, as numbers and none infinite.

    This is the short path. The full checks would take longer than predicting a small batch.
    """
    names = getattr(fitted, "feature_names_in_", None)
    if type(X) is pd.DataFrame and names is not None:
        if X.columns.to_numpy().tolist() != names.tolist():
            return None
        X = X.to_numpy()
    elif type(X) is not np.ndarray or names is not None:
        return None
    if X.dtype.kind not in "fiub" or X.shape[1:] != (fitted.n_features_in_,) or len(X) == 0:
        return None
    numbers = np.ascontiguousarray(X, float)
    return None if np.count_nonzero(np.isinf(numbers)) else numbers


def check_aligned(X: Any, y: Any, sample_weight: Any) -> None:
    """Refuse inputs that have the same row labels in different orders."""
    labels = y._lists.index if isinstance(y, SparseRankings) else row_labels(y)
    check_same_rows({"X": row_labels(X), "y": labels, "sample_weight": row_labels(sample_weight)})


def check_targets(ranker: Any, n_rows: int, y: Any, sample_weight: Any) -> tuple[Batch, Floats]:
    if y is None:
        raise ValueError(
            f"{type(ranker).__name__} requires y to be passed, but the target y is None."
        )
    rankings = check_batch(y, "y")
    if len(rankings) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(rankings)}."
        )
    check_not_ranks(ranker, y)
    return rankings, rankings.check_weights(sample_weight)


def check_not_ranks(ranker: Any, y: Any) -> None:
    """Refuse ranks in place of costs. Values alone cannot tell, as costs may be 1, 2 and 3."""
    is_sparse = isinstance(y, SparseRankings)
    is_from_reader = isinstance(y, pd.DataFrame) and READ_AS_RANKS in y.attrs
    if not ((is_sparse or is_from_reader) and _learns_costs(ranker)):
        return
    if is_sparse:
        raise ValueError(
            'embedding="cost" needs costs, but SparseRankings keep only the order. Pass a table of '
            'the costs, with NaN for the unknown ones, or use embedding="position".'
        )
    # pandas keeps the mark through arithmetic, by which the caller may have made costs of ranks.
    values = check_rankings(y, "y").values
    if np.array_equal(values, dense_ranks(values), equal_nan=True):
        raise ValueError(
            'embedding="cost" needs costs, but y holds the ranks that read_rankings made of the '
            "file. Pass the file's own numbers, such as pandas.read_csv(path)[columns], or "
            "use `permlearn fit --costs`. If the ranks really are the costs, pass y.to_numpy()."
        )


def _learns_costs(ranker: Any) -> bool:
    """Whether it, or a ranker that it would fit, has the cost embedding."""
    return any(
        isinstance(value, CostEmbedding) or value == "cost"
        for name, value in ranker.get_params().items()
        if name.rpartition("__")[2] == "embedding"
    )
