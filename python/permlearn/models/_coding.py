"""How the columns of a table become numbers. It is learned in `fit`, and kept for new rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from permlearn._core.batch import as_names
from permlearn._scores.covariance import Uncertainty
from permlearn._scores.score_fit import ScoreFit
from permlearn._stored.format import Part
from permlearn._tables.kinds import number_kind
from permlearn._tables.names import Names, plain_spelling, spellings_that_meet
from permlearn._tables.numbers import NumberFormat
from permlearn._utils.memory import require_memory
from permlearn._utils.typing import Array, Floats, Ints
from permlearn.models._table import Table
from permlearn.models._time import TimeCoding


@dataclass(frozen=True, eq=False)
class ItemCoding(Part, stored_as="item_coding"):
    columns: list[Hashable]
    is_prefixed: bool
    """Whether item names are prefixed by their column, to tell driver 1 from constructor 1."""
    known: Names

    @classmethod
    def learn(
        cls, table: Table, columns: list[Hashable], contests: Ints, is_prefixed: bool = False
    ) -> tuple["ItemCoding", Array]:
        """The coding, and what `numbers` gives for the table, whose rows are in these contests."""
        cells, values = _labels(table, columns, is_prefixed)
        rows, slots = np.nonzero(cells >= 0)
        filled = cells[rows, slots]
        apart = spellings_that_meet(values, contests[rows], filled)
        known = Names.learn(values, np.bincount(filled, minlength=len(values)), apart=apart)
        return cls(columns, is_prefixed, known), _numbered(cells, known.find(values))

    @property
    def names(self) -> list[Any]:
        return self.known.names

    def numbers(self, table: Table) -> Array:
        """Each cell's item, or −1 if it is empty. New items are numbered after the known ones."""
        cells, values = _labels(table, self.columns, self.is_prefixed)
        numbers = self.known.find(values)
        if (is_new := numbers < 0).any():
            new = list(compress(values, is_new))
            newcomers = Names.learn(new, np.ones(len(new)), sort=False)
            numbers[is_new] = len(self.known) + newcomers.find(new)
        return _numbered(cells, numbers)


@dataclass(frozen=True, eq=False)
class CovariateCoding(Part, stored_as="covariate_coding"):
    columns: list[Hashable]
    formats: dict[int, NumberFormat | Names]
    """How each column writes its numbers, or its categories, of which the first is the baseline."""

    @classmethod
    def learn(
        cls, table: Table, columns: list[Hashable], takes_categories: bool = True
    ) -> "CovariateCoding":
        formats: dict[int, NumberFormat | Names] = {}
        for at, name in enumerate(columns):
            written = _number_format(table, name)
            if written is None and takes_categories:
                formats[at] = _levels(table, name)
            else:
                formats[at] = written or NumberFormat()
        return cls(columns, formats)

    @property
    def names(self) -> list[Any]:
        names: list[Any] = []
        for name, own in zip(self.columns, self.formats.values(), strict=True):
            if isinstance(own, Names):
                names += [f"{name}[{level}]" for level in own.names[1:]]
            else:
                names.append(name)
        return names

    def values(self, table: Table) -> Floats:
        what = f"A table of {len(self.names):,} covariates"
        require_memory(64 * len(table) * len(self.names), what, "Use fewer, or fewer categories.")
        blocks = [
            table.dummies(name, own) if isinstance(own, Names) else table.numbers(name, own)
            for name, own in zip(self.columns, self.formats.values(), strict=True)
        ]
        return np.column_stack([np.empty((len(table), 0)), *blocks])


@dataclass(frozen=True, eq=False)
class TableCoding:
    """All the columns of a model, which give the numbers of its fit their names."""

    items: ItemCoding
    covariates: CovariateCoding
    by_item: CovariateCoding
    time: TimeCoding | None

    @property
    def item_index(self) -> pd.Index:
        return as_names(self.items.names)

    @property
    def coefficient_names(self) -> list[Any]:
        slopes = [f"{name}:{item}" for name in self.by_item.names for item in self.items.names]
        return self.covariates.names + slopes

    def history(self, fit: ScoreFit, uncertainty: Uncertainty) -> pd.DataFrame:
        assert self.time is not None
        assert fit.contests.times is not None
        if fit.timeline is None:
            items = fit.latest
            times = np.full(len(items), fit.contests.times.max())
        else:
            items = fit.timeline.items
            times = fit.timeline.times
        columns = {
            "item": self.item_index[items],
            "time": self.time.shown(times),
            "score": fit.history,
            "standard_error": uncertainty.errors(),
        }
        return pd.DataFrame(columns)


def _number_format(table: Table, name: Hashable) -> NumberFormat | None:
    """`None` for categories. A stray word among numbers is left for the error that names it."""
    if table.column(name).dtype.kind in "fiubmM":
        return NumberFormat()
    kind = number_kind(table.cells(name))
    return None if kind is None else kind.format or NumberFormat()


def _levels(table: Table, name: Hashable) -> Names:
    codes, distinct = table.labels(name)
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    is_declared = isinstance(distinct.dtype, pd.CategoricalDtype)
    order = distinct.argsort() if is_declared else np.arange(len(distinct))
    levels = Names.learn(distinct[order].tolist(), counts[order], sort=not is_declared)
    # With under two rows for each label, the column is more likely an identifier.
    if not 1 < len(levels) <= max(len(table) / 2, 2):
        raise ValueError(
            f"The data cannot determine the coefficients of {name!r}: it has {len(levels):,} "
            f"different labels in {len(table):,} rows. Leave it out."
        )
    return levels


def _labels(table: Table, columns: Sequence[Hashable], is_prefixed: bool) -> tuple[Ints, list[Any]]:
    """Each cell's index among the values, or −1, and the distinct values of each column in turn."""
    cells = np.empty((len(table), len(columns)), np.int64)
    values: list[Any] = []
    for at, column in enumerate(columns):
        codes, distinct = table.labels(column)
        cells[:, at] = np.where(codes < 0, -1, codes + len(values))
        own = map(plain_spelling, distinct.tolist())
        values += [f"{column}:{name}" for name in own] if is_prefixed else own
    return cells, values


def _numbered(cells: Ints, numbers: Ints) -> Array:
    return np.asarray(np.append(numbers, [-1])[cells], np.int32)
