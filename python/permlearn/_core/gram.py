"""The native call that compares every two rankings."""

import numpy as np

from permlearn import _native
from permlearn._core.batch import Rankings
from permlearn._utils.memory import require_memory
from permlearn._utils.params import n_threads
from permlearn._utils.typing import Floats


def empty_gram(x: Rankings, y: Rankings | None) -> Floats:
    shape = len(x), len(x if y is None else y)
    require_memory(
        8 * shape[0] * shape[1],
        f"A matrix of {shape[0]:,} × {shape[1]:,} values",
        "Use permlearn.distributed.gram, or a Nyström approximation.",
    )
    return np.empty(shape)


def gram(
    kernel: _native.Kernel, x: Rankings, y: Rankings | None, n_jobs: int | None, divisor: float = 1
) -> Floats:
    out = empty_gram(x, y)
    kernel.gram(x.values, None if y is None else y.values, divisor, out, n_threads(n_jobs))
    return out
