"""`permlearn consensus --by`."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.progress import Progress

from permlearn._cli.messages import counted
from permlearn._consensus.core import Consensus
from permlearn._consensus.result import ConsensusResult
from permlearn._core.lists import Lists
from permlearn._core.sparse import as_sparse
from permlearn._utils.names import name_key, natural_order
from permlearn._utils.params import are_counts
from permlearn._utils.typing import Array, Floats
from permlearn._utils.warn import warn
from permlearn.io._cells import show, show_all
from permlearn.kernels import KendallKernel
from permlearn.stats import GroupComparison, compare_groups

_MOST_GROUPS = 100
# Multiplications for the test: about five seconds. A random draw costs as much as 500.
_MOST_WORK, _WORK_PER_DRAW = 5e10, 500


class Groups(NamedTuple):
    orders: dict[str, ConsensusResult]
    sizes: dict[str, float]
    comparison: GroupComparison | None
    remarks: list[str]


def label_rows(
    features: pd.DataFrame, name: str, is_answer: Array, missing: Iterable[str]
) -> pd.Series:
    """The group of each row that has one and an answer, in its commonest spelling."""
    found = [c for c in features if c == name] or [
        c for c in features if name_key(c) == name_key(name)
    ]
    if not found:
        raise ValueError(f"--by needs a column with one value for each ranking, not {show(name)}.")
    texts = features[found[0]].reset_index(drop=True)[is_answer].dropna().astype(str)
    texts = texts[~texts.map(name_key).isin([name_key(mark) for mark in missing])]
    by_use = texts.value_counts().index
    spellings = {name_key(text): text for text in by_use[::-1]}
    if not 2 <= len(spellings) <= _MOST_GROUPS:
        raise ValueError(
            f"--by needs 2 to {_MOST_GROUPS} groups, but {show(name)} has {len(spellings):,}."
        )
    return texts.map({text: spellings[name_key(text)] for text in by_use})


def analyse(
    labels: pd.Series,
    lists: Lists,
    weights: Floats,
    find: Callable[[Lists, Floats, int], Consensus],
    progress: Progress,
) -> Groups:
    names, orders, sizes = natural_order(labels.unique()), {}, {}
    warned: dict[str, list[str]] = {}
    for name in progress.track(names, description="Ordering groups"):
        rows = labels.index[labels == name].to_numpy()
        with warnings.catch_warnings(record=True) as caught:
            orders[name] = find(lists.take(rows), weights[rows], len(names)).result
        for warning in caught:
            warned.setdefault(str(warning.message), []).append(name)
        sizes[name] = float(weights[rows].sum())
    for message, where in warned.items():
        warn(f"In {show_all(where) if len(where) < len(names) else 'every group'}: {message}")
    rows = labels.index.to_numpy()
    task = progress.add_task("Comparing groups", total=None)
    comparison, remarks = _test(lists.take(rows), labels, weights[rows])
    progress.update(task, total=1, completed=1)
    if n_without := int(np.count_nonzero(weights * lists.compares_items())) - len(rows):
        remarks.append(
            f"In no group, and so only in the overall order: {counted(n_without, 'row')}."
        )
    return Groups(orders, sizes, comparison, remarks)


def _test(lists: Lists, labels: pd.Series, weights: Floats) -> tuple[Any, list[str]]:
    if not are_counts(weights):
        return None, ["The groups are not tested, as the weights are not whole counts."]
    n_distinct, n_pairs = len(np.unique(lists.hashes())), lists.n_items**2 / 2
    for kernel, width in [(None, n_distinct), (KendallKernel(), min(n_pairs, n_distinct))]:
        work = labels.nunique() * n_distinct * (width + 2 * lists.n_items + _WORK_PER_DRAW)
        for n_resamples in (9999, 999, 199):
            if n_resamples * work <= _MOST_WORK:
                found = compare_groups(
                    as_sparse(lists),
                    labels,
                    kernel=kernel,
                    sample_weight=weights,
                    n_resamples=n_resamples,
                    random_state=0,
                )
                sees = "differences in pairwise preferences" if kernel else "any difference"
                return found, [
                    f"The test dealt the rows to the groups {n_resamples:,} times, and looks for "
                    f"{sees}. The items' p-values allow for looking at every item, and can find a "
                    "narrow difference that the overall test misses."
                ]
    return None, ["A test of the groups would take too long here. See stats.compare_groups."]
