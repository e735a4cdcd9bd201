"""The quadratic form that measures how far apart the scores within each row are."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from permlearn._utils.typing import Floats, Ints


class Spread:
    """The matrix of Σ_rows Σ_entries c · (entry's score − the row's c-weighted mean)².

    For matches it is a weighted graph Laplacian. It is kept in two factors, so that its size
    follows the entries however long the rows are. `design` gives each entry's score from the
    parameters, and `weights` are the c, without the factor m/(m − 1) for a row of m entries. With
    that factor, which is added here, the diagonal is the entries' weights where those are equal.
    """

    def __init__(self, design: Any, starts: Ints, weights: Floats) -> None:
        lengths = np.diff(starts)
        self._design = design
        self._lengths = lengths
        self._weights = weights * np.repeat(lengths / (lengths - 1).clip(1), lengths)
        self._rows = np.repeat(np.arange(len(lengths)), lengths)
        totals = np.bincount(self._rows, self._weights, len(lengths))
        self._roots = np.sqrt(np.where(totals > 0, totals, np.inf))
        values = self._weights / self._roots[self._rows]
        # Whether each entry's score is exactly one parameter.
        self._is_simple = design.nnz == design.shape[0] == np.count_nonzero(np.diff(design.indptr))
        if not self._is_simple:
            values = np.repeat(values, np.diff(design.indptr))
        shape = len(lengths), design.shape[1]
        self._means = csr_array((values, design.indices, design.indptr[starts]), shape)
        self._transposed = self._means.T
        self._totals = design.T @ self._weights

    def __matmul__(self, x: Floats) -> Floats:
        if self._is_simple:
            own = (x.T * self._totals).T
        else:
            own = self._design.T @ ((self._design @ x).T * self._weights).T
        return np.asarray(own - self._transposed @ (self._means @ x))

    @cached_property
    def diagonal(self) -> Floats:
        means = self._means
        squares = np.bincount(means.indices, means.data**2, means.shape[1])
        return np.asarray((self._totals - squares).clip(0))

    def matrix(self, merge: Any = None) -> Any:
        """As a sparse matrix. `merge` maps fewer parameters to these, and is applied first."""
        design = self._design
        means = self._means
        if merge is not None:
            design = design @ merge
            means = means @ merge
        return design.T @ design.multiply(self._weights[:, np.newaxis]) - means.T @ means

    def entry_noise(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Noise for the entries. Summed into the parameters, it has this covariance."""
        noise = np.sqrt(self._weights) * rng.standard_normal((n_draws, len(self._weights)))
        shares = self._weights / self._roots[self._rows] ** 2
        for draw in noise:
            draw -= shares * np.bincount(self._rows, draw, len(self._lengths))[self._rows]
        return np.asarray(noise.T)

    def noise(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Columns of noise with this matrix as their covariance."""
        return np.asarray(self._design.T @ self.entry_noise(n_draws, rng))
