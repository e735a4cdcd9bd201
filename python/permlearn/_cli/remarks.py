"""What the reader of a consensus should know, in words."""

from collections.abc import Iterator

import numpy as np

from permlearn._cli.evidence import Evidence
from permlearn._cli.messages import counted
from permlearn._consensus.result import ConsensusResult
from permlearn._core.lists import Lists
from permlearn._utils.params import are_counts
from permlearn._utils.typing import Floats

# Rules of thumb: an item needs this many rankings, and a majority this many comparisons.
_FEW_RANKINGS, _FEW_PER_PAIR = 10, 30


def remarks(
    result: ConsensusResult, evidence: Evidence, lists: Lists, weights: Floats, method: str
) -> Iterator[str]:
    if result.unique is False:
        yield "This order is not unique: another fits the data exactly as well."
    elif result.unique:
        yield "No other order fits the data as well."
    elif method == "kemeny" and result.optimal:
        yield "The search ended before it could tell whether the order is unique."

    rows = weights if are_counts(weights) else 1.0 * (weights > 0)
    counts = rows * lists.compares_items()
    if n_short := (rows - counts).sum():
        note = f"Left out: {counted(n_short, 'row')} with fewer than two items."
        if (lists.lengths == 1).any() and not lists.rest_last:
            note += " If a single item means a first choice, pass --unranked last."
        yield note
    has_order = np.bincount(lists.rows, lists.places > 1, len(lists)) > 0
    if (
        method == "plackett_luce"
        and not lists.rest_last
        and (n_drawn := float(counts @ ~has_order))
    ):
        yield (
            f"The scores ignore {counted(n_drawn, 'draw')}. To count a draw as evidence that two "
            'items are close, fit permlearn.models.PlackettLuce(ties="davidson").'
        )

    n_ranked = lists.times_ranked(counts)
    least = np.ceil(max(_FEW_RANKINGS, np.median(n_ranked) / 10))
    if len(rare := np.flatnonzero(n_ranked < least)):
        which = "every item" if len(rare) == lists.n_items else lists.some_items(rare)
        yield (
            f"There is little evidence on {which}: fewer than {least:,.0f} rankings each. A place "
            "that rests on so few is less sure than it looks."
        )

    yield evidence.source
    table = evidence.table
    if evidence.n_resamples and (table["best"] < table["worst"]).any():
        yield (
            'Among many near-equal items an interval can be too narrow. "Wins" is the share of the '
            "resamples that an item won, not the probability that it is the best."
        )
    if method != "plackett_luce" and not lists.rest_last and _has_short_rows(lists, counts):
        yield (
            "Each row ranks few of the items, so this order depends on who met whom, and how "
            "often. --method plackett_luce allows for that, and would serve better. If the rows "
            "are top-k lists, pass --unranked last."
        )


def _has_short_rows(lists: Lists, counts: Floats) -> bool:
    if not counts.any():
        return False
    k, length = lists.n_items, np.average(lists.lengths, weights=counts)
    per_pair = counts @ (lists.lengths * (lists.lengths - 1)) / (k * (k - 1))
    return bool(
        k > 2 and (length <= max(2, k / 4) or (length < k / 2 and per_pair < _FEW_PER_PAIR))
    )
