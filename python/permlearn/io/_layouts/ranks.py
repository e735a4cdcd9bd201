"""A column for each item holds its rank or its score."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from permlearn._core.batch import dense_ranks
from permlearn._core.lists import Lists, lists_from_entries
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array, Floats
from permlearn.io._options import Options
from permlearn.io._plan import Found, Plan
from permlearn.io._table import Column, Table, comparable_ranks


def read(plan: Plan, others: Table, options: Options) -> Found:
    sign = -1 if options.higher_is_better else 1
    values = [sign * own for own in comparable_ranks(plan.columns, exact=not options.costs)]
    return Found(_ByItem(list(plan.items), plan.columns, values), others)


@dataclass(frozen=True)
class _ByItem:
    names: list[str]
    columns: list[Column]
    values: list[Floats]
    """For each column, the rank for each of its codes."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns[0].codes), len(self.names)

    def numbers(self, duplicates: str) -> Floats:
        return np.column_stack(
            [own[c.codes] for own, c in zip(self.values, self.columns, strict=True)]
        )

    def dense(self, duplicates: str) -> Array:
        is_ready = self._are_dense()
        is_whole = is_ready and not any(np.isnan(ranks).any() for ranks in self.values)
        by_item = np.empty(self.shape[::-1], np.int64 if is_whole else float)
        for line, ranks, column in zip(by_item, self.values, self.columns, strict=True):
            ranks.astype(line.dtype).take(column.codes, out=line, mode="clip")
        return by_item.T if is_ready else dense_ranks(by_item.T)

    def lists(self, duplicates: str) -> Lists:
        rows = []
        ranks = []
        for values, column in zip(self.values, self.columns, strict=True):
            rows.append(np.flatnonzero(~np.isnan(values)[column.codes]))
            ranks.append(values[column.codes[rows[-1]]])
        items = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        return lists_from_entries(np.concatenate(rows), items, np.concatenate(ranks), self.shape)

    def _are_dense(self) -> bool:
        """Whether each row uses the ranks from 1 to some m. Most files do, and need no sorting."""
        if not all(np.isin(ranks[~np.isnan(ranks)], range(1, 63)).all() for ranks in self.values):
            return False
        bits = [np.nan_to_num(2.0 ** (ranks - 1)).astype(np.int64) for ranks in self.values]
        for rows in row_chunks(self.shape[0], 128):
            used = reduce(np.bitwise_or, map(np.take, bits, (c.codes[rows] for c in self.columns)))
            if (used & (used + 1)).any():
                return False
        return True
