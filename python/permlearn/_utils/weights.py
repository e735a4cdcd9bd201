"""The two kinds of weight.

A count says how many people gave a row. A survey weight says how much one respondent stands for, so
its scale means nothing, and it adds no evidence.
"""

import numpy as np

from permlearn._utils.params import check_option
from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats, Mask

WEIGHT_KINDS = ("counts", "survey")


def are_survey_weights(weights: Floats, kind: str | None) -> bool:
    """Whether they are survey weights. Unless `kind` says, those with fractions are."""
    if kind is not None:
        check_option(kind, "weight_kind", WEIGHT_KINDS)
    fractions = weights[weights % 1 > 0]
    if kind == "counts" and len(fractions):
        raise ValueError(
            f"{option('weight_kind', 'counts')} needs whole numbers, but one weight is "
            f"{fractions[0]:g}. Give the counts themselves, and name their kind where the file is "
            "read."
        )
    return kind == "survey" or len(fractions) > 0


def with_mean_one(weights: Floats, is_answer: Mask) -> Floats:
    """Survey weights, scaled so that those of the answers add up to their number."""
    used = weights[is_answer & (weights > 0)]
    if len(used) == 0:
        return weights
    # The mean of equal numbers may be off by a rounding error, and they must become exactly 1.
    return np.asarray(weights / (used.mean() if np.ptp(used) else used[0]))


def effective_size(weights: Floats) -> float:
    """Kish's (Σw)² / Σw²: the size of an unweighted sample whose mean would be as precise."""
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))
