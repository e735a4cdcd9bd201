"""Checks of parameters and numeric arrays, whose errors say what was expected."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from permlearn._utils.tables import as_pandas, without_masks
from permlearn._utils.typing import Floats, Seed

_MAX_THREADS = 1024
# On less than this, asking joblib for its default would take longer than threads could save.
_SMALL_WORK = 200
_MAX_WEIGHT = 1e280
_MAX_COUNT = 10**9  # NumPy's limit for drawing without replacement.


def check_option(value: Any, name: str, options: Collection[str]) -> str:
    if not (isinstance(value, str) and value in options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
    return value


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_integer(value: Any, name: str, least: int, most: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be an integer {span}; got {value!r}.")
    return int(value)


def check_number(value: Any, name: str, *, positive: bool = False, finite: bool = True) -> float:
    """A number that is not negative."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (number > 0 if positive else number >= 0) or (finite and math.isinf(number)):
        kind = "a finite number" if finite else "a number"
        span = "above 0" if positive else "of at least 0"
        raise ValueError(f"{name} must be {kind} {span}; got {value!r}.")
    return number


def check_auto(value: Any, name: str) -> float | None:
    """A number that is not negative, or `None` for "auto"."""
    if isinstance(value, str):
        check_option(value, name, ("auto",))
        return None
    return check_number(value, name)


def check_share(value: Any, name: str, *, strictly: bool = False) -> float:
    """A number from 0 to 1, or `strictly` between them."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < 1 if strictly else 0 <= number <= 1):
        span = "above 0 and below 1" if strictly else "from 0 to 1"
        raise ValueError(f"{name} must be a number {span}; got {value!r}.")
    return number


def check_candidates(values: Any, name: str) -> list[Any]:
    """Check a grid of values to search. A single value counts as a grid of one."""
    candidates = np.atleast_1d(np.asarray(values, dtype=object))
    if candidates.ndim != 1 or candidates.size == 0:
        raise ValueError(f"{name} must be a non-empty list of numbers; got {values!r}.")
    return list(candidates)


def n_threads(n_jobs: Any, size: float = math.inf) -> int:
    """For work on this many small things, such as rows or pairs."""
    if n_jobs is None and size < _SMALL_WORK:
        return 1
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or int(n_jobs) == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {n_jobs!r}.")
    from joblib import effective_n_jobs

    return min(int(effective_n_jobs(n_jobs)), _MAX_THREADS)


def as_floats(values: Any, name: str) -> Floats:
    """A float64 array as the native code takes it."""
    try:
        array = np.asarray(without_masks(as_pandas(values)))
        if array.dtype.kind in "cmM":
            raise TypeError(f"got {array.dtype}")
        return np.require(array, np.float64, ["C", "A", "E"])
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None


def check_finite(values: Any, name: str) -> Floats:
    array = as_floats(values, name)
    # The extremes show any NaN or infinity, without a second array.
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        at = np.unravel_index(np.isfinite(array).argmin(), array.shape)
        place = f"row {at[0]}, column {at[1]}" if len(at) == 2 else f"index {list(map(int, at))}"
        raise ValueError(
            f"{name} must be finite, without NaN or infinity, but holds {array[at]} at {place}."
        )
    return array


def check_sample_weight(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_finite(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},); got {weights.shape}.")
    if (weights < 0).any():
        row = (weights < 0).argmax()
        raise ValueError(f"sample_weight must not be negative, but row {row} has {weights[row]}.")
    if weights.max() > _MAX_WEIGHT:
        raise ValueError(
            f"sample_weight holds {weights.max()}, whose sums overflow; scale it down."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every row; at least one must be above zero.")
    return weights


def are_counts(weights: Floats) -> bool:
    return bool((weights == weights.round()).all() and weights.sum() < _MAX_COUNT)


def require_counts(weights: Floats) -> Floats:
    """Require whole-number weights, since resampling must know how many rows there were."""
    if not are_counts(weights):
        row = (weights != weights.round()).argmax()
        found = f"row {row} has {weights[row]}" if weights[row] % 1 else f"it is {weights.sum():g}"
        raise ValueError(
            "Rows are resampled, so sample_weight must hold counts: whole numbers with a total "
            f"below {_MAX_COUNT:,}. But {found}. Survey weights must not be scaled up to pass for "
            "counts: summarize, describe and compare_groups take them as they are."
        )
    return weights


def as_random_state(random_state: Seed) -> np.random.RandomState:
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    if isinstance(random_state, Integral):  # The commands need no scikit-learn for this.
        return np.random.RandomState(random_state)
    from sklearn.utils import check_random_state

    state: np.random.RandomState = check_random_state(random_state)
    return state


def as_generator(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(as_random_state(random_state).randint(2**31 - 1, size=4))
