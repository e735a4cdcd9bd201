"""The native Plackett–Luce likelihood, and its observed information."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from permlearn import _native
from permlearn._core.lists import Lists
from permlearn._scores.optimize import Evaluation
from permlearn._utils.floats import TINY
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array, Floats, Ints

# The Hessian is a central difference of exact gradients. At this step size, the relative truncation
# and rounding errors are both near 1e-9.
STEP = 1e-4
# If a top-k list leaves less than this share of the total worth, computing the rest as the total
# less the listed items loses precision.
_LEAST_REST = 1e-3


@dataclass(frozen=True)
class Likelihood:
    """The parameters are the scores and then, with Davidson's ties, a log weight for each size.

    With `by_entry`, each entry of each row has a score of its own, and not each item.
    """

    lists: Lists
    weights: Floats
    tie_sizes: Ints | None = None
    threads: int = 1

    @property
    def n_ties(self) -> int:
        return 0 if self.tie_sizes is None else len(self.tie_sizes)

    def take(self, rows: Array) -> "Likelihood":
        return replace(self, lists=self.lists.take(rows), weights=self.weights[rows])

    def rows(self, parameters: Floats, by_entry: bool = False) -> Floats:
        """Each row's log-likelihood."""
        values = np.empty(len(self.lists))
        self._call(parameters, by_entry, values)
        return values

    def evaluate(self, parameters: Floats, by_entry: bool = False) -> Evaluation:
        return self._call(parameters, by_entry, np.empty(0))

    def _call(self, parameters: Floats, by_entry: bool, rows: Floats) -> Evaluation:
        scores, log_weights = np.split(parameters, [len(parameters) - self.n_ties])
        ties = None if self.tie_sizes is None else (self.tie_sizes, log_weights)
        derivatives = np.empty((len(parameters), 2))
        total = _native.plackett_luce(
            self.lists, self.weights, scores, by_entry, ties, (rows, derivatives), self.threads
        )
        return Evaluation(total, derivatives[:, 0], derivatives[:, 1])

    def item_information(self, parameters: Floats) -> Floats:
        """The negated Hessian between the items' scores."""
        lists = self.lists
        k = self.lists.n_items
        if 2 * lists.lengths.max() >= k:
            return np.array([self._change(parameters, at, False)[:k] for at in range(k)])
        if lists.rest_last:
            return self._top_list_information(parameters)
        table = np.zeros((k, k))
        by_entry = np.append(parameters[lists.columns], parameters[k:])
        for entries, blocks in self.row_information(by_entry):
            items = lists.columns[entries]
            np.add.at(table, (items[:, :, np.newaxis], items[:, np.newaxis]), blocks)
        return table

    def row_information(self, parameters: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Yield each row's negated Hessian, with its entries, for chunks of rows of equal length.

        Rows are independent, so one finite difference can move the n-th entry of all of them.
        """
        for alike, table in self.lists.by_length():
            length = table.shape[1]
            for part in row_chunks(len(alike), 4 * length**2):
                chunk = self.take(alike[part])
                entries = table[part]
                own = np.append(parameters[entries], parameters[len(self.lists.columns) :])
                moved = (slice(nth, entries.size, length) for nth in range(length))
                changes = [chunk._change(own, at, True)[: entries.size] for at in moved]
                yield entries, np.column_stack(changes).reshape(-1, length, length)

    def _top_list_information(self, scores: Floats) -> Floats:
        """The information of top-k lists, with each row's unlisted items merged into one entry.

        That entry's score is ln Σ worth, whose gradient q has each unlisted item's share of the
        rest, and whose Hessian is diag(q) − q·qᵀ. With the entry's own gradient g, its information
        h and its information b with the listed entries, the chain rule adds (h + g)·q·qᵀ −
        g·diag(q) + b·qᵀ + q·bᵀ to the table of the listed items.
        """
        lists = self.lists
        k = len(scores)
        shares = np.exp(scores - logsumexp(scores))
        entries = lists.columns.astype(np.int64), lists.starts
        listed = csr_array((shares[lists.columns], *entries), (len(lists), k))
        rest = 1 - listed.sum(axis=1)
        if (is_small := rest < _LEAST_REST).any():
            table = self._written_out_information(scores, np.flatnonzero(is_small))
            if is_small.all():
                return table
            return table + self.take(np.flatnonzero(~is_small))._top_list_information(scores)

        ends = lists.starts[1:]
        last = lists.starts[1:] + np.arange(len(lists))
        longer = Lists(
            np.append(0, last + 1),
            np.insert(lists.columns, ends, k),
            np.insert(lists.places, ends, lists.n_groups + 1),
            k + 1,
        )
        likelihood = replace(self, lists=longer)
        by_entry = np.insert(np.log(shares[lists.columns].clip(TINY)), ends, np.log(rest))
        table = np.zeros((k + 1, k + 1))
        with_rest = np.zeros(len(by_entry))
        for own, blocks in likelihood.row_information(by_entry):
            items = longer.columns[own]
            np.add.at(table, (items[:, :, np.newaxis], items[:, np.newaxis]), blocks)
            with_rest[own] = blocks[:, -1]
        g = likelihood.evaluate(by_entry, True).gradient[last]
        b = csr_array((np.delete(with_rest, last), *entries), listed.shape)

        # q = (shares − listed) / rest, so each sum over the rows is of rank one, or sparse.
        def outer_with_q(left: Any) -> Floats:
            left = csr_array(left.multiply(1 / rest[:, np.newaxis]))
            return np.asarray(np.outer(left.sum(axis=0), shares) - (left.T @ listed).toarray())

        factor = (with_rest[last] + g) / rest
        sum_of_q = (factor / rest).sum() * shares - (factor / rest) @ listed
        cross = outer_with_q(b)
        squares = np.outer(shares, sum_of_q) - outer_with_q(listed.multiply(factor[:, np.newaxis]))
        diagonal = (g / rest).sum() * shares - (g / rest) @ listed
        return np.asarray(table[:k, :k] + cross + cross.T + squares - np.diag(diagonal))

    def _written_out_information(self, scores: Floats, rows: Array) -> Floats:
        few = self.take(rows)
        return np.array([few._change(scores, at, False) for at in range(len(scores))])

    def _change(self, parameters: Floats, at: int | slice, by_entry: bool) -> Floats:
        step = np.zeros(len(parameters))
        step[at] = STEP
        lower, higher = (self.evaluate(parameters + s, by_entry).gradient for s in (-step, step))
        return (lower - higher) / (2 * STEP)


def chances_of_winning(lists: Lists, scores: Floats) -> Floats:
    """Each entry's chance to come first in its row, from each entry's score."""
    starts = lists.starts[:-1]
    worths = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(lists.lengths))
    return np.asarray(worths / np.add.reduceat(worths, starts).repeat(lists.lengths))
