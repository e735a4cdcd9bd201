"""Finds the covariates whose coefficients the data cannot determine."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from permlearn._scores import whitening
from permlearn._scores.contests import Contests
from permlearn._scores.fitting import log_likelihoods_without
from permlearn._scores.optimize import by_diagonal, solve_linear
from permlearn._scores.spread import Spread
from permlearn._utils.typing import Array, Floats, Ints

# A column is a combination of others if they leave less than this share of its variance.
_LEAST_OWN_SHARE = 1e-10
# Regressing on the items is iterative, and so less exact.
_REGRESSION_TOLERANCE = 1e-7
_LEAST_SHARE_BESIDE_ITEMS = 1e-7
# A first check on this many contests between the most frequent items usually settles that a
# covariate is not collinear with the items.
_SAMPLE = 3000
# No covariate with a long tail explains a result whose log-likelihood is below this.
_RULED_OUT = -100
# In the regression of a dependent column on the others, a smaller coefficient is rounding error.
_LEAST_COEFFICIENT = 1e-4


class Undetermined(NamedTuple):
    covariate: str
    reason: str
    culprit: str = "it"

    def error(self) -> ValueError:
        return ValueError(
            f"The data cannot determine the coefficient of {self.covariate!r}: {self.reason}. "
            f"Leave {self.culprit} out."
        )


def undetermined_covariate(
    contests: Contests, names: Sequence[str], if_constant: str, is_penalised: bool
) -> Undetermined | None:
    """The first such covariate. `if_constant` is the reason for one that varies in no contest."""
    if not names:
        return None
    centred = whitening.within_contests(contests)
    weights = contests.by_entry(contests.weights)
    found = _among_columns(centred, weights, names, if_constant)
    if found or not contests.n_items:
        return found
    whitened = centred @ whitening.whitening_basis(centred, weights)
    if (at := _follows_from_items(contests, whitened, is_penalised)) is None:
        return None
    return Undetermined(names[at], "it follows from which items take part")


def undetermined_slope(
    contests: Contests, names: Sequence[str], items: Sequence[object]
) -> Undetermined | None:
    """The first column of `by_item` that does not vary, overall or in the contests of some item."""
    if not names:
        return None
    centred = whitening.across_contests(contests)[1]
    if found := _among_columns(centred, contests.weights, names, "it never changes"):
        return found
    whitened = centred @ whitening.whitening_basis(centred, contests.weights)
    values = contests.by_entry(np.column_stack([np.ones(len(whitened)), whitened]))
    members = contests.schedule.design.T
    grams = np.stack([members @ (values * column[:, np.newaxis]) for column in values.T], axis=1)
    for item, gram in zip(items, grams, strict=True):
        if (at := _first_dependent(gram / gram[0, 0], _LEAST_OWN_SHARE)) is not None:
            reason = f"{names[at - 1]!r} does not vary on its own over the contests of {item!r}"
            return Undetermined(f"{names[at - 1]}:{item}", reason, "the column or the item")
    return None


def contradicting_stray(
    contests: Contests,
    tie_sizes: Ints | None,
    names: Sequence[str],
    row_of_entry: Callable[[int], str],
) -> Undetermined | None:
    """A stray value, such as a code for "unknown", whose result the other contests rule out.

    That one value would hold its coefficient near 0.
    """
    if not names:
        return None
    is_stray = whitening.stray_contests(contests, whitening.within_contests(contests))
    if not is_stray.any():
        return None
    values = np.where(is_stray, log_likelihoods_without(contests, tie_sizes, is_stray), 0)
    if values.min() > _RULED_OUT:
        return None
    worst = values.argmin()
    start, end = contests.starts[worst : worst + 2]
    sizes = abs(contests.covariates)
    typical = [np.median(column[column > 0]) for column in sizes.T]
    offset, at = np.unravel_index((sizes[start:end] / typical).argmax(), sizes[start:end].shape)
    entry = int(start + offset)
    reason = (
        f"its value {contests.covariates[entry, at]:g} in {row_of_entry(entry)} is far beyond the "
        "others, and contradicts them"
    )
    return Undetermined(names[at], reason, "that row")


def _among_columns(
    centred: Floats, weights: Floats, names: Sequence[str], if_constant: str
) -> Undetermined | None:
    varies = centred.any(axis=0)
    if not varies.all():
        return Undetermined(names[int(varies.argmin())], if_constant)
    gram = whitening.correlations(centred, weights)[0]
    if (at := _first_dependent(gram, _LEAST_OWN_SHARE)) is None:
        return None
    parts = abs(np.linalg.solve(gram[:at, :at], gram[:at, at])) > _LEAST_COEFFICIENT
    others = ", ".join(repr(names[other]) for other in np.flatnonzero(parts).tolist())
    return Undetermined(names[at], f"it follows from {others}")


def _follows_from_items(contests: Contests, whitened: Floats, is_penalised: bool) -> int | None:
    """The first covariate that is constant for each item, and so collinear with the scores."""
    if len(contests) > _SAMPLE:
        games = np.append(contests.schedule.games, np.inf)
        least_games = np.minimum.reduceat(games[contests.teams].min(axis=1), contests.starts[:-1])
        busiest = np.argpartition(-least_games, _SAMPLE)[:_SAMPLE]
        if _first_explained(contests, whitened, np.sort(busiest)) is None:
            return None
    every = np.arange(len(contests))
    at = _first_explained(contests, whitened, every)
    if at is None or not is_penalised:
        return at
    # With very few contests, the scores could fit any column, even noise. The prior then separates
    # them.
    noise = np.random.default_rng(0).standard_normal((len(whitened), 1))
    noise = whitening.within_contests(replace(contests, covariates=noise))
    return at if _first_explained(contests, noise, every) is None else None


def _first_explained(contests: Contests, whitened: Floats, rows: Array) -> int | None:
    """The first column that the items and the earlier columns explain, in these contests."""
    entries, starts = contests.lists.entries_of(rows)
    lengths = np.diff(starts)
    design = contests.schedule.design[entries]
    values = whitened[entries]
    # These weights undo the factor that `Spread` adds, which leaves plain least squares.
    spread = Spread(design, starts, np.repeat(1 - 1 / lengths, lengths))
    right = design.T @ values
    fitted = solve_linear(
        spread.__matmul__, right, by_diagonal(spread.diagonal), _REGRESSION_TOLERANCE
    )
    residuals = values - design @ fitted
    contest_means = np.add.reduceat(residuals, starts[:-1]) / lengths[:, np.newaxis]
    residuals -= np.repeat(contest_means, lengths, axis=0)
    return _first_dependent(residuals.T @ residuals / len(values), _LEAST_SHARE_BESIDE_ITEMS)


def _first_dependent(gram: Floats, least: float) -> int | None:
    """The first linearly dependent column. A squared Cholesky pivot is its unexplained variance."""
    factor, failed_at = linalg.lapack.dpotrf(gram)
    pivots = factor.diagonal()[: failed_at - 1 if failed_at else None]
    if (pivots**2 < least).any():
        return int((pivots**2 < least).argmax())
    return int(failed_at - 1) if failed_at else None
