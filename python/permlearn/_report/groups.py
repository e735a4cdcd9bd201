"""A report for each group, and the test of whether they differ."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from permlearn._core.sparse import as_passed
from permlearn._report.inputs import Sample, Settings
from permlearn._report.report import Report
from permlearn._utils.memory import has_room
from permlearn._utils.params import are_counts
from permlearn._utils.text import counted
from permlearn._utils.typing import Ints
from permlearn.stats import GroupComparison, compare_groups
from permlearn.stats._groups import number_groups, spans_groups

MOST_GROUPS = 100
# The test's budget in multiplications, about five seconds. A random draw costs as much as 500 of
# them, and shuffling a row within its cluster 1,000.
_MOST_WORK = 5e10
_WORK_PER_DRAW = 500
_WORK_PER_CLUSTERED_ROW = 1000
# The test makes the rankings dense, and pools them.
_BYTES_PER_CELL = 48


def with_groups(
    report: Report,
    sample: Sample,
    settings: Settings,
    report_on: Callable[[Sample, Ints, Settings], Report],
    untested: str | None = None,
) -> Report:
    """Add a report for each group, and the test between them.

    `report_on` makes one group's report. `untested` is a reason to leave the test out.
    """
    if sample.groups is None:
        return report
    is_grouped = sample.is_answer & sample.groups.notna().to_numpy()
    labels, members = number_groups(sample.groups, sample.lists, is_grouped)
    if len(labels) > MOST_GROUPS:
        raise ValueError(f"A report takes {MOST_GROUPS} groups at most; got {len(labels):,}.")
    rows = np.flatnonzero(is_grouped)
    reports = {}
    shared = replace(settings, share=1 / len(labels), announce=lambda step: None)
    for at, label in enumerate(labels):
        settings.announce(f"Group {at + 1} of {len(labels)}: {label}")
        # The group's notes already say the same.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            own = report_on(sample.group(rows[members == at]), rows[members == at], shared)
        reports[label] = replace(own, title=str(label))
    settings.announce("Comparing the groups")
    if untested is None:
        grouped = sample.group(rows)
        comparison, note = _test(grouped, sample.groups.iloc[rows], len(labels), settings)
    else:
        comparison = None
        note = f"The groups are not tested, {untested}."
    notes = [note]
    if n_without := int(sample.is_answer.sum()) - len(rows):
        notes.append(f"In no group, and so only in the overall order: {counted(n_without, 'row')}.")
    return replace(report, groups=reports, comparison=comparison, group_notes=notes)


def _test(
    sample: Sample, labels: pd.Series, n_groups: int, settings: Settings
) -> tuple[GroupComparison | None, str]:
    """The most thorough test that fits the budget, and a note on it."""
    from permlearn.kernels import KendallKernel

    lists = replace(sample.lists, index=None)
    [clusters] = sample.usable_clusterings()
    if not are_counts(sample.counts):
        return None, "The groups are not tested, as the counts are too large to reassign."
    if sample.is_survey and clusters is not None and spans_groups(clusters.codes, labels.array):
        return None, "The groups are not tested, as there are survey weights and shared clusters."
    n_distinct = len(np.unique(lists.hashes()))
    n_pairs = lists.n_items**2 / 2
    fits = has_room(_BYTES_PER_CELL * len(lists) * lists.n_items)
    for kernel, width in [(None, n_distinct), (KendallKernel(), min(n_pairs, n_distinct))]:
        work = n_groups * n_distinct * (width + 2 * lists.n_items + _WORK_PER_DRAW)
        if clusters is not None or sample.is_survey:
            work += _WORK_PER_CLUSTERED_ROW * len(lists)
        for n_resamples in (9999, 999, 199):
            if fits and n_resamples * work <= _MOST_WORK:
                found = compare_groups(
                    as_passed(lists),
                    labels.array,
                    kernel=kernel,
                    sample_weight=sample.weights,
                    weight_kind="survey" if sample.is_survey else "counts",
                    clusters=None if clusters is None else clusters.codes,
                    n_resamples=n_resamples,
                    random_state=settings.rng,
                )
                sees = "differences in pairwise preferences" if kernel else "any difference"
                return found, (
                    f"The test assigned the {'rows' if clusters is None else 'clusters'} to the "
                    f"groups {n_resamples:,} times at random, and looks for {sees}. The items' "
                    "p-values allow for looking at every item, and can find a narrow difference "
                    "that the overall test misses."
                )
    return None, "The groups are not tested, as that would take too long for so much data."
