"""The weighted mean of a metric over rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from permlearn._core.checks import check_rankings
from permlearn._utils.memory import row_chunks
from permlearn._utils.params import check_flag, check_sample_weight
from permlearn._utils.tables import check_same_rows, row_labels
from permlearn._utils.typing import Array

# Returns each row's total, and the count that normalises it. Rows with the count 0 are skipped.
_RowMetric = Callable[[Array, Array], tuple[Array, Array]]


def mean_over_rows(
    metric: _RowMetric,
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    normalize: bool = True,
    *,
    takes_gaps: bool = False,
) -> float:
    true = check_rankings(y_true, "y_true", allow_single=True)
    predicted = check_rankings(y_pred, "y_pred", allow_single=True, like=true.items)
    if len(true) != len(predicted):
        raise ValueError(f"y_true has {len(true)} rows, but y_pred has {len(predicted)}.")
    labels = {"y_true": true.index, "y_pred": predicted.index}
    check_same_rows(labels | {"sample_weight": row_labels(sample_weight)})
    if not takes_gaps:
        predicted = predicted.with_blanks_tied()
        predicted.require_complete("a metric's prediction")
    weights = check_sample_weight(sample_weight, len(true))
    totals, sizes = np.empty((2, len(true)))
    for rows in row_chunks(len(true), 24 * true.n_items):
        totals[rows], sizes[rows] = metric(true.values[rows], predicted.values[rows])
    is_scored = (sizes > 0) & (weights > 0)
    if not is_scored.any():
        raise ValueError(
            "There is nothing to judge: every weighted row of y_true ranks too few items, or ties "
            "them all (tau_x_score can judge ties)."
        )
    values = totals[is_scored] / (sizes[is_scored] if check_flag(normalize, "normalize") else 1)
    return float(np.average(values, weights=weights[is_scored] / weights.max()))
