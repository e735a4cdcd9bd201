"""K_W for a Python function W, which is called on many pairs of rankings at once."""

from collections.abc import Callable

import numpy as np

from permlearn._core.batch import dense_ranks
from permlearn._utils.memory import require_memory, row_chunks
from permlearn._utils.params import as_floats
from permlearn._utils.typing import Array, Floats

WeightFunction = Callable[[Array, Array, Array, Array], Array]
_FLOATS_PER_PAIR = 12


def fill_sums(function: WeightFunction, x: Array, y: Array, out: Floats) -> None:
    """Sum the function over the concordant pairs of every two full rankings."""
    k = x.shape[1]
    require_memory(
        4 * _FLOATS_PER_PAIR * k * k,
        f"A weight function on {k:,} items",
        "The top-k, average, additive and multiplicative kernels need memory linear in the items.",
    )
    orderings = np.argsort(x, axis=1)
    y_ranks = dense_ranks(y)
    first, second = np.triu_indices(k, 1)
    flat = out.reshape(-1)
    for cells in row_chunks(out.size, _FLOATS_PER_PAIR * len(first)):
        rows, columns = np.divmod(np.arange(cells.start, cells.stop), len(y))
        # Where y puts the item that x has at each position.
        moved = y_ranks[columns[:, np.newaxis], orderings[rows]]
        cell, pair = np.nonzero(moved[:, first] < moved[:, second])
        a = first[pair]
        b = second[pair]
        weights = _evaluate(function, a + 1, b + 1, moved[cell, a], moved[cell, b])
        flat[cells] = np.bincount(cell, weights, minlength=len(rows))


def own_sum(function: WeightFunction, n_items: int) -> float:
    """The sum between any full ranking and itself."""
    identity = np.arange(n_items, dtype=np.int64)[np.newaxis]
    out = np.empty((1, 1))
    fill_sums(function, identity, identity, out)
    return float(out[0, 0])


def _evaluate(function: WeightFunction, *positions: Array) -> Floats:
    if len(positions[0]) == 0:
        return np.empty(0)
    weights = as_floats(function(*positions), "The result of the weight function")
    if weights.shape not in ((), positions[0].shape):
        raise ValueError(
            "The weight function must return one value for each element of its arguments, "
            f"shape {positions[0].shape}; got {weights.shape}."
        )
    weights = np.broadcast_to(weights, positions[0].shape)
    if not np.isfinite(weights).all():
        at = np.isfinite(weights).argmin()
        arguments = tuple(int(position[at]) for position in positions)
        raise ValueError(f"The weight function must be finite, but W{arguments} is {weights[at]}.")
    return weights
