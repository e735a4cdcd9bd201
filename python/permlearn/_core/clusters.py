"""Labels that say which rows belong together, such as the votes on one prompt."""

from typing import Any

import numpy as np
import pandas as pd

from permlearn._core.batch import Batch
from permlearn._utils.tables import as_pandas, check_same_rows, row_labels, without_masks
from permlearn._utils.typing import Ints, Mask


def check_labels(labels: Any, name: str, batch: Batch, is_used: Mask) -> pd.Series:
    """Check that there is a label for each row. Rows outside `is_used` may lack one."""
    if isinstance(labels, str):
        raise ValueError(
            f"{name} must have a label for each row, but is the name {labels!r}. Pass the column "
            f"itself, as in {name}=table[{labels!r}], and leave it out of {batch.label}."
        )
    check_same_rows({batch.label: batch.index, name: row_labels(labels)})
    labels = without_masks(labels) if np.ma.isMaskedArray(labels) else as_pandas(labels)
    shape = (len(labels),) if isinstance(labels, list | tuple) else np.shape(labels)
    if shape != is_used.shape:
        raise ValueError(
            f"{name} must have a label for each row, in the shape {is_used.shape}; got {shape}."
        )
    given = pd.Series(labels)
    if (is_missing := given.isna().to_numpy() & is_used).any():
        raise ValueError(f"{name} has no label in row {is_missing.argmax()}. Leave such rows out.")
    return given


def check_clusters(clusters: Any, batch: Batch, is_used: Mask) -> Ints | None:
    """Each row's cluster, numbered from 0 over the rows that are used, and 0 for the others."""
    if clusters is None:
        return None
    codes = np.zeros(len(is_used), np.int64)
    codes[is_used] = number_clusters(check_labels(clusters, "clusters", batch, is_used)[is_used])
    return codes


def number_clusters(labels: Any, name: str = "clusters") -> Ints:
    try:
        codes, distinct = pd.factorize(labels)
    except TypeError as error:
        raise ValueError(f"{name} holds a value that cannot be a label: {error}.") from None
    if len(distinct) < 2:
        raise ValueError(
            f"{name} must have at least two different labels, since the errors come from how the "
            "clusters differ."
        )
    return np.asarray(codes, np.int64)
