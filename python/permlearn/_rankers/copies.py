"""Finds training rows that are duplicates of others.

Holding out a row is meaningless while its duplicate stays in the training set: tuning would reward
memorising. But if the features take few values, rows repeat by chance, and so will new rows.
Memorising is then right, and such rows do not count as copies.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from permlearn._rankers.offsets import find_origin, shifted
from permlearn._rankers.regressors.neighbor_search import EuclideanSearch
from permlearn._tables.rows import number_rows
from permlearn._tables.scaling import summarize
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array, Floats, Ints

# Features are compared on this many random projections, which keeps distinct rows apart.
_DIRECTIONS = 8
# Rows closer than this share of the features' spread always count as equal.
_GRAIN = 1e-4
# So do rows that are this many times closer than the typical distance to a distinct neighbour.
_CLOSER = 20
_NEIGHBORS = 64
_PROBES = 100
# Each row is linked to at most this many that are nearly equal, which is enough to join them all.
_LINKS = 4
# With so few distinct rows, `_are_few` cannot tell how many values the columns could take.
_FEW_DISTINCT = 20
# Fewer copies than this share of the rows hardly affect tuning, and may arise by chance.
_LEAST_SHARE = 0.05
# Repeats are by chance if more than this share of the repeated rows have different rankings.
_MOST_DISAGREEMENT = 0.1
# They are also by chance if the rows cover this share of all combinations of the columns' values.
_MOST_FILLED = 0.03

RankingCodes = Callable[[Ints], Array]
"""For some rows, a number that equal rankings share."""


def number_records(points: tuple[Ints, Ints], codes_of: RankingCodes) -> tuple[Ints, Ints]:
    """Number the distinct pairs of features and ranking, given `number_rows` of the features."""
    numbers, firsts = points
    if len(firsts) == len(numbers):
        return points
    repeated = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    codes = np.zeros(len(numbers), np.uint64)
    codes[repeated] = codes_of(repeated)
    return number_rows([numbers, codes])


def find_copies(
    X: Any, codes_of: RankingCodes, counts: Floats, distinct: tuple[Ints, Ints] | None = None
) -> tuple[Ints, Ints] | None:
    """If the repeated rows are copies, return each row's group number and each group's first row.

    `distinct` numbers the distinct feature rows in the same form. By default, nearly equal rows
    share a number.
    """
    point, first_rows = distinct or number_rows([_number_near_rows(_project(X))])
    n_observations = counts.sum()
    if len(first_rows) > (1 - _LEAST_SHARE) * n_observations:
        return None
    # Few distinct rows, each repeated more often than there are of them: new rows will repeat them
    # too.
    if len(first_rows) <= min(np.sqrt(n_observations), _FEW_DISTINCT):
        return None
    records, firsts = number_records((point, first_rows), codes_of)
    disagreement = (np.bincount(point[firsts])[np.bincount(point, counts) > 1] > 1).mean()
    if disagreement > _MOST_DISAGREEMENT or _are_few(X[first_rows]):
        return None
    return records, firsts


def _project(X: Any) -> Floats:
    """Project the rows onto a few random directions, and scale them to a spread of 1."""
    origin = find_origin(X)
    directions = None
    if X.shape[1] > _DIRECTIONS or issparse(X):
        directions = np.random.default_rng(0).standard_normal((X.shape[1], _DIRECTIONS))
    parts = []
    for rows in row_chunks(X.shape[0], _DIRECTIONS if issparse(X) else 2 * X.shape[1]):
        part = shifted(X[rows], origin).astype(float, copy=False)
        if not (issparse(part) or np.isfinite(part).all()):
            part = np.nan_to_num(part)
        parts.append(part if directions is None else part @ directions)
    points = np.vstack(parts)
    points -= points[0].copy()
    spread = summarize(points, np.ones(len(points))).spreads.max()
    return np.asarray(points / (spread or 1))


def _number_near_rows(points: Floats) -> Array:
    """Number the rows from 0, giving nearly equal rows the same number."""
    cell, firsts = number_rows([np.rint(points / _GRAIN)])
    n_points = len(firsts)
    if n_points < 2:
        return cell
    search = EuclideanSearch(points[firsts], 1)
    probes = search.X[:: -(-n_points // _PROBES)]
    distances = search.nearest(probes, min(_NEIGHBORS, n_points), 1)[0][:, 1:]
    # If most rows have copies, the distance to the k-th neighbour jumps at the first distinct row.
    typical = np.median(distances, axis=0)
    jumps = np.flatnonzero(typical[1:] > _CLOSER / 2 * typical[:-1])
    radius = typical[jumps[-1] + 1 if len(jumps) else 0] / _CLOSER
    if (distances[:, 0] < radius).mean() < _LEAST_SHARE:
        return cell
    distances, near = search.nearest(search.X, min(_LINKS + 1, n_points), 1)
    own, slot = np.nonzero(distances < radius)
    links = coo_array((np.ones(len(own)), (own, near[own, slot])), (n_points, n_points))
    return np.asarray(connected_components(links, directed=False)[1][cell], dtype=np.int64)


def _are_few(distinct: Any) -> bool:
    """Whether the distinct rows cover much of the grid of the columns' combinations."""
    n_rows, n_columns = distinct.shape
    distinct = distinct.tocsc() if issparse(distinct) else distinct
    room = np.log(n_rows / _MOST_FILLED)
    seen = set()
    for at in range(n_columns):
        column = distinct[:, [at]].toarray() if issparse(distinct) else distinct[:, at]
        values, level = np.unique(np.nan_to_num(column.ravel().astype(float)), return_inverse=True)
        is_step = np.diff(values) > _GRAIN / 10 * np.ptp(values)
        steps = np.diff(values)[is_step]
        level = np.append(0, np.cumsum(is_step))[level]
        _, firsts, counts = np.unique(level, return_index=True, return_counts=True)
        # A column that groups the rows in the same way as an earlier one adds no combinations.
        grouping = firsts[level].tobytes()
        room -= 0 if grouping in seen else entr(counts / n_rows).sum()
        seen.add(grouping)
        # Uneven gaps between a column's values suggest that it could take more values than were
        # seen.
        room -= np.log(np.median(steps) / steps.min()) if len(steps) else 0
        if room < 0:
            return False
    return True
