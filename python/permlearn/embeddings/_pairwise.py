"""What the Kemeny and weak-order embeddings share."""

from abc import abstractmethod

import numpy as np

from permlearn._core import solver
from permlearn._core.batch import compares_items, has_unranked
from permlearn._utils.typing import Array, Floats, Ints, Mask
from permlearn.embeddings._base import Embedding


class PairwiseEmbedding(Embedding):
    """An embedding with a column for each pair of items, decoded by a budgeted search."""

    max_work: float | None
    _predicts_ties: bool

    @abstractmethod
    def _pairs(self, n_items: int) -> tuple[Array, ...]:
        """The first and the second item of each column."""

    def _preferences(self, vectors: Floats, n_items: int) -> Floats:
        """For each vector, the K × K chances that i is preferred to j, a tie counting half."""
        return 0.5 + self._margins(np.clip(vectors, -1, 1), n_items) / 2

    def _margins(self, vectors: Floats, n_items: int) -> Floats:
        """The chances of i over j less those of j over i. An estimate may lie beyond ±1."""
        leads = np.zeros((len(vectors), n_items, n_items))
        first, second = self._pairs(n_items)
        leads[:, first, second] = vectors
        return (leads - leads.transpose(0, 2, 1)) / (2 if self._predicts_ties else 1)

    def _informs(self, values: Array) -> Mask:
        # Here a tie is an answer: it counts half for each item.
        return compares_items(values)

    def _has_unknowns(self, values: Array) -> bool:
        return has_unranked(values)

    def _known(self, values: Array, columns: Array | slice = slice(None)) -> Mask | None:
        if not self._has_unknowns(values):
            return None
        ranked = ~np.isnan(values)
        first, second = self._pairs(values.shape[1])
        return np.asarray(ranked[:, first[columns]] & ranked[:, second[columns]])

    def _groups(self, values: Array) -> list[Array]:
        if not self._has_unknowns(values):
            return super()._groups(values)
        # Number the items by the rows that leave them unranked. Two pairs are known in the same
        # rows if their items have the same two numbers.
        seen: dict[bytes, int] = {}
        patterns = np.packbits(np.isnan(values), axis=0).T
        numbers = np.array([seen.setdefault(pattern.tobytes(), len(seen)) for pattern in patterns])
        first, second = (numbers[items] for items in self._pairs(len(numbers)))
        keys = np.minimum(first, second) * len(seen) + np.maximum(first, second)
        order = np.argsort(keys, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)

    def _column_names(self, items: list[str]) -> list[str]:
        sign = ">=" if self._predicts_ties else ">"
        return [
            f"{items[i]}{sign}{items[j]}" for i, j in zip(*self._pairs(len(items)), strict=True)
        ]

    def _check_decodable(self, n_items: int) -> None:
        super()._check_decodable(n_items)
        solver.check_solvable(n_items)

    def _check_params(self) -> None:
        super()._check_params()
        solver.check_limit(self.max_work, "max_work")

    def _decode(self, vectors: Floats, n_items: int) -> tuple[Ints, Floats]:
        found = solver.solve_orderings(
            vectors,
            n_items,
            "off_diagonal" if self._predicts_ties else "margins",
            ties=self._predicts_ties,
            work=solver.WORK_PER_ROW * solver.check_limit(self.max_work, "max_work"),
            n_jobs=self.n_jobs,
        )
        return found.ranks, found.gaps()
