"""The table of `permlearn consensus`, with as much evidence as a few seconds allow."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from permlearn._consensus.core import Consensus
from permlearn._consensus.search import SEARCHES
from permlearn._core.lists import Lists
from permlearn._core.solver import WORK_PER_PROBLEM
from permlearn._utils.params import are_counts
from permlearn._utils.typing import Floats
from permlearn.stats._bootstrap import Bootstrap
from permlearn.stats._describe import resampled_columns, tabulate

CONFIDENCE = 0.95
_RESAMPLES = (999, 199, 39)
_WORK = WORK_PER_PROBLEM / 2


class Evidence(NamedTuple):
    table: pd.DataFrame
    source: str
    """Where its intervals come from, or why it has none."""
    n_resamples: int = 0


def gather(found: Consensus, lists: Lists, weights: Floats) -> Evidence:
    if found.model is not None:
        table = found.model.summary(CONFIDENCE).iloc[found.model.ranks_ - 1]
        # An item that no row ranks has no score, and could be anywhere.
        table = table.set_axis(np.flatnonzero(found.part.is_kept)).reindex(range(lists.n_items))
        table = table.assign(rank=found.result.ranks, n_ranked=lists.times_ranked(weights))
        table = table.fillna({"best": 1, "worst": len(table)}).astype({"best": int, "worst": int})
        table = table.set_axis(pd.Index(found.result.items, name="item")).sort_values("rank")
        return Evidence(
            table, f"The intervals hold for all items at once, with {CONFIDENCE:.0%} confidence."
        )
    if not are_counts(weights):
        source = "No intervals: rows cannot be resampled, as the weights are not whole counts."
        return Evidence(tabulate(found, lists, weights, {}), source)
    bootstrap = Bootstrap(found, None, np.random.default_rng(0), -1)
    work = 100 * len(bootstrap.lists.columns) + 10 * lists.n_items**3 * (
        bootstrap.method in SEARCHES
    )
    n_resamples = next((n for n in _RESAMPLES if n * work <= _WORK), 0)
    if not n_resamples:
        return Evidence(
            tabulate(found, lists, weights, {}), "No intervals: resamples would take too long."
        )
    columns = resampled_columns(
        found, bootstrap, bootstrap.draw(n_resamples, _WORK / n_resamples), CONFIDENCE
    )
    source = f"Each interval is for its item alone, from {n_resamples} resamples."
    return Evidence(tabulate(found, lists, weights, columns), source, n_resamples)
