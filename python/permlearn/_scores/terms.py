"""The terms that add up to an entry's score. Each has its own parameters and penalty."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array, issparse

from permlearn._core.lists import Lists
from permlearn._scores.centring import Centring
from permlearn._scores.optimize import Preconditioner, by_diagonal
from permlearn._scores.prior import Prior
from permlearn._utils.memory import require_memory
from permlearn._utils.typing import Array, Floats

# Where rows rank more than this share of the items, one matrix product beats visiting the entries.
_DENSE_SHARE = 1 / 16


class Term(ABC):
    name: ClassVar[str]
    """What its parameters are called in a fit."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    @abstractmethod
    def design(self) -> Any:
        """The matrix, dense or sparse, that gives each entry's score from the parameters."""

    @abstractmethod
    def penalty(self, x: Floats) -> Floats:
        """The gradient P·x of the penalty xᵀ·P·x / 2, for a vector or each column of a table."""

    @abstractmethod
    def penalty_diagonal(self) -> Floats | float: ...

    def penalty_matrix(self) -> Floats:
        return self.penalty(np.eye(self.size))

    def scores(self, x: Floats) -> Floats:
        return np.asarray(self.design @ x)

    def totals(self, gradient: Floats, curvature: Floats) -> tuple[Floats, Floats]:
        """The parameters' gradient and Hessian diagonal, from those of the entries."""
        plain, squared = self._transposed
        return plain @ gradient, squared @ curvature

    def preconditioner(self, curvature: Floats, uses_layers: bool) -> Preconditioner:
        return by_diagonal(curvature)

    def centred(self, x: Floats) -> Floats:
        """The equivalent parameters with each free level at 0."""
        return x

    def free_levels(self) -> Array:
        """Number the groups of parameters whose level is free. Other parameters get −1."""
        return np.full(self.size, -1)

    @cached_property
    def _transposed(self) -> tuple[Any, Any]:
        design = self.design
        return design.T, (design.power(2) if issparse(design) else design**2).T


@dataclass(frozen=True, eq=False)
class ItemScores(Term):
    """θᵢ or θᵢ(t). A team's score is the sum of its members'."""

    name = "scores"

    prior: Prior
    by_period: Any = None
    """With time: the matrix that gives each entry's score from the scores by period."""

    @property
    def size(self) -> int:
        return self.prior.size

    @property
    def design(self) -> Any:
        return self.prior.schedule.design if self.by_period is None else self.by_period

    def penalty(self, x: Floats) -> Floats:
        return self.prior @ x

    def penalty_diagonal(self) -> Floats:
        return self.prior.diagonal

    def penalty_matrix(self) -> Floats:
        return self.prior.matrix()

    def preconditioner(self, curvature: Floats, uses_layers: bool) -> Preconditioner:
        solve = self.prior.within_items(curvature)
        return self.prior.with_layers(solve) if uses_layers else solve

    def centred(self, x: Floats) -> Floats:
        return self.prior.centred(x)

    def free_levels(self) -> Array:
        groups = self.prior.groups
        walk = self.prior.walk
        if groups is None or not self.prior.has_free_levels:
            return super().free_levels()
        return groups if walk is None else groups[walk.items]

    @cached_property
    def _transposed(self) -> tuple[Any, Any]:
        return (self.design.T,) * 2


@dataclass(frozen=True, eq=False)
class Covariates(Term):
    """z(r, i)·γ: numbers for each entry, with coefficients that all items share."""

    name = "covariates"

    values: Floats
    alpha: float

    @property
    def size(self) -> int:
        return int(self.values.shape[1])

    @property
    def design(self) -> Floats:
        return self.values

    def penalty(self, x: Floats) -> Floats:
        return self.alpha * x

    def penalty_diagonal(self) -> float:
        return self.alpha


@dataclass(frozen=True, eq=False)
class RowFeatures:
    """Features of each row, dense or sparse, spread over the row's entries."""

    X: Any
    lists: Lists
    members: Any = None
    """Gives each entry's score from those of the items, if they are not the columns of `lists`."""

    @property
    def n_items(self) -> int:
        return int(self.lists.n_items if self.members is None else self.members.shape[1])

    @cached_property
    def cells(self) -> Array | None:
        """Each entry's index in a dense table of rows × items, if such a table is faster."""
        lists = self.lists
        is_thin = len(lists.columns) < _DENSE_SHARE * len(lists) * lists.n_items
        if issparse(self.X) or is_thin or self.members is not None:
            return None
        return np.asarray(lists.rows * lists.n_items + lists.columns)

    @cached_property
    def squares(self) -> Floats:
        return np.asarray(self.X**2)

    @cached_property
    def design(self) -> Any:
        lists = self.lists
        by_row = csr_array(self.X)
        what = f"A rank-ordered logit on {len(lists.columns):,} ranked entries"
        require_memory(64 * (np.diff(by_row.indptr) @ lists.lengths), what, "Use fewer features.")
        rows = lists.rows
        items = lists.columns
        ends = np.arange(len(items) + 1)
        if self.members is not None:
            items = self.members.indices
            ends = self.members.indptr
            rows = np.repeat(rows, np.diff(ends))
        values = by_row[rows]
        columns = values.indices.astype(np.int64) * self.n_items
        columns += np.repeat(items, np.diff(values.indptr))
        shape = len(lists.columns), by_row.shape[1] * self.n_items
        return csr_array((values.data, columns, values.indptr[ends]), shape)

    @cached_property
    def transposed(self) -> tuple[Any, Any]:
        design = self.design
        squares = csr_array((design.data**2, design.indices, design.indptr), design.shape)
        return design.T, squares.T


@dataclass(frozen=True, eq=False)
class ItemSlopes(Term):
    """xᵣ·βᵢ. The parameters are a flattened table of features × items, centred over the items."""

    name = "slopes"

    features: RowFeatures
    alpha: float
    groups: Array | None = None
    """The sets of items to centre within, if not all of them together."""

    @property
    def size(self) -> int:
        return int(self.features.X.shape[1] * self._n_items)

    @property
    def design(self) -> Any:
        return self.features.design

    def penalty(self, x: Floats) -> Floats:
        return self.alpha * self.centred(x)

    def penalty_diagonal(self) -> float:
        return self.alpha

    def scores(self, x: Floats) -> Floats:
        if self.features.cells is None:
            return super().scores(x)
        table = self.features.X @ x.reshape(-1, self._n_items)
        return np.asarray(table.ravel()[self.features.cells])

    def totals(self, gradient: Floats, curvature: Floats) -> tuple[Floats, Floats]:
        features = self.features
        if features.cells is None:
            return features.transposed[0] @ gradient, features.transposed[1] @ curvature
        tables = np.zeros((2, len(features.lists), self._n_items))
        tables[0].ravel()[features.cells] = gradient
        tables[1].ravel()[features.cells] = curvature
        return (features.X.T @ tables[0]).ravel(), (features.squares.T @ tables[1]).ravel()

    def centred(self, x: Floats) -> Floats:
        table = x.reshape(self.features.X.shape[1], self._n_items, *x.shape[1:])
        if self.groups is not None:
            return np.concatenate(list(map(Centring(self.groups), table)))
        return np.reshape(table - table.mean(axis=1, keepdims=True), x.shape)

    def free_levels(self) -> Array:
        features, items = np.divmod(np.arange(self.size), self._n_items)
        if self.groups is None:
            return np.asarray(features)
        return np.asarray(features * (self.groups.max() + 1) + self.groups[items])

    @property
    def _n_items(self) -> int:
        return self.features.n_items
