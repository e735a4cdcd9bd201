"""The contests of many people, laid out so that each can have their own parameters.

A person's *tastes* are their item scores, and then their coefficients for the scaled covariates.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from permlearn._scores.contests import Contests
from permlearn._scores.likelihood import Likelihood
from permlearn._utils.typing import Array, Floats, Ints

# A block of people has about this many entries, so that the work on one draw stays in the cache.
_BLOCK_ENTRIES = 40_000
# Its tables of people × tastes × tastes, or × draws, have about this many cells.
_BLOCK_CELLS = 2_000_000


class Block(NamedTuple):
    people: slice
    contests: Ints
    entries: Ints
    """Where its contests and their entries are among all."""
    likelihood: Likelihood
    design: Any
    """The sparse matrix that gives each entry's score from its people's tastes, end to end."""


def blocks(
    contests: Contests, covariates: Floats, people: Ints, n_items: int, n_draws: int, threads: int
) -> Iterator[Block]:
    """`people` numbers each contest's person, leaving none out. Items from `n_items` on score 0."""
    n_tastes = n_items + covariates.shape[1]
    order = np.argsort(people, kind="stable")
    firsts = np.append(0, np.bincount(people).cumsum())
    work = np.bincount(people, contests.lists.lengths) / _BLOCK_ENTRIES
    work = np.maximum(work, n_tastes * max(n_tastes, n_draws) / _BLOCK_CELLS)
    # A block ends wherever the running total of the work passes a whole number.
    ends = np.flatnonzero(np.diff(work.cumsum().astype(int), append=np.inf)) + 1
    for start, end in zip([0, *ends[:-1]], ends, strict=True):
        rows = order[firsts[start] : firsts[end]]
        lists = contests.lists.take(rows)
        entries, _ = contests.lists.entries_of(rows)
        offsets = n_tastes * np.repeat(people[rows] - start, lists.lengths)
        design = _design(contests.teams[entries], covariates[entries], offsets, n_items)
        design.resize(len(entries), n_tastes * (end - start))
        likelihood = Likelihood(lists, contests.weights[rows], None, threads)
        yield Block(slice(start, end), rows, entries, likelihood, design)


@cache
def standard_draws(n_draws: int, n_tastes: int, n_sets: int = 1) -> Floats:
    """Sets of standard normal draws, each with exactly the mean 0 and the identity as covariance.

    Averages over them are then exact for a quadratic. There must be two draws for each taste.
    """
    halves = np.random.default_rng(0).standard_normal((n_sets, n_draws // 2, n_tastes))
    halves = np.linalg.qr(halves)[0] * np.sqrt(n_draws // 2)
    return np.concatenate([halves, -halves], axis=1)


def _design(teams: Array, covariates: Floats, offsets: Ints, n_items: int) -> Any:
    is_known = (teams >= 0) & (teams < n_items)
    of_covariates = np.broadcast_to(n_items + np.arange(covariates.shape[1]), covariates.shape)
    columns = offsets[:, np.newaxis] + np.hstack([np.where(is_known, teams, 0), of_covariates])
    values = np.hstack([is_known, covariates])
    starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
    return csr_array((values.ravel(), columns.ravel().astype(np.int32), starts))
