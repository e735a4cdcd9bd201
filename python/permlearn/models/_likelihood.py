"""The native Plackett–Luce likelihood, and its observed information."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from scipy.sparse import coo_array

from permlearn import _native
from permlearn._core.lists import Lists
from permlearn._utils.memory import row_chunks
from permlearn._utils.optimize import Slope
from permlearn._utils.typing import Array, Floats, Ints

# The information is a central difference of exact gradients. At this step in a score, its
# truncation and its rounding are both near 1e-9 of it.
_STEP = 1e-4


@dataclass(frozen=True)
class Likelihood:
    """The parameters are the scores and then, with Davidson's ties, a log weight for each size."""

    lists: Lists
    weights: Floats
    tie_sizes: Ints | None = None
    threads: int = 1

    def rows(self, parameters: Floats, by_entry: bool = False) -> Floats:
        values = np.empty(len(self.lists))
        self._call(parameters, by_entry, values)
        return values

    def slope(self, parameters: Floats, by_entry: bool = False) -> Slope:
        """With `by_entry` each entry has its own score, and only those get derivatives."""
        return self._call(parameters, by_entry, np.empty(0))

    def _call(self, parameters: Floats, by_entry: bool, rows: Floats) -> Slope:
        n_scores = len(self.lists.columns) if by_entry else self.lists.n_items
        scores, log_weights = parameters[:n_scores], parameters[n_scores:]
        ties = None if self.tie_sizes is None else (self.tie_sizes, log_weights)
        slopes = np.empty((n_scores if by_entry else len(parameters), 2))
        total = _native.plackett_luce(
            self.lists, self.weights, scores, by_entry, ties, (rows, slopes), self.threads
        )
        return Slope(total, slopes[:, 0], slopes[:, 1])

    def information(self, parameters: Floats) -> Floats:
        """The negated Hessian."""
        lists, k, table = self.lists, self.lists.n_items, np.zeros((len(parameters),) * 2)
        has_short_rows = not lists.rest_last and 2 * lists.lengths.max() < k
        if has_short_rows:
            by_entry = np.append(parameters[lists.columns], parameters[k:])
            for entries, block in self.entry_information(by_entry):
                items = lists.columns[entries]
                np.add.at(table, (items[block.row], items[block.col]), block.data)
        for at in range(k if has_short_rows else 0, len(parameters)):
            table[at] = table[:, at] = self._change(parameters, at, False)
        return table

    def entry_information(self, parameters: Floats) -> Iterator[tuple[Array, Any]]:
        """For each chunk of rows: its entries, and the sparse information between their scores.

        Rows do not interact, so one difference moves the n-th entry of them all.
        """
        n_entries = len(self.lists.columns)
        for alike, table in self.lists.by_length():
            length = table.shape[1]
            for part in row_chunks(len(alike), 4 * length**2):
                rows, entries = alike[part], table[part].ravel()
                chunk = Likelihood(
                    self.lists.take(rows), self.weights[rows], self.tie_sizes, self.threads
                )
                own = np.append(parameters[entries], parameters[n_entries:])
                moved = (slice(nth, len(entries), length) for nth in range(length))
                values = np.column_stack([chunk._change(own, at, True) for at in moved])
                first = np.repeat(np.arange(len(entries)), length)
                second = first // length * length + np.tile(np.arange(length), len(entries))
                yield entries, coo_array((values.ravel(), (first, second)), (len(entries),) * 2)

    def _change(self, parameters: Floats, at: int | slice, by_entry: bool) -> Floats:
        step = np.zeros(len(parameters))
        step[at] = _STEP
        lower, higher = (self.slope(parameters + s, by_entry).gradient for s in (-step, step))
        return (lower - higher) / (2 * _STEP)


def centred_covariance(information: Floats, n_items: int, n_sets: int = 1) -> Floats:
    """The covariance of `n_sets` sets of scores, each centred over the items.

    The information, which is overwritten, has those sets first. It is singular along a shift of
    each. Holding one item of each set still removes that, and centring undoes the choice.
    """
    sizes, n_scores = information.diagonal().copy(), n_items * n_sets
    held = n_items * np.arange(n_sets) + sizes[:n_scores].reshape(n_sets, n_items).argmax(axis=1)
    information[held], information[:, held], sizes[held] = 0, 0, 1
    information[held, held] = 1
    try:
        if sizes.min() <= 0:
            raise linalg.LinAlgError
        roots = np.sqrt(sizes)
        information /= roots
        information /= roots[:, np.newaxis]
        factor = linalg.cholesky(information, lower=True, overwrite_a=True)
        # The square of a pivot is the share of a parameter's information that is its own.
        if factor.diagonal().min() < 1e-4:
            raise linalg.LinAlgError
    except linalg.LinAlgError:
        raise ValueError(
            "The data do not determine every parameter, so there are no standard errors: some "
            "items never meet, or some features repeat each other. Pass a larger alpha."
        ) from None
    covariance = linalg.cho_solve((factor, True), np.diag(1 / roots), overwrite_b=True)
    covariance /= roots[:, np.newaxis]
    covariance[held, held] = 0
    blocks = covariance[:n_scores, :n_scores].reshape(n_sets, n_items, n_sets, n_items)
    blocks -= blocks.mean(axis=1, keepdims=True)
    blocks -= blocks.mean(axis=3, keepdims=True)
    return np.asarray(blocks.reshape(n_scores, n_scores))


def add_penalty(information: Floats, start: int, n_items: int, alpha: float) -> None:
    """Add the curvature of alpha·Σ(centred score)²/2, for the scores from `start` on."""
    block = information[start : start + n_items, start : start + n_items]
    block -= alpha / n_items
    block[np.diag_indices(n_items)] += alpha
