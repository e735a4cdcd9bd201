"""Removes large offsets from features, under which ‖x‖² − 2⟨x, y⟩ + ‖y‖² loses its precision."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from permlearn._utils.typing import Floats

_SAMPLE = 101
# An offset of up to this many spreads costs four digits, which even float32 can spare.
_HARMLESS = 100


def find_origin(X: Any) -> Floats | None:
    """A point to measure from, which is 0 in each column that needs no shift; `None` if all are."""
    sample = X[:: max(1, X.shape[0] // _SAMPLE)]
    columns: Any = slice(None)
    if issparse(X):
        # Only a column without zeros can be far from zero.
        columns = np.flatnonzero((sample != 0).sum(axis=0) == sample.shape[0])
        sample = sample[:, columns].toarray()
    sample = np.nan_to_num(np.asarray(sample, dtype=float))
    middle = np.sort(sample, axis=0)[len(sample) // 2]
    spread = abs(sample - middle).mean(axis=0).max(initial=0)
    origin = np.zeros(X.shape[1])
    origin[columns] = np.where(abs(middle) > _HARMLESS * spread, middle, 0)
    return origin if origin.any() else None


def shifted(X: Any, origin: Floats | None) -> Any:
    if origin is None:
        return X
    if issparse(X):
        return X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(origin[np.newaxis])
    return X - origin
