"""Calls the Kemeny and weak-order solvers, and reports a spent budget."""

import math
from typing import Literal, NamedTuple

import numpy as np

from permlearn import _native
from permlearn._utils.memory import has_room, require_memory
from permlearn._utils.params import check_number, n_threads
from permlearn._utils.spelling import option
from permlearn._utils.typing import Floats, Ints, Mask
from permlearn._utils.warn import warn

# What max_work=1.0 is worth, in native units of about a nanosecond.
WORK_PER_PROBLEM = 1e10
WORK_PER_ROW = 1e8
# The peak of the search, for each cell of the K × K table of preferences.
_SOLVER_BYTES_PER_CELL = 80


class Solutions(NamedTuple):
    ranks: Ints
    cost: Floats
    lower_bound: Floats
    optimal: Mask

    def only(self) -> tuple[Ints, float, float, bool]:
        """The result's fields, when the batch held a single problem."""
        return self.ranks[0], self.cost.item(), self.lower_bound.item(), self.optimal.item()

    def gaps(self) -> Floats:
        """How far each unproved cost is above its bound, as a share of the cost."""
        if self.optimal.all():
            return np.empty(0)
        cost = self.cost[~self.optimal]
        bound = self.lower_bound[~self.optimal]
        scale = np.maximum(np.maximum(abs(cost), abs(bound)), np.finfo(float).tiny)
        return np.asarray((cost - bound) / scale)


def check_solvable(n_items: int) -> None:
    n_bytes = _SOLVER_BYTES_PER_CELL * n_items**2
    # Wording the advice takes as long as solving a small problem.
    if n_items <= _native.MAX_ORDERING_ITEMS and has_room(n_bytes):
        return
    alternative = (
        f"A ranker with {option('embedding', 'position')}, or a consensus with "
        f"{option('method', 'plackett_luce')}, takes any number."
    )
    if n_items > _native.MAX_ORDERING_ITEMS:
        raise ValueError(
            f"The Kemeny and weak-order solvers take at most {_native.MAX_ORDERING_ITEMS:,} items; "
            f"got {n_items:,}. {alternative}"
        )
    require_memory(n_bytes, f"Ordering {n_items:,} items", alternative)


def check_limit(value: float | None, name: str) -> float:
    return math.inf if value is None else check_number(value, name, finite=False)


def solve_orderings(
    problems: Floats,
    n_items: int,
    layout: Literal["matrix", "margins", "off_diagonal"],
    *,
    ties: bool,
    work: float,
    n_jobs: int | None,
    time_limit: float = math.inf,
) -> Solutions:
    """Solve one problem a row. The cost is Σ preferences[j, i] over i strictly before j."""
    check_solvable(n_items)
    ranks = np.empty((len(problems), n_items), dtype=np.int64)
    status = _native.solve_orderings(
        problems, layout, ties, work, time_limit, ranks, n_threads(n_jobs, problems.size)
    )
    return Solutions(ranks, *status)


def warn_unproved(gaps: Floats, n_problems: int, limits: str | None = None) -> None:
    """Warn, once for each public call, of the problems that were not solved to optimality."""
    if len(gaps):
        from sklearn.exceptions import ConvergenceWarning

        limits = limits or f"{option('max_work')} or {option('time_limit')}".replace("=", "")
        warn(
            f"{len(gaps)} of {n_problems} rankings were not proved optimal; the worst gap to the "
            f"lower bound is {gaps.max():.3%} of the cost. Raise {limits} to search longer.",
            ConvergenceWarning,
        )
