"""Finds training rows that are copies of others.

Leaving a row out tells nothing while its copy stays in, so tuning would reward memorising. But
where the features take few values, rows recur by chance, and so will new ones: memorising is then
right, and they are no copies.
"""

from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.stats import entropy

from permlearn._label_ranking.offsets import find_origin, shifted
from permlearn._label_ranking.row_weights import number_rows, row_hashes
from permlearn._utils.memory import row_chunks
from permlearn._utils.typing import Array, Floats, Ints

# Random directions that stand for the features: enough that strangers never coincide.
_DIRECTIONS = 8
# Rows closer than this share of the features' spread are equal, however many they are.
_GRAIN = 1e-4
# So are rows this many times closer than rows usually are to their nearest stranger.
_CLOSER = 20
_NEIGHBORS = 64
_PROBES = 100
# So few distinct rows say too little about their columns for `_are_few` to judge.
_FEW_PLACES = 20
# Fewer copies than this share of the rows hardly sway tuning, and chance can give as many.
_LEAST_SHARE = 0.05
# If more of the recurring features than this come with different rankings, they recur by chance.
_MOST_DISAGREEMENT = 0.1
# So they do if they fill this share of all that the columns could combine to.
_MOST_FILLED = 0.03


def find_copies(
    X: Any, rankings: Array, counts: Floats, places: tuple[Ints, Ints] | None = None
) -> tuple[Ints, Ints] | None:
    """If the rows that recur are copies: each row's original, by number, and the originals' rows.

    `places` numbers the distinct features likewise. By default, nearly equal ones are the same.
    """
    place, visitors = places or number_rows([_places(_project(X))])
    n_observations = counts.sum()
    if len(visitors) > (1 - _LEAST_SHARE) * n_observations:
        return None
    # With few places, and more visits to each than there are places, new rows will land on them.
    if len(visitors) <= min(np.sqrt(n_observations), _FEW_PLACES):
        return None
    records, firsts = number_rows([place, rankings])
    disagreement = (np.bincount(place[firsts])[np.bincount(place, counts) > 1] > 1).mean()
    if disagreement > _MOST_DISAGREEMENT or _are_few(X[visitors]):
        return None
    return records, firsts


def _project(X: Any) -> Floats:
    """The rows in a few dimensions, with a spread of 1."""
    origin, directions = find_origin(X), None
    if X.shape[1] > _DIRECTIONS or issparse(X):
        directions = np.random.default_rng(0).standard_normal((X.shape[1], _DIRECTIONS))
    parts = []
    for rows in row_chunks(X.shape[0], _DIRECTIONS if issparse(X) else 2 * X.shape[1]):
        part = shifted(X[rows], origin).astype(float)
        part = part if issparse(part) else np.nan_to_num(part)
        parts.append(part if directions is None else part @ directions)
    points = np.vstack(parts)
    points -= points[0].copy()
    points /= abs(points).max() or 1
    return np.asarray(points / (points.std(axis=0).max() or 1))


def _places(points: Floats) -> Array:
    """Number the rows from 0, with one number for those that all but coincide."""
    cells = row_hashes([np.rint(points / _GRAIN)])
    _, firsts, cell = np.unique(cells, return_index=True, return_inverse=True)
    if len(firsts) < 2:
        return cell
    tree = KDTree(points[firsts], balanced_tree=False)
    probes = tree.data[:: -(-tree.n // _PROBES)]
    distances = tree.query(probes, range(2, min(_NEIGHBORS, tree.n) + 1))[0]
    # If most rows have copies, the distance to the k-th neighbour jumps where the strangers start.
    typical = np.median(distances, axis=0)
    jumps = np.flatnonzero(typical[1:] > _CLOSER / 2 * typical[:-1])
    radius = typical[jumps[-1] + 1 if len(jumps) else 0] / _CLOSER
    if (distances[:, 0] < radius).mean() < _LEAST_SHARE:
        return cell
    near = tree.query(tree.data, range(2, 6), distance_upper_bound=radius)[1]
    own, slot = np.nonzero(near < tree.n)
    links = coo_array((np.ones(len(own)), (own, near[own, slot])), (tree.n, tree.n))
    return np.asarray(connected_components(links, directed=False)[1][cell], dtype=np.int64)


def _are_few(distinct: Any) -> bool:
    """Whether these rows fill much of what their columns could give, were those independent."""
    n_rows, n_columns = distinct.shape
    distinct = distinct.tocsc() if issparse(distinct) else distinct
    room, seen = np.log(n_rows / _MOST_FILLED), set()
    for at in range(n_columns):
        column = distinct[:, [at]].toarray() if issparse(distinct) else distinct[:, at]
        values, level = np.unique(np.nan_to_num(column.ravel().astype(float)), return_inverse=True)
        is_step = np.diff(values) > _GRAIN / 10 * np.ptp(values)
        steps, level = np.diff(values)[is_step], np.append(0, np.cumsum(is_step))[level]
        _, firsts, counts = np.unique(level, return_index=True, return_counts=True)
        # A column that parts the rows as an earlier one does adds no combinations.
        parting = firsts[level].tobytes()
        room -= 0 if parting in seen else entropy(counts)
        seen.add(parting)
        # Uneven steps show that a column has room for more values than it holds.
        room -= np.log(np.median(steps) / steps.min()) if len(steps) else 0
        if room < 0:
            return False
    return True
