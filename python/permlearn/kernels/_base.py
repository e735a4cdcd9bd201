"""What makes a function of two rankings a scikit-learn kernel."""

import inspect
import math
from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from permlearn import _native
from permlearn._core.batch import Rankings
from permlearn._core.checks import check_sides
from permlearn._core.gram import gram
from permlearn._stored.format import Stored
from permlearn._utils.params import check_finite, check_flag, n_threads
from permlearn._utils.typing import Floats


class RankingKernel(Stored, Kernel):
    n_jobs: int | None

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        """The Gram matrix of the rankings `X` against `Y`, which is `X` by default.

        With `eval_gradient`, its gradient by the logarithm of each tunable parameter follows it.

        Parameters
        ----------
        X : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        Y : array-like or SparseRankings of shape (n_others, n_items), optional
            Other rankings of the same items.
        eval_gradient : bool, default=False
            Return the gradient too, as a Gaussian process asks.
        """
        if eval_gradient and Y is not None:
            raise ValueError("The gradient can only be evaluated when Y is None.")
        values = self._gram(*self._check_sides(X, Y))
        return (values, self._gradient(values)) if eval_gradient else values

    def diag(self, X: Any) -> Floats:
        """Each ranking's value against itself, without the rest of the matrix.

        Parameters
        ----------
        X : array-like or SparseRankings of shape (n_rankings, n_items)
            The rankings.
        """
        return self._diagonal(self._check_sides(X, None)[0])

    def is_stationary(self) -> bool:
        """False: the value is not a function of the difference of two rows."""
        return False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RankingKernel) or type(self) is not type(other):
            return False
        theirs = other.get_params()
        return all(np.array_equal(mine, theirs[name]) for name, mine in self.get_params().items())

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        with np.printoptions(threshold=16, edgeitems=2):
            shown = [
                f"{name}={value!r}"
                for name, value in self.get_params().items()
                if repr(value) != repr(defaults[name].default)
            ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _check_sides(self, X: Any, Y: Any) -> tuple[Rankings, Rankings | None]:
        x, y = check_sides(X, Y)
        return self._as_supported(x), None if y is None else self._as_supported(y)

    def _gram(self, x: Rankings, y: Rankings | None) -> Floats:
        kernel = self._native_kernel(x.n_items)
        return gram(kernel, x, y, self.n_jobs, self._divisor(kernel, x.n_items))

    def _gradient(self, values: Floats) -> Floats:
        return np.empty((*values.shape, 0))

    def _diagonal(self, x: Rankings) -> Floats:
        kernel = self._native_kernel(x.n_items)
        out = np.empty(len(x))
        kernel.diagonal(x.values, self._divisor(kernel, x.n_items), out, n_threads(self.n_jobs))
        return out

    def _as_supported(self, rankings: Rankings) -> Rankings:
        """Refuse ties or unranked items, if the kernel has no value for them."""
        return rankings

    def _divisor(self, kernel: _native.Kernel, n_items: int) -> float:
        return 1.0

    @abstractmethod
    def _native_kernel(self, n_items: int) -> _native.Kernel: ...


class SummedKernel(RankingKernel):
    """A sum over pairs or tuples of items, normalised by a full ranking's value against itself."""

    normalize: bool

    def _as_supported(self, rankings: Rankings) -> Rankings:
        rankings = rankings.with_blanks_tied()
        rankings.require_complete(type(self).__name__)
        return rankings

    def _divisor(self, kernel: _native.Kernel, n_items: int) -> float:
        own = np.empty(1)
        kernel.diagonal(np.arange(n_items, dtype=np.int64)[np.newaxis], 1.0, own, 1)
        return self._divisor_from(own[0])

    def _divisor_from(self, own_value: float) -> float:
        if not math.isfinite(own_value):
            raise ValueError(f"The weights of {type(self).__name__} overflow; scale them down.")
        if not check_flag(self.normalize, "normalize"):
            return 1.0
        if own_value <= 0:
            raise ValueError(
                f"{type(self).__name__} cannot be normalised: these weights give a ranking the "
                f"value {own_value} against itself. Change them, or pass normalize=False."
            )
        return own_value

    def _check_weights(self, weights: Any, name: str, n_items: int, order: int | None) -> Floats:
        """Weights with `order` axes (any number if `None`), each over the positions."""
        array = check_finite(weights, name)
        expected = (n_items,) * (order or max(array.ndim, 1))
        if array.shape != expected:
            raise ValueError(
                f"{name} must have shape {expected} for rankings of {n_items} items; "
                f"got {array.shape}."
            )
        # Normalising cancels the scale, so divide it out first, before its square can overflow.
        exponent = np.frexp(abs(array).max())[1] if self.normalize else 0
        return np.ldexp(array, -exponent)
