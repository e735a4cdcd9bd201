"""What the reader of a consensus should know, in words."""

from collections.abc import Iterator

from permlearn._cli.evidence import Evidence
from permlearn._cli.messages import counted
from permlearn._consensus.result import ConsensusResult
from permlearn._core.lists import Lists
from permlearn._utils.params import are_counts
from permlearn._utils.typing import Floats


def remarks(
    result: ConsensusResult, evidence: Evidence, lists: Lists, weights: Floats
) -> Iterator[str]:
    if result.unique is False:
        yield "This order is not unique: another fits the data exactly as well."
    elif result.unique:
        yield "No other order fits the data as well."
    elif result.method == "kemeny" and result.optimal:
        yield "The search ended before it could tell whether the order is unique."

    rows = weights if are_counts(weights) else 1.0 * (weights > 0)
    counts = rows * lists.compares_items()
    if n_short := (rows - counts).sum():
        note = f"Left out: {counted(n_short, 'row')} with fewer than two items."
        if (lists.lengths == 1).any() and not lists.rest_last:
            note += " If a single item means a first choice, pass --unranked last."
        yield note
    yield evidence.source
