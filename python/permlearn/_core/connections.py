"""The comparison graph. Items in different connected components cannot be ordered."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from permlearn import _native
from permlearn._core.lists import Lists
from permlearn._utils.typing import Array, Mask
from permlearn._utils.warn import UnconnectedWarning, warn

# A sample with this many rows for each item is usually strongly connected, if the whole is.
_ROWS_PER_ITEM = 50


def item_groups(lists: Lists, ties_join: bool) -> Array:
    """Number the connected components of the comparison graph, from 0."""
    return np.unique(_native.list_groups(lists, ties_join), return_inverse=True)[1]


def warn_of_groups(lists: Lists, groups: Array, consequence: str) -> None:
    if groups.any():
        apart = np.flatnonzero(groups != np.bincount(groups).argmax())
        warn(
            f"The items fall into {groups.max() + 1:,} groups that are never compared with each "
            f"other, so {consequence}. Apart from the largest are {lists.some_items(apart)}.",
            UnconnectedWarning,
        )


def require_maximum(lists: Lists, groups: Array, ties_join: bool) -> None:
    if len(extreme := unbounded_items(lists, groups, ties_join)):
        raise ValueError(
            f"Maximum likelihood does not exist, because of {lists.some_items(extreme)}: they "
            "never beat the other items, or never lose to them. Leave them out, or pass "
            'alpha="auto".'
        )


def unbounded_items(lists: Lists, groups: Array, ties_join: bool) -> Array:
    """Find the items whose maximum-likelihood score is infinite.

    The estimate exists only if the graph of wins is strongly connected within each group (Ford
    1957).
    """
    # Try a subset of the rows first: if its graph is strongly connected, so is the whole graph.
    step = 1 + len(lists) // (_ROWS_PER_ITEM * lists.n_items)
    for rows in (slice(None, None, step), slice(None)):
        tails, heads, n_nodes = _graph_of_wins(lists.take(rows), ties_join)
        graph = coo_array((np.ones(len(tails), dtype=bool), (tails, heads)), (n_nodes, n_nodes))
        part = connected_components(graph, connection="strong")[1][: lists.n_items]
        if (part == part[0]).all():
            return np.empty(0, np.int64)
    return np.flatnonzero(~in_largest_part(groups, part))


def in_largest_part(groups: Array, parts: Array) -> Mask:
    """Given a partition of each group into parts, which items are in their group's largest part."""
    largest_last = np.lexsort((parts, np.bincount(parts)[parts]))
    largest = np.empty(groups.max() + 1, parts.dtype)
    largest[groups[largest_last]] = parts[largest_last]
    return np.asarray(parts == largest[groups])


def _graph_of_wins(lists: Lists, ties_join: bool) -> tuple[Array, Array, int]:
    """A sparse graph with a path from i to j wherever a row ranks i before j.

    To keep it linear in the entries, each group of tied entries gets an extra node, which leads to
    everything ranked behind it.
    """
    bounds = lists.group_bounds()
    columns = lists.columns.astype(np.int64)
    node = lists.n_items + np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    follows = lists.places > 1
    arcs = [(columns, node), (node[follows] - 1, columns[follows])]
    n_nodes = node.max(initial=lists.n_items) + 1
    if ties_join:
        arcs.append((node, columns))
    if lists.rest_last:
        range_arcs, n_nodes = _arcs_to_unlisted(lists, node, n_nodes)
        arcs += range_arcs
    tails, heads = map(np.concatenate, zip(*arcs, strict=True))
    return tails, heads, int(n_nodes)


def _arcs_to_unlisted(
    lists: Lists, node: Array, first: int
) -> tuple[list[tuple[Array, Array]], int]:
    """Arcs from each row's last group to its unlisted items, without an arc for each item.

    The unlisted items form runs of columns. As in a sparse table, two overlapping blocks of length
    2^level cover a run, and each block points to its two halves.
    """
    k = lists.n_items
    n_levels = lists.n_items.bit_length()

    def block(level: Array | int, start: Array) -> Array:
        return np.where(level == 0, start, first + (level - 1) * k + start)

    arcs = []
    for level in range(1, n_levels):
        starts = np.arange(k - 2**level + 1)
        arcs += [
            (block(level, starts), block(level - 1, starts + at)) for at in (0, 2 ** (level - 1))
        ]
    # A run follows each listed column, up to the next one, and another precedes a row's first.
    columns = lists.incidence().sorted_indices().indices
    ends = lists.starts[1:][lists.lengths > 0] - 1
    following = np.append(columns[1:], [0])
    following[ends] = k
    leading = lists.starts[:-1][lists.lengths > 0]
    sources = np.append(node[lists.starts[lists.rows + 1] - 1], node[ends])
    low = np.append(columns + 1, np.zeros_like(leading))
    high = np.append(following, columns[leading])
    sources, low, high = (part[low < high] for part in (sources, low, high))
    levels = np.log2(high - low).astype(np.int64)
    arcs += [(sources, block(levels, low)), (sources, block(levels, high - 2**levels))]
    return arcs, first + (n_levels - 1) * k
