"""How the columns of a table become numbers. It is learned in `fit`, and kept for new rows."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from permlearn._core.batch import as_names
from permlearn._stored.format import Part
from permlearn._utils.memory import require_memory
from permlearn._utils.names import name_key, natural_order
from permlearn._utils.typing import Array, Floats
from permlearn.models._table import Table


@dataclass(frozen=True, eq=False)
class ItemCoding(Part, stored_as="item_coding"):
    columns: list[Hashable]
    is_prefixed: bool
    """Whether item names are prefixed by their column, to tell driver 1 from constructor 1."""
    names: list[Any]

    @classmethod
    def learn(
        cls, table: Table, columns: list[Hashable], is_prefixed: bool = False
    ) -> tuple["ItemCoding", Array]:
        """The coding, and what `numbers` gives for the same table."""
        labels = _labels(table, columns, is_prefixed)
        names = list({name for _, distinct in labels for name in distinct})
        are_text = all(isinstance(name, str) for name in names)
        names = sorted(names) if are_text else natural_order(names)
        return cls(columns, is_prefixed, names), _numbered(labels, names)

    def numbers(self, table: Table) -> Array:
        """Each cell's item, or −1 if it is empty. New items are numbered after the known ones.

        A name that differs from just one known name in case or spacing is that item.
        """
        labels, known = _labels(table, self.columns, self.is_prefixed), set(self.names)
        if any(name not in known for _, own in labels for name in own):
            keys = [_spelling_key(name) for name in self.names]
            uses = Counter(keys)
            by_key = {
                key: name for key, name in zip(keys, self.names, strict=True) if uses[key] == 1
            }
            labels = [
                (codes, [by_key.get(_spelling_key(name), name) for name in own])
                for codes, own in labels
            ]
        new = dict.fromkeys(name for _, own in labels for name in own if name not in known)
        return _numbered(labels, [*self.names, *new])


@dataclass(frozen=True, eq=False)
class CovariateCoding(Part, stored_as="covariate_coding"):
    columns: list[Hashable]
    levels: list[list[Any] | None]
    """The categories of each column of text. The first is the baseline."""

    @classmethod
    def learn(cls, table: Table, columns: list[Hashable]) -> "CovariateCoding":
        levels = [table.levels(name) for name in columns]
        for name, own in zip(columns, levels, strict=True):
            if own is not None and not 1 < len(own) <= max(len(table) / 2, 2):
                raise ValueError(
                    f"The data cannot determine the coefficients of {name!r}: it has {len(own):,} "
                    f"different labels in {len(table):,} rows. Leave it out."
                )
        return cls(columns, levels)

    @property
    def names(self) -> list[Any]:
        names: list[Any] = []
        for name, levels in zip(self.columns, self.levels, strict=True):
            names += [name] if levels is None else [f"{name}[{level}]" for level in levels[1:]]
        return names

    def values(self, table: Table) -> Floats:
        what = f"A table of {len(self.names):,} covariates"
        require_memory(64 * len(table) * len(self.names), what, "Use fewer, or fewer categories.")
        blocks = [
            table.numbers(name) if levels is None else table.dummies(name, levels)
            for name, levels in zip(self.columns, self.levels, strict=True)
        ]
        return np.column_stack([np.empty((len(table), 0)), *blocks])


def _labels(
    table: Table, columns: Sequence[Hashable], is_prefixed: bool
) -> list[tuple[Array, list[Any]]]:
    labels = []
    for column in columns:
        codes, distinct = table.labels(column)
        names = [_plain(name) for name in distinct.tolist()]
        labels.append((codes, [f"{column}:{name}" for name in names] if is_prefixed else names))
    return labels


def _plain(name: Any) -> Any:
    """An empty cell turns a column of whole numbers into floats, which must stay the same items."""
    if isinstance(name, float) and name.is_integer():
        return int(name)
    return name.strip() if isinstance(name, str) else name


def _spelling_key(name: Any) -> Any:
    return name_key(name) if isinstance(name, str) else name


def _numbered(labels: list[tuple[Array, list[Any]]], names: list[Any]) -> Array:
    index = as_names(names)
    columns = [np.append(index.get_indexer(as_names(own)), -1)[codes] for codes, own in labels]
    return np.column_stack(columns).astype(np.int32)
