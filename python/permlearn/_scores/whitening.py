"""Whitens the covariates, and refuses those that the data cannot determine.

The optimiser and the faint penalty then work alike for any units. A *basis* B maps the columns to
their whitened form, Z·B, and the fitted parameters back to the coefficients, B·x.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from permlearn._scores.contests import Contests
from permlearn._scores.optimize import by_diagonal, solve_linear
from permlearn._scores.spread import Spread
from permlearn._utils.typing import Array, Floats

# A column is a combination of others if they leave less than this share of its variance.
_LEAST_OWN_SHARE = 1e-10
# Regressing on the items is iterative, and so less exact.
_LEAST_SHARE_BESIDE_ITEMS = 1e-7
# A first check on this many contests between the most frequent items usually settles that a
# covariate is not collinear with the items.
_SAMPLE = 3000


class UndeterminedError(ValueError):
    """The data cannot determine the coefficient of a covariate."""

    def __init__(self, covariate: str, reason: str, culprit: str = "it") -> None:
        super().__init__(covariate, reason, culprit)
        self.covariate, self.reason, self.culprit = covariate, reason, culprit

    def __str__(self) -> str:
        return (
            f"The data cannot determine the coefficient of {self.covariate!r}: {self.reason}. "
            f"Leave {self.culprit} out."
        )


def within_contests(contests: Contests) -> Floats:
    """Centre the covariates within each contest.

    A column that is constant there becomes exactly 0.
    """
    values = contests.covariates - contests.by_entry(contests.covariates[contests.starts[:-1]])
    return np.asarray(values - contests.by_entry(contests.contest_means(values)))


def whitening_basis(
    centred: Floats, weights: Floats, names: Sequence[str], constant: str
) -> Floats:
    """The basis that whitens `centred`. `constant` is the reason given for a column of zeros."""
    sizes = abs(centred).max(axis=0, initial=0)
    if not sizes.all():
        raise UndeterminedError(names[int(sizes.argmin())], constant)
    scaled = centred / sizes
    gram = (scaled.T * (weights / weights.sum())) @ scaled
    spreads = np.sqrt(gram.diagonal())
    gram = gram / np.outer(spreads, spreads)
    if (at := _first_dependent(gram, _LEAST_OWN_SHARE)) is not None:
        parts = abs(np.linalg.solve(gram[:at, :at], gram[:at, at])) > 1e-4
        others = ", ".join(repr(names[other]) for other in np.flatnonzero(parts).tolist())
        raise UndeterminedError(names[at], f"it follows from {others}")
    return np.asarray((np.linalg.inv(np.linalg.cholesky(gram)) / (sizes * spreads)).T)


def require_apart_from_items(
    contests: Contests, whitened: Floats, names: Sequence[str], is_penalised: bool
) -> None:
    """Refuse a covariate that is constant for each item, and so collinear with the scores."""
    lists, games = contests.lists, np.append(contests.schedule.games, np.inf)
    if len(contests) > _SAMPLE:
        least_games = np.minimum.reduceat(games[contests.teams].min(axis=1), contests.starts[:-1])
        busiest = np.argpartition(-least_games, _SAMPLE)[:_SAMPLE]
        if _absorbed(contests, whitened, np.sort(busiest)) is None:
            return
    every = np.arange(len(lists))
    if (at := _absorbed(contests, whitened, every)) is None:
        return
    # With very few contests, the scores could fit any column, even noise. The prior then separates
    # them.
    noise = np.random.default_rng(0).standard_normal((len(whitened), 1))
    noise = within_contests(replace(contests, covariates=noise))
    if not is_penalised or _absorbed(contests, noise, every) is None:
        raise UndeterminedError(names[at], "it follows from which items take part")


def require_varied_for_items(
    contests: Contests, whitened: Floats, names: Sequence[str], items: Sequence[object]
) -> None:
    """Refuse a column of `by_item` that does not vary over the contests of some item."""
    values = contests.by_entry(np.column_stack([np.ones(len(whitened)), whitened]))
    members = contests.schedule.design.T
    grams = np.stack([members @ (values * column[:, np.newaxis]) for column in values.T], axis=1)
    for item, gram in zip(items, grams, strict=True):
        if (at := _first_dependent(gram / gram[0, 0], _LEAST_OWN_SHARE)) is not None:
            reason = f"{names[at - 1]!r} does not vary on its own over the contests of {item!r}"
            raise UndeterminedError(f"{names[at - 1]}:{item}", reason, "the column or the item")


def _absorbed(contests: Contests, whitened: Floats, rows: Array) -> int | None:
    """The first column that the items and the earlier columns explain, in these contests."""
    lengths = contests.lists.lengths[rows]
    starts = np.append(0, lengths.cumsum())
    entries = np.repeat(contests.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
    design, values = contests.schedule.design[entries], whitened[entries]
    # These weights undo the factor that `Spread` adds, which leaves plain least squares.
    spread = Spread(design, starts, np.repeat(1 - 1 / lengths, lengths))
    right = design.T @ values
    fitted = solve_linear(spread.__matmul__, right, by_diagonal(spread.diagonal), 1e-7)
    residuals = values - design @ fitted
    residuals -= np.repeat((np.add.reduceat(residuals, starts[:-1]).T / lengths).T, lengths, axis=0)
    return _first_dependent(residuals.T @ residuals / len(values), _LEAST_SHARE_BESIDE_ITEMS)


def _first_dependent(gram: Floats, least: float) -> int | None:
    """The first linearly dependent column. A squared Cholesky pivot is its unexplained variance."""
    factor, failed_at = linalg.lapack.dpotrf(gram)
    pivots = factor.diagonal()[: failed_at - 1 if failed_at else None]
    if (pivots**2 < least).any():
        return int((pivots**2 < least).argmax())
    return int(failed_at - 1) if failed_at else None
