"""What the kernel tests share."""

from typing import Any

import numpy as np

from permlearn._core.batch import Rankings, positions
from permlearn._utils.typing import Array, Floats


def check_kernel(kernel: Any, *sides: Rankings) -> Any:
    from permlearn.kernels import MallowsKernel
    from permlearn.kernels._base import RankingKernel

    kernel = MallowsKernel() if kernel is None else kernel
    if not callable(kernel):
        raise ValueError(f"kernel must be a kernel such as MallowsKernel(); got {kernel!r}.")
    if isinstance(kernel, RankingKernel):
        # Check each side first, so that an error names the caller's row and not a pooled one.
        for side in sides:
            kernel._as_supported(side)
    return kernel


def distinct_rankings(values: Array) -> tuple[Floats, Array]:
    """Each ranking once, and for each row the number of its own."""
    distinct, kinds = np.unique(np.nan_to_num(positions(values)), axis=0, return_inverse=True)
    distinct[distinct == 0] = np.nan
    return distinct, kinds.ravel()
