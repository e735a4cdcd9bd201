"""What a file leaves open, and whether that decides the winner."""

import warnings
from dataclasses import replace
from typing import Any

from permlearn._consensus.core import Limits, find_consensus
from permlearn._core.checks import check_lists
from permlearn._core.data import RankingData
from permlearn._core.lists import Lists
from permlearn._tables.names import name_key
from permlearn._utils.spelling import option
from permlearn._utils.text import listed, show_place
from permlearn._utils.typing import Floats
from permlearn.exceptions import AmbiguousFileError

# About two seconds, which nearly always settles first place.
_WORK = 0.2
# Kemeny needs a table of all pairs, so with more items Plackett–Luce finds the winner.
_MOST_ITEMS = 2000


def unpack(Y: Any, sample_weight: Any, clusters: Any, method: str) -> tuple[Any, Any, Any]:
    """The rankings, weights and clusters. Those that the caller gives go before the file's."""
    if not isinstance(Y, RankingData):
        return Y, sample_weight, clusters
    possible_counts = Y._possible_counts if sample_weight is None else {}
    weights = Y.weights if sample_weight is None else sample_weight
    if Y._gaps_are_open or possible_counts:
        lists = check_lists(Y.rankings)
        checked = lists.check_weights(weights)
        require_same_winner(lists, checked, method, possible_counts, Y._gaps_are_open)
    clusters = labels_by_name(Y, clusters, "clusters")
    return Y.rankings, weights, Y.clusters if clusters is None else clusters


def labels_by_name(Y: Any, labels: Any, argument: str) -> Any:
    """The reader's feature that `labels` names, or else `labels` as they are."""
    if not (isinstance(Y, RankingData) and isinstance(labels, str)):
        return labels
    similar = [name for name in Y.features if name_key(str(name)) == name_key(labels)]
    if not similar:
        features = listed(list(map(repr, Y.features)), 20) or "none"
        raise ValueError(f"{argument}={labels!r} names no feature. The file has {features}.")
    return Y.features[labels if labels in similar else similar[0]]


def require_same_winner(
    lists: Lists,
    weights: Floats,
    method: str,
    possible_counts: dict[str, Floats],
    gaps_are_open: bool = False,
) -> None:
    """Stop if another reading of the file would give another winner."""
    if not (possible_counts or gaps_are_open):
        return
    winner = _winner(lists, weights, method)
    for name, counts in possible_counts.items():
        if (other := _winner(lists, counts, method)) != winner:
            raise AmbiguousFileError(
                f"The column {name!r} may count how many gave each ranking, and that decides the "
                f"winner. If it does, {other} wins: pass {option('weights', name)}. If not, "
                f"{winner} wins: pass {option('weights', False)}."
            )
    if not gaps_are_open:
        return
    if (
        other := _winner(replace(lists, rest_last=True), weights, method_for_last(lists, method))
    ) != winner:
        raise AmbiguousFileError(
            "Some rows leave items out, and what that means decides the winner. If they were not "
            f"seen, as in a race, {winner} wins: pass {option('unranked', 'unknown')}. If they "
            f"were passed over, as on a ballot, {other} wins: pass {option('unranked', 'last')}."
        )


def method_for_last(lists: Lists, method: str) -> str:
    """The method to use once the items that a row leaves out are tied last."""
    return method if lists.n_items <= _MOST_ITEMS else "plackett_luce"


def _winner(lists: Lists, weights: Floats, method: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        found = find_consensus(lists, weights, method, Limits.checked(_WORK))
    return show_place(found.result.order[0])
