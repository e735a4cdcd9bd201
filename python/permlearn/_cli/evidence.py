"""The table of `permlearn consensus`, with as much evidence as a few seconds allow."""

import time
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from rich.progress import Progress

from permlearn._consensus.ranked import ranked_part
from permlearn._consensus.result import ConsensusResult
from permlearn._consensus.sorting import fit_scores
from permlearn._core.lists import Lists
from permlearn._core.solver import WORK_PER_PROBLEM
from permlearn._utils.params import are_counts
from permlearn._utils.typing import Array, Floats
from permlearn.stats._bootstrap import Bootstrap
from permlearn.stats._describe import tabulate

CONFIDENCE = 0.95
_SECONDS = 5
# Few choices, so that one file nearly always gets the same; each makes 2.5% a whole count.
_RESAMPLES = (39, 199, 999)
_WORK_PER_RESAMPLE = 0.005 * WORK_PER_PROBLEM
# Standard errors are cubic in the items, and intervals quadratic. At this many, both take seconds.
_MOST_ITEMS = 2000


class Evidence(NamedTuple):
    table: pd.DataFrame
    source: str
    """Where its intervals come from, or why it has none."""
    n_resamples: int = 0


def gather(
    result: ConsensusResult, lists: Lists, weights: Floats, method: str, progress: Progress
) -> Evidence:
    if method == "plackett_luce":
        return _from_scores(result, lists, weights)
    draws = np.empty((0, lists.n_items), np.int32)
    if not are_counts(weights):
        source = "No intervals: rows cannot be resampled, as the weights are not whole counts."
    elif lists.n_items > _MOST_ITEMS:
        source = f"No intervals: resampling takes too long beyond {_MOST_ITEMS:,} items."
    else:
        rng = np.random.default_rng(0)
        bootstrap = Bootstrap(lists, weights, method, _WORK_PER_RESAMPLE, rng, -1)
        draws, source = _resample(bootstrap, progress)
    table = tabulate(result.ranks, lists, weights, draws, CONFIDENCE, method == "weak_order")
    return Evidence(table, source, len(draws))


def _resample(bootstrap: Bootstrap, progress: Progress) -> tuple[Array, str]:
    task, start = progress.add_task("Resampling", total=_RESAMPLES[-1]), time.monotonic()
    draws = bootstrap.draw(1)
    for goal in _RESAMPLES:
        if (time.monotonic() - start) * goal / len(draws) > _SECONDS:
            break
        while len(draws) < goal:
            draws = np.vstack([draws, bootstrap.draw(min(goal - len(draws), 20))])
            progress.update(task, completed=len(draws))
    progress.update(task, total=len(draws), completed=len(draws))
    more = "permlearn.stats.describe takes as many as you ask for."
    if len(draws) < _RESAMPLES[0]:
        return draws[:0], f"No intervals: resamples would take too long here. {more}"
    source = f"Each interval is a {CONFIDENCE:.0%} interval for its item alone, from {len(draws)} "
    source += "resamples."
    if len(draws) < _RESAMPLES[-1]:
        source += f" The usual {_RESAMPLES[-1]} would take too long here; {more}"
    if bootstrap.gaps:
        source += f" In {len(bootstrap.gaps)} of them the search was cut short."
    return draws, source


def _from_scores(result: ConsensusResult, lists: Lists, weights: Floats) -> Evidence:
    part = ranked_part(lists, weights)
    with warnings.catch_warnings(action="ignore"):  # The consensus has given the same ones.
        model = fit_scores(part.rankings, part.weights, None)
    if len(model.scores_) > _MOST_ITEMS:
        table = pd.DataFrame({"score": model.scores_, "rank": model.ranks_})
        source = f"No intervals: standard errors take too long beyond {_MOST_ITEMS:,} items."
    else:
        table = model.summary(CONFIDENCE).iloc[model.ranks_ - 1]
        source = f"The intervals hold for all items at once, with {CONFIDENCE:.0%} confidence."
    # An item that no row ranks has no score, and could be anywhere.
    table = table.set_axis(np.flatnonzero(part.is_kept)).reindex(range(lists.n_items))
    table = table.assign(rank=result.ranks, n_ranked=lists.times_ranked(weights))
    if "best" in table:
        table = table.fillna({"best": 1, "worst": len(table)}).astype({"best": int, "worst": int})
    return Evidence(table.set_axis(pd.Index(result.items, name="item")).sort_values("rank"), source)
